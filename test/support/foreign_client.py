"""Drives the car through Cyclone DDS and rosbags, which share no code with rclpy, and prints what it read back."""

import json
import os
import re
import sys
import time
from pathlib import Path

os.environ["CYCLONEDDS_URI"] = """<CycloneDDS><Domain><General>
<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces><AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>40</MaxAutoParticipantIndex>
<Peers><Peer address="127.0.0.1"/></Peers></Discovery></Domain></CycloneDDS>"""

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

store = get_typestore(Stores.ROS2_JAZZY)
structs = {}
for name, definition in {
    "autoware_control_msgs/msg/Lateral": "Time stamp, Time control_time, float32 angle, float32 rate, bool has_rate",
    "autoware_control_msgs/msg/Longitudinal": "Time stamp, Time control_time, float32 velocity, float32 acceleration, "
    "float32 jerk, bool has_acceleration, bool has_jerk",
    "autoware_control_msgs/msg/Control": "Time stamp, Time control_time, Lateral lateral, Longitudinal longitudinal",
    "autoware_vehicle_msgs/msg/GearCommand": "Time stamp, uint8 command",
}.items():
    store.register(
        get_types_from_msg(re.sub(r"\bTime", "builtin_interfaces/Time", definition).replace(", ", "\n"), name)
    )


def field_type(kind, detail):
    if kind == Nodetype.BASE:
        return {"string": str, "bool": bool}.get(detail[0]) or getattr(types, detail[0])
    if kind == Nodetype.NAME:
        return struct(detail)
    return (
        types.array[field_type(*detail[0]), detail[1]]
        if kind == Nodetype.ARRAY
        else types.sequence[field_type(*detail[0])]
    )


def struct(name):
    if name not in structs:
        package, _, type = name.split("/")
        fields = {field: field_type(*about) for field, about in store.fielddefs[name][1]}
        structs[name] = make_idl_struct(type, f"{package}::msg::dds_::{type}_", fields)
    return structs[name]


def endpoint(kind, topic, type):
    qos = Qos(Policy.Reliability.Reliable(10**9), Policy.DataRepresentation(use_cdrv0_representation=True))
    return kind(participant, Topic(participant, f"rt{topic}", struct(type)), qos)


participant = DomainParticipant(int(sys.argv[1]))
control = endpoint(DataWriter, "/control/command/control_cmd", "autoware_control_msgs/msg/Control")
gear = endpoint(DataWriter, "/control/command/gear_cmd", "autoware_vehicle_msgs/msg/GearCommand")
states = endpoint(DataReader, "/localization/kinematic_state", "nav_msgs/msg/Odometry")
transforms = endpoint(DataReader, "/tf", "tf2_msgs/msg/TFMessage")

zero = struct("builtin_interfaces/msg/Time")(0, 0)
lateral = struct("autoware_control_msgs/msg/Lateral")(zero, zero, 0.25, 0.0, False)
longitudinal = struct("autoware_control_msgs/msg/Longitudinal")(zero, zero, 0.0, 1.0, 0.0, True, False)
command = struct("autoware_control_msgs/msg/Control")(zero, zero, lateral, longitudinal)
seen = {}
deadline = time.monotonic() + 30
while time.monotonic() < deadline:
    gear.write(struct("autoware_vehicle_msgs/msg/GearCommand")(zero, 20))
    control.write(command)
    time.sleep(0.01)
    for message in transforms.take(100):
        seen |= {(t.header.stamp.sec, t.header.stamp.nanosec): t for t in message.transforms}
    for state in states.take(100):
        twist = state.twist.twist
        transform = seen.get((state.header.stamp.sec, state.header.stamp.nanosec))
        if twist.linear.x < -2 and transform:
            xs = state.pose.pose.position.x, transform.transform.translation.x
            print(json.dumps([twist.angular.z / twist.linear.x, *xs, transform.child_frame_id]))
            sys.exit(0)
sys.exit(f"{Path(__file__).name}: the car did not reverse")
