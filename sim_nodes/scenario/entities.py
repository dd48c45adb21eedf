"""Who is in a scenario: the entities' bodies, their drivers' limits, and which of them is the ego."""

import dataclasses
import math
from collections.abc import Callable

from sim_nodes.controllers.registry import controller_named, is_users
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.plugins import Plugins
from sim_nodes.scenario.dialect import Dialect
from sim_nodes.scenario.model.actions import GOAL_MODIFICATION, ROUTE_OPTIONS
from sim_nodes.scenario.model.entities import Controller, Property, ScenarioObject
from sim_nodes.scenario.model.storyboard import Scenario
from sim_nodes.scenario.reading.values import boolean
from sim_nodes.scenario.stack_topics import PERMISSION_PROPERTY
from sim_nodes.vehicle.commands import MAX_SPEED
from sim_nodes.world.bodies import LIMIT_NAMES, Body, Category, CouplingPoint, DriverLimits, Kind, Navigation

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
# These say how an outside stack is given its routes. Each outranks the parameter that it stands for.
ROUTE_PROPERTIES = {"allowGoalModification": GOAL_MODIFICATION} | {name: name for name in ROUTE_OPTIONS}
NAVIGATOR_PROPERTIES = ("clearance", "sharpCheck")
KNOWN_PROPERTIES = (
    *LIMIT_PROPERTIES,
    "isBlind",
    "isEgo",
    *ROUTE_PROPERTIES,
    PERMISSION_PROPERTY,
    *NAVIGATOR_PROPERTIES,
    *SETTING_OF_PROPERTY,
)
STACK_NAME = "Autoware"
NAVIGATOR_NAME = "navigator"
_MOST_STEERING = 1.0  # This is in rad. Files often say pi, for "no limit".


@dataclasses.dataclass(frozen=True)
class ScenarioEntities(Immutable):
    objects: tuple[ScenarioObject, ...]  # They are in the order of the world's rows.
    ego: ScenarioObject | None
    ego_waits: bool  # It waits for a goal, as Autoware does. An entity that --ego names sets off by itself.

    @property
    def has_ego(self) -> bool:
        return self.ego is not None

    def is_ego(self, name: str) -> bool:
        return self.ego is not None and self.ego.name == name


def entities_of(scenario: Scenario, dialect: Dialect, ego_name: str) -> ScenarioEntities:
    """Find the ego, which is the entity of this name or else the one that the file marks, and list it first."""
    objects = scenario.objects
    marked = [entity for entity in objects if any(is_stack(each, dialect) for each in entity.controllers)]
    egos = [entity for entity in objects if entity.name == ego_name] if ego_name else marked
    if ego_name and not egos:
        hint = suggestion(ego_name, [entity.name for entity in objects])
        raise InvalidSettingError(f"ego: {scenario.path} has no entity '{ego_name}'; {hint}")
    if not egos:
        return ScenarioEntities(objects, ego=None, ego_waits=False)
    ego, *rivals = egos
    if rivals:
        raise rivals[0].error(f"'{ego.name}' and '{rivals[0].name}' are both egos; there can be one")
    if ego.type != "vehicle":
        raise ego.error(f"the ego '{ego.name}' is not a Vehicle")
    if navigation_of(ego.controller):
        raise ego.error(f"the navigator cannot drive the ego '{ego.name}'; give it another controller")
    others = [entity for entity in objects if entity is not ego]
    return ScenarioEntities((ego, *others), ego, ego_waits=ego in marked)


def is_stack(controller: Controller, dialect: Dialect) -> bool:
    """Say whether a controller marks its entity as the ego."""
    marks = (_flag(prop) for prop in controller.properties if prop.name == "isEgo")
    return dialect.marks_ego and (controller.name == STACK_NAME or any(marks))


def navigation_of(controller: Controller | None) -> Navigation | None:
    if controller is None or controller.name.strip().lower() != NAVIGATOR_NAME:
        return None
    given = {prop.name: prop for prop in controller.properties}
    clearance = given.get("clearance")
    sharp = given.get("sharpCheck")
    if clearance and not 0.05 <= _limit(clearance) <= 20:
        raise clearance.error(f"clearance is '{clearance.value}'; expected 0.05 to 20 m")
    return Navigation(_limit(clearance) if clearance else 0.0, sharp is not None and _flag(sharp))


def route_options_of(controller: Controller | None) -> dict[str, bool]:
    properties = controller.properties if controller else ()
    return {ROUTE_PROPERTIES[prop.name]: _flag(prop) for prop in properties if prop.name in ROUTE_PROPERTIES}


def names_a_driver(controller: Controller | None, plugins: Plugins) -> bool:
    """Say whether a controller's name chooses a driver, and so does not leave the choice to the dialect."""
    if controller is None:
        return False
    return navigation_of(controller) is not None or controller_named(plugins, controller.name) is not None


def refuse_plugin_for_ego(controller: Controller | None, plugins: Plugins) -> None:
    if controller and is_users(controller_named(plugins, controller.name)):
        raise controller.error(f"the plug-in '{controller.name}' cannot drive the ego; give it another controller")


def steering_of(entity: ScenarioObject) -> tuple[float, float]:
    """Return a vehicle's wheel base and steering lock, or likely ones where the file's could not be driven."""
    front = entity.front_axle
    rear = entity.rear_axle
    wheel_base = front.position_x - rear.position_x if front and rear else 0.0
    if wheel_base < 0.1:
        length, _, _ = entity.bounding_box.dimensions
        wheel_base = 0.6 * length
    lock = front.max_steering if front and front.max_steering >= 0.05 else 0.6
    return min(max(wheel_base, 0.1), 15.0), min(lock, _MOST_STEERING)


def body_of(entity: ScenarioObject) -> Body:
    box = entity.bounding_box
    _, width, _ = box.dimensions
    category = _CATEGORIES.get(entity.category, Category.UNKNOWN)
    if entity.type != "vehicle":
        kind = KINDS.get(entity.type, Kind.OBJECT)
        return Body(entity.name, kind, box.center, box.dimensions, width, category=category)
    track = max((axle.track_width for axle in (entity.front_axle, entity.rear_axle) if axle), default=width)
    wheel_base, lock = steering_of(entity)
    hitch, coupler = (CouplingPoint(at.dx, at.dz) if at else None for at in (entity.hitch, entity.coupler))
    curvature = math.tan(lock) / wheel_base
    return Body(entity.name, Kind.VEHICLE, box.center, box.dimensions, track, curvature, category, hitch, coupler)


def driver_limits_of(
    entity: ScenarioObject, controller: Controller | None, is_ego: bool, warn: Callable[[str], None]
) -> DriverLimits:
    """Return the limits that a controller gives an entity, within what the entity can do."""
    navigation = navigation_of(controller)
    limits = {name: getattr(DriverLimits(), name) for name in LIMIT_NAMES}
    if is_ego:  # Its driver has a setting for this.
        limits["max_speed"] = MAX_SPEED
    blind = entity.type != "vehicle" and not navigation
    properties = controller.properties if controller else ()
    for prop in properties:
        if prop.name in LIMIT_PROPERTIES:
            limits[LIMIT_PROPERTIES[prop.name]] = _limit(prop)
        elif prop.name == "isBlind":
            blind = _flag(prop)
        elif prop.name not in KNOWN_PROPERTIES:
            warn(_unknown_property(prop))
    if entity.performance is not None:
        limits = {name: min(value, getattr(entity.performance, name)) for name, value in limits.items()}
    name = controller.name if controller else ""
    return DriverLimits(**limits, blind=blind, navigation=navigation, controller=name)


def _unknown_property(prop: Property) -> str:
    return f"{prop.where}: the controller property '{prop.name}' is ignored; {suggestion(prop.name, KNOWN_PROPERTIES)}"


def _flag(prop: Property) -> bool:
    try:
        return boolean(prop.value)
    except ValueError:
        raise prop.error(f"{prop.name} is '{prop.value}'; expected true or false") from None


def _limit(prop: Property) -> float:
    try:
        value = float(prop.value)
    except ValueError:
        value = math.nan
    if not value >= 0:
        raise prop.error(f"{prop.name} is '{prop.value}'; expected a number that is not negative, or INF")
    return value
