"""Triggers and conditions. Their thresholds are those that the entities would meet if they kept their first speeds."""

from support.generator import actions, positions
from support.generator.draft import Kinds, xml

BY_VALUE = Kinds()  # Each maker takes the time at which it should come true.
BY_ENTITY = Kinds()  # Each maker takes that time, and the triggering entity.


def _rule(draft, is_rising):
    strict, loose = ("greaterThan", "greaterOrEqual") if is_rising else ("lessThan", "lessOrEqual")
    return draft.maybe(loose, 0.3, since=1) or strict


@BY_VALUE.add(8)
def simulation_time(draft, time):
    return xml("SimulationTimeCondition", rule=_rule(draft, True), value=draft.number(time))


@BY_VALUE.add(5)
def element_state(draft, time):
    if not draft.elements:
        return None
    type, name = draft.choice(draft.elements)
    state = draft.pick(
        *["completeState", "endTransition"] * 4,
        *["runningState", "startTransition"] * 2,
        "standbyState",
        "stopTransition",
        "skipTransition",
    )
    return xml("StoryboardElementStateCondition", storyboardElementType=type, storyboardElementRef=name, state=state)


@BY_VALUE.add()
def parameter(draft, time):
    return xml("ParameterCondition", parameterRef="level", rule=draft.pick("greaterThan", "equalTo"), value=1)


@BY_VALUE.add(since=2)
def variable(draft, time):
    return xml("VariableCondition", variableRef="count", rule=draft.pick("greaterThan", "notEqualTo"), value=1)


@BY_VALUE.add(0.1)
def time_of_day(draft, time):
    return xml("TimeOfDayCondition", rule="greaterThan", dateTime=f"2026-06-01T12:00:{round(time):02d}")


@BY_VALUE.add(needs_map=True)
def signal(draft, time):
    if draft.has_signal_controller:
        phase = draft.choice(actions.PHASES)
        return xml("TrafficSignalControllerCondition", trafficSignalControllerRef="lights", phase=phase)
    if draft.roads.lights:
        return xml("TrafficSignalCondition", name=draft.choice(draft.roads.lights), state=actions.light_state(draft))
    return None


@BY_VALUE.add(0.1)
def user_defined(draft, time):
    return xml("UserDefinedValueCondition", name="RelativeHeadingCondition(a)", rule="greaterThan", value=0.05)


def _metric(draft, has_along_route=True):
    """Return the attributes that say how a distance is measured."""
    metric = {"freespace": draft.chance()}
    type = draft.pick("longitudinal", "longitudinal", "euclidianDistance" if draft.minor else "cartesianDistance")
    if has_along_route and (draft.minor == 0 or draft.chance(0.15)):
        return metric | {"alongRoute": draft.has_map and draft.chance()}
    metric["relativeDistanceType"] = draft.maybe(type, 0.8) if has_along_route else type
    if draft.has_map:
        metric["coordinateSystem"] = draft.maybe(draft.pick("entity", "road", "road", "lane"), 0.7, since=1)
    metric["routingAlgorithm"] = draft.maybe(
        draft.pick("undefined", "shortest", "assignedRoute", "fastest", "leastIntersections"), 0.2, since=2
    )
    return metric


def _gap(draft, entity, other, time):
    """Return how far the other is ahead."""
    sign = draft.roads.direction(entity.spot)
    others_speed = sign * draft.roads.direction(other.spot) * other.speed
    return sign * (other.spot.s - entity.spot.s) + (others_speed - entity.speed) * time


def _place_ahead(draft, entity, time):
    return positions.absolute(draft, draft.roads.ahead(entity.spot, entity.speed * time))


@BY_ENTITY.add(2)
def reach_position(draft, time, entity):
    place = _place_ahead(draft, entity, time) if draft.chance(0.8) else positions.nearby(draft, draft.other(entity), 5)
    return xml("ReachPositionCondition", place, tolerance=draft.number(draft.between(1, 5)))


@BY_ENTITY.add(2)
def distance(draft, time, entity):
    place = _place_ahead(draft, entity, time + 1)
    return xml("DistanceCondition", place, **_metric(draft), rule=_rule(draft, False), value=draft.between(4, 9))


@BY_ENTITY.add(4)
def relative_distance(draft, time, entity):
    other = draft.visitor if draft.visitor and draft.chance(0.2) else draft.other(entity)
    metric = _metric(draft, has_along_route=False)
    value = abs(_gap(draft, entity, other, time))
    rule = _rule(draft, value > abs(_gap(draft, entity, other, 0)))
    if draft.chance(0.2):
        metric["relativeDistanceType"] = "lateral"
        value = draft.between(0.5, 3)
    return xml("RelativeDistanceCondition", entityRef=other.name, **metric, rule=rule, value=draft.number(value))


@BY_ENTITY.add(2)
def time_headway(draft, time, entity):
    other = draft.other(entity)
    gap = _gap(draft, entity, other, time)
    rule = _rule(draft, gap > _gap(draft, entity, other, 0))
    value = draft.number(abs(gap) / entity.speed)
    return xml("TimeHeadwayCondition", entityRef=other.name, **_metric(draft), rule=rule, value=value)


@BY_ENTITY.add(2)
def time_to_collision(draft, time, entity):
    target = xml("EntityRef", entityRef=draft.other(entity).name)
    if draft.chance(0.3):
        target = _place_ahead(draft, entity, time + 2)
    target = xml("TimeToCollisionConditionTarget", target)
    return xml(
        "TimeToCollisionCondition", target, **_metric(draft), rule=_rule(draft, False), value=draft.between(1, 4)
    )


def _direction(draft):
    return draft.maybe(draft.pick("longitudinal", "longitudinal", "lateral", "vertical"), 0.4, since=2)


@BY_ENTITY.add(1.5)
def speed(draft, time, entity):
    direction = _direction(draft)
    change = draft.pick(-1, 1) * draft.between(0.3, 2)
    value = change / 2 if direction in ("lateral", "vertical") else entity.speed + change
    return xml("SpeedCondition", direction=direction, rule=_rule(draft, change > 0), value=draft.number(value))


@BY_ENTITY.add()
def relative_speed(draft, time, entity):
    comparison = {"rule": _rule(draft, draft.chance()), "value": draft.between(-3, 3)}
    return xml("RelativeSpeedCondition", entityRef=draft.other(entity).name, direction=_direction(draft), **comparison)


@BY_ENTITY.add()
def acceleration(draft, time, entity):
    value = draft.pick(-1, 1) * draft.between(0.3, 2)
    return xml("AccelerationCondition", direction=_direction(draft), rule=_rule(draft, value > 0), value=value)


@BY_ENTITY.add(2)
def traveled_distance(draft, time, entity):
    return xml("TraveledDistanceCondition", value=draft.number(entity.speed * time))


@BY_ENTITY.add(2)
def lasting(draft, time, entity):
    kind = draft.pick("StandStillCondition", "EndOfRoadCondition", "OffroadCondition")
    return xml(kind, duration=draft.pick(0, draft.between(0.1, 1)))


@BY_ENTITY.add()
def collision(draft, time, entity):
    if draft.chance(0.7):
        return xml("CollisionCondition/EntityRef", entityRef=draft.other(entity).name)
    return xml("CollisionCondition/ByType", type=draft.pick("vehicle", "pedestrian", "miscellaneous"))


@BY_ENTITY.add(since=2)
def clearance(draft, time, entity):
    low = draft.randint(-1, 1)
    lanes = draft.maybe(xml("RelativeLaneRange", from_=low, to=draft.randint(low, 1)), 0.8)
    other = draft.maybe(xml("EntityRef", entityRef=draft.other(entity).name), 0.3)
    reach = {name: draft.maybe(draft.between(5, 25), 0.9) for name in ("distanceForward", "distanceBackward")}
    how = {"oppositeLanes": draft.chance(), "freeSpace": draft.chance()}
    return xml("RelativeClearanceCondition", lanes, other, **reach, **how)


@BY_ENTITY.add(since=3)
def angle(draft, time, entity):
    system = draft.maybe(draft.pick("world", "road", "lane"), 0.8) if draft.has_map else None
    wanted = {"angle": draft.between(-0.3, 0.3), "angleTolerance": draft.between(0.05, 0.15)}
    wanted |= {"angleType": draft.pick("heading", "heading", "pitch", "roll"), "coordinateSystem": system}
    if draft.chance(0.85):
        return xml("AngleCondition", **wanted)
    return xml("RelativeAngleCondition", entityRef=draft.other(entity).name, **wanted)


def _condition(draft, content, edge="none", delay=0):
    return xml("Condition", content, name=draft.name("condition"), conditionEdge=edge, delay=delay)


def _any_condition(draft, time):
    if draft.chance(0.45):
        content = xml("ByValueCondition", BY_VALUE.draw(draft, time))
    else:
        entities = draft.sample(draft.entities, draft.pick(1, 1, 1, 1, 2))
        references = [xml("EntityRef", entityRef=entity.name) for entity in entities]
        who = xml("TriggeringEntities", *references, triggeringEntitiesRule=draft.pick("any", "all"))
        content = xml("ByEntityCondition", who, xml("EntityCondition", BY_ENTITY.draw(draft, time, entities[0])))
    edge = draft.pick(*["none"] * 6, *["rising"] * 3, "falling", "risingOrFalling")
    return _condition(draft, content, edge, draft.maybe(draft.between(0.1, 1), 0.25) or 0)


def group_at(draft, time):
    clock = xml("ByValueCondition/SimulationTimeCondition", rule="greaterThan", value=time)
    return xml("ConditionGroup", _condition(draft, clock))


def trigger(draft, tag, time):
    """Half of the triggers also fire at a set time, so that most events take place."""
    conditions = [_any_condition(draft, time) for _ in range(draft.pick(1, 1, 1, 1, 2))]
    return xml(tag, xml("ConditionGroup", *conditions), draft.maybe(group_at(draft, round(time + 1.5, 3))))
