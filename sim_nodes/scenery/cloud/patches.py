"""The patches that stand for a cloud's surfaces, and how a disc is cut back to the convex hull of some corners."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import inlined, inner
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.vectors import Vector, cross, dot, plus, scaled
from sim_nodes.scenery.cloud.planes import MOST_PLANES
from sim_nodes.scenery.cloud.voxels import MOST_NEIGHBOURS, Scale

# These are the kinds of patch.
DISC = 0
BALL = 1
POLE = 2

_LEAST_HULL = 0.5  # A hull with less area than a square of this many spacings is a line.
_MOST_CORNERS = MOST_NEIGHBOURS * MOST_PLANES + MOST_PLANES**2
_ROOM = 1 << 19  # A batch has room for this many patches, and as many cuts.
FULL = _ROOM - MOST_PLANES * _MOST_CORNERS  # Beyond this many of either, another voxel's might not fit.


class Patch(Row):
    """A disc less what its cuts take off, a ball, or a piece of an upright pole. Only a disc has a normal."""

    centre: Annotated[Array, "f4", 3]
    radius: Annotated[float, "f4"]
    normal: Annotated[Array, "f4", 3]
    top: Annotated[float, "f4"]  # This is the height of the highest point of its surface nearby, and where a pole ends.
    first_cut: Annotated[int, "i4"]
    cut_count: Annotated[int, "u2"]
    kind: Annotated[int, "u1"]
    tag: Annotated[int, "u1"]


class Cut(Row):
    """A patch keeps the points p with outward . (p - centre) <= distance."""

    outward: Annotated[Array, "f4", 3]
    distance: Annotated[float, "f4"]


class _Corner(Row):
    """A point in a patch's plane, from the patch's centre."""

    u: float
    v: float


class _Tally(Row):
    patches: int
    cuts: int
    corners: int


class Work(NamedTuple):
    """What the kernels write to."""

    patches: Table[Patch]
    cuts: Table[Cut]
    corners: Table[_Corner]
    hull: Array  # These are rows of `corners`.
    tally: Table[_Tally]  # Its one row says how much of the tables is filled.


class Frame(NamedTuple):
    centre: Vector
    u: Vector
    v: Vector
    normal: Vector


def new_work() -> Work:
    return Work(
        patches=new_table(Patch, _ROOM),
        cuts=new_table(Cut, _ROOM),
        corners=new_table(_Corner, _MOST_CORNERS),
        hull=np.zeros(2 * _MOST_CORNERS, np.int64),
        tally=new_table(_Tally, 1),
    )


@inner
def frame_at(point: Vector, normal: Vector, offset: float) -> Frame:
    # Neighbours come by rising x and then y, so along those the corners are nearly sorted already.
    u = (1.0, 0.0, 0.0) if abs(normal[0]) < 0.9 else (0.0, 1.0, 0.0)
    u = plus(u, normal, -dot(u, normal))
    u = scaled(u, 1 / math.sqrt(dot(u, u)))
    return Frame(plus(point, normal, offset - dot(normal, point)), u, cross(normal, u), normal)


@inlined
def add_corner(work: Work, frame: Frame, point: Vector) -> None:
    """Insert it in the order of u and then v, which the hull needs."""
    gap = plus(point, frame.centre, -1.0)
    u, v = dot(gap, frame.u), dot(gap, frame.v)
    corners = work.corners
    n = work.tally[0].corners
    work.tally[0].corners += 1
    while n > 0 and (corners[n - 1].u > u or (corners[n - 1].u == u and corners[n - 1].v > v)):
        corners[n].u, corners[n].v = corners[n - 1].u, corners[n - 1].v
        n -= 1
    corners[n].u, corners[n].v = u, v


@inner
def _wrap(corners: Table[_Corner], hull: Array) -> int:
    """Find the hull of sorted corners by Andrew's monotone chain. It runs anticlockwise, and ends as it began."""
    size = 0
    floor = 1
    for step in range(2 * len(corners) - 1):
        n = step if step < len(corners) else 2 * len(corners) - 2 - step
        if step == len(corners):  # The way back must leave the way out alone.
            floor = size
        c = corners[n]
        while size > floor:
            a = corners[hull[size - 2]]
            b = corners[hull[size - 1]]
            if (b.u - a.u) * (c.v - a.v) - (b.v - a.v) * (c.u - a.u) > 1e-5:
                break
            size -= 1
        hull[size] = n
        size += 1
    return size


@inner
def add_disc(work: Work, frame: Frame, radius: float, top: float, scale: Scale) -> bool:
    """Add a disc with a cut for each edge of the corners' hull that crosses it, unless the hull is a line.

    The corners are used up.
    """
    tally = work.tally[0]
    first_cut = tally.cuts
    area = 0.0
    for n in range(_wrap(work.corners[: tally.corners], work.hull) - 1):
        a = work.corners[work.hull[n]]
        b = work.corners[work.hull[n + 1]]
        twice_area = a.u * b.v - a.v * b.u
        area += twice_area / 2
        length = math.sqrt((b.u - a.u) ** 2 + (b.v - a.v) ** 2)
        if length > 1e-4 and twice_area < radius * length:
            outward = plus(scaled(frame.u, (b.v - a.v) / length), frame.v, (a.u - b.u) / length)
            cut = work.cuts[tally.cuts]
            tally.cuts += 1
            for axis in range(3):
                cut.outward[axis] = outward[axis]
            cut.distance = twice_area / length
    tally.corners = 0
    if area < (_LEAST_HULL * scale.spacing) ** 2:
        tally.cuts = first_cut
        return False
    patch = work.patches[add_patch(work, DISC, frame.centre, radius, top)]
    for axis in range(3):
        patch.normal[axis] = frame.normal[axis]
    patch.first_cut = first_cut
    patch.cut_count = tally.cuts - first_cut
    return True


@inner
def add_patch(work: Work, kind: int, centre: Vector, radius: float, top: float) -> int:
    """Add a patch with no normal and no cuts, and return its row."""
    row = work.tally[0].patches
    work.tally[0].patches += 1
    patch = work.patches[row]
    for axis in range(3):
        patch.centre[axis] = centre[axis]
        patch.normal[axis] = 0
    patch.kind = kind
    patch.radius = radius
    patch.top = top
    patch.first_cut = 0
    patch.cut_count = 0
    return row
