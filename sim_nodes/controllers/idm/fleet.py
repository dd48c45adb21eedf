"""The kinds of vehicle in background traffic, and the spread of their drivers."""

from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, LIGHT
from sim_nodes.core.jit import Row
from sim_nodes.world.bodies import Body, Category, Kind


class VehicleType(NamedTuple):
    """A kind of vehicle. It must fit the outline of its size in `zones.SIZES`."""

    share: float
    size: int
    category: Category
    box: tuple[float, float, float]
    rear_extent: float  # m behind the rear axle
    top_speed: float
    acceleration: float

    def body(self, name: str) -> Body:
        centre = self.box[0] / 2 - self.rear_extent, 0.0, self.box[2] / 2
        return Body(name, Kind.VEHICLE, centre, self.box, self.box[1], category=self.category)


VEHICLE_TYPES = {
    "car": VehicleType(0.55, LIGHT, Category.CAR, (4.5, 1.8, 1.45), 1.0, 50.0, 1.6),
    "small_car": VehicleType(0.2, LIGHT, Category.CAR, (3.7, 1.65, 1.5), 0.6, 40.0, 1.4),
    "van": VehicleType(0.12, LIGHT, Category.CAR, (5.0, 1.95, 2.0), 1.1, 36.0, 1.2),
    "motorcycle": VehicleType(0.05, LIGHT, Category.MOTORCYCLE, (2.2, 0.8, 1.5), 0.35, 50.0, 2.2),
    "truck": VehicleType(0.05, HEAVY, Category.TRUCK, (7.5, 2.45, 3.3), 1.9, 25.0, 0.9),
    "bus": VehicleType(0.03, HEAVY, Category.BUS, (10.4, 2.5, 3.2), 3.0, 25.0, 0.9),
}


def pedestrian(name: str) -> Body:
    return Body(name, Kind.PEDESTRIAN, (0.0, 0.0, 0.875), (0.5, 0.5, 1.75), 0.5, category=Category.PEDESTRIAN)


def draw_models(count: int, most_heavy: int, rng: np.random.Generator) -> list[VehicleType]:
    choices = list(VEHICLE_TYPES.values())
    drawn = [choices[n] for n in rng.choice(len(choices), count, p=[model.share for model in choices])]
    for n in [n for n, model in enumerate(drawn) if model.size == HEAVY][most_heavy:]:
        drawn[n] = VEHICLE_TYPES["van"]
    return drawn


def draw_driver(driver: Row, model: VehicleType, rng: np.random.Generator) -> None:
    haste, vigour, nerve = rng.random(3).tolist()
    driver["size"] = model.size
    driver["front_extent"] = model.box[0] - model.rear_extent
    driver["rear_extent"] = model.rear_extent
    driver["speed_factor"] = 0.8 + 0.2 * haste
    driver["top_speed"] = model.top_speed
    driver["acceleration"] = model.acceleration * (0.85 + 0.3 * vigour)
    driver["deceleration"] = 2.0 + 0.5 * vigour
    driver["headway"] = 1.6 - 0.5 * nerve
    driver["caution"] = 0.5 / np.sqrt(driver["acceleration"] * driver["deceleration"])
