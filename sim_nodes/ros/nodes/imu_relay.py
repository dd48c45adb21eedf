"""`imu_filter` on its own: any fast `Imu` topic in, a slower one out."""

import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.messages import topics
from sim_nodes.ros.nodes.base import SimNode, interface
from sim_nodes.sensors.imu.message_filter import MessageFilter

_DEPTH = 10_000  # messages that may wait for us
_LOOK = 0.2  # s between looks at the publishers and the counts
_THROTTLE = 5.0  # s between warnings of one kind


def relay(node: SimNode) -> None:
    messages, rate = MessageFilter(node.settings.imu, node.settings.run.seed), node.settings.imu.update_rate
    messages([])  # loads the kernels before anything waits for them
    source_name, output_name = _resolved(node, "input_topic"), _resolved(node, "output_topic")
    if source_name == output_name:
        raise InvalidSettingError(f"input_topic: {source_name} is also the output; choose another output_topic")
    output = node.output(topics.IMU._replace(name=node.link.output_topic, autoware="", depth=_DEPTH))
    source, stream, faults, looked = _Source(node, source_name), messages.stream, 0, 0.0
    node.log.info(f"filtering {source_name} to {output_name} at {rate:g} Hz")
    try:
        while True:
            if node.wait(lambda: source.heard, _LOOK):
                for _, message in messages(source.take()):
                    output.publisher.publish(message)
            if time.monotonic() > looked + _LOOK:
                looked = time.monotonic()
                source.suit_publishers()
                if stream.faults > faults:
                    faults = stream.faults
                    node.log.warning(stream.summary(), throttle_duration_sec=_THROTTLE)
                if 0 < 1.2 * stream.input_rate < rate:
                    slow = f"the input comes at {stream.input_rate:.3g} Hz, which is below update_rate"
                    node.log.warning(slow, throttle_duration_sec=_THROTTLE)
    finally:
        node.log.info(stream.summary())


def _resolved(node: SimNode, parameter: str) -> str:
    name = getattr(node.link, parameter)
    try:
        return node.ros.resolve_topic_name(name)
    except (RuntimeError, ValueError) as error:
        raise InvalidSettingError(f"{parameter}: got '{name}'; expected a ROS name such as imu/raw") from error


class _Source:
    """A reliable subscription, which loses nothing, unless a publisher is best effort and would never match it."""

    def __init__(self, node: SimNode, topic: str) -> None:
        self._node, self._topic = node, topic
        self._subscription: Any = None
        self.heard: list[bytes] = []
        self.suit_publishers()

    def take(self) -> list[bytes]:
        """Return all that has arrived, so that we catch up after a delay."""
        handle = self._subscription.handle
        while len(self.heard) < _DEPTH and (taken := handle.take_message(self._subscription.msg_type, True)):
            self.heard.append(taken[0])
        messages = self.heard[:]
        self.heard.clear()
        return messages

    def suit_publishers(self) -> None:
        ros, best_effort = self._node.ros, ReliabilityPolicy.BEST_EFFORT
        offered = {info.qos_profile.reliability for info in ros.get_publishers_info_by_topic(self._topic)}
        wanted = best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
        if self._subscription is not None:
            if not offered or self._subscription.qos_profile.reliability == wanted:
                return
            ros.destroy_subscription(self._subscription)
        qos, name = QoSProfile(depth=_DEPTH, reliability=wanted), self._node.link.input_topic
        self._subscription = ros.create_subscription(interface(topics.IMU.type), name, self.heard.append, qos, raw=True)
