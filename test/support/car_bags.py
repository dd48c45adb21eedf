"""Bags as a real car records them, of a drive along the x axis whose road users move as a test says."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim_nodes.messages.layouts import BUNDLED

EPOCH = 1_700_000_000 * 10**9
NEW = "autoware_perception_msgs"
AUTO = "autoware_auto_perception_msgs"
STAGES = {"Detected": "detection/objects", "Tracked": "tracking/objects", "Predicted": "objects"}
OLDER = {
    f"{AUTO}/msg/TrackedObjectKinematics": """geometry_msgs/PoseWithCovariance pose_with_covariance
uint8 orientation_availability
geometry_msgs/TwistWithCovariance twist_with_covariance
geometry_msgs/AccelWithCovariance acceleration_with_covariance
bool is_stationary""",
    f"{AUTO}/msg/TrafficLight": "uint8 RED=1\nuint8 GREEN=3\nuint8 CIRCLE=5\nuint8 RIGHT_ARROW=7\nuint8 SOLID_ON=14\n"
    "uint8 color\nuint8 shape\nuint8 status\nfloat32 confidence",
    f"{AUTO}/msg/TrafficSignal": "int32 map_primitive_id\nTrafficLight[] lights",
    f"{AUTO}/msg/TrafficSignalArray": "std_msgs/Header header\nTrafficSignal[] signals",
    f"{NEW}/msg/TrafficSignal": "int64 traffic_signal_id\nTrafficLightElement[] elements",
    f"{NEW}/msg/TrafficSignalArray": "builtin_interfaces/Time stamp\nTrafficSignal[] signals",
}
TYPES = get_typestore(Stores.ROS2_HUMBLE)
for package in (NEW, AUTO):
    texts = {f"{package}/msg/{file.stem}": file.read_text() for file in (BUNDLED / NEW / "msg").glob("*.msg")}
    for name, text in (texts | OLDER).items():
        TYPES.register(get_types_from_msg(text, name))


def message(type, fields):
    """Fields that are not given are zero, and those that the type lacks are passed over."""
    return TYPES.types[type](**{name: value(*kind, fields.get(name)) for name, kind in TYPES.fielddefs[type][1]})


def value(kind, details, given):
    if kind.name == "NAME":
        return message(details, given or {})
    if kind.name == "BASE":
        return given or ("" if details[0] == "string" else 0)
    element, length = details
    if element[0].name == "BASE":
        return np.array(given or [0] * length, element[1][0])
    return [value(*element, item) for item in given or []]


def stamp(time, epoch=EPOCH):
    seconds, nanoseconds = divmod(epoch + round(time * 1e9), 10**9)
    return {"sec": seconds, "nanosec": nanoseconds}


def pose(point, heading, z=0.0):
    turn = {"z": math.sin(heading / 2), "w": math.cos(heading / 2)}
    return {"position": {"x": point.real, "y": point.imag, "z": z}, "orientation": turn}


class User(NamedTuple):
    at: Callable  # It gives the middle of the box as x + iy, or None while the user is not seen.
    heading: Callable = lambda t: 0.0
    id: Callable | None = None
    label: int = 1
    shape: dict = {"dimensions": {"x": 4.0, "y": 1.8, "z": 1.5}}
    availability: int = 2


def ego_at(t):
    return 20 + 10 * t - 1.75j


def odometry(at=ego_at, heading=0.0, duration=6.0, clock=lambda t: t, topic="/localization/kinematic_state"):
    for t in np.arange(0, duration + 0.01, 0.05):
        fields = {"header": {"stamp": stamp(clock(t)), "frame_id": "map"}, "child_frame_id": "base_link"}
        yield t, topic, "nav_msgs/msg/Odometry", fields | {"pose": {"pose": pose(at(t), heading)}}


def objects(users, stage="Tracked", package=NEW, frame="map", origin=lambda t: (0j, 0.0), epoch=EPOCH, duration=6.0):
    """`origin` gives the frame's place and heading. Each list is recorded 0.15 s after its stamp."""
    for t in np.arange(0, duration + 0.01, 0.1).round(1):
        listed = []
        place, turn = origin(t)
        for n, user in enumerate(users, 1):
            if (at := user.at(t)) is None:
                continue
            where = {"pose": pose((at - place) * cmath.exp(-1j * turn), user.heading(t) - turn, 0.75)}
            kinematics = {"pose_with_covariance": where, "initial_pose_with_covariance": where}
            listed.append(
                {
                    "object_id": {"uuid": [user.id(t) if user.id else n] * 16},
                    "classification": [{"label": 0, "probability": 0.1}, {"label": user.label, "probability": 0.9}],
                    "kinematics": kinematics | {"orientation_availability": user.availability},
                    "shape": user.shape,
                }
            )
        fields = {"header": {"stamp": stamp(t, epoch), "frame_id": frame}, "objects": listed}
        yield t + 0.15, f"/perception/object_recognition/{STAGES[stage]}", f"{package}/msg/{stage}Objects", fields


def lights(type, id, elements_at):
    for t in np.arange(0, 6, 0.1).round(1):
        elements = [{"color": colour, "shape": shape, "status": status} for colour, shape, status in elements_at(t)]
        group = dict.fromkeys(("traffic_light_group_id", "traffic_signal_id", "map_primitive_id"), id)
        groups = [group | {"elements": elements, "lights": elements}]
        fields = {"stamp": stamp(t), "header": {"stamp": stamp(t)}, "traffic_light_groups": groups, "signals": groups}
        yield t, "/perception/traffic_light_recognition/traffic_signals", type, fields


def write(folder, *topics, storage=StoragePlugin.MCAP, compression=None):
    writer = Writer(folder, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(*compression)
    connections = {}
    with writer:
        for time, topic, type, fields in sorted((entry for each in topics for entry in each), key=lambda e: e[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type, typestore=TYPES)
            writer.write(
                connections[topic], EPOCH + round(time * 1e9), TYPES.serialize_cdr(message(type, fields), type)
            )
    return folder
