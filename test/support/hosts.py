"""Two hosts on a network of their own: namespaces that a veth pair joins to each other, and to nothing else."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PARTICIPANT = Path(__file__).with_name("participant.py")
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_DDS_VARIABLES = ("ROS_", "RMW_", "FASTDDS_", "FASTRTPS_", "CYCLONEDDS_", "SKIP_DEFAULT_XML_FILE")


class Host:
    """Its processes get the environment of a shell that has sourced ROS."""

    def __init__(self, scope, address, unshare):
        self.address = address
        self._scope = scope
        # Fast DDS would otherwise meet the other host's ports in shared memory.
        script = "mount -t tmpfs none /dev/shm && ip link set lo up && echo ready && exec cat"
        command = [*unshare, "--net", "--mount", "sh", "-c", script]
        holder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env={"PATH": _PATH}
        )
        scope.enter_context(holder)
        if not holder.stdout.readline():
            pytest.skip(f"cannot make a network namespace: {holder.stderr.read().decode().strip()}")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--user", "--preserve-credentials", "--net", "--mount"]

    def ip(self, *commands):
        for command in commands:
            done = subprocess.run([*self.enter, "ip", *command.split()], capture_output=True, env={"PATH": _PATH})
            if done.returncode:
                pytest.skip(f"cannot join two network namespaces: {done.stderr.decode().strip()}")

    def start(self, *words, folder=".", stderr=None, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_DDS_VARIABLES)}
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        environment |= {name: str(value) for name, value in variables.items()}
        command = [*self.enter, "env", f"--chdir={Path(folder).absolute()}", *map(str, words)]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, env=environment, text=True)
        self._scope.enter_context(process)
        self._scope.callback(process.terminate)
        return process

    def participant(self, kind, name, **variables):
        return Participant(self.start(sys.executable, PARTICIPANT, kind, name, **variables))


class Participant:
    """A running participant.py."""

    def __init__(self, process):
        self._process = process
        assert process.stdout.readline() == "ready\n"

    def topics(self):
        """Return the topics of which it knows a publisher."""
        return set(self._ask()["topics"])

    def has_clock(self):
        return self._ask()["clocks"] > 0

    def _ask(self):
        print(file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextlib.contextmanager
def two_hosts():
    for tool in ("unshare", "nsenter", "ip"):
        if not shutil.which(tool, path=_PATH):
            pytest.skip(f"network namespaces need {tool}, from util-linux or iproute2")
    with contextlib.ExitStack() as scope:
        here = Host(scope, "192.0.2.1", ["unshare", "--user", "--map-root-user"])
        there = Host(scope, "192.0.2.2", [*here.enter, "unshare"])
        here.ip(f"link add eth0 type veth peer name eth0 netns {there.pid}")
        for host in (here, there):
            host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up", "route add default dev eth0")
        yield here, there
