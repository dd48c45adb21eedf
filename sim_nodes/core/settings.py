"""Settings are frozen dataclasses whose fields carry a unit, a range and a line of help.

ROS parameters, configuration files, launch arguments and the manual's tables all come from them.
"""

import array
import dataclasses
import functools
import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.immutable import Immutable

_Value = TypeVar("_Value")
_Section = TypeVar("_Section", bound="Section")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


@dataclasses.dataclass(frozen=True)
class When:
    """A condition without which a setting has no effect, and so must keep its default."""

    text: str  # It completes the sentence "It applies only ...", in errors and in the manual.
    holds: Callable[[Mapping[str, Any]], object]  # It is given all the settings of a run by name.


def when_one_of(name: str, *choices: str) -> When:
    listed = ", ".join(choices[:-1]) + " or " if len(choices) > 1 else ""
    return When(f"if `{name}` is {listed}{choices[-1]}", lambda values: values[name] in choices)


def when_set(*names: str) -> When:
    """Return the condition that any of these settings is on, or is not zero or empty."""
    return When("with " + " or ".join(f"`{name}`" for name in names), lambda values: any(values[n] for n in names))


@dataclasses.dataclass(frozen=True)
class Spec:
    default: Any
    help: str
    unit: str
    low: float
    high: float
    choices: tuple[str, ...]
    is_list: bool = False  # It is kept as text, with semicolons between its items. Each source adds its items.
    when: When | None = None
    is_open: bool = False  # Plug-ins may add to its choices, so it is checked where they are known.
    separator: str = ""  # With one, it is text that holds several items, and may be given as a list of them.
    is_mapping: bool = False  # It is YAML text, and may be given as a mapping or by dotted names.

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(self.choices)
        if isinstance(self.default, bool):
            return "true, false"
        if isinstance(self.default, str):
            if self.is_list:
                return "a list, or text with semicolons"
            if self.is_mapping:
                return "a mapping"
            return "a list, or text" if self.separator else "text"
        show = "{:.0f}" if isinstance(self.default, int) else "{:g}"
        return f"{show.format(self.low)} to {show.format(self.high)} {self.unit}".strip()

    def check(self, name: str, value: object) -> Any:
        """Return `value` as the default's type. Text is parsed, as it comes from command lines and YAML's 1e3."""
        parsed = self.parse(value)
        if isinstance(parsed, str) and self.choices and not self.is_open and parsed not in self.choices:
            raise InvalidSettingError(f"{name}: '{parsed}' is unknown; {suggestion(parsed, self.choices)}")
        if parsed is None or (type(parsed) in (int, float) and not self.low <= parsed <= self.high):
            kind = "a whole number, " if type(self.default) is int else ""
            raise InvalidSettingError(f"{name}: got {value!r:.80}; expected {kind}{self.allowed}")
        return parsed

    def parse(self, value: object) -> Any:
        """Return `value` as the default's type, or None if it is of another."""
        separator = "; " if self.is_list else self.separator
        if separator and isinstance(value, list | tuple | array.array):
            kinds = (str, os.PathLike) if self.is_list else (str, os.PathLike, numbers.Real)
            is_flat = all(isinstance(item, kinds) for item in value)
            return separator.join(map(str, value)) if is_flat else None
        if isinstance(self.default, str):
            return os.fspath(value) if isinstance(value, str | os.PathLike) else None
        if isinstance(self.default, bool):
            return _BOOLEANS.get(str(value).strip().lower())
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            return None
        try:
            number = float(value)
        except (ValueError, OverflowError):
            return None
        if isinstance(self.default, int):
            return int(number) if number.is_integer() else None
        return number


def setting(
    default: _Value,
    help: str,
    unit: str = "",
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
    when: When | None = None,
    is_open: bool = False,
    separator: str = "",
) -> _Value:
    spec = Spec(default, help, unit, low, high, choices, when=when, is_open=is_open, separator=separator)
    return dataclasses.field(default=default, metadata={"spec": spec})


def list_setting(help: str) -> str:
    return dataclasses.field(default="", metadata={"spec": Spec("", help, "", 0, 0, (), is_list=True)})


def mapping_setting(help: str) -> str:
    return dataclasses.field(default="", metadata={"spec": Spec("", help, "", 0, 0, (), is_mapping=True)})


def items_of(text: str) -> list[str]:
    """Return the items of a list setting, each once."""
    items = (item.strip() for item in text.split(";"))
    return list(dict.fromkeys(filter(None, items)))


def overlaid(below: Mapping[str, object], above: Mapping[str, object], specs: Mapping[str, Spec]) -> dict[str, object]:
    """Return both sets of values. Those `above` win, but lists are joined, so that no item is lost."""
    values = {**below, **above}
    for name in below.keys() & above.keys() & specs.keys():
        if specs[name].is_list:
            both = ";".join(specs[name].check(name, layer[name]) for layer in (below, above))
            values[name] = "; ".join(items_of(both))
    return values


@dataclasses.dataclass(frozen=True)
class Section(Immutable):
    """A group of settings. An instance is always valid."""

    WHEN: ClassVar[When | None] = None  # A condition for all of its settings, besides their own.

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.check(name, getattr(self, name)))

    @classmethod
    @functools.cache
    def specs(cls) -> Mapping[str, Spec]:
        return {field.name: field.metadata["spec"] for field in dataclasses.fields(cls)}

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.specs()}

    def without_effect(self, defaults: Mapping[str, Any], run: Mapping[str, Any]) -> Iterator[tuple[str, When]]:
        """Yield each setting that is off its default to no effect in `run`, with the condition that is not met."""
        for name, spec in self.specs().items():
            if getattr(self, name) != defaults[name]:
                unmet = [when for when in (spec.when, self.WHEN) if when and not when.holds(run)]
                if unmet:
                    yield name, unmet[0]

    def updated(self: _Section, values: Mapping[str, object]) -> _Section:
        """Return the section with those of `values` that belong to it."""
        own = {name: values[name] for name in self.specs() if name in values}
        return dataclasses.replace(self, **own) if own else self
