"""The path's height: the road surface on lanes, and off them a climb toward the next vertex, with no kink between."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import Pose, Road, knot_near
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Matcher, match_afresh
from sim_nodes.road.surface import ground_along, ground_at
from sim_nodes.world.trajectory.curve import Curve

_GAP = 15.0  # m between lanes that is crossed on the ground
_CATCH = 1.0  # m above or below a lane from which an entity settles onto it
_LEDGE = 0.25  # m; a larger step in the ground is the edge of a bridge
_ROUNDING = 3.0  # m over which a change of climb is spread
_STEEPER = 0.3  # grade, beyond that of the road, at which close vertices may lead away from it
_ANY_KIND = -1  # every lane is ground, whoever it is meant for

# The joints of the curve. `aim` is the next joint that has a vertex, and `aim_z` the height of that vertex.
_JOINT = table(x="f8", y="f8", u="f8", aim="i8", aim_z="f8", z="f8", grounded="?", lift="f8")


class Heights(NamedTuple):
    """For each piece of a curve."""

    grounded: Array  # whether the next two are added to the surface's own
    z: Array  # (n, 6) coefficients in t
    bank: Array  # (n, 2) rise per metre to the left, at the two ends
    hint: Array


def plan_heights(road: Road, curve: Curve, vertices: Array, start: Pose, reach: float) -> Heights:
    """`vertices` has rows (progress, z). `reach` is the entity's matching distance."""
    joints = _joints(curve, vertices)
    _walk(road, joints, float(start.z), float(reach))
    on = joints["grounded"]
    grounded = on[:-1] & on[1:]
    ends = np.zeros((len(grounded), 2, 4))  # at both ends of each piece: z, its two derivatives in u, and the bank
    for first, stop in _runs(grounded):
        u = joints["u"][first : stop + 1]
        _put(ends[first:stop], _settling(u - u[0], float(joints["lift"][first]), stop == len(grounded)))
    for first, stop in _runs(~grounded):
        before = _edge(road, curve, joints, first, 0.0) if on[first] else _start_edge(curve, start)
        if first > 0 and grounded[first - 1]:
            before[:3] += ends[first - 1, 1, :3]
        else:
            before[0] += joints["lift"][first]
        after = _edge(road, curve, joints, stop - 1, 1.0) if on[stop] else None
        if after is not None:
            after[0] += joints["lift"][stop]
        _put(ends[first:stop], _flight(joints[first : stop + 1], first, before, after))
    return Heights(grounded, _quintics(ends, curve.run), ends[:, :, 3], (joints["z"][:-1] + joints["z"][1:]) / 2)


def _joints(curve: Curve, vertices: Array) -> Array:
    joints = np.zeros(len(curve.progress), _JOINT)
    index = np.arange(len(joints))
    joints["x"], joints["y"] = (np.append(c[:, 0], c[-1].sum()) for c in (curve.x, curve.y))
    joints["u"][1:] = np.cumsum(curve.run)
    at, which = np.unique(np.rint(np.interp(vertices[:, 0], curve.progress, index)), return_index=True)
    ahead = np.minimum(np.searchsorted(at, index), len(at) - 1)
    joints["aim"] = np.maximum(at[ahead], index)
    joints["aim_z"] = vertices[which[ahead], 1]
    return joints


def _runs(mask: Array) -> list[list[int]]:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _put(ends: Array, values: Array) -> None:
    ends[:, 0] = values[:-1]
    ends[:, 1] = values[1:]


@kernel
def _walk(road: Road, joints: Array, z: float, reach: float) -> None:
    """Find the joints that are on the ground, and the height of each."""
    k = 0
    above_lane = True
    while k < len(joints):
        joint = joints[k]
        if k > 0 and joints[k - 1].grounded:
            landed = _across(road, joints, k, reach)
            if landed > k:
                k, z = landed, joints[landed - 1].z
                continue
        if k > 0:
            z += (joint.aim_z - z) * (joint.u - joints[k - 1].u) / (joints[joint.aim].u - joints[k - 1].u)
        ground = ground_at(road.surface, joint.x, joint.y, z).z
        over_lane = on_lane(road, joint.x, joint.y, ground, reach)
        joint.grounded = over_lane and abs(z - ground) <= _CATCH and not (k > 0 and joints[k - 1].grounded)
        if joint.grounded:
            # From the side it can aim for the lane's edge, but from above it needs room to come down.
            joint.lift = z - ground if above_lane else 0.0
            z = ground
        joint.z = z
        above_lane = over_lane
        k += 1


@kernel
def _across(road: Road, joints: Array, first: int, reach: float) -> int:
    """Ground the joints from `first` to the next on a lane, if that is near. Return the first that is left."""
    for k in range(first, len(joints)):
        joint = joints[k]
        last = joints[k - 1]
        old = ground_at(road.surface, last.x, last.y, last.z)
        new = ground_at(road.surface, joint.x, joint.y, last.z)
        rise = ((old.x + new.x) * (joint.x - last.x) + (old.y + new.y) * (joint.y - last.y)) / 2
        joint.z = new.z
        if abs(new.z - old.z - rise) > _LEDGE or joint.u - joints[first].u > _GAP:
            break
        if on_lane(road, joint.x, joint.y, new.z, reach):
            for n in range(first, k + 1):
                joints[n].grounded = True
            return k + 1
        if joint.aim == k and abs(joint.aim_z - new.z) > _LEDGE:
            break
    return first


@kernel
def on_lane(road: Road, x: float, y: float, z: float, reach: float) -> bool:
    found = match_afresh(road, Pose(x, y, z, 0.0, 0.0, 0.0), Matcher(MAX_MATCHING_DISTANCE, _ANY_KIND, True))
    if found.lane < 0:
        return False
    knot = knot_near(road, found.lane, found.s)
    return abs(found.offset) <= max(reach, abs(knot.left if found.offset > 0 else knot.right))


def _settling(u: Array, lift: float, to_the_end: bool) -> Array:
    """Return the height above the ground of an entity that begins `lift` above it."""
    size = min(max(10 * abs(lift), 2.0), max(u[-1], abs(lift)) if to_the_end else math.inf)
    t = np.minimum(u / size, 1.0)
    left = 1 - t**3 * (10 - 15 * t + 6 * t * t)
    slope = -30 * (t * (1 - t)) ** 2 / size
    bend = -60 * t * (1 - t) * (1 - 2 * t) / size**2
    return lift * np.column_stack([left, slope, bend, 0 * t])


def _edge(road: Road, curve: Curve, joints: Array, piece: int, t: float) -> Array:
    """Return the ground's height, its derivatives along the curve and its bank, at one end of a piece."""
    joint = joints[piece + int(t)]
    out = np.empty((1, 6))
    run = curve.run[piece]
    ground_along(road.surface, np.array([[joint.x, joint.y, joint.z]]), out)
    z, zx, zy, zxx, zxy, zyy = out[0]
    dx, dy = (c[piece] @ (0, 1, 2 * t, 3 * t) / run for c in (curve.x, curve.y))
    ddx, ddy = (c[piece] @ (0, 0, 2, 6 * t) / run**2 for c in (curve.x, curve.y))
    bend = zxx * dx * dx + 2 * zxy * dx * dy + zyy * dy * dy + zx * ddx + zy * ddy
    return np.array([z, zx * dx + zy * dy, bend, (zy * dx - zx * dy) / max(math.hypot(dx, dy), 1e-9)])


def _start_edge(curve: Curve, start: Pose) -> Array:
    """Return the same for the plane on which the start pose stands."""
    ahead = -math.tan(start.pitch)
    left = math.tan(start.roll) / math.cos(start.pitch)
    ahead, left = (min(max(slope, -2.0), 2.0) for slope in (ahead, left))
    turn = math.atan2(curve.y[0, 1], curve.x[0, 1]) - start.heading
    c, s = math.cos(turn), math.sin(turn)
    return np.array([start.z, ahead * c + left * s, 0.0, left * c - ahead * s])


def _flight(joints: Array, offset: int, before: Array, after: Array | None) -> Array:
    """Return the profile off the lanes: straight from vertex to vertex, with its kinks rounded off."""
    u = joints["u"] - joints["u"][0]
    anchor = joints["aim"] == offset + np.arange(len(u))
    anchor[[0, -1]] = True
    # Close vertices whose heights disagree with the road would make a cliff at its edge, so their heights are let go.
    inner = np.flatnonzero(anchor)[1:-1]
    gaps = np.diff(u[anchor])
    close = inner[np.minimum(gaps[:-1], gaps[1:]) < _ROUNDING]
    for edge, distance in ((before, u), (after, u[-1] - u)):
        if edge is not None:
            steepest = abs(edge[1]) + _STEEPER
            anchor[close] &= np.abs(joints["aim_z"][close] - edge[0]) <= steepest * distance[close]
    at, z = u[anchor], joints["aim_z"][anchor]
    z[0] = before[0]
    if after is not None:
        z[-1] = after[0]
    chords = np.diff(z) / np.diff(at)
    a, b = chords[:-1], chords[1:]
    means = np.divide(2 * a * b, a + b, out=np.zeros_like(a), where=a * b > 0)  # the harmonic mean never overshoots
    slopes = np.concatenate([before[1:2], means, chords[-1:] if after is None else after[1:2]])
    leg = np.minimum(np.searchsorted(at, u, "right") - 1, len(chords) - 1)
    size = np.minimum(np.diff(at), _ROUNDING)[leg]
    values = np.zeros((len(u), 4))
    values[:, 0] = z[leg] + chords[leg] * (u - at[leg])
    values[:, 1] = chords[leg]
    for end, sign in ((leg, 1), (leg + 1, -1)):
        t = np.minimum(sign * (u - at[end]) / size, 1.0)
        kink = slopes[end] - chords[leg]
        values[:, 0] += sign * kink * size * t * (1 - t) ** 3 * (1 + 3 * t)
        values[:, 1] += kink * (1 - t) ** 2 * (1 + 2 * t - 15 * t * t)
        values[:, 2] -= sign * kink / size * 12 * t * (1 - t) * (3 - 5 * t)
    for edge, row, distance in ((before, 0, u), (after, -1, u[-1] - u)):
        if edge is not None:
            values[row, 2] = edge[2]
            t = np.minimum(distance / min(u[-1], _ROUNDING), 1.0)
            values[:, 3] += edge[3] * (1 - t * t * (3 - 2 * t))
    return values


def _quintics(ends: Array, run: Array) -> Array:
    (z0, d0, b0), (z1, d1, b1) = ((ends[:, k, 0], ends[:, k, 1] * run, ends[:, k, 2] * run**2) for k in range(2))
    gap = z1 - z0 - d0 - b0 / 2
    turn = d1 - d0 - b0
    bend = b1 - b0
    higher = [10 * gap - 4 * turn + bend / 2, 7 * turn - 15 * gap - bend, 6 * gap - 3 * turn + bend / 2]
    return np.column_stack([z0, d0, b0 / 2, *higher])
