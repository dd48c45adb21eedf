"""What a car in the middle of a lane needs at points along it: its pose, its speed, and the lanes beside it.

Between them a pose is interpolated, as an arc in plan and in profile. That takes a tenth of the time of evaluating
the centre line and the surface.
"""

import math

import numpy as np

from sim_nodes.core.compiled import Array, Row, kernel, table
from sim_nodes.core.inner_kernels import inlined, inner
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.lanes import Pose, Road, knot_near, pose_on_lane, project

RAIL = table(
    x="f8",
    y="f8",
    z="f8",
    roll="f4",
    pitch="f4",
    heading="f4",
    pace="f4",  # the square of the speed that the bends in the rest of the lane allow
    abreast=("f4", 2),  # what to add to s on the lane to the left and to the right; NaN where none is a lane away
)
LEFT, RIGHT = 0, 1
SLOWING = 1.5  # m/s², for bends and limits
_SPACINGS = 8.0, 4.0, 2.0, 1.0, 0.5, 0.25  # m
_CLOSE = 5e-4  # m and rad by which an interpolated pose may miss the true one
_CORNERING = 2.0  # m/s²
_NEAREST, _FARTHEST = 2.4, 6.0  # m between the middles of two lanes that a car may change between


@kernel
def lay_rails(road: Road, lane: int, beside: Array, rails: Array) -> bool:
    """Fill `rails` with evenly spaced points of the lane. Return whether they are close enough together."""
    row = road.lanes[lane]
    spacing, pace, close = row.length / (len(rails) - 1), 1e6, True
    for k in range(2 * len(rails) - 2, -1, -1):
        s = k * spacing / 2
        pose = pose_on_lane(road, lane, s, 0.0, 0.0)
        pace = min(pace + SLOWING * spacing, _CORNERING / (abs(knot_near(road, lane, s).curvature) + 1e-6))
        if k % 2 == 0:
            rail = rails[k // 2]
            rail.x, rail.y, rail.z, rail.roll, rail.pitch, rail.heading = pose
            rail.pace = pace
    for k in range(3 * (len(rails) - 1)):
        t = (k % 3 + 1) / 4
        exact = pose_on_lane(road, lane, (k // 3 + t) * spacing, 0.0, 0.0)
        guess = _between(rails[k // 3], rails[k // 3 + 1], spacing, t)
        for axis in range(6):
            close = close and abs(wrap(exact[axis] - guess[axis]) if axis == 5 else exact[axis] - guess[axis]) < _CLOSE
    for side in range(2):
        there = 0.0
        for k in range(len(rails)):
            rails[k].abreast[side] = math.nan
            if beside[side] >= 0:
                there, aside = project(road, beside[side], there, rails[k].x, rails[k].y)
                if _NEAREST < abs(aside) < _FARTHEST:
                    rails[k].abreast[side] = there - k * spacing
    return close


def rails_of(road: Road, lane: int, beside: Array) -> Array:
    """Return as few as will do, since fetching them from memory is most of the cost of moving a car."""
    for spacing in _SPACINGS:
        rails = np.zeros(math.ceil(road.lanes["length"][lane] / spacing) + 1, RAIL)
        if lay_rails(road, lane, beside, rails):
            break
    return rails


@inner
def rail_at(rails: Array, course: Row, s: float) -> Row:
    return rails[min(course.rails[0] + int(max(s, 0.0) * course.rails_a_metre), course.rails[1] - 1)]


@inlined
def pose_on_rails(rails: Array, course: Row, s: float) -> Pose:
    t = s * course.rails_a_metre
    k = min(int(t), course.rails[1] - course.rails[0] - 2)
    return _between(rails[course.rails[0] + k], rails[course.rails[0] + k + 1], 1 / course.rails_a_metre, t - k)


@inlined
def _between(a: Row, b: Row, spacing: float, t: float) -> Pose:
    dx, dy, turn, dip = b.x - a.x, b.y - a.y, wrap(np.float64(b.heading) - a.heading), np.float64(b.pitch) - a.pitch
    bulge = t * (1 - t) / 2
    return Pose(
        a.x + t * dx + bulge * turn * dy,
        a.y + t * dy - bulge * turn * dx,
        a.z + t * (b.z - a.z) + bulge * dip * spacing,
        a.roll + t * (b.roll - a.roll),
        a.pitch + t * dip,
        wrap(a.heading + t * turn),
    )
