"""The layout of a message or service, which is the names and types of its fields, in their order.

A few types have had two layouts upstream. interfaces/ and rosbags define Jazzy's, and other_layouts/ holds the other.
We use the one that the installed package has, in bags too.
"""

import importlib
import re
from pathlib import Path
from typing import Any, NamedTuple

from sim_nodes.core.paths import PACKAGE

BUNDLED = PACKAGE / "messages/interfaces"
OTHER_LAYOUTS = PACKAGE / "messages/other_layouts"

_IDL_NAMES = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}
_FIELD = re.compile(r"^([\w/]+)(\S*) +([a-z]\w*)", re.MULTILINE)  # The name of a constant is in capitals.


class Field(NamedTuple):
    name: str  # In a service, it starts with "request." or "response.".
    type: str  # It is written as in a .msg file, and a message's name includes its package.


Layout = list[Field]


def interface(name: str) -> Any:
    """Return the installed class of a type such as sensor_msgs/msg/Imu."""
    package, kind, type = name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), type)


def is_installed(type: str) -> bool:
    try:
        interface(type)
    except (ImportError, AttributeError):  # The second comes from a release of the package that lacks the type.
        return False
    return True


def installed_layout(type: str) -> Layout:
    installed = interface(type)
    parts = [installed.Request, installed.Response] if "/srv/" in type else [installed]
    return [
        Field(prefix + name, _in_msg_notation(field_type))
        for prefix, part in zip(_prefixes(type), parts, strict=True)
        for name, field_type in part.get_fields_and_field_types().items()
    ]


def defined_layout(folder: Path, type: str) -> Layout | None:
    """Return the layout that one of our two folders gives the type, if any.

    rosbags' parser reads no services, and would take many times as long as the whole check of a node's types.
    """
    file = _file(folder, type)
    if not file.exists():
        return None
    package = type.partition("/")[0]
    layout = []
    for prefix, part in zip(_prefixes(type), file.read_text(encoding="utf-8").split("---\n"), strict=True):
        for element, suffix, name in _FIELD.findall(part):
            if element[0].isupper():
                element = f"{package}/{element}"
            layout.append(Field(prefix + name, element + suffix))
    return layout


def other_definition(type: str) -> str | None:
    """Return the text of the type's other layout, if that is the one that is installed."""
    other = defined_layout(OTHER_LAYOUTS, type)
    if other is not None and is_installed(type) and installed_layout(type) == other:
        return _file(OTHER_LAYOUTS, type).read_text(encoding="utf-8")
    return None


def _file(folder: Path, type: str) -> Path:
    _, kind, _ = type.split("/")
    return folder / f"{type}.{kind}"


def _prefixes(type: str) -> list[str]:
    return ["request.", "response."] if "/srv/" in type else [""]


def _in_msg_notation(idl: str) -> str:
    """Return a field's type as a .msg file writes it. Generated classes write float64[<=3] as sequence<double, 3>."""
    if sequence := re.fullmatch(r"sequence<(.+?)(?:, (\d+))?>", idl):
        element, bound = sequence.groups()
        return _in_msg_notation(element) + (f"[<={bound}]" if bound else "[]")
    element, bracket, length = idl.partition("[")
    element = re.sub(r"<(\d+)>", r"<=\1", element)
    return _IDL_NAMES.get(element, element) + bracket + length
