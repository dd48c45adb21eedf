"""A LiDAR that takes its whole scan at one instant."""

import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.jit import kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.geometry.point_cloud import save_to_disk
from sim_nodes.geometry.transforms import mirror_vector
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.lidar.occupancy import OccupancyGrid, occupancy_grid
from sim_nodes.sensors.lidar.settings import LidarSettings
from sim_nodes.sensors.rays import Hits
from sim_nodes.sensors.scenery import GROUND_TAGS, Scenery, Viewpoint, boxes_around, fan_of, scenery_of

# Autoware's PointXYZIRCAEDT. Its first 16 bytes are a PointXYZIRC.
POINT = table(
    x="f4",
    y="f4",
    z="f4",
    intensity="u1",
    return_type="u1",
    channel="u2",
    azimuth="f4",
    elevation="f4",
    distance="f4",
    time_stamp="u4",
)
TRUTH = table(cos_angle="f4", instance="u4", tag="u4")
_ATTENUATION = 0.004  # 1/m; CARLA's default, with which intensity is exp(-a d)
_STRONGEST = 1  # of Autoware's return types


class LidarScan:
    """The returns of one scan, firing after firing. `tag`, `instance` and `cos_angle` have a row for each point.

    An entity's `instance` is its place in `names`.
    """

    def __init__(
        self, lidar: "Lidar", time: int, names: tuple[str, ...], base: Viewpoint, points: Array, truth: Array
    ) -> None:
        self.time, self.names, self.points = to_seconds(time), names, points
        self.tag, self.instance, self.cos_angle = truth["tag"], truth["instance"], truth["cos_angle"]
        self._lidar, self._base = lidar, base

    @property
    def xyz(self) -> Array:
        """The points in the LiDAR's frame."""
        return np.column_stack([self.points[axis] for axis in "xyz"])

    def in_base_link(self) -> Array:
        return self._lidar.mount.outward(self.xyz)

    def in_map(self) -> Array:
        return self._base.then(self._lidar.mount).outward(self.xyz)

    def is_obstacle(self) -> Array:
        """Say which points are not on the ground."""
        return ~np.isin(self.tag, GROUND_TAGS)

    def occupancy_grid(self) -> OccupancyGrid:
        lidar = self._lidar
        obstacles, view = self.in_map()[self.is_obstacle()], self._base.then(lidar.mount)
        return occupancy_grid(lidar.settings, lidar.scenery.surface, self._base, view, obstacles)

    def save_to_disk(self, path: str | os.PathLike[str], semantic: bool = False) -> Path:
        """Write one of CARLA's PLY files, in CARLA's frame, and return its path."""
        intensity = np.exp(-_ATTENUATION * self.points["distance"])
        rest = [self.cos_angle, self.instance, self.tag] if semantic else [intensity]
        return save_to_disk(path, np.column_stack([mirror_vector(self.xyz), *rest]))


class _Beams(NamedTuple):
    azimuths: Array
    elevations: Array
    directions: Array
    nearest: float


class Lidar:
    def __init__(self, road_map: RoadMap, settings: LidarSettings, seed: int) -> None:
        self.settings, self.mount = settings, Viewpoint.at(settings.mount)
        self.scenery: Scenery = scenery_of(road_map)
        self._seed = stream_seed(seed, "lidar")
        count = settings.columns
        # A full turn has a firing straight ahead, and a narrower field is symmetrical.
        middle = count // 2 if settings.lidar_horizontal_fov == 360 else (count - 1) / 2
        azimuths = (np.arange(count) - middle) * math.radians(settings.lidar_horizontal_fov) / count
        elevations = np.radians(settings.elevations)
        self._fan = fan_of(azimuths, elevations)
        self._beams = _Beams(azimuths, elevations, self._fan.directions, settings.lidar_min_range)

    def scan(self, time: int, names: tuple[str, ...], entities: Array) -> LidarScan:
        """Scan from entity 0. The noise follows from the seed and the time, and not from the scans before."""
        s, base = self.settings, Viewpoint.of_entity(entities, 0)
        view = base.then(self.mount)
        hits = self.scenery.cast(self._fan, view, boxes_around(view, entities, s.lidar_range), s.lidar_range)
        ranges = hits.distance
        if s.lidar_noise:
            random = np.random.default_rng([self._seed, time, 0])
            ranges += s.lidar_noise * random.standard_normal(len(ranges), np.float32)
        if s.lidar_dropout:
            random = np.random.default_rng([self._seed, time, 1])
            ranges[random.random(len(ranges), np.float32) < s.lidar_dropout] = math.inf
        points, truth = np.empty(len(ranges), POINT), np.empty(len(ranges), TRUTH)
        count = _gather(self._beams, hits, points, truth)
        return LidarScan(self, time, names, base, points[:count], truth[:count])


@kernel
def _gather(beams: _Beams, hits: Hits, points: Array, truth: Array) -> int:
    """Fill in a point for each ray that returned, and return how many did."""
    count, channels = 0, len(beams.elevations)
    for column in range(len(beams.azimuths)):
        for channel in range(channels):
            n = column * channels + channel
            distance = hits.distance[n]
            if not beams.nearest <= distance < math.inf:
                continue
            x, y, z = beams.directions[n, 0], beams.directions[n, 1], beams.directions[n, 2]
            p, t = points[count], truth[count]
            p.x, p.y, p.z, p.distance = distance * x, distance * y, distance * z, distance
            p.intensity = int(255 * math.exp(-_ATTENUATION * distance) + 0.5)
            p.return_type, p.channel, p.time_stamp = _STRONGEST, channel, 0
            p.azimuth, p.elevation = beams.azimuths[column], beams.elevations[channel]
            t.cos_angle = -(x * hits.normal[n, 0] + y * hits.normal[n, 1] + z * hits.normal[n, 2])
            t.instance, t.tag = hits.instance[n], hits.tag[n]
            count += 1
    return count
