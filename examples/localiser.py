"""Scores a LiDAR localiser against the ground truth. The localiser is small_gicp: `pip install small-gicp`.

It is told where the car starts. From then on it gets only the scans and the point cloud map.
"""

import argparse
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import small_gicp
from numpy.typing import NDArray
from pypcd4 import PointCloud
from scipy.spatial.transform import Rotation

from sim_nodes import EntityState, Simulation

Array = NDArray[Any]

PERIOD = 0.1  # s between scans
SENSORS: dict[str, Any] = {"lidar_beams": "vlp16", "lidar_resolution": 0.8, "lidar_range": 80, "lidar_noise": 0.02}
MAP_VOXEL = 0.5  # m
SCAN_VOXEL = 1.0  # m


class Score(NamedTuple):
    rms: float  # m
    worst: float  # m
    worst_angle: float  # rad
    distance: float  # This is how far the car drove, in m.


class Localiser:
    """Matches each scan to the map, starting from where the car would be if it moved as it last did."""

    def __init__(self, cloud: Array, pose: Array) -> None:
        # Far from the origin, as in an MGRS square, a small turn would be a long way. So we count from the start.
        self._from_local = np.eye(4)
        self._from_local[:3, 3] = pose[:3, 3]
        self._map, self._tree = small_gicp.preprocess_points(cloud - pose[:3, 3], MAP_VOXEL)
        self._pose = np.linalg.inv(self._from_local) @ pose
        self._motion = np.eye(4)

    def locate(self, points: Array) -> Array:
        """Return the pose of `base_link` in `map`, given a scan in `base_link`."""
        scan, _ = small_gicp.preprocess_points(points, SCAN_VOXEL)
        pose = small_gicp.align(self._map, scan, self._tree, self._pose @ self._motion).T_target_source
        self._motion = np.linalg.inv(self._pose) @ pose
        self._pose = pose
        return self._from_local @ pose


def pose_of(state: EntityState) -> Array:
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", (state.roll, state.pitch, state.heading)).as_matrix()
    pose[:3, 3] = state.x, state.y, state.z
    return pose


def score(cloud_file: Path, seconds: float, **settings: Any) -> Score:
    simulation = Simulation(**(SENSORS | settings))
    cloud = PointCloud.from_path(cloud_file).numpy(("x", "y", "z")).astype(float)
    localiser = Localiser(cloud, pose_of(simulation.ego))
    errors = []
    angles = []
    distance = 0.0
    for _ in range(round(seconds / PERIOD)):
        simulation.step(PERIOD)
        estimate = localiser.locate(simulation.lidar().in_base_link())
        truth = pose_of(simulation.ego)
        errors.append(math.dist(estimate[:3, 3], truth[:3, 3]))
        angles.append(Rotation.from_matrix(truth[:3, :3].T @ estimate[:3, :3]).magnitude())
        distance += abs(simulation.ego.speed) * PERIOD
    return Score(math.sqrt(np.mean(np.square(errors))), max(errors), max(angles), distance)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud", type=Path, help="what `sim-nodes map pointcloud` wrote")
    parser.add_argument("--map", default="", help="by default, the bundled town")
    parser.add_argument("--scenery", default="auto", help="the same as the cloud was written with")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--traffic", type=int, default=10)
    parser.add_argument("--limit", type=float, default=0.1, help="the RMS error in m above which the status is 1")
    arguments = parser.parse_args()
    settings = {name: getattr(arguments, name) for name in ("map", "scenery", "traffic")}
    result = score(arguments.cloud, arguments.seconds, **settings)
    print(
        f"over {result.distance:.0f} m: {100 * result.rms:.1f} cm RMS, {100 * result.worst:.1f} cm at worst, "
        f"and {math.degrees(result.worst_angle):.2f} degrees at worst"
    )
    return 0 if result.rms <= arguments.limit else 1


if __name__ == "__main__":
    sys.exit(main())
