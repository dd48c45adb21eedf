"""OpenSCENARIO's ParameterValueDistribution: the values that each variant gives a scenario's parameters.

A random value is the inverse of its distribution function at a hash of the seed, the parameter's name and the variant.
So any variant can be made on its own, and more runs or another parameter change no value.
"""

import bisect
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import NormalDist
from typing import TypeVar

from sim_nodes.core.errors import suggestion
from sim_nodes.core.seeds import stream_seed
from sim_nodes.scenario.reading import values
from sim_nodes.scenario.reading.item import Item
from sim_nodes.scenario.reading.tree import Node
from sim_nodes.scenario.reading.variants import Values, combination, listed, steps

_Choice = TypeVar("_Choice")
_Draw = Callable[[float], float | str]  # It makes a value from a number between 0 and 1.
_Assigned = dict[str, str]
_WHOLE = ("int", "integer", "unsignedInt", "unsignedShort")
_MAX_POISSON = 1e8
_MAX_LOGARITHM = 700.0


class Distribution:
    """`types` has the parameterType of each of the scenario's top-level parameters. Those `pinned` are left alone."""

    def __init__(self, item: Item, types: Mapping[str, str], pinned: Collection[str]) -> None:
        self.origins: dict[str, Node] = {}  # The element that varies each parameter.
        self._types = types
        self._pinned = pinned
        self._axes: list[Values[_Assigned]] = []
        self._draws: dict[str, _Draw] = {}
        self._seed: str | None = None
        if stochastic := item.find("Stochastic"):
            self._read_stochastic(stochastic)
        else:
            self._axes = [self._axis(child) for child in item.child("Deterministic").children]
            self.variants: int = math.prod(axis.count for axis in self._axes)

    def of(self, variant: int, run_seed: int) -> _Assigned:
        chosen = {name: value for part in combination(self._axes, variant) for name, value in part.items()}
        seed = run_seed if self._seed is None else self._seed
        for name, draw in self._draws.items():
            bits = stream_seed(0, f"{seed}/{name}/{variant}") >> 12
            value = draw((bits + 0.5) / 2**52)
            whole = self._types[name] in _WHOLE and not isinstance(value, str)
            chosen[name] = values.as_text(round(float(value)) if whole else value)
        return chosen

    def _read_stochastic(self, item: Item) -> None:
        self.variants = item.get("numberOfTestRuns", lambda text: values.integer(text, 1, 10**18))
        if item.has("randomSeed"):
            self._seed = values.as_text(item.number("randomSeed"))
        for child in item.children:
            name = self._claim(child, "parameterName")
            draw = _DRAWS[child.choice.tag](child.choice)
            if name not in self._pinned:
                self._draws[name] = draw

    def _axis(self, item: Item) -> Values[_Assigned]:
        if item.tag == "DeterministicMultiParameterDistribution":
            return self._value_sets(item.choice)
        name = self._claim(item, "parameterName")
        kind = item.choice
        if kind.tag == "DistributionSet":
            texts = listed([element.raw("value") for element in kind.children])
        else:
            width = kind.number("stepWidth")
            if width <= 0:
                raise kind.error(f"stepWidth must be more than 0, not {width:g}", "stepWidth")
            low, high = _limits(kind)
            texts = steps(low, width, high)
        return listed([{}]) if name in self._pinned else Values(texts.count, lambda n: {name: texts.at(n)})

    def _value_sets(self, item: Item) -> Values[_Assigned]:
        earlier = dict(self.origins)
        sets = []
        for value_set in item.children:
            # Each set may name the parameters that the other sets do.
            before = self.origins
            self.origins = dict(earlier)
            sets.append({self._claim(child, "parameterRef"): child.raw("value") for child in value_set.children})
            self.origins = before | self.origins
        free = [tuple((name, text) for name, text in chosen.items() if name not in self._pinned) for chosen in sets]
        if any(name in self._pinned for chosen in sets for name in chosen):
            free = list(dict.fromkeys(free))  # Sets that differed only in what is pinned are now one.
        return listed([dict(pairs) for pairs in free])

    def _claim(self, item: Item, attribute: str) -> str:
        """Return the name of the parameter that an element varies, which no other may."""
        name = item.raw(attribute).removeprefix("$")
        if name not in self._types:
            problem = f"the scenario has no top-level parameter {name!r}; {suggestion(name, self._types)}"
            raise item.error(problem, attribute)
        if name in self.origins:
            raise item.error(f"the parameter {name!r} is already varied on line {self.origins[name].line}", attribute)
        self.origins[name] = item.node
        return name


def _limits(parent: Item, infinite: bool = False) -> tuple[float, float]:
    item = parent.find("Range")
    if item is None:
        return -math.inf, math.inf
    low = item.number("lowerLimit", infinite)
    high = item.number("upperLimit", infinite)
    if low > high:
        raise item.error(f"lowerLimit, {low:g}, is above upperLimit, {high:g}", "lowerLimit")
    return low, high


def _weighted(
    item: Item, choices: Sequence[_Choice], weights: Sequence[float]
) -> Callable[[float], tuple[_Choice, float]]:
    """The function that is returned gives a choice, and how far through that choice's share its argument is."""
    largest = max(weights)
    if largest == 0:
        raise item.error("every weight is 0")
    edges = [0.0, *itertools.accumulate(weight / largest for weight in weights)]

    def choose(u: float) -> tuple[_Choice, float]:
        n = bisect.bisect_left(edges, u * edges[-1]) - 1
        return choices[n], (u * edges[-1] - edges[n]) / (edges[n + 1] - edges[n])

    return choose


def _between(limits: tuple[float, float], u: float) -> float:
    low, high = limits
    return _clamped((1 - u) * low + u * high, low, high)


def _clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _uniform(item: Item) -> _Draw:
    limits = _limits(item)
    return lambda u: _between(limits, u)


def _histogram(item: Item) -> _Draw:
    bins = item.children
    choose = _weighted(item, [_limits(bin) for bin in bins], [bin.amount("weight") for bin in bins])
    return lambda u: _between(*choose(u))


def _set(item: Item) -> _Draw:
    elements = item.children
    choose = _weighted(item, [e.raw("value") for e in elements], [e.amount("weight") for e in elements])
    return lambda u: choose(u)[0]


def _truncated_normal(item: Item, low: float, high: float) -> Callable[[float], float]:
    mean = item.number("expectedValue")
    deviation = math.sqrt(item.amount("variance"))
    if low == high and math.isfinite(low):
        return lambda _: low
    if deviation == 0 and low <= mean <= high:
        return lambda _: mean
    # Floats resolve the lower tail far better, so a range in the upper one is mirrored.
    scale = -deviation if low > mean else deviation
    no_weight = item.error("the Range lies where the distribution has no weight")
    if scale == 0:
        raise no_weight
    least, most = sorted(math.erfc((mean - limit) / scale / math.sqrt(2)) / 2 for limit in (low, high))
    if most - least < 1e-290:
        raise no_weight

    def draw(u: float) -> float:
        share = min(_between((least, most), u), 1 - 2**-53)
        return _clamped(mean + scale * NormalDist().inv_cdf(share), low, high)

    return draw


def _normal(item: Item) -> _Draw:
    return _truncated_normal(item, *_limits(item, infinite=True))


def _log_normal(item: Item) -> _Draw:
    """expectedValue and variance are the logarithm's, as in scenario_simulator_v2."""
    low, high = _limits(item, infinite=True)
    logarithm = _truncated_normal(item, *(math.log(limit) if limit > 0 else -math.inf for limit in (low, high)))
    return lambda u: _clamped(math.exp(min(logarithm(u), _MAX_LOGARITHM)), low, high)


def _poisson(item: Item) -> _Draw:
    mean = item.number("expectedValue")
    if not 0 < mean <= _MAX_POISSON:
        raise item.error(f"expectedValue must be above 0 and at most {_MAX_POISSON:g}, not {mean:g}", "expectedValue")
    low, high = (_clamped(limit, -1, 2**53) for limit in _limits(item, infinite=True))
    likeliest = _clamped(mean, low, high)
    reach = 10 * math.sqrt(mean) + 30  # Less than 1e-20 of the weight lies further from the likeliest count.
    counts = range(math.ceil(max(low, likeliest - reach, 0)), math.floor(min(high, likeliest + reach)) + 1)
    if not counts:
        raise item.error("the Range holds no whole number of 0 or more")
    logarithms = [k * math.log(mean) - math.lgamma(k + 1) for k in counts]
    largest = max(logarithms)
    choose = _weighted(item, counts, [math.exp(logarithm - largest) for logarithm in logarithms])
    return lambda u: choose(u)[0]


_DRAWS: dict[str, Callable[[Item], _Draw]] = {
    "UniformDistribution": _uniform,
    "NormalDistribution": _normal,
    "LogNormalDistribution": _log_normal,
    "PoissonDistribution": _poisson,
    "Histogram": _histogram,
    "ProbabilityDistributionSet": _set,
}
