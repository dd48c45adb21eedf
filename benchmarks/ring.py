"""The peer of bench_graph.py: one member of a lockstep ring of plain rclpy nodes that do no work.

    python ring.py INDEX SIZE STEP [TICKS]

Member 0 sends a tick's number round the ring, waits for its return and publishes the clock. It keeps to real time, or
with TICKS runs that many flat out and prints how long they took.
"""

import contextlib
import itertools
import json
import sys
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock  # type: ignore[import-untyped]
from std_msgs.msg import UInt64  # type: ignore[import-untyped]


def main(index: int, size: int, step: float, ticks: int) -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"member_{index}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    onward = node.create_publisher(UInt64, f"inbox_{(index + 1) % size}", 200)
    if index > 0:
        node.create_subscription(UInt64, f"inbox_{index}", onward.publish, 200)
        while True:
            executor.spin_once(0.1)

    returned: set[int] = set()
    node.create_subscription(UInt64, "inbox_0", lambda message: returned.add(message.data), 200)
    clock = node.create_publisher(Clock, "clock", 1)
    while not returned:
        onward.publish(UInt64(data=0))
        executor.spin_once(0.05)
    began = time.monotonic()
    for tick in itertools.islice(itertools.count(1), ticks or None):
        if not ticks:
            time.sleep(max(began + (tick - 1) * step - time.monotonic(), 0))
        onward.publish(UInt64(data=tick))
        while tick not in returned:
            executor.spin_once(0.1)
        clock.publish(Clock(clock=Time(nanoseconds=round(tick * step * 1e9)).to_msg()))
    print(json.dumps({"sim_time": ticks * step, "wall_time": time.monotonic() - began}))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]) if sys.argv[4:] else 0)
    rclpy.try_shutdown()
