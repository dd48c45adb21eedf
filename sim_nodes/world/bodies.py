"""What an entity is, apart from where it is."""

import enum
import math
from typing import NamedTuple

from sim_nodes.vehicle.settings import VehicleSettings


class Kind(enum.IntEnum):
    VEHICLE = 0
    PEDESTRIAN = 1
    OBJECT = 2


class Category(enum.IntEnum):
    """What perception takes an entity for, with Autoware's numbers."""

    UNKNOWN = 0
    CAR = 1
    TRUCK = 2
    BUS = 3
    TRAILER = 4
    MOTORCYCLE = 5
    BICYCLE = 6
    PEDESTRIAN = 7
    ANIMAL = 8


class CouplingPoint(NamedTuple):
    """A hitch or a coupler, from the vehicle's reference point."""

    dx: float
    dz: float | None = None


class Body(NamedTuple):
    name: str
    kind: Kind
    centre: tuple[float, float, float]  # The middle of its box, measured from the reference point.
    size: tuple[float, float, float]
    track_width: float  # For all but vehicles this is the box's width.
    max_curvature: float = math.inf
    category: Category = Category.UNKNOWN
    hitch: CouplingPoint | None = None
    coupler: CouplingPoint | None = None

    @property
    def matching_distance(self) -> float:
        return self.track_width / 2 + (1.5 if self.kind == Kind.VEHICLE else 1.0)


class Navigation(NamedTuple):
    """What a scenario may tell the navigator."""

    clearance: float = 0.0  # Obstacles push it away within this many metres. With 0, its kind decides.
    sharp_check: bool = False


LIMIT_NAMES = ("max_speed", "max_acceleration", "max_deceleration", "max_acceleration_rate", "max_deceleration_rate")


class DriverLimits(NamedTuple):
    """The limits of an entity's own driver. The defaults are scenario_simulator_v2's."""

    max_speed: float = 50.0
    max_acceleration: float = 10.0
    max_deceleration: float = 10.0
    max_acceleration_rate: float = 3.0
    max_deceleration_rate: float = 3.0
    blind: bool = False
    navigation: Navigation | None = None  # These options are given if the navigator takes the driver's place.
    controller: str = ""  # The name that the scenario has given the controller.


def vehicle_body(name: str, size: VehicleSettings) -> Body:
    front = size.wheel_base + size.front_overhang
    left = size.wheel_tread / 2 + size.left_overhang
    rear = size.rear_overhang
    right = size.wheel_tread / 2 + size.right_overhang
    centre = (front - rear) / 2, (left - right) / 2, size.vehicle_height / 2
    box = front + rear, left + right, size.vehicle_height
    curvature = math.tan(size.max_steer_angle) / size.wheel_base
    return Body(name, Kind.VEHICLE, centre, box, size.wheel_tread, curvature, Category.CAR)
