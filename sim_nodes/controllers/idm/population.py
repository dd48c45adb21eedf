"""The cars and pedestrians that the `traffic` setting asks for."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.idm import fleet
from sim_nodes.controllers.idm.slots import choose_slots, free_slots
from sim_nodes.controllers.idm.state import NOWHERE
from sim_nodes.controllers.idm.traffic import Traffic
from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.bodies import Body
from sim_nodes.world.world import World

_ABREAST = (0.0, 0.7, -0.7)  # m from a crosswalk's middle at which its pedestrians go


class Population:
    """Its `bodies` follow `others` in the world."""

    def __init__(
        self,
        road_map: RoadMap,
        others: Sequence[Body],
        cars: int,
        pedestrians_per_car: float,
        seed: int,
        ego_driver: DriverSettings | None,
    ) -> None:
        traffic = self.traffic = Traffic(road_map, seed, ego_driver)
        self._asked = cars
        cars = min(cars, len(traffic.slots))  # the refusal waits until it is known what the others leave free
        most_heavy = min(len(traffic.slots) - cars, int(np.count_nonzero(traffic.slots["roomy"]))) // 4
        self._first, self._models = len(others), fleet.draw_models(cars, most_heavy, traffic.rng)
        crosswalks = traffic.rng.permutation(np.flatnonzero(traffic.net.lane_info["walkable"])).tolist()
        self._walks = [(lane, offset) for offset in _ABREAST for lane in crosswalks][: int(cars * pedestrians_per_car)]
        prefix = "traffic_" * any(body.name.startswith(("car_", "pedestrian_")) for body in others)
        self.bodies = [model.body(f"{prefix}car_{n + 1}") for n, model in enumerate(self._models)]
        self.bodies += [fleet.pedestrian(f"{prefix}pedestrian_{n + 1}") for n in range(len(self._walks))]

    def settle(self, world: World) -> None:
        """Put them in the world, clear of whoever is there."""
        traffic = self.traffic
        others = world.entities[world.entities["present"] != 0]
        free = free_slots(traffic.slots, others)
        if self._asked > free.sum():
            raise InvalidSettingError(f"traffic: got {self._asked}; this map has room for {free.sum()} cars")
        chosen = choose_slots(traffic.slots, free, [model.size for model in self._models], traffic.rng)
        for n, (model, slot) in enumerate(zip(self._models, chosen, strict=True), self._first):
            traffic.enrol_car(n, model, returns=True)
            if slot >= 0:  # or else it appears when there is room
                place = Match(traffic.slots["lane"].item(slot), traffic.slots["s"].item(slot), 0.0)
                world.place(n, pose_on_lane(world.map.tables, *place, 0.0), place)
                traffic.request_spawn(n, NOWHERE)
        for n, (crosswalk, offset) in enumerate(self._walks, self._first + len(self._models)):
            traffic.enrol_pedestrian(n, crosswalk, offset)
