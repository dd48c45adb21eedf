"""Private actions, whose makers take the actor, and global ones."""

from support.generator import bodies, positions
from support.generator.draft import Kinds, xml

PRIVATE = Kinds()
GLOBAL = Kinds()
_SHAPES = ("linear", "cubic", "sinusoidal")
_LIGHT_STATES = ("on;off;off", "off;off;on")
PHASES = ("stop", "go")


def _dynamics(draft, tag, rates):
    shape = draft.pick("step", *_SHAPES, *_SHAPES)
    dimension = draft.pick("time", "time", "rate", "distance")
    low, high = {"time": (1, 4), "rate": rates, "distance": (15, 40)}[dimension]
    mode = draft.maybe(draft.pick("position", "follow"), 0.3, since=2)
    value = draft.number(draft.between(low, high))
    return xml(tag, dynamicsShape=shape, dynamicsDimension=dimension, value=value, followingMode=mode)


def _constraints(draft, acceleration):
    limits = {"maxAcceleration": draft.between(*acceleration), "maxDeceleration": draft.between(*acceleration)}
    rates = {name + "Rate": draft.maybe(draft.between(4, 10), since=2) for name in limits}
    return xml("DynamicConstraints", **limits, **rates, maxSpeed=draft.optional_since(1, 40))


def _coordinate_system(draft):
    return draft.maybe(draft.pick("entity", "road", "lane"), since=1) if draft.has_map else None


def starting_speed(draft, value):
    dynamics = xml("SpeedActionDynamics", dynamicsShape="step", dynamicsDimension=draft.pick("time", "rate"), value=0)
    target = xml("SpeedActionTarget/AbsoluteTargetSpeed", value=draft.number(value))
    return xml("LongitudinalAction/SpeedAction", dynamics, target)


@PRIVATE.add(6)
def speed(draft, entity):
    if draft.chance(0.7):
        target = xml("AbsoluteTargetSpeed", value=draft.number(draft.pick(0, *[draft.between(2, 16)] * 5)))
    else:
        type, value = draft.pick(("delta", draft.between(0, 3)), ("factor", draft.between(0.6, 1.4)))
        relation = {"speedTargetValueType": type, "value": value, "continuous": draft.chance(0.3)}
        target = xml("RelativeTargetSpeed", entityRef=draft.other(entity).name, **relation)
    dynamics = _dynamics(draft, "SpeedActionDynamics", (1, 12))
    return xml("LongitudinalAction/SpeedAction", dynamics, xml("SpeedActionTarget", target))


@PRIVATE.add(1.5, since=2)
def speed_profile(draft, entity):
    other = draft.maybe(draft.other(entity).name, 0.2)
    limits = draft.maybe(_constraints(draft, (3, 8)), 0.7)
    entries = []
    for _ in range(draft.randint(1, 3)):
        time = draft.maybe(draft.between(1.5, 3), 0.8 if limits else 1)
        entries.append(xml("SpeedProfileEntry", speed=draft.between(0, 3 if other else 14), time=time))
    mode = draft.pick("position", "follow")
    return xml("LongitudinalAction/SpeedProfileAction", limits, *entries, entityRef=other, followingMode=mode)


def _companion(draft, entity):
    """Return an earlier entity that goes the same way, so that no two can chase each other."""
    earlier = draft.entities[: draft.entities.index(entity)]
    return draft.choice([other for other in earlier if other.spot.lane * entity.spot.lane > 0] or [None])


@PRIVATE.add(1.5)
def longitudinal_distance(draft, entity):
    if not (other := _companion(draft, entity)):
        return None
    gap = draft.pick({"distance": draft.between(5, 15)}, {"timeGap": draft.between(0.8, 1.5)})
    side = draft.maybe(draft.pick("any", "trailingReferencedEntity", "leadingReferencedEntity"), 0.7, since=1)
    how = {"freespace": draft.chance(), "continuous": draft.chance(), "coordinateSystem": _coordinate_system(draft)}
    limits = draft.maybe(_constraints(draft, (2, 6)))
    path = "LongitudinalAction/LongitudinalDistanceAction"
    return xml(path, limits, entityRef=other.name, **gap, **how, displacement=side)


@PRIVATE.add(0.7)
def lateral_distance(draft, entity):
    if not (other := _companion(draft, entity)):
        return None
    side = draft.maybe(draft.pick("any", "leftToReferencedEntity", "rightToReferencedEntity"), 0.8, since=1)
    how = {"freespace": draft.chance(), "continuous": draft.chance(), "coordinateSystem": _coordinate_system(draft)}
    limits = draft.maybe(_constraints(draft, (1, 3)))
    distance = draft.maybe(draft.between(0.5, 2), 0.9)
    path = "LateralAction/LateralDistanceAction"
    return xml(path, limits, entityRef=other.name, distance=distance, **how, displacement=side)


@PRIVATE.add(5)
def lane_change(draft, entity):
    spot = entity.spot
    lanes = [lane for lane in draft.roads.lanes(spot.road) if abs(lane - spot.lane) == 1 or lane == -spot.lane]
    lane = draft.choice([lane for lane in lanes if abs(lane - spot.lane) <= 2] or [spot.lane])
    if draft.chance():
        target = xml("AbsoluteTargetLane", value=lane)
    elif draft.chance(0.3):
        target = xml("RelativeTargetLane", entityRef=draft.other(entity).name, value=0)
    else:
        to_the_left = max(min(lane - spot.lane, 1), -1) * draft.roads.direction(spot)
        target = xml("RelativeTargetLane", entityRef=entity.name, value=to_the_left)
    dynamics = _dynamics(draft, "LaneChangeActionDynamics", (0.8, 2))
    offset = draft.maybe(draft.between(-0.5, 0.5), 0.3)
    return xml("LateralAction/LaneChangeAction", dynamics, xml("LaneChangeTarget", target), targetLaneOffset=offset)


@PRIVATE.add(2)
def lane_offset(draft, entity):
    shape = draft.pick("step", *_SHAPES)
    most = draft.maybe(draft.between(0.5, 2), 0.85)
    value = draft.number(draft.between(-1.2, 1.2))
    other = _companion(draft, entity)
    if other and draft.chance(0.4):
        target = xml("RelativeTargetLaneOffset", entityRef=other.name, value=value)
    else:
        target = xml("AbsoluteTargetLaneOffset", value=value)
    dynamics = xml("LaneOffsetActionDynamics", dynamicsShape=shape, maxLateralAcc=most)
    return xml(
        "LateralAction/LaneOffsetAction", dynamics, xml("LaneOffsetTarget", target), continuous=draft.chance(0.2)
    )


@PRIVATE.add(1)
def synchronize(draft, entity):
    master = draft.entities[0]
    seconds = draft.between(5, 7)
    if entity is master or any(draft.roads.room(each.spot) < 8 * each.speed + 5 for each in (entity, master)):
        return None
    masters_goal = draft.roads.ahead(master.spot, master.speed * seconds)
    goal = draft.roads.ahead(entity.spot, entity.speed * seconds * draft.between(0.8, 1.1))
    steady = draft.pick(xml("TargetDistanceSteadyState", distance=3), xml("TargetTimeSteadyState", time=0.8))
    steady = draft.maybe(steady, since=1)
    final = draft.pick(
        xml("AbsoluteSpeed", steady, value=round(entity.speed * draft.between(0.6, 1.2), 2)),
        xml(
            "RelativeSpeedToMaster", steady, speedTargetValueType="factor", value=round(entity.speed / master.speed, 2)
        ),
        xml("RelativeSpeedToMaster", steady, speedTargetValueType="delta", value=round(entity.speed - master.speed, 2)),
    )
    return xml(
        "SynchronizeAction",
        positions.absolute(draft, masters_goal, "TargetPositionMaster"),
        positions.absolute(draft, goal, "TargetPosition"),
        draft.maybe(xml("FinalSpeed", final), 0.7),
        masterEntityRef=master.name,
        targetTolerance=draft.maybe(draft.between(0.2, 1), since=1),
        targetToleranceMaster=draft.maybe(draft.between(0.2, 1), since=1),
    )


@PRIVATE.add(1.5)
def teleport(draft, entity):
    if draft.chance():
        return xml("TeleportAction", positions.absolute(draft, draft.roads.ahead(entity.spot, draft.between(-5, 20))))
    return xml("TeleportAction", positions.nearby(draft, draft.choice(draft.entities), draft.between(6, 12)))


@PRIVATE.add(1, needs_map=True)
def assign_route(draft, entity):
    return xml("RoutingAction/AssignRouteAction", positions.route(draft, entity.spot))


@PRIVATE.add(1, needs_map=True)
def acquire_position(draft, entity):
    goal = positions.absolute(draft, draft.roads.onward(entity.spot, draft))
    return xml("RoutingAction/AcquirePositionAction", goal)


@PRIVATE.add(0.4, since=3)
def random_route(draft, entity):
    return xml("RoutingAction/RandomRouteAction")


@PRIVATE.add(3)
def follow_trajectory(draft, entity, in_init=False):
    domain = draft.pick(None, "relative", "absolute" if in_init else "relative")
    start = draft.pick(0, 0, 0, 0.5) if domain else None
    shape = positions.SHAPES.draw(draft, entity, start, in_init)
    trajectory = draft.inline_or_entry("Trajectory", xml("Shape", shape), closed=not domain and draft.chance(0.05))
    timing = {"scale": draft.maybe(1.2, 0.08) or 1, "offset": draft.maybe(0.5, 0.08) or 0}
    return xml(
        "RoutingAction/FollowTrajectoryAction",
        xml("TrajectoryRef", trajectory) if draft.minor and draft.chance(0.8) else trajectory,
        xml("TimeReference", xml("Timing", domainAbsoluteRelative=domain, **timing) if domain else xml("None")),
        xml("TrajectoryFollowingMode", followingMode=draft.pick("position", "position", "follow")),
        initialDistanceOffset=draft.maybe(draft.between(0, 0.7), 0.2, since=1),
    )


@PRIVATE.add(0.4)
def assign_controller(draft, entity):
    assigned = bodies.controller(draft)
    if draft.minor == 3 and draft.chance():
        assigned = xml("ObjectController", assigned, name=draft.maybe(draft.name("controller")))
    domains = {name: draft.maybe(draft.chance(), since=1) for name in ("activateLateral", "activateLongitudinal")}
    override = _override(draft) if draft.minor == 0 else None
    return xml("ControllerAction", xml("AssignControllerAction", assigned, **domains), override)


def _override(draft):
    parts = [
        xml(name, active=draft.chance(0.2), value=draft.between(0, 1))
        for name in ("Throttle", "Brake", "Clutch", "ParkingBrake", "SteeringWheel")
    ]
    parts.append(xml("Gear", active=False, number=1))
    return xml("OverrideControllerValueAction", *(draft.optional_since(1, part) for part in parts))


@PRIVATE.add(0.2, since=1)
def override_controller(draft, entity):
    return xml("ControllerAction", _override(draft))


@PRIVATE.add(0.4)
def activate_controller(draft, entity):
    domains = {name: draft.maybe(draft.chance(), 0.8) for name in ("lateral", "longitudinal")}
    name = draft.maybe(draft.choice(draft.controllers[entity.name] or [None]), since=3)
    action = xml("ActivateControllerAction", objectControllerRef=name, **domains, lighting=draft.maybe(False, since=2))
    return xml("ControllerAction", action) if draft.minor and draft.chance(0.8) else action


@PRIVATE.add(0.3)
def visibility(draft, entity):
    return xml("VisibilityAction", graphics=draft.chance(), sensors=draft.chance(), traffic=True)


@PRIVATE.add(0.5, since=3)  # The schema of 1.2 wrongly demands a light and an animation together.
def appearance(draft, entity):
    if draft.chance(0.2):
        animation = xml("AnimationType/UserDefinedAnimation", userDefinedAnimationType="wave")
        return xml("AppearanceAction/AnimationAction", animation, loop=draft.maybe(False))
    light = xml("LightType/VehicleLight", vehicleLightType=draft.pick("brakeLights", "indicatorLeft"))
    state = xml("LightState", mode=draft.pick("on", "off"), luminousIntensity=draft.maybe(100))
    return xml("AppearanceAction/LightStateAction", light, state, transitionTime=draft.maybe(draft.between(0, 1)))


@PRIVATE.add(8, since=3)
def trailer(draft, entity):
    if entity.name != draft.tractor:
        return None
    connect = xml("ConnectTrailerAction", trailerRef="trailer")
    return xml("TrailerAction", draft.pick(connect, xml("DisconnectTrailerAction")))


def _change(draft):
    rule = draft.pick(xml("AddValue", value=2), xml("MultiplyByValue", value=3))
    return draft.pick(xml("SetAction", value=draft.randint(2, 5)), xml("ModifyAction/Rule", rule))


@GLOBAL.add(2)
def parameter(draft):
    return xml("GlobalAction/ParameterAction", _change(draft), parameterRef="level")


@GLOBAL.add(2, since=2)
def variable(draft):
    return xml("GlobalAction/VariableAction", _change(draft), variableRef="count")


@GLOBAL.add(0.2, since=3)
def monitor(draft):
    return xml("GlobalAction/SetMonitorAction", monitorRef="seen", value=True)


@GLOBAL.add(4)
def add_or_delete(draft):
    if draft.visitor is None:
        return None
    position = draft.pick(positions.absolute(draft, draft.visitor.spot), positions.nearby(draft, draft.entities[0], 15))
    action = draft.pick(xml("AddEntityAction", position), xml("DeleteEntityAction"))
    return xml("GlobalAction/EntityAction", action, entityRef=draft.visitor.name)


@GLOBAL.add(1)
def environment(draft):
    light = {"illuminance" if draft.minor >= 2 else "intensity": 1e4}
    rain = {"precipitationIntensity" if draft.minor >= 1 else "intensity": 0.5}
    weather = (
        xml("Sun", azimuth=1, elevation=1, **light),
        xml("Fog", visualRange=draft.pick(200, 1e5)),
        xml("Precipitation", precipitationType=draft.pick("dry", "rain"), **rain),
    )
    clouds = {"fractionalCloudCover": "twoOktas"} if draft.minor >= 2 else {"cloudState": "free"}
    wind = draft.maybe(xml("Wind", direction=1, speed=3), since=1)
    parts = (
        xml("TimeOfDay", animation=draft.chance(0.8), dateTime="2026-06-01T12:00:00"),
        xml("Weather", *(draft.optional_since(1, part) for part in weather), wind, **clouds),
        xml("RoadCondition", frictionScaleFactor=draft.between(0.5, 1)),
    )
    chosen = draft.inline_or_entry("Environment", *(draft.optional_since(1, part) for part in parts))
    return xml("GlobalAction/EnvironmentAction", chosen)


def light_state(draft):
    return draft.choice(_LIGHT_STATES)


@GLOBAL.add(2, needs_map=True)
def signal(draft):
    if draft.has_signal_controller:
        action = xml("TrafficSignalControllerAction", trafficSignalControllerRef="lights", phase=draft.choice(PHASES))
    elif draft.roads.lights:
        action = xml("TrafficSignalStateAction", name=draft.choice(draft.roads.lights), state=light_state(draft))
    else:
        return None
    return xml("GlobalAction/InfrastructureAction/TrafficSignalAction", action)


def _traffic_mix(draft):
    if draft.minor == 3 and draft.chance():
        template = xml("ScenarioObjectTemplate", bodies.body(draft, "Vehicle"))
        entry = xml("EntityDistribution/EntityDistributionEntry", template, weight=1)
        return xml("TrafficDistribution/TrafficDistributionEntry", entry, weight=1)
    return _traffic_definition(draft)


def _traffic_definition(draft):
    entries = [xml("VehicleCategoryDistributionEntry", category=category, weight=1) for category in ("car", "van")]
    controllers = xml("ControllerDistribution/ControllerDistributionEntry", bodies.controller(draft), weight=1)
    return xml("TrafficDefinition", xml("VehicleCategoryDistribution", *entries), controllers, name="mix")


def _traffic_area(draft, entity, mix):
    corners = []
    for distance, offset in ((-20, -12), (20, -12), (20, 12), (-20, 12)):
        pose = draft.roads.pose(draft.roads.ahead(entity.spot._replace(offset=offset), distance))
        corners.append(xml("Position/WorldPosition", x=round(pose.x, 2), y=round(pose.y, 2)))
    spots = [draft.roads.ahead(entity.spot, distance) for distance in (-20, 20)]
    cursors = [xml("RoadCursor", draft.maybe(xml("Lane", id=spot.lane)), roadId=spot.road, s=spot.s) for spot in spots]
    area = xml("TrafficArea", draft.pick(xml("Polygon", *corners), xml("RoadRange", *cursors)))
    return xml("TrafficAreaAction", mix, area, numberOfEntities=2, continuous=draft.chance())


@GLOBAL.add(2, needs_map=True)
def traffic(draft):
    if draft.traffic_names and draft.chance():
        return xml(
            "GlobalAction/TrafficAction", xml("TrafficStopAction"), trafficName=draft.choice(draft.traffic_names)
        )
    entity = draft.entities[0]
    mix = _traffic_mix(draft)
    place = positions.absolute(draft, entity.spot)
    velocity = {"speed" if draft.minor >= 2 else "velocity": draft.maybe(8)}
    ellipse = {"innerRadius": 10, "semiMajorAxis": 80, "semiMinorAxis": 30, "offset": 0, "numberOfVehicles": 3}
    action = draft.pick(
        xml("TrafficSourceAction", place, mix, radius=10, rate=1, **velocity),
        xml("TrafficSinkAction", place, draft.maybe(_traffic_definition(draft)), radius=10, rate=draft.maybe(1)),
        xml(
            "TrafficSwarmAction",
            xml("CentralObject", entityRef=entity.name),
            mix,
            **ellipse,
            velocity=draft.maybe(8, 0.8),
        ),
    )
    if mix.startswith("<TrafficDistribution") and draft.chance(0.7):
        action = _traffic_area(draft, entity, mix)
    name = draft.maybe(draft.name("traffic"), 0.9, since=1)
    draft.traffic_names += [name] if name else []
    return xml("GlobalAction/TrafficAction", action, trafficName=name)


@GLOBAL.add(0.3)
def command(draft):
    return xml("UserDefinedAction/CustomCommandAction", "a note", type="log")
