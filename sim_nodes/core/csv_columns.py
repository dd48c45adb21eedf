"""The columns that a CSV log should have, and which cells of its header name them."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from sim_nodes.core.errors import InvalidSettingError, suggestion

_NAME_AND_UNIT = re.compile(r"[#%\s]*(.*?)\s*(?:[\[(](.*)[\])])?\s*", re.S)


@dataclasses.dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    units: Mapping[str, float] = dataclasses.field(default_factory=dict)  # Factors to SI. If none, any unit passes.
    required: bool = True
    finite: bool = True  # If not, NaN and infinity pass, and an empty cell is NaN.
    heading: str = ""  # If it is set, this alone names the column.
    given_unit: str = ""  # This is from the command line. A file that states another is refused.
    default_unit: str = ""  # This holds where nothing states a unit, in place of the SI one.

    def places(self, header: Sequence[str]) -> list[int]:
        """Return the cells that name the column. Its own name outranks an alias."""
        names = [name_and_unit(cell)[0] for cell in header]
        if self.heading and self.heading in names:
            return [place for place, name in enumerate(names) if name == self.heading]
        keys = [key(name) for name in names]
        for name in [self.heading] if self.heading else [self.name, *self.aliases]:
            if key(name) in keys:
                return [place for place, found in enumerate(keys) if found == key(name)]
        return []

    def factor(self, unit: str) -> float | None:
        """Return what turns the unit into SI, or None if it is not one of this column's."""
        return {key(name): factor for name, factor in self.units.items()}.get(key(unit.strip("[]() ")))


TIME = Column("time", ("t", "timestamp", "stamp"), {"s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9})


def key(text: str) -> str:
    """Return what the spellings of one name or unit have in common."""
    return re.sub(r"[\s_.^*·-]", "", text.casefold().replace("²", "2"))


def name_and_unit(cell: str) -> tuple[str, str]:
    found = _NAME_AND_UNIT.fullmatch(cell)
    return (found[1], found[2] or "") if found else (cell, "")


def mapped(columns: Sequence[Column], mapping: str) -> list[Column]:
    """Return the columns as `--columns` changes them: "time=Clock [ms],ax=Surge,gz=[deg/s]"."""
    by_name = {column.name: column for column in columns}
    changed: dict[str, Column] = {}
    for pair in filter(str.strip, mapping.split(",")):
        name, _, cell = (part.strip() for part in pair.partition("="))
        heading, unit = name_and_unit(cell)
        if not (heading or unit):
            raise InvalidSettingError(f"--columns: got {pair!r:.60}; expected NAME=HEADING, as in 'time=Clock [ms]'")
        if name not in by_name:
            raise InvalidSettingError(f"--columns: {name!r:.40} is none of our columns; {suggestion(name, by_name)}")
        if name in changed:
            raise InvalidSettingError(f"--columns: {name} is given twice")
        column = by_name[name]
        if unit and column.factor(unit) is None:
            raise InvalidSettingError(
                f"--columns: {name} is in {unit!r:.40}; expected one of {', '.join(column.units)}"
            )
        changed[name] = dataclasses.replace(column, heading=heading, given_unit=unit, required=True)
    return list((by_name | changed).values())
