"""Pure pursuit: the line that a car of limited steering takes along a track which bends too tightly for it."""

import math

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import clip, wrap

_STEP = 0.2  # of the turning radius, like the next two
_LOOK_AHEAD = 1.2
_HOMING = (1.2, 2.5, 4.0)  # how far before the end it makes straight for it: the first that needs no loop is taken
_LEAST_PROGRESS = 0.2  # of a step, so that it cannot circle one spot for ever
_HOMING_STEPS = 150


def pursue(track: Array, heading: float, curvature: float) -> tuple[Array, bool]:
    """Return nodes (x, y, progress) from the track's first to its last, and whether the last took a loop to reach."""
    along = np.append(0.0, np.cumsum(np.hypot(*np.diff(track[:, :2], axis=0).T)))
    rows = np.column_stack([track[:, :2], along])
    out = np.empty((int(along[-1] * curvature / (_STEP * _LEAST_PROGRESS)) + _HOMING_STEPS + 3, 3))
    for homing in (*_HOMING, _HOMING[0]):
        count, circled = _drive(rows, float(heading), float(curvature), homing, out)
        if not circled:
            break
    nodes = out[:count]
    nodes[:, 2] = np.interp(nodes[:, 2], along, track[:, 2])
    return nodes, circled


@kernel
def _drive(track: Array, heading: float, limit: float, homing: float, out: Array) -> tuple[int, bool]:
    step = _STEP / limit
    total = track[-1, 2]
    x = track[0, 0]
    y = track[0, 1]
    done = 0.0
    n = 0
    near = 0
    goal = 0
    while done + homing / limit < total:
        out[n, 0] = x
        out[n, 1] = y
        out[n, 2] = done
        n += 1
        while goal < len(track) - 1 and track[goal, 2] < done + _LOOK_AHEAD / limit:
            goal += 1
        turn = _steer(track[goal, 0] - x, track[goal, 1] - y, heading, limit)[0]
        x, y, heading = _arc(x, y, heading, turn, step)
        near, foot = _nearest(track, near, goal, x, y)
        done = max(foot, done + _LEAST_PROGRESS * step)
    first = n
    circled = False
    for _ in range(_HOMING_STEPS):
        out[n, 0] = x
        out[n, 1] = y
        n += 1
        dx, dy = track[-1, 0] - x, track[-1, 1] - y
        turn, needed = _steer(dx, dy, heading, limit)
        if needed > 1.02 * limit:
            turn = 0.0
            circled = True
        elif math.hypot(dx, dy) < 1.5 * step and dx * math.cos(heading) + dy * math.sin(heading) > 0:
            break
        x, y, heading = _arc(x, y, heading, turn, step)
    out[n, 0] = track[-1, 0]
    out[n, 1] = track[-1, 1]
    for k in range(first, n + 1):
        out[k, 2] = done + (total - done) * (k - first) / (n - first)
    return n + 1, circled


@kernel
def _steer(dx: float, dy: float, heading: float, limit: float) -> tuple[float, float]:
    """Return the curvature to drive toward a point, and the size of that of the one arc which meets it."""
    bearing = wrap(math.atan2(dy, dx) - heading)
    arc = 2 * math.sin(bearing) / max(math.hypot(dx, dy), 1e-9)
    return math.copysign(limit, bearing) if abs(bearing) > 1.0 else clip(arc, -limit, limit), abs(arc)


@kernel
def _arc(x: float, y: float, heading: float, curvature: float, length: float) -> tuple[float, float, float]:
    half = curvature * length / 2
    chord = length * (1 - half * half / 6)
    return x + chord * math.cos(heading + half), y + chord * math.sin(heading + half), heading + 2 * half


@kernel
def _nearest(track: Array, first: int, stop: int, x: float, y: float) -> tuple[int, float]:
    """Return the leg among these that is nearest to the point, and how far along the track the point's foot is."""
    best = first
    foot = track[first, 2]
    least = math.inf
    for k in range(first, stop):
        dx, dy = track[k + 1, 0] - track[k, 0], track[k + 1, 1] - track[k, 1]
        ex, ey = x - track[k, 0], y - track[k, 1]
        t = clip((ex * dx + ey * dy) / max(dx * dx + dy * dy, 1e-18), 0.0, 1.0)
        gap = math.hypot(ex - t * dx, ey - t * dy)
        if gap < least:
            best = k
            foot = track[k, 2] + t * (track[k + 1, 2] - track[k, 2])
            least = gap
    return best, foot
