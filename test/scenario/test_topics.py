"""Conditions on topics and commands for a stack, fed with values as a replay feeds them."""

import pytest
from support import scenarios as s

from sim_nodes.core.errors import SimError
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.run import local_run
from sim_nodes.simulation.settings import load_settings

EGO = {"ego": (s.car(isEgo=True), s.teleport(s.lane(102, 5)))}
PERMISSION = "featureIdentifiersRequiringExternalPermissionForAutonomousDecisions"


def topic(rule, value, name="/t"):
    return s.by_value("UserDefinedValueCondition", name=name, rule=rule, value=value)


def guard(*conditions):
    return s.event(s.command("exitFailure"), *conditions)


def started(folder, *acts, log=lambda _: None, **settings):
    path = s.write(folder, EGO, *acts, s.act(s.succeed(s.after(0.1))))
    given = load_settings(None, {"scenario": path, "driver": "external", **settings})
    run = local_run(Model(*Playlist(given).current()), [], log, is_replay=True)
    run.start()
    return run


def outcome(run, *ticks):
    """Each of `ticks` lists what comes on /t before that tick."""
    for readings in ticks:
        if readings:
            run.state.stack.topics.take({"/t": readings})
        run.tick()
    while run.tick():
        pass
    return run.state.outcome


@pytest.mark.parametrize(
    ("rule", "value", "readings", "verdict"),
    [
        ("greaterThan", 5, [5], "success"),
        ("greaterThan", 5, [0.0, 9.0, 0.0], "failure"),
        ("lessThan", 1.5, [1], "failure"),
        ("equalTo", True, [False], "success"),
        ("equalTo", True, [True], "failure"),
        ("equalTo", "1.0", ["1"], "success"),
        ("notEqualTo", "OK", ["OK", None], "success"),
        ("notEqualTo", "OK", ["STALE"], "failure"),
        ("greaterThan", "2026-01-01T00:00:00", ["2026-02-01T00:00:00"], "failure"),
        ("greaterThan", 5, ["10"], "error"),
        ("equalTo", "ERROR", [2], "error"),
        ("equalTo", "yes", [True], "error"),
        ("notEqualTo", "nan", [1.0], "error"),
    ],
)
def test_a_value_is_compared_as_its_own_type_or_ends_the_run(tmp_path, rule, value, readings, verdict):
    assert outcome(started(tmp_path, s.act(guard(topic(rule, value)))), [], readings)[0] == verdict


def test_the_last_value_stands_and_a_spike_does_not(tmp_path):
    run = started(tmp_path, s.act(guard(topic("greaterThan", 5), s.after(0.05))))
    copy = run.copy()
    assert outcome(run, [9, 0])[0] == "success"
    assert outcome(copy, [0, 9])[0] == "failure"


@pytest.mark.parametrize("ticks", [[], [[None]]])
def test_a_guard_that_never_had_a_value_fails_the_run_unless_that_is_allowed(tmp_path, ticks):
    act = s.act(guard(topic("greaterThan", 5)))
    lines = []
    verdict, reason = outcome(started(tmp_path, act, log=lines.append), *ticks)
    assert (verdict, reason.partition(" while")[0]) == ("failure", "topic_silent at 0.10 s: /t had no value")
    assert any("was NaN" in line for line in lines) == bool(ticks)
    assert outcome(started(tmp_path, act, allow="topic_silent"), *ticks)[0] == "success"


def test_only_the_time_in_which_a_condition_listens_counts(tmp_path):
    never = s.act(guard(topic("greaterThan", 5)), StartTrigger=s.trigger(s.after(100)))
    assert outcome(started(tmp_path, never))[0] == "success"
    assert outcome(started(tmp_path, never), ["text"])[0] == "error"
    brief = s.act(guard(topic("greaterThan", 5)), StopTrigger=s.trigger(s.after(0.02)))
    assert outcome(started(tmp_path, brief), [], [], [], [], [0])[1].startswith("topic_silent")


@pytest.mark.parametrize("driver", ["builtin", "external"])
@pytest.mark.parametrize(
    ("event", "name"),
    [
        (guard(topic("equalTo", 1, "/a/b.c[0]")), r"the condition on /a/b\.c\[0\]"),
        (s.event(s.command("FaultInjectionAction@v2(OK, x)")), "FaultInjectionAction@v2"),
        (s.event(s.command("RequestToCooperateCommandAction@v1(CROSSWALK, ACTIVATE)")), "RequestToCooperate.*"),
    ],
)
def test_without_a_stack_that_speaks_ros_they_are_refused_before_the_run(tmp_path, driver, event, name):
    with pytest.raises(SimError, match=rf"scenario\.yaml:\d+: \w+: {name} needs a stack"):
        s.play(tmp_path, EGO, s.act(event), settings={"driver": driver})


@pytest.mark.parametrize(
    ("event", "problem"),
    [
        *((guard(topic("equalTo", 1, name)), "expected a topic") for name in ("/", "/a-b", "/a.", "/a[0]", "/a.b[x]")),
        (guard(topic("equalTo", 1, "/a" * 124)), "expected a topic"),
        (s.event(s.command("FaultInjectionAction")), r"expected FaultInjectionAction\(event, \.\.\.\)"),
        (s.event(s.command("FaultInjectionAction@v2(x)")), r"expected FaultInjectionAction@v2\(level, event\)"),
        (s.event(s.command("FaultInjectionAction@v2(EROR, x)")), "did you mean 'ERROR'"),
        (s.event(s.command("RequestToCooperateCommandAction@v1(CROSSWALK, GO)")), "expected ACTIVATE or DEACTIVATE"),
        (s.event(s.command("RequestToCooperateCommandAction(CROSSWALK, ACTIVATE)")), "did you mean '.*@v1'"),
    ],
)
def test_slips_are_refused_on_loading(tmp_path, event, problem):
    with pytest.raises(SimError, match=problem):
        started(tmp_path, s.act(event))


def test_a_controller_that_is_assigned_later_has_its_modules_ask_for_permission_from_then_on(tmp_path, caplog):
    assign = {"ControllerAction": {"AssignControllerAction": s.controller(**{PERMISSION: "CROSSWALK,BLIND_SPOT"})}}
    act = s.act(s.event(assign, s.after(0.05)), actors="ego")
    run = started(tmp_path, act)
    outbox = run.state.stack.topics.outbox
    assert not outbox
    outcome(run)
    assert [request.module for request in outbox] == ["CROSSWALK", "BLIND_SPOT"]
    s.play(tmp_path, EGO, act)
    assert "only an outside stack asks for permission" in caplog.text
