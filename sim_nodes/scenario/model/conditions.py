"""Conditions and triggers."""

from dataclasses import dataclass
from typing import Literal

from sim_nodes.core.immutable import Immutable
from sim_nodes.scenario.model.actions import CoordinateSystem
from sim_nodes.scenario.model.base import Element, Parameter, Rule, Value
from sim_nodes.scenario.model.entities import ObjectType
from sim_nodes.scenario.model.positions import Position

Direction = Literal["longitudinal", "lateral", "vertical"]
RoutingAlgorithm = Literal["undefined", "shortest", "assignedRoute", "fastest", "leastIntersections"]
ElementState = Literal[
    "standbyState",
    "runningState",
    "completeState",
    "startTransition",
    "endTransition",
    "stopTransition",
    "skipTransition",
]


@dataclass(frozen=True, kw_only=True)
class Metric(Immutable):
    """How a distance is measured. `alongRoute: true` reads as lane and longitudinal, unless either is given."""

    freespace: bool
    coordinate_system: CoordinateSystem = "entity"
    relative_distance_type: Literal["longitudinal", "lateral", "euclidianDistance"] = "euclidianDistance"
    routing_algorithm: RoutingAlgorithm = "undefined"


class Comparison(Element):
    rule: Rule
    value: float


class SimulationTimeCondition(Comparison):
    pass


class TimeOfDayCondition(Comparison):
    """The value is in seconds since 1970."""


class StoryboardElementStateCondition(Element):
    storyboard_element_ref: str
    element: int  # The `key` of the storyboard element that it means.
    state: ElementState


class ParameterCondition(Element):
    parameter: Parameter
    rule: Rule
    value: Value  # It is text or a boolean if the parameter is, and otherwise a number.


class UserDefinedValueCondition(Element):
    name: str
    rule: Rule
    value: str


class TrafficSignalCondition(Element):
    name: str
    state: str


class TrafficSignalControllerCondition(Element):
    traffic_signal_controller_ref: str
    phase: str


class ReachPositionCondition(Element):
    position: Position
    tolerance: float


class DistanceCondition(Comparison):
    position: Position
    metric: Metric


class RelativeDistanceCondition(Comparison):
    entity_ref: str
    metric: Metric


class TimeHeadwayCondition(Comparison):
    entity_ref: str
    metric: Metric


class TimeToCollisionCondition(Comparison):
    target: Position | str
    metric: Metric


class CollisionCondition(Element):
    """The collision is with any of `entities`, or with any entity of the type."""

    entities: tuple[str, ...] = ()
    by_type: ObjectType | None = None


class SpeedCondition(Comparison):
    direction: Direction | None = None


class RelativeSpeedCondition(Comparison):
    entity_ref: str
    direction: Direction | None = None


class AccelerationCondition(Comparison):
    direction: Direction | None = None


class StandStillCondition(Element):
    duration: float


class RelativeClearanceCondition(Element):
    free_space: bool
    opposite_lanes: bool
    distance_forward: float = 0.0
    distance_backward: float = 0.0
    lane_ranges: tuple[tuple[float, float], ...] = ()  # Each has its from and to. A missing end is infinite.
    entities: tuple[str, ...] = ()  # If none is named, all are meant.


class EndOfRoadCondition(Element):
    duration: float


class OffroadCondition(Element):
    duration: float


class TraveledDistanceCondition(Element):
    value: float


class AngleCondition(Element):
    angle_type: Literal["heading", "pitch", "roll"]
    angle: float
    angle_tolerance: float
    coordinate_system: CoordinateSystem = "world"


class RelativeAngleCondition(AngleCondition):
    entity_ref: str
    coordinate_system: CoordinateSystem = "entity"


EntityCondition = (
    EndOfRoadCondition
    | OffroadCondition
    | TraveledDistanceCondition
    | AngleCondition
    | ReachPositionCondition
    | DistanceCondition
    | RelativeDistanceCondition
    | TimeHeadwayCondition
    | TimeToCollisionCondition
    | CollisionCondition
    | SpeedCondition
    | RelativeSpeedCondition
    | AccelerationCondition
    | StandStillCondition
    | RelativeClearanceCondition
)


class ByEntityCondition(Element):
    triggering_entities: tuple[tuple[str, ...], ...]  # The entity or the selection's members, for each EntityRef.
    triggering_entities_rule: Literal["any", "all", "none"]
    condition: EntityCondition


ByValueCondition = (
    SimulationTimeCondition
    | TimeOfDayCondition
    | StoryboardElementStateCondition
    | ParameterCondition
    | UserDefinedValueCondition
    | TrafficSignalCondition
    | TrafficSignalControllerCondition
)


class Condition(Element):
    name: str
    delay: float
    condition_edge: Literal["none", "rising", "falling", "risingOrFalling", "sticky"]
    condition: ByEntityCondition | ByValueCondition


# A trigger fires when all the conditions of any group hold. It is empty where the file has none.
Trigger = tuple[tuple[Condition, ...], ...]
