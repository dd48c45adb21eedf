import math

import pytest
from scenario.reading import documents as d

from sim_nodes.scenario.model import actions as a
from sim_nodes.scenario.model import conditions as c
from sim_nodes.scenario.model import entities as e
from sim_nodes.scenario.model import positions as p

LANE = p.LanePosition(lane_id="7", s=5)
CUBIC = {"dynamicsShape": "cubic", "dynamicsDimension": "time", "value": 3}
DYNAMICS = a.TransitionDynamics(dynamics_shape="cubic", dynamics_dimension="time", value=3)
POLYLINE = d.nest("Shape/Polyline/Vertex", [{"Position": d.LANE}, {"time": 2, "Position": d.LANE}])
VERTICES = (p.Vertex(position=LANE), p.Vertex(position=LANE, time=2))
ABOVE = {"rule": "greaterThan", "value": 2}
SIGNAL = "GlobalAction/InfrastructureAction/TrafficSignalAction"


def speed(**dynamics):
    content = {"SpeedActionDynamics": CUBIC | dynamics, **d.nest("SpeedActionTarget/AbsoluteTargetSpeed/value", -1)}
    return d.nest("PrivateAction/LongitudinalAction/SpeedAction", content)


def teleport(**position):
    return d.nest("PrivateAction/TeleportAction/Position", position)


ACTIONS = [
    (speed(), a.SpeedAction(dynamics=DYNAMICS, target=a.AbsoluteTargetSpeed(value=-1))),
    (
        d.nest(
            "PrivateAction/LongitudinalAction/SpeedAction",
            {"SpeedActionDynamics": CUBIC}
            | d.nest(
                "SpeedActionTarget/RelativeTargetSpeed",
                {"entityRef": "lead", "value": 2, "speedTargetValueType": "factor", "continuous": True},
            ),
        ),
        a.SpeedAction(
            dynamics=DYNAMICS,
            target=a.RelativeTargetSpeed(entity_ref="lead", value=2, speed_target_value_type="factor", continuous=True),
        ),
    ),
    (
        d.nest(
            "PrivateAction/LongitudinalAction/SpeedProfileAction",
            {"followingMode": "follow", "DynamicConstraints": {"maxSpeed": 9}, "SpeedProfileEntry": {"speed": 4}},
        ),
        a.SpeedProfileAction(
            following_mode="follow",
            entries=(a.SpeedProfileEntry(speed=4),),
            dynamic_constraints=a.DynamicConstraints(max_speed=9),
        ),
    ),
    (
        d.nest(
            "PrivateAction/LateralAction/LaneChangeAction",
            {"targetLaneOffset": 0.5, "LaneChangeActionDynamics": CUBIC}
            | d.nest("LaneChangeTarget/RelativeTargetLane", {"entityRef": "ego", "value": -1}),
        ),
        a.LaneChangeAction(
            dynamics=DYNAMICS, target=a.RelativeTargetLane(entity_ref="ego", value=-1), target_lane_offset=0.5
        ),
    ),
    (teleport(WorldPosition={"x": 1, "y": 2, "h": 3}), a.TeleportAction(position=p.WorldPosition(x=1, y=2, h=3))),
    (
        teleport(RelativeObjectPosition={"entityRef": "lead", "dx": 1, "dy": 2, "Orientation": {"type": "absolute"}}),
        a.TeleportAction(
            position=p.RelativeObjectPosition(entity_ref="lead", dx=1, dy=2, orientation=p.Orientation(type="absolute"))
        ),
    ),
    (
        d.nest("PrivateAction/RoutingAction/AcquirePositionAction/Position", d.LANE),
        a.AcquirePositionAction(position=LANE),
    ),
    (
        d.nest(
            "PrivateAction/RoutingAction/AssignRouteAction/Route",
            {"closed": True, "Waypoint": [{"routeStrategy": "shortest", "Position": d.LANE}] * 2},
        ),
        a.AssignRouteAction(waypoints=(LANE, LANE), closed=True),
    ),
    (
        d.nest(
            "PrivateAction/RoutingAction/FollowTrajectoryAction",
            {"initialDistanceOffset": 1, "TrajectoryFollowingMode": {"followingMode": "follow"}}
            | d.nest("TrajectoryRef/Trajectory", {"closed": True, **POLYLINE})
            | d.nest("TimeReference/Timing", {"domainAbsoluteRelative": "absolute", "offset": 1, "scale": 2}),
        ),
        a.FollowTrajectoryAction(
            shape=VERTICES,
            closed=True,
            timing=a.Timing(domain_absolute_relative="absolute", offset=1, scale=2),
            following_mode="follow",
            initial_distance_offset=1,
        ),
    ),
    (
        d.nest(
            "PrivateAction/RoutingAction/FollowTrajectoryAction",
            {"Trajectory": {"closed": False, **POLYLINE}, "TimeReference": {"None": None}}
            | {"TrajectoryFollowingMode": {"followingMode": "position"}},
        ),
        a.FollowTrajectoryAction(shape=VERTICES, closed=False, timing=None, following_mode="position"),
    ),
    (
        d.nest(
            "PrivateAction/ControllerAction/AssignControllerAction/Controller/Properties/Property",
            {"name": "isBlind", "value": True},
        ),
        a.AssignControllerAction(controller=e.Controller(properties=(e.Property(name="isBlind", value="true"),))),
    ),
    (
        d.nest("GlobalAction/EntityAction", {"entityRef": "cars", "AddEntityAction": {"Position": d.LANE}}),
        a.AddEntityAction(entities=("ego", "lead"), position=LANE),
    ),
    (
        d.nest("GlobalAction/EntityAction", {"entityRef": "lead", "DeleteEntityAction": None}),
        a.DeleteEntityAction(entities=("lead",)),
    ),
    (
        d.nest(f"{SIGNAL}/TrafficSignalStateAction", {"name": 7, "state": "red"}),
        a.TrafficSignalStateAction(name="7", state="red"),
    ),
    (
        d.nest(f"{SIGNAL}/TrafficSignalControllerAction", {"trafficSignalControllerRef": "crossing", "phase": "go"}),
        a.TrafficSignalControllerAction(traffic_signal_controller_ref="crossing", phase="go"),
    ),
    (
        d.nest("GlobalAction/EnvironmentAction/Environment/Weather/DomeImage/DomeFile/filepath", "$(find-pkg-share x)"),
        a.EnvironmentAction(),
    ),
    (d.command("test(a, b)"), a.CustomCommandAction(type="test(a, b)")),
]


@pytest.mark.parametrize(("written", "expected"), ACTIONS)
def test_action(read, written, expected):
    scenario = read(d.scenario(written))
    assert (d.action_of(scenario), scenario.warnings) == (expected, ())


ALONG = c.Metric(freespace=True, coordinate_system="lane", relative_distance_type="longitudinal")
FREE = ABOVE | {"freespace": True}
ENTITY_CONDITIONS = [
    ({"tolerance": 1, "Position": d.LANE}, c.ReachPositionCondition(position=LANE, tolerance=1)),
    (FREE | {"alongRoute": True, "Position": d.LANE}, c.DistanceCondition(**ABOVE, position=LANE, metric=ALONG)),
    (
        FREE | {"entityRef": "lead", "relativeDistanceType": "cartesianDistance", "routingAlgorithm": "shortest"},
        c.RelativeDistanceCondition(
            **ABOVE, entity_ref="lead", metric=c.Metric(freespace=True, routing_algorithm="shortest")
        ),
    ),
    (
        FREE | {"entityRef": "lead", "alongRoute": True, "relativeDistanceType": "lateral"},
        c.TimeHeadwayCondition(
            **ABOVE, entity_ref="lead", metric=c.Metric(freespace=True, relative_distance_type="lateral")
        ),
    ),
    (
        FREE | {"entityRef": "lead", "alongRoute": True, "coordinateSystem": "entity"},
        c.TimeHeadwayCondition(**ABOVE, entity_ref="lead", metric=c.Metric(freespace=True)),
    ),
    (
        FREE | d.nest("TimeToCollisionConditionTarget/EntityRef/entityRef", "lead"),
        c.TimeToCollisionCondition(**ABOVE, target="lead", metric=c.Metric(freespace=True)),
    ),
    (
        FREE | d.nest("TimeToCollisionConditionTarget/Position", d.LANE),
        c.TimeToCollisionCondition(**ABOVE, target=LANE, metric=c.Metric(freespace=True)),
    ),
    ({"EntityRef": {"entityRef": "cars"}}, c.CollisionCondition(entities=("ego", "lead"))),
    ({"ByType": [{"type": "pedestrian"}]}, c.CollisionCondition(by_type="pedestrian")),
    (ABOVE | {"direction": "lateral"}, c.SpeedCondition(**ABOVE, direction="lateral")),
    (ABOVE | {"entityRef": "lead"}, c.RelativeSpeedCondition(**ABOVE, entity_ref="lead")),
    (ABOVE, c.AccelerationCondition(**ABOVE)),
    ({"duration": 3}, c.StandStillCondition(duration=3)),
    (
        {"freeSpace": False, "oppositeLanes": True, "distanceForward": 9, "RelativeLaneRange": {"from": -1}},
        c.RelativeClearanceCondition(
            free_space=False, opposite_lanes=True, distance_forward=9, lane_ranges=((-1, math.inf),)
        ),
    ),
]


@pytest.mark.parametrize(("written", "expected"), ENTITY_CONDITIONS)
def test_entity_condition(read, written, expected):
    assert d.condition_of(read(d.scenario(condition=d.by_entity(type(expected).__name__, **written)))) == (
        c.ByEntityCondition(
            triggering_entities=(("ego", "lead"), ("walker",)), triggering_entities_rule="all", condition=expected
        )
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (ABOVE, c.SimulationTimeCondition(**ABOVE)),
        (ABOVE | {"name": "/t"}, c.UserDefinedValueCondition(name="/t", rule="greaterThan", value="2")),
        ({"name": 7, "state": "red"}, c.TrafficSignalCondition(name="7", state="red")),
        (
            {"trafficSignalControllerRef": "crossing", "phase": "halt"},
            c.TrafficSignalControllerCondition(traffic_signal_controller_ref="crossing", phase="halt"),
        ),
    ],
)
def test_value_condition(read, written, expected):
    assert d.condition_of(read(d.scenario(condition=d.by_value(type(expected).__name__, **written)))) == expected


def test_objects_and_signals(read):
    scenario = read(d.scenario())
    ego, _, walker = scenario.objects
    assert ego.bounding_box == e.BoundingBox(center=(1, 0, 0.75), dimensions=(4, 2, 1.5))
    assert ego.performance == e.Performance(max_speed=30, max_acceleration=math.inf, max_deceleration=8)
    assert (ego.front_axle.position_x, ego.rear_axle.track_width) == (2.7, 1.7)
    assert (walker.name, walker.type, walker.performance) == ("walker", "pedestrian", None)
    go, halt = scenario.signal_controllers[0].phases
    assert (go.states[0].traffic_signal_id, go.duration, halt.duration) == ("7 v2i", 5, math.inf)


def test_init_puts_global_actions_first_and_keys_are_unique(read):
    document = d.scenario()
    document["OpenSCENARIO"]["Storyboard"]["Init"] = {
        "Actions": {"Private": {"entityRef": "cars", **teleport(**d.LANE)}, **d.command(":")}
        | d.nest("GlobalAction/EntityAction", {"entityRef": "lead", "DeleteEntityAction": None})
    }
    scenario = read(document)
    assert [type(item.action) for item in scenario.init] == [
        a.DeleteEntityAction,
        a.CustomCommandAction,
        a.TeleportAction,
    ]
    assert scenario.init[2].actors == ("ego", "lead")
    event = d.first_event(scenario)
    elements = [*scenario.init, scenario.stories[0], d.first_group(scenario), event, event.actions[0]]
    assert len({element.key for element in elements}) == 7


def test_selections_nest_and_empty_actors_are_dropped(read):
    everyone = {"name": "all", "Members": {"EntityRef": [{"entityRef": name} for name in ("walker", "cars", "ego")]}}
    entities = d.ENTITIES | {"EntitySelection": [everyone, *d.ENTITIES["EntitySelection"]]}
    story = d.story({"Event": d.event(speed(), priority="overwrite")}, actors=("", "all"))
    event = d.first_event(read(d.scenario(stories=story, Entities=entities)))
    assert (event.actions[0].actors, event.priority) == (("walker", "ego", "lead"), "override")


def test_private_action_needs_actors_or_triggering_entities(read):
    maneuver = {"Event": d.event(speed())}
    assert "SpeedAction: has nobody to act on" in d.refusal(read, d.scenario(stories=d.story(maneuver, actors=[""])))
    story = d.story(maneuver, Actors={"selectTriggeringEntities": True})
    assert d.first_group(read(d.scenario(stories=story))).select_triggering_entities


def test_negative_rate_is_taken_by_size_with_a_warning(read):
    scenario = read(d.scenario(speed(dynamicsDimension="rate", value=-2)))
    assert d.action_of(scenario).dynamics.value == 2
    assert "a rate has no sign" in scenario.warnings[0]
