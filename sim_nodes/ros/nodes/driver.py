"""`driver`: the built-in stack."""

from sim_nodes.road.road_map import load_map
from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.transport import serve
from sim_nodes.simulation.stages import DriverStage


def run(node: SimNode) -> None:
    settings = node.settings
    serve(node, tick_chain(settings), DriverStage(load_map(settings.run.map), settings))
