"""ParameterValueDistribution files. Random values are held to scipy's distributions."""

import itertools
import math
import os
import re

import numpy as np
import pytest
from scenario.reading import documents as d
from scipy import stats
from support.data import ROOT

from sim_nodes import Simulation
from sim_nodes.scenario.reading.reader import ScenarioFile
from sim_nodes.simulation.settings import RunSettings
from sim_nodes.simulation.sources import load_scenario

BELOW_100 = {"ValueConstraint": {"rule": "lessThan", "value": 100}}
PARAMETERS = (
    ("a", "double", 1),
    ("b", "double", 2),
    ("n", "int", 3),
    ("word", "string", "x"),
    ("c", "double", 0, BELOW_100),
)
DRAWS = 600


def limits(low, high):
    return {"Range": {"lowerLimit": low, "upperLimit": high}}


def one_of(name, *values):
    return {"parameterName": name, "DistributionSet": {"Element": [{"value": value} for value in values]}}


def stepped(name, low, step, high):
    return {"parameterName": name, "DistributionRange": {"stepWidth": step, **limits(low, high)}}


def grid(*singles, sets=()):
    rows = [{"ParameterAssignment": [{"parameterRef": k, "value": v} for k, v in row.items()]} for row in sets]
    multi = [{"ValueSetDistribution": {"ParameterValueSet": rows}}] if sets else []
    kinds = {
        "DeterministicSingleParameterDistribution": list(singles),
        "DeterministicMultiParameterDistribution": multi,
    }
    return {"Deterministic": kinds}


def random(runs=DRAWS, seed=7, **kinds):
    listed = [{"parameterName": name, **kind} for name, kind in kinds.items()]
    seeded = {} if seed is None else {"randomSeed": seed}
    return {"Stochastic": {"numberOfTestRuns": runs, **seeded, "StochasticDistribution": listed}}


def normal(mean, variance, *bounds, tag="NormalDistribution"):
    return {tag: {"expectedValue": mean, "variance": variance, **(limits(*bounds) if bounds else {})}}


def uniform(low, high):
    return {"UniformDistribution": limits(low, high)}


def poisson(mean, *bounds):
    return {"PoissonDistribution": {"expectedValue": mean, **(limits(*bounds) if bounds else {})}}


def write(folder, content, suffix="xosc", scenario="../base/scenario.yaml", **tops):
    condition = d.by_value("SimulationTimeCondition", rule="greaterThan", value="${$a + 10 * $b}")
    d.write(folder / "base/scenario.yaml", d.scenario(condition=condition, **d.declare(*PARAMETERS)) | tops)
    document = {"ParameterValueDistribution": {"ScenarioFile": {"filepath": scenario}, **content}}
    return d.write(folder / f"varied/sweep.{suffix}", {"OpenSCENARIO": document})


def variants(path, seed=0, **overrides):
    file = ScenarioFile(path, overrides=overrides)
    return [dict(file.read(n, seed).modifiers) for n in range(file.variants)]


def drawn(folder, kind, name="a"):
    return np.array([float(values[name]) for values in variants(write(folder, random(**{name: kind})))])


def test_every_combination_reaches_the_scenario_and_the_last_varies_fastest(tmp_path, suffix):
    sets = [{"n": 5, "word": "p"}, {"n": 6}]
    path = write(tmp_path, grid(one_of("a", 4, 5), stepped("b", 0.1, 0.1, 0.35), sets=sets), suffix)
    expected = list(itertools.product(("4", "5"), ("0.1", "0.2", "0.3"), ({"n": "5", "word": "p"}, {"n": "6"})))
    assert variants(path) == [{"a": a, "b": b, **rest} for a, b, rest in expected]
    values = [d.condition_of(ScenarioFile(path).read(n)).value for n in range(12)]
    assert values == pytest.approx([float(a) + 10 * float(b) for a, b, _ in expected])


def test_a_value_may_be_an_expression_of_earlier_parameters(tmp_path):
    path = write(tmp_path, grid(one_of("a", 3), one_of("b", "${$a * 2}")))
    assert d.condition_of(ScenarioFile(path).read()).value == 63


def test_set_pins_a_parameter_and_modifiers_multiply(tmp_path):
    modifiers = {"ScenarioModifiers": {"ScenarioModifier": [{"name": "MODE", "list": ["u", "v"]}]}}
    path = write(tmp_path, grid(one_of("a", 4, 5, 6), sets=[{"n": 1, "b": 0}, {"n": 2, "b": 0}]), **modifiers)
    assert len(variants(path)) == 12
    assert variants(path, a="9", n="7") == [{"b": "0", "MODE": "u"}, {"b": "0", "MODE": "v"}]
    assert d.condition_of(ScenarioFile(path, overrides={"a": "9"}).read()).value == 9


def histogram_cdf(x):
    return 0.25 * stats.uniform(0, 1).cdf(x) + 0.75 * stats.uniform(4, 2).cdf(x)


BINS = [{"weight": 1, **limits(0, 1)}, {"weight": 0, **limits(1, 4)}, {"weight": 3, **limits(4, 6)}]
CONTINUOUS = {
    "uniform": (uniform(-2, 6), stats.uniform(-2, 8).cdf),
    "normal": (normal(5, 9), stats.norm(5, 3).cdf),
    "truncated": (normal(5, 9, 4, 11), stats.truncnorm(-1 / 3, 2, 5, 3).cdf),
    "far tail": (normal(0, 1, 12, "INF"), stats.truncnorm(12, math.inf).cdf),
    "log-normal": (normal(1, 0.25, tag="LogNormalDistribution"), stats.lognorm(0.5, scale=math.e).cdf),
    "truncated log-normal": (
        normal(0, 4, 0, 1, tag="LogNormalDistribution"),
        lambda x: np.minimum(2 * stats.lognorm(2).cdf(x), 1),
    ),
    "histogram": ({"Histogram": {"Bin": BINS}}, histogram_cdf),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_values_follow_their_distribution(tmp_path, name):
    kind, cdf = CONTINUOUS[name]
    assert stats.kstest(drawn(tmp_path, kind), cdf).pvalue > 0.01


ELEMENTS = [{"value": 1, "weight": 2}, {"value": 9, "weight": 0}, {"value": 2, "weight": 6}]
DISCRETE = {
    "set": ({"ProbabilityDistributionSet": {"Element": ELEMENTS}}, {1: 1, 2: 3}),
    "poisson": (poisson(3, 1.5, 6), {k: stats.poisson(3).pmf(k) for k in range(2, 7)}),
    "rounded": (uniform(0, 2), {0: 1, 1: 2, 2: 1}),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_whole_values_come_as_often_as_they_should(tmp_path, name):
    kind, weights = DISCRETE[name]
    values, counts = np.unique(drawn(tmp_path, kind, "n"), return_counts=True)
    assert values.tolist() == list(weights)
    assert stats.chisquare(counts, [DRAWS * w / sum(weights.values()) for w in weights.values()]).pvalue > 0.01


def test_a_poisson_with_a_large_mean_is_nearly_normal(tmp_path):
    assert stats.kstest(drawn(tmp_path, poisson(10_000)), stats.norm(10_000, 100).cdf).pvalue > 0.01


def test_values_depend_on_the_seed_alone_and_not_on_each_other(tmp_path):
    alone = variants(write(tmp_path, random(5, a=uniform(0, 1))), seed=1)
    both = variants(write(tmp_path, random(200, b=uniform(0, 1), a=uniform(0, 1))), seed=2)
    assert [row["a"] for row in both[:5]] == [row["a"] for row in alone]
    assert abs(np.corrcoef([[float(row[name]) for row in both] for name in "ab"])[0, 1]) < 0.2
    unseeded = write(tmp_path, random(5, None, a=uniform(0, 1)))
    assert variants(unseeded, seed=7) == alone != variants(unseeded, seed=8)


REFUSALS = {
    "1000000000 variants are more than": grid(*(stepped(name, 1, 1, 1000) for name in "abn")),
    "1000000000 variants are more": random(10**9, a=uniform(0, 1)),
    "1.00e+309 variants": grid(stepped("a", 0, 1e-300, 1e9)),
    "did you mean 'word'": grid(one_of("wrd", 1)),
    "'a' is already varied": grid(one_of("a", 1), sets=[{"a": 2}]),
    "stepWidth must be more than 0": grid(stepped("a", 0, 0, 1)),
    "lowerLimit, 2, is above": random(a=uniform(2, 1)),
    "upperLimit must be finite": random(a=uniform(2, "INF")),
    "variance must be 0 or more": random(a=normal(0, -1)),
    "has no weight": random(a=normal(0, 0, 1, 2)),
    "no whole number": random(a=poisson(2, 0.2, 0.8)),
    "every weight is 0": random(a={"Histogram": {"Bin": BINS[1]}}),
    "numberOfTestRuns": random(0, a=uniform(0, 1)),
    "UserDefinedDistribution: this element": random(a={"UserDefinedDistribution": {"type": "mine"}}),
    "'fast' is not a number": grid(one_of("a", "fast")),
    "breaks the constraints of 'c'": grid(one_of("c", 100)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_distributions_line(tmp_path, message):
    path = write(tmp_path, REFUSALS[message])
    assert re.match(rf"{path}:\d+: .*{re.escape(message)}", d.refusal(variants, path))


@pytest.mark.parametrize(("scenario", "message"), [("gone.xosc", "does not exist"), ("sweep.xosc", "distribution too")])
def test_it_must_name_a_scenario(tmp_path, scenario, message):
    assert message in d.refusal(ScenarioFile, write(tmp_path, grid(), scenario=scenario))


def test_an_edit_to_the_scenario_is_noticed(tmp_path):
    run = RunSettings(scenario=str(write(tmp_path, grid(one_of("a", 4)))))
    assert d.condition_of(load_scenario(run).definition).value == 24
    base = tmp_path / "base/scenario.yaml"
    base.write_text(base.read_text().replace("10 * $b", "20 * $b"))
    os.utime(base, (1, 1))
    assert d.condition_of(load_scenario(run).definition).value == 44


def test_a_simulation_steps_through_the_variants():
    simulation = Simulation(scenario=ROOT / "examples/cut_in_sweep.xosc", set="gap=22")
    speeds = []
    while not speeds or simulation.next():
        speeds.append(simulation.ego.speed)
    assert speeds == pytest.approx([8, 10, 12])
