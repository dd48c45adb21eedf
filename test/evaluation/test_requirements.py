"""`require` and `allow`, and where the results go."""

import json
from xml.etree import ElementTree

import pytest
from pytest import approx
from support import scenarios as s
from support.judged import broken, coasting

from sim_nodes import SimError, Simulation
from sim_nodes.cli.main import main
from sim_nodes.evaluation.measures import MEASURES
from sim_nodes.simulation.settings import load_settings


def launched(road, acceleration, **settings):
    simulation = coasting(road, 10, -1.75, duration=3, **settings)
    simulation.step(1)
    simulation.command(0.0, acceleration)
    simulation.run()
    return simulation


@pytest.mark.parametrize(
    ("require", "verdict", "margin"),
    [
        ("max_acceleration <= 2.5", "success", 0.5),
        ("max_acceleration<1.5", "failure", -0.5),
        ("ego_distance >= 3", "success", 1),
        ("ego_distance > 5", "failure", -1),
        ("collisions == 0", "success", 0),
        ("collisions == 1", "failure", -1),
        (["sim_time > 1", "sim_time < 3.5"], "success", 0.5),
        ("least_headway >= 2", "success", None),
        ("least_distance < 5", "failure", None),
        ("progress >= 0.5", "failure", None),
    ],
)
def test_a_bound_decides_the_verdict_and_has_a_margin(road, require, verdict, margin):
    simulation = launched(road, 2.0, require=require)
    (name,) = simulation.margins.keys() & MEASURES.keys()
    assert (simulation.verdict, simulation.margins[name]) == (verdict, approx(margin, abs=0.03))
    assert broken(simulation) == [name] * (verdict == "failure")


def test_a_violation_has_the_time_from_which_the_bound_could_not_be_met(road):
    simulation = launched(road, 2.0, require="ego_distance <= 0.99; ego_distance >= 9")
    assert [(v.what, v.time) for v in simulation.violations] == [("ego_distance <= 0.99", 2), ("ego_distance >= 9", 3)]


@pytest.mark.parametrize(
    ("acceleration", "allow", "expected"),
    [
        (2.39, "", []),
        (2.41, "", ["max_acceleration"]),
        (4.2, "", ["max_acceleration", "max_jerk"]),
        (4.2, "max_acceleration", ["max_jerk"]),
        (4.2, "comfort", []),
    ],
)
def test_comfort_stands_for_nuplans_bounds(road, acceleration, allow, expected):
    assert broken(launched(road, acceleration, require="comfort", allow=allow)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"require": "max_jrek <= 4"}, "did you mean 'max_jerk'"),
        ({"require": "max_jerk"}, "such as 'max_jerk <= 4'"),
        ({"require": "max_jerk = 4"}, "such as 'max_jerk <= 4'"),
        ({"require": "max_jerk <= 4,5"}, "expected a number"),
        ({"require": "max_jerk <= nan"}, "expected a number"),
        ({"require": "progress <= 90"}, "from 0 to 1"),
        ({"require": "collision"}, "on by default"),
        ({"allow": "collisions"}, "did you mean 'collision'"),
        ({"allow": "comfort"}, "no criterion of this run"),
    ],
)
def test_a_criterion_that_cannot_take_effect_is_refused(road, settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(road, **settings)


def test_a_bound_on_the_ego_is_refused_without_one(tmp_path, road):
    with pytest.raises(SimError, match="comfort is measured on the ego, and there is none"):
        s.play(tmp_path, {"a": (s.car(),)}, map=road, settings={"require": "comfort"})


def test_criteria_from_files_and_arguments_add_up(tmp_path):
    (tmp_path / "a.yaml").write_text("/**: {ros__parameters: {require: [max_jerk <= 4, progress > 0.5]}}")
    (tmp_path / "b.yaml").write_text("/**: {ros__parameters: {require: sim_time < 9, allow: progress}}")
    criteria = load_settings(f"{tmp_path}/a.yaml:{tmp_path}/b.yaml", {"require": "collisions == 0"}).criteria
    assert list(map(str, criteria.requirements)) == ["max_jerk <= 4", "sim_time < 9", "collisions == 0"]


def test_the_command_gives_measures_violations_and_margins_in_json_and_junit(tmp_path, road, capfd):
    entities = {
        "ego": (s.car(isEgo=True, isBlind=True), s.teleport(s.world(10, -1.75)), s.goal(s.world(60, -1.75))),
        "<crate>": (s.obstacle(), s.teleport(s.world(30, -1.75))),
    }
    scenario = s.write(tmp_path, entities, s.act(s.succeed(s.after(8))), map=road)
    words = ["run", str(scenario), "--json", "--junit", str(tmp_path / "junit.xml"), "--require", "max_jerk <= 9"]
    assert main([*words, "--require", "sim_time < 7"]) == 1
    result = json.loads(capfd.readouterr().out)
    assert [(v["name"], v["what"], v["at_fault"]) for v in result["violations"]] == [
        ("collision", "<crate>", True),
        ("sim_time", "sim_time < 7", None),
    ]
    assert list(result["margins"]) == ["collision", "off_road", "red_light", "max_jerk", "sim_time"]
    case = ElementTree.parse(tmp_path / "junit.xml").find(".//testcase")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert {name: float(properties[name]) for name in MEASURES} == {name: result[name] for name in MEASURES}
    assert float(properties["margin.sim_time"]) == -1
    assert case.find("failure").get("message") == result["reason"]
    assert [line.split()[0] for line in case.find("failure").text.splitlines()] == ["collision", "sim_time"]
    assert main([*words, "--allow", "collision"]) == 0


@pytest.mark.parametrize("flag", ["--stack", "--require", "--ego", "--config", "--junit", "--jobs"])
def test_a_flag_from_a_variable_that_is_not_set_is_refused(road, flag, capfd):
    assert main(["run", str(road), flag, ""]) == 2
    assert f"{flag}: the value is empty" in capfd.readouterr().err
