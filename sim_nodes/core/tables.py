"""Tables are numpy structured arrays. Each is declared once, as the class of its rows:

    class Wheel(Row):
        speed: float
        locked: Annotated[int, "i1"]
        force: Annotated[Array, "f8", 3]

    wheels = new_table(Wheel, 4)

A plain `float` or `int` has eight bytes. `Annotated` gives another type and then a shape. A column may be a `Row` too.
No instance of such a class exists: it gives the dtype, and lets mypy check the columns that code names.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, get_args, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_PLAIN = {float: "f8", int: "i8", bool: "?"}
_DTYPES: dict[type, np.dtype[Any]] = {}


class Row:
    """Kernels read a row's columns as attributes. Python may too, but `row["speed"]` is ten times as quick there."""

    if TYPE_CHECKING:

        def __getitem__(self, column: str) -> Any: ...

        def __setitem__(self, column: str, value: Any) -> None: ...


_Row = TypeVar("_Row", bound=Row)
_Rows = TypeVar("_Rows", bound=Array)

if TYPE_CHECKING:

    class Table(np.ndarray[Any, Any], Generic[_Row]):
        """An array whose elements are rows of one class."""

        @overload  # type: ignore[override]
        def __getitem__(self, key: int | np.integer[Any]) -> _Row: ...

        @overload
        def __getitem__(self, key: slice | Array) -> "Table[_Row]": ...

        @overload
        def __getitem__(self, key: str | list[str]) -> Array: ...

        def __getitem__(self, key: Any) -> Any: ...

else:

    class Table(Generic[_Row]):
        pass


def dtype_of(row: type[Row]) -> np.dtype[Any]:
    """Return the dtype of a class's tables. It is the same object each time."""
    if row not in _DTYPES:
        hints = get_type_hints(row, include_extras=True)
        _DTYPES[row] = dtype_with_columns(hints)
    return _DTYPES[row]


def dtype_with_columns(hints: Mapping[str, Any]) -> np.dtype[Any]:
    """Return a dtype for columns that are annotated as a `Row`'s are. Its rows have attributes in Python too."""
    columns = [(name, _column_type(hint)) for name, hint in hints.items()]
    return np.dtype((np.record, np.dtype(columns, align=True)))


def table_of(row: type[_Row], rows: Sequence[Mapping[str, Any]]) -> Table[_Row]:
    """Return a table of these rows, each of which gives every column by its name."""
    dtype = dtype_of(row)
    return cast("Table[_Row]", np.array([tuple(values[name] for name in dtype.names or ()) for values in rows], dtype))


def new_table(row: type[_Row], length: int) -> Table[_Row]:
    """Return a table of zeros."""
    return cast("Table[_Row]", np.zeros(length, dtype_of(row)))


def joined(row: type[_Row], tables: Sequence[Array]) -> Table[_Row]:
    """Return the rows of several tables as one table."""
    return cast("Table[_Row]", np.concatenate(tables, dtype=dtype_of(row)))


def copy_table(rows: _Rows) -> _Rows:
    """Copy the bytes, since numpy would copy column by column, and would check a view in Python."""
    return np.ndarray(rows.shape, rows.dtype, np.frombuffer(rows, np.uint8).copy())


def with_row(rows: _Rows, n: int, row: _Rows) -> _Rows:
    """Return a copy in which `row` is row n, in place of the one there or after the last."""
    parts = [part.view(np.uint8) for part in (rows[:n], row, rows[n + 1 :])]
    return cast(_Rows, np.concatenate(parts).view(rows.dtype))


def _column_type(hint: Any) -> Any:
    if hint in _PLAIN:
        return _PLAIN[hint]
    if not hasattr(hint, "__metadata__"):
        return dtype_of(hint)
    _, element, *shape = get_args(hint)
    element = element if isinstance(element, str) else dtype_of(element)
    return (element, tuple(shape)) if shape else element
