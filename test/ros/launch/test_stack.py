"""A stack in another process: the operator, lockstep and `run --stack`."""

import json
import shlex
import sys

import pytest
from support import scenarios as s
from support.command import alive, read_csv, sim_nodes
from support.data import ROOT
from support.osm import plane

from sim_nodes.ros.launch.stack import started_stack
from sim_nodes.ros.network.domains import isolate
from sim_nodes.simulation.settings import load_settings

STACK = f"{shlex.quote(sys.executable)} {shlex.quote(str(ROOT / 'test/support/stack.py'))}"
ORDER = ["change_to_stop", "initialize", "clear_route", "set_route_points", "change_to_autonomous"]


def state_is(value, name="currentState"):
    return s.by_value("UserDefinedValueCondition", name=f"ego.{name}", rule="equalTo", value=value)


def errand(folder, *events, name="errand.yaml", until=None):
    ego = {"ego": (s.car(isEgo=True), s.teleport(s.world(0, 0)), s.goal(s.world(4, 0.5)))}
    until = until or [state_is("ARRIVED_GOAL")]
    return s.write(folder, ego, s.act(*events, s.succeed(*until), actors="ego"), map=plane(folder, 0.03), name=name)


def run(scenario, stack, *more):
    done = sim_nodes("run", scenario, "--stack", stack, "--profile", "autoware", "--json", "--timeout", 20, *more)
    return json.loads(done.stdout), done


def requests(log):
    return [line.rpartition("/")[2] for line in log.splitlines() if line.startswith("stack: ")]


def test_a_dawdling_stack_gives_one_trace_in_five_lockstep_runs(tmp_path, monkeypatch, capfd):
    until = [state_is("ARRIVED_GOAL"), state_is("PULL_OVER", "currentMinimumRiskManeuverState.behavior")]
    suite = tmp_path / "suite"
    suite.mkdir()
    for n in range(4):
        scenario = errand(suite, name=f"{n}.yaml", until=until)
    files = "--trace", tmp_path / "alone.csv", "--junit", tmp_path / "junit.xml"
    result, done = run(scenario, f"test -f {{map}} && {STACK} --dawdle 0.05 --late", "--lockstep", *files)
    assert (done.returncode, result["verdict"], result["driver"]) == (0, "success", "external"), done.stderr
    assert requests(done.stderr) == [f"{name} done" for name in ORDER]
    assert 'failures="0"' in (tmp_path / "junit.xml").read_text()
    assert 3.5 < read_csv(tmp_path / "alone.csv")["x"][-1] < 4
    assert read_csv(tmp_path / "alone.csv")["y"].min() > -0.1  # Its localiser's estimate is at -5 m.
    assert "initialpose3d is for your localiser" in done.stderr

    # The other four are resets of one graph, beside a stack that is never restarted.
    monkeypatch.setenv("ROS_DOMAIN_ID", "0")
    domain = isolate()
    with started_stack(f"{STACK} --dawdle 0.05", load_settings(None, {}).run):
        words = f"scenario:={suite}", "profile:=autoware", "lockstep:=true", f"trace:={tmp_path}/up.csv"
        done = sim_nodes("up", *words, "real_time_factor:=0", "timeout:=20", ROS_DOMAIN_ID=str(domain))
    assert done.returncode == 0, done.stderr
    assert requests(capfd.readouterr().err) == [f"{name} done" for name in ORDER] * 4
    traces = [path.read_bytes() for path in tmp_path.glob("*.csv")]
    assert (len(traces), len(set(traces))) == (5, 1)


def test_a_jittery_stack_is_engaged_again_after_a_trajectory_and_its_run_replays_without_it(tmp_path):
    shove = s.event(s.trajectory((s.world(1.0, 0), 2.5), domain="relative"), s.after(0.1))
    files = "--record", tmp_path / "run.mcap", "--trace", tmp_path / "live.csv", "--imu", tmp_path / "live.imu"
    result, done = run(errand(tmp_path, shove), f"{STACK} --dawdle 0.05", *files)
    assert result["verdict"] == "success", done.stderr
    assert requests(done.stderr)[-2:] == ["change_to_autonomous done"] * 2
    files = "--trace", tmp_path / "again.csv", "--imu", tmp_path / "again.imu"
    done = sim_nodes("run", "--replay", tmp_path / "run.mcap", "--json", *files)
    assert (json.loads(done.stdout)["reason"], done.returncode) == (result["reason"], 0), done.stderr
    for suffix in ("csv", "imu"):
        assert (tmp_path / f"again.{suffix}").read_bytes() == (tmp_path / f"live.{suffix}").read_bytes()


def test_a_stack_without_services_gets_a_topic_and_its_silence_ends_the_run(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {stack_timeout: 1.5, operator: topic}}")
    stack = f"{STACK} --no-services --wall-stamps --commands 30"
    result, done = run(errand(tmp_path), stack, "--lockstep", "--config", tmp_path / "config.yaml")
    assert (done.returncode, result["verdict"]) == (2, "error")
    assert "the stack sent no command" in result["reason"]
    assert result["ego_distance"] > 0.1
    assert "use_sim_time:=true" in done.stderr


def test_a_stack_that_never_comes_is_waited_for_by_name_and_cleaned_up(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {engage_timeout: 2.5}}")
    daemon = f"setsid sh -c 'echo $$ > {tmp_path}/pid; exec env --default-signal sleep 1000' &"
    result, done = run(errand(tmp_path), daemon, "--config", tmp_path / "config.yaml")
    assert (result["verdict"], result["sim_time"]) == ("error", 0)
    assert "engage_timeout" in result["reason"]
    assert "waiting for the stack: api/routing/set_route_points" in done.stderr
    assert not alive((tmp_path / "pid").read_text().strip())


@pytest.mark.parametrize(
    ("stack", "verdict", "reason"),
    [("exit 7", "error", "the stack exited with status 7"), ("sleep 99", "timeout", "wall")],
)
def test_a_stack_that_crashes_or_hangs_is_a_verdict(tmp_path, stack, verdict, reason):
    result, _ = run(errand(tmp_path), stack, "--wall-timeout", 1)
    assert result["verdict"] == verdict
    assert reason in result["reason"]


def test_the_stack_gets_its_map_as_text_and_a_domain_of_the_range(tmp_path):
    folder = tmp_path / "my p$(touch MARK)q"
    folder.mkdir()
    stack = f'cd {tmp_path}; echo "{{map_dir}}" $ROS_DOMAIN_ID > heard; exit 3'
    run(errand(tmp_path), stack, "--map", plane(folder, 0.03), "--domains", "17-19")
    path, _, domain = (tmp_path / "heard").read_text().rpartition(" ")
    assert path == str(folder)
    assert int(domain) in range(17, 20)
    assert not (tmp_path / "MARK").exists()


def test_a_stack_that_engages_and_never_commands_does_not_pass_by_standing_still(tmp_path):
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {engage_timeout: 4}}")
    result, _ = run(
        errand(tmp_path, until=[s.after(0.5)]), f"{STACK} --commands 0", "--config", tmp_path / "config.yaml"
    )
    assert (result["verdict"], result["sim_time"]) == ("error", 0)
    assert "(engage_timeout)" in result["reason"]
