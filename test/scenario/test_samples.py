"""scenario_simulator_v2's own test scenarios, against the verdicts that it gives."""

import csv

import pytest
from support.data import DATA, sample

from sim_nodes import SimError, Simulation
from sim_nodes.scenario.conditions.by_entity import entity_check
from sim_nodes.scenario.model.conditions import ByEntityCondition
from sim_nodes.simulation.settings import load_settings
from sim_nodes.simulation.sources import load_scenario, scenario_file

PACKAGES = f"{DATA / 'tier4_scenarios'}:{DATA / 'lanelet2'}"
# These two demand that simulator's own distances to the last digit.
ROUNDING = ("DistanceCondition.Shortest.yaml", "DistanceConditionFreespace.yaml")


def rows():
    table = DATA / "tier4_scenarios/expected.tsv"
    found = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t")) if table.exists() else []
    return [(row["scenario"], row["verdict"]) for row in found if row["verdict"] != "unknown"] or [("absent.yaml", "")]


def arguments(name):
    return {"scenario": sample(f"tier4_scenarios/{name}"), "package_path": PACKAGES}


@pytest.mark.parametrize("step", [0.05, 0.01])
@pytest.mark.parametrize(("name", "verdict"), [row for row in rows() if not row[0].endswith(ROUNDING)])
def test_verdict(name, verdict, step):
    for variant in range(scenario_file(load_settings(None, arguments(name)).run).variants):
        simulation = Simulation(**arguments(name), variant=variant, step=step, timeout=300)
        assert simulation.run() == verdict, simulation.reason


@pytest.mark.parametrize("ending", ROUNDING)
def test_distances_agree_to_a_thousandth_or_six_centimetres(ending):
    given = arguments(f"scenario_test_runner/scenario/ByEntityCondition.EntityCondition.{ending}")
    context = Simulation(**given)._state.storyboard._context
    (maneuver,) = (
        load_scenario(load_settings(None, given).run).definition.stories[0].acts[0].maneuver_groups[0].maneuvers
    )
    inner = [c.condition for event in maneuver.events for group in event.start_trigger for c in group]
    distances = [c for c in inner if isinstance(c, ByEntityCondition)]
    assert len(distances) >= 5
    for c in distances:
        check = entity_check(c.condition, context, context.index[c.triggering_entities[0][0]])
        assert check.measure() == pytest.approx(c.condition.value, rel=1e-3, abs=0.06), c.where


def test_undeclared_actors_are_refused():
    with pytest.raises(SimError, match=r"success\.yaml:\d+: .*'foo'"):
        Simulation(**arguments("scenario_test_runner/scenario/success.yaml"))
