"""Small scenarios, written as a test needs them. The builders return TIER IV YAML as plain values."""

import yaml

from sim_nodes import Simulation
from support.data import ROOT, TOWN

# These are the extents of the bundled catalog's car, in metres.
NOSE = 3.479
TAIL = 1.029
HALF_WIDTH = 0.805


def lane(id, s, offset=0.0, **orientation):
    turned = {"Orientation": {"type": "relative", **orientation}} if orientation else {}
    return {"Position": {"LanePosition": {"roadId": "", "laneId": str(id), "s": s, "offset": offset, **turned}}}


def world(x, y, **more):
    return {"Position": {"WorldPosition": {"x": x, "y": y, **more}}}


def controller(**properties):
    listed = [{"name": name, "value": value} for name, value in properties.items()]
    return {"Controller": {"name": "", "Properties": {"Property": listed}}}


def car(**properties):
    reference = {"CatalogReference": {"catalogName": "vehicles", "entryName": "car"}}
    return reference | ({"ObjectController": controller(**properties)} if properties else {})


def _box(length, width, height):
    dimensions = {"length": length, "width": width, "height": height}
    return {"BoundingBox": {"Center": {"x": 0, "y": 0, "z": height / 2}, "Dimensions": dimensions}}


def pedestrian():
    return {"Pedestrian": {"name": "", "mass": 70, "pedestrianCategory": "pedestrian", **_box(0.5, 0.5, 1.8)}}


def obstacle(length=1, width=1, height=1):
    return {"MiscObject": {"name": "", "mass": 1, "miscObjectCategory": "obstacle", **_box(length, width, height)}}


def teleport(position):
    return {"TeleportAction": position}


def goal(position):
    return {"RoutingAction": {"AcquirePositionAction": position}}


def _dynamics(shape, dimension, value):
    return {"dynamicsShape": shape, "dynamicsDimension": dimension, "value": value}


def speed(target, shape="step", dimension="time", value=0):
    target = {"RelativeTargetSpeed": target} if isinstance(target, dict) else {"AbsoluteTargetSpeed": {"value": target}}
    action = {"SpeedActionDynamics": _dynamics(shape, dimension, value), "SpeedActionTarget": target}
    return {"LongitudinalAction": {"SpeedAction": action}}


def lane_change(target, shape, dimension, value, **more):
    target = {"RelativeTargetLane": target} if isinstance(target, dict) else {"AbsoluteTargetLane": {"value": target}}
    action = {"LaneChangeActionDynamics": _dynamics(shape, dimension, value), "LaneChangeTarget": target, **more}
    return {"LateralAction": {"LaneChangeAction": action}}


def trajectory(*vertices, mode="position", domain="absolute", scale=1, offset=0, closed=False):
    """A vertex is a position, or a position and a time."""
    listed = [{**v[0], "time": v[1]} if isinstance(v, tuple) else v for v in vertices]
    timing = (
        {"Timing": {"domainAbsoluteRelative": domain, "scale": scale, "offset": offset}} if domain else {"None": None}
    )
    shape = {"Trajectory": {"name": "", "closed": closed, "Shape": {"Polyline": {"Vertex": listed}}}}
    action = {"TimeReference": timing, "TrajectoryFollowingMode": {"followingMode": mode}, "TrajectoryRef": shape}
    return {"RoutingAction": {"FollowTrajectoryAction": action}}


def command(text):
    return {"UserDefinedAction": {"CustomCommandAction": {"type": text}}}


def by_value(kind, delay=0, edge="none", **attributes):
    return {"name": "", "delay": delay, "conditionEdge": edge, "ByValueCondition": {kind: attributes}}


def time(rule, value, **more):
    return by_value("SimulationTimeCondition", rule=rule, value=value, **more)


def after(seconds, **more):
    return time("greaterOrEqual", seconds, **more)


def state(name, which, type="event", **more):
    reference = {"storyboardElementType": type, "storyboardElementRef": name, "state": which}
    return by_value("StoryboardElementStateCondition", **reference, **more)


def by_entity(names, kind, triggering="any", **attributes):
    who = {"triggeringEntitiesRule": triggering, "EntityRef": [{"entityRef": name} for name in names.split()]}
    inner = {"TriggeringEntities": who, "EntityCondition": {kind: attributes}}
    return {"name": "", "delay": 0, "conditionEdge": "none", "ByEntityCondition": inner}


def trigger(*conditions):
    return {"ConditionGroup": [{"Condition": list(conditions)}]}


def event(action, *conditions, name="", priority="parallel", times=1):
    wrapped = action if {"UserDefinedAction", "GlobalAction"} & action.keys() else {"PrivateAction": action}
    start = {"StartTrigger": trigger(*conditions)} if conditions else {}
    return {
        "name": name,
        "priority": priority,
        "maximumExecutionCount": times,
        "Action": [{"name": "", **wrapped}],
        **start,
    }


def succeed(*conditions):
    return event(command("exitSuccess"), *conditions)


def act(*events, actors="", name="", times=1, select=False, **triggers):
    who = {"selectTriggeringEntities": select, "EntityRef": [{"entityRef": actor} for actor in actors.split()]}
    group = {
        "name": "",
        "maximumExecutionCount": times,
        "Actors": who,
        "Maneuver": [{"name": "", "Event": list(events)}],
    }
    return {"name": name, "ManeuverGroup": [group], **triggers}


def write(folder, entities=None, *acts, map=TOWN, signals=(), parameters=(), stop=None, name="scenario.yaml"):
    """`entities` maps a name to its object and then its Init actions."""
    entities = entities or {}
    private = [{"entityRef": who, "PrivateAction": list(what[1:])} for who, what in entities.items() if what[1:]]
    document = {
        "FileHeader": {"revMajor": 1, "revMinor": 2, "date": "2026-01-01T00:00:00", "author": "", "description": ""},
        "ParameterDeclarations": {"ParameterDeclaration": list(parameters)},
        "CatalogLocations": {"VehicleCatalog": {"Directory": {"path": str(ROOT / "scenarios/catalogs")}}},
        "RoadNetwork": {
            "LogicFile": {"filepath": str(map)},
            "TrafficSignals": {"TrafficSignalController": list(signals)},
        },
        "Entities": {"ScenarioObject": [{"name": who, **what[0]} for who, what in entities.items()]},
        "Storyboard": {
            "Init": {"Actions": {"Private": private}},
            "Story": [{"name": "story", "Act": list(acts)}] if acts else [],
            "StopTrigger": stop,
        },
    }
    (folder / name).write_text(yaml.safe_dump({"OpenSCENARIO": document}, sort_keys=False))
    return folder / name


def play(folder, entities=None, *acts, settings=None, **more):
    return Simulation(scenario=write(folder, entities, *acts, **more), **{"timeout": 120, **(settings or {})})


def ends_at(simulation):
    """Run, and return the time of a success or else None."""
    return simulation.time if simulation.run() == "success" else None


def history(simulation, name, seconds=None):
    """Return an entity's state at each tick, until the run ends or `seconds` have passed."""
    states = [simulation.entities[name]]
    end = simulation.time + (seconds or 1e9) - 1e-9
    while simulation.time < end:
        simulation.step()
        if simulation.verdict:
            break
        states.append(simulation.entities[name])
    return states
