"""A whole scenario: its entities, an Init in any order, and its stories."""

from functools import cache

from support.generator import actions, bodies, conditions, positions
from support.generator.draft import DURATION, Draft, Entity, xml
from support.generator.roads import Roads, Spot

_CAST = {
    "a": ["Vehicle"],
    "b": ["Vehicle"],
    "c": ["Vehicle", "Vehicle", "Pedestrian"],
    "visitor": ["Vehicle", "Pedestrian", "MiscObject"],
}
_SPEEDS = {"Vehicle": (4, 13), "Pedestrian": (1, 2), "MiscObject": (0, 0)}
_roads_of = cache(Roads)


def write(folder, seed, map):
    """Write a seed's scenario on an OpenDRIVE map. Return its path, and then those of its catalogs."""
    draft = Draft(seed)
    draft.roads = _roads_of(map)
    draft.has_map = not (map.stem == "straight" and draft.chance(0.2))
    draft.has_signal_controller = draft.has_map and bool(draft.roads.lights) and draft.chance(0.25)
    _cast(draft)
    entities = _entities(draft)
    stop = xml("StopTrigger", conditions.group_at(draft, DURATION))
    storyboard = xml("Storyboard", _init(draft), *(_story(draft) for _ in range(draft.pick(1, 1, 2))), stop)
    network = xml("RoadNetwork", xml("LogicFile", filepath=map) if draft.has_map else None, _signals(draft))
    catalogs = {kind: folder / f"catalogs_{seed}/{kind}/{kind}Catalog.xosc" for kind in draft.catalogs}
    for kind, path in catalogs.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_document(draft, xml("Catalog", *draft.catalogs[kind], name=f"{kind}Catalog")))
    locations = [
        xml(f"{kind}Catalog/Directory", path=path.parent.relative_to(folder)) for kind, path in catalogs.items()
    ]
    path = folder / f"generated_{seed}.xosc"
    parts = (*_declarations(draft), xml("CatalogLocations", *locations), network, entities, storyboard)
    path.write_text(_document(draft, *parts))
    return [path, *catalogs.values()]


def _document(draft, *parts):
    about = {"author": "sim_nodes", "date": "2026-01-01T00:00:00", "description": "generated"}
    header = xml("FileHeader", revMajor=1, revMinor=draft.minor, **about)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + xml("OpenSCENARIO", header, *parts)


def _declarations(draft):
    level = xml("ParameterDeclaration", name="level", parameterType="double", value=1)
    count = xml("VariableDeclarations/VariableDeclaration", name="count", variableType="int", value=1)
    seen = xml("MonitorDeclarations/MonitorDeclaration", name="seen", value=False)
    return xml("ParameterDeclarations", level, *draft.parameters), draft.since(2, count), draft.since(3, seen)


def _signals(draft):
    if not draft.has_signal_controller:
        return None
    phases = []
    for name in actions.PHASES:
        state = xml("TrafficSignalState", trafficSignalId=draft.roads.lights[0], state=actions.light_state(draft))
        phases.append(xml("Phase", state, name=name, duration=draft.between(1, 3)))
    return xml("TrafficSignals/TrafficSignalController", *phases, name="lights")


def _cast(draft):
    """Draw the entities. They start near each other on one road, and most go the same way."""
    roads = draft.roads
    road = draft.choice(roads.long_roads)
    lanes = roads.lanes(road)
    length = roads.length(road)
    main_lane = draft.choice(lanes)
    middle = draft.between(25, length - 25)
    everyone = []
    for name, kinds in _CAST.items():
        lane = draft.choice([lane for lane in lanes if lane * main_lane > 0] if draft.chance(0.8) else lanes)
        spot = Spot(
            road, lane, round(middle + draft.between(-15, 15), 2), draft.maybe(draft.between(-0.5, 0.5), 0.3) or 0
        )
        kind = draft.choice(kinds)
        everyone.append(Entity(name, kind, spot, draft.between(*_SPEEDS[kind])))
    draft.entities = everyone[: draft.pick(2, 2, 3)]
    draft.visitor = draft.maybe(everyone[-1], 0.25)
    draft.tractor = draft.maybe("b", 0.2, since=3)


def _entities(draft):
    objects = []
    trailer = None
    for entity in filter(None, [*draft.entities, draft.visitor]):
        count = draft.pick(0, 0, 0, 0, 1, 2 if draft.minor >= 2 else 1) if entity.kind == "Vehicle" else 0
        names = [draft.maybe(draft.name("driver"), since=3) for _ in range(count)]
        draft.controllers[entity.name] = list(filter(None, names))
        controllers = [xml("ObjectController", bodies.controller(draft), name=name) for name in names]
        if entity.name == draft.tractor:
            body, trailer = bodies.tractor_and_trailer(draft)
        else:
            body = bodies.body(draft, entity.kind)
        objects.append(xml("ScenarioObject", body, *controllers, name=entity.name))
    draft.shuffle(objects)
    return xml("Entities", trailer, *objects)


def _first_actions(draft, entity, earlier):
    if earlier and draft.chance(0.4):
        position = positions.RELATIVE.draw(draft, entity.spot, draft.choice(earlier))
    else:
        position = positions.ABSOLUTE.draw(draft, entity.spot)
    speed = draft.maybe(-entity.speed / 3, 0.05) or entity.speed
    found = [xml("TeleportAction/Position", position), actions.starting_speed(draft, speed)]
    if draft.chance(0.3):
        draft.shuffle(found)
    if entity is not draft.visitor and draft.chance(0.3):
        more = draft.pick(actions.assign_route, actions.acquire_position, None, None) if draft.has_map else None
        action = more(draft, entity) if more else actions.follow_trajectory(draft, entity, in_init=True)
        found.insert(draft.randint(0, 2) if draft.chance(0.3) else 2, action)
    return [xml("PrivateAction", action) for action in found]


def _init(draft):
    privates = []
    for k, entity in enumerate(filter(None, [*draft.entities, draft.maybe(draft.visitor)])):
        privates.append(xml("Private", *_first_actions(draft, entity, draft.entities[:k]), entityRef=entity.name))
    draft.shuffle(privates)
    return xml("Init/Actions", actions.environment(draft) if draft.chance(0.15) else None, *privates)


def _element(draft, type, *children, **attributes):
    """Return a storyboard element, to which later conditions may refer."""
    name = draft.name(type)
    draft.elements.append((type, name))
    return xml(type[0].upper() + type[1:], *children, name=name, **attributes)


def _event(draft, entity, time):
    has_trigger = draft.minor == 0 or draft.chance(0.95)
    trigger = conditions.trigger(draft, "StartTrigger", time) if has_trigger else None
    contents = []
    for _ in range(draft.pick(1, 1, 1, 1, 2)):
        is_private = draft.chance(0.85)
        content = (
            xml("PrivateAction", actions.PRIVATE.draw(draft, entity)) if is_private else actions.GLOBAL.draw(draft)
        )
        contents.append(_element(draft, "action", content))
    priority = draft.pick("parallel", "parallel", "skip", "override" if draft.minor >= 2 else "overwrite")
    count = draft.maybe(draft.pick(1, 1, 1, 2))
    return _element(draft, "event", *contents, trigger, priority=priority, maximumExecutionCount=count)


def _group(draft):
    entity = draft.choice(draft.entities)
    times = sorted(draft.between(0.3, 5) for _ in range(draft.pick(1, 1, 2, 2, 3)))
    maneuver = _element(draft, "maneuver", *(_event(draft, entity, time) for time in times))
    actors = xml("Actors", xml("EntityRef", entityRef=entity.name), selectTriggeringEntities=draft.chance(0.1))
    return _element(draft, "maneuverGroup", actors, maneuver, maximumExecutionCount=draft.pick(*[1] * 9, 2))


def _story(draft):
    start = xml("StartTrigger", conditions.group_at(draft, draft.pick(-1, 0, 0, 0.5)))
    if draft.chance(0.1):
        start = conditions.trigger(draft, "StartTrigger", 0.5)
    stop = conditions.trigger(draft, "StopTrigger", 5.5) if draft.chance(0.1) else None
    groups = [_group(draft) for _ in range(draft.pick(1, 1, 2))]
    return _element(draft, "story", _element(draft, "act", *groups, draft.optional_since(3, start), stop))
