"""Commands and conditions that users write, on a straight road along x."""

import re
import subprocess
import sys

import pytest
from pytest import approx
from support import asam as a
from support import scenarios as s
from support.asam import at, car
from support.data import ROOT

from sim_nodes import SimError, Simulation

TAILGATING = ROOT / "examples/plugins/tailgating.py"
OWN = """
import sys

import numpy as np

from sim_nodes.plugins import Command, Condition


class Accelerate(Command):
    name = "accelerate"

    def __init__(self, call, entity, rate, seconds="2"):
        self.entity = call.entity(entity)
        self.rate = call.number(rate)
        self.seconds = call.number(seconds, low=0)

    def start(self, run):
        self.began = run.time
        self.first_speed = run.entity(self.entity).speed

    def advance(self, run):
        elapsed = run.time - self.began
        run.set_speed(self.entity, self.first_speed + self.rate * elapsed)
        return elapsed >= self.seconds

    def stop(self, run):
        run.log(f"stopped at {run.time}, with {list(run.entities)} and the ego {run.ego and run.ego.name}")


class Judge(Command):
    name = "judge"

    def __init__(self, call, verdict):
        self.verdict = verdict

    def start(self, run):
        run.end(self.verdict, f"laps = {run.parameter('laps')}")
        run.end("success")


class CountLap(Command):
    name = "countLap"

    def __init__(self, call):
        self.calls = 0

    def start(self, run):
        self.calls += 1
        run.set_parameter("laps", self.calls)


class Do(Command):
    name = "do"

    def __init__(self, call, what):
        self.what = what
        if what == "early":
            raise KeyError("not there")

    def start(self, run):
        if self.what == "divide":
            return 1 / 0
        if self.what == "quit":
            sys.exit(0)
        if self.what == "ghost":
            run.entity("aa")
        if self.what == "nan":
            run.set_speed("a", float("nan"))
        if self.what == "half":
            run.set_parameter("laps", 0.5)


class LaneOf(Condition):
    name = "lane"
    of_entity = True
    value_type = str

    def __init__(self, call, entity):
        self.entity = entity

    def value(self, run):
        return run.entity(self.entity).lane_position.lane


class IsPast(Condition):
    name = "isPast"
    value_type = bool

    def __init__(self, call, entity, x):
        self.entity = entity
        self.x = call.number(x)

    def value(self, run):
        return np.float64(run.entity(self.entity).x) > self.x


class Forgetful(Condition):
    name = "forgetful"

    def value(self, run):
        pass


class Late(Forgetful):
    name = "late"

    def update(self, run):
        assert run.time < 1, "too late"

    def value(self, run):
        return 0
"""
ONE_CAR = {"a": car(at(0), 10)}
CLOSING = {"a": car(at(0), 20), "b": car(at(40), 15), "beside": car(at(10, -2), 20)}
# The free space of 40 m less both overhangs shrinks at 5 m/s.
FIRST_GAP = 40 - s.NOSE - s.TAIL


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return a.write_map(tmp_path_factory.mktemp("roads"))


@pytest.fixture
def play(tmp_path, roads):
    (tmp_path / "own.py").write_text(OWN)
    laps = {"name": "laps", "parameterType": "int", "value": 0}

    def start(*content, **settings):
        settings = {"plugins": f"{TAILGATING}; {tmp_path / 'own.py'}", "timeout": 8, **settings}
        return s.play(tmp_path, *content, map=roads, parameters=[laps], settings=settings)

    return start


def value(name, rule, value):
    return s.by_value("UserDefinedValueCondition", name=name, rule=rule, value=value)


def commands(*texts):
    return s.act(*(s.event(s.command(text)) for text in texts))


@pytest.mark.parametrize("headway", [1.0, 1.5])
def test_tailgating_counts_from_when_the_gap_is_less_than_the_headway(play, headway):
    ends = s.act(s.succeed(value("TimeTailgating(a)", "greaterThan", 2)))
    simulation = play(CLOSING, ends, tailgating_headway=headway)
    assert s.ends_at(simulation) == approx((FIRST_GAP - 20 * headway) / 5 + 2, abs=0.011)
    assert "TimeTailgating(a) = 2" in simulation.reason


def test_a_condition_keeps_count_while_no_trigger_listens(play):
    late = s.act(s.succeed(value("TimeTailgating(a)", "greaterThan", 1)), StartTrigger=s.trigger(s.after(5)))
    assert s.ends_at(play(CLOSING, late)) == 5


def test_a_snapshot_restores_a_conditions_state(play):
    simulation = play(CLOSING, s.act(s.succeed(value("TimeTailgating(a)", "greaterThan", 2))))
    simulation.step(4)
    snapshot = simulation.snapshot()
    first = s.ends_at(simulation), simulation.reason
    simulation.restore(snapshot)
    assert (s.ends_at(simulation), simulation.reason) == first
    assert first[0] == approx((FIRST_GAP - 20) / 5 + 2, abs=0.011)


@pytest.mark.parametrize(("headway", "verdict"), [(1, "success"), (4, "failure")])
def test_the_example_scenario_is_judged_by_its_plug_in(headway, verdict):
    simulation = Simulation(scenario=TAILGATING.with_suffix(".yaml"), plugins=TAILGATING, tailgating_headway=headway)
    assert simulation.run() == verdict


def test_a_value_may_be_text_or_a_boolean(play):
    assert s.ends_at(play(ONE_CAR, s.act(s.succeed(value("isPast(a, 25.05)", "equalTo", "true"))))) == 2.51
    change = s.event(s.lane_change("-2", "step", "time", 0), s.after(1))
    assert s.ends_at(play(ONE_CAR, s.act(change, s.succeed(value("a.lane", "equalTo", "1/0/-2")), actors="a"))) == 1


@pytest.mark.parametrize(
    ("condition", "problem"),
    [
        (value("TimeTailgatin(a)", "greaterThan", 1), "`plugins`; did you mean 'TimeTailgating'"),
        (value("a.lan", "equalTo", 1), "did you mean 'a.lane'"),
        (value("TimeTailgating", "greaterThan", 1), r"expected TimeTailgating\(entity\)"),
        (value("TimeTailgating(aa)", "greaterThan", 1), "there is no entity 'aa'"),
        (value("TimeTailgating(a)", "greaterThan", "long"), "expected a number"),
        (value("isPast(a, 1)", "equalTo", "yes"), "expected true or false"),
        (value("forgetful(a)", "equalTo", 1), r"expected forgetful\(\)"),
    ],
)
def test_a_wrong_condition_is_refused_on_loading(play, condition, problem):
    with pytest.raises(SimError, match=rf"scenario\.yaml:\d+: .*{problem}"):
        play(ONE_CAR, s.act(s.succeed(condition)))


def test_a_scenario_does_not_bring_its_own_plug_ins():
    with pytest.raises(SimError, match=r"tailgating\.yaml:\d+: .*no value 'TimeTailgating\(ego\)'.*`plugins`"):
        Simulation(scenario=TAILGATING.with_suffix(".yaml"))


@pytest.mark.parametrize(
    ("name", "time", "problem"),
    [
        ("forgetful", 0, "failed: its value is None, but its value_type is float"),
        ("late", 1, r"failed at .*own\.py:\d+: AssertionError: too late"),
    ],
)
def test_a_condition_that_fails_ends_the_run_in_error(play, name, time, problem):
    simulation = play(ONE_CAR, s.act(s.succeed(value(name, "greaterThan", 1))))
    assert (simulation.run(), simulation.time) == ("error", time)
    assert re.search(rf"yaml:\d+: UserDefinedValueCondition: the condition '{name}' {problem}", simulation.reason)


@pytest.mark.parametrize("dialect", ["asam", "tier4"])
def test_a_command_may_take_time_and_set_speeds(play, dialect):
    act = s.act(s.event(s.command("accelerate(a, 1.5)"), name="it"), s.succeed(s.state("it", "completeState")))
    simulation = play(ONE_CAR, act, dialect=dialect)
    assert s.ends_at(simulation) == 2
    car = simulation.entities["a"]
    assert (car.speed, car.x) == approx((10 + 1.5 * 2, 10 * 2 + 1.5 * 2**2 / 2), abs=0.02)


def test_a_commands_speed_overrides_a_speed_action(play):
    slowing = s.event(s.speed(0, "linear", "time", 5))
    simulation = play(ONE_CAR, s.act(slowing, s.event(s.command("accelerate(a, 0, 0)"), s.after(1)), actors="a"))
    simulation.step(3)
    assert simulation.entities["a"].speed == approx(8)


def test_a_command_is_told_that_it_is_stopped(play, caplog):
    caplog.set_level("INFO")
    simulation = play(ONE_CAR, s.act(s.event(s.command("accelerate(a, 1)")), StopTrigger=s.trigger(s.after(1))))
    simulation.step(3)
    assert simulation.entities["a"].speed == approx(11, abs=0.011)
    assert "stopped at 1.0, with ['a'] and the ego None" in caplog.text


def test_a_command_sees_the_ego_and_only_entities_that_are_present(play, caplog):
    caplog.set_level("INFO")
    act = s.act(s.event(s.command("accelerate(b, 0)")), StopTrigger=s.trigger(s.after(0.5)))
    play({"b": car(at(50), 10), "absent": (s.car(),), **ONE_CAR}, act, ego="a").step(1)
    assert "with ['a', 'b'] and the ego a" in caplog.text


def test_a_command_keeps_its_state_and_its_first_verdict_stands(play):
    enough = s.by_value("ParameterCondition", parameterRef="laps", rule="equalTo", value=3)
    events = s.event(s.command("countLap"), times=5), s.event(s.command("judge(failure)"), enough, name="end")
    moving = s.by_entity("a", "SpeedCondition", rule="greaterThan", value=0)
    simulation = play(ONE_CAR, s.act(*events, select=True, StartTrigger=s.trigger(moving)))
    simulation.step()
    snapshot = simulation.snapshot()
    for _ in range(2):
        simulation.restore(snapshot)
        assert (simulation.run(), simulation.time) == ("failure", 0.02)
        assert simulation.reason.startswith("judge at ")
        assert "(laps = 3) in event 'end'" in simulation.reason


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("do(divide)", "ZeroDivisionError: division by zero"),
        ("do(quit)", "SystemExit: 0"),
        ("do(ghost)", "there is no entity 'aa'; did you mean 'a'?"),
        ("do(nan)", "the speed is nan"),
        ("do(half)", "'0.5' is not a whole number"),
        ("judge(passed)", "expected 'success' or 'failure'"),
    ],
)
def test_a_command_that_fails_ends_the_run_in_error_with_both_places(play, tmp_path, text, problem):
    simulation = play(ONE_CAR, commands(text, "exitSuccess"))
    assert simulation.run() == "error"
    lines = (tmp_path / "scenario.yaml").read_text().splitlines()
    line = next(n for n, content in enumerate(lines, 1) if "CustomCommandAction" in content)
    assert f"scenario.yaml:{line}: CustomCommandAction: the command '{text.partition('(')[0]}'" in simulation.reason
    assert problem in simulation.reason
    assert "own.py:" in simulation.reason


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("acelerate(a, 1)", "did you mean 'accelerate'"),
        ("accelerate a 1", "did you mean 'accelerate'"),
        ("accelerate(a)", r"expected accelerate\(entity, rate, \[seconds\]\)"),
        ("accelerate(a, fast)", "got 'fast' in accelerate"),
        ("do(early)", r"the command 'do' failed at .*own\.py:\d+: KeyError: 'not there'"),
    ],
)
def test_a_wrong_command_is_refused_on_loading(play, text, problem):
    with pytest.raises(SimError, match=rf"scenario\.yaml:\d+: .*{problem}"):
        play(ONE_CAR, commands(text))


def test_a_plug_in_cannot_take_the_name_of_a_built_in_command(play, tmp_path):
    rival = tmp_path / "rival.py"
    rival.write_text("from sim_nodes.plugins import Command\nclass Lenient(Command):\n    name = 'exitFailure'\n")
    with pytest.raises(SimError, match="two of the command 'exitFailure'"):
        play(ONE_CAR, commands("exitFailure"), plugins=rival)


def test_the_base_classes_load_no_compiler():
    code = "import sys, sim_nodes.scenario.plugin; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
