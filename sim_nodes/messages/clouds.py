"""`sensor_msgs/PointCloud2` from arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.tables import Array
from sim_nodes.messages.cdr import Package, serialise
from sim_nodes.messages.fields import header

sensor_msgs = Package("sensor_msgs")

_FIELD_TYPES = {"uint8": 2, "uint16": 4, "uint32": 6, "float32": 7}


def point_cloud(**columns: ArrayLike) -> dict[str, Any]:
    """Return the fields of a PointCloud2 with these columns of equal length, such as x, y and z. Each is a float32."""
    arrays = [np.asarray(column, "f4") for column in columns.values()]
    return _cloud_fields(np.rec.fromarrays(arrays, dtype=[(name, "f4") for name in columns]))


def cloud_message(time: int, frame: str, points: Array) -> bytes:
    """`points` is a structured array."""
    return serialise(sensor_msgs.PointCloud2(header=header(time, frame), **_cloud_fields(points)))


def octets(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _cloud_fields(points: Array) -> dict[str, Any]:
    columns: Any = points.dtype.fields
    fields = [
        sensor_msgs.PointField(name=name, offset=offset, datatype=_FIELD_TYPES[kind.name], count=1)
        for name, (kind, offset, *_) in columns.items()
    ]
    return {
        "height": 1,
        "width": len(points),
        "fields": fields,
        "point_step": points.itemsize,
        "row_step": points.nbytes,
        "data": octets(points),
        "is_dense": True,
    }
