"""Passing what is parked in the ego's lane.

The driver stops behind it with room to pull out, and waits a little, since it may yet drive on. It then passes at an
offset from its own lane, so that its route and the lane's rules still hold. It crosses a line only where the marking
allows that all the way, and only when the strip beyond is clear for as long as it needs.
"""

import enum
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.ego_driver.course import Size
from sim_nodes.controllers.ego_driver.driver import Guidance
from sim_nodes.controllers.ego_driver.foresight import CLEARANCE
from sim_nodes.controllers.ego_driver.lookout import Move, Sighting, ego_size, first_in_the_way, own_strip, sightings
from sim_nodes.controllers.ego_driver.parked import find_parked, look_in_vain, takes_a_look, would_see_none_parked
from sim_nodes.controllers.ego_driver.place import alignment
from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.guidance import ego_to_goal
from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.lull import Lull
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Matcher, match_afresh
from sim_nodes.world.entities import CUBIC
from sim_nodes.world.routes import is_crossed, set_lateral
from sim_nodes.world.world import World

_PATIENCE = 3 * SECOND  # Both have stood this long before the ego passes.
_TURNING_THE_WHEEL = 3 * SECOND // 2
_PASSING_CLEARANCE = 0.7  # m
_LEAST_CLEARANCE = 0.4  # It keeps this many metres from the obstacle's corner while it pulls out.
_SLACK = 0.8  # It stops this many metres short of the last place from which it can pull out.
_SHORTEST_SWERVE = 10.0  # m
_LONGEST_ROW = 80.0  # m
_QUEUE = 10.0  # What stands within this many metres before a line or a junction, beyond the way back, is a queue.
# The time that a pass takes is reckoned with the first two.
_PULLING_OUT_SPEED = 2.0  # m/s
_MEAN_SPEED = 4.0  # m/s
_TOP_SPEED = 8.0  # m/s
_BACKING_SPEED = 1.0  # m/s
_SAMPLING = 2.0  # The road is checked at points that are this many metres apart.


class _Phase(enum.Enum):
    WATCHING = enum.auto()
    BACKING_UP = enum.auto()
    PASSING = enum.auto()
    RETURNING = enum.auto()


class _Plan(NamedTuple):
    """Distances are from the ego's reference point."""

    offset: float
    swerve: float  # The length of the move out, and of the move back.
    start: float  # The ego must pull out before this.
    clear: float  # From here on it may move back.
    has_stood: bool  # All that it passes have stood for long enough.


class Passing:
    def __init__(self, world: World, settings: DriverSettings) -> None:
        self._world = world
        self._deceleration = settings.deceleration
        self._top_speed = min(settings.max_speed, _TOP_SPEED)
        self._phase = _Phase.WATCHING
        self._plan = _Plan(0.0, 0.0, math.inf, math.inf, False)
        self._driven = 0.0  # The metres since the plan was made.
        self._since = 0  # The time at which the phase began.
        self._next_look = np.zeros(1, np.int64)

    @property
    def is_under_way(self) -> bool:
        return self._phase is not _Phase.WATCHING

    def abandon(self) -> None:
        self._phase = _Phase.WATCHING
        self._plan = self._plan._replace(start=math.inf)

    def update(self) -> Guidance | None:
        world = self._world
        if self._phase is _Phase.WATCHING and takes_a_look(self._next_look, world.time):
            self._watch()
        if self._phase is _Phase.WATCHING and self._plan.start == math.inf:
            return None
        guidance = self._guide()
        self._driven += world.entities["speed"].item(world.ego) * to_seconds(world.step)
        return guidance

    def can_sleep(self, lull: Lull) -> bool:
        """Have the lull end before a look that would find anything parked."""
        if self.is_under_way or self._plan.start < math.inf:
            return False
        world = self._world
        is_parked = np.empty(len(world.entities), bool)
        lull.guard(would_see_none_parked, world.entities, world.controls, world.ego, is_parked, self._next_look)
        lull.act(look_in_vain, self._next_look)
        return True

    def _guide(self) -> Guidance:
        world = self._world
        plan = self._plan
        to_waiting_place = plan.start - _SLACK - self._driven
        if self._phase is _Phase.WATCHING:
            return Guidance(stop_distance=to_waiting_place)
        if self._phase is _Phase.BACKING_UP:
            if min(world.time - self._since, world.entities["still_for"].item(world.ego)) > SECOND:
                self.abandon()
            return Guidance(_BACKING_SPEED, -to_waiting_place, backs_up=True)

        lateral = world.controls["lateral"][world.ego]
        if self._phase is _Phase.RETURNING:
            if lateral["progress"] >= 1:
                self.abandon()
        elif lateral["end"] != plan.offset:  # The ego has been put somewhere else.
            self.abandon()
        elif world.time - self._since < _TURNING_THE_WHEEL:
            return Guidance(stop_distance=0.0)
        elif self._driven > plan.clear and lateral["progress"] >= 1:
            speed = world.entities["speed"].item(world.ego)
            length = max(plan.swerve, 3 * speed)
            if first_in_the_way(world, own_strip(world, 0.0), Move(length / max(speed, 1.0), length)) is None:
                set_lateral(world.controls[world.ego], plan.offset, 0.0, CUBIC, metres=length)
                self._phase = _Phase.RETURNING
        return Guidance(self._top_speed, slows_to_swerve=True)

    def _watch(self) -> None:
        world = self._world
        was_waiting = self._plan.start < math.inf
        self.abandon()
        control = world.controls[world.ego]
        if world.changing_lanes(world.ego) or control["facing"] < 0 or control["target_speed"] <= 0:
            return
        speed = world.entities["speed"].item(world.ego)
        plans = self._plans(speed)
        # It does not brake hard for the sake of room, since it can back up.
        if not plans or (not was_waiting and speed**2 > 4 * self._deceleration * max(plans[0].start, 1e-3)):
            return
        self._plan = plans[0]
        self._driven = 0.0
        self._since = world.time
        if world.entities["still_for"].item(world.ego) < _PATIENCE or not self._plan.has_stood:
            return
        if self._plan.start < 0:
            self._phase = _Phase.BACKING_UP
            return
        for plan in plans:
            if 0 <= plan.start < 3 * _SLACK + ego_size(world).front and self._is_clear(plan):
                self._plan = plan
                self._phase = _Phase.PASSING
                set_lateral(control, float(control["lateral"]["end"]), plan.offset, CUBIC, metres=plan.swerve)
                return

    def _is_clear(self, plan: _Plan) -> bool:
        world = self._world
        top_speed = np.fmin(self._top_speed, world.controls["target_speed"].item(world.ego))
        pulling_out = plan.swerve / min(_PULLING_OUT_SPEED, top_speed)
        seconds = to_seconds(_TURNING_THE_WHEEL) + pulling_out + plan.clear / min(_MEAN_SPEED, top_speed) + 2.0
        return first_in_the_way(world, own_strip(world, plan.offset), Move(seconds, plan.clear + plan.swerve)) is None

    def _plans(self, speed: float) -> list[_Plan]:
        """Return the ways past what is parked ahead, the best first."""
        world = self._world
        size = ego_size(world)
        row = self._parked_row(speed, size)
        if not row:
            return []
        has_stood = all(world.entities["still_for"].item(each["entity"]) >= _PATIENCE for each in row)
        clear = max(each["far"] for each in row) + size.rear + 1.0
        here = float(world.controls["lateral"]["end"][world.ego])
        ranked = []
        for side in (1.0, -1.0):
            edge = max(side * each["left" if side > 0 else "right"] for each in row)
            offset = side * (edge + size.half_width + _PASSING_CLEARANCE)
            aside = abs(offset - here)
            curvature = 0.6 * min(world.bodies[world.ego].max_curvature, 1.0)
            swerve = max(math.sqrt(6 * aside / curvature), _SHORTEST_SWERVE)
            start = row[0]["near"] - _room_to_pull_out(size, aside, swerve)
            plan = _Plan(float(offset), swerve, float(start), float(clear), has_stood)
            intrusion = self._intrusion(plan, size)
            if intrusion is not None:
                ranked.append((intrusion, round(aside, 1), plan))
        return [plan for _, _, plan in sorted(ranked, key=lambda entry: entry[:2])]

    def _parked_row(self, speed: float, size: Size) -> list[Sighting]:
        """Return the next thing in the ego's way and all that follow closely, if every one of them is parked."""
        world = self._world
        is_parked = np.empty(len(world.entities), bool)
        if not find_parked(world.entities, world.controls, world.ego, is_parked):
            return []
        sight = speed**2 / (2 * self._deceleration) + 2 * speed + 3 * size.front + _SHORTEST_SWERVE
        strip = own_strip(world, float(world.controls["lateral"]["end"][world.ego]))
        row: list[Sighting] = []
        end = sight
        for each in sightings(world, strip, CLEARANCE + 0.05, sight + 2 * _LONGEST_ROW):
            if each["far"] < size.front:
                continue
            if each["near"] > end:
                break
            if not is_parked[each["entity"]] or (row and each["far"] - row[0]["near"] > _LONGEST_ROW):
                return []
            row.append(each)
            end = max(other["far"] for other in row) + 2 * _SHORTEST_SWERVE + 2 * (size.front + size.rear)
        return row

    def _intrusion(self, plan: _Plan, size: Size) -> int | None:
        """Return 0 if a pass keeps to the lane, 1 if it uses the next one, 2 if an oncoming one, or else None."""
        world = self._world
        end = plan.clear + plan.swerve
        if ego_to_goal(world) < end:
            return None
        found = 0
        reached = -math.inf
        for distance, lane, s in _places_ahead(world, max(plan.start - _SLACK, 0.0), end + size.front + _QUEUE):
            reached = distance
            if _is_a_place_to_queue(world, lane, s):
                return None
            if distance <= end:
                here = _intrusion_at(world, lane, s, plan.offset + math.copysign(size.half_width, plan.offset))
                if here is None:
                    return None
                found = max(found, here)
        return found if reached >= end else None


def _room_to_pull_out(size: Size, aside: float, length: float) -> float:
    """Return how far the ego's side reaches ahead while it is still behind the obstacle, on a cubic swerve."""
    t = np.linspace(0.0, 1.0, 200)[:, None]
    heading = np.arctan(6 * aside * t * (1 - t) / length)
    along_side = np.linspace(0.0, size.front, 5)
    x = length * t + along_side * np.cos(heading) + size.half_width * np.sin(heading)
    y = aside * t * t * (3 - 2 * t) + along_side * np.sin(heading) - size.half_width * np.cos(heading)
    edge = aside - size.half_width - _PASSING_CLEARANCE
    return float(x[y < edge + _LEAST_CLEARANCE].max(initial=size.front)) + _LEAST_CLEARANCE


def _places_ahead(world: World, first: float, last: float) -> Iterator[tuple[float, int, float]]:
    """Yield distances along the ego's route, each with its lane and s. Every lane between the two has some."""
    control = world.controls[world.ego]
    start = -float(control["s"])
    for lane in itertools.takewhile(lambda lane: lane >= 0, control["route"].tolist()):
        length = world.map.tables.lanes["length"].item(lane)
        low = max(first, start)
        high = min(last, start + length)
        if low <= high:
            for distance in np.linspace(low, high, math.ceil((high - low) / _SAMPLING) + 1).tolist():
                yield distance, lane, distance - start
        start += length


def _is_a_place_to_queue(world: World, lane: int, s: float) -> bool:
    stops = world.map.tables.stops[slice(*world.map.tables.lanes["stops"][lane])]
    return bool(is_crossed(world.map, lane) or (np.abs(stops["s"] - s) <= _SAMPLING).any())


def _intrusion_at(world: World, lane: int, s: float, reach: float) -> int | None:
    """Return the same as `_intrusion` for one place, where the ego's outer side is at the offset `reach`."""
    road = world.map.tables
    knot = world.map.knots(lane)[round(s / road.lanes["spacing"].item(lane))]
    bound = knot["left"] if reach > 0 else knot["right"]
    if abs(reach) <= bound:
        return 0
    rules = world.map.description.lanes[lane]
    share = s / road.lanes["length"].item(lane)
    if any(low <= share <= high for low, high in (rules.no_passing_left if reach > 0 else rules.no_passing_right)):
        return None
    # The lane that holds the outer side must be the one that lies just beyond the line.
    pose = pose_on_lane(road, lane, s, float(math.copysign(bound + 1.0, reach)), 0.0)
    beyond = match_afresh(road, pose, Matcher(MAX_MATCHING_DISTANCE, int(LaneKind.ROAD), False))
    if beyond.lane < 0:
        return None
    there = world.map.knots(beyond.lane)[round(beyond.s / road.lanes["spacing"].item(beyond.lane))]
    is_on_it = -there["right"] <= beyond.offset <= there["left"]
    if not is_on_it or abs(reach) - bound > there["left"] + there["right"] - _LEAST_CLEARANCE:
        return None
    return 1 if alignment(road, beyond.lane, beyond.s, pose.heading) > 0 else 2
