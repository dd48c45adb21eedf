"""What all parts of the model share."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sim_nodes.core.errors import InvalidScenarioError
from sim_nodes.core.immutable import Immutable

Rule = Literal["equalTo", "notEqualTo", "greaterThan", "greaterOrEqual", "lessThan", "lessOrEqual"]
Value = bool | int | float | str


if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_: object) -> object:
        """Python 3.10 lacks it, and only type checkers read it."""
        return lambda cls: cls


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,))
class _Record(Immutable):
    """Each subclass is a dataclass. They share their methods, as generating a hundred sets slows every start."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Working one out from the signature is slow.
        dataclasses.dataclass(kw_only=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Record) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def parts(self) -> Iterator["_Record"]:
        """Yield itself, and every record within it."""
        yield self
        for value in vars(self).values():
            yield from _records_in(value)

    def entity_refs(self) -> Iterator[str]:
        """Yield the names of the entities to which it or any of its parts refers."""
        for part in self.parts():
            yield from (value for name, value in vars(part).items() if name.endswith("entity_ref") and value)

    def _key(self) -> tuple[object, ...]:
        return type(self), *(getattr(self, field.name) for field in dataclasses.fields(self) if field.compare)


def _records_in(value: object) -> Iterator[_Record]:
    if isinstance(value, _Record):
        yield from value.parts()
    elif isinstance(value, tuple):
        for item in value:
            yield from _records_in(item)


class Element(_Record):
    where: str = dataclasses.field(default="", compare=False)  # Its place in the source, as file:line.

    def error(self, problem: str) -> InvalidScenarioError:
        return InvalidScenarioError(f"{self.where}: {type(self).__name__}: {problem}")


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Parameter(Immutable):
    """One declaration. Every reference to it is this very object, which is the key of its value during a run."""

    name: str
    value: Value  # Its value at the start, of the declared type. A dateTime is text.
