"""Opening a ROS 2 bag, which is a folder or a lone .mcap or .db3 file, and the types of its messages."""

import contextlib
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import get_types_from_idl, get_types_from_msg

from sim_nodes.core.errors import SimError, UnreadableFileError

_MCAP_MAGIC = b"\x89MCAP0\r\n"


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
        for file in files_of(source):
            check_not_cut_short(file)
        reader = Reader(source)
        reader.open()
    with contextlib.closing(reader):
        yield reader


def files_of(bag: Path) -> list[Path]:
    return sorted([*bag.glob("[!.]*.mcap"), *bag.glob("[!.]*.db3")]) if bag.is_dir() else [bag]


def check_not_cut_short(file: Path) -> None:
    """sqlite itself may overlook a missing end."""
    with file.open("rb") as stream:
        start = stream.read(32)
    if _is_cut_short(file, start):
        remedy = "mcap recover" if start.startswith(_MCAP_MAGIC) else "sqlite3 FILE .recover"
        cause = f"the file is cut short; copy it again, or mend it with `{remedy}`"
        raise UnreadableFileError(f"{file}: not a ROS 2 bag, or damaged ({cause})")


def _is_cut_short(file: Path, start: bytes) -> bool:
    size = file.stat().st_size
    if start.startswith(_MCAP_MAGIC):
        with file.open("rb") as stream:
            stream.seek(max(size - len(_MCAP_MAGIC), 1))
            return stream.read() != _MCAP_MAGIC
    if start.startswith(b"SQLite format 3\0"):
        page_size, pages = struct.unpack_from(">16xH10xI", start.ljust(32, b"\xff"))
        return size < page_size * pages
    return False


def types_in(definition: str, type: str) -> dict[str, Any]:
    """Return the types that a bag's definition of `type` holds, in IDL or as .msg text."""
    parts = re.split(r"^={80}\nIDL: .*\n", definition, flags=re.M)[1:]
    found = [get_types_from_idl(part) for part in parts] or [get_types_from_msg(definition, type)]
    return {name: fields for types in found for name, fields in types.items()}
