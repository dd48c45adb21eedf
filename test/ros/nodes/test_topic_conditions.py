"""Conditions on topics, faults and requests to cooperate, with a stack in another process."""

import json
import os
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from support import scenarios as s
from support.command import sim_nodes
from support.data import ROOT
from support.osm import plane

from sim_nodes.messages.layouts import interface
from sim_nodes.ros.launch.stack import started_stack
from sim_nodes.ros.network.domains import isolate
from sim_nodes.ros.nodes.poses import nanoseconds
from sim_nodes.simulation.settings import load_settings

STACK = f"{shlex.quote(sys.executable)} {shlex.quote(str(ROOT / 'test/support/topic_stack.py'))}"
PERMISSION = "featureIdentifiersRequiringExternalPermissionForAutonomousDecisions"
APPROVE = "RequestToCooperateCommandAction@v1({}, ACTIVATE)"


def topic(name, rule, value):
    return s.by_value("UserDefinedValueCondition", name=name, rule=rule, value=value)


def do(command, *conditions):
    return s.event(s.command(command), *conditions)


def scenario(folder, name, *events, **properties):
    ego = {"ego": (s.car(isEgo=True, **properties), s.teleport(s.world(0, 0)), s.goal(s.world(30, 0)))}
    folder.mkdir(exist_ok=True)
    return s.write(folder, ego, s.act(*events, actors="ego"), map=plane(folder.parent, 0), name=f"{name}.yaml")


def messages(path):
    found = {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            found.setdefault(channel.topic, []).append((message.log_time, schema.name, message.data))
    return found


def decoded(rows):
    return [deserialize_message(data, interface(type)) for _, type, data in rows]


def said(log):
    return re.findall(r"^stack: (.*)", log, re.M)


@pytest.fixture(scope="module")
def dialogue(tmp_path_factory):
    """Each step of the scenario waits for the stack's answer to the one before."""
    folder = tmp_path_factory.mktemp("dialogue")
    spike = topic("/planner/jerk", "greaterThan", 5)
    path = scenario(
        folder / "scenario",
        "dialogue",
        do("FaultInjectionAction(hot, slow)", s.after(0.1), topic("/test/ready", "equalTo", True)),
        do("FaultInjectionAction@v2(WARNING, jolt)", topic("/test/faults", "equalTo", "hot:2 slow:2")),
        do(APPROVE.format("CROSSWALK"), spike),
        do(APPROVE.format("CROSSWALK"), spike),
        do("exitFailure", topic("/planner/jerk", "lessThan", 0.1)),
        s.succeed(
            topic("/test/approved.data[-1]", "equalTo", 5),
            topic("/api/external/get/rtc_status.statuses[1].finish_distance", "lessThan", -20),
        ),
        **{PERMISSION: "CROSSWALK, TRAFFIC_LIGHT"},
    )

    def run(dawdle, *more):
        done = sim_nodes("run", path, "--stack", f"{STACK} {dawdle}", "--lockstep", "--json", "--timeout", 3, *more)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    result, log = run(0, "--record", folder / "run.mcap")
    return run, result, log, folder / "run.mcap"


def test_a_stack_gets_faults_and_permissions_in_order_and_its_topics_decide_the_run(dialogue):
    _, result, log, _ = dialogue
    assert result["verdict"] == "success"
    assert "/test/approved.data[-1] = 5 (equalTo 5)" in result["reason"]
    modes = ["auto mode False for 10", "auto mode False for 7"]
    faults = ["faults hot:2 slow:2", "faults jolt:1"]
    assert said(log) == [*modes, "goal", *faults, "command 1 for 4", "command 1 for 5"]


def test_in_lockstep_a_slow_stack_gives_the_verdict_at_the_same_tick(dialogue):
    run, result, _, _ = dialogue
    slow, _ = run(0.05)
    assert (slow["steps"], slow["ego_distance"]) == (result["steps"], result["ego_distance"])


def test_the_bag_holds_commands_faults_and_values_and_its_replay_keeps_them(dialogue, tmp_path):
    _, result, _, bag = dialogue
    live = messages(bag)
    commands = decoded(live["/control_cmd"])
    assert {command.longitudinal.acceleration for command in commands} == {1.0}
    # Each control period has its command, whose stamp is on the bag's clock.
    periods = range(0, result["steps"] * 10**7, 3 * 10**7)
    assert sorted({nanoseconds(command.stamp) for command in commands})[: len(periods)] == list(periods)
    assert {gear.command for gear in decoded(live["/gear_cmd"])} == {2}
    faults = [[(f.name, f.level) for f in m.fault_injection_events] for m in decoded(live["/simulation/events"])]
    assert faults == [[("hot", 2), ("slow", 2)], [("jolt", 1)]]
    assert [jerk.data for jerk in decoded(live["/planner/jerk"])].count(9) == 1

    done = sim_nodes("run", "--replay", bag, "--json", "--record", tmp_path / "again.mcap")
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (0, result["reason"]), done.stderr
    again = messages(tmp_path / "again.mcap")
    for name in ("/control_cmd", "/gear_cmd", "/simulation/events", "/planner/jerk", "/test/faults", "/test/ready"):
        assert again[name] == live[name], name


def test_what_cannot_be_read_or_delivered_is_never_green(tmp_path, monkeypatch):
    def guard(name):
        return [do("exitFailure", topic(name, "greaterThan", 5))]

    last = s.after(0.3)
    cases = {
        r"topic_silent at .*/planner/jrek had no value": guard("/planner/jrek"),
        r"has no field 'dat'; did you mean 'data'": guard("/test/approved.dat[0]"),
        r"is the text '\w+', which cannot be greaterThan '5'": guard("/test/faults"),
        r"needs the type lifecycle_msgs/msg/State, which is not installed": guard("/test/lifecycle.id"),
        r"has no module 'CROSWALK'; did you mean 'CROSSWALK'": [do(APPROVE.format("CROSWALK"), s.after(100))],
        r"ACTIVATE for BLIND_SPOT was not delivered: .* a request on": [do(APPROVE.format("BLIND_SPOT"), s.after(0.1))],
        r"ACTIVATE for TRAFFIC_LIGHT was not delivered: .* refuses": [do(APPROVE.format("TRAFFIC_LIGHT"), last)],
        # The second is sent in the tick in which the scenario succeeds.
        r"the fault lost \(ERROR\) was not delivered": [
            do("FaultInjectionAction(deaf)"),
            do("FaultInjectionAction@v1(lost)", last),
        ],
    }
    for n, events in enumerate(cases.values()):
        scenario(tmp_path / "suite", n, *events, s.succeed(last))
    # This empty package hides the real one from the simulator alone.
    (tmp_path / "hidden/lifecycle_msgs").mkdir(parents=True)
    (tmp_path / "hidden/lifecycle_msgs/__init__.py").touch()
    path = os.pathsep.join([str(tmp_path / "hidden"), *sys.path])
    monkeypatch.setenv("ROS_DOMAIN_ID", "0")
    domain = isolate()
    with started_stack(STACK, load_settings(None, {}).run):
        words = f"scenario:={tmp_path}/suite", "driver:=external", "operator:=topic", "stack_timeout:=1"
        done = sim_nodes("up", *words, f"junit:={tmp_path}/junit.xml", ROS_DOMAIN_ID=str(domain), PYTHONPATH=path)
    assert done.returncode != 0
    runs = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    for expected, run in zip(cases, runs, strict=True):
        problem = run.find("failure" if "topic_silent" in expected else "error")
        assert problem is not None, (expected, done.stderr)
        assert re.search(expected, problem.get("message")), done.stderr


@pytest.mark.parametrize(("bound", "verdict"), [(5, "success"), (1, "failure")])
def test_a_stack_that_only_publishes_needs_no_ego(tmp_path, bound, verdict):
    publisher = tmp_path / "publisher.py"
    publisher.write_text(
        "import time, rclpy\n"
        "from std_msgs.msg import Float64\n"
        "time.sleep(3)\n"
        "rclpy.init()\n"
        "node = rclpy.create_node('stack')\n"
        "error = node.create_publisher(Float64, '/error', 1)\n"
        "node.create_timer(0.01, lambda: error.publish(Float64(data=2.0)))\n"
        "rclpy.spin(node)\n"
    )
    events = do("exitFailure", topic("/error", "greaterThan", bound)), s.succeed(s.after(0.3))
    walker = {"walker": (s.pedestrian(), s.teleport(s.world(0, 0)))}
    path = s.write(tmp_path, walker, s.act(*events), map=plane(tmp_path, 0))
    stack = shlex.join([sys.executable, str(publisher)])
    for words in ((path, "--stack", stack, "--record"), ("--replay",)):
        done = sim_nodes("run", "--json", *words, tmp_path / "run.mcap")
        result = json.loads(done.stdout)
        assert (result["verdict"], result["violations"]) == (verdict, []), done.stderr
