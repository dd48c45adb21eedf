"""A file's variants: counting through the combinations of values, for modifiers and distributions alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from sim_nodes.core import limits
from sim_nodes.scenario.reading import structure
from sim_nodes.scenario.reading.tree import Node
from sim_nodes.scenario.reading.values import as_text, number

_TOLERANCE = Decimal("1e-10")

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Values(Generic[_Value]):
    """A sequence that is never built, since it may be vast."""

    count: int
    at: Callable[[int], _Value]


def listed(values: Sequence[_Value]) -> Values[_Value]:
    return Values(len(values), values.__getitem__)


def steps(start: float, step: float, stop: float) -> Values[str]:
    """Decimals keep the third step of 0.1 at 0.3."""
    first = Decimal(repr(start))
    width = Decimal(repr(step))
    last = Decimal(repr(stop))
    count = math.floor((last - first + _TOLERANCE.copy_sign(width)) / width) + 1 if width else 1
    return Values(count, lambda index: as_text(float(first + index * width)))


def combination(axes: Sequence[Values[_Value]], variant: int) -> list[_Value]:
    """Return a value of each. The last varies fastest."""
    chosen = []
    for values in reversed(axes):
        variant, index = divmod(variant, values.count)
        chosen.append(values.at(index))
    return chosen[::-1]


def check_count(node: Node, variants: int) -> None:
    if variants > limits.VARIANTS:
        count = variants if variants < 10**20 else f"{Decimal(variants):.2e}"
        raise node.error(
            f"{count} variants are more than the {limits.VARIANTS} allowed; take fewer, or pin some with --set"
        )


class Modifiers:
    """TIER IV's ScenarioModifiers: names in the file that stand for each of several values in turn."""

    def __init__(self, node: Node | None, pinned: Mapping[str, str]) -> None:
        self._values: dict[str, Values[str]] = {}
        self.variants = 1
        if node is None:
            return
        structure.check(node)
        for child in node.children:
            name = child.attributes.get("name", "")
            if not name:
                raise child.error("needs a name", "name")
            if name in self._values:
                raise child.error(f"the name {name!r} is used twice", "name")
            self._values[name] = listed([pinned[name]]) if name in pinned else _modifier_values(child)
        self.variants = math.prod(values.count for values in self._values.values())
        check_count(node, self.variants)

    def of(self, variant: int) -> tuple[tuple[str, str], ...]:
        """Return each name with its value."""
        return tuple(zip(self._values, combination(list(self._values.values()), variant), strict=True))


def _modifier_values(node: Node) -> Values[str]:
    if "list" in node.lists:
        return listed(node.lists["list"])
    if "list" in node.attributes:
        return listed([node.attributes["list"]])
    start = _finite(node, "start")
    step = _finite(node, "step")
    stop = _finite(node, "stop")
    values = steps(start, step, stop)
    if values.count < 1:
        raise node.error(f"a step of {step} never gets from {start} to {stop}", "step")
    return values


def _finite(node: Node, name: str) -> float:
    if name not in node.attributes:
        raise node.error("needs a list that is not empty, or start, step and stop")
    try:
        value = number(node.attributes[name])
    except ValueError as error:
        raise node.error(f"{name}: {error}", name) from None
    if math.isinf(value):
        raise node.error(f"{name} must be finite", name)
    return value
