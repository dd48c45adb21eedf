"""The LiDAR's and the camera's topics. Nothing is measured while nobody listens."""

from collections.abc import Callable
from functools import partial

from sim_nodes.messages import topics
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors import sight_views
from sim_nodes.sensors.camera.camera import Camera
from sim_nodes.simulation.publishers.outlets import Outlets, Output
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.sight import Scanner, Shutter, save_scan


class LidarPublisher:
    def __init__(self, outlets: Outlets, road_map: RoadMap) -> None:
        self._settings, own = outlets.settings, outlets.settings.lidar
        outlets.output(topics.LIDAR_TF_STATIC).publish(sight_views.lidar_transform, own)
        self._outputs: list[tuple[Output, Callable[..., bytes]]] = [
            (outlets.output(topics.OBSTACLE_POINTS), sight_views.obstacle_points),
            (outlets.output(topics.OCCUPANCY_GRID), sight_views.occupancy_grid),
            (outlets.output(topics.POINTS), partial(sight_views.points, layout=own.lidar_layout)),
            (outlets.output(topics.SEMANTIC_POINTS), sight_views.semantic_points),
        ]
        self._scanner = Scanner(road_map, self._settings)
        self.shutter = self._scanner.shutter

    def __call__(self, latest: Frame) -> None:
        folder = self._settings.lidar.lidar_folder
        for frame in self.shutter(latest):
            if folder or any(output.heard for output, _ in self._outputs):
                scan = self._scanner.scan(frame)
                for output, view in self._outputs:
                    output.publish(view, frame.time, scan)
                if folder:
                    save_scan(scan, frame.time, self._settings)


class CameraPublisher:
    def __init__(self, outlets: Outlets, road_map: RoadMap) -> None:
        self._own, output = outlets.settings.camera, outlets.output
        output(topics.CAMERA_TF_STATIC).publish(sight_views.camera_transforms, self._own)
        self._info = output(topics.CAMERA_INFO)
        self._outputs = [(output(topic), sight_views.ros_image, name) for name, topic in topics.IMAGES.items()]
        self._outputs += [(output(topic), sight_views.carla_image, name) for name, topic in topics.CARLA_IMAGES.items()]
        self._camera = Camera(road_map, self._own)
        self.shutter = Shutter(self._own.camera_rate, outlets.settings.run.step)

    def __call__(self, latest: Frame) -> None:
        for frame in self.shutter(latest):
            images = self._camera.shoot(frame.time, frame.names, frame.entities)
            self._info.publish(sight_views.camera_info, frame.time, self._own)
            for output, view, name in self._outputs:
                output.publish(view, frame.time, images, name)
