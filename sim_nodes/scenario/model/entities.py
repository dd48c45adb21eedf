"""Entities and their controllers. Limits may be infinite; every other number in the model is finite."""

import dataclasses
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
    label: str = ""  # The name of its ObjectController, by which actions refer to it since revision 1.3.
    domains: tuple[str, ...] = ("lateral", "longitudinal")  # One that only has lights or animations has none.


class CouplingPoint(Element):
    """A TrailerHitch or a TrailerCoupler, from the vehicle's reference point."""

    dx: float
    dz: float | None = None


class ScenarioObject(Element):
    """Its Vehicle, Pedestrian or MiscObject is folded in. Only a vehicle has performance and axles."""

    name: str
    type: ObjectType
    category: str
    bounding_box: BoundingBox
    mass: float | None = None
    performance: Performance | None = None
    front_axle: Axle | None = None
    rear_axle: Axle | None = None
    controllers: tuple[Controller, ...] = ()
    hitch: CouplingPoint | None = None
    coupler: CouplingPoint | None = None
    trailer: str = ""  # The name of the entity that it tows from the start.

    @property
    def controller(self) -> Controller | None:
        """The one that it starts with: the first that can move it."""
        return next((self.completed(each) for each in self.controllers if each.domains), None)

    def completed(self, controller: Controller) -> Controller:
        """Return a controller of one domain with the properties of the first that has only the other domain."""
        for other in self.controllers:
            if len(controller.domains) == len(other.domains) == 1 and other.domains != controller.domains:
                return dataclasses.replace(controller, properties=(*other.properties, *controller.properties))
        return controller
