"""One set of settings for nodes that were started by hand, each with its own parameters.

All nodes share one value of a setting, and the bag records it. So what any node was given holds for all.
"""

from collections.abc import Sequence

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.ros.graph import COORDINATOR
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.links import Links
from sim_nodes.ros.nodes.transport import RemoteChain
from sim_nodes.simulation.interface_settings import joined_qos
from sim_nodes.simulation.records import Introduction
from sim_nodes.simulation.settings import Settings, settings_from
from sim_nodes.vehicle.settings import ALL_PLANTS

_OF_THE_GRAPH = ("driver", "sensors", "profile", "stall_timeout")  # The coordinator has already acted on these.
_OF_EACH_NODE = ("plugins", "discovery", "wait_loop")


def agreed_settings(node: SimNode, links: Links) -> Settings:
    """Wait for the other nodes, and return the settings that follow from all that they and we were given."""
    own = Introduction(COORDINATOR, node.settings.values(COORDINATOR), node.given.settings_by_name)
    nodes = [own, *links.wait_until_ready()]
    if _merged(nodes).get("model", node.settings.run.model) in ALL_PLANTS:
        nodes += RemoteChain(node, ["ph_plant"], node.settings.pace.stall_timeout).wait_until_ready()
    values = _merged(nodes)
    for name in _OF_THE_GRAPH:
        if values.get(name, own.settings[name]) != own.settings[name]:
            raise InvalidSettingError(f"{name}: another node has {values[name]!r}; give it to {COORDINATOR} too")
    return settings_from(values).checked()


def _merged(nodes: Sequence[Introduction]) -> dict[str, object]:
    """A node that reads a setting outranks one that only got it from a `/**` block. The first node is we."""
    values: dict[str, object] = {}
    readers: dict[str, str] = {}
    for node in nodes:
        for name, value in node.given.items():
            if name in _OF_EACH_NODE and node is not nodes[0]:
                continue
            if name == "qos_overrides":
                values[name] = joined_qos(values.get(name, ""), value)
            elif name not in node.settings:
                values.setdefault(name, value)
            elif name in readers and values[name] != value:
                raise InvalidSettingError(
                    f"'{name}' is {values[name]!r:.80} for {readers[name]} and {value!r:.80} for {node.node}; "
                    "all nodes share it"
                )
            else:
                values[name] = value
                readers[name] = node.node
    return values
