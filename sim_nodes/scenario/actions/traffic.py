"""Sources, sinks and swarms of background traffic. Each runs until it is stopped, and what it has made drives on."""

import abc
import math

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY
from sim_nodes.controllers.idm.fleet import VEHICLE_TYPES, VehicleType
from sim_nodes.controllers.idm.pool import Pool
from sim_nodes.controllers.idm.state import CAR
from sim_nodes.core.clock import SECOND, to_seconds
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind
from sim_nodes.road.matching import Matcher
from sim_nodes.scenario.actions.task import Instant, Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import traffic as model
from sim_nodes.scenario.positions.locators import locator
from sim_nodes.world.entities import IDM

_MODELS = {name: VEHICLE_TYPES[name] for name in ("car", "van", "truck", "bus")} | {
    "motorbike": VEHICLE_TYPES["motorcycle"]
}
_ANY = tuple((category, kind.share) for category, kind in _MODELS.items())
_ON_ROADS = Matcher(2.3, int(LaneKind.ROAD), True)
_SWARM_PERIOD = SECOND // 5
_BEYOND = 1.1  # times a swarm's ellipse, outside which a vehicle goes; the margin keeps one at the edge from flickering


def traffic_task(action: model.TrafficAction, context: Context) -> Task:
    match action:
        case model.TrafficSourceAction():
            return _Source(action, context)
        case model.TrafficSinkAction():
            return _Sink(action, context)
        case model.TrafficSwarmAction():
            return _Swarm(action, context)
        case model.TrafficStopAction():
            return Instant(lambda: context.owners.pop((-1, action.traffic_name), None))


class _Stream(Task, abc.ABC):
    def __init__(self, name: str, kind: str, mix: model.Mix, context: Context) -> None:
        self._context = context
        self._world = context.world
        self._key = (-1, name)
        self._mix = mix or _ANY
        self._pool = Pool(context.controllers, name or kind)
        self._rng, self._slots = self._pool.traffic.rng, self._pool.traffic.slots

    def start(self) -> None:
        self._token = self._context.owners.setdefault(self._key, object())  # all of one name stop together
        self._due = 1.0
        self._last = -1

    def advance(self) -> bool:
        if self._context.owners.get(self._key) is not self._token:
            self.stop()
            return True
        if self._world.time > self._last and not self._context.initialising:
            self._act()
            self._last = self._world.time
        return False

    def stop(self) -> None:
        self._pool.withdraw_requests()

    @abc.abstractmethod
    def _act(self) -> None: ...

    def _order(self, lane: int, s: float, speed: float | None) -> None:
        weights = np.array([weight for _, weight in self._mix])
        kind: VehicleType = _MODELS[self._mix[self._rng.choice(len(weights), p=weights / weights.sum())][0]]
        if kind.size == HEAVY and not self._pool.traffic.net.lane_info["route_weight"][lane, HEAVY]:
            kind = VEHICLE_TYPES["van"]
        self._pool.request(kind, lane, s, math.inf if speed is None else speed)

    def _accrue(self, rate: float) -> None:
        """What could not be done in time is not made up for in a burst."""
        share = rate * to_seconds(self._world.step)
        self._due = min(self._due + share, 1 + share) if self._last >= 0 else float(rate > 0)


class _Source(_Stream):
    def __init__(self, action: model.TrafficSourceAction, context: Context) -> None:
        super().__init__(action.traffic_name, "source", action.mix, context)
        self._action, self._locate = action, locator(context, action.position)

    def _act(self) -> None:
        action = self._action
        slots = self._slots
        self._due -= self._pool.withdraw_requests()
        self._accrue(action.rate)
        if self._due < 1 - 1e-9 or (place := self._locate(_ON_ROADS)) is None:
            return
        near = slots[np.hypot(slots["x"] - place.pose.x, slots["y"] - place.pose.y) <= action.radius]
        places = near[["lane", "s"]].tolist() or ([place.match[:2]] if place.match.lane >= 0 else [])
        if not places:
            self._context.warn(str(action.error("there is no lane for traffic within its radius")))
        for k in self._rng.permutation(len(places))[: int(self._due + 1e-9)]:
            self._order(places[k][0], places[k][1], action.speed)


class _Sink(_Stream):
    def __init__(self, action: model.TrafficSinkAction, context: Context) -> None:
        super().__init__(action.traffic_name, "sink", action.mix, context)
        self._action, self._locate = action, locator(context, action.position)
        self._categories = [_MODELS[category].category for category, _ in self._mix]

    def _act(self) -> None:
        action = self._action
        entities = self._world.entities
        self._accrue(action.rate or 0.0)
        if (place := self._locate(_ON_ROADS)) is None:
            return
        near = np.hypot(entities["x"] - place.pose.x, entities["y"] - place.pose.y) <= action.radius
        rows = np.flatnonzero(near & (entities["present"] != 0) & (self._pool.traffic.drivers["role"] == CAR)).tolist()
        rows = [n for n in rows if self._world.controller(n) == IDM and entities["category"][n] in self._categories]
        rows = rows if action.rate is None else rows[: int(self._due + 1e-9)]
        self._due = max(self._due - len(rows), 0.0)
        self._pool.remove(rows)


class _Swarm(_Stream):
    def __init__(self, action: model.TrafficSwarmAction, context: Context) -> None:
        super().__init__(action.traffic_name, "swarm", action.mix, context)
        self._action = action
        self._centre = context.index[action.central_object]

    def _act(self) -> None:
        action = self._action
        world = self._world
        slots = self._slots
        self._pool.withdraw_requests()
        if world.time // _SWARM_PERIOD == self._last // _SWARM_PERIOD or not world.entities["present"][self._centre]:
            return
        members = np.array(self._pool.present(), int)
        strays = members[self._reach(world.entities[members]) > _BEYOND]
        self._pool.remove(strays.tolist())
        if (missing := action.number_of_vehicles - len(members) + len(strays)) <= 0:
            return
        centre = world.pose(self._centre)
        apart = np.hypot(slots["x"] - centre.x, slots["y"] - centre.y) > action.inner_radius
        slots = slots[apart & (self._reach(slots) <= 1)]
        weights = np.ones(len(slots))
        if action.opposite is not None:
            oncoming = np.cos(slots["heading"] - centre.heading) < 0
            weights = np.where(oncoming, action.opposite, 1 - action.opposite)
            weights /= np.where(oncoming, oncoming.sum(), (~oncoming).sum())
        if count := min(missing, int(np.count_nonzero(weights))):
            chosen = slots[self._rng.choice(len(slots), count, replace=False, p=weights / weights.sum())]
            for lane, s in chosen[["lane", "s"]].tolist():
                self._order(lane, s, action.speeds and float(self._rng.uniform(*action.speeds)))

    def _reach(self, points: Array) -> Array:
        """Return how far out each point is, where 1 is on the ellipse."""
        action = self._action
        centre = self._world.pose(self._centre)
        c, s, x, y = math.cos(centre.heading), math.sin(centre.heading), points["x"] - centre.x, points["y"] - centre.y
        ahead = x * c + y * s - action.offset
        left = y * c - x * s
        return np.hypot(ahead / action.semi_major_axis, left / action.semi_minor_axis)
