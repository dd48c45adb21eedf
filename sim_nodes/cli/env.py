"""`sim-nodes env`: shell exports for a user's own ROS programs."""

import argparse
import shlex
from typing import Any


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "env",
        help="print shell exports for your own scripts",
        description='eval "$(sim-nodes env)" lets your scripts import the message packages that we built, '
        "and keeps their DDS traffic on this host, as the simulator's is.",
    )
    parser.add_argument(
        "--discovery",
        choices=("localhost", "environment"),
        default="localhost",
        help="environment leaves ROS's variables as they are",
    )
    parser.set_defaults(command=_env)


def _env(arguments: argparse.Namespace) -> int:
    from sim_nodes.ros.interfaces import packages as interfaces
    from sim_nodes.ros.launch.warm import warm_interfaces
    from sim_nodes.ros.network.discovery import for_program

    warm_interfaces()
    variables = for_program() if arguments.discovery == "localhost" else {}
    for name, paths in interfaces.search_paths().items():
        print(f'export {name}="${{{name}:+${name}:}}"{shlex.quote(paths)}')
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}" if value else f"unset {name}")
    return 0
