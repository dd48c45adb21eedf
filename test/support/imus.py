"""Inputs for the IMU's filter, and the filter in each of its homes as a function of stamps and rows of six."""

import contextlib
import os
import struct
import subprocess
import sys
import time

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Imu as ImuMessage

from sim_nodes.core.tables import new_table
from sim_nodes.sensors.imu.imu import Imu
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.sensors.imu.stream import ImuStream
from sim_nodes.testing import Probe, free_domain
from sim_nodes.vehicle.motion import Motion

NODE = [sys.executable, "-m", "sim_nodes.cli.node", "imu_filter", "--ros-args"]


def settings(**values):
    return ImuSettings().updated(values)


def rows_of(samples):
    return samples["time"], np.hstack([samples["acceleration"], samples["angular_velocity"]])


def alone(**values):
    return lambda stamps, rows: rows_of(ImuStream(settings(**values))(stamps, np.ascontiguousarray(rows))[0])


def level_motion(stamps):
    motion = new_table(Motion, len(stamps))
    motion["time"] = stamps
    motion["orientation"][:, 3] = 1
    return motion


def sense(motion, seed=0, **values):
    """Return the simulator's samples for a whole run's motion."""
    imu = Imu(settings(**values), seed)
    return np.concatenate([imu(motion[:1]), imu(motion)])


def on_board(**values):
    """The turning is scaled down to next to nothing, since sculling would couple the channels."""

    def run(stamps, rows):
        motion = level_motion(stamps)
        motion["acceleration"] = rows[:, :3]
        motion["angular_velocity"] = rows[:, 3:] * 1e-9
        stamps, out = rows_of(sense(motion, gravity=0, **values))
        return stamps, out * (1, 1, 1, 1e9, 1e9, 1e9)

    return run


def message(stamp, row, variance=0.0, order="<"):
    """Return a sensor_msgs/Imu in the frame `body`, turned half round."""
    covariance = [variance, 0, 0, 0] * 2 + [variance]
    fields = [0, 0, 1, 0, *[0] * 9, *row[3:], *covariance, *row[:3], *covariance]
    body = struct.pack(f"{order}iII5s7x37d", *divmod(int(stamp), 10**9), 5, b"body", *fields)
    return bytes([0, order == "<", 0, 0]) + body


def parsed(messages):
    messages = [deserialize_message(bytes(m), ImuMessage) if not isinstance(m, ImuMessage) else m for m in messages]
    stamps = [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages]
    rows = [[getattr(v, a) for v in (m.linear_acceleration, m.angular_velocity) for a in "xyz"] for m in messages]
    return np.array(stamps), np.array(rows)


class Relay:
    """A running `imu_filter`, with `fast` as its input and `imu` as its output."""

    def __init__(self, probe, process, log, reliable):
        self.probe = probe
        self.process = process
        self._log = log
        self.heard = []
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.publisher = probe.node.create_publisher(ImuMessage, "fast", QoSProfile(depth=10_000, reliability=policy))
        self._out = probe.node.create_subscription(ImuMessage, "imu", self.heard.append, 10_000, raw=True)
        probe.wait_until(lambda: process.poll() is not None or self.publisher.get_subscription_count(), 90)
        while not self.heard:  # Nothing is heard until the node has matched us too.
            self.publisher.publish(message(10**18, [0] * 6))
            self.publisher.publish(message(2 * 10**18, [0] * 6))
            with contextlib.suppress(TimeoutError):
                probe.wait_until(lambda: self.heard, 0.2)
            assert process.poll() is None, self.log

    @property
    def log(self):
        return self._log.read_text()

    def __call__(self, stamps, rows, paced=False):
        """Stamps begin at 0, which the node takes for a reset. A last one, far ahead, shows when all is through."""
        self.heard.clear()
        began = time.monotonic()
        end = 10**17
        for stamp, row in zip(stamps.tolist(), rows.tolist(), strict=True):
            if paced:
                time.sleep(max(0, began + stamp / 1e9 - time.monotonic()))
            self.publisher.publish(message(stamp, row))
            while taken := self._out.handle.take_message(ImuMessage, True):  # This is cheaper than spinning.
                self.heard.append(taken[0])
        self.publisher.publish(message(end, [0] * 6))
        self.probe.wait_until(lambda: self.heard and parsed(self.heard[-1:])[0][0] == end, 60)
        self.finished = time.monotonic()
        stamps, rows = parsed(self.heard)
        return stamps[stamps < end], rows[stamps < end]


@contextlib.contextmanager
def relay(folder, reliable=True, **values):
    domain = free_domain()
    log = folder / "relay.txt"
    words = [word for pair in {"input_topic": "fast", **values}.items() for word in ("-p", "{}:={}".format(*pair))]
    with log.open("w") as stream, Probe(domain=domain) as probe:
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
        process = subprocess.Popen([*NODE, *words], stdout=stream, stderr=stream, env=environment)
        try:
            yield Relay(probe, process, log, reliable)
        finally:
            process.send_signal(2)
            process.wait(30)
