"""The path in space, as a function of 3D arc length `s`."""

import math
from typing import Annotated

import numpy as np

from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.vectors import Vector, clip, dot, scaled
from sim_nodes.road.lanes import Pose
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.world.trajectory.curve import SAME_PLACE, Curve, Steering, corners_of, plan_curve
from sim_nodes.world.trajectory.heights import plan_heights
from sim_nodes.world.trajectory.shapes import require_size

_WORTH_STEERING = 0.01  # m
_EVEN = 1e-4  # A piece whose unevenness is greater than this is halved.
_MOST_HALVINGS = 5


class Piece(Row):
    """A short part of a path. x, y and z are the coefficients of polynomials in t, which runs from 0 to 1."""

    s: float
    length: float
    x: Annotated[Array, "f8", 4]
    y: Annotated[Array, "f8", 4]
    z: Annotated[Array, "f8", 6]
    bank: Annotated[Array, "f8", 2]
    rate: Annotated[Array, "f8", 2]  # This is dt/ds times the length, at both ends.
    hint: float
    curvature: float
    unevenness: float  # The largest relative error of its s.
    grounded: bool


class Path(Immutable):
    """Leads from `start` through `points`, rows of (x, y, z), and then for ever through `lap`, if there is one."""

    def __init__(
        self, road_map: RoadMap, start: Pose, points: Array, lap: Array | None, steering: Steering | None, reach: float
    ) -> None:
        least = _WORTH_STEERING if steering else SAME_PLACE
        if lap is not None and np.hypot(*(lap[:, :2] - start[:2]).T).max() < 2 * least:
            lap = None
        laps = [] if lap is None else [lap, lap]
        vertices = np.vstack([start[:3], points, *laps])
        legs = np.linalg.norm(np.diff(vertices, axis=0), axis=1)
        require_size(float(legs[: len(points)].sum()))
        require_size(float(legs[len(points) :].sum()) / 2)  # A whole lap has the vertices that the first may skip.
        corners, progress = corners_of(vertices)
        self._first = progress[1 : len(points) + 1]
        self._second = progress[len(points) + 1 :][: 0 if lap is None else len(lap)]
        self.pieces = new_table(Piece, 0)
        self.length = 0.0  # It runs to the last vertex, or to where a closed path wraps round.
        self.period = 0.0  # This is the length of a lap, or 0 for an open path.
        self.warnings: list[str] = []
        self._progress = self._joints = np.zeros(1)
        if np.hypot(*(vertices[:, :2] - start[:2]).T).max() < least or progress[-1] < SAME_PLACE:
            return
        bounds = None if lap is None else (float(self._first[-1]), float(self._second[-1]))
        self._stride = bounds[1] - bounds[0] if bounds else 0.0
        curve = plan_curve(corners, bounds, steering)
        aims = np.column_stack([progress, vertices[:, 2]])
        if lap is not None:
            more = range(2, math.ceil((curve.progress[-1] - self._first[-1]) / self._stride) + 1)
            aims = np.vstack([aims, *(np.column_stack([self._second + n * self._stride, lap[:, 2]]) for n in more)])
        self.pieces, joints = lay_in_space(road_map, curve, aims, start, reach)
        self.length = float(self.pieces["s"][-1] + self.pieces["length"][-1])
        self.warnings = curve.warnings
        self._progress = np.interp(joints, np.arange(len(curve.progress)), curve.progress)
        self._joints = np.append(self.pieces["s"], self.length)
        if curve.loop:
            self.period = self.length - float(np.interp(curve.loop[0], joints, self._joints))

    def stations(self, lap: int) -> Array:
        """Return the s at which each point is passed. Lap 0 is that of `points`."""
        if not self.period:
            return np.interp(self._first, self._progress, self._joints)
        progress = self._second + (lap - 1) * self._stride if lap else self._first
        wraps = np.maximum(np.ceil((progress - self._progress[-1]) / self._stride), 0)
        return np.interp(progress - wraps * self._stride, self._progress, self._joints) + wraps * self.period

    def bends(self, begin: float, end: float) -> tuple[Array, Array]:
        """Return joints from `begin` to `end`, and the greatest curvature between each and the next."""
        s = self._joints[:-1]
        curvature = self.pieces["curvature"]
        if self.period and end > self.length:
            loop = s >= self.length - self.period - 1e-9
            first, last = (math.ceil((at - self.length) / self.period) for at in (begin, end))
            laps = range(max(first, 1), last + 1)
            s = np.concatenate([s, *(s[loop] + n * self.period for n in laps)])
            curvature = np.concatenate([curvature, np.tile(curvature[loop], len(laps))])
        inside = slice(max(int(np.searchsorted(s, begin, "right")) - 1, 0), int(np.searchsorted(s, end)))
        return np.append(np.maximum(s[inside], begin), end), curvature[inside]


def lay_in_space(
    road_map: RoadMap, curve: Curve, aims: Array, start: Pose, reach: float, may_fly: bool = False
) -> tuple[Table[Piece], Array]:
    """Return a curve's pieces in space, and where each of their joints lies among the curve's own."""
    heights = plan_heights(road_map, curve, aims, start, reach, may_fly)
    pieces = new_table(Piece, len(curve.run))
    for name, column in {"x": curve.x, "y": curve.y, **heights._asdict()}.items():
        pieces[name] = column
    joints = np.arange(curve.loop[1] + 1 if curve.loop else len(pieces) + 1, dtype=float)
    pieces = pieces[: len(joints) - 1]
    _measure(road_map.tables.surface, pieces)
    for _ in range(_MOST_HALVINGS):
        uneven = pieces["unevenness"] > _EVEN
        if not uneven.any():
            break
        pieces = _halved(pieces, uneven)
        joints = np.insert(joints, np.flatnonzero(uneven) + 1, ((joints[:-1] + joints[1:]) / 2)[uneven])
        _measure(road_map.tables.surface, pieces)
    return pieces, joints


def _halved(pieces: Table[Piece], which: Array) -> Table[Piece]:
    counts = np.where(which, 2, 1)
    result = pieces[np.repeat(np.arange(len(pieces)), counts)]
    first = (np.cumsum(counts) - 2)[which]
    for name in ("x", "y", "z"):
        powers = range(pieces[name].shape[1])
        result[name][first] *= [0.5**n for n in powers]
        result[name][first + 1] = pieces[name][which] @ [[math.comb(n, k) * 0.5**n for k in powers] for n in powers]
    result["bank"][first, 1] = result["bank"][first + 1, 0] = pieces["bank"][which].mean(axis=1)
    return result


@kernel
def place(surface: Surface, pieces: Table[Piece], s: float) -> tuple[Vector, Vector, float]:
    """Return the point at `s`, its derivative in s and the bank there. Before its start the path runs straight."""
    low = 0
    high = len(pieces)
    while high - low > 1:
        middle = (low + high) // 2
        if pieces[middle].s < s:
            low = middle
        else:
            high = middle
    piece = pieces[low]
    f = min((s - piece.s) / piece.length, 1.0)
    a = piece.rate[0]
    b = piece.rate[1]
    t, rate = (a * f, a) if f < 0.0 else _parameter(a, b, f)
    point, tangent, bank = _at(surface, piece, t)
    return point, scaled(tangent, rate / piece.length), bank


@kernel
def _parameter(a: float, b: float, f: float) -> tuple[float, float]:
    """Return t and dt/df at the fraction `f` of a piece's length, from dt/df at its two ends."""
    return f * (a + f * (3 - 2 * a - b + f * (a + b - 2))), a + f * (6 - 4 * a - 2 * b + 3 * f * (a + b - 2))


@kernel
def _at(surface: Surface, piece: Piece, t: float) -> tuple[Vector, Vector, float]:
    (x, dx) = _polynomial(piece.x, t)
    (y, dy) = _polynomial(piece.y, t)
    (z, dz) = _polynomial(piece.z, t)
    f = clip(t, 0.0, 1.0)
    bank = piece.bank[0] + f * (piece.bank[1] - piece.bank[0])
    if piece.grounded:
        ground = ground_at(surface, x, y, piece.hint)
        z += ground.z
        dz += ground.x * dx + ground.y * dy
        bank += (ground.y * dx - ground.x * dy) / max(math.hypot(dx, dy), 1e-12)
    return (x, y, z), (dx, dy, dz), bank


@kernel
def _polynomial(coefficients: Array, t: float) -> tuple[float, float]:
    if t < 0.0:
        return coefficients[0] + t * coefficients[1], coefficients[1]
    value = slope = 0.0
    for k in range(len(coefficients) - 1, -1, -1):
        slope = slope * t + value
        value = value * t + coefficients[k]
    return value, slope


@kernel
def _measure(surface: Surface, pieces: Table[Piece]) -> None:
    """Fill in the arc lengths, by Lobatto's five-point rule, and the curvatures."""
    s = 0.0
    side = math.sqrt(3 / 28)
    for piece in pieces:
        piece.length = piece.curvature = piece.unevenness = 0.0
        for t, weight in ((0.0, 9.0), (0.5 - side, 49.0), (0.5, 64.0), (0.5 + side, 49.0), (1.0, 9.0)):
            d = _at(surface, piece, t)[1]
            size = max(math.sqrt(dot(d, d)), 1e-12)
            piece.length += size * weight / 180
            piece.rate[0 if t == 0.0 else 1] = size
            ddx = 2 * piece.x[2] + 6 * t * piece.x[3]
            ddy = 2 * piece.y[2] + 6 * t * piece.y[3]
            bend = abs(d[0] * ddy - d[1] * ddx) / max(math.hypot(d[0], d[1]), 1e-12) ** 3
            piece.curvature = max(piece.curvature, bend)
        for end in range(2):
            piece.rate[end] = min(piece.length / piece.rate[end], 2.9)  # From 3 on, t could stall or run backward.
        for f in (0.2, 0.5, 0.8):
            t, rate = _parameter(piece.rate[0], piece.rate[1], f)
            d = _at(surface, piece, t)[1]
            piece.unevenness = max(piece.unevenness, abs(math.sqrt(dot(d, d)) * rate / piece.length - 1))
        piece.s = s
        s += piece.length
