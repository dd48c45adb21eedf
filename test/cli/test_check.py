"""`sim-nodes check`."""

import json

import pytest
from support import scenarios as s
from support.command import sim_nodes
from support.data import TOWN
from support.osm import Osm

from sim_nodes.cli.main import main

CAR = (s.car(), s.teleport(s.lane(204, 10)))


@pytest.fixture
def check(capsys):
    def run(*words):
        status = main(["check", *map(str, words), "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_every_mistake_of_a_file_is_listed_once_with_its_line(check, tmp_path):
    speed = s.speed(5)
    speed["LongitudinalAction"]["SpeedAction"]["SpeedActionDynamics"]["dynamicShape"] = "step"
    events = [
        s.event(s.teleport({"Position": {"LanePostion": {"laneId": 204, "s": 1}}}), priority="paralel"),
        s.event(speed, s.by_entity("nobody", "StandStillCondition", duration=1), s.after("soon")),
        s.event(s.goal(s.lane(999998, 1))),
        s.event(s.trajectory((s.lane(999997, 1), 1), (s.lane(999996, 1), 2))),
        s.event(s.command("exitFailur")),
    ]
    entities = {
        "car": CAR,
        "ghost": ({"CatalogReference": {"catalogName": "vehicles", "entryName": "hovercraft"}}, s.speed(1)),
        "blind": (s.car(isblind=True), s.teleport(s.lane(204, 30))),
    }
    phases = [{"name": "go", "duration": 1, "TrafficSignalState": [{"trafficSignalId": 4, "state": "green"}]}]
    path = s.write(tmp_path, entities, s.act(*events, actors="car"), signals=[{"name": "a", "Phase": phases}])
    status, (findings,) = check(path)
    words = ["LanePostion", "paralel", "dynamicShape", "nobody", "soon", "999998", "999997", "999996", "exitFailur"]
    words += ["hovercraft", "isblind", "no traffic light 4"]
    assert status == 1
    assert len(findings["errors"]) == len(words), findings["errors"]
    lines = path.read_text().splitlines()
    for word in words:
        (error,) = [error for error in findings["errors"] if word in error]
        line = int(error.removeprefix(f"{path}:").partition(":")[0])
        assert word.split()[-1] in " ".join(lines[line - 1 : line + 3])


def test_a_folder_gets_a_line_for_each_file_and_a_broken_one_stops_nothing(check, tmp_path):
    (tmp_path / "a.xosc").write_text("<OpenSCENARIO><Storyboard>")
    s.write(tmp_path, {"car": CAR}, name="b.yaml")
    s.write(tmp_path, {"car": CAR}, name="c.yaml", map="/home/someone/odaiba.osm")
    status, findings = check(tmp_path)
    assert status == 1
    assert [len(each["errors"]) for each in findings] == [1, 0, 1]
    assert "--map-path" in findings[2]["errors"][0]


def test_warnings_alone_give_status_0_and_a_map_is_found_under_the_map_path(check, tmp_path):
    exported = f"/home/someone/{TOWN.parent.name if TOWN.is_file() else TOWN.name}/lanelet2_map.osm"
    path = s.write(tmp_path, {"car": (s.car(colour="red"), CAR[1])}, map=exported)
    status, (findings,) = check(path, "--map-path", TOWN.parent)
    assert (status, findings["errors"]) == (0, [])
    assert ["'colour' is ignored" in warning for warning in findings["warnings"]] == [True]


def test_a_mistake_in_one_variant_is_found(check, tmp_path):
    path = s.write(tmp_path, {"car": (s.car(), s.teleport(s.lane("LANE", 1)))})
    path.write_text(
        path.read_text() + "ScenarioModifiers: {ScenarioModifier: [{name: LANE, list: [204, 204, 9999]}]}\n"
    )
    _, (findings,) = check(path)
    (error,) = findings["errors"]
    assert findings["variants"] == 3
    assert error.endswith("(in variant 2)")


def test_a_goal_that_the_ego_cannot_reach_is_found(check, tmp_path):
    apart = Osm().straight(1, [0, 100]).straight(2, [0, 100], y=50).write(tmp_path)
    ego = (s.car(isEgo=True), s.teleport(s.lane(1, 10)), s.goal(s.lane(2, 10)))
    _, (findings,) = check(s.write(tmp_path, {"ego": ego}, map=apart))
    assert "no route" in findings["errors"][0]


def test_a_scenario_for_a_stack_is_checked_as_if_it_had_one(check, tmp_path):
    jerk = s.by_value("UserDefinedValueCondition", name="/planner/jerk", rule="greaterThan", value=3)
    path = s.write(tmp_path, {"ego": (s.car(isEgo=True), CAR[1])}, s.act(s.succeed(jerk)))
    status, (findings,) = check(path)
    assert (status, findings["needs_stack"], findings["errors"]) == (0, True, [])


def test_nothing_is_run(check, tmp_path):
    assert check(s.write(tmp_path, {"car": CAR}, s.act(s.event(s.command("exitFailure")))))[0] == 0


def test_a_message_about_another_file_names_the_scenario(tmp_path, capsys):
    (tmp_path / "empty.osm").write_text("<osm/>")
    path = s.write(tmp_path, {"car": CAR}, map=tmp_path / "empty.osm")
    assert main(["check", str(path)]) == 1
    printed = capsys.readouterr()
    assert printed.out.startswith(f"error: {path}: {tmp_path / 'empty.osm'}")
    assert "Checked 1: 1 with errors" in printed.err


def test_a_name_that_the_locale_lacks_is_escaped(tmp_path):
    path = s.write(tmp_path, {"car": CAR}, s.act(s.event(s.speed(1)), actors="Zoë"))
    done = sim_nodes("check", path, PYTHONIOENCODING="ascii")
    assert (done.returncode, r"Zo\xeb" in done.stdout) == (1, True)
