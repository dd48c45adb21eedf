import math
import re

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.message_fields import USER_DEFINED_VALUE, FieldReader

ODOMETRY = "nav_msgs/msg/Odometry"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"


def read(type, message, *path):
    received = deserialize_message(serialize_message(message), interface(type))
    return FieldReader(type, path).read(received)


def user_defined(kind, text):
    message = interface(USER_DEFINED_VALUE)(value=text)
    message.type.data = kind
    return read(USER_DEFINED_VALUE, message)


@pytest.mark.parametrize(
    ("name", "data", "value"),
    [
        ("Bool", True, True),
        ("Byte", b"\x07", 7),
        ("Char", 65, 65),
        ("String", "ok", "ok"),
        ("Float32", 0.1, 0.1),
        ("Float64", 0.1, 0.1),
        ("Float64", math.nan, None),
        *((f"Int{bits}", -5, -5) for bits in (8, 16, 32, 64)),
        *((f"UInt{bits}", 2**bits - 1, 2**bits - 1) for bits in (8, 16, 32, 64)),
    ],
)
def test_every_scalar_of_std_msgs_needs_no_field(name, data, value):
    found = read(f"std_msgs/msg/{name}", interface(f"std_msgs/msg/{name}")(data=data))
    assert (found, type(found)) == (value, type(value))


def test_a_user_defined_value_is_read_as_the_type_that_it_names():
    texts = ["true", "2026-01-01T00:00:00", "1.5", "-3", "7", "8", "9"]
    values = [user_defined(kind, text) for kind, text in enumerate(texts)]
    assert list(map(repr, values)) == list(map(repr, [True, "2026-01-01T00:00:00", 1.5, -3, "7", 8, 9]))
    assert user_defined(2, "") is None
    with pytest.raises(ValueError, match="'fast' is not of its type"):
        user_defined(2, "fast")
    with pytest.raises(ValueError, match="unknown number 7"):
        user_defined(7, "1")


def test_fields_and_elements_are_followed_to_a_plain_value():
    odometry = interface(ODOMETRY)()
    odometry.pose.covariance[7] = 0.25
    variance = read(ODOMETRY, odometry, "pose", "covariance", 7)
    assert (variance, type(variance)) == (0.25, float)
    statuses = [interface("diagnostic_msgs/msg/DiagnosticStatus")(level=bytes([level])) for level in (0, 2)]
    diagnostics = interface(DIAGNOSTICS)(status=statuses)
    assert [read(DIAGNOSTICS, diagnostics, "status", n, "level") for n in (0, -1, 2, -3)] == [0, 2, None, None]


@pytest.mark.parametrize(
    ("type", "path", "problem"),
    [
        (ODOMETRY, (), "add one of .header, .child_frame_id, .pose, .twist"),
        (ODOMETRY, ("pose", "covariance"), "add an index"),
        (ODOMETRY, ("pose", "covariance", 36), "past the end of an array of 36"),
        (ODOMETRY, ("pose", 0), "is no array"),
        (ODOMETRY, ("child_frame_id", "upper"), "has no fields"),
        (DIAGNOSTICS, ("status", "level"), "add an index"),
        (DIAGNOSTICS, ("status", 0, "levle"), "did you mean 'level'"),
        (DIAGNOSTICS, ("status", 0, "ERROR"), "has no field 'ERROR'"),
        ("std_msgs/msg/Float64MultiArray", (), "add one of .layout, .data"),
    ],
)
def test_a_path_that_leads_to_no_value_is_refused_by_the_type_alone(type, path, problem):
    with pytest.raises(ValueError, match=re.escape(problem)):
        FieldReader(type, path)
