"""Refuses an installed message or service whose layout we do not know.

We publish ready-made CDR bytes, which a subscriber with another layout would misread without any error. In what we
read, a field that we do not know may change the meaning of the others.
"""

import functools
import itertools
import re
from typing import Any

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.messages.cdr import typestore
from sim_nodes.messages.layouts import BUNDLED, OTHER_LAYOUTS, Field, Layout, defined_layout, installed_layout

_PLACEHOLDER = "structure_needs_at_least_one_member"  # rosbags gives an empty message this field.


@functools.cache
def check_layout(type: str) -> None:
    """Check an installed type and those of its fields. We assume nothing of a type that we have no definition of."""
    installed = installed_layout(type)
    known = _known_layouts(type)
    if known and installed not in known:
        nearest = min(known, key=lambda layout: len(set(layout) ^ set(installed)))
        package = type.partition("/")[0]
        raise MissingDependencyError(
            f"the installed package {package} has a layout of {type} that we do not know: "
            f"{_difference(installed, nearest)}. Install a release of {package} for Humble, Jazzy or Kilted"
        )
    for field in installed:
        if nested := re.match(r"(\w+)/(\w+)", field.type):
            check_layout(f"{nested[1]}/msg/{nested[2]}")


def _known_layouts(type: str) -> list[Layout]:
    usual = defined_layout(BUNDLED, type)
    if usual is None and type in typestore().fielddefs:
        _, fields = typestore().fielddefs[type]
        usual = [Field(name, _in_msg_notation(*field)) for name, field in fields if name != _PLACEHOLDER]
    return [layout for layout in (usual, defined_layout(OTHER_LAYOUTS, type)) if layout is not None]


def _in_msg_notation(kind: Any, details: Any) -> str:
    """Return a field's type as a .msg file writes it, from rosbags' description of the field."""
    if kind.name == "NAME":
        return details.replace("/msg/", "/")
    if kind.name == "BASE":
        name, bound = details
        if name == "char":
            return "uint8"  # ROS 2 generates it as that.
        return f"{name}<={bound}" if bound else name
    element, length = details
    if kind.name == "ARRAY":
        return f"{_in_msg_notation(*element)}[{length}]"
    return _in_msg_notation(*element) + (f"[<={length}]" if length else "[]")


def _difference(installed: Layout, known: Layout) -> str:
    """Describe the first field in which the two differ."""
    found, expected = next(pair for pair in itertools.zip_longest(installed, known) if pair[0] != pair[1])
    if found and found.name not in dict(known):
        return f"it has the unknown field '{found.name}'"
    if expected.name not in dict(installed):
        return f"it lacks the field '{expected.name}'"
    if found.name == expected.name:
        return f"its field '{found.name}' is {found.type}, not {expected.type}"
    return f"its field '{found.name}' comes before '{expected.name}'"
