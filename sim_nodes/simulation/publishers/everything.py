"""The topics of every node in the graph, from frames alone."""

from collections.abc import Callable

from sim_nodes.messages import topics, views
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.publishers.books import BooksPublisher
from sim_nodes.simulation.publishers.ego import EgoPublisher
from sim_nodes.simulation.publishers.maps import publish_map
from sim_nodes.simulation.publishers.outlets import Outlets
from sim_nodes.simulation.publishers.sensors import gnss_publisher, imu_publisher
from sim_nodes.simulation.publishers.sight import CameraPublisher, LidarPublisher
from sim_nodes.simulation.publishers.world import WorldPublisher
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.state import State


def publish_everything(outlets: Outlets, model: Model, state: State) -> Callable[[Frame], None]:
    road_map, sensors = model.map, outlets.settings.run.sensor_nodes
    publish_map(outlets, road_map)
    ego, books, clock = EgoPublisher(outlets), BooksPublisher(outlets), outlets.output(topics.CLOCK)
    others: list[Callable[[Frame], None]] = [imu_publisher(outlets), WorldPublisher(outlets, model, state).publish]
    others += [gnss_publisher(outlets)] if "gnss" in sensors else []
    others += [LidarPublisher(outlets, road_map)] if "lidar" in sensors else []
    others += [CameraPublisher(outlets, road_map)] if "camera" in sensors else []

    def publish(frame: Frame) -> None:
        if frame.ego:
            ego.publish(frame.ego, frame.time)
            if frame.ego.books:
                books(frame.ego.books, frame.time)
        for other in others:
            other(frame)
        clock.publish(views.clock, frame.time)

    return publish
