"""A drive through the bundled town, and KISS-ICP's odometry over its scans."""

from typing import NamedTuple

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP
from kiss_icp.metrics import absolute_trajectory_error, sequence_error
from scipy.spatial.transform import Rotation

from sim_nodes import Simulation

MOUNT = {"lidar_x": 1.0, "lidar_y": 0.0, "lidar_z": 2.0}


class Drive(NamedTuple):
    scans: list
    truth: np.ndarray  # It has the LiDAR's pose at the end of each scan, which is where KISS-ICP puts its estimate.

    @property
    def length(self):
        return np.linalg.norm(np.diff(self.truth[:, :3, 3], axis=0), axis=1).sum()


class Errors(NamedTuple):
    drift: float  # It is KITTI's measure: the mean error over stretches of 100 m and more, in per cent.
    absolute: float  # It is the RMS error in metres, once the whole path has been laid over the true one.


def drive(seconds, after=0, **settings):
    simulation = Simulation(sensors="lidar", lidar_noise=0.02, step=0.05, **MOUNT, **settings)
    if after:
        simulation.step(after)
    scans = []
    poses = []
    for _ in range(10 * seconds):
        simulation.step(0.1)
        scans += simulation.readings("lidar")
        ego = simulation.ego
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xyz", (ego.roll, ego.pitch, ego.heading)).as_matrix()
        pose[:3, 3] = pose[:3, :3] @ list(MOUNT.values()) + (ego.x, ego.y, ego.z)
        poses.append(pose)
    return Drive(scans, np.linalg.inv(poses[0]) @ poses)


def odometry(drive, deskew, max_range=100.0, tolerance=1e-4):
    """The defaults are KISS-ICP's own. With one thread, its result repeats."""
    config = KISSConfig(
        data={"deskew": deskew, "max_range": max_range},
        mapping={"voxel_size": 1.0},
        registration={"max_num_threads": 1, "convergence_criterion": tolerance},
    )
    kiss = KissICP(config)
    poses = []
    for scan in drive.scans:
        kiss.register_frame(scan.xyz.astype(float), scan.points["time_stamp"].astype(float))
        poses.append(kiss.last_pose)
    drift, _ = sequence_error(drive.truth, np.array(poses))
    _, absolute = absolute_trajectory_error(drive.truth, np.array(poses))
    return Errors(drift, absolute)
