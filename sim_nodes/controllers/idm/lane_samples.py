"""What a car in the middle of a lane needs at points along it: its pose, its speed, and the lanes beside it.

Between them a pose is interpolated, as an arc in plan and in profile. That takes a tenth of the time of evaluating
the centre line and the surface.
"""

import math

import numpy as np

from sim_nodes.core.jit import Row, inlined, inner, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.lanes import Pose, Road, knot_near, pose_on_lane, project

LANE_SAMPLE = table(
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
def sample_lane(road: Road, lane: int, beside: Array, samples: Array) -> bool:
    """Fill `samples` with evenly spaced points of the lane. Return whether they are close enough together."""
    row = road.lanes[lane]
    spacing = row.length / (len(samples) - 1)
    pace = 1e6
    close = True
    for k in range(2 * len(samples) - 2, -1, -1):
        s = k * spacing / 2
        pose = pose_on_lane(road, lane, s, 0.0, 0.0)
        pace = min(pace + SLOWING * spacing, _CORNERING / (abs(knot_near(road, lane, s).curvature) + 1e-6))
        if k % 2 == 0:
            sample = samples[k // 2]
            sample.x, sample.y, sample.z, sample.roll, sample.pitch, sample.heading = pose
            sample.pace = pace
    for k in range(3 * (len(samples) - 1)):
        t = (k % 3 + 1) / 4
        exact = pose_on_lane(road, lane, (k // 3 + t) * spacing, 0.0, 0.0)
        guess = _between(samples[k // 3], samples[k // 3 + 1], spacing, t)
        for axis in range(6):
            close = close and abs(wrap(exact[axis] - guess[axis]) if axis == 5 else exact[axis] - guess[axis]) < _CLOSE
    for side in range(2):
        there = 0.0
        for k in range(len(samples)):
            samples[k].abreast[side] = math.nan
            if beside[side] >= 0:
                there, aside = project(road, beside[side], there, samples[k].x, samples[k].y)
                if _NEAREST < abs(aside) < _FARTHEST:
                    samples[k].abreast[side] = there - k * spacing
    return close


def samples_of(road: Road, lane: int, beside: Array) -> Array:
    """Return as few as will do, since fetching them from memory is most of the cost of moving a car."""
    for spacing in _SPACINGS:
        samples = np.zeros(math.ceil(road.lanes["length"][lane] / spacing) + 1, LANE_SAMPLE)
        if sample_lane(road, lane, beside, samples):
            break
    return samples


@inner
def sample_at(samples: Array, info: Row, s: float) -> Row:
    return samples[min(info.samples[0] + int(max(s, 0.0) * info.samples_per_metre), info.samples[1] - 1)]


@inlined
def interpolated_pose(samples: Array, info: Row, s: float) -> Pose:
    t = s * info.samples_per_metre
    k = min(int(t), info.samples[1] - info.samples[0] - 2)
    return _between(samples[info.samples[0] + k], samples[info.samples[0] + k + 1], 1 / info.samples_per_metre, t - k)


@inlined
def _between(a: Row, b: Row, spacing: float, t: float) -> Pose:
    dx = b.x - a.x
    dy = b.y - a.y
    turn = wrap(np.float64(b.heading) - a.heading)
    dip = np.float64(b.pitch) - a.pitch
    bulge = t * (1 - t) / 2
    return Pose(
        a.x + t * dx + bulge * turn * dy,
        a.y + t * dy - bulge * turn * dx,
        a.z + t * (b.z - a.z) + bulge * dip * spacing,
        a.roll + t * (b.roll - a.roll),
        a.pitch + t * dip,
        wrap(a.heading + t * turn),
    )
