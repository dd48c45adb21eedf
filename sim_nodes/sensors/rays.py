"""The kernels of ray casting. Embree has the map, which stands still; the entities' boxes are met here.

Rays come in columns, each of one azimuth in the sensor's frame. A LiDAR's firings are such columns, and so are a
pinhole camera's. A box crosses few of them, so most rays never look at it.
"""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table
from sim_nodes.geometry.vectors import Vector, dot, scaled, store
from sim_nodes.scenery.triangles import Label


class Box(Row):
    """An entity's box, in the sensor's frame."""

    centre: Annotated[Array, "f8", 3]
    axes: Annotated[Array, "f8", 3, 3]
    half: Annotated[Array, "f8", 3]
    entity: int
    tag: int


class Fan(NamedTuple):
    columns: Array  # Each has the cosine and sine of its azimuth.
    directions: Array  # These are float32 unit vectors, column after column.


class Hits(NamedTuple):
    """What each ray of a fan met first. Where it met nothing, the distance is infinite and the rest is 0."""

    distance: Array
    normal: Array  # It is in the sensor's frame, and faces the sensor.
    tag: Array
    instance: Array


class Triangles(NamedTuple):
    """Embree's answer for each ray."""

    face: Array  # It is -1 for none.
    distance: Array
    normal: Array  # It is in the map's axes, and of any length.


@kernel
def turn(directions: Array, matrix: Array, out: Array) -> None:
    x, y, z = row_of(matrix, 0), row_of(matrix, 1), row_of(matrix, 2)
    for n in range(len(directions)):
        d = row_of(directions, n)
        out[n, 0], out[n, 1], out[n, 2] = dot(x, d), dot(y, d), dot(z, d)


@kernel
def meet_boxes(fan: Fan, boxes: Table[Box], distance: Array, met: Array) -> None:
    """Shorten each ray to the nearest box on its way, and note that box's row."""
    rows = len(fan.directions) // len(fan.columns)
    for b in range(len(boxes)):
        centre, axes, half = _parts(boxes[b])
        origin = -dot(axes[0], centre), -dot(axes[1], centre), -dot(axes[2], centre)
        for column in range(len(fan.columns)):
            c, s = fan.columns[column, 0], fan.columns[column, 1]
            ahead = c, s, 0.0
            aside = -s, c, 0.0
            if abs(dot(aside, centre)) > _extent(axes, half, aside) or dot(ahead, centre) < -_extent(axes, half, ahead):
                continue
            for n in range(column * rows, (column + 1) * rows):
                d = row_of(fan.directions, n)
                enter = _entry(origin, (dot(axes[0], d), dot(axes[1], d), dot(axes[2], d)), half)
                if enter < distance[n]:
                    distance[n] = enter
                    met[n] = b


@kernel
def describe(
    fan: Fan, boxes: Table[Box], met: Array, found: Triangles, labels: Table[Label], matrix: Array, hits: Hits
) -> None:
    """Fill in the hits. Their distances are those to the boxes, which Embree searched no further than."""
    x, y, z = row_of(matrix.T, 0), row_of(matrix.T, 1), row_of(matrix.T, 2)
    for n in range(len(met)):
        d = row_of(fan.directions, n)
        if found.face[n] >= 0:
            label = labels[found.face[n]]
            up = row_of(found.normal, n)
            normal = dot(x, up), dot(y, up), dot(z, up)
            hits.distance[n] = found.distance[n]
            hits.tag[n] = label.tag
            hits.instance[n] = label.instance
        elif met[n] >= 0:
            box = boxes[met[n]]
            normal = entry_side(box, d)
            hits.tag[n] = box.tag
            hits.instance[n] = box.entity
        else:
            hits.distance[n] = math.inf
            continue
        store(hits.normal[n], scaled(normal, -math.copysign(1 / math.sqrt(dot(normal, normal)), dot(normal, d))))


@kernel
def row_of(array: Array, n: int) -> Vector:
    return array[n, 0] + 0.0, array[n, 1] + 0.0, array[n, 2] + 0.0  # The sum widens float32.


@kernel
def _parts(box: Box) -> tuple[Vector, tuple[Vector, Vector, Vector], Vector]:
    c = box.centre
    h = box.half
    return (c[0], c[1], c[2]), (row_of(box.axes, 0), row_of(box.axes, 1), row_of(box.axes, 2)), (h[0], h[1], h[2])


@kernel
def _extent(axes: tuple[Vector, Vector, Vector], half: Vector, toward: Vector) -> float:
    return dot(half, (abs(dot(axes[0], toward)), abs(dot(axes[1], toward)), abs(dot(axes[2], toward))))


@kernel
def _entry(origin: Vector, d: Vector, half: Vector) -> float:
    """Return how far a ray in the box's frame goes until it enters. From inside, or on a miss, that is forever."""
    x0, x1 = _slab(origin[0], d[0], half[0])
    y0, y1 = _slab(origin[1], d[1], half[1])
    z0, z1 = _slab(origin[2], d[2], half[2])
    enter = max(x0, y0, z0)
    return enter if 0 < enter <= min(x1, y1, z1) else math.inf


@kernel
def _slab(origin: float, direction: float, half: float) -> tuple[float, float]:
    face = math.copysign(half, direction)
    reciprocal = 1 / direction if direction != 0 else math.copysign(1e300, direction)
    return (-face - origin) * reciprocal, (face - origin) * reciprocal


@kernel
def entry_side(box: Box, d: Vector) -> Vector:
    """Return the axis across the side by which a ray from the sensor enters."""
    centre, axes, half = _parts(box)
    latest = -math.inf
    side = 0
    for k in range(3):
        enter = _slab(-dot(axes[k], centre), dot(axes[k], d), half[k])[0]
        if enter > latest:
            latest = enter
            side = k
    return axes[side]
