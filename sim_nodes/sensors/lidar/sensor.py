"""The LiDAR as a sensor, with its topics. No ray is cast while nobody asks for a scan."""

import numpy as np

from sim_nodes.core.clock import to_ns
from sim_nodes.core.tables import Array
from sim_nodes.messages.cdr import serialise
from sim_nodes.messages.clouds import cloud_message, octets
from sim_nodes.messages.fields import header, pose, stamp
from sim_nodes.messages.topics import Topic
from sim_nodes.messages.views import BASE_FRAME, MAP_FRAME, nav_msgs
from sim_nodes.sensors.lidar.lidar import POINT, LidarScan, scan
from sim_nodes.sensors.lidar.settings import LidarSettings
from sim_nodes.sensors.plugin import Deferred, Message, Sensor
from sim_nodes.sensors.raycast_scene import raycast_scene
from sim_nodes.world.view import WorldView

_CLOUD = "sensor_msgs/msg/PointCloud2"
OBSTACLE_POINTS = Topic(
    "points/obstacles",
    _CLOUD,
    help="The returns that are not ground, in `base_link`",
    depth=5,
    autoware="perception/obstacle_segmentation/pointcloud",
)
OCCUPANCY_GRID = Topic(
    "occupancy_grid",
    "nav_msgs/msg/OccupancyGrid",
    help="Free, hidden and occupied cells about the ego, in `map`",
    depth=5,
    autoware="perception/occupancy_grid_map/map",
)
POINTS = Topic(
    "points", _CLOUD, help="Every return, in `lidar_link`", depth=5, autoware="sensing/lidar/top/pointcloud_raw_ex"
)
SEMANTIC_POINTS = Topic("points/semantic", _CLOUD, help="The same with tags and instances", depth=5)

_XYZIRC = np.dtype([(name, POINT[name]) for name in ("x", "y", "z", "intensity", "return_type", "channel")])
_SEMANTIC = np.dtype([*((name, "f4") for name in ("x", "y", "z", "CosAngle")), ("ObjIdx", "u4"), ("ObjTag", "u4")])


class LidarSensor(Sensor):
    name = "lidar"
    Settings = LidarSettings
    topics = (OBSTACLE_POINTS, OCCUPANCY_GRID, POINTS, SEMANTIC_POINTS)
    settings: LidarSettings

    def prepare(self) -> None:
        raycast_scene(self.map, self._scenery)

    def measure(self, world: WorldView) -> Deferred:
        return Deferred(scan, self.settings, self.seed, world, self._scenery)

    def message(self, topic: str, reading: LidarScan) -> Message:
        time = to_ns(reading.time)
        if topic == OCCUPANCY_GRID.name:
            return _grid_message(time, reading)
        if topic == OBSTACLE_POINTS.name:
            return cloud_message(time, BASE_FRAME, _obstacle_points(reading))
        if topic == SEMANTIC_POINTS.name:
            columns = [*(reading.points[axis] for axis in "xyz"), reading.cos_angle, reading.instance, reading.tag]
            return cloud_message(time, self.frame_id, np.rec.fromarrays(columns, dtype=_SEMANTIC))
        is_short = self.settings.lidar_layout == "XYZIRC"
        return cloud_message(time, self.frame_id, _shortened(reading.points) if is_short else reading.points)


def _obstacle_points(scan: LidarScan) -> Array:
    kept = scan.is_obstacle()
    cloud = _shortened(scan.points)[kept]
    cloud["x"], cloud["y"], cloud["z"] = scan.in_base_link()[kept].T
    return cloud


def _grid_message(time: int, scan: LidarScan) -> bytes:
    grid = scan.occupancy_grid()
    height, width = grid.cells.shape
    info = nav_msgs.MapMetaData(
        map_load_time=stamp(time),
        resolution=grid.resolution,
        width=width,
        height=height,
        origin=pose((*grid.origin, 0, 0, 0, 1)),
    )
    return serialise(nav_msgs.OccupancyGrid(header=header(time, MAP_FRAME), info=info, data=octets(grid.cells)))


def _shortened(points: Array) -> Array:
    """Return the first half of each point, copied as plain bytes since numpy would copy column by column."""
    return np.ascontiguousarray(points.view(_XYZIRC)[::2].view("V16")).view(_XYZIRC)
