"""What CARLA's scenario_runner adds to the standard: pass criteria in a stop trigger, and left-handed axes."""

from sim_nodes.scenario.model.storyboard import PassCriterion
from sim_nodes.scenario.reading.item import Item
from sim_nodes.scenario.reading.tree import Node

_PREFIX = "criteria_"
_ON_BY_DEFAULT = ("CollisionTest", "RunningRedLightTest", "OffRoadTest", "OnSidewalkTest", "EndofRoadTest")
_REQUIREMENTS = {
    "RunningStopTest": "stop_signs_run <= 0",
    "WrongLaneTest": "wrong_way_distance <= 0",
    "KeepLaneTest": "max_lane_offset <= 0.85",  # A car of 1.8 m then stays between the lines of a lane of 3.5 m.
}


def is_left_handed(root: Node) -> bool:
    header = root.find("FileHeader")
    return header is not None and header.attributes.get("description", "").startswith("CARLA:")


def is_pass_criterion(condition: Item) -> bool:
    """A condition of such a name that refers to a real parameter is the standard's own."""
    inner = condition.find("ByValueCondition", "ParameterCondition")
    if inner is None or not condition.node.attributes.get("name", "").startswith(_PREFIX):
        return False
    name = inner.text("parameterRef", "")
    return "::" not in name and inner.scope.nearest(name) is None


def pass_criterion(condition: Item) -> PassCriterion:
    name = condition.text("name")
    test = name.removeprefix(_PREFIX)
    requirement = "" if test in _ON_BY_DEFAULT else _REQUIREMENTS.get(test)
    if test == "DrivenDistanceTest":
        distance = condition.child("ByValueCondition", "ParameterCondition").amount("value")
        requirement = f"ego_distance >= {distance}"
    return condition.build(PassCriterion, name=name, requirement=requirement)
