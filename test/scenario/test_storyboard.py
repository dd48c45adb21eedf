import logging

import pytest
from support.scenarios import (
    act,
    after,
    by_entity,
    by_value,
    car,
    command,
    ends_at,
    event,
    lane,
    play,
    speed,
    state,
    succeed,
    teleport,
    time,
    trajectory,
    trigger,
)

from sim_nodes import SimError

COUNTER = [{"name": "n", "parameterType": "int", "value": 0}]
COUNT = {
    "GlobalAction": {"ParameterAction": {"parameterRef": "n", "ModifyAction": {"Rule": {"AddValue": {"value": 1}}}}}
}


def wait(seconds):
    return command(f"dummyLongRunningAction({seconds})")


def counted(n):
    return by_value("ParameterCondition", parameterRef="n", rule="equalTo", value=n)


@pytest.mark.parametrize(
    ("conditions", "when"),
    [
        ([after(1)], 1),
        ([after(1, delay=0.5)], 1.5),
        ([after(1, edge="rising")], 1),
        ([after(0, edge="rising")], None),  # It is true from its first evaluation, so it never rises.
        ([after(1, edge="falling")], None),
        ([time("lessThan", 2, edge="falling", delay=1)], 3),
        ([time("lessThan", 2, edge="risingOrFalling")], 2),
        ([after(1, edge="rising"), after(2)], None),
        ([time("equalTo", 1, edge="sticky"), after(2)], 2),
        ([after(1, edge="rising", delay=0.005)], 1.01),
    ],
)
def test_edges_and_delays(tmp_path, conditions, when):
    assert ends_at(play(tmp_path, {}, act(succeed(*conditions)), settings={"timeout": 5})) == when


@pytest.mark.parametrize(
    ("priority", "watched", "when"),
    [
        ("parallel", state("second", "completeState"), 2),
        ("parallel", state("first", "endTransition"), 3),
        ("override", state("first", "stopTransition"), 1),
        ("override", state("first", "endTransition"), None),
        ("skip", state("second", "skipTransition"), 1),
        ("skip", state("second", "startTransition"), 3),
        ("skip", state("second", "completeState"), 4),
    ],
)
def test_priorities(tmp_path, priority, watched, when):
    events = event(wait(3), name="first"), event(wait(1), after(1), name="second", priority=priority)
    assert ends_at(play(tmp_path, {}, act(*events), act(succeed(watched)), settings={"timeout": 6})) == when


def test_events_and_groups_repeat_up_to_their_execution_counts(tmp_path):
    counting = act(event(COUNT, times=3), name="counting", times=2)
    done = succeed(state("counting", "completeState", "act"), counted(6))
    assert ends_at(play(tmp_path, {}, counting, act(done), parameters=COUNTER)) == 0.05


def test_a_transition_is_seen_once(tmp_path):
    acts = act(event(wait(1), name="e")), act(event(COUNT, state("e", "endTransition"), times=9))
    assert ends_at(play(tmp_path, {}, *acts, act(succeed(after(3), counted(1))), parameters=COUNTER)) == 3


def test_an_acts_stop_trigger_stops_its_actions(tmp_path):
    ramp = act(event(speed(10, "linear", "rate", 1)), actors="a", StopTrigger=trigger(after(2)))
    simulation = play(tmp_path, {"a": (car(), teleport(lane(102, 0)))}, ramp)
    simulation.step(5)
    assert simulation.entities["a"].speed == pytest.approx(2)


def test_triggering_entities_can_be_the_actors(tmp_path):
    cars = {name: (car(), teleport(lane(102, s)), speed(v)) for name, s, v in (("slow", 0, 1), ("fast", 50, 5))}
    speeding = by_entity("slow fast", "SpeedCondition", rule="greaterThan", value=3)
    simulation = play(tmp_path, cars, act(event(speed(0)), select=True, StartTrigger=trigger(speeding)))
    simulation.step(1)
    assert [e.speed for e in simulation.entities.values()] == [1, 0]


def test_the_first_exit_wins_and_names_the_conditions_with_their_values(tmp_path):
    fast = by_entity("a", "SpeedCondition", rule="greaterThan", value=3) | {"name": "too fast"}
    events = event(command("exitFailure"), fast, after(1), name="speeding"), succeed(after(1))
    simulation = play(tmp_path, {"a": (car(), teleport(lane(102, 0)), speed(4.5))}, act(*events))
    assert simulation.run() == "failure"
    assert simulation.reason.endswith(
        "in event 'speeding', on 'too fast' [a: forward speed = 4.5 (greaterThan 3)] and [time = 1 (greaterOrEqual 1)]"
    )


def test_a_stop_trigger_is_a_failure_and_silence_a_timeout(tmp_path):
    stopped = play(tmp_path, stop=trigger(after(2)))
    assert (stopped.run(), stopped.time) == ("failure", 2)
    assert stopped.reason.startswith("stopped without exitSuccess")
    assert play(tmp_path, settings={"timeout": 3}).run() == "timeout"
    assert play(tmp_path, settings={"duration": 3}).run() == "success"


def test_an_unknown_command_is_logged_once_and_never_run(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "sim_nodes"):
        play(tmp_path, {}, act(event(command(f"touch {tmp_path}/made"), times=5))).step(1)
    assert len(caplog.messages) == 1
    assert "not run" in caplog.text
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (event(command("FaultInjectionAction@v1(x)")), "FaultInjectionAction@v1 needs a stack"),
        (event(command("RequestToCooperateCommandAction@v1(a, ACTIVATE)")), "needs a stack"),
        (succeed(by_value("UserDefinedValueCondition", name="/some/topic", rule="equalTo", value=1)), "/some/topic"),
        (
            succeed(by_value("UserDefinedValueCondition", name="a.curentState", rule="equalTo", value=1)),
            "a.currentState",
        ),
        (
            succeed(by_value("UserDefinedValueCondition", name="a.currentState", rule="equalTo", value=1)),
            "only the ego",
        ),
        (event(teleport(lane(1020, 0)), after(50)), "no lane 1020; did you mean '102'"),
        (event(command("dummyLongRunningAction(soon)")), "expected a number"),
        (event(command("WalkStraightAction(a)")), "only a pedestrian"),
        (event(command("WalkStraightAction")), "only a pedestrian"),
        (event(speed(3, "linear", "rate", 0)), "rate of 0"),
        (succeed(by_value("TrafficSignalCondition", name="5000", state="red")), "did you mean '500'"),
        (succeed(by_value("TrafficSignalCondition", name="500", state="red blinking")), "no bulb"),
    ],
)
def test_mistakes_are_refused_before_the_run_with_file_and_line(tmp_path, bad, message):
    with pytest.raises(SimError, match=rf"scenario\.yaml:\d+: .*{message}"):
        play(tmp_path, {"a": (car(), teleport(lane(102, 0)))}, act(bad, actors="a"))


def test_an_action_on_an_absent_entity_ends_the_run_in_error(tmp_path):
    simulation = play(tmp_path, {"a": (car(),)}, act(event(speed(1), after(1)), actors="a"))
    assert (simulation.run(), simulation.time) == ("error", 1)
    assert "'a' is not in the world" in simulation.reason


def test_an_impossible_action_in_init_ends_the_run_in_error(tmp_path):
    simulation = play(tmp_path, {"a": (car(), teleport(lane(102, 0)), trajectory((lane(102, 90), 0.1)))})
    assert (simulation.verdict, simulation.time) == ("error", 0)


def test_a_command_that_may_be_a_missing_plugin_is_refused(tmp_path):
    with pytest.raises(SimError, match="'Brake' is no command; if it is a plug-in"):
        play(tmp_path, {}, act(event(command("Brake(van)"))))
