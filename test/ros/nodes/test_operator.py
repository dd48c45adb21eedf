"""The operator, with a stack that has Autoware Core's services and habits."""

import json
import shlex
import sys

from support import scenarios as s
from support.command import read_csv, sim_nodes
from support.data import ROOT

CORE = shlex.join([sys.executable, str(ROOT / "test/support/core_stack.py")])


def state_is(name, value):
    return s.by_value("UserDefinedValueCondition", name=f"ego.{name}", rule="equalTo", value=value)


def run(folder, stack_options, until, *more, **scenario):
    """The goal is 4 m ahead, on the next lanelet."""
    ego = s.car(isEgo=True, maxSpeed=1.5), s.teleport(s.lane(400, 22)), s.goal(s.lane(100, 2))
    path = s.write(folder, {"ego": ego}, s.act(s.succeed(*until)), **scenario)
    words = "--profile", "autoware", "--json", "--timeout", 15, *more
    done = sim_nodes("run", path, "--stack", f"{CORE} {stack_options}", *words)
    return json.loads(done.stdout), done.stderr


def test_a_slow_core_is_engaged_and_given_the_scenarios_options(tmp_path):
    names = "RoutingAction__allow_goal_modification", "RoutingAction__use_lane_ids_for_routing"
    parameters = [{"name": name, "parameterType": "boolean", "value": True} for name in names]
    until = [
        state_is("currentState", "ARRIVED_GOAL"),
        state_is("currentMinimumRiskManeuverState.behavior", "COMFORTABLE_STOP"),
    ]
    trace = tmp_path / "trace.csv"
    result, log = run(tmp_path, "--services-after 3 --route-takes 10", until, "--trace", trace, parameters=parameters)
    assert result["verdict"] == "success", log
    said = [line.removeprefix("stack: ") for line in log.splitlines() if line.startswith("stack: ")]
    assert said == ["mode 1", "route [('lane', 400), ('lane', 100)] True", "mode 2"]
    assert 1.2 < read_csv(trace)["speed"].max() < 1.6  # Without the limit, it reaches 3 m/s.
    assert "no gear" not in log
    assert "has no effect" not in log
    assert "motion_publish_mode" not in log


def test_a_missing_gear_an_unheard_speed_limit_and_a_second_state_are_explained(tmp_path):
    result, log = run(tmp_path, "--misfit", [s.after(1.5)], "--lockstep")
    assert result["ego_distance"] == 0
    assert "stack: route [] False" in log
    assert log.count("no gear has come on control/command/gear_cmd") == 1
    assert "the ego's maxSpeed has no effect" in log
    assert "set motion_publish_mode to pose_only" in log


def test_a_core_without_its_command_gate_is_told_how_to_start_it(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {engage_timeout: 3}}")
    result, _ = run(tmp_path, "--no-gate", [s.after(1)], "--config", tmp_path / "config.yaml")
    assert result["verdict"] == "error"
    assert "launch_command_gate:=true" in result["reason"]
