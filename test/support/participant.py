"""A bystander on the network: `participant.py KIND NAME` publishes the topic NAME, and subscribes to the clock.

It answers each line of its input with what it has heard.
"""

import contextlib
import dataclasses
import json
import os
import signal
import sys


def with_ros(name, node=None):
    import rclpy
    from rclpy.qos import qos_profile_sensor_data
    from rosgraph_msgs.msg import Clock

    if node is None:
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        node = rclpy.create_node(name)
    node.create_publisher(Clock, name, 1)
    clock = node.create_subscription(Clock, "clock", print, qos_profile_sensor_data)

    def heard():
        topics = [topic[1:] for topic, _ in node.get_topic_names_and_types() if node.count_publishers(topic)]
        return topics, int(clock.handle.take_message(Clock, True) is not None)

    return heard


def as_probe(name):
    from sim_nodes.testing import Probe

    before = dict(os.environ)
    probe = Probe()
    assert {key: os.environ.get(key) for key in before if "ROS_" in key} == {
        key: value for key, value in before.items() if "ROS_" in key
    }
    return with_ros(name, probe.node)


def as_late_probe(name):
    """Fast DDS has read its profiles before the probe is made."""
    users_own = with_ros("users_own")
    probe = as_probe(name)
    return lambda: users_own() and probe()


def as_crowd(count):
    import rclpy

    nodes = []
    for number in range(int(count)):
        context = rclpy.Context()
        rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        options = {"start_parameter_services": False, "enable_rosout": False}
        nodes.append(rclpy.create_node(f"crowd_{number}", context=context, **options))
    return lambda: (nodes[-1].get_node_names(), 0)


def with_cyclone(name, block=contextlib.nullcontext):
    from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication
    from cyclonedds.core import Policy, Qos
    from cyclonedds.domain import DomainParticipant
    from cyclonedds.idl import IdlStruct, types
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic

    @dataclasses.dataclass
    class Clock(IdlStruct, typename="rosgraph_msgs::msg::dds_::Clock_"):
        sec: types.int32
        nanosec: types.uint32

    with block():
        participant = DomainParticipant()
    qos = Qos(Policy.DataRepresentation(use_cdrv0_representation=True))
    writer = DataWriter(participant, Topic(participant, f"rt/{name}", Clock), qos)
    clock = DataReader(participant, Topic(participant, "rt/clock", Clock), qos)
    writers = BuiltinDataReader(participant, BuiltinTopicDcpsPublication)

    def heard():
        writer.write(Clock(0, 0))
        return [found.topic_name[3:] for found in writers.read(1000) if found.topic_name], len(clock.take())

    return heard


def as_our_node_on_cyclone(name):
    """No rmw_cyclonedds is to be had here. In the range SYSTEM_DEFAULT it gives Cyclone the variable and no more."""
    from sim_nodes.ros.network import discovery

    os.environ["RMW_IMPLEMENTATION"] = "rmw_cyclonedds_cpp"
    discovery.apply(discovery.for_node(None))
    return with_cyclone(name, discovery.sealed)


KINDS = {
    "ros": with_ros,
    "probe": as_probe,
    "late probe": as_late_probe,
    "crowd": as_crowd,
    "cyclone": with_cyclone,
    "ours on cyclone": as_our_node_on_cyclone,
}

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    heard = KINDS[sys.argv[1]](sys.argv[2])
    print("ready", flush=True)
    for _ in sys.stdin:
        topics, clocks = heard()
        print(json.dumps({"topics": topics, "clocks": clocks}), flush=True)
