"""`sim-nodes env`: shell exports for a user's own ROS programs."""

import argparse
import os
import shlex
from typing import Any


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "env",
        help="print shell exports for your own scripts",
        description='eval "$(sim-nodes env)" lets your scripts import the message packages that we built, '
        "and gives them the simulator's discovery range.",
    )
    parser.set_defaults(command=_env)


def _env(_: argparse.Namespace) -> int:
    from sim_nodes.standalone import interfaces
    from sim_nodes.standalone.warm import warm_interfaces
    from sim_nodes.wire.discovery import stay_on_this_host

    warm_interfaces()
    stay_on_this_host()
    for name, paths in interfaces.search_paths().items():
        print(f'export {name}="${{{name}:+${name}:}}"{shlex.quote(paths)}')
    for name in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"):
        if name in os.environ:
            print(f"export {name}={shlex.quote(os.environ[name])}")
    return 0
