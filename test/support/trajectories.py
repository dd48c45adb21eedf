"""Trajectories as tests need them, and what can be measured from their samples alone."""

import math

import numpy as np

from sim_nodes.road.lanes import Pose, pose_on_ground
from sim_nodes.road.matching import Matcher
from sim_nodes.road.surface import ground_along
from sim_nodes.world.trajectory.follower import Limits, Start, Trajectory, TrajectoryFollower, Waypoint

CAR = Limits(50.0, 10.0, 10.0, 3.0, 3.0, 0.2)
MATCHER = Matcher(2.0, 1, False)
ORIGIN = Pose(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def follow(road, points, pose=ORIGIN, speed=0.0, cruise=None, limits=CAR, *, start=0.0, acceleration=0.0, **how):
    """A point is (x, y, z) or (x, y, z, time). `how` may set closed, absolute, smooth and offset."""
    waypoints = tuple(Waypoint(*point[:3], point[3] if len(point) > 3 else None) for point in points)
    flags = [how.pop(name, False) for name in ("closed", "absolute", "smooth")]
    trajectory = Trajectory(waypoints, *flags, how.pop("offset", 0.0))
    assert not how
    return TrajectoryFollower(road, trajectory, Start(ns(start), pose, speed, acceleration, cruise, MATCHER), limits)


def ns(seconds):
    return round(seconds * 1e9)


def at(follower, seconds):
    return follower.sample(np.array([ns(seconds)]))[0]


def trace(follower, until=None, step=0.01, since=0.0):
    """Return the samples up to a time, or up to the first at which the follower has finished."""
    if until is None:
        low = since
        until = since + 5000.0
        assert follower.finished(ns(until))
        while until - low > 1e-4:
            middle = (low + until) / 2
            low, until = (low, middle) if follower.finished(ns(middle)) else (middle, until)
    rows = follower.sample(ns(since) + ns(step) * np.arange(math.ceil((until - since) / step - 1e-9) + 1))
    assert np.isfinite(rows.view("f8")).all()
    return rows


def positions(rows):
    return np.stack([rows["x"], rows["y"], rows["z"]], axis=-1)


def velocities(rows):
    return np.stack([rows["vx"], rows["vy"], rows["vz"]], axis=-1)


def measured_speeds(rows, step=0.01):
    return np.linalg.norm(np.diff(positions(rows), axis=0), axis=1) / step


def on_ground(road, x, y, heading=0.0, near=0.0):
    return pose_on_ground(road.tables.surface, float(x), float(y), float(near), float(heading))


def surface_errors(road, rows):
    """Return the worst errors of height, in m, and of pitch, in degrees."""
    ground = np.empty((len(rows), 6))
    ground_along(road.tables.surface, positions(rows), ground)
    climb = np.arctan(ground[:, 1] * np.cos(rows["heading"]) + ground[:, 2] * np.sin(rows["heading"]))
    return np.abs(rows["z"] - ground[:, 0]).max(), np.degrees(np.abs(rows["pitch"] + climb).max())


def curvatures(rows):
    run = np.hypot(np.diff(rows["x"]), np.diff(rows["y"]))
    return (np.diff(np.unwrap(rows["heading"])) / np.maximum(run, 1e-9))[run > 1e-4]


def assert_within(rows, limits=CAR, step=0.01):
    jerk = np.diff(rows["acceleration"]) / step
    assert rows["speed"].max() <= limits.max_speed + 1e-3
    assert -limits.max_deceleration - 1e-3 <= rows["acceleration"].min()
    assert rows["acceleration"].max() <= limits.max_acceleration + 1e-3
    assert -1.01 * limits.max_deceleration_rate <= jerk.min()
    assert jerk.max() <= 1.01 * limits.max_acceleration_rate
    mean = (rows["acceleration"][1:] + rows["acceleration"][:-1]) / 2
    assert np.abs(np.diff(rows["speed"]) / step - mean).max() < 0.05
