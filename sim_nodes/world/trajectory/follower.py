"""Follows a polyline. The motion is a function of time alone, so it is the same at any step."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.grid import Slot
from sim_nodes.geometry.rotations import tilt_on_slope
from sim_nodes.geometry.vectors import Vector, clip, scaled, wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import Matcher
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface
from sim_nodes.world.trajectory.curve import Steering
from sim_nodes.world.trajectory.path import Path, Piece, place
from sim_nodes.world.trajectory.ramps import Rates, Segment, State, state_at
from sim_nodes.world.trajectory.reversing import stretches_of
from sim_nodes.world.trajectory.speed_plan import SpeedPlan
from sim_nodes.world.trajectory.timing import Target


class Waypoint(NamedTuple):
    x: float
    y: float
    z: float
    time: float | None  # This is in s, with the timing's offset and scale applied.
    heading: float | None = None  # A vehicle backs towards a vertex that faces against the way there.


class Limits(NamedTuple):
    """Any may be inf. The two rates bound jerk: that which raises the acceleration, and that which lowers it."""

    max_speed: float
    max_acceleration: float
    max_deceleration: float
    max_acceleration_rate: float
    max_deceleration_rate: float
    max_curvature: float


class Trajectory(NamedTuple):
    waypoints: tuple[Waypoint, ...]
    closed: bool
    absolute_time: bool  # Otherwise each time is the duration since the previous timed vertex.
    smooth: bool  # The following mode is `follow`.
    initial_distance_offset: float
    vertices_before: int = 0  # Messages number the vertices as the file does, even in a part of it.


class Start(NamedTuple):
    time: int  # ns
    pose: Pose
    speed: float
    acceleration: float
    cruise_speed: float | None  # With None it holds its present speed.
    matcher: Matcher


class TrajectorySample(Row):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    heading: float
    vx: float  # The velocity is in the map frame.
    vy: float
    vz: float
    speed: float
    acceleration: float
    remaining: float  # The distance to the last vertex, or to the end of the lap.


class _Setup(Row):
    """What the sampling kernel needs besides the tables."""

    time: int
    pose: Annotated[Array, "f8", 6]
    roll: float  # The roll and the pitch are those of the start, less the path's own.
    pitch: float
    length: float
    period: float
    first_lap: float


_LEVELLING = 2.0  # The start's roll and pitch give way to the path's over this many metres.
_PASSED = 0.1  # A vertex that is already due counts as reached within this many metres.
# These stand in for infinite limits.
_MOST_RATE = 1e3  # m/s and m/s²
_MOST_JERK = 1e5  # m/s³


class TrajectoryFollower:
    """Raises `ScenarioAbortedError` for a vertex that cannot be reached in time; on later laps, from `sample`."""

    def __init__(self, road_map: RoadMap, trajectory: Trajectory, start: Start, limits: Limits) -> None:
        self._map = road_map
        self._limits = limits
        self._matcher = start.matcher
        self._parts = _parts_in_one_gear(trajectory, start)
        self._reverses = any(backwards for _, backwards in self._parts)
        self._drives: list[_Drive] = []  # There is one for each part, as far as the entity will get.
        self._drive_on(start._replace(cruise_speed=self._cruise(start.cruise_speed)))
        self._plan_the_rest(self._cruise(start.cruise_speed or start.speed or None))

    @property
    def warnings(self) -> list[str]:
        """Some of the warnings that nobody has taken out yet."""
        for drive in self._drives:
            if drive.warnings:
                return drive.warnings
        return []

    def sample(self, times: Array) -> Table[TrajectorySample]:
        """Return a sample for each time, in ns. Times must not decrease, within a call or between calls."""
        out = self._drives[0].sample(times)
        for drive in self._drives[1:]:
            has_begun = times > drive.start
            out[has_begun] = drive.sample(times[has_begun])
        return out

    def finished(self, time: int) -> bool:
        """Return whether it is at rest at the last vertex, and that vertex's time has come."""
        return self._drives[-1].finished(time)

    def set_cruise_speed(self, time: int, speed: float, rate: float | None) -> None:
        """Change the speed of untimed stretches at `rate` m/s²: inf for a step, None for the limits."""
        while len(self._drives) > 1 and self._drives[-1].start > time:
            self._drives.pop()
        self._drives[-1].set_cruise_speed(time, abs(speed) if self._reverses else speed, rate)
        self._plan_the_rest(abs(speed))

    def _cruise(self, speed: float | None) -> float | None:
        """Where the vertices choose the gear, a speed's sign says nothing."""
        return abs(speed) if speed and self._reverses else speed

    def _drive_on(self, start: Start) -> None:
        trajectory, backwards = self._parts[len(self._drives)]
        self._drives.append(_Drive(self._map, trajectory, start, self._limits, backwards))

    def _plan_the_rest(self, cruise: float | None) -> None:
        while len(self._drives) < len(self._parts) and (time := self._drives[-1].arrival) is not None:
            end = self._drives[-1].sample(np.array([time]))
            pose = Pose(*(end[name].item() for name in Pose._fields))
            self._drive_on(Start(time, pose, 0.0, 0.0, cruise, self._matcher))


class _Drive:
    """The motion along a part of a trajectory that needs no change of gear. Reverse is forwards, turned round."""

    def __init__(
        self, road_map: RoadMap, trajectory: Trajectory, start: Start, limits: Limits, backwards: bool
    ) -> None:
        self._backwards = backwards
        if backwards:
            x, y, z, roll, pitch, heading = start.pose
            turned = Pose(x, y, z, -roll, -pitch, wrap(heading + math.pi))
            start = start._replace(pose=turned, speed=-start.speed, acceleration=-start.acceleration)
        top = _finite(limits.max_speed, _MOST_RATE)
        rates = Rates(
            up=_finite(limits.max_acceleration, _MOST_RATE),
            down=_finite(limits.max_deceleration, _MOST_RATE),
            jerk_up=_finite(limits.max_acceleration_rate, _MOST_JERK),
            jerk_down=_finite(limits.max_deceleration_rate, _MOST_JERK),
        )
        pose = Pose(*map(float, start.pose))
        self._surface = road_map.tables.surface
        self.start = int(start.time)
        self._closed = trajectory.closed
        points = np.array([(point.x, point.y, point.z) for point in trajectory.waypoints], float).reshape(-1, 3)
        self._due = _due_times(trajectory, start.time)
        self._lap_time = 0.0 if trajectory.absolute_time else float(np.nanmax(self._due, initial=0.0))
        ahead, self._first_due = _first_lap(points, self._due, trajectory.initial_distance_offset, start)
        self._skipped = trajectory.vertices_before + len(points) - len(ahead)
        lap = np.vstack([points, pose[:3]]) if trajectory.closed else None
        if trajectory.closed or not len(ahead):
            ahead = np.vstack([ahead, pose[:3]])
        reach = min(2.0 * max(start.speed, start.cruise_speed or 0.0, 5.0), 50.0)
        steering = Steering(pose.heading, limits.max_curvature, reach) if trajectory.smooth else None
        self._path = Path(road_map, pose, ahead, lap, steering, start.matcher.distance)
        self._setup = self._set_up(pose)
        state = State(0.0, 0.0, float(start.speed), float(start.acceleration))
        if not len(self._path.pieces) and state.v < 0:
            state = state._replace(v=-state.v)  # With no path to roll back along, it stops dead either way.
        cruise = None if start.cruise_speed is None else float(start.cruise_speed)
        self._plan = SpeedPlan(self._path, self._targets, state, cruise, top, rates)
        self.warnings = self._plan.warnings
        self.warnings[:0] = self._path.warnings

    @property
    def arrival(self) -> int | None:
        """The time in ns from which it is finished, or None if it never will be."""
        return self.start + math.ceil(self._plan.arrival * 1e9) if self._plan.arrival < math.inf else None

    def sample(self, times: Array) -> Table[TrajectorySample]:
        plan = self._plan
        out = new_table(TrajectorySample, len(times))
        if plan.known_until < math.inf and len(times) and self._seconds(times[-1]) >= plan.known_until:
            plan.extend(self._seconds(times[0]) - 1.0, self._seconds(times[-1]))
        _sample(*self._surface, self._path.pieces, plan.segments, self._setup, times, out)
        if self._backwards:
            out["heading"] -= np.copysign(math.pi, out["heading"])
            for name in ("roll", "pitch", "speed", "acceleration"):
                out[name] = 0.0 - out[name]
        return out

    def finished(self, time: int) -> bool:
        return not self._closed and self._seconds(time) >= self._plan.arrival - 1e-9

    def set_cruise_speed(self, time: int, speed: float, rate: float | None) -> None:
        self._plan.set_cruise(self._seconds(time), float(speed), None if rate is None else abs(float(rate)))

    def _seconds(self, time: int) -> float:
        return (int(time) - self.start) / 1e9

    def _targets(self, lap: int) -> Table[Target]:
        if lap and self._lap_time <= 0:
            return new_table(Target, 0)
        due = self._due + lap * self._lap_time if lap else self._first_due
        timed = np.flatnonzero(~np.isnan(due))
        targets = new_table(Target, len(timed))
        targets["t"] = due[timed]
        targets["s"] = self._path.stations(lap)[timed]
        targets["vertex"] = timed + 1 + (0 if lap else self._skipped)
        return targets

    def _set_up(self, pose: Pose) -> Table[_Setup]:
        path = self._path
        roll = 0.0
        pitch = 0.0
        if len(path.pieces):
            _, tangent, bank = place(self._surface, path.pieces, 0.0)
            roll, pitch = tilt_along(tangent, bank, pose.heading)
        setup = new_table(_Setup, 1)
        setup["time"] = self.start
        setup["pose"] = pose
        setup["roll"] = pose.roll - roll
        setup["pitch"] = pose.pitch - pitch
        setup["length"] = path.length
        setup["period"] = path.period
        setup["first_lap"] = path.stations(0)[-1] if path.period else path.length
        return setup


def _parts_in_one_gear(trajectory: Trajectory, start: Start) -> list[tuple[Trajectory, bool]]:
    """Return the trajectory in parts, and whether the entity backs along each."""
    waypoints = trajectory.waypoints
    if trajectory.closed or all(point.heading is None for point in waypoints):
        return [(trajectory, False)]
    points = np.array([(point.x, point.y, point.z) for point in waypoints], float)
    points, due = _first_lap(points, _due_times(trajectory, start.time), trajectory.initial_distance_offset, start)
    skipped = len(waypoints) - len(points)
    headings = [start.pose.heading, *(point.heading for point in waypoints[skipped:])]
    parts = []
    for stretch in stretches_of(np.vstack([start.pose[:2], points[:, :2]]), headings, start.speed):
        ahead = []
        for k, (x, y) in enumerate(stretch.xy.tolist(), stretch.first - 1):
            ahead.append(Waypoint(x, y, points[k, 2], None if math.isnan(due[k]) else start.time / 1e9 + due[k]))
        part = Trajectory(tuple(ahead), False, True, trajectory.smooth, 0.0, skipped + stretch.first - 1)
        parts.append((part, stretch.backwards))
    return parts or [(trajectory, False)]


def _finite(limit: float, most: float) -> float:
    return float(min(max(limit, 1e-3), most))


def _due_times(trajectory: Trajectory, start: int) -> Array:
    """Return the seconds from the start to each vertex, NaN for one with no time."""
    times = np.array([math.nan if point.time is None else point.time for point in trajectory.waypoints], float)
    times[np.isinf(times)] = math.nan
    if trajectory.absolute_time:
        return times - start / 1e9
    return np.where(np.isnan(times), math.nan, np.nancumsum(times))


def _first_lap(points: Array, due: Array, offset: float, start: Start) -> tuple[Array, Array]:
    """Return the points and times without those before the offset, and those that are due where the entity is."""
    points = points.copy()
    due = due.copy()
    first = 0
    if offset > 0 and len(points) > 1:
        along = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
        offset = min(offset, along[-1])
        first = int(np.searchsorted(along, offset - 1e-9))
        if along[first] > offset + 1e-9:
            first -= 1
            points[first] = [np.interp(offset, along, column) for column in points.T]
            due[first] = math.nan
    while first < len(points) and due[first] <= 1e-9:
        if math.dist(points[first, :2], start.pose[:2]) > _PASSED - abs(start.speed) * due[first]:
            break
        if first == len(points) - 1:
            due[first] = math.nan
        else:
            first += 1
    return points[first:], due[first:]


@kernel
def tilt_along(tangent: Vector, bank: float, heading: float) -> tuple[float, float]:
    """Return roll and pitch at any heading, on the plane that holds the path's tangent and has its bank."""
    level = max(math.hypot(tangent[0], tangent[1]), 1e-12)
    c = tangent[0] / level
    s = tangent[1] / level
    climb = tangent[2] / level
    return tilt_on_slope(climb * c - bank * s, climb * s + bank * c, heading)


@kernel
def _sample(
    slots: Table[Slot],
    patches: Array,
    terrain: Array,
    frame: Array,
    pieces: Table[Piece],
    segments: Table[Segment],
    setups: Table[_Setup],
    times: Array,
    out: Table[TrajectorySample],
) -> None:
    surface = Surface(slots, patches, terrain, frame)  # Loose arrays are quicker to pass in.
    setup = setups[0]
    for n in range(len(times)):
        row = out[n]
        t = (times[n] - setup.time) / 1e9
        state = state_at(segments, t)
        s = state.s
        row.speed = state.v
        row.acceleration = state.a
        row.x = setup.pose[0]
        row.y = setup.pose[1]
        row.z = setup.pose[2]
        row.roll = setup.pose[3]
        row.pitch = setup.pose[4]
        row.heading = setup.pose[5]
        row.vx = row.vy = row.vz = 0.0
        row.remaining = max(setup.first_lap - s, 0.0)
        if len(pieces) == 0:
            continue
        at = s
        if setup.period > 0.0:
            at -= max(math.ceil((s - setup.length) / setup.period), 0) * setup.period
            if s > setup.first_lap:
                row.remaining = (setup.first_lap - s) % setup.period
        point, tangent, bank = place(surface, pieces, at)
        row.vx, row.vy, row.vz = scaled(tangent, row.speed)
        if s != 0.0:
            row.x, row.y, row.z = point
            row.heading = math.atan2(tangent[1], tangent[0])
            roll, pitch = tilt_along(tangent, bank, row.heading)
            f = clip(s / min(_LEVELLING, max(setup.length, 0.1)), 0.0, 1.0)
            left = 1 - f * f * f * (10 - 15 * f + 6 * f * f)
            row.roll = roll + left * setup.roll
            row.pitch = pitch + left * setup.pitch
