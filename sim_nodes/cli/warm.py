"""`sim-nodes warm`: do now what the first run would do."""

import argparse
from typing import Any


def add_to(commands: Any) -> None:
    parser = commands.add_parser("warm", help="build the message packages and compile the kernels now")
    parser.set_defaults(command=_warm)


def _warm(_: argparse.Namespace) -> int:
    from sim_nodes.ros.launch.warm import warm_all

    warm_all()
    return 0
