"""Lanes as tables, and the kernels that turn lane coordinates into poses and back.

`s` is 3D arc length along the centre line. `offset` is horizontal, and positive to the left.
"""

import math
from typing import Annotated, Any, NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table
from sim_nodes.geometry.grid import Slot
from sim_nodes.geometry.rotations import tilt_on_slope
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.surface import Surface, ground_at

RULE_REACH = 100.0  # m. From a stop line it may be this far to its rule's lane, or to the turn that its arrows govern.


class Knot(Row):
    """A point of a centre line. Knots are evenly spaced along a lane, and derivatives are with respect to s."""

    x: float
    y: float
    z: float
    dx: float
    dy: float
    ddx: float
    ddy: float
    curvature: float
    left: float  # m to the left bound
    right: float  # m to the right bound
    station: float  # This is OpenDRIVE's s along the road, and 0 on other maps.
    left_kerb: Annotated[float, "f4"]  # m by which a pavement's left bound is above the surface
    right_kerb: Annotated[float, "f4"]


RowRange = Annotated[Array, "i8", 2]  # It holds the first row in another table, and the row after the last.


class LaneRow(Row):
    """What kernels know of a lane. The last four columns are ranges of `Road.links`."""

    length: float
    spacing: float  # m between knots
    speed_limit: float
    max_curvature: float
    widest: float  # m from the centre line to the farthest bound
    kind: int
    turn: int  # This is the index into TURNS of the arrow that governs it, or -1 if it only leads to a turn.
    twin: int  # This is the same lane in the other direction, or -1 if it is one-way.
    is_route_only: bool  # The way back along a walkway serves routes. A pedestrian on it is matched to its twin.
    straight_on: int  # This is the successor to prefer, or -1.
    straight_back: int  # This is the predecessor to prefer, or -1.
    knots: RowRange
    stops: RowRange
    successors: RowRange
    predecessors: RowRange
    conflicts: RowRange
    yields_to: RowRange


class StopLine(Row):
    """A place to stop. If `signal` and `crosswalk` are both -1, it is that of a stop sign."""

    s: float
    signal: int
    crosswalk: int
    rule_lane: int  # The line holds only for those who go on into this later lane, or for all if it is -1.


class NearbyLane(Row):
    """A lane that passes near a cell of the grid, and the s at which it does."""

    s: float
    lane: int


class Road(NamedTuple):
    """All that kernels know of a map."""

    lanes: Table[LaneRow]
    knots: Table[Knot]
    links: Array
    stops: Table[StopLine]
    nearby_slots: Table[Slot]  # These give each cell's rows of `nearby`.
    nearby: Table[NearbyLane]
    surface: Surface

    def __deepcopy__(self, memo: dict[int, Any]) -> "Road":
        return self  # A run never changes the map, so its snapshots share it.


class Centre(NamedTuple):
    """A point of a centre line. z is only good enough to be a hint; the surface has the height."""

    x: float
    y: float
    z: float
    dx: float
    dy: float
    ddx: float
    ddy: float


class Pose(NamedTuple):
    """A position in the map frame with REP 103's roll, pitch (negative uphill) and heading, in metres and radians."""

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    heading: float


class LanePosition(NamedTuple):
    """A lane's id, the 3D distance along its centre line, and the distance to the left of it, in metres."""

    lane: str
    s: float
    offset: float = 0.0


@kernel
def knot_near(road: Road, lane: int, s: float) -> Knot:
    row = road.lanes[lane]
    return road.knots[row.knots[0] + int(clip(s, 0.0, row.length) / row.spacing + 0.5)]


@kernel
def centre_at(road: Road, lane: int, s: float) -> Centre:
    """Return the centre line at `s`. Beyond the lane's ends it runs straight on."""
    return _centre(road.knots, road.lanes[lane], s)


@kernel
def _centre(knots: Table[Knot], row: LaneRow, s: float) -> Centre:
    inside = clip(s, 0.0, row.length)
    n = min(int(inside / row.spacing), row.knots[1] - row.knots[0] - 2)
    a = knots[row.knots[0] + n]
    b = knots[row.knots[0] + n + 1]
    t = inside / row.spacing - n
    x, dx, ddx = quintic((a.x, a.dx, a.ddx), (b.x, b.dx, b.ddx), row.spacing, t)
    y, dy, ddy = quintic((a.y, a.dy, a.ddy), (b.y, b.dy, b.ddy), row.spacing, t)
    z = a.z + t * (b.z - a.z)
    if s == inside:
        return Centre(x, y, z, dx, dy, ddx, ddy)
    return Centre(x + (s - inside) * dx, y + (s - inside) * dy, z, dx, dy, 0.0, 0.0)


@kernel
def curvature_of(centre: Centre) -> float:
    """Return the curvature in plan view, positive to the left."""
    return (centre.dx * centre.ddy - centre.dy * centre.ddx) / math.hypot(centre.dx, centre.dy) ** 3


@kernel
def pose_on_ground(surface: Surface, x: float, y: float, hint: float, heading: float) -> Pose:
    ground = ground_at(surface, x, y, hint)
    roll, pitch = tilt_on_slope(ground.x, ground.y, heading)
    return Pose(x, y, ground.z, roll, pitch, heading)


@kernel
def pose_on_lane(road: Road, lane: int, s: float, offset: float, yaw: float) -> Pose:
    """Return the pose on the surface at a lane position, turned by `yaw` from the lane's direction."""
    c = centre_at(road, lane, s)
    side = offset / math.hypot(c.dx, c.dy)
    heading = wrap(math.atan2(c.dy, c.dx) + yaw)
    p = pose_on_ground(road.surface, c.x - side * c.dy, c.y + side * c.dx, c.z, heading)
    return Pose(p.x, p.y, p.z + _kerb(knot_near(road, lane, s), offset), p.roll, p.pitch, p.heading)


@kernel
def _kerb(knot: Knot, offset: float) -> float:
    """Return how far a pavement is above the surface at this offset, which is 0 beside it."""
    if knot.left_kerb == 0 and knot.right_kerb == 0:
        return 0.0
    if not -knot.right - 0.01 <= offset <= knot.left + 0.01:
        return 0.0
    share = clip((offset + knot.right) / (knot.left + knot.right + 1e-9), 0.0, 1.0)
    return knot.right_kerb + share * (knot.left_kerb - knot.right_kerb)


@kernel
def project(road: Road, lane: int, s: float, x: float, y: float) -> tuple[float, float]:
    """Return the s and offset of the point's foot on the centre line near `s`. The foot may lie beyond the ends."""
    s, offset, _ = foot_on(road.knots, road.lanes[lane], s, x, y)
    return s, offset


@kernel
def foot_on(
    knots: Table[Knot], row: LaneRow, s: float, x: float, y: float, close: float = 1e-7
) -> tuple[float, float, Centre]:
    """Return what `project` does, and the centre line within `close` of the foot.

    The errors of s and offset are about the square of `close`.
    """
    offset = 0.0
    for _ in range(30):
        c = _centre(knots, row, s)
        ex, ey = x - c.x, y - c.y
        speed_squared = c.dx * c.dx + c.dy * c.dy
        offset = (c.dx * ey - c.dy * ex) / math.sqrt(speed_squared)
        # This is Newton's method. The floor keeps it from flying off near a bend's centre.
        hessian = speed_squared - ex * c.ddx - ey * c.ddy
        step = (ex * c.dx + ey * c.dy) / max(hessian, 0.3 * speed_squared)
        s += step
        if abs(step) < (close if hessian > 0.6 else 1e-7):
            break
    return s, offset, c


@kernel
def quintic(a: tuple[float, ...], b: tuple[float, ...], size: float, t: float) -> tuple[float, float, float]:
    """Return the value and two derivatives of the Hermite piece that has the values `a` and `b` at its ends."""
    c1 = a[1] * size
    c2 = a[2] * size * size / 2
    gap = b[0] - a[0] - c1 - c2
    turn = b[1] * size - c1 - 2 * c2
    bend = b[2] * size * size - 2 * c2
    c3 = 10 * gap - 4 * turn + bend / 2
    c4 = 7 * turn - 15 * gap - bend
    c5 = 6 * gap - 3 * turn + bend / 2
    return (
        a[0] + t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * c5)))),
        (c1 + t * (2 * c2 + t * (3 * c3 + t * (4 * c4 + t * 5 * c5)))) / size,
        (2 * c2 + t * (6 * c3 + t * (12 * c4 + t * 20 * c5))) / (size * size),
    )
