"""Point clouds as CARLA's ASCII PLY files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidGeometryError, UnwritableFileError
from sim_nodes.core.files import write_whole
from sim_nodes.core.tables import Array
from sim_nodes.geometry import mesh_text
from sim_nodes.geometry.arguments import floats, whole_numbers

_XYZ = ("property float32 x", "property float32 y", "property float32 z")


class LidarDetection(NamedTuple):
    x: float
    y: float
    z: float
    intensity: float

    @classmethod
    def from_point(cls, point: Sequence[float], intensity: float) -> "LidarDetection":
        x, y, z = map(float, point)
        return cls(x, y, z, float(intensity))

    @staticmethod
    def ply_properties() -> tuple[str, ...]:
        return *_XYZ, "property float32 I"


class SemanticLidarDetection(NamedTuple):
    x: float
    y: float
    z: float
    cos_inc_angle: float
    object_idx: int
    object_tag: int

    @staticmethod
    def ply_properties() -> tuple[str, ...]:
        return *_XYZ, "property float32 CosAngle", "property uint32 ObjIdx", "property uint32 ObjTag"


_DETECTION_TYPES = {4: LidarDetection, 6: SemanticLidarDetection}  # The key is the number of columns.


def dump(detections: Iterable[Any], kind: Any = None) -> str:
    """Return the PLY text of detections of one type, or of an array with a column for each field of ours.

    A type of your own needs `ply_properties()`, the header's lines, and `ply_row()`, its line. An empty list has no
    type, so name it as `kind`.
    """
    items = detections if isinstance(detections, np.ndarray) else list(detections)
    kind = kind or _kind_of(items)
    if not isinstance(items, np.ndarray) and not all(isinstance(item, kind) for item in items):
        raise InvalidGeometryError(f"a cloud holds detections of one type; not all of these are {kind.__name__}")
    if hasattr(kind, "ply_row"):
        body = "".join(f"{item.ply_row()}\n" for item in items)
    else:
        body = _lines(floats("detections", items, len(kind._fields)).reshape(len(items), len(kind._fields)))
    return mesh_text.ply_header(f"element vertex {len(items)}", *kind.ply_properties()) + body


def save_to_disk(path: str | os.PathLike[str], detections: Iterable[Any], kind: Any = None) -> Path:
    """Write the cloud to `path` with .ply for its extension, making folders as needed, and return that path."""
    if not Path(path).name:
        raise UnwritableFileError(f"'{path}' names no file")
    file = Path(path).with_suffix(".ply")
    write_whole(file, dump(detections, kind).encode())
    return file


def _kind_of(items: Array | list[Any]) -> Any:
    if isinstance(items, np.ndarray):
        if items.ndim != 2 or items.shape[1] not in _DETECTION_TYPES:
            raise InvalidGeometryError(f"detections: got shape {items.shape}; expected rows of 4 or of 6 numbers")
        return _DETECTION_TYPES[items.shape[1]]
    if not items:
        raise InvalidGeometryError("an empty cloud needs its type, as in dump([], LidarDetection)")
    kind = type(items[0])
    if not (
        issubclass(kind, tuple(_DETECTION_TYPES.values()))
        or (hasattr(kind, "ply_properties") and hasattr(kind, "ply_row"))
    ):
        raise InvalidGeometryError(f"{kind.__name__} is no detection: it needs ply_properties() and ply_row()")
    return kind


def _lines(rows: Array) -> str:
    integers = whole_numbers("object index or tag", rows[:, 4:], 0, 2**32 - 1)
    template = " ".join(["%.4f"] * 4 + ["%d"] * integers.shape[1]) + "\n"
    if np.any(np.abs(rows[:, :4]) > np.finfo(np.float32).max):
        raise InvalidGeometryError("detections: a number is too large for float32")
    return mesh_text.lines(template, np.hstack([rows[:, :4].astype(np.float32), integers], dtype=np.float64))
