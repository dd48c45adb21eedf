"""Sources, sinks, swarms and areas of background traffic. What one has made drives on when it is stopped."""

import math
from abc import ABC, abstractmethod

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, SIZES
from sim_nodes.controllers.idm.fleet import VEHICLE_TYPES, VehicleType
from sim_nodes.controllers.idm.state import CAR
from sim_nodes.controllers.traffic_pool import Pool
from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.tables import Array
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entities import body_of
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import ScenarioObject
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.scenario.traffic_areas import ON_ROADS, Polygon, RoadRanges
from sim_nodes.world.entities import IDM

# The vehicle type for each of the standard's categories.
_TYPES = {
    "car": VEHICLE_TYPES["car"],
    "van": VEHICLE_TYPES["van"],
    "truck": VEHICLE_TYPES["truck"],
    "bus": VEHICLE_TYPES["bus"],
    "motorbike": VEHICLE_TYPES["motorcycle"],
}
_USUAL_MIX = tuple((category, vehicle_type.share) for category, vehicle_type in _TYPES.items())
_SWARM_PERIOD = SECOND // 5
_SWARM_MARGIN = 1.1  # A vehicle goes at this many times the swarm's ellipse, so that one at its edge does not flicker.
_PATIENCE = 5 * SECOND  # An area that is filled only once waits this long for room.


def traffic_task(action: model.TrafficAction, context: Context) -> Task:
    match action:
        case model.TrafficSourceAction():
            return TrafficSourceAction(action, context)
        case model.TrafficSinkAction():
            return TrafficSinkAction(action, context)
        case model.TrafficSwarmAction():
            return TrafficSwarmAction(action, context)
        case model.TrafficAreaAction():
            return TrafficAreaAction(action, context)
        case model.TrafficStopAction():
            return TrafficStopAction(action, context)


def _type_of(entry: str | ScenarioObject) -> VehicleType:
    """Return the type for a category, or for a vehicle of the scenario's own, which drives as the nearest one does."""
    if isinstance(entry, str):
        return _TYPES[entry]
    body = body_of(entry)
    length, width, _ = body.size
    rear = length / 2 - body.centre[0]
    fitting = [
        size
        for size, outline in enumerate(SIZES)
        if length - rear <= outline.front_extent and rear <= outline.rear_extent and width / 2 <= outline.half_width
    ]
    if not fitting:
        largest = SIZES[-1]
        raise entry.error(
            f"a vehicle in traffic may reach {largest.front_extent:g} m before its rear axle and "
            f"{largest.rear_extent:g} m behind it, and be {2 * largest.half_width:g} m wide"
        )
    usual = _TYPES.get(entry.category, _TYPES["truck" if fitting[0] == HEAVY else "car"])
    limits = entry.performance
    top_speed = (limits and limits.max_speed) or usual.top_speed
    acceleration = min((limits and limits.max_acceleration) or math.inf, usual.acceleration)
    return VehicleType(0.0, fitting[0], body.category, body.size, rear, min(top_speed, usual.top_speed), acceleration)


class TrafficStopAction(Task):
    """It stops all the running actions that have its traffic's name."""

    def __init__(self, action: model.TrafficStopAction, context: Context) -> None:
        self._context = context
        self._name = action.traffic_name

    def start(self) -> None:
        self._context.traffic_stops[self._name] += 1


class _TrafficAction(Task, ABC):
    def __init__(self, name: str, kind: str, mix: model.Mix, context: Context) -> None:
        self._context = context
        self._world = context.world
        self._name = name
        self._mix = [(_type_of(entry), weight) for entry, weight in mix or _USUAL_MIX]
        self._pool = Pool(context.controllers, name or kind)
        self._traffic = self._pool.traffic

    @abstractmethod
    def _act(self) -> None:
        """Do one tick's work."""

    def start(self) -> None:
        self._stops_at_start = self._context.traffic_stops[self._name]
        self._due = 1.0  # The number of vehicles that its rate allows now.
        self._acted_at = -1  # ns

    def advance(self) -> bool:
        if self._context.traffic_stops[self._name] != self._stops_at_start:
            self.stop()
            return True
        if self._world.time > self._acted_at and not self._context.initialising:
            self._act()
            self._pool.submit_requests()
            self._acted_at = self._world.time
        return False

    def stop(self) -> None:
        self._pool.withdraw_requests()

    def _request_vehicle(self, lane: int, s: float, speed: float | None) -> None:
        weights = np.array([weight for _, weight in self._mix])
        vehicle_type, _ = self._mix[self._traffic.rng.choice(len(weights), p=weights / weights.sum())]
        if vehicle_type.size == HEAVY and not self._traffic.net.lane_info["route_weight"][lane, HEAVY]:
            if vehicle_type not in _TYPES.values():  # No other stands in for a vehicle that the scenario defines.
                return
            vehicle_type = _TYPES["van"]
        self._pool.request(vehicle_type, lane, s, math.inf if speed is None else speed)

    def _accrue(self, rate: float) -> None:
        """What could not be done in time is not made up for in a burst."""
        if self._acted_at < 0:
            self._due = 1.0 if rate > 0 else 0.0
        else:
            share = rate * to_seconds(self._world.step)
            self._due = min(self._due + share, 1 + share)


class TrafficSourceAction(_TrafficAction):
    def __init__(self, action: model.TrafficSourceAction, context: Context) -> None:
        super().__init__(action.traffic_name, "source", action.mix, context)
        self._action = action
        self._position = locator(context, action.position)

    def _act(self) -> None:
        action = self._action
        self._due -= self._pool.withdraw_requests()
        self._accrue(action.rate)
        if self._due < 1 - 1e-9:
            return
        place = self._position.locate(ON_ROADS)
        if place is None:
            return
        slots = self._traffic.slots
        near = slots[np.hypot(slots["x"] - place.pose.x, slots["y"] - place.pose.y) <= action.radius]
        places = near[["lane", "s"]].tolist()
        if not places and place.match.lane >= 0:
            places = [(place.match.lane, place.match.s)]
        if not places:
            self._context.warn(str(action.error("there is no lane for traffic within its radius")))
        for k in self._traffic.rng.permutation(len(places))[: int(self._due + 1e-9)]:
            lane, s = places[k]
            self._request_vehicle(lane, s, action.speed)


class TrafficSinkAction(_TrafficAction):
    def __init__(self, action: model.TrafficSinkAction, context: Context) -> None:
        super().__init__(action.traffic_name, "sink", action.mix, context)
        self._action = action
        self._position = locator(context, action.position)
        self._categories = [vehicle_type.category for vehicle_type, _ in self._mix]

    def _act(self) -> None:
        action = self._action
        entities = self._world.entities
        self._accrue(action.rate or 0.0)
        place = self._position.locate(ON_ROADS)
        if place is None:
            return
        near = np.hypot(entities["x"] - place.pose.x, entities["y"] - place.pose.y) <= action.radius
        cars = np.flatnonzero(near & (entities["present"] != 0) & (self._traffic.drivers["role"] == CAR)).tolist()
        rows = [n for n in cars if self._world.controller(n) == IDM and entities["category"][n] in self._categories]
        if action.rate is not None:
            rows = rows[: int(self._due + 1e-9)]
        self._due = max(self._due - len(rows), 0.0)
        self._pool.remove(rows)


class TrafficSwarmAction(_TrafficAction):
    def __init__(self, action: model.TrafficSwarmAction, context: Context) -> None:
        super().__init__(action.traffic_name, "swarm", action.mix, context)
        self._action = action
        self._centre = context.index[action.central_object]

    def _act(self) -> None:
        world = self._world
        self._pool.withdraw_requests()
        is_due = world.time // _SWARM_PERIOD != self._acted_at // _SWARM_PERIOD
        if not is_due or not world.entities["present"][self._centre]:
            return
        members = np.array(self._pool.present(), int)
        strays = members[self._relative_radius(world.entities[members]) > _SWARM_MARGIN]
        self._pool.remove(strays.tolist())
        missing = self._action.number_of_vehicles - len(members) + len(strays)
        if missing > 0:
            self._fill_up(missing)

    def _fill_up(self, missing: int) -> None:
        action = self._action
        rng = self._traffic.rng
        centre = self._world.pose(self._centre)
        slots = self._traffic.slots
        clear_of_centre = np.hypot(slots["x"] - centre.x, slots["y"] - centre.y) > action.inner_radius
        slots = slots[clear_of_centre & (self._relative_radius(slots) <= 1)]
        weights = np.ones(len(slots))
        if action.opposite is not None:
            oncoming = np.cos(slots["heading"] - centre.heading) < 0
            weights = np.where(oncoming, action.opposite, 1 - action.opposite)
            weights /= np.where(oncoming, oncoming.sum(), (~oncoming).sum())
        count = min(missing, int(np.count_nonzero(weights)))
        if count == 0:
            return
        chosen = slots[rng.choice(len(slots), count, replace=False, p=weights / weights.sum())]
        for lane, s in chosen[["lane", "s"]].tolist():
            self._request_vehicle(lane, s, float(rng.uniform(*action.speeds)) if action.speeds else None)

    def _relative_radius(self, points: Array) -> Array:
        """Return how far out each point is, where 1 is on the ellipse."""
        action = self._action
        centre = self._world.pose(self._centre)
        cos = math.cos(centre.heading)
        sin = math.sin(centre.heading)
        x, y = points["x"] - centre.x, points["y"] - centre.y
        ahead = x * cos + y * sin - action.offset
        left = y * cos - x * sin
        return np.hypot(ahead / action.semi_major_axis, left / action.semi_minor_axis)


class TrafficAreaAction(_TrafficAction):
    """One that is `continuous` removes the vehicles that leave the area, and makes new ones. Any other ends."""

    def __init__(self, action: model.TrafficAreaAction, context: Context) -> None:
        super().__init__(action.traffic_name, "area", action.mix, context)
        self._action = action
        self._area = Polygon(action.polygon, context) if action.polygon else RoadRanges(action.road_ranges, context)
        self._slots = self._traffic.slots
        if not action.polygon:  # These never move.
            self._slots = self._slots[self._area.holds(self._slots)]

    def start(self) -> None:
        super().start()
        self._deadline: float = self._world.time + _PATIENCE  # ns
        self._made = 0

    def advance(self) -> bool:
        if super().advance():
            return True
        action = self._action
        is_late = self._world.time > self._deadline
        if is_late and self._made < action.number_of_entities:
            problem = f"only {self._made} of its {action.number_of_entities} vehicles have found room in the area"
            self._context.warn(str(action.error(problem)))
            self._deadline = math.inf
        if action.continuous or not (is_late or self._made >= action.number_of_entities):
            return False
        self.stop()
        return True

    def _act(self) -> None:
        world = self._world
        self._made += self._pool.withdraw_requests()
        missing = self._action.number_of_entities - self._made
        if self._action.continuous:
            if world.time // _SWARM_PERIOD == self._acted_at // _SWARM_PERIOD:
                return
            members = np.array(self._pool.present(), int)
            strays = members[~self._area.holds(world.entities[members])]
            self._pool.remove(strays.tolist())
            missing = self._action.number_of_entities - len(members) + len(strays)
        if missing > 0:
            slots = self._slots[self._area.holds(self._slots)] if self._action.polygon else self._slots
            for lane, s in self._traffic.rng.permutation(slots)[:missing][["lane", "s"]].tolist():
                self._request_vehicle(lane, s, None)
