"""What a car in the middle of a lane needs at points along it: its pose, its speed, and the lanes beside it.

Between them a pose is interpolated, as an arc in plan and in profile. That takes a tenth of the time of evaluating
the centre line and the surface.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import inlined, inner, kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.lanes import Pose, Road, knot_near, pose_on_lane, project

LEFT = 0
RIGHT = 1
SLOWING = 1.5  # A car slows for bends and limits at this many m/s².
_SPACINGS = 8.0, 4.0, 2.0, 1.0, 0.5, 0.25  # m
_TOLERANCE = 5e-4  # An interpolated pose may miss the true one by this many metres and radians.
_CORNERING = 2.0  # m/s²
# A car changes only between lanes whose middles are this far apart.
_NEAREST = 2.4  # m
_FARTHEST = 6.0  # m


class LaneInfo(Row):
    """What the traffic knows of one lane. A run is the first row in another table and the one past the last."""

    samples_per_metre: float
    samples: Annotated[Array, "i8", 2]  # This and the next four are runs.
    cells: Annotated[Array, "i8", 2]
    zones: Annotated[Array, "i8", 2, 2]  # There is a run for each size.
    spans: Annotated[Array, "i8", 2]
    diverges: Annotated[Array, "i8", 2]
    distance_to_conflict: float  # How far from its start the first conflict span or stop line is, by any way.
    conflict_beyond: float  # The same distance from its end.
    speed_squared: float  # The value of its first sample.
    least_speed_squared: float
    route_weight: Annotated[Array, "f8", 2]  # How often each size chooses it at a fork, or 0 if it does not drive it.
    beside: Annotated[Array, "i8", 2]  # The lanes to the left and right, or -1.
    open_for: Annotated[Array, "f8", 2]  # How far from its start a change to each of those may go on.
    dropped_in: float  # How far from its start it ends while a lane beside it goes on.
    endless: int  # It leads to a loop.
    walkable: int  # It is a crosswalk with a safe place to wait at each end.


class LaneSample(Row):
    x: float
    y: float
    z: float
    roll: Annotated[float, "f4"]
    pitch: Annotated[float, "f4"]
    heading: Annotated[float, "f4"]
    speed_squared: Annotated[float, "f4"]  # The square of the speed that the bends in the rest of the lane allow.
    abreast: Annotated[Array, "f4", 2]  # What to add to s on the lane to each side, or NaN if none is a lane away.


class Arc(NamedTuple):
    """The way from one sample to the next: the pose at its start, and how that changes along it."""

    start: Pose
    change: Pose
    length: float


@kernel
def sample_lane(road: Road, lane: int, beside: Array, samples: Table[LaneSample]) -> bool:
    """Fill `samples` with evenly spaced points of the lane. Return whether they are close enough together."""
    spacing = road.lanes[lane].length / (len(samples) - 1)
    speed_squared = 1e6
    for k in range(2 * len(samples) - 2, -1, -1):  # The bends are looked at halfway between the samples too.
        s = k * spacing / 2
        in_bend = _CORNERING / (abs(knot_near(road, lane, s).curvature) + 1e-6)
        speed_squared = min(speed_squared + SLOWING * spacing, in_bend)
        if k % 2 == 0:
            sample = samples[k // 2]
            pose = pose_on_lane(road, lane, s, 0.0, 0.0)
            sample.x, sample.y, sample.z, sample.roll, sample.pitch, sample.heading = pose
            sample.speed_squared = speed_squared
    for side in (LEFT, RIGHT):
        there = 0.0
        for k in range(len(samples)):
            samples[k].abreast[side] = math.nan
            if beside[side] >= 0:
                there, aside = project(road, beside[side], there, samples[k].x, samples[k].y)
                if _NEAREST < abs(aside) < _FARTHEST:
                    samples[k].abreast[side] = there - k * spacing
    return _interpolates_well(road, lane, samples, spacing)


@inner
def _interpolates_well(road: Road, lane: int, samples: Table[LaneSample], spacing: float) -> bool:
    for k in range(len(samples) - 1):
        for t in (0.25, 0.5, 0.75):
            exact = pose_on_lane(road, lane, (k + t) * spacing, 0.0, 0.0)
            guess = pose_on_arc(arc_between(samples[k], samples[k + 1], spacing), t)
            place = max(abs(exact.x - guess.x), abs(exact.y - guess.y), abs(exact.z - guess.z))
            tilt = max(abs(exact.roll - guess.roll), abs(exact.pitch - guess.pitch))
            if max(place, tilt, abs(wrap(exact.heading - guess.heading))) >= _TOLERANCE:
                return False
    return True


def samples_of(road: Road, lane: int, beside: Array) -> Table[LaneSample]:
    """Return as few as will do, since fetching them from memory is most of the cost of moving a car."""
    for spacing in _SPACINGS:
        samples = new_table(LaneSample, math.ceil(road.lanes["length"][lane] / spacing) + 1)
        if sample_lane(road, lane, beside, samples):
            break
    return samples


@inlined
def sample_at(samples: Table[LaneSample], info: LaneInfo, s: float) -> LaneSample:
    return samples[min(info.samples[0] + int(max(s, 0.0) * info.samples_per_metre), info.samples[1] - 1)]


@inlined
def interpolated_pose(samples: Table[LaneSample], info: LaneInfo, s: float) -> Pose:
    t = s * info.samples_per_metre
    k = min(int(t), info.samples[1] - info.samples[0] - 2)
    first = info.samples[0] + k
    return pose_on_arc(arc_between(samples[first], samples[first + 1], 1 / info.samples_per_metre), t - k)


@inlined
def arc_between(a: LaneSample, b: LaneSample, spacing: float) -> Arc:
    start = Pose(a.x, a.y, a.z, np.float64(a.roll), np.float64(a.pitch), np.float64(a.heading))
    turn = wrap_once(b.heading - start.heading)
    change = Pose(b.x - a.x, b.y - a.y, b.z - a.z, np.float64(b.roll - a.roll), b.pitch - start.pitch, turn)
    return Arc(start, change, spacing)


@inlined
def pose_on_arc(arc: Arc, t: float) -> Pose:
    """Return the pose at the share `t` of its length."""
    start, change, length = arc
    bulge = t * (1 - t) / 2
    return Pose(
        start.x + t * change.x + bulge * change.heading * change.y,
        start.y + t * change.y - bulge * change.heading * change.x,
        start.z + t * change.z + bulge * change.pitch * length,
        start.roll + t * change.roll,
        start.pitch + t * change.pitch,
        wrap_once(start.heading + t * change.heading),
    )


@inlined
def wrap_once(angle: float) -> float:
    """Do as `wrap` does, to an angle within 3 pi. This calls nothing, so a hot loop keeps its values in registers."""
    if abs(angle) <= math.pi:
        return angle
    return angle + math.pi - math.copysign(2 * math.pi, angle) - math.pi
