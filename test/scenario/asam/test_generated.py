"""Generated scenarios are valid by ASAM's schemas, use all of the standard, and run to their end."""

from functools import cache
from importlib.metadata import distribution

import pytest
from lxml import etree
from support.data import sample
from support.generator import roads, scenario
from support.generator.draft import DURATION

from sim_nodes import Simulation

COUNT = 500
SCHEMAS = ("1_0", "1_1", "1_2", "1_3_1")
XSD = "{http://www.w3.org/2001/XMLSchema}"
# The elements of these types are the standard's positions, shapes, actions and conditions.
CHOICES = (
    "Position InRoutePosition Shape PrivateAction LongitudinalAction LateralAction RoutingAction ControllerAction "
    "GlobalAction EntityAction TrafficSignalAction TrafficAction TrailerAction EntityCondition ByValueCondition"
)


def schema_file(minor):
    return str(distribution("scenariogeneration").locate_file(f"schemas/OpenSCENARIO_{SCHEMAS[minor]}.xsd"))


@cache
def schema(minor):
    return etree.XMLSchema(file=schema_file(minor))


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    return roads.write_maps(tmp_path_factory.mktemp("maps"))


@pytest.fixture(scope="module")
def documents(tmp_path_factory, maps):
    folder = tmp_path_factory.mktemp("generated")
    return [etree.parse(path) for seed in range(COUNT) for path in scenario.write(folder, seed, maps[seed % len(maps)])]


def assert_runs(path, **settings):
    simulation = Simulation(scenario=path, step=0.05, **settings)
    assert simulation.run() == "success", simulation.reason
    assert simulation.time == pytest.approx(DURATION, abs=0.06)


def test_every_file_is_valid_for_its_revision(documents):
    for document in documents:
        schema(int(document.find("FileHeader").get("revMinor"))).assertValid(document)


def test_they_use_every_position_action_and_condition(documents):
    types = etree.parse(schema_file(3))
    wanted = {
        e.get("name")
        for name in CHOICES.split()
        for e in types.findall(f"{XSD}complexType[@name='{name}']//{XSD}element")
    }
    assert len(wanted) > 70
    assert wanted - {element.tag for document in documents for element in document.iter()} == set()


def test_a_seed_always_gives_the_same_scenario(tmp_path, maps):
    first, second, other = (scenario.write(tmp_path, seed, maps[0])[0].read_text() for seed in (7, 7, 8))
    assert first == second != other


@pytest.mark.parametrize("seed", range(80))
def test_none_is_refused_or_ends_in_error(tmp_path, maps, seed):
    assert_runs(scenario.write(tmp_path, seed, maps[seed % len(maps)])[0])


@pytest.mark.parametrize("name", ["fabriksgatan", "soderleden", "simple_3way_intersection_lht"])
def test_nor_is_any_on_a_public_map(tmp_path, name):
    for seed in range(100, 108):
        assert_runs(scenario.write(tmp_path, seed, sample(f"opendrive/{name}.xodr"))[0])
