"""Records as plain bytes, without loss and without pickles.

A record is a frozen dataclass or a named tuple of numbers, text, tuples, enums, arrays and other records. Only the
types that a `Packer` was given can come out of it, so bytes from elsewhere cannot make it build anything else.
"""

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

import msgpack
import numpy as np

_PLAIN_ARRAYS = [np.dtype(name) for name in ("f8", "i8")]
# Each list begins with a code that says what it stands for.
_TUPLE, _ARRAY, _FIRST_TYPE = range(3)


class Packer:
    def __init__(self, types: Sequence[type], tables: Sequence[np.dtype[Any]] = ()) -> None:
        self._types = list(types)
        self._codes = {type_: code for code, type_ in enumerate(types, _FIRST_TYPE)}
        self._fields = {t: [f.name for f in dataclasses.fields(t)] for t in types if dataclasses.is_dataclass(t)}
        self._dtypes = [*tables, *_PLAIN_ARRAYS]

    def pack(self, record: object) -> bytes:
        return msgpack.packb(record, default=self._to_list, strict_types=True)

    def unpack(self, data: bytes | memoryview) -> Any:
        return msgpack.unpackb(data, list_hook=self._from_list)

    def _to_list(self, value: Any) -> Any:
        kind = type(value)
        if kind is tuple:
            return [_TUPLE, *value]
        if kind is np.ndarray:
            # Comparing tables field by field is slow, and they are nearly always the very same object.
            code = next((n for n, dtype in enumerate(self._dtypes) if dtype is value.dtype), None)
            if code is None:
                code = self._dtypes.index(value.dtype)
            return [_ARRAY, code, value.tobytes(), *value.shape]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, enum.Enum):
            return [self._codes[kind], value.value]
        if kind in self._fields:
            return [self._codes[kind], *(getattr(value, name) for name in self._fields[kind])]
        return [self._codes[kind], *value]

    def _from_list(self, items: list[Any]) -> Any:
        if items[0] == _TUPLE:
            return tuple(items[1:])
        if items[0] == _ARRAY:
            # The copy is writable, since to numba a read-only array is another type, which it would compile anew.
            return np.frombuffer(bytearray(items[2]), self._dtypes[items[1]]).reshape(items[3:])
        return self._types[items[0] - _FIRST_TYPE](*items[1:])
