"""`gnss`: the ego's motion in, fixes out."""

from sim_nodes.road.road_map import load_map
from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.transport import serve
from sim_nodes.simulation.publishers.sensors import gnss_publisher
from sim_nodes.simulation.stages import GnssStage


def run(node: SimNode) -> None:
    settings = node.settings
    stage = GnssStage(load_map(settings.run.map), settings)
    publish = gnss_publisher(node)
    serve(node, tick_chain(settings), stage, lambda _, tick: publish(tick))
