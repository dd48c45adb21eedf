"""Entities and their controllers. Limits may be infinite; every other number in the model is finite."""

import math
from typing import Literal

from sim_nodes.scenario.model.base import Element

ObjectType = Literal["vehicle", "pedestrian", "miscellaneous", "external"]


class BoundingBox(Element):
    center: tuple[float, float, float]
    dimensions: tuple[float, float, float]  # These are the length, the width and the height.


class Performance(Element):
    max_speed: float
    max_acceleration: float
    max_deceleration: float
    max_acceleration_rate: float = math.inf
    max_deceleration_rate: float = math.inf


class Axle(Element):
    max_steering: float
    position_x: float
    track_width: float


class Property(Element):
    name: str
    value: str


class Controller(Element):
    name: str = ""
    properties: tuple[Property, ...] = ()


class ScenarioObject(Element):
    """Its Vehicle, Pedestrian or MiscObject is folded in. Only a vehicle has performance and axles."""

    name: str
    type: ObjectType
    category: str
    bounding_box: BoundingBox
    performance: Performance | None = None
    front_axle: Axle | None = None
    rear_axle: Axle | None = None
    controller: Controller | None = None
