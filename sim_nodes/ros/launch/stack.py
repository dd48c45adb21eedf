"""The user's own stack, started for one run and always cleaned up."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from sim_nodes.ros.interfaces import packages as interfaces
from sim_nodes.ros.launch.placeholders import filled, variable_of
from sim_nodes.simulation.settings import RunSettings


@contextlib.contextmanager
def started_stack(command: str, run: RunSettings) -> Iterator["subprocess.Popen[bytes]"]:
    """Run the command under a supervisor, which ends all its processes when the block ends."""
    map = Path(run.map).absolute()
    scenario = str(Path(run.scenario).absolute()) if run.scenario else ""
    paths = {"map": str(map), "map_dir": str(map.parent), "scenario": scenario}
    environment = os.environ | {variable_of(name): path for name, path in paths.items()}
    for name, folders in interfaces.search_paths().items():
        environment[name] = os.pathsep.join(filter(None, [environment.get(name), folders]))
    supervisor = subprocess.Popen(
        [sys.executable, "-m", "sim_nodes.ros.launch.supervisor", filled(command, paths)],
        stdin=subprocess.PIPE,
        stdout=2,  # Our own stdout is for --json.
        env=environment,
        start_new_session=True,
    )
    try:
        yield supervisor
    finally:
        supervisor.communicate()
