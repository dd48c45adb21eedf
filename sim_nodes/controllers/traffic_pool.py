"""Vehicles that are made and removed during a run. Rows are used again, so memory follows the most at one time."""

import itertools
from collections.abc import Iterable

from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.controllers.idm.fleet import VehicleType
from sim_nodes.controllers.idm.state import NOWHERE
from sim_nodes.controllers.idm.traffic import Traffic


class Pool:
    def __init__(self, controllers: Controllers, name: str) -> None:
        self._world = controllers.world
        self._name = name
        self.traffic = controllers.traffic or Traffic(self._world.map, self._world.seed, controllers.ego_driver)
        if controllers.traffic is None:
            controllers.add_traffic(self.traffic)
        self._rows: dict[int, VehicleType] = {}
        self._requested: list[int] = []

    def present(self) -> list[int]:
        return [n for n in self._rows if self._world.entities["present"].item(n)]

    def request(self, vehicle_type: VehicleType, lane: int, s: float, speed: float) -> None:
        """Have a vehicle appear in the coming tick, if that is safe."""
        world = self._world
        busy = {*self.present(), *self._requested}
        n = next((n for n, other in self._rows.items() if other == vehicle_type and n not in busy), None)
        if n is None:
            names = (f"{self._name}_{k}" for k in itertools.count(len(self._rows) + 1))
            name = next(name for name in names if name not in world.names)
            n = world.add(vehicle_type.body(name), None)
            self._rows[n] = vehicle_type
        self.traffic.enrol_car(n, vehicle_type, returns=False)
        self.traffic.request_spawn(n, lane, s, speed)
        self._requested.append(n)

    def withdraw_requests(self) -> int:
        """Withdraw those that have not appeared, and return how many have."""
        requested = self._requested
        self._requested = []
        appeared = sum(self.traffic.drivers["spawn_lane"].item(n) == NOWHERE for n in requested)
        for n in requested:
            self.traffic.request_spawn(n, NOWHERE)
        return appeared

    def remove(self, rows: Iterable[int]) -> None:
        for n in rows:
            self._world.remove(n)
