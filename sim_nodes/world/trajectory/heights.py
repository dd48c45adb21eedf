"""The path's height: the surface on lanes and areas, and off them a climb toward the next vertex, with no kink."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.vectors import Vector
from sim_nodes.road.drivable import DrivableArea, is_inside
from sim_nodes.road.lanes import Pose, Road, knot_near
from sim_nodes.road.matching import MAX_MATCHING_DISTANCE, Matcher, match_afresh
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import ground_along, ground_at
from sim_nodes.world.trajectory.curve import Curve

_GAP = 15.0  # A gap of up to this many metres between lanes is crossed on the ground.
CLEARLY_ABOVE = 1.0  # An entity settles onto a lane from up to this many metres above or below it.
_LEDGE = 0.25  # A step in the ground of more metres than this is the edge of a bridge.
_ROUNDING = 3.0  # A change of climb is spread over this many metres.
_STEEPER = 0.3  # Close vertices may lead away from the road at a grade that is this much steeper than its own.
_ANY_KIND = -1  # Every lane is ground, whoever it is meant for.


class _Joint(Row):
    """A point at which two pieces of the curve meet."""

    x: float
    y: float
    u: float  # This is about its distance along the curve.
    aim: int  # The next joint that has a vertex.
    aim_z: float  # The height of that vertex.
    z: float
    grounded: bool
    lift: float  # How far above the ground it is when it begins to settle.


class Heights(NamedTuple):
    """Each array has a row for each piece of a curve."""

    grounded: Array  # If this is true, the next two are added to the surface's own.
    z: Array  # There are six coefficients in t.
    bank: Array  # The rise for each metre to the left, at both ends.
    hint: Array  # A height that tells the road from any that pass above or below it.


def plan_heights(road_map: RoadMap, curve: Curve, vertices: Array, start: Pose, reach: float, may_fly: bool) -> Heights:
    """`vertices` has rows (progress, z). `reach` is the entity's matching distance.

    A path that has come onto a lane keeps to it, unless it `may_fly` to a vertex that is clearly above the road.
    """
    joints = _joints(curve, vertices)
    road = road_map.tables
    _find_grounded(road, road_map.drivable, joints, float(start.z), float(reach))
    if may_fly:
        _lift_off(road_map, joints, float(reach))
    on = joints["grounded"]
    grounded = on[:-1] & on[1:]
    ends = np.zeros((len(grounded), 2, 4))  # Both ends of each piece have z, its two derivatives in u, and the bank.
    for first, stop in runs_of(grounded):
        u = joints["u"][first : stop + 1]
        _put(ends[first:stop], _settling(u - u[0], float(joints["lift"][first]), stop == len(grounded)))
    for first, stop in runs_of(~grounded):
        before = _edge(road, curve, joints, first, 0.0) if on[first] else _start_edge(curve, start)
        if first > 0 and grounded[first - 1]:
            before[:3] += ends[first - 1, 1, :3]
        else:
            before[0] += joints["lift"][first]
        after = _edge(road, curve, joints, stop - 1, 1.0) if on[stop] else None
        if after is not None:
            after[0] += joints["lift"][stop]
        _put(ends[first:stop], _profile_off_lanes(joints[first : stop + 1], first, before, after))
    return Heights(grounded, _quintics(ends, curve.run), ends[:, :, 3], (joints["z"][:-1] + joints["z"][1:]) / 2)


def _joints(curve: Curve, vertices: Array) -> Table[_Joint]:
    joints = new_table(_Joint, len(curve.progress))
    index = np.arange(len(joints))
    joints["x"], joints["y"] = (np.append(c[:, 0], c[-1].sum()) for c in (curve.x, curve.y))
    joints["u"][1:] = np.cumsum(curve.run)
    at, which = np.unique(np.rint(np.interp(vertices[:, 0], curve.progress, index)), return_index=True)
    ahead = np.minimum(np.searchsorted(at, index), len(at) - 1)
    joints["aim"] = np.maximum(at[ahead], index)
    joints["aim_z"] = vertices[which[ahead], 1]
    return joints


def is_clearly_above_ground(road_map: RoadMap, x: float, y: float, z: float, reach: float) -> bool:
    ground = road_map.height(x, y, z)
    return z - ground > CLEARLY_ABOVE and on_ground(road_map.tables, road_map.drivable, (x, y, ground), reach)


def _lift_off(road_map: RoadMap, joints: Table[_Joint], reach: float) -> None:
    """Take the legs to and from each vertex that is in the air off the ground."""
    vertices = np.flatnonzero(joints["aim"] == np.arange(len(joints))).tolist()
    neighbours = [-1, *vertices, len(joints)]
    for k, vertex in enumerate(vertices):
        joint = joints[vertex]
        if is_clearly_above_ground(road_map, joint.x, joint.y, joint.aim_z, reach):
            joints["grounded"][neighbours[k] + 1 : neighbours[k + 2]] = False


def runs_of(mask: Array) -> list[list[int]]:
    """Return the first index of each run of true values, and the index after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _put(ends: Array, values: Array) -> None:
    ends[:, 0] = values[:-1]
    ends[:, 1] = values[1:]


@kernel
def _find_grounded(road: Road, area: DrivableArea, joints: Table[_Joint], z: float, reach: float) -> None:
    """Find the joints that are on the ground, and the height of each."""
    k = 0
    above_lane = True
    while k < len(joints):
        joint = joints[k]
        if k > 0 and joints[k - 1].grounded:
            landed = _ground_to_next_lane(road, area, joints, k, reach)
            if landed > k:
                k = landed
                z = joints[landed - 1].z
                continue
        if k > 0:
            z += (joint.aim_z - z) * (joint.u - joints[k - 1].u) / (joints[joint.aim].u - joints[k - 1].u)
        ground = ground_at(road.surface, joint.x, joint.y, z).z
        over_lane = on_ground(road, area, (joint.x, joint.y, ground), reach)
        joint.grounded = over_lane and abs(z - ground) <= CLEARLY_ABOVE and not (k > 0 and joints[k - 1].grounded)
        if joint.grounded:
            # From the side it can aim for the lane's edge, but from above it needs room to come down.
            joint.lift = z - ground if above_lane else 0.0
            z = ground
        joint.z = z
        above_lane = over_lane
        k += 1


@kernel
def _ground_to_next_lane(road: Road, area: DrivableArea, joints: Table[_Joint], first: int, reach: float) -> int:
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
        if on_ground(road, area, (joint.x, joint.y, new.z), reach):
            for n in range(first, k + 1):
                joints[n].grounded = True
            return k + 1
        if joint.aim == k and abs(joint.aim_z - new.z) > _LEDGE:
            break
    return first


@kernel
def on_ground(road: Road, area: DrivableArea, point: Vector, reach: float) -> bool:
    """Say whether the map draws the ground at a point, as a lane or as an area such as a car park."""
    return on_lane(road, point[0], point[1], point[2], reach) or is_inside(area, point)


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


def _edge(road: Road, curve: Curve, joints: Table[_Joint], piece: int, t: float) -> Array:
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


def _profile_off_lanes(joints: Table[_Joint], offset: int, before: Array, after: Array | None) -> Array:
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
    at = u[anchor]
    z = joints["aim_z"][anchor]
    z[0] = before[0]
    if after is not None:
        z[-1] = after[0]
    chords = np.diff(z) / np.diff(at)
    a = chords[:-1]
    b = chords[1:]
    means = np.divide(2 * a * b, a + b, out=np.zeros_like(a), where=a * b > 0)  # The harmonic mean never overshoots.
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
    """Return the quintics that have each piece's height, slope and second derivative at both ends."""
    z0, z1 = ends[:, :, 0].T
    d0, d1 = ends[:, :, 1].T * run
    b0, b1 = ends[:, :, 2].T * run**2
    gap = z1 - z0 - d0 - b0 / 2
    turn = d1 - d0 - b0
    bend = b1 - b0
    higher = [10 * gap - 4 * turn + bend / 2, 7 * turn - 15 * gap - bend, 6 * gap - 3 * turn + bend / 2]
    return np.column_stack([z0, d0, b0 / 2, *higher])
