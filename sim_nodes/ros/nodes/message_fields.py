"""Reading one value from a message of any type, for a condition on a topic."""

import math
from typing import Any

import numpy as np
from rosidl_parser import definition

from sim_nodes.core.errors import suggestion
from sim_nodes.messages.layouts import interface
from sim_nodes.scenario.reading.values import boolean
from sim_nodes.scenario.stack_topics import Reading

USER_DEFINED_VALUE = "tier4_simulation_msgs/msg/UserDefinedValue"


class FieldReader:
    """Making one checks the path against the type, so a slip shows even while an array is empty.

    It raises ValueError, for a wrong path and for a UserDefinedValue that is not of the type that it claims.
    """

    def __init__(self, type_name: str, path: tuple[str | int, ...]) -> None:
        kind: Any = definition.NamespacedType(type_name.split("/")[:2], type_name.rpartition("/")[2])
        for step in path:
            kind = _field_of(kind, step) if isinstance(step, str) else _element_of(kind, step)
        if _name_of(kind).startswith("std_msgs/") and list(_fields(kind)) == ["data"]:
            path += ("data",)
            kind = _field_of(kind, "data")
        self._path = path
        self._is_user_defined = _name_of(kind) == USER_DEFINED_VALUE
        self._basic_type = kind.typename if isinstance(kind, definition.BasicType) else ""
        if isinstance(kind, definition.AbstractNestedType):
            raise ValueError("it is an array; add an index, such as [0]")
        if _name_of(kind) and not self._is_user_defined:
            names = ", ".join(f".{name}" for name in _fields(kind))
            raise ValueError(f"it is a whole {_name_of(kind)}; add one of {names}")

    def read(self, message: Any) -> Reading:
        value = message
        for step in self._path:
            if isinstance(step, str):
                value = getattr(value, step)
            elif -len(value) <= step < len(value):
                value = value[step]
            else:
                return None
        if self._is_user_defined:
            value = _user_defined(value)
        elif self._basic_type == "float":
            value = float(str(np.float32(value)))  # A float32 that was set to 0.1 must not be greater than 0.1.
        elif isinstance(value, bytes):
            value = ord(value)
        elif isinstance(value, np.generic):
            value = value.item()
        return None if isinstance(value, float) and math.isnan(value) else value


def _user_defined(message: Any) -> Reading:
    text = str(message.value)
    kinds = message.type
    if not text:  # As in scenario_simulator_v2, this stands for no value.
        return None
    try:
        if kinds.data in (kinds.STRING, kinds.DATE_TIME):
            return text
        if kinds.data == kinds.BOOLEAN:
            return boolean(text)
        if kinds.data == kinds.DOUBLE:
            return float(text)
        if kinds.data in (kinds.INTEGER, kinds.UNSIGNED_INT, kinds.UNSIGNED_SHORT):
            return int(text)
    except ValueError:
        raise ValueError(f"its value '{text:.80}' is not of its type, which has the number {kinds.data}") from None
    raise ValueError(f"its type has the unknown number {kinds.data}")


def _name_of(kind: Any) -> str:
    """Return the type's name if it is a message, or else nothing."""
    return "/".join(kind.namespaced_name()) if isinstance(kind, definition.NamespacedType) else ""


def _fields(kind: Any) -> dict[str, Any]:
    message = interface(_name_of(kind))
    return dict(zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=False))


def _field_of(kind: Any, name: str) -> Any:
    if isinstance(kind, definition.AbstractNestedType):
        raise ValueError(f"an array comes before .{name}; add an index, such as [0]")
    if not _name_of(kind):
        raise ValueError(f"what comes before .{name} is a value, and has no fields")
    fields = _fields(kind)
    if name not in fields:
        raise ValueError(f"{_name_of(kind)} has no field '{name}'; {suggestion(name, fields)}")
    return fields[name]


def _element_of(kind: Any, index: int) -> Any:
    if not isinstance(kind, definition.AbstractNestedType):
        raise ValueError(f"what comes before [{index}] is no array")
    if isinstance(kind, definition.Array) and not -kind.size <= index < kind.size:
        raise ValueError(f"[{index}] is past the end of an array of {kind.size}")
    return kind.value_type
