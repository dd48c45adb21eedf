"""Users' controllers: the example against Gipps's closed form, and what every controller is told and may answer."""

import json
import math
import textwrap

import pytest
from support import asam
from support import scenarios as s
from support.data import ROOT

from sim_nodes import SimError, Simulation

GIPPS = ROOT / "examples/plugins/cautious_driver.py"
EXAMPLE = GIPPS.with_suffix(".yaml")
both_dialects = pytest.mark.parametrize("dialect", ["asam", "tier4"])


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return asam.write_map(tmp_path_factory.mktemp("roads"))


@pytest.fixture
def play(tmp_path, roads):
    def play(entities, *events, plugins=GIPPS, **settings):
        acts = [s.act(*events, actors="a")] if events else []
        return s.play(tmp_path, entities, *acts, map=roads, settings={"plugins": plugins, "step": 0.05, **settings})

    return play


def named(name, **properties):
    return {"Controller": s.controller(**properties)["Controller"] | {"name": name}}


def driven(name, where, speed, *more, **properties):
    return s.car() | {"ObjectController": named(name, **properties)}, s.teleport(where), s.speed(speed), *more


def assign(name):
    return asam.nest("ControllerAction/AssignControllerAction", named(name))


def plugin(folder, body, name="mine"):
    """Write a controller whose `decide` has this body."""
    head = f"""
        from sim_nodes.plugins import Controller, ControllerOutput as Output

        class Mine(Controller):
            name = "{name}"

            def decide(self, entities, world):
    """
    path = folder / "mine.py"
    path.write_text(textwrap.dedent(head) + textwrap.indent(textwrap.dedent(body), " " * 8))
    return path


def gap(simulation, behind, ahead):
    return simulation.entities[ahead].x - simulation.entities[behind].x - simulation.bounds(ahead).size[0]


@both_dialects
@pytest.mark.parametrize(("speed", "reaction_time"), [(3.0, 0.8), (6.0, 0.5), (5.0, 1.5)])
def test_a_platoon_settles_at_gippss_equilibrium_gap(play, dialect, speed, reaction_time):
    cars = {
        "leader": asam.car(asam.at(60), speed),
        "a": driven("cautious_driver", asam.at(30), 8),
        "b": driven("cautious_driver", asam.at(5), 8),
    }
    simulation = play(cars, dialect=dialect, cautious_reaction_time=reaction_time)
    simulation.step(38)
    expected = 2.0 + 1.5 * speed * reaction_time
    assert [gap(simulation, "a", "leader"), gap(simulation, "b", "a")] == pytest.approx([expected] * 2, abs=0.01)
    assert simulation.entities["b"].speed == pytest.approx(speed, abs=0.01)
    assert simulation.measures["collisions"] == 0


def test_the_example_passes_with_its_plugin_and_fails_with_a_warning_without(caplog):
    assert Simulation(scenario=EXAMPLE, plugins=GIPPS).run() == "success"
    assert not caplog.text
    assert Simulation(scenario=EXAMPLE).run() == "failure"
    assert "the controller 'cautious_driver' is unknown" in caplog.text
    assert "`plugins`" in caplog.text


def test_a_snapshot_restores_the_controllers_state():
    simulation = Simulation(scenario=EXAMPLE, plugins=GIPPS)
    simulation.step(2.1)  # The driver is between two decisions.
    snapshot = simulation.snapshot()
    future = s.history(simulation, "car", 3)
    simulation.restore(snapshot)
    assert s.history(simulation, "car", 3) == future
    assert future[-1].speed != future[0].speed


@both_dialects
def test_speed_actions_lane_changes_and_routes_work_with_it(play, dialect):
    events = [
        s.event(s.speed(9, "linear", "rate", 1), s.after(1), name="faster"),
        s.event(s.lane_change({"entityRef": "a", "value": -1}, "cubic", "time", 3), s.state("faster", "completeState")),
        s.event(s.goal(asam.at(300, lane=-1)), s.after(20)),
    ]
    simulation = play({"a": driven("cautious_driver", asam.at(10), 5)}, *events, dialect=dialect)
    simulation.step(19)
    assert simulation.entities["a"].speed == pytest.approx(9, abs=0.01)
    assert simulation.entities["a"].lane_position.lane.endswith("-2")
    simulation.step(10)
    assert simulation.entities["a"].lane_position.lane.endswith("-1")
    assert simulation.measures["lane_changes"] == 2


@both_dialects
def test_an_action_hands_an_entity_to_it_and_takes_it_back(play, tmp_path, dialect):
    events = [
        s.event(assign("mine"), s.after(1)),
        s.event(asam.profile("position", (8, 1)), s.after(2)),
        s.event(assign(""), s.after(5)),
        s.event(s.speed(3), s.after(6)),
    ]
    half = plugin(tmp_path, "return [Output(speed=entity.target_speed / 2) for entity in entities]")
    simulation = play({"a": asam.car(asam.at(10), 10)}, *events, plugins=half, dialect=dialect)
    states = s.history(simulation, "a", 7)
    assert [states[round(time / 0.05)].speed for time in (0.9, 1.9, 4.9, 6.9)] == pytest.approx([10, 5, 4, 3])
    assert states[-1].x - states[0].x == pytest.approx(sum(state.speed for state in states[1:]) * 0.05, abs=0.3)


def test_a_trajectory_goes_before_it_even_if_the_entity_began_under_direct_control(play, tmp_path):
    path = asam.polyline((asam.at(40), 5), (asam.at(60), 10))
    events = s.event(assign("mine"), s.after(1)), s.event(asam.follow(path, "absolute"), s.after(2))
    steady = plugin(tmp_path, "return [Output(speed=5.0) for _ in entities]")
    simulation = play({"a": asam.car(asam.at(10), 5)}, *events, plugins=steady)
    states = s.history(simulation, "a", 10)
    assert states[-1].x == pytest.approx(60, abs=0.05)
    assert max(state.speed for state in states) < 10


def test_it_is_told_of_its_limits_the_others_and_the_signals(play, tmp_path):
    body = f"""
        import json, pathlib
        me = entities[0]
        told = [*me.leader, me.max_speed, world.entities["b"].speed, world.signals["light"]]
        pathlib.Path({str(tmp_path / "told.json")!r}).write_text(json.dumps(told))
        return [Output(acceleration=0)]
    """
    cars = {"a": driven("mine", asam.at(10), 5, maxSpeed=7), "b": asam.car(asam.at(110), 2)}
    simulation = play(cars, plugins=plugin(tmp_path, body))
    simulation.step()
    free_space = 100 - simulation.bounds("b").size[0]
    assert json.loads((tmp_path / "told.json").read_text()) == pytest.approx(["b", free_space, 2, 7, 2, "dark"])


def test_it_is_told_where_to_stop_for_a_red_light(play):
    state = {"name": "light", "state": "on;off;off"}
    red = asam.nest("GlobalAction/InfrastructureAction/TrafficSignalAction/TrafficSignalStateAction", state)
    simulation = play({"a": driven("cautious_driver", asam.at(200), 10)}, s.event(red))
    simulation.step(30)
    bounds = simulation.bounds("a")
    assert simulation.entities["a"].x + bounds.centre[0] + bounds.size[0] / 2 == pytest.approx(300 - 2, abs=0.05)


def test_its_answer_is_held_to_the_limits_and_braking_ends_at_rest(play, tmp_path):
    wild = plugin(tmp_path, "return [Output(acceleration=99 if world.time < 4 else -99)]")
    car = driven("mine", asam.at(10), 0, maxSpeed=6, maxAcceleration=2, maxDeceleration=3)
    states = s.history(play({"a": car}, plugins=wild), "a", 8)
    assert [states[round(time / 0.05)].speed for time in (1, 3.5, 5, 8)] == pytest.approx([2, 6, 3, 0])
    assert states[-1].x - 10 == pytest.approx(6**2 / (2 * 2) + 6 + 6**2 / (2 * 3))


def test_a_lateral_speed_takes_it_to_the_next_lane(play, tmp_path):
    body = "return [Output(acceleration=0, lateral_speed=-1.0 if world.time < 3.5 - 1e-9 else 0.0)]"
    simulation = play({"a": driven("mine", asam.at(10), 10)}, plugins=plugin(tmp_path, body))
    states = s.history(simulation, "a", 5)
    assert states[20].y - states[0].y == pytest.approx(-1)
    assert states[20].heading == pytest.approx(-math.asin(1 / 10))
    assert states[-1].y - states[0].y == pytest.approx(-3.5)
    assert states[-1].lane_position.lane.endswith("-2")
    assert abs(states[-1].lane_position.offset) < 1
    assert simulation.measures["lane_changes"] == 1


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("return [Output(acceleration=float('nan'))]", "for 'a'; expected finite numbers"),
        ("return [Output(speed=1, lateral_speed=float('inf'))]", "expected finite numbers"),
        ("return [Output(speed='fast')]", "expected finite numbers"),
        ("return [Output()]", "either an acceleration or a speed"),
        ("return [Output(1.0, 1.0)]", "either an acceleration or a speed"),
        ("return []", "returned 0 outputs for 1 entities"),
        ("return [1.0]", "expected a ControllerOutput"),
        ("return Output(1.0)", "expected a list"),
        ("pass", "returned None"),
        ("return 1 / 0", "ZeroDivisionError: division by zero"),
    ],
)
def test_a_bad_answer_ends_the_run_with_an_error_that_names_it(play, tmp_path, body, problem):
    simulation = play({"a": driven("mine", asam.at(10), 5)}, plugins=plugin(tmp_path, body))
    assert simulation.run() == "error"
    assert "the controller 'mine'" in simulation.reason
    assert problem in simulation.reason


@both_dialects
def test_it_cannot_drive_the_ego(play, dialect):
    with pytest.raises(SimError, match="'cautious_driver' cannot drive the ego"):
        play({"a": driven("cautious_driver", asam.at(10), 5)}, ego="a", dialect=dialect)
    with pytest.raises(SimError, match="'cautious_driver' cannot drive the ego"):
        play({"a": asam.car(asam.at(10), 5)}, s.event(assign("cautious_driver")), ego="a", dialect=dialect)


def test_it_may_be_activated_in_init_but_never_switched_off(play):
    both = asam.activate(lateral=True, longitudinal=True)
    simulation = play({"a": driven("cautious_driver", asam.at(10), 5, both), "b": asam.car(asam.at(50), 0)})
    simulation.step(20)
    assert gap(simulation, "a", "b") == pytest.approx(2, abs=0.05)
    with pytest.raises(SimError, match="active once it is assigned"):
        play({"a": driven("cautious_driver", asam.at(10), 5)}, s.event(both, s.after(1)))
    simulation = play({"a": driven("cautious_driver", asam.at(10), 5, asam.activate(lateral=False))})
    assert simulation.run() == "error"
    assert "cannot be switched off" in simulation.reason


def test_it_cannot_take_the_name_of_one_of_ours(play, tmp_path):
    with pytest.raises(SimError, match="two of the controller 'idm'"):
        play({"a": driven("idm", asam.at(10), 5)}, plugins=plugin(tmp_path, "pass", name="idm"))


def test_tier4s_driver_can_be_named_in_the_asam_dialect(play):
    cars = {"a": driven("tier4", asam.at(10), 10), "b": asam.car(asam.at(100), 0)}
    simulation = play(cars, dialect="asam")
    simulation.step(20)
    assert simulation.entities["a"].speed == 0
    assert gap(simulation, "a", "b") > 0
