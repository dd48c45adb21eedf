"""The process of one node or of all, from its signals and its ROS context to its exit status."""

import contextlib
import importlib
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from sim_nodes.core.start_up import importing, own_process

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
NODES_FLAG = "--nodes"  # If it comes first, it names a JSON file with the parameters of each node of the process.
_INTERRUPTED = 130
_MAY_OWE_A_VERDICT = ("entity_simulator", "ph_plant")
_SENSOR_NODE = "sensor.SensorNode"
_NODES = {
    "geo_map_server": "geo_map_server.GeoMapServerNode",
    "entity_simulator": "entity_simulator.EntitySimulatorNode",
    "driver": "driver.DriverNode",
    "ego_vehicle": "ego_vehicle.EgoVehicleNode",
    "ph_plant": "ph_plant.PlantNode",
    "imu_filter": "imu_filter.ImuFilterNode",
}


def node_class(name: str) -> Any:
    """Import a node's class. All optional sensors share one."""
    module, _, attribute = _NODES.get(name, _SENSOR_NODE).partition(".")
    return getattr(importlib.import_module(f"sim_nodes.ros.nodes.{module}"), attribute)


def become_node(name: str) -> NoReturn:
    # While we only import there is nothing to clean up, and no reason to keep the user waiting.
    status_if_stopped = _INTERRUPTED if name in _MAY_OWE_A_VERDICT else 0
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(status_if_stopped))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # Otherwise `stty tostop` would halt us as we log.
    own_process()
    with contextlib.suppress(OSError):
        Path("/proc/self/comm").write_text(name)  # This names it in top and pgrep.
    status = _run(name)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Tearing numba down would take a good part of a second.


def _run(name: str) -> int:
    with importing(kernels=False):
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        from sim_nodes.core.errors import SimError
        from sim_nodes.ros.interfaces import packages as interfaces
        from sim_nodes.ros.nodes.base import Stopped
        from sim_nodes.ros.nodes.container import Container

    container = Container(json.loads(Path(sys.argv[2]).read_bytes()) if sys.argv[1:2] == [NODES_FLAG] else {})
    others = [other for other in container.parameters if other != name]
    node = None
    try:
        confinement = _configure_dds(name, others)  # It may fork, and some nodes' modules start threads.
        with importing():
            kinds = {role: node_class(role) for role in (name, *others)}
        interfaces.activate()
        # Ctrl-C may arrive twice, from the terminal and from launch. A flag makes the second harmless.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda got, _: container.stop_signals.append(got))
        with confinement:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = kinds[name](name, container)
            container.stages += [kinds[other](other, container) for other in others]
        return node.run()
    except Stopped:
        owed = name == "entity_simulator" or (node and node.link.alone and node.settings.pace.duration)
        return _INTERRUPTED if owed else 0
    except SimError as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    finally:
        container.close()
        rclpy.try_shutdown()


def _configure_dds(name: str, others: list[str]) -> contextlib.AbstractContextManager[None]:
    """Set the variables that DDS reads as it starts, and return the block in which to make the node."""
    from sim_nodes.core.paths import share_dir
    from sim_nodes.ros.network import discovery
    from sim_nodes.ros.network.discovery_parameter import obeys_environment

    has_sensors = any(node not in _NODES for node in (name, *others))
    profile = share_dir() / "config" / ("fastdds_large.xml" if has_sensors else "fastdds.xml")
    if obeys_environment(name):
        discovery.apply(discovery.for_open_node(profile))
        return contextlib.nullcontext()
    discovery.apply(discovery.for_node(profile))
    return discovery.sealed()
