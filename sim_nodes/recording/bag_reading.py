"""Opening a ROS 2 bag, which is a folder or a lone .mcap or .db3 file, and the types of its messages."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import get_types_from_idl, get_types_from_msg

from sim_nodes.core.errors import SimError, UnreadableFileError


@contextlib.contextmanager
def damage_reported(source: Path) -> Iterator[None]:
    try:
        yield
    except SimError:
        raise
    except Exception as error:  # A damaged bag can raise anything, from struct, zstd or sqlite.
        raise UnreadableFileError(f"{source}: not a ROS 2 bag, or damaged ({error})") from error


@contextlib.contextmanager
def reading(source: Path) -> Iterator[Reader]:
    if not source.exists():
        raise UnreadableFileError(f"{source}: no such file or directory")
    with damage_reported(source):
        reader = Reader(source)
        reader.open()
    with contextlib.closing(reader):
        yield reader


def types_in(definition: str, type: str) -> dict[str, Any]:
    """Return the types that a bag's definition of `type` holds, in IDL or as .msg text."""
    parts = re.split(r"^={80}\nIDL: .*\n", definition, flags=re.M)[1:]
    found = [get_types_from_idl(part) for part in parts] or [get_types_from_msg(definition, type)]
    return {name: fields for types in found for name, fields in types.items()}
