"""`imu_filter`: the ego's motion in, anti-aliased IMUs and wheel speed out. With `input_topic` it runs on its own."""

from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.imu_relay import relay
from sim_nodes.ros.nodes.transport import serve
from sim_nodes.simulation.publishers.imu import ImuPublisher
from sim_nodes.simulation.stages import ImuStage


def run(node: SimNode) -> None:
    settings = node.settings
    for warning in settings.warnings():
        node.log.warning(warning)
    if node.link.input_topic:
        relay(node)
        return
    publish = ImuPublisher(node)
    serve(node, tick_chain(settings), ImuStage(settings.checked()), lambda _, tick: publish(tick))
