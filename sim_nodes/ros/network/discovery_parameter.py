"""A node's `discovery` parameter, before the node exists: DDS must be told before it starts."""

import contextlib
import os
import sys
from pathlib import Path

from sim_nodes.ros.network.discovery import apply, for_hidden_node
from sim_nodes.simulation.network_settings import ENVIRONMENT


def obeys_environment(name: str) -> bool:
    """Say whether the command line gives the node `discovery:=environment`. In any doubt, it does not.

    Only a node can tell which of the parameters are its own, so a fork makes one that nothing can find.
    """
    if not _is_mentioned(ENVIRONMENT):
        return False
    child = os.fork()
    if child == 0:
        try:
            os._exit(0 if _parameter(name, "discovery") == ENVIRONMENT else 1)
        finally:
            os._exit(1)  # The real node will meet the same error, and report it.
    _, status = os.waitpid(child, 0)
    return status == 0


def _is_mentioned(value: str) -> bool:
    """Most starts do not name the value at all, and are spared the fork."""
    texts = list(sys.argv)
    for flag, file in zip(sys.argv, sys.argv[1:], strict=False):
        if flag == "--params-file" and Path(file).is_file():
            with contextlib.suppress(OSError):
                texts.append(Path(file).read_text(errors="replace"))
    return any(value in text for text in texts)


def _parameter(node_name: str, name: str) -> object:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    apply(for_hidden_node())
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(node_name, automatically_declare_parameters_from_overrides=True)
    try:
        return node.get_parameter_or(name).value
    finally:
        node.destroy_node()
        rclpy.shutdown()
