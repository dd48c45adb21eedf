"""OpenDRIVE's roads as tables, and the kernels that evaluate them exactly.

Here `s` runs along a road's reference line in plan view, and `t` to the left of it in the banked cross-section.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table
from sim_nodes.geometry.rotations import tilt_on_slope
from sim_nodes.geometry.vectors import clip, store, wrap
from sim_nodes.road.lanes import Pose, RowRange

# These index what `sample_lane` returns: first a line along the lane, then a station, and then a column.
INNER, MIDDLE, OUTER = range(3)
XY = slice(0, 2)
XYZ = slice(0, 3)
Z, KERB, T = range(2, 5)

_PROBE = 1e-3  # m. Two points this far apart give a slope.
_GAUSS = (  # These are Legendre's four points and weights on [0, 1].
    (0.06943184420297371, 0.17392742256872692),
    (0.33000947820757187, 0.3260725774312731),
    (0.6699905217924281, 0.3260725774312731),
    (0.9305681557970262, 0.17392742256872692),
)


class Clothoid(Row):
    """A short piece of a reference line."""

    s: float
    x: float
    y: float
    heading: float
    curvature: float
    sharpness: float
    stretch: float  # This is its length for each metre of s, which is not 1 where a file's length is a little off.


class Cubic(Row):
    """a + b ds + c ds^2 + d ds^3, where ds counts from `s`."""

    s: float
    a: float
    b: float
    c: float
    d: float


class Shape(Row):
    """The heights across a road. Its cubics are in t."""

    s: float
    cubics: RowRange


class SectionLaneRow(Row):
    """One lane in one lane section. The last three columns are ranges of cubics."""

    id: int
    is_border: int  # If this is set, `edge` is the t of the outer border. Otherwise it is the width.
    level: int
    edge: RowRange
    inner_height: RowRange
    outer_height: RowRange


class SectionRow(Row):
    """A lane section. Each side's lanes span from the centre outwards."""

    s: float
    left: RowRange
    right: RowRange


class RoadRow(Row):
    """A road. The columns from `elevation` on are ranges of cubics."""

    length: float
    clothoids: RowRange
    sections: RowRange
    shapes: RowRange
    elevation: RowRange
    roll: RowRange
    offset: RowRange
    left_fall: RowRange
    right_fall: RowRange


ROWS = (RoadRow, Clothoid, Cubic, Shape, SectionRow, SectionLaneRow)


class Layout(NamedTuple):
    roads: Table[RoadRow]
    clothoids: Table[Clothoid]
    cubics: Table[Cubic]
    shapes: Table[Shape]
    sections: Table[SectionRow]
    lanes: Table[SectionLaneRow]


class Station(NamedTuple):
    """A cross-section of a road. `section` is a row of the layout's sections."""

    road: int
    section: int
    s: float


@kernel
def station_at(layout: Layout, road: int, s: float) -> Station:
    return Station(road, _row_at(layout.sections, layout.roads[road].sections, s), s)


@kernel
def reference_at(layout: Layout, road: int, s: float) -> tuple[float, float, float, float]:
    """Return x, y, heading and curvature of the reference line. Beyond the road's ends it runs straight on."""
    inside = clip(s, 0.0, layout.roads[road].length)
    clothoid = layout.clothoids[_row_at(layout.clothoids, layout.roads[road].clothoids, inside)]
    length = (inside - clothoid.s) * clothoid.stretch
    dx, dy = 0.0, 0.0
    for at, weight in _GAUSS:
        heading = _heading(clothoid, at * length)
        dx += weight * math.cos(heading)
        dy += weight * math.sin(heading)
    x, y = clothoid.x + length * dx, clothoid.y + length * dy
    heading = _heading(clothoid, length)
    if s == inside:
        return x, y, heading, clothoid.curvature + length * clothoid.sharpness
    return x + (s - inside) * math.cos(heading), y + (s - inside) * math.sin(heading), heading, 0.0


@kernel
def edges_of(layout: Layout, at: Station, lane: int) -> tuple[float, float]:
    """Return the t of a lane's inner and outer border. Here and below, a lane is a row of `layout.lanes`."""
    section = layout.sections[at.section]
    s = clip(at.s, 0.0, layout.roads[at.road].length)
    is_left = layout.lanes[lane].id > 0
    side = 1.0 if is_left else -1.0
    innermost = section.left[0] if is_left else section.right[0]
    inner = _cubic(layout, layout.roads[at.road].offset, s)
    outer = inner
    for n in range(innermost, lane + 1):
        inner = outer
        edge = _cubic(layout, layout.lanes[n].edge, s)
        width = side * (edge - inner) if layout.lanes[n].is_border else edge
        outer += side * max(width, 0.0)
    return inner, outer


@kernel
def lane_at(layout: Layout, at: Station, t: float) -> int:
    """Return the lane that holds `t`, or -1."""
    section = layout.sections[at.section]
    for span in (section.right, section.left):
        for lane in range(span[0], span[1]):
            inner, outer = edges_of(layout, at, lane)
            if inner != outer and min(inner, outer) <= t <= max(inner, outer):
                return lane
    return -1


@kernel
def point_at(layout: Layout, at: Station, t: float) -> tuple[float, float, float]:
    """Return the point of the road's surface, without the lanes' own heights."""
    x, y, heading, _ = reference_at(layout, at.road, at.s)
    aside, z = _profile(layout, at, t)
    return x - aside * math.sin(heading), y + aside * math.cos(heading), z


@kernel
def kerb_at(layout: Layout, at: Station, lane: int, t: float) -> float:
    """Return how far a lane is raised above the road's surface."""
    row = layout.lanes[lane]
    inner, outer = edges_of(layout, at, lane)
    low = _cubic(layout, row.inner_height, at.s)
    high = _cubic(layout, row.outer_height, at.s)
    return low if inner == outer else low + (high - low) * (t - inner) / (outer - inner)


@kernel
def pose_at(layout: Layout, at: Station, t: float) -> Pose:
    """Return the pose on the surface, lane heights included, facing along the reference line."""
    x, y, z = point_at(layout, at, t)
    step = _PROBE if at.s + _PROBE <= layout.roads[at.road].length else -_PROBE
    ax, ay, az = point_at(layout, Station(at.road, at.section, at.s + step), t)
    bx, by, bz = point_at(layout, at, t + _PROBE)
    area = (ax - x) * (by - y) - (ay - y) * (bx - x) or math.inf  # At the centre of a bend there is no area.
    slope_x = ((az - z) * (by - y) - (bz - z) * (ay - y)) / area
    slope_y = ((bz - z) * (ax - x) - (az - z) * (bx - x)) / area
    _, _, heading, _ = reference_at(layout, at.road, at.s)
    heading = wrap(heading)
    roll, pitch = tilt_on_slope(slope_x, slope_y, heading)
    lane = lane_at(layout, at, t)
    kerb = kerb_at(layout, at, lane, t) if lane >= 0 else 0.0
    return Pose(x, y, z + kerb, roll, pitch, heading)


@kernel
def foot_on(layout: Layout, road: int, s: float, x: float, y: float) -> tuple[float, float]:
    """Return the s and t of a point in plan view, searching from `s`. They may lie beyond the road."""
    aside = 0.0
    for _ in range(30):
        rx, ry, heading, curvature = reference_at(layout, road, s)
        cos, sin = math.cos(heading), math.sin(heading)
        aside = (y - ry) * cos - (x - rx) * sin
        step = ((x - rx) * cos + (y - ry) * sin) / max(1 - aside * curvature, 0.2)
        s += step
        if abs(step) < 1e-9:
            break
    at = station_at(layout, road, s)
    t = aside
    for _ in range(30):  # A bank shortens t in plan view.
        reached, _ = _profile(layout, at, t)
        if abs(aside - reached) < 1e-9:
            break
        farther, _ = _profile(layout, at, t + _PROBE)
        t += (aside - reached) * _PROBE / max(farther - reached, 1e-4)
    return s, t


def sample_lane(layout: Layout, road: int, section: int, lane: int, stations: Array) -> Array:
    """Return x, y, z, the kerb's height and t at each station, along a lane's inner border, middle and outer border."""
    samples = np.empty((3, len(stations), 5))
    _fill_samples(layout, road, section, lane, stations, samples)
    return samples


@kernel
def _fill_samples(layout: Layout, road: int, section: int, lane: int, stations: Array, samples: Array) -> None:
    for n in range(len(stations)):
        at = Station(road, section, stations[n])
        x, y, heading, _ = reference_at(layout, road, at.s)
        cos, sin = math.cos(heading), math.sin(heading)
        inner, outer = edges_of(layout, at, lane)
        for line, t in enumerate((inner, (inner + outer) / 2, outer)):
            aside, z = _profile(layout, at, t)
            store(samples[line, n], (x - aside * sin, y + aside * cos, z, kerb_at(layout, at, lane, t), t))


@kernel
def _profile(layout: Layout, at: Station, t: float) -> tuple[float, float]:
    """Return how far to the left of the reference line `t` is in plan view, and its height."""
    road = layout.roads[at.road]
    section = layout.sections[at.section]
    s = clip(at.s, 0.0, road.length)
    tilted = t
    for side, span in ((1.0, section.left), (-1.0, section.right)):
        for lane in range(span[0], span[1]):
            if layout.lanes[lane].level:  # From here outwards the road is horizontal.
                inner, _ = edges_of(layout, at, lane)
                if side * (t - inner) > 0:
                    tilted = inner
                break
    fall = _cubic(layout, road.left_fall if tilted > 0 else road.right_fall, s)
    above = _shape(layout, road.shapes, s, tilted) - (abs(tilted) * math.tan(fall) if fall else 0.0)
    roll = _cubic(layout, road.roll, s)
    z = _cubic(layout, road.elevation, s)
    if not roll:
        return t, z + above
    cos, sin = math.cos(roll), math.sin(roll)
    return tilted * cos - above * sin + (t - tilted), z + tilted * sin + above * cos


@kernel
def _shape(layout: Layout, span: RowRange, s: float, t: float) -> float:
    """Return the height of the lateral shape, between the shapes before and after `s`."""
    if span[0] == span[1] or s < layout.shapes[span[0]].s:
        return 0.0
    n = _row_at(layout.shapes, span, s)
    here = layout.shapes[n]
    following = layout.shapes[min(n + 1, span[1] - 1)]
    share = (s - here.s) / (following.s - here.s) if following.s > here.s else 0.0
    return (1 - share) * _cubic(layout, here.cubics, t) + share * _cubic(layout, following.cubics, t)


@kernel
def _cubic(layout: Layout, span: RowRange, s: float) -> float:
    if span[0] == span[1]:
        return 0.0
    row = layout.cubics[_row_at(layout.cubics, span, s)]
    ds = max(s - row.s, 0.0)
    return row.a + ds * (row.b + ds * (row.c + ds * row.d))


@kernel
def _heading(clothoid: Clothoid, length: float) -> float:
    return clothoid.heading + length * (clothoid.curvature + length * clothoid.sharpness / 2)


@kernel
def _row_at(rows: Array, span: RowRange, s: float) -> int:
    """Return the last row of a range that starts at or before `s`, or else the first."""
    low = span[0]
    high = span[1]
    while high - low > 1:
        middle = (low + high) // 2
        if rows[middle].s <= s:
            low = middle
        else:
            high = middle
    return low
