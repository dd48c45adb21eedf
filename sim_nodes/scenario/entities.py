"""Who is in a scenario: the entities' bodies, their drivers' limits, and which of them is the ego."""

import dataclasses
import math
from collections.abc import Callable

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.scenario.dialect import Dialect
from sim_nodes.scenario.model.entities import Controller, Property, ScenarioObject
from sim_nodes.scenario.model.storyboard import Scenario
from sim_nodes.world.bodies import LIMIT_NAMES, Body, Category, DriverLimits, Kind, Navigation

KINDS = {"vehicle": Kind.VEHICLE, "pedestrian": Kind.PEDESTRIAN, "miscellaneous": Kind.OBJECT}
_CATEGORIES = {category.name.lower(): category for category in Category} | {
    "van": Category.CAR,
    "semitrailer": Category.TRAILER,
    "motorbike": Category.MOTORCYCLE,
    "wheelchair": Category.PEDESTRIAN,
}
LIMIT_PROPERTIES = {
    "maxSpeed": "max_speed",
    "maxAcceleration": "max_acceleration",
    "maxDeceleration": "max_deceleration",
    "maxAccelerationRate": "max_acceleration_rate",
    "maxDecelerationRate": "max_deceleration_rate",
}
# These set up the ego's perception. The built-in driver does not read them.
SETTING_OF_PROPERTY = {
    "detectionSensorRange": "detection_range",
    "detectedObjectMissingProbability": "detection_dropout",
    "detectedObjectPositionStandardDeviation": "detection_noise",
    "detectedObjectPublishingDelay": "detection_delay",
    "detectedObjectGroundTruthPublishingDelay": "ground_truth_delay",
    "randomSeed": "detection_seed",
    "isClairvoyant": "clairvoyant",
    "pointcloudChannels": "lidar_channels",
    "pointcloudHorizontalResolution": "lidar_resolution",
    "pointcloudPublishingDelay": "lidar_delay",
    "pointcloudVerticalFieldOfView": "lidar_vertical_fov",
}
NAVIGATOR_PROPERTIES = ("clearance", "sharpCheck")
KNOWN_PROPERTIES = (*LIMIT_PROPERTIES, "isBlind", "isEgo", *NAVIGATOR_PROPERTIES, *SETTING_OF_PROPERTY)
STACK_NAME = "Autoware"
NAVIGATOR_NAME = "navigator"
_MOST_STEERING = 1.0  # rad; files often say pi, for "no limit"


@dataclasses.dataclass(frozen=True)
class ScenarioEntities:
    objects: tuple[ScenarioObject, ...]  # the ego first
    has_ego: bool
    ego_waits: bool  # for a goal, as Autoware does; an entity that --ego names sets off by itself


def entities_of(scenario: Scenario, dialect: Dialect, ego: str) -> ScenarioEntities:
    marked = [o for o in scenario.objects if o.controller and is_stack(o.controller, dialect)]
    egos = [o for o in scenario.objects if o.name == ego] if ego else marked
    if ego and not egos:
        names = [o.name for o in scenario.objects]
        raise InvalidSettingError(f"ego: {scenario.path} has no entity '{ego}'; {suggestion(ego, names)}")
    if len(egos) > 1:
        raise egos[1].error(f"'{egos[0].name}' and '{egos[1].name}' are both egos; there can be one")
    if egos and egos[0].type != "vehicle":
        raise egos[0].error(f"the ego '{egos[0].name}' is not a Vehicle")
    if egos and navigation_of(egos[0].controller):
        raise egos[0].error(f"the navigator cannot drive the ego '{egos[0].name}'; give it another controller")
    others = [o for o in scenario.objects if o not in egos]
    return ScenarioEntities((*egos, *others), bool(egos), bool(egos) and egos[0] in marked)


def is_stack(controller: Controller, dialect: Dialect) -> bool:
    marks = (_flag(p) for p in controller.properties if p.name == "isEgo")
    return dialect.marks_ego and (controller.name == STACK_NAME or any(marks))


def navigation_of(controller: Controller | None) -> Navigation | None:
    if controller is None or controller.name.strip().lower() != NAVIGATOR_NAME:
        return None
    given = {p.name: p for p in controller.properties}
    clearance = given.get("clearance")
    sharp = given.get("sharpCheck")
    if clearance and not 0.05 <= _limit(clearance) <= 20:
        raise clearance.error(f"clearance is '{clearance.value}'; expected 0.05 to 20 m")
    return Navigation(_limit(clearance) if clearance else 0.0, sharp is not None and _flag(sharp))


def steering_of(o: ScenarioObject) -> tuple[float, float]:
    """Return a vehicle's wheel base and steering lock. Where the file has none that could be driven, likely ones."""
    front = o.front_axle
    rear = o.rear_axle
    wheel_base = front.position_x - rear.position_x if front and rear else 0.0
    if wheel_base < 0.1:
        wheel_base = 0.6 * o.bounding_box.dimensions[0]
    lock = front.max_steering if front and front.max_steering >= 0.05 else 0.6
    return min(max(wheel_base, 0.1), 15.0), min(lock, _MOST_STEERING)


def body_of(o: ScenarioObject) -> Body:
    box = o.bounding_box
    category = _CATEGORIES.get(o.category, Category.UNKNOWN)
    if o.type != "vehicle":
        kind = KINDS.get(o.type, Kind.OBJECT)
        return Body(o.name, kind, box.center, box.dimensions, box.dimensions[1], category=category)
    track = max((axle.track_width for axle in (o.front_axle, o.rear_axle) if axle), default=box.dimensions[1])
    wheel_base, lock = steering_of(o)
    return Body(o.name, Kind.VEHICLE, box.center, box.dimensions, track, math.tan(lock) / wheel_base, category)


def driver_limits_of(o: ScenarioObject, controller: Controller | None, warn: Callable[[str], None]) -> DriverLimits:
    """Return the limits that a controller gives an entity, within what the entity can do."""
    navigation = navigation_of(controller)
    limits = {name: getattr(DriverLimits(), name) for name in LIMIT_NAMES}
    blind = o.type != "vehicle" and not navigation
    for p in controller.properties if controller else ():
        if p.name in LIMIT_PROPERTIES:
            limits[LIMIT_PROPERTIES[p.name]] = _limit(p)
        elif p.name == "isBlind":
            blind = _flag(p)
        elif p.name not in KNOWN_PROPERTIES:
            warn(unknown_property(p))
    if o.performance is not None:
        limits = {name: min(value, getattr(o.performance, name)) for name, value in limits.items()}
    return DriverLimits(**limits, blind=blind, navigation=navigation)


def unknown_property(p: Property) -> str:
    return f"{p.where}: the controller property '{p.name}' is ignored; {suggestion(p.name, KNOWN_PROPERTIES)}"


def _flag(p: Property) -> bool:
    if p.value.strip().lower() not in ("true", "false", "1", "0"):
        raise p.error(f"{p.name} is '{p.value}'; expected true or false")
    return p.value.strip().lower() in ("true", "1")


def _limit(p: Property) -> float:
    try:
        value = float(p.value)
    except ValueError:
        value = math.nan
    if not value >= 0:
        raise p.error(f"{p.name} is '{p.value}'; expected a number that is not negative, or INF")
    return value
