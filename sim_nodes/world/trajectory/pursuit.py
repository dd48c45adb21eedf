"""Pure pursuit: the line that a car of limited steering takes along a reference line which bends too tightly for it."""

import math

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import clip, wrap

# These three are in turning radii.
_STEP = 0.2
_LOOK_AHEAD = 1.2
_HOMING = (1.2, 2.5, 4.0)  # It makes straight for the end from the first of these distances that needs no loop.
_LEAST_PROGRESS = 0.2  # Each step advances by at least this share of it, so the car cannot circle one spot for ever.
_HOMING_STEPS = 150


def pursue(reference: Array, heading: float, curvature: float) -> tuple[Array, bool]:
    """Return nodes (x, y, progress) from the line's first to its last, and whether the last took a loop to reach."""
    along = np.append(0.0, np.cumsum(np.hypot(*np.diff(reference[:, :2], axis=0).T)))
    rows = np.column_stack([reference[:, :2], along])
    out = np.empty((int(along[-1] * curvature / (_STEP * _LEAST_PROGRESS)) + _HOMING_STEPS + 3, 3))
    for homing in (*_HOMING, _HOMING[0]):
        count, circled = _drive(rows, float(heading), float(curvature), homing, out)
        if not circled:
            break
    nodes = out[:count]
    nodes[:, 2] = np.interp(nodes[:, 2], along, reference[:, 2])
    return nodes, circled


@kernel
def _drive(reference: Array, heading: float, limit: float, homing: float, out: Array) -> tuple[int, bool]:
    step = _STEP / limit
    total = reference[-1, 2]
    x = reference[0, 0]
    y = reference[0, 1]
    done = 0.0
    n = 0
    near = 0
    goal = 0
    while done + homing / limit < total:
        out[n, 0] = x
        out[n, 1] = y
        out[n, 2] = done
        n += 1
        while goal < len(reference) - 1 and reference[goal, 2] < done + _LOOK_AHEAD / limit:
            goal += 1
        turn = _steer(reference[goal, 0] - x, reference[goal, 1] - y, heading, limit)[0]
        x, y, heading = _arc(x, y, heading, turn, step)
        near, foot = _nearest(reference, near, goal, x, y)
        done = max(foot, done + _LEAST_PROGRESS * step)
    first = n
    circled = False
    for _ in range(_HOMING_STEPS):
        out[n, 0] = x
        out[n, 1] = y
        n += 1
        dx, dy = reference[-1, 0] - x, reference[-1, 1] - y
        turn, needed = _steer(dx, dy, heading, limit)
        if needed > 1.02 * limit:
            turn = 0.0
            circled = True
        elif math.hypot(dx, dy) < 1.5 * step and dx * math.cos(heading) + dy * math.sin(heading) > 0:
            break
        x, y, heading = _arc(x, y, heading, turn, step)
    out[n, 0] = reference[-1, 0]
    out[n, 1] = reference[-1, 1]
    for k in range(first, n + 1):
        out[k, 2] = done + (total - done) * (k - first) / (n - first)
    return n + 1, circled


@kernel
def _steer(dx: float, dy: float, heading: float, limit: float) -> tuple[float, float]:
    """Return the curvature to drive toward a point, and the size of that of the one arc which meets it."""
    bearing = wrap(math.atan2(dy, dx) - heading)
    arc = 2 * math.sin(bearing) / max(math.hypot(dx, dy), 1e-9)
    curvature = math.copysign(limit, bearing) if abs(bearing) > 1.0 else clip(arc, -limit, limit)
    return curvature, abs(arc)


@kernel
def _arc(x: float, y: float, heading: float, curvature: float, length: float) -> tuple[float, float, float]:
    half = curvature * length / 2
    chord = length * (1 - half * half / 6)
    return x + chord * math.cos(heading + half), y + chord * math.sin(heading + half), heading + 2 * half


@kernel
def _nearest(reference: Array, first: int, stop: int, x: float, y: float) -> tuple[int, float]:
    """Return the leg among these that is nearest to the point, and how far along the line the point's foot is."""
    best = first
    foot = reference[first, 2]
    least = math.inf
    for k in range(first, stop):
        dx, dy = reference[k + 1, 0] - reference[k, 0], reference[k + 1, 1] - reference[k, 1]
        ex, ey = x - reference[k, 0], y - reference[k, 1]
        t = clip((ex * dx + ey * dy) / max(dx * dx + dy * dy, 1e-18), 0.0, 1.0)
        gap = math.hypot(ex - t * dx, ey - t * dy)
        if gap < least:
            best = k
            foot = reference[k, 2] + t * (reference[k + 1, 2] - reference[k, 2])
            least = gap
    return best, foot
