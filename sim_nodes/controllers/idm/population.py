"""The cars and pedestrians that the `traffic` setting asks for."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.idm import fleet
from sim_nodes.controllers.idm.spawning import choose_slots, free_slots
from sim_nodes.controllers.idm.state import NOWHERE
from sim_nodes.controllers.idm.traffic import Traffic
from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.road.lanes import pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.bodies import Body
from sim_nodes.world.world import World

_OFFSETS = (0.0, 0.7, -0.7)  # Pedestrians go at these offsets from a crosswalk's middle.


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
        traffic = Traffic(road_map, seed, ego_driver)
        self.traffic = traffic
        self._asked = cars
        cars = min(cars, len(traffic.slots))  # The refusal waits until it is known what the others leave free.
        most_heavy = min(len(traffic.slots) - cars, int(np.count_nonzero(traffic.slots["roomy"]))) // 4
        self._first = len(others)
        self._types = fleet.draw_types(cars, most_heavy, traffic.rng)
        crosswalks = traffic.rng.permutation(np.flatnonzero(traffic.net.lane_info["walkable"])).tolist()
        crossings = [(lane, offset) for offset in _OFFSETS for lane in crosswalks]
        self._crossings = crossings[: int(cars * pedestrians_per_car)]
        names_are_taken = any(body.name.startswith(("car_", "pedestrian_")) for body in others)
        prefix = "traffic_" if names_are_taken else ""
        self.bodies = [vehicle_type.body(f"{prefix}car_{n + 1}") for n, vehicle_type in enumerate(self._types)]
        self.bodies += [fleet.pedestrian(f"{prefix}pedestrian_{n + 1}") for n in range(len(self._crossings))]

    def settle(self, world: World) -> None:
        """Put them in the world, clear of whoever is there."""
        traffic = self.traffic
        others = world.entities[world.entities["present"] != 0]
        free = free_slots(traffic.slots, others)
        if self._asked > free.sum():
            raise InvalidSettingError(f"traffic: got {self._asked}; this map has room for {free.sum()} cars")
        chosen = choose_slots(traffic.slots, free, [vehicle_type.size for vehicle_type in self._types], traffic.rng)
        for n, (vehicle_type, slot) in enumerate(zip(self._types, chosen, strict=True), self._first):
            traffic.enrol_car(n, vehicle_type, returns=True)
            if slot >= 0:  # Otherwise it appears when there is room.
                place = Match(traffic.slots["lane"].item(slot), traffic.slots["s"].item(slot), 0.0)
                world.place(n, pose_on_lane(world.map.tables, *place, 0.0), place)
                traffic.request_spawn(n, NOWHERE)
        for n, (crosswalk, offset) in enumerate(self._crossings, self._first + len(self._types)):
            traffic.enrol_pedestrian(n, crosswalk, offset)
