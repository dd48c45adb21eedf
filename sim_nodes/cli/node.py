"""One node on its own: `ros2 run sim_nodes NAME`, or `python -m sim_nodes.cli.node NAME`."""

import sys
from pathlib import Path

from sim_nodes.ros.nodes.process import become_node


def main(name: str | None = None) -> None:
    become_node(name or Path(sys.argv[0]).name)


if __name__ == "__main__":
    main(sys.argv.pop(1))
