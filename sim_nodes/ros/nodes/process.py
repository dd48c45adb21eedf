"""The process of one node, from its signals and its ROS context to its exit status."""

import contextlib
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from sim_nodes.core.start_up import importing, own_process

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_INTERRUPTED = 130
_MAY_OWE_A_VERDICT = ("entity_simulator", "ph_plant")
_SENSOR_NODE = "sim_nodes.ros.nodes.sensor"
_OWN_MODULES = ("geo_map_server", "entity_simulator", "driver", "ego_vehicle", "ph_plant", "imu_filter")


def module_of(node: str) -> str:
    """Return the module with a node's `run`. All optional sensors share one."""
    return f"sim_nodes.ros.nodes.{node}" if node in _OWN_MODULES else _SENSOR_NODE


def become_node(name: str) -> NoReturn:
    # While we only import there is nothing to clean up, and no reason to keep the user waiting.
    status_if_stopped = _INTERRUPTED if name in _MAY_OWE_A_VERDICT else 0
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(status_if_stopped))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or `stty tostop` would halt us at our first line of log
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before rclpy imports numpy
    own_process()
    with contextlib.suppress(OSError):
        Path("/proc/self/comm").write_text(name)  # for top and pgrep
    status = _run(name)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # tearing numba down takes a good part of a second


def _run(name: str) -> int:
    with importing(kernels=False):
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        from sim_nodes.core.errors import SimError
        from sim_nodes.ros.interfaces import packages as interfaces
        from sim_nodes.ros.nodes.base import Restart, SimNode, Stopped

    node = None
    try:
        confinement = _configure_dds(name)  # It may fork, and some nodes' modules start threads.
        with importing():
            run = importlib.import_module(module_of(name)).run
        interfaces.activate()
        # Ctrl-C may arrive twice, from the terminal and from launch. A flag makes the second harmless.
        requests: list[int] = []
        for number in STOP_SIGNALS:
            signal.signal(number, lambda got, _: requests.append(got))
        with confinement:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = SimNode(name, requests)
        while True:
            with contextlib.suppress(Restart):
                return run(node) or 0
    except Stopped:
        owed = name == "entity_simulator" or (node and node.link.alone and node.settings.pace.duration)
        return _INTERRUPTED if owed else 0
    except SimError as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    finally:
        if node is not None:
            node.close()
        rclpy.try_shutdown()


def _configure_dds(name: str) -> contextlib.AbstractContextManager[None]:
    """Set the variables that DDS reads as it starts, and return the block in which to make the node."""
    from sim_nodes.core.paths import share_dir
    from sim_nodes.ros.network import discovery
    from sim_nodes.ros.network.discovery_parameter import obeys_environment

    profile = share_dir() / "config" / ("fastdds_large.xml" if module_of(name) == _SENSOR_NODE else "fastdds.xml")
    if obeys_environment(name):
        discovery.apply(discovery.for_open_node(profile))
        return contextlib.nullcontext()
    discovery.apply(discovery.for_node(profile))
    return discovery.sealed()
