"""ROS 2 messages without rclpy: built by field name from their definitions, and turned into CDR by rosbags.

    serialise(std_msgs.String(data="hello"))

A field that is left out is zero or empty. An array of numbers is a flat numpy array of the field's own type.
Nodes publish these bytes too, since that is cheaper than rclpy's own messages.
"""

import collections
import functools
import os
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.messages.layouts import BUNDLED, other_definition

# Each run counts its time from 0, while the published clock goes on through resets. This is the difference, in ns.
EPOCH = ContextVar("epoch", default=0)
# Views name the frames `map` and `base_link`. This gives the names that the user has chosen for them.
FRAME_IDS = ContextVar[Mapping[str, str]]("frame_ids", default=MappingProxyType({}))


def frame_id(frame: str) -> str:
    return FRAME_IDS.get().get(frame, frame)


class Package:
    """The messages of a ROS package, as attributes. Each is loaded on first use, so that importing costs nothing."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, message: str) -> Callable[..., Any]:
        if message.startswith("_"):
            raise AttributeError(message)
        constructor = _constructor(f"{self._name}/msg/{message}")
        setattr(self, message, constructor)
        return constructor


def serialise(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__, little_endian=True))


def from_fields(type: str, fields: Mapping[str, Any]) -> Any:
    """Return a message from its fields by name. One that is a message may be a mapping too, and an array any list."""
    constructor = _constructor(type)
    kinds = dict(typestore().fielddefs[type][1])
    for name in fields:
        if name not in kinds:
            raise ValueError(f"{type} has no field '{name}'; its fields are {', '.join(kinds)}")
    return constructor(**{name: _field_value(value, *kinds[name]) for name, value in fields.items()})


def has_header(type: str) -> bool:
    _register(type)
    return any(name == "header" for name, _ in typestore().fielddefs[type][1])


def text(value: str) -> str:
    """Return what UTF-8 can encode. A file's name may hold bytes that are no text."""
    return value.encode(errors="replace").decode()


@functools.cache
def typestore() -> Any:
    """Return rosbags' definitions of ROS 2 Jazzy's messages, and those of ours that have been used."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def definition(type: str) -> str:
    """Return the text by which a bag describes a type."""
    _register(type)
    return str(typestore().generate_msgdef(type, ros_version=2)[0])


def package_types(package: str) -> dict[str, Any]:
    """Return the messages of a package, from the definitions that we bundle or else from those that are installed."""
    from rosbags.typesys import get_types_from_msg

    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for share in (BUNDLED, *(Path(prefix, "share") for prefix in prefixes)):
        found: dict[str, Any] = {}
        for file in (share / package / "msg").glob("*.msg"):
            found |= get_types_from_msg(file.read_text(encoding="utf-8"), f"{package}/msg/{file.stem}")
        if found:
            return found
    return {}


@functools.cache
def _register(type: str) -> None:
    """Make a type known to rosbags in the layout that is installed, with all the types of its fields."""
    from rosbags.typesys import get_types_from_msg

    known = typestore().fielddefs
    if type not in known:
        found = package_types(type.partition("/")[0])
        if type not in found:
            raise MissingDependencyError(
                f"there is no message {type}; expected PACKAGE/msg/NAME, of a package that is installed and sourced"
            )
        typestore().register({name: definition for name, definition in found.items() if name not in known})
    if other := other_definition(type):
        del known[type]
        typestore().register(get_types_from_msg(other, type))
    _, fields = known[type]
    for _, (kind, details) in fields:
        if kind.name in ("ARRAY", "SEQUENCE"):
            kind, details = details[0]
        if kind.name == "NAME":
            _register(details)


def _field_value(value: Any, kind: Any, details: Any) -> Any:
    """Return a field's value as rosbags takes it, by its description of the field."""
    if kind.name == "NAME":
        return from_fields(details, value) if isinstance(value, Mapping) else value
    if kind.name == "BASE":
        return value
    element, _ = details
    if isinstance(_zero(*element), int):
        return np.asarray(value, element[1][0]).ravel()
    return [_field_value(item, *element) for item in value]


@functools.cache
def _constructor(type: str) -> Callable[..., Any]:
    """Return a class for the message. rosbags' own would need every field to be given."""
    _register(type)
    _, fields = typestore().fielddefs[type]
    names = [name for name, _ in fields]
    zeros = [_zero(*field) for _, field in fields]
    namedtuple: Any = collections.namedtuple  # mypy would want to know the fields.
    message = namedtuple(type.rpartition("/")[2], names, defaults=zeros)
    message.__msgtype__ = type
    return message


def _zero(kind: Any, details: Any) -> Any:
    """Return the value of a field that was left out, from rosbags' description of the field."""
    if kind.name == "NAME":
        return _constructor(details)()
    if kind.name == "BASE":
        return "" if details[0] == "string" else 0
    element, length = details
    zero = _zero(*element)
    count = length if kind.name == "ARRAY" else 0
    if isinstance(zero, int):
        return np.zeros(count, element[1][0])
    return (zero,) * count
