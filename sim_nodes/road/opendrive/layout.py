"""OpenDRIVE's roads as tables, and the kernels that evaluate them exactly.

Here `s` runs along a road's reference line in plan view, and `t` to the left of it in the banked cross-section.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.geometry.rotations import tilt_on_slope
from sim_nodes.geometry.vectors import clip, store, wrap
from sim_nodes.road.lanes import Pose

_RUN = ("i8", 2)  # the first row in another table and the row after the last
# A short clothoid. `pace` is its length for each metre of s, which is not 1 where a file's length is a little off.
SEGMENT = table(s="f8", x="f8", y="f8", heading="f8", curvature="f8", sharpness="f8", pace="f8")
CUBIC = table(s="f8", a="f8", b="f8", c="f8", d="f8")
SHAPE = table(s="f8", cubics=_RUN)  # heights across the road; these cubics are in t
# One lane in one section. `edge` is its width, or the t of its outer border.
STRIP = table(id="i8", is_border="i8", level="i8", edge=_RUN, inner_height=_RUN, outer_height=_RUN)
SECTION = table(s="f8", left=_RUN, right=_RUN)  # strips, from the centre outwards
ROAD = table(
    length="f8",
    segments=_RUN,
    sections=_RUN,
    shapes=_RUN,
    elevation=_RUN,  # this and the rest are cubics
    roll=_RUN,
    offset=_RUN,
    left_fall=_RUN,
    right_fall=_RUN,
)
TABLES = (ROAD, SEGMENT, CUBIC, SHAPE, SECTION, STRIP)

_PROBE = 1e-3  # m between the points that give a slope
_GAUSS = (  # Legendre's four points and weights on [0, 1]
    (0.06943184420297371, 0.17392742256872692),
    (0.33000947820757187, 0.3260725774312731),
    (0.6699905217924281, 0.3260725774312731),
    (0.9305681557970262, 0.17392742256872692),
)


class Layout(NamedTuple):
    roads: Array
    segments: Array
    cubics: Array
    shapes: Array
    sections: Array
    strips: Array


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
    segment = layout.segments[_row_at(layout.segments, layout.roads[road].segments, inside)]
    length = (inside - segment.s) * segment.pace
    dx = dy = 0.0
    for at, weight in _GAUSS:
        heading = _heading(segment, at * length)
        dx += weight * math.cos(heading)
        dy += weight * math.sin(heading)
    x, y, heading = segment.x + length * dx, segment.y + length * dy, _heading(segment, length)
    if s == inside:
        return x, y, heading, segment.curvature + length * segment.sharpness
    return x + (s - inside) * math.cos(heading), y + (s - inside) * math.sin(heading), heading, 0.0


@kernel
def edges_of(layout: Layout, at: Station, strip: int) -> tuple[float, float]:
    """Return the t of a lane's inner and outer border."""
    section, s = layout.sections[at.section], clip(at.s, 0.0, layout.roads[at.road].length)
    left = layout.strips[strip].id > 0
    inner = outer = _cubic(layout, layout.roads[at.road].offset, s)
    for n in range(section.left[0] if left else section.right[0], strip + 1):
        inner, value = outer, _cubic(layout, layout.strips[n].edge, s)
        side = 1.0 if left else -1.0
        outer += side * max(side * (value - inner) if layout.strips[n].is_border else value, 0.0)
    return inner, outer


@kernel
def strip_at(layout: Layout, at: Station, t: float) -> int:
    """Return the strip that holds `t`, or -1."""
    section = layout.sections[at.section]
    for run in (section.right, section.left):
        for strip in range(run[0], run[1]):
            inner, outer = edges_of(layout, at, strip)
            if inner != outer and min(inner, outer) <= t <= max(inner, outer):
                return strip
    return -1


@kernel
def point_at(layout: Layout, at: Station, t: float) -> tuple[float, float, float]:
    """Return the point of the road's surface, without the lanes' own heights."""
    x, y, heading, _ = reference_at(layout, at.road, at.s)
    aside, z = _profile(layout, at, t)
    return x - aside * math.sin(heading), y + aside * math.cos(heading), z


@kernel
def kerb_at(layout: Layout, at: Station, strip: int, t: float) -> float:
    """Return how far a lane is raised above the road's surface."""
    row = layout.strips[strip]
    inner, outer = edges_of(layout, at, strip)
    low, high = _cubic(layout, row.inner_height, at.s), _cubic(layout, row.outer_height, at.s)
    return low if inner == outer else low + (high - low) * (t - inner) / (outer - inner)


@kernel
def pose_at(layout: Layout, at: Station, t: float) -> Pose:
    """Return the pose on the surface, lane heights included, facing along the reference line."""
    x, y, z = point_at(layout, at, t)
    step = _PROBE if at.s + _PROBE <= layout.roads[at.road].length else -_PROBE
    ax, ay, az = point_at(layout, Station(at.road, at.section, at.s + step), t)
    bx, by, bz = point_at(layout, at, t + _PROBE)
    area = (ax - x) * (by - y) - (ay - y) * (bx - x) or math.inf  # none at the centre of a bend
    slope_x = ((az - z) * (by - y) - (bz - z) * (ay - y)) / area
    slope_y = ((bz - z) * (ax - x) - (az - z) * (bx - x)) / area
    heading, strip = wrap(reference_at(layout, at.road, at.s)[2]), strip_at(layout, at, t)
    roll, pitch = tilt_on_slope(slope_x, slope_y, heading)
    return Pose(x, y, z + (kerb_at(layout, at, strip, t) if strip >= 0 else 0.0), roll, pitch, heading)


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
    at, t = station_at(layout, road, s), aside
    for _ in range(30):  # a bank shortens t in plan view
        reached = _profile(layout, at, t)[0]
        if abs(aside - reached) < 1e-9:
            break
        t += (aside - reached) * 1e-3 / max(_profile(layout, at, t + 1e-3)[0] - reached, 1e-4)
    return s, t


@kernel
def trace_strip(layout: Layout, road: int, section: int, strip: int, stations: Array, out: Array) -> None:
    """Fill out[0], out[1] and out[2] with x, y, z, kerb and t along a lane's inner border, middle and outer border."""
    for n in range(len(stations)):
        at = Station(road, section, stations[n])
        x, y, heading, _ = reference_at(layout, road, at.s)
        cos, sin = math.cos(heading), math.sin(heading)
        inner, outer = edges_of(layout, at, strip)
        for k, t in enumerate((inner, (inner + outer) / 2, outer)):
            aside, z = _profile(layout, at, t)
            store(out[k, n], (x - aside * sin, y + aside * cos, z, kerb_at(layout, at, strip, t), t))


@kernel
def _profile(layout: Layout, at: Station, t: float) -> tuple[float, float]:
    """Return how far to the left of the reference line `t` is in plan view, and its height."""
    road, section = layout.roads[at.road], layout.sections[at.section]
    s, tilted = clip(at.s, 0.0, road.length), t
    for side, run in ((1.0, section.left), (-1.0, section.right)):
        for strip in range(run[0], run[1]):
            if layout.strips[strip].level:  # from here outwards the road is horizontal
                inner = edges_of(layout, at, strip)[0]
                tilted = inner if side * (t - inner) > 0 else tilted
                break
    fall = _cubic(layout, road.left_fall if tilted > 0 else road.right_fall, s)
    above = _shape(layout, road.shapes, s, tilted) - (abs(tilted) * math.tan(fall) if fall else 0.0)
    roll, z = _cubic(layout, road.roll, s), _cubic(layout, road.elevation, s)
    if not roll:
        return t, z + above
    cos, sin = math.cos(roll), math.sin(roll)
    return tilted * cos - above * sin + (t - tilted), z + tilted * sin + above * cos


@kernel
def _shape(layout: Layout, run: Array, s: float, t: float) -> float:
    if run[0] == run[1] or s < layout.shapes[run[0]].s:
        return 0.0
    n = _row_at(layout.shapes, run, s)
    here, then = layout.shapes[n], layout.shapes[min(n + 1, run[1] - 1)]
    share = (s - here.s) / (then.s - here.s) if then.s > here.s else 0.0
    return (1 - share) * _cubic(layout, here.cubics, t) + share * _cubic(layout, then.cubics, t)


@kernel
def _cubic(layout: Layout, run: Array, s: float) -> float:
    if run[0] == run[1]:
        return 0.0
    row = layout.cubics[_row_at(layout.cubics, run, s)]
    ds = max(s - row.s, 0.0)
    return row.a + ds * (row.b + ds * (row.c + ds * row.d))


@kernel
def _heading(segment: Row, length: float) -> float:
    return segment.heading + length * (segment.curvature + length * segment.sharpness / 2)


@kernel
def _row_at(rows: Array, run: Array, s: float) -> int:
    """Return the last row of a run that starts at or before `s`, or else the first."""
    low, high = run[0], run[1]
    while high - low > 1:
        middle = (low + high) // 2
        if rows[middle].s <= s:
            low = middle
        else:
            high = middle
    return low
