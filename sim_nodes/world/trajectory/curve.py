"""The path in plan view: straight legs, or a cubic spline that keeps within a curvature.

A node is a row (x, y, progress). Progress is distance along the polyline that was asked for, and so tells where each
vertex is passed even by a curve that cuts its corner.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.world.trajectory.banded import solve_banded
from sim_nodes.world.trajectory.pursuit import pursue

SAME_PLACE = 0.002  # A leg of fewer metres than this has no direction worth turning to.
_SHORT_LEG = 0.25  # m
_MANY_SHORT_LEGS = 20  # A polyline with this many short legs is taken for a recording.
_TIGHTEST = 2.0  # This is in 1/m. Without a limit, a spline that doubles back would have a cusp.
_PIECE = 0.5  # m
# After this many nodes and metres, a loop's shape no longer depends on how it was entered.
_SETTLING_NODES = 16
_SETTLING_LENGTH = 12.0


class Steering(NamedTuple):
    heading: float  # The heading at the start.
    max_curvature: float
    reach: float  # The curve may leave a long leg this far on either side of a corner.


class Curve(NamedTuple):
    """Short cubic pieces, end to end."""

    x: Array  # Each piece has four coefficients in t, which runs from 0 to 1.
    y: Array
    run: Array  # This is about the length of each piece.
    progress: Array  # This is given at each joint, and at both ends.
    loop: tuple[int, int] | None  # These pieces repeat for ever. Those after them only shape the seam.
    warnings: list[str]


def corner_indices(xy: Array, recorded: bool = False) -> tuple[list[int], bool]:
    """Return the points at which the polyline turns, and whether it is a recording, which the caller may know.

    Where a recording creeps or stands, its noise would add turns and distance, so there only some points are corners.
    """
    spans = _spans(xy)
    recorded = recorded or int(np.count_nonzero((spans > SAME_PLACE) & (spans < _SHORT_LEG))) >= _MANY_SHORT_LEGS
    return _spaced(xy, _SHORT_LEG if recorded else SAME_PLACE, keep_last=recorded), recorded


def corners_of(points: Array, recorded: bool = False) -> tuple[Array, Array]:
    """Return the nodes at which the polyline turns, and the progress of every point."""
    xy = points[:, :2]
    kept, _ = corner_indices(xy, recorded)
    if len(kept) < 2:
        return np.array([[*xy[0], 0.0]]), np.zeros(len(xy))
    spans = _spans(xy[kept])
    along = np.append(0.0, np.cumsum(spans))
    leg = np.minimum(np.searchsorted(kept, np.arange(len(xy)), "right") - 1, len(spans) - 1)
    ahead = np.sum((xy - xy[kept][leg]) * np.diff(xy[kept], axis=0)[leg], axis=1) / spans[leg]
    progress = along[leg] + np.clip(ahead, 0.0, spans[leg])
    progress[kept] = along
    return np.column_stack([xy[kept], along]), np.maximum.accumulate(progress)


def plan_curve(corners: Array, lap: tuple[float, float] | None, steering: Steering | None) -> Curve:
    """Return the curve along these nodes. A closed one has three laps, and `lap` bounds the second's progress."""
    if steering is None:
        nodes, loop = _repeated(corners, lap, SAME_PLACE)
        return _cut(nodes, np.zeros((len(nodes), 2)), _PIECE, loop, [])
    limit = min(max(steering.max_curvature, 1e-3), _TIGHTEST)
    spacing = min(max(0.4 / limit, 0.5), 2.0)  # Closer nodes would trace noise.
    if lap:
        spacing = min(spacing, (lap[1] - lap[0]) / 8)
    guide = _filled(corners[_spaced(corners[:, :2], spacing, keep_last=True)], steering.reach)
    nodes, loop = _repeated(guide, lap, spacing / 2)
    moments = _moments(nodes, steering.heading)
    peak = _peak_curvature(nodes, moments)
    warnings = []
    if peak > limit:
        reference = _traced(guide, _moments(guide, steering.heading), 0.1 / limit)
        for share in (0.85, 0.7, 0.5):  # A spline overshoots where the curvature of its nodes changes at once.
            driven, circled = pursue(reference, steering.heading, share * limit)
            nodes, loop = _repeated(driven, lap, 0.1 / limit)
            moments = _moments(nodes, steering.heading)
            peak = _peak_curvature(nodes, moments)
            if peak <= limit:
                break
        if circled and lap is None:
            warnings.append("the last vertex is inside the turning circle, so the path loops round to it")
    if peak > steering.max_curvature:
        warnings.append(f"the path bends at {peak:.3g} 1/m, more than the {steering.max_curvature:.3g} 1/m allowed")
    return _cut(nodes, moments, _PIECE / min(max(3 * peak, 1.0), 4.0), loop, warnings)


def _spaced(xy: Array, spacing: float, keep_last: bool) -> list[int]:
    """Return the indices of points that are each at least `spacing` from the one before."""
    rows = xy.tolist()
    kept = [0]
    for k, row in enumerate(rows):
        if math.dist(row, rows[kept[-1]]) >= spacing:
            kept.append(k)
    if keep_last:
        while len(kept) > 1 and math.dist(rows[-1], rows[kept[-1]]) < spacing / 2:
            kept.pop()
        kept.append(len(rows) - 1)
    return kept


def _spans(nodes: Array) -> Array:
    return np.maximum(np.hypot(*np.diff(nodes[:, :2], axis=0).T), 1e-9)


def _divided(counts: Array) -> tuple[Array, Array]:
    """Return the span and the starting fraction of every part, when each span is cut into its count of parts."""
    span = np.repeat(np.arange(len(counts)), counts)
    return span, (np.arange(len(span)) - (np.cumsum(counts) - counts)[span]) / counts[span]


def _filled(nodes: Array, reach: float) -> Array:
    """Add nodes along the long legs, from which a spline would otherwise swing wide."""
    span, t = _divided(np.maximum(_spans(nodes) // reach, 1).astype(int))
    return np.vstack([nodes[span] + t[:, None] * (nodes[span + 1] - nodes[span]), nodes[-1:]])


def _repeated(nodes: Array, lap: tuple[float, float] | None, gap: float) -> tuple[Array, tuple[int, int] | None]:
    """Return the first lap followed by exact copies of the second, and the nodes that bound the middle copy."""
    if lap is None:
        return nodes, None
    first = min(max(int(np.searchsorted(nodes[:, 2], lap[0])), 1), len(nodes) - 2)
    cycle = nodes[first : max(int(np.searchsorted(nodes[:, 2], lap[1])), first + 2)]
    while len(cycle) > 2 and math.dist(cycle[0, :2], cycle[-1, :2]) < gap:
        cycle = cycle[:-1]
    period = lap[1] - lap[0]
    lead = min(math.ceil(max(_SETTLING_NODES / len(cycle), _SETTLING_LENGTH / period)), 50)
    copies = [cycle + (0.0, 0.0, n * period) for n in range(2 * lead + 1)]
    begin = first + lead * len(cycle)
    return np.vstack([nodes[:first], *copies]), (begin, begin + len(cycle))


def _moments(nodes: Array, heading: float) -> Array:
    """Return the second derivatives of the spline that sets out along `heading` and ends straight."""
    h = _spans(nodes)
    slopes = np.vstack([(math.cos(heading), math.sin(heading)), np.diff(nodes[:, :2], axis=0) / h[:, None]])
    bands = np.stack([2 * (h + np.append(0.0, h[:-1])), h], axis=1)
    columns = [solve_banded(bands, 6 * np.diff(slopes[:, k])) for k in range(2)]
    return np.vstack([np.stack(columns, axis=1), (0.0, 0.0)])


def _derivatives(nodes: Array, moments: Array, span: Array, t: Array) -> tuple[Array, Array, Array, Array]:
    h = _spans(nodes)[span, None]
    t = t[:, None]
    a = nodes[span, :2]
    m = moments[span]
    third = (moments[span + 1] - moments[span]) / h
    slope = (nodes[span + 1, :2] - a) / h - h * (m / 2 + h * third / 6)
    u = t * h
    point = a + u * (slope + u * (m / 2 + u * third / 6))
    first = slope + u * (m + u * third / 2)
    second = m + u * third
    return point, first, second, third


def _peak_curvature(nodes: Array, moments: Array) -> float:
    _, d, dd, _ = _derivatives(nodes, moments, *_divided(np.full(len(nodes) - 1, 16)))
    rate = np.hypot(*d.T)
    if rate.min() < 0.3:  # The curve is at or near a cusp, which the samples could straddle.
        return math.inf
    return 1.01 * float(np.max(np.abs(d[:, 0] * dd[:, 1] - d[:, 1] * dd[:, 0]) / rate**3))


def _traced(nodes: Array, moments: Array, spacing: float) -> Array:
    span, t = _divided(np.ceil(_spans(nodes) / spacing).astype(int))
    progress = nodes[span, 2] + t * np.diff(nodes[:, 2])[span]
    return np.vstack([np.column_stack([_derivatives(nodes, moments, span, t)[0], progress]), nodes[-1:]])


def _cut(nodes: Array, moments: Array, size: float, loop: tuple[int, int] | None, warnings: list[str]) -> Curve:
    spans = _spans(nodes)
    counts = np.maximum(np.ceil(spans / size), 4 if moments.any() else 1).astype(int)
    span, t = _divided(counts)
    run = (spans / counts)[span]
    terms = _derivatives(nodes, moments, span, t)
    x, y = np.stack([term.T * run**k / math.factorial(k) for k, term in enumerate(terms)], axis=2)
    progress = np.append(nodes[span, 2] + t * np.diff(nodes[:, 2])[span], nodes[-1, 2])
    pieces = (int(counts[: loop[0]].sum()), int(counts[: loop[1]].sum())) if loop else None
    return Curve(x, y, run, progress, pieces, warnings)
