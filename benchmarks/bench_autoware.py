"""The CPU that the Autoware profile takes in real time, among 100 cars and with all its topics subscribed."""

import subprocess
import sys
import time
from typing import Any

from harness import COMMAND, cpu_seconds, expect, in_domain, options, table

from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.endpoints import qos_of
from sim_nodes.simulation.publishers.sensors import all_topics
from sim_nodes.testing import Probe, free_domain

CARS = 100
SUBSCRIBED = [t for t in all_topics() if t.autoware and "/msg/" in t.type and not t.incoming] + [topics.TF]
REPORTS = (topics.KINEMATIC_STATE, topics.ACCELERATION, topics.IMU, topics.VELOCITY_STATUS, topics.STEERING_STATUS)


def bare_publisher() -> None:
    """The peer: one rclpy process that publishes the reports and two object lists, and simulates nothing."""
    lists = {topics.DETECTED_OBJECTS: "DetectedObject", topics.TRUE_OBJECTS: "TrackedObject"}
    with Probe() as probe:
        publishers = {
            topic: probe.node.create_publisher(interface(topic.type), topic.name_in("autoware"), qos_of(topic))
            for topic in (topics.CLOCK, *REPORTS, *lists)
        }
        began = time.monotonic()
        for tick in range(10**6):
            time.sleep(max(began + tick / 40 - time.monotonic(), 0))
            for topic, publisher in publishers.items():
                message = interface(topic.type)()
                if topic == topics.CLOCK:
                    message.clock.sec, message.clock.nanosec = divmod(tick * 25_000_000, 10**9)
                elif topic in lists and tick % 4 == 0:
                    message.objects = [interface(f"autoware_perception_msgs/msg/{lists[topic]}")() for _ in range(CARS)]
                if topic not in lists or tick % 4 == 0:
                    publisher.publish(message)


def measure(command: list[str], seconds: float) -> tuple[float, float]:
    """Return the real-time factor, and the cores that the command's processes keep busy."""
    domain = free_domain()
    with Probe(domain=domain) as probe:
        clocks: list[Any] = probe.collect("clock")
        for topic in SUBSCRIBED:
            name = topic.name_in("autoware")
            probe.node.create_subscription(interface(topic.type), name, lambda _: None, qos_of(topic), raw=True)
        process = subprocess.Popen(command, env=in_domain(domain), stderr=subprocess.DEVNULL)

        def at(second: float) -> tuple[float, float]:
            probe.wait_until(lambda: clocks and clocks[-1].clock.sec >= second, 300)
            return time.monotonic(), cpu_seconds(process.pid)

        try:
            first_wall, first_cpu = at(2)
            last_wall, last_cpu = at(2 + seconds)
        finally:
            process.terminate()
            process.wait()
    wall = last_wall - first_wall
    return seconds / wall, (last_cpu - first_cpu) / wall


def main() -> None:
    seconds = options(__doc__, seconds=8).seconds
    up = [*COMMAND, "up", "profile:=autoware", f"traffic:={CARS}"]
    ours = {
        f"sim_nodes, `perception:={mode}`": measure([*up, f"perception:={mode}"], seconds)
        for mode in ("detected", "predicted")
    }
    rows = ours | {"One bare rclpy publisher of such messages": measure([sys.executable, __file__, "peer"], seconds)}
    table(
        [f"{CARS} cars, in real time", "Real-time factor", "Cores busy"],
        [[name, *(f"{x:.2f}" for x in row)] for name, row in rows.items()],
    )
    expect({f"{name}: real time on one core": factor > 0.99 and cores < 1 for name, (factor, cores) in ours.items()})


if __name__ == "__main__":
    if sys.argv[1:] == ["peer"]:
        bare_publisher()
    else:
        main()
