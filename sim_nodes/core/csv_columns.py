"""The columns that a CSV log should have, and its header: its line, the cells that name them, and their units."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from sim_nodes.core.csv_text import NUMBER, cells_of, separator_of
from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError, suggestion

_NAME_AND_UNIT = re.compile(r"[#%\s]*(.*?)\s*(?:[\[(](.*)[\])])?\s*", re.S)

_HEADER_WITHIN = 100  # lines
_LONGEST_HEADER = 1 << 20  # characters
_SEPARATORS = ",;\t| "
_LEAD_IN = re.compile(r"[#% ]*(units?\s*[:=]\s*)?", re.I)
_PROSE_CHARACTERS = 16  # No unit is as long as this.


@dataclasses.dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    # These are factors to SI. If there are none, any unit passes.
    units: Mapping[str, float] = dataclasses.field(default_factory=dict)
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
        accepted = [self.heading] if self.heading else [self.name, *self.aliases]
        for name in accepted:
            if key(name) in keys:
                return [place for place, found in enumerate(keys) if found == key(name)]
        return []

    def factor(self, unit: str) -> float | None:
        """Return what turns the unit into SI, or None if it is not one of this column's."""
        return {key(name): factor for name, factor in self.units.items()}.get(key(unit.strip("[]() ")))


TIME = Column("time", ("t", "timestamp", "stamp"), {"s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9})


# A function may choose the columns once it has seen the cells of what could be the header.
Columns = Sequence[Column] | Callable[[Sequence[str]], Sequence[Column]]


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


class Header:
    def __init__(self, path: Path, line: int, text: str, columns: Columns, separators: str) -> None:
        """Take a line that may be the header. It is, if nothing is `missing`."""
        self.path = path
        self.line = line
        text = text.rstrip("\n").lstrip("#% ")
        self.separator = separator_of(text, separators)
        self.cells = cells_of(text, self.separator)
        wanted = columns(self.cells) if callable(columns) else columns
        self._found = [(column, column.places(self.cells)) for column in wanted]
        self.missing = [column for column, places in self._found if column.required and not places]
        self.columns = {places[0]: column for column, places in self._found if places}
        self.factors: dict[str, float] = {}  # These turn each column into SI.

    def error(self, line: int, cause: str) -> UnreadableFileError:
        return UnreadableFileError(f"{self.path}:{line}: {cause}")

    def accept(self) -> None:
        """Refuse a name that is ambiguous, and take the units that follow the names."""
        for column, places in self._found:
            if len(places) > 1:
                raise self.error(self.line, f"two columns are named '{self.cells[places[1]]}'; keep one")
            if places and self.columns[places[0]] is not column:
                other = self.columns[places[0]]
                raise self.error(self.line, f"'{self.cells[places[0]]}' would be both {column.name} and {other.name}")
            self._take_unit(self.line, column, column.given_unit)
        self._take_units(self.line, [name_and_unit(cell)[1] for cell in self.cells])

    def settle_units(self) -> None:
        """Give the other columns their default. From now on, a line that states other units is refused."""
        for column in self.columns.values():
            self.factors.setdefault(column.name, column.factor(column.default_unit) or 1.0)

    def take_row_of_units(self, line: int, text: str) -> bool:
        """Take a row below the header for one of units if it has words, and no number, in our columns."""
        cells = cells_of(text, self.separator)
        ours = [cells[place] for place in self.columns if place < len(cells)]
        if not any(ours) or any(map(NUMBER.match, ours)) or len(cells) > len(self.cells):
            return False
        self._take_units(line, cells)
        return True

    def take_comment(self, line: int, text: str) -> None:
        """Take the units from a comment or a title that lists them, such as "# s,g,g,deg/s"."""
        text = _LEAD_IN.sub("", text.strip(), count=1)
        separator = separator_of(text, self.separator + _SEPARATORS)
        units = [name_and_unit(cell)[1] or cell for cell in cells_of(text, separator)]
        known = sum(any(column.factor(unit) for column in self.columns.values()) for unit in units)
        if not known or max(map(len, units)) >= _PROSE_CHARACTERS:
            return
        are_mostly_known = 2 * known > len(units)
        if len(units) == len(self.cells) and (separator != " " or are_mostly_known):  # Spaces may part mere words.
            self._take_units(line, units)
        elif known > 1 and are_mostly_known:
            raise self.error(line, f"found {len(units)} units, where the header has {len(self.cells)} cells")

    def _take_units(self, line: int, units: Sequence[str]) -> None:
        for place, column in self.columns.items():
            if place < len(units):
                self._take_unit(line, column, units[place].strip("[]() -"))

    def _take_unit(self, line: int, column: Column, unit: str) -> None:
        if not (unit and column.units):
            return
        factor = column.factor(unit)
        if factor is None:
            if column.given_unit:  # The user has said what the file's own word for the unit means.
                return
            raise self.error(line, f"{column.name} is in {unit!r:.40}; expected one of {', '.join(column.units)}")
        if self.factors.setdefault(column.name, factor) != factor:
            where = f"--columns says {column.given_unit}" if column.given_unit else "it has another unit in this file"
            raise self.error(line, f"{column.name} is in {unit!r:.40}, but {where}")


def find_header(path: Path, stream: IO[str], columns: Columns) -> Header:
    """Read up to the first line that names all required columns. What is above it is titles, or perhaps units."""
    above: dict[int, str] = {}
    nearest: Header | None = None
    for line in range(1, _HEADER_WITHIN + 1):
        text = stream.readline(_LONGEST_HEADER)
        if not text.strip():
            continue
        header = Header(path, line, text, columns, _SEPARATORS)
        if header.missing:  # A comma may be part of a name, as in "t;ax;Temperature, °C".
            other = Header(path, line, text, columns, _SEPARATORS.replace(",", ""))
            header = min(header, other, key=lambda reading: len(reading.missing))
        if not header.missing:
            header.accept()
            for title_line, title in above.items():
                header.take_comment(title_line, title)
            return header
        above[line] = text
        if nearest is None or len(header.missing) < len(nearest.missing):
            nearest = header
    if nearest is None:
        raise UnreadableFileError(f"{path}: the file is empty")
    if "\0" in "".join(above.values()):
        raise UnreadableFileError(f"{path}: not text, or UTF-16 without a byte-order mark; save the table as UTF-8 CSV")
    names = ", ".join(column.heading or column.name for column in nearest.missing)
    raise nearest.error(
        nearest.line,
        f"the header lacks {names}; found {','.join(nearest.cells)!r:.100}. "
        f"If it has other names, map them with --columns {nearest.missing[0].name}=HEADING,...",
    )
