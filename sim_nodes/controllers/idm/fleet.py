"""The kinds of vehicle in background traffic, and the spread of their drivers."""

from typing import NamedTuple

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, LIGHT
from sim_nodes.controllers.idm.state import DriverState
from sim_nodes.world.bodies import Body, Category, Kind


class VehicleType(NamedTuple):
    """A kind of vehicle. It must fit the outline of its size in `conflict_zones.SIZES`."""

    share: float
    size: int
    category: Category
    box: tuple[float, float, float]
    rear_extent: float  # How far it reaches behind the rear axle.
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


def draw_types(count: int, most_heavy: int, rng: np.random.Generator) -> list[VehicleType]:
    choices = list(VEHICLE_TYPES.values())
    drawn = [choices[n] for n in rng.choice(len(choices), count, p=[vehicle_type.share for vehicle_type in choices])]
    for n in [n for n, vehicle_type in enumerate(drawn) if vehicle_type.size == HEAVY][most_heavy:]:
        drawn[n] = VEHICLE_TYPES["van"]
    return drawn


def draw_driver(driver: DriverState, vehicle_type: VehicleType, rng: np.random.Generator) -> None:
    speed_draw, acceleration_draw, headway_draw = rng.random(3).tolist()
    driver["size"] = vehicle_type.size
    driver["front_extent"] = vehicle_type.box[0] - vehicle_type.rear_extent
    driver["rear_extent"] = vehicle_type.rear_extent
    driver["speed_factor"] = 0.8 + 0.2 * speed_draw
    driver["top_speed"] = vehicle_type.top_speed
    driver["acceleration"] = vehicle_type.acceleration * (0.85 + 0.3 * acceleration_draw)
    driver["deceleration"] = 2.0 + 0.5 * acceleration_draw
    driver["headway"] = 1.6 - 0.5 * headway_draw
    driver["braking_factor"] = 0.5 / np.sqrt(driver["acceleration"] * driver["deceleration"])
