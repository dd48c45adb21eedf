"""The built-in driver's choices that come before steering: when to change lanes, to pass, or to take a trajectory.

They are made where the world is, and reach the driver through the ego's control state and a `Guidance`.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.ego_driver.course import CoursePoint
from sim_nodes.controllers.ego_driver.driver import Guidance
from sim_nodes.controllers.ego_driver.lookout import (
    Move,
    Sighting,
    ego_size,
    first_in_the_way,
    own_strip,
    sightings,
    strip_on,
)
from sim_nodes.controllers.ego_driver.passing import Passing
from sim_nodes.controllers.ego_driver.paths import DrivenPath, measure_all
from sim_nodes.controllers.ego_driver.place import alignment, lane_for_heading
from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.guidance import begin_lane_change, ego_to_goal, update_plan
from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.lull import Lull
from sim_nodes.core.tables import new_table
from sim_nodes.road.matching import Match
from sim_nodes.world.entities import ALMOST_DONE, CUBIC, DIRECT, IDLE
from sim_nodes.world.route_plan import PULLING_OVER, RoutePlan
from sim_nodes.world.routes import lane_change_length
from sim_nodes.world.trajectory.exact import ExactFollower
from sim_nodes.world.world import World

LONGEST_WAIT = 20  # An order that has found no gap after this many seconds ends the run.
_WORTH_A_LOOK = 1.0  # The driver looks before it moves this many metres aside.
_LAST_CHANCE = 12.0  # It waits for a gap this many metres before the last place for each lane change.
_FALL_BACK = 2.0  # It lets one who is alongside by, by going this many m/s slower.
_IN_GOOD_TIME = 8.0  # It leaves a lane that it was told to take when its route needs that within this many seconds.
_FAR = 1000.0  # m
_ON_THE_PATH = 4.0  # It follows a trajectory while it is within this many metres of that.


class LateralOrder(NamedTuple):
    """A scenario's order to go to an offset from a lane, within a time or a distance."""

    lane: int
    offset: float
    shape: int
    seconds: float
    metres: float


def compile_manoeuvres(world: World) -> None:
    """Call the kernels that only a manoeuvre needs. The world's ego must be on a lane."""
    road = world.map.tables
    sightings(world, own_strip(world, 0.0), 0.0, 1.0)
    alignment(road, *lane_for_heading(road, world.pose(world.ego))[:2], 0.0)
    measure_all(road.surface, np.zeros((0, 2)), new_table(CoursePoint, 0))


class Manoeuvres:
    def __init__(self, world: World, settings: DriverSettings) -> None:
        self.guidance: Guidance | None = None
        self._world = world
        self._settings = settings
        self._passing = Passing(world, settings)
        self._order: LateralOrder | None = None  # It waits for a gap.
        self._ordered_at = 0
        self._was_told = False  # A scenario has chosen the lane that the ego is in.
        self._follower: ExactFollower | None = None
        self._path: DrivenPath | None = None  # It is given once the ego has come to the follower's trajectory.
        self._along = 0.0
        self._lanes_of_path: RoutePlan | None = None

    # What a scenario tells it.

    @property
    def has_order(self) -> bool:
        return self._order is not None

    @property
    def is_approaching(self) -> bool:
        """The ego has been given a trajectory, and has yet to come to it."""
        return self._follower is not None and self._path is None

    def move_over(self, order: LateralOrder) -> None:
        """Begin the move now, or as soon as there is a gap."""
        self.cancel_order()
        self._order = order
        self._ordered_at = self._world.time
        if other := self._try_order(order):
            self._world.warn(
                f"'{self._name}' waits for a gap before it moves over, because of '{self._name_of(other)}'"
            )

    def cancel_order(self) -> None:
        self._order = None
        self._passing.abandon()

    def follow(self, follower: ExactFollower | None, along: float = 0.0) -> None:
        """Take a trajectory from the place `along`, or with None go on along the lanes.

        The ego's route plan, if it has one now, is that of the trajectory's lanes, and ends with it.
        """
        world = self._world
        if self._path and self._lanes_of_path is world.route_plans.get(world.ego):
            world.route_plans.pop(world.ego, None)
        self._lanes_of_path = world.route_plans.get(world.ego) if follower else None
        self._follower = follower
        self._path = None
        self._along = along

    # Each tick.

    def update(self) -> None:
        world = self._world
        self.guidance = None
        plan = world.route_plans.get(world.ego)
        if not world.ego_present or world.ego in world.followers:
            return
        if world.controller(world.ego) == DIRECT or world.controls["mode"].item(world.ego) == IDLE:
            self._passing.abandon()
            if plan and self._lane_would_mislead():
                plan.follow_by_pose(world.pose(world.ego))
            elif plan:
                update_plan(world, world.ego, plan)
            return
        if abs(world.controls["target_speed"].item(world.ego)) > self._settings.max_speed:
            world.warn(f"'{self._name}' is told to go faster than its driver's max_speed, and keeps to that")
        if self._follower and self._keep_to_path(self._follower, plan):
            return
        if self._order:
            self._await_gap(self._order)
        elif self._settings.passing and self._looks and world.controls["route"].item(world.ego, 0) >= 0:
            self.guidance = self._passing.update()
        if plan:
            self._keep_to_route(plan)

    def _lane_would_mislead(self) -> bool:
        """The scenario may move the ego along an oncoming lane, or across any of the lanes of a junction."""
        world = self._world
        lane = world.controls["route"].item(world.ego, 0)
        if lane < 0 or world.controller(world.ego) != DIRECT:
            return False
        is_oncoming = world.controls["facing"].item(world.ego) < 0 and not world.map.distances.is_two_way(lane)
        return is_oncoming or bool(world.map.description.lanes[lane].junction)

    def can_sleep(self, lull: Lull) -> bool:
        """Set the `guidance` for a lull, and have that end before `update` would do anything else."""
        world = self._world
        ego = world.ego
        self.guidance = None
        if not world.ego_present:
            return True
        if self._follower or self._order or world.controller(ego) == DIRECT:
            return False
        plan = world.route_plans.get(ego)
        if plan and not plan.can_sleep(lull, world.controls, ego):
            return False
        if world.controls["mode"].item(ego) == IDLE:
            return True
        lanes = world.controls["route"][:, 0]
        if lanes.item(ego) < 0:
            lull.keep(lanes, ego)
            return True
        lull.keep_within(lanes, ego, 0, math.inf)
        if self._settings.passing and self._looks and not self._passing.can_sleep(lull):
            return False
        return plan is None or self._can_keep_to_route_asleep(lull, plan.goal)

    def _can_keep_to_route_asleep(self, lull: Lull, goal: Match) -> bool:
        world = self._world
        ego = world.ego
        controls = world.controls
        if self._passing.is_under_way:
            return False
        lull.keep_within(controls["facing"], ego, 0, math.inf)
        if world.changing_lanes(ego):
            lull.keep_within(controls["lateral"]["progress"], ego, -math.inf, ALMOST_DONE)
            self.guidance = Guidance(slows_to_swerve=not self._was_told)
            return True
        lull.keep_within(controls["lateral"]["progress"], ego, 1, math.inf)
        if not goal.offset:
            return True
        lull.keep(controls["lateral"]["end"], ego)
        if controls["lateral"]["end"].item(ego) != goal.offset:
            goal_s = controls["s"].item(ego) + ego_to_goal(world)
            lull.keep_within(controls["s"], ego, -math.inf, goal_s - PULLING_OVER - 1.0)
        return True

    @property
    def _name(self) -> str:
        return self._world.names[self._world.ego]

    @property
    def _speed(self) -> float:
        return self._world.entities["speed"].item(self._world.ego)

    @property
    def _looks(self) -> bool:
        return self._settings.braking and not self._world.controls["blind"].item(self._world.ego)

    def _name_of(self, other: Sighting) -> str:
        return self._world.names[other["entity"]]

    def _in_the_way(self, place: Match, offset: float, metres: float) -> Sighting | None:
        """Return who keeps the ego from moving over to an offset from the lane that it is abreast of at `place`."""
        if not self._looks or abs(offset - place.offset) < _WORTH_A_LOOK or self._speed < -0.1:
            return None
        strip = strip_on(self._world, place, offset)
        speed = max(self._speed, 3.0)
        seconds = metres / speed + 1.0
        if strip.way < 0:  # It must also get out of an oncoming lane again.
            seconds *= 2
        return first_in_the_way(self._world, strip, Move(seconds, speed * seconds))

    def _speed_to_fall_back(self, other: Sighting) -> float:
        speed = float(other["speed"])
        is_keeping_pace = speed > max(self._speed - _FALL_BACK - 0.5, _FALL_BACK)
        return max(speed - _FALL_BACK, speed / 2) if is_keeping_pace else math.inf

    # Orders to move over.

    def _try_order(self, order: LateralOrder) -> Sighting | None:
        world = self._world
        place = world.place_beside(world.ego, order.lane)
        if place is None:
            lane = world.map.lane_ids[order.lane]
            raise ScenarioAbortedError(f"'{self._name}' found no gap before it was no longer beside lane {lane}")
        other = self._in_the_way(place, order.offset, min(order.metres, order.seconds * max(self._speed, 3.0)))
        if other is None:
            self._was_told = True
            self._order = None
            world.start_lane_change(world.ego, place.lane, order.offset)
            world.pace_lane_change(world.ego, order.shape, order.seconds, order.metres)
        else:
            self._order = order._replace(lane=place.lane)
        return other

    def _await_gap(self, order: LateralOrder) -> None:
        other = self._try_order(order)
        if other is None:
            return
        if self._world.time - self._ordered_at > LONGEST_WAIT * SECOND:
            raise ScenarioAbortedError(
                f"'{self._name}' was told to move over, but found no gap in {LONGEST_WAIT} s: "
                f"'{self._name_of(other)}' is in the way; with isBlind it would not look"
            )
        self.guidance = Guidance(max_speed=self._speed_to_fall_back(other))

    # The route.

    def _keep_to_route(self, plan: RoutePlan) -> None:
        world = self._world
        control = world.controls[world.ego]
        lane = int(control["route"][0])
        if lane < 0:
            if math.isnan(control["target_speed"]):
                raise ScenarioAbortedError(f"'{self._name}' has a goal, but is on no lane")
            return
        if control["facing"] < 0 and not world.map.distances.is_two_way(lane):
            self._leave_oncoming_lane(plan)
            return
        target = update_plan(world, world.ego, plan)
        if self._order or self._passing.is_under_way:
            return
        if world.changing_lanes(world.ego):
            self.guidance = Guidance(slows_to_swerve=not self._was_told)
        elif target >= 0:
            self._change_for_route(plan, target)
        else:
            self._pull_over(plan.goal)

    def _change_for_route(self, plan: RoutePlan, target: int) -> None:
        world = self._world
        place = world.place_beside(world.ego, target)
        if place is None or self._speed < -0.1:
            return
        room, changes = self._room_to_change(plan, target)
        if self._was_told and room > changes * self._in_good_time():
            return
        other = self._in_the_way(place, 0.0, lane_change_length(self._speed, room))
        if other is None:
            self._begin_change(plan, target)
            return
        stop_distance = room - changes * _LAST_CHANCE
        if self._speed**2 > 4 * self._settings.deceleration * max(stop_distance + 1.0, 0.1):
            stop_distance = math.inf  # It misses the turn rather than brake hard for it.
        if self.guidance:  # Something is parked ahead.
            stop_distance = min(stop_distance, self.guidance.stop_distance)
        self.guidance = Guidance(self._speed_to_fall_back(other), stop_distance)

    def _begin_change(self, plan: RoutePlan, lane: int) -> None:
        self._was_told = False
        self._passing.abandon()
        begin_lane_change(self._world, self._world.ego, plan, lane)

    def _in_good_time(self) -> float:
        return _IN_GOOD_TIME * abs(self._speed) + 2 * _LAST_CHANCE

    def _room_to_change(self, plan: RoutePlan, target: int) -> tuple[float, int]:
        """Return how far the ego can put off a lane change that its route needs, and how many it needs in a row."""
        road_map = self._world.map
        lanes = road_map.description.lanes
        rows = road_map.tables.lanes
        control = self._world.controls[self._world.ego]
        lane = int(control["route"][0])
        goal = next((goal for goal in plan.goals_ahead if goal.lane != lane), plan.goal)
        is_to_left = lanes[lane].left == target
        room = -float(control["s"])
        while True:
            route = road_map.distances.route(Match(target, 0.0, 0.0), goal, True)
            onward = route.lanes if route else (target,)
            changes = 1
            while changes < len(onward) and onward[changes] not in lanes[onward[changes - 1]].successors:
                changes += 1
            if changes == len(onward) and room + goal.s > 0:
                return room + goal.s, changes
            room += rows["length"].item(lane)
            lane = rows["straight_on"].item(lane)
            if changes > 1 or len(onward) < 2 or lane < 0 or room > _FAR:
                return room, changes
            target = onward[1]
            beside = lanes[lane].left if is_to_left else lanes[lane].right
            if beside != target or not (lanes[lane].may_change_left if is_to_left else lanes[lane].may_change_right):
                return room, changes

    def _leave_oncoming_lane(self, plan: RoutePlan) -> None:
        """The route waits until the ego is back on its own side. It goes there before the next fork or goal."""
        world = self._world
        plan.forget_place()
        if self._order or world.changing_lanes(world.ego):
            return
        own = lane_for_heading(world.map.tables, world.pose(world.ego))
        if own.lane < 0:
            lane = world.map.lane_ids[world.controls["route"].item(world.ego, 0)]
            raise ScenarioAbortedError(
                f"'{self._name}' has a goal, but faces against lane {lane}, and no lane beside that runs its way"
            )
        room = self._room_straight_on(own, plan)
        if self._was_told and room > self._in_good_time():
            return
        if self._in_the_way(own, 0.0, lane_change_length(self._speed, room)) is None:
            self._begin_change(plan, own.lane)
        else:
            self.guidance = Guidance(stop_distance=max(room - _LAST_CHANCE, self._speed**2 / 6))

    def _room_straight_on(self, place: Match, plan: RoutePlan) -> float:
        road_map = self._world.map
        goal = plan.goals_ahead[0]
        lane = place.lane
        room = -place.s
        while room < _FAR:
            if lane == goal.lane and room + goal.s > 0:
                return room + goal.s
            room += road_map.tables.lanes["length"].item(lane)
            successors = road_map.description.lanes[lane].successors
            if len(successors) != 1:
                break
            lane = successors[0]
        return room

    def _pull_over(self, goal: Match) -> None:
        """Ease over to the offset of a goal that is near."""
        world = self._world
        control = world.controls[world.ego]
        if goal.offset and control["lateral"]["end"] != goal.offset:
            room = ego_to_goal(world)
            if 5 < room < PULLING_OVER:
                world.start_lane_change(world.ego, int(control["route"][0]), goal.offset)
                world.pace_lane_change(world.ego, CUBIC, metres=0.8 * room)

    # A trajectory.

    def _keep_to_path(self, follower: ExactFollower, plan: RoutePlan | None) -> bool:
        """Guide the driver along the trajectory. Return False while the ego is still on its way to that."""
        world = self._world
        pose = world.pose(world.ego)
        path = follower.path
        along, aside, heading = path.foot(pose.x, pose.y, self._along)
        if follower.closed:
            along %= path.length
        if 0 < along < path.length:  # Past a cusp the foot is not abreast of the ego.
            aside = math.dist(pose[:2], path.pose(along)[:2])
        if self._path is None:
            turn = math.cos(pose.heading - heading)
            is_in_line = abs(aside) < _ON_THE_PATH and abs(turn) > 0.5 and along < path.length + 1.0
            if not (is_in_line or plan):
                raise ScenarioAbortedError(f"'{self._name}' is not on its trajectory, and no lane leads it there")
            if not is_in_line or along < -_ON_THE_PATH:
                self._along, _, _ = path.foot(pose.x, pose.y)
                return False
            follower.facing(turn)
        elif abs(aside) > _ON_THE_PATH:
            where = f"{abs(aside):.1f} m off it after {along:.1f} m"
            raise ScenarioAbortedError(f"'{self._name}' cannot follow its trajectory, and is {where}")
        self._along = along
        target_speed = world.controls["target_speed"].item(world.ego)
        way = follower.facing(1.0)
        if target_speed < 0 or self._speed < -0.5:
            way = -way
        if self._path is None or self._path.way != way:
            speed = float(np.fmax(abs(target_speed), abs(self._speed)))
            self._path = DrivenPath(world.map.tables.surface, follower.path, follower.closed, way, speed)
        if plan and world.controls["facing"].item(world.ego) > 0 and not plan.unreachable:
            plan.update(world.controls[world.ego], abs(self._speed))  # A light's arrows go by the route.
        lane = world.match(world.ego).lane
        limits = [world.map.tables.lanes["speed_limit"].item(lane)] if lane >= 0 else []
        braking = min(self._settings.deceleration, 4.0 * world.friction_scale + 0.1)
        length = self._speed**2 / (2 * braking) + 6 * abs(self._speed) + ego_size(world).front + 12.0
        self.guidance = Guidance(path=self._path.ahead(self._along, length, *limits))
        return True
