"""Dead reckoning with scipy, which shares no code with the simulator."""

import math

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

G = 9.80665
DELAY = math.sqrt(2) / (2 * math.pi * 40)  # A second-order Butterworth filter at 40 Hz lags by this many seconds.


def columns(table, *names):
    return np.column_stack([table[name] for name in names])


def worst_drift(trace, imu):
    """Return the farthest that an IMU at `base_link` strays in 10 s, from the files of a run."""
    poses = columns(trace, "time", "x", "y", "z", "roll", "pitch", "heading")
    return drift(poses, columns(imu, "time", "ax", "ay", "az", "gx", "gy", "gz"), window=10, first=0)[0]


def drift(poses, readings, arm=(0, 0, 0), mounting=(0, 0, 0), *, window, delay=DELAY, first=0.1):
    """Dead-reckon a mounted IMU over each window, and return its worst errors in metres and degrees.

    `poses` has rows of time, x, y, z, roll, pitch and heading, and `readings` of time, force and angular velocity.
    """
    body = Rotation.from_euler("xyz", poses[:, 4:])
    path = CubicSpline(poses[:, 0], poses[:, 1:4] + body.apply(arm))
    angles = CubicSpline(poses[:, 0], np.unwrap(poses[:, 4:], axis=0))
    readings = readings[readings[:, 0] - delay >= poses[0, 0] + first]
    times = readings[:, 0] - delay
    force = readings[:, 1:4]
    spin = readings[:, 4:]
    true = Rotation.from_euler("xyz", angles(times)) * Rotation.from_euler("xyz", mounting)
    dt = np.diff(times)[:, None]
    turned = [np.eye(3)]
    for turn in Rotation.from_rotvec((spin[1:] + spin[:-1]) / 2 * dt).as_matrix():
        turned.append(turned[-1] @ turn)
    turned = np.array(turned)
    true = true.as_matrix()

    def integral(values, steps):
        return np.vstack([np.zeros(3), np.cumsum((values[1:] + values[:-1]) / 2 * steps, axis=0)])

    errors = []
    for start in np.arange(times[0], times[-1] - window, 1.0):
        a, b = np.searchsorted(times, [start, start + window])
        world = true[a] @ turned[a].T @ turned[a : b + 1]
        velocity = path(times[a], 1) + integral(np.einsum("nij,nj->ni", world, force[a : b + 1]) - [0, 0, G], dt[a:b])
        miss = path(times[a]) + integral(velocity, dt[a:b]) - path(times[a : b + 1])
        tilt = np.linalg.norm(world - true[a : b + 1], axis=(1, 2)) / math.sqrt(2)
        errors.append((np.linalg.norm(miss, axis=1).max(), math.degrees(tilt.max())))
    return np.max(errors, axis=0)


def record(simulation, seconds, name=""):
    """Return the poses and readings of a drive, as `drift` takes them."""

    def pose():
        ego = simulation.ego
        return simulation.time, ego.x, ego.y, ego.z, ego.roll, ego.pitch, ego.heading

    poses = [pose()]
    readings = []
    end = simulation.time + seconds - 1e-9
    while simulation.time < end and not simulation.verdict:
        simulation.step()
        if not simulation.verdict:
            poses.append(pose())
        readings += simulation.imu_readings(name)
    return np.array(poses), table_of(readings)


def table_of(readings):
    return np.array([(r.time, *r.acceleration, *r.angular_velocity) for r in readings])
