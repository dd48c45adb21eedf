"""Every entity's state, and the things that can be done to it.

The ego, if there is one, is entity 0. Its vehicle model owns its motion: what is done to it here shows at once, and
reaches the model with the next tick.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.compiled import Array, copy_table, with_row
from sim_nodes.core.seeds import stream_seed
from sim_nodes.road.lanes import Pose, pose_on_ground, pose_on_lane
from sim_nodes.road.matching import UNMATCHED, Match, Matcher
from sim_nodes.road.road_map import RoadMap
from sim_nodes.traffic import movement, placing
from sim_nodes.traffic.bodies import Body, Manner
from sim_nodes.traffic.collisions import Collisions
from sim_nodes.traffic.entities import CARRIED, IDLE, LINEAR, SCRIPTED, Scene, first_collision, new_tables
from sim_nodes.traffic.itinerary import Itinerary
from sim_nodes.traffic.navigator.navigators import Navigators, compile_navigator
from sim_nodes.traffic.settings import DriverSettings
from sim_nodes.traffic.signals import DARK
from sim_nodes.traffic.trajectory.follower import Follower, Limits, Start, Trajectory
from sim_nodes.vehicle.commands import Placement

if TYPE_CHECKING:  # a run that needs neither does not load them
    from sim_nodes.traffic.background.traffic import Traffic
    from sim_nodes.traffic.scripted.puppets import DirectController

FARTHEST_LANE_CHANGE = 20.0  # m sideways


class World:
    def __init__(self, road_map: RoadMap, bodies: Sequence[Body], has_ego: bool, seed: int, step: int) -> None:
        self.map, self.bodies, self.has_ego = road_map, tuple(bodies), has_ego
        self.names = tuple(body.name for body in bodies)
        self.time, self.step = 0, step
        self.entities, self.plans = new_tables(bodies, seed)
        self.signals = np.full(len(road_map.signals), DARK)
        self.friction_scale = 1.0  # on the tyres of the ego's plant, all over the map
        self.warn: Callable[[str], None] = lambda _: None
        self.itineraries: dict[int, Itinerary] = {}
        self.roamers: dict[int, np.random.Generator] = {}  # The drivers that pick their turns at random.
        self._turns: dict[int, np.random.Generator] = {}
        self.followers: dict[int, Follower] = {}
        self.timed_followers: set[int] = set()
        self.navigators = Navigators()
        self.direct: DirectController | None = None
        self.collisions, self.lane_changes = Collisions(), 0  # those of background traffic apart
        self.traffic: Traffic | None = None
        self.ego_driver: DriverSettings | None = None  # if it is the built-in one
        self._road = road_map.tables
        self._manners = [Manner()] * len(bodies)
        self._first_modes: dict[int, int] = {}
        self._modes_after: dict[int, int] = {}  # of the entities on a trajectory
        self._ego_moved, self.seed = False, seed

    def add(self, body: Body, row: int | None) -> int:
        """Give an entity that is nowhere yet a new row, or that of one which is gone. The tables are new after it."""
        n = len(self.names) if row is None else row
        entity, plan = new_tables([body], self.seed)
        self.entities, self.plans = with_row(self.entities, n, entity), with_row(self.plans, n, plan)
        self.bodies = (*self.bodies[:n], body, *self.bodies[n + 1 :])
        self.names = tuple(body.name for body in self.bodies)
        self._manners[n : n + 1] = [Manner()]
        if self.traffic:
            self.traffic.attach(self.entities, self.plans)
        return n

    def is_ego(self, n: int) -> bool:
        return self.has_ego and n == 0

    @property
    def ego_present(self) -> bool:
        return self.has_ego and bool(self.entities["present"][0])

    def ego_override(self, count: int) -> Array | None:
        """Return the ego's motion over the coming tick in that many steps, unless its model is to move it."""
        if 0 in self.followers:
            return self.followers[0].sample(self.time + self.step * np.arange(1, count + 1) // count)
        return self.direct.ego_samples(count) if self.direct and 0 in self.direct else None

    def snapshot(self) -> Scene:
        """Return a copy of what the ego's driver needs to see."""
        if self.traffic:
            return self.traffic.around_ego(Scene(self.time, self.entities, self.plans, self.signals))
        return Scene(self.time, copy_table(self.entities), copy_table(self.plans), self.signals)

    def pose(self, n: int) -> Pose:
        return Pose._make(self.entities[n].item()[:6])

    def match(self, n: int) -> Match:
        s, offset, lane = self.entities[n].item()[8:11]
        return Match(lane, s, offset)

    def matcher(self, n: int) -> Matcher:
        return Matcher(float(self.entities["matching_distance"][n]), int(self.entities["lane_kinds"][n]), False)

    def first_met(self, n: int, others: Array) -> int:
        """Return the first of `others` that the entity touches now, or passed through in the last tick, or -1."""
        other = first_collision(self.entities, n, others)
        if other < 0 and self.collisions.contacts:
            return min((k for k in self.collisions.passed_through(n) if k in others), default=-1)
        return other

    def place(self, n: int, pose: Pose, match: Match = UNMATCHED) -> None:
        """Put an entity somewhere, and add it if it is absent. It keeps its speed. Without a match it is matched."""
        if self.is_ego(n):
            pose, self._ego_moved = pose_on_ground(self._road.surface, *pose[:3], pose.heading), True
        self.drop_trajectory(n)
        placing.place(self._road, self.entities, self.plans, n, pose, match)
        if n in self.itineraries:
            self.itineraries[n].forget_place()

    def remove(self, n: int) -> None:
        self.drop_trajectory(n)
        self.itineraries.pop(n, None)
        self.roamers.pop(n, None)
        self.navigators.halt(n)
        if self.traffic:
            self.traffic.forget(n)
        entity, plan = self.entities[n], self.plans[n]
        entity["present"], entity["speed"], entity["acceleration"], entity["lane"] = 0, 0.0, 0.0, -1
        plan["target_speed"], plan["ramp"], plan["hold"] = math.nan, math.nan, math.inf
        plan["route"], plan["goal_at"], plan["mode"] = -1, -1, self._first_modes[n]

    def set_mode(self, n: int, mode: int) -> None:
        self.drop_trajectory(n)
        self.plans["mode"][n] = mode
        self._first_modes.setdefault(n, mode)

    def wake(self, n: int) -> None:
        """Let an entity that was waiting drive, now or when its trajectory ends."""
        if self.plans["mode"][n] == IDLE:
            self.plans["mode"][n] = SCRIPTED
        elif self._modes_after.get(n) == IDLE:
            self._modes_after[n] = SCRIPTED

    def manner(self, n: int) -> Manner:
        return self._manners[n]

    def set_manner(self, n: int, manner: Manner) -> None:
        self._manners[n], plan = manner, self.plans[n]
        plan["max_speed"], plan["limits"], plan["blind"] = manner.max_speed, manner[1:5], manner.blind
        if plan["navigates"] and not manner.navigation:
            placing.track(self._road, self.entities, self.plans, n, self.match(n))
        plan["navigates"] = manner.navigation is not None
        self.navigators.assign(n, self.bodies[n], manner.navigation)
        if manner.navigation:
            compile_navigator(self._road)
            if n in self.itineraries:
                self.navigators.send(n, [pose_on_lane(self._road, *self.itineraries.pop(n).goal, 0.0)], False)

    def set_speed(self, n: int, speed: float) -> None:
        """Change the speed at once."""
        self.entities["speed"][n], self.entities["acceleration"][n] = speed, 0.0
        self._ego_moved |= self.is_ego(n)

    def aim_for(self, n: int, speed: float, rate: float | None = None) -> None:
        """Set the speed to reach and hold, at `rate` or else within the entity's own limits."""
        self.plans["target_speed"][n], self.plans["ramp"][n] = speed, math.nan if rate is None else rate
        if n in self.followers:
            self.followers[n].set_cruise_speed(self.time, speed, rate)

    def end_ramp(self, n: int) -> None:
        self.plans["ramp"][n] = math.nan

    def send_to(self, n: int, goals: Sequence[Match], closed: bool) -> None:
        """The ego stops at the last goal. Others drive on from it."""
        self.set_itinerary(n, Itinerary(self.map, goals, closed, stops=self.is_ego(n)))

    def set_itinerary(self, n: int, itinerary: Itinerary) -> None:
        self.roamers.pop(n, None)
        self.itineraries[n] = itinerary

    def random_turns(self, n: int) -> np.random.Generator:
        """Return the stream from which an entity picks its turns."""
        if n not in self._turns:
            self._turns[n] = np.random.default_rng(stream_seed(self.seed, f"{self.names[n]} route"))
        return self._turns[n]

    def roam(self, n: int) -> None:
        """Have a driver drop its goals, and pick its turns at random."""
        self.itineraries.pop(n, None)
        self.roamers[n] = self.random_turns(n)
        self.plans["route"][n, 1:] = -1
        self.plans["goal_at"][n] = -1

    def slide(self, n: int, ahead: float) -> None:
        """Move a driver's entity at once along its lanes, or straight ahead if it follows none."""
        plan = self.plans[n]
        if plan["route"][0] >= 0 and plan["mode"] in (IDLE, SCRIPTED):
            placing.slide(self._road, self.entities, self.plans, n, ahead)
            return
        pose = self.pose(n)
        x = pose.x + ahead * math.cos(pose.heading)
        y = pose.y + ahead * math.sin(pose.heading)
        self.place(n, pose_on_ground(self._road.surface, x, y, pose.z, pose.heading))

    def drift(self, n: int, offset: float, rate: float) -> None:
        """Have a driver change its present offset at this rate for the next second. A rate of 0 keeps the offset."""
        shift = self.plans["shift"][n]
        shift["start"] = offset
        shift["end"] = offset + rate
        shift["progress"] = 0.0 if rate else 1.0
        self.pace_lane_change(n, LINEAR, seconds=1.0)

    def place_beside(self, n: int, lane: int, farthest: float = FARTHEST_LANE_CHANGE) -> Match | None:
        """Return the entity's place on `lane`, or on the lane that continues it, if it is beside that."""
        beside = self.map.ruler.abreast(lane, *self.pose(n)[:2])
        return None if beside is None or abs(beside.offset) > farthest else beside

    def start_lane_change(self, n: int, lane: int, offset: float) -> float | None:
        """Make the entity follow `lane`, or the lane that continues it. Return how far aside that is, or None.

        The entity stays where it is until `pace_lane_change` says how it gets there.
        """
        if (beside := self.place_beside(n, lane)) is None:
            return None
        lane, s, aside = beside
        self.lane_changes += lane != int(self.plans["route"][n, 0])
        placing.track(self._road, self.entities, self.plans, n, Match(lane, s, aside))
        self.plans["shift"]["end"][n], self.plans["shift"]["progress"][n] = offset, 0.0
        return abs(offset - aside)

    def pace_lane_change(self, n: int, shape: int, seconds: float = math.inf, metres: float = math.inf) -> None:
        shift = self.plans["shift"][n]
        shift["shape"], shift["per_second"], shift["per_metre"] = shape, 1 / seconds, 1 / metres

    def finish_lane_change(self, n: int) -> None:
        """Put the entity where its lane change ends."""
        plan = self.plans[n]
        match = Match(int(plan["route"][0]), float(plan["s"]), float(plan["shift"]["end"]))
        start = float(plan["shift"]["start"])
        self.place(n, pose_on_lane(self._road, *match, 0.0 if plan["facing"] > 0 else math.pi), match)
        plan["shift"]["start"] = start  # The ego's driver keeps only an offset that it has moved over to.

    def count_lane_changes(self) -> int:
        return self.lane_changes + (self.traffic.lane_changes if self.traffic else 0)

    def changing_lanes(self, n: int) -> bool:
        return bool(self.plans["shift"]["progress"][n] < 1)

    def follow(self, n: int, trajectory: Trajectory) -> Follower:
        entity, target = self.entities[n], float(self.plans["target_speed"][n])
        rates = float(entity["speed"]), float(entity["acceleration"])
        start = Start(self.time, self.pose(n), *rates, None if math.isnan(target) else target, self.matcher(n))
        limits = Limits._make((*self._manners[n][:5], self.bodies[n].max_curvature))
        self.followers[n] = Follower(self.map, trajectory, start, limits)
        if any(waypoint.time is not None for waypoint in trajectory.waypoints):
            self.timed_followers.add(n)
        self._modes_after.setdefault(n, int(self.plans["mode"][n]))
        self.plans["mode"][n] = CARRIED
        self.navigators.halt(n)
        return self.followers[n]

    def drop_trajectory(self, n: int) -> None:
        """Hand the entity back to its driver, which goes on from the lane that it is matched to."""
        if self.followers.pop(n, None) is not None:
            self.timed_followers.discard(n)
            self.plans["mode"][n] = self._modes_after.pop(n)
            placing.track(self._road, self.entities, self.plans, n, self.match(n))
            if n in self.itineraries:
                self.itineraries[n].forget_place()

    def take_ego_placement(self) -> Placement | None:
        return self.ego_placement() if self._ego_moved else None

    def ego_placement(self) -> Placement:
        self._ego_moved, pose = False, self.pose(0)
        return Placement(pose.x, pose.y, pose.z, pose.heading, float(self.entities["speed"][0]))

    def advance(self, end: int) -> None:
        """Move everything but the ego to the time `end`."""
        first, dt = int(self.has_ego), to_seconds(end - self.time)
        all_moved = self.direct is not None and self.direct.advance(end - self.time)
        if len(self.entities) > first and not all_moved:
            scene = Scene(self.time, self.entities, self.plans, self.signals)
            for warning in self.navigators.advance(self._road, scene, dt):
                self.warn(warning)
            movement.advance(self._road, scene, first, end - self.time)
        if self.traffic:
            self.traffic.advance(self.time, end - self.time)
        for n, follower in self.followers.items():
            if n >= first:
                placing.carry(self._road, self.entities, self.plans, n, follower.sample(np.array([end])), dt)
        self.time = end

    def follow_ego(self, motion: Array, plan: Array | None, placed: bool) -> None:
        """Take over the ego's motion, and its plan if the built-in driver made one. `placed`: we asked for any jump."""
        if plan is not None:
            self.plans[:1].view(np.uint8)[:] = plan.view(np.uint8)
        placing.follow_ego(self._road, self.entities, self.plans, motion, (plan is not None, placed))
