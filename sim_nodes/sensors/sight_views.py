"""The messages of the LiDAR and the camera, in CDR."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.rotations import from_euler
from sim_nodes.messages.cdr import serialise
from sim_nodes.messages.fields import header, pose, stamp, transform
from sim_nodes.messages.views import BASE_FRAME, MAP_FRAME, nav_msgs, transforms
from sim_nodes.sensors.camera.camera import CameraImages
from sim_nodes.sensors.camera.settings import CameraSettings
from sim_nodes.sensors.imu.messages import sensor_msgs
from sim_nodes.sensors.lidar.lidar import POINT, LidarScan
from sim_nodes.sensors.lidar.settings import LidarSettings

LIDAR_FRAME, CAMERA_FRAME, OPTICAL_FRAME = "lidar_link", "camera_link", "camera_optical_link"
ENCODINGS = {"depth": "32FC1", "semantic": "mono8", "instance": "mono16", "normals": "32FC3", "flow": "32FC2"}

_XYZIRC = np.dtype([(name, POINT[name]) for name in ("x", "y", "z", "intensity", "return_type", "channel")])
_SEMANTIC = np.dtype([*((name, "f4") for name in ("x", "y", "z", "CosAngle")), ("ObjIdx", "u4"), ("ObjTag", "u4")])
_FIELD_TYPES = {"uint8": 2, "uint16": 4, "uint32": 6, "float32": 7}


def lidar_transform(settings: LidarSettings) -> bytes:
    return transforms([_link(BASE_FRAME, LIDAR_FRAME, settings.mount)])


def camera_transforms(settings: CameraSettings) -> bytes:
    optical = (0.0, 0.0, 0.0, -math.pi / 2, 0.0, -math.pi / 2)
    return transforms([_link(BASE_FRAME, CAMERA_FRAME, settings.mount), _link(CAMERA_FRAME, OPTICAL_FRAME, optical)])


def points(time: int, scan: LidarScan, layout: str) -> bytes:
    return _cloud(time, LIDAR_FRAME, _shortened(scan.points) if layout == "XYZIRC" else scan.points)


def semantic_points(time: int, scan: LidarScan) -> bytes:
    columns = [*(scan.points[axis] for axis in "xyz"), scan.cos_angle, scan.instance, scan.tag]
    return _cloud(time, LIDAR_FRAME, np.rec.fromarrays(columns, dtype=_SEMANTIC))


def obstacle_points(time: int, scan: LidarScan) -> bytes:
    kept = scan.is_obstacle()
    cloud = _shortened(scan.points)[kept]
    cloud["x"], cloud["y"], cloud["z"] = scan.in_base_link()[kept].T
    return _cloud(time, BASE_FRAME, cloud)


def occupancy_grid(time: int, scan: LidarScan) -> bytes:
    grid = scan.occupancy_grid()
    height, width = grid.cells.shape
    info = nav_msgs.MapMetaData(
        map_load_time=stamp(time),
        resolution=grid.resolution,
        width=width,
        height=height,
        origin=pose((*grid.origin, 0, 0, 0, 1)),
    )
    return serialise(nav_msgs.OccupancyGrid(header=header(time, MAP_FRAME), info=info, data=_octets(grid.cells)))


def camera_info(time: int, settings: CameraSettings) -> bytes:
    f, cx, cy = settings.intrinsics
    message = sensor_msgs.CameraInfo(
        header=header(time, OPTICAL_FRAME),
        height=settings.camera_height,
        width=settings.camera_width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=np.array([f, 0, cx, 0, f, cy, 0, 0, 1], float),
        r=np.eye(3).ravel(),
        p=np.array([f, 0, cx, 0, 0, f, cy, 0, 0, 0, 1, 0], float),
    )
    return serialise(message)


def ros_image(time: int, images: CameraImages, name: str) -> bytes:
    return _image(time, getattr(images, name), ENCODINGS[name])


def carla_image(time: int, images: CameraImages, name: str) -> bytes:
    return _image(time, images.carla(name), "bgra8")


def _link(parent: str, child: str, mount: Sequence[float]) -> Any:
    """Return the static transform to a frame that is mounted at x, y, z, roll, pitch and yaw."""
    return transform(0, parent, child, (*mount[:3], *from_euler(*mount[3:])))


def _shortened(points: Array) -> Array:
    return np.ascontiguousarray(points.view(_XYZIRC)[::2].view("V16")).view(_XYZIRC)


def _cloud(time: int, frame: str, rows: Array) -> bytes:
    columns: Any = rows.dtype.fields
    message = sensor_msgs.PointCloud2(
        header=header(time, frame),
        height=1,
        width=len(rows),
        fields=[
            sensor_msgs.PointField(name=name, offset=offset, datatype=_FIELD_TYPES[kind.name], count=1)
            for name, (kind, offset, *_) in columns.items()
        ],
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=_octets(rows),
        is_dense=True,
    )
    return serialise(message)


def _image(time: int, pixels: Array, encoding: str) -> bytes:
    message = sensor_msgs.Image(
        header=header(time, OPTICAL_FRAME),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        step=pixels[0].nbytes,
        data=_octets(pixels),
    )
    return serialise(message)


def _octets(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
