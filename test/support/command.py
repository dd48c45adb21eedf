"""Running `sim-nodes` as a user does."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from sim_nodes.ros.network.domains import release_domain
from sim_nodes.simulation.settings import SECTIONS_OF
from sim_nodes.testing import Probe, free_domain

COMMAND = [sys.executable, "-m", "sim_nodes"]


def sim_nodes(*words, **environment):
    domain = free_domain()
    environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), **environment}
    command = [*COMMAND, *map(str, words)]
    try:
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=400)
    finally:
        release_domain(domain)


def read_csv(path, **more):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8", **more)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def eventually(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Started:
    def __init__(self, process, probe, log):
        self.process = process
        self.probe = probe
        self._log = log

    @property
    def log(self):
        return self._log.read_text()

    def nodes(self):
        """Return the process id of each node that has been started so far."""
        found = {}
        for pid in Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split():
            name = Path(f"/proc/{pid}/comm").read_text().strip()
            found |= {node: int(pid) for node in SECTIONS_OF if node[:15] == name}
        return found


@contextlib.contextmanager
def started(folder, *words, **environment):
    """Start the command in a process group and a domain of its own, as a terminal would."""
    domain = free_domain()
    log = folder / "log.txt"
    environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), **environment}
    with log.open("w") as stream, Probe(domain=domain) as probe:
        command = [*COMMAND, *map(str, words)]
        process = subprocess.Popen(command, stdout=stream, stderr=stream, env=environment, start_new_session=True)
        try:
            yield Started(process, probe, log)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; its log:\n{log.read_text()}") from None
        finally:
            process.terminate()
            process.wait()
