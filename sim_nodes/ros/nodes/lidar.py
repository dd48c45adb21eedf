"""`lidar`: frames in; clouds, an occupancy grid and PLY files out."""

from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.transport import read_frames
from sim_nodes.simulation.publishers.sight import LidarPublisher


def run(node: SimNode) -> None:
    publisher = LidarPublisher(node, load_map(node.settings.run.map))
    read_frames(node, publisher.shutter.next_due, publisher)
