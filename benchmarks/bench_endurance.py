"""Each node's memory over a long run with subscribers, and what the graph leaves in /dev/shm."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import COMMAND, children, expect, in_domain, options, resident_megabytes, table

from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.endpoints import qos_of
from sim_nodes.sensors.gnss.sensor import FIX
from sim_nodes.simulation.settings import SECTIONS_OF
from sim_nodes.testing import Probe, free_domain

SHARED_MEMORY = Path("/dev/shm")


def nodes_of(starter: int) -> dict[str, int]:
    return {
        node: pid
        for pid in children(starter)
        for node in SECTIONS_OF
        if Path(f"/proc/{pid}/comm").read_text().strip() == node[:15]
    }


def shared_files(pid: int) -> set[Path]:
    words = Path(f"/proc/{pid}/maps").read_text().split()
    return {Path(word) for word in words if word.startswith(f"{SHARED_MEMORY}/")}


def main() -> None:
    arguments = options(__doc__, minutes=2.0, step=0.01)
    end = 60 * arguments.minutes
    now = 0

    def hear(message: Any) -> None:
        nonlocal now
        now = message.clock.sec

    domain = free_domain()
    with tempfile.TemporaryDirectory() as folder, Probe(domain=domain) as probe:
        before = set(SHARED_MEMORY.iterdir())  # These include LTTng's files, which all ROS processes share.
        probe.node.create_subscription(interface(topics.CLOCK.type), "clock", hear, 1)
        for topic in (topics.IMU, topics.KINEMATIC_STATE, topics.DETECTED_OBJECTS, FIX):
            probe.node.create_subscription(interface(topic.type), topic.name, lambda _: None, qos_of(topic), raw=True)
        words = "traffic:=10", "sensors:=gnss,lidar", "real_time_factor:=1000", f"trace:={folder}/trace.csv"
        graph = subprocess.Popen([*COMMAND, "up", f"step:={arguments.step}", *words], env=in_domain(domain))

        def memory_at(second: float) -> dict[str, float]:
            probe.wait_until(lambda: now >= second, 600 + 10 * end)
            return {name: resident_megabytes(pid) for name, pid in nodes_of(graph.pid).items()}

        try:
            early, middle, late = (memory_at(share * end) for share in (0.1, 0.5, 1.0))
            used = set().union(*map(shared_files, nodes_of(graph.pid).values()))
        finally:
            graph.terminate()
            graph.wait()
    left = sorted(file.name for file in used - before if file.exists())
    rows = [[f"`{name}`", *(f"{at[name]:.1f}" for at in (early, middle, late))] for name in late]
    table(
        [f"MB in {arguments.minutes:g} min of {1000 * arguments.step:g} ms ticks", "At 10 %", "Halfway", "At the end"],
        rows,
    )
    print(
        f"\nOf the {len(used - before)} files that the nodes made in {SHARED_MEMORY}, these are left: {left or 'none'}."
    )
    expect({"flat memory": all(late[name] - middle[name] < 2 for name in late), "nothing left": not left})


if __name__ == "__main__":
    main()
