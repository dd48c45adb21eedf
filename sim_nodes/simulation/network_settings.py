"""Where on the network the nodes can be heard."""

import dataclasses

from sim_nodes.core.settings import Section, setting


@dataclasses.dataclass(frozen=True)
class NetworkSettings(Section):
    """Who can hear the nodes."""

    discovery: str = setting(
        "localhost",
        "`environment` lets ROS's own variables say which hosts hear us",
        choices=("localhost", "environment"),
    )
    domains: str = setting("20-101", "The DDS domains from which `--stack` takes a free one, as FIRST-LAST")
