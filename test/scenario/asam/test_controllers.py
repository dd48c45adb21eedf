"""Overrides of the ego's controls, and entities that have several controllers."""

import math

import pytest
from support import asam as a
from support import scenarios as s

from sim_nodes import SimError

IDEAL = {"ego": "ego", "model": "IDEAL_STEER_ACC_GEARED"}
AXLE = {"maxSteering": 0.6, "trackWidth": 1.6}
CAR = {
    "vehicleCategory": "car",
    "mass": 1500,
    "BoundingBox": {"Center": {"x": 1.4, "y": 0, "z": 1}, "Dimensions": {"length": 4, "width": 1.8, "height": 2}},
    "Performance": {"maxSpeed": 50, "maxAcceleration": 4, "maxDeceleration": 6},
    "Axles": {"FrontAxle": {**AXLE, "positionX": 2.8}, "RearAxle": {**AXLE, "positionX": 0}},
}


def override(**controls):
    content = {name: {"active": bool(given), **(given or {"value": 0})} for name, given in controls.items()}
    return a.nest("ControllerAction/OverrideControllerValueAction", content)


def ego(speed, *actions, **more):
    return {"ego": ({"Vehicle": CAR, **more}, s.teleport(a.at(50)), s.speed(speed), *actions)}


@pytest.mark.parametrize(
    ("controls", "speed"),
    [
        ({"Brake": {"value": 0.5}}, 10 - 3 * 2),
        ({"Brake": {"BrakeForce": {"value": 3000}}}, 10 - 2 * 2),
        ({"Brake": {"BrakePercent": {"value": 1, "maxRate": 25}}}, 10 - 1.5 * 2**2 / 2),
        ({"ParkingBrake": {"value": 0.25}}, 10 - 1.5 * 2),
        ({"Throttle": {"value": 0.5}, "Brake": {"value": 0}}, 10 + 2 * 2),
        ({"Throttle": {"value": 1}, "Brake": {"value": 0}, "Clutch": {"value": 0.75}}, 10 + 1 * 2),
    ],
)
def test_pedals_ask_for_their_share_of_the_vehicles_performance(after, controls, speed):
    assert after(2, ego(10, override(**controls)), settings=IDEAL)["ego"].speed == pytest.approx(speed, abs=0.03)


def test_the_driver_has_a_control_back_when_its_override_is_switched_off(play):
    release = s.act(s.event(override(Brake=None), s.after(3)), actors="ego")
    simulation = play(ego(10, override(Brake={"value": 1})), release, settings=IDEAL)
    simulation.step(3)
    assert simulation.ego.x == pytest.approx(50 + 10**2 / (2 * 6), abs=0.1)
    simulation.step(15)
    assert simulation.ego.speed == pytest.approx(10, abs=0.2)


def test_the_steering_wheel_turns_the_ego_on_the_circle_of_its_tyre_angle(after):
    state = after(1, ego(5, override(SteeringWheel={"value": 1.5})), settings=IDEAL)["ego"]
    assert state.heading == pytest.approx(5 * math.tan(1.5 / 15) / 2.8, rel=0.02)


def test_a_gear_and_the_throttle_back_a_standing_ego(after):
    controls = override(Gear={"AutomaticGear": {"gear": "r"}}, Throttle={"value": 0.25}, Brake={"value": 0})
    assert after(2, ego(0, controls), settings=IDEAL)["ego"].speed == pytest.approx(-2, abs=0.02)


def test_a_pedal_beyond_its_travel_is_refused_on_the_ego_and_does_not_matter_on_another(play, caplog):
    entities = ego(10, override(Throttle={"value": 50}))
    with pytest.raises(SimError, match="its value is 50; expected 0 to 1"):
        play(entities, settings=IDEAL)
    play(entities)
    assert "has no effect on 'ego'" in caplog.text


def controller(label, type="movement", name="", **properties):
    return {
        "name": label,
        "Controller": s.controller(**properties)["Controller"] | {"controllerType": type, "name": name},
    }


def test_an_activation_gives_the_ego_the_controller_that_it_names(play):
    controllers = [controller("lamps", "lighting"), controller("slow", maxSpeed=4), controller("quick", maxSpeed=8)]
    events = [
        s.event(a.activate(objectControllerRef="slow")),
        s.event(a.activate(objectControllerRef="quick", lateral=True, longitudinal=True), s.after(8)),
        s.event(a.activate(objectControllerRef="slow", lateral=False, longitudinal=False), s.after(9)),
    ]
    simulation = play(ego(10, ObjectController=controllers), s.act(*events, actors="ego"), settings=IDEAL)
    simulation.step(8)
    assert simulation.ego.speed == pytest.approx(4, abs=0.1)
    simulation.step(8)
    assert simulation.ego.speed == pytest.approx(8, abs=0.1)


def test_switching_the_lights_controller_on_hands_nothing_over(after):
    controllers = [controller("slow", maxSpeed=4), controller("lamps", "lighting")]
    late = s.act(s.event(a.activate(objectControllerRef="slow"), s.after(100)), actors="ego")
    entities = ego(10, a.activate(lighting=True), a.activate(objectControllerRef="lamps"), ObjectController=controllers)
    assert after(5, entities, late, settings=IDEAL)["ego"].speed == 10


def test_another_entity_switches_between_its_drivers(after):
    controllers = [controller("slow", maxSpeed=4), controller("quick", maxSpeed=8)]
    entities = {"car": ({"Vehicle": CAR, "ObjectController": controllers}, s.teleport(a.at(10)))}
    switch = s.act(s.event(a.activate(objectControllerRef="quick", longitudinal=True), s.after(6)), actors="car")
    assert after(6, entities, switch, settings={"dialect": "tier4"})["car"].speed == pytest.approx(4)
    assert after(12, entities, switch, settings={"dialect": "tier4"})["car"].speed == pytest.approx(8)


def test_a_controller_that_is_never_activated_gets_a_warning_and_an_unknown_one_is_refused(play, caplog):
    controllers = [controller("slow", maxSpeed=4), controller("quick", maxSpeed=8)]
    play(ego(10, ObjectController=controllers), settings=IDEAL)
    assert "no ActivateControllerAction names this one" in caplog.text
    with pytest.raises(SimError, match="no controller 'quik'; did you mean 'quick'"):
        play(ego(10, a.activate(objectControllerRef="quik"), ObjectController=controllers), settings=IDEAL)
