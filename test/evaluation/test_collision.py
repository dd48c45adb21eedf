import math

import numpy as np
import pytest
from pytest import approx
from support import asam
from support import scenarios as s
from support.judged import broken, coasting, front_of, scripted

START = s.teleport(s.world(10, -1.75)), s.speed(10)
CRATE = {"crate": (s.obstacle(), s.teleport(s.world(30, -1.75)))}


def hits(who, other):
    return s.by_entity(who, "CollisionCondition", EntityRef={"entityRef": other})


@pytest.mark.parametrize("step", [0.01, 0.5, 1.0])
def test_a_fast_ego_hits_what_lies_between_two_ticks(road, step):
    simulation = coasting(road, 10, -1.75, speed=90, step=step, duration=2)
    simulation.spawn("post", simulation.pose_on_ground(80, -1.75), body="obstacle")
    assert simulation.run() == "failure"
    (violation,) = simulation.violations
    time = (70 - front_of(simulation) - simulation.bounds("post").size[0] / 2) / 90
    assert (*violation[:3], violation.at_fault) == ("collision", approx(time, abs=1e-4), "post", True)
    assert (simulation.measures["collisions"], simulation.measures["least_distance"]) == (1, 0)


def test_the_scenarios_condition_and_the_api_see_it_too(tmp_path, road):
    crash = s.act(s.event(s.command("exitFailure"), hits("ego", "crate")))
    simulation = scripted(tmp_path, road, (START[0], s.speed(40)), CRATE, crash, settings={"step": 1})
    assert (simulation.run(), simulation.time, simulation.collisions("ego")) == ("failure", 1, ["crate"])
    assert simulation.reason.startswith("exitFailure")


def test_a_teleport_sweeps_nothing(tmp_path, road):
    leap = s.act(s.event(s.teleport(s.world(36, -1.75)), s.after(1)), actors="ego")
    simulation = scripted(tmp_path, road, START, CRATE, leap, settings={"step": 1, "duration": 3})
    assert (simulation.run(), simulation.measures["collisions"]) == ("success", 0)


@pytest.mark.parametrize(
    ("ego_y", "ego_speed", "other", "at_fault"),
    [
        (-1.75, 0, (70, -1.75, math.pi, 5), False),  # The ego stands.
        (-1.75, 5, (70, -1.75, 0, 2), True),  # It runs into the back of the other.
        (-1.75, 2, (40, -1.75, 0, 8), False),  # The other runs into its back.
        (-1.75, -5, (35, -1.75, math.pi, 1), True),  # It backs into the other.
        (-1.75, 1, (52, -8, math.pi / 2, 3), False),  # It is hit in the side, within its lane.
        (-3.0, 1, (52, -8, math.pi / 2, 3), True),  # The same, while it is partly outside.
    ],
)
def test_fault_follows_nuplans_rules(road, ego_y, ego_speed, other, at_fault):
    simulation = coasting(road, 50, ego_y, speed=ego_speed)
    simulation.spawn("other", simulation.pose_on_ground(*other[:3]), other[3], body="pedestrian")
    simulation.step(6)
    assert [(v.name, v.what, v.at_fault) for v in simulation.violations] == [("collision", "other", at_fault)]


def test_a_violation_changes_neither_the_motion_nor_the_end(tmp_path, road):
    strict, lenient = (
        scripted(tmp_path, road, START, CRATE, s.act(s.succeed(s.after(4))), settings={"allow": allow})
        for allow in ("", "collision")
    )
    assert s.history(strict, "ego") == s.history(lenient, "ego")
    assert (strict.verdict, lenient.verdict, lenient.violations, strict.time) == ("failure", "success", [], 4)
    assert (lenient.measures["impact_speed"], "collision" in lenient.margins) == (approx(10), False)


OFF = s.by_entity("ego", "OffroadCondition", duration=0.5)
NOTED = s.event(s.command(":"), hits("ego", "crate"), name="noted")


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (s.act(s.succeed(hits("ego", "crate"))), []),
        (s.act(s.succeed(hits("crate", "ego"))), []),
        (s.act(s.succeed(s.by_entity("ego", "CollisionCondition", ByType={"type": "miscellaneous"}))), []),
        (s.act(s.succeed(hits("ego", "crate") | {"delay": 1})), []),
        (s.act(s.succeed(s.after(3)), StartTrigger=s.trigger(hits("ego", "crate"))), []),
        (s.act(NOTED, s.succeed(s.state("noted", "completeState"))), []),
        (s.act(NOTED, s.succeed(s.after(3))), ["collision"]),
        (s.act(s.succeed(hits("a", "b"), s.after(3))), ["collision"]),
        (s.act(s.succeed(hits("ego", "a")), s.succeed(s.after(3))), ["collision"]),
    ],
)
def test_a_scenario_that_succeeds_on_the_egos_collision_keeps_its_verdict(tmp_path, road, act, expected):
    others = CRATE | {name: (s.pedestrian(), s.teleport(s.world(100, 1))) for name in "ab"}
    simulation = scripted(tmp_path, road, START, others, act)
    assert (simulation.run(), broken(simulation)) == ("failure" if expected else "success", expected)


def test_a_bystander_on_the_way_to_the_awaited_collision_still_counts(tmp_path, road):
    others = CRATE | {"bystander": (s.obstacle(), s.teleport(s.world(20, -1.75)))}
    simulation = scripted(tmp_path, road, START, others, s.act(s.succeed(hits("ego", "crate"))))
    assert (simulation.run(), [violation.what for violation in simulation.violations]) == ("failure", ["bystander"])


@pytest.mark.parametrize(("others", "expected"), [({}, []), (CRATE, ["collision"])])
def test_success_on_leaving_the_road_excuses_only_that(tmp_path, road, others, expected):
    simulation = scripted(
        tmp_path, road, (s.teleport(s.world(20, -1.75, h=-0.08)), START[1]), others, s.act(s.succeed(OFF))
    )
    simulation.run()
    assert (simulation.ego.y < -3.5, broken(simulation)) == (True, expected)


def test_an_ego_that_the_scenario_puts_on_another_entity_is_not_blamed(tmp_path, road):
    simulation = scripted(tmp_path, road, (s.teleport(s.world(29, -1.75)), START[1]), CRATE, settings={"duration": 1})
    assert (simulation.run(), simulation.measures["collisions"]) == ("success", 1)


@pytest.mark.parametrize(("activated_at", "verdict"), [(0.5, "failure"), (5, "success")])
def test_in_the_asam_dialect_the_ego_is_judged_once_its_controller_is_active(tmp_path, activated_at, verdict):
    entities = {"ego": asam.car(asam.at(10), 10), "parked": asam.car(asam.at(40))}
    activate = s.act(s.event(asam.activate(lateral=True, longitudinal=True), s.after(activated_at)), actors="ego")
    settings = {"ego": "ego", "braking": False}
    simulation = s.play(
        tmp_path, entities, activate, map=asam.write_map(tmp_path), stop=s.trigger(s.after(6)), settings=settings
    )
    assert (simulation.run(), simulation.measures["impact_speed"]) == (verdict, approx(10, abs=0.3))


def test_a_snapshot_takes_the_violations_and_the_measures_back(road):
    simulation = coasting(road, 10, -1.75, speed=10)
    simulation.spawn("crate", simulation.pose_on_ground(30, -1.75), body="obstacle")
    simulation.step(1)
    snapshot, before = simulation.snapshot(), simulation.measures
    simulation.step(2)
    after = simulation.violations, simulation.measures
    simulation.restore(snapshot)
    assert (simulation.violations, simulation.measures) == ([], before)
    simulation.step(2)
    assert (simulation.violations, simulation.measures) == after
    assert np.isclose(after[1]["impact_speed"], 10)
