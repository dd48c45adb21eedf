"""Messages that are built by field name, and the bulk ones, against rclpy and rosbags."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message

from sim_nodes.core.tables import new_table
from sim_nodes.messages import book_views, topics, views
from sim_nodes.messages.cdr import Package, definition, serialise, typestore
from sim_nodes.messages.layouts import interface
from sim_nodes.sensors.imu.errors import ImuOutput
from sim_nodes.sensors.imu.messages import ImuViews
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.sensors.objects import messages as perception_views
from sim_nodes.sensors.objects.detector import ListedObject, ObjectList
from sim_nodes.simulation.publishers import markers
from sim_nodes.vehicle.books import Ledger
from sim_nodes.vehicle.motion import Motion

TYPES = sorted({t.type for t in vars(topics).values() if isinstance(t, topics.Topic) and "/msg/" in t.type})


def through_rosbags(data, type):
    definition(type)
    return serialise(typestore().deserialize_cdr(data, type))


def is_zero(value):
    if hasattr(value, "get_fields_and_field_types"):
        return all(is_zero(getattr(value, name)) for name in value.get_fields_and_field_types())
    return value in ("", b"\0") if isinstance(value, str | bytes) else not np.any(value)


@pytest.mark.parametrize("type", TYPES)
def test_fields_that_are_left_out_are_zero_to_rclpy(type):
    package, _, name = type.split("/")
    assert is_zero(deserialize_message(serialise(getattr(Package(package), name)()), interface(type)))


def test_a_field_that_the_definition_lacks_is_refused():
    with pytest.raises(TypeError, match="child_frame"):
        Package("nav_msgs").Odometry(child_frame="base_link")


def test_a_file_name_that_is_no_utf_8_is_still_published():
    assert deserialize_message(views.string("caf\udce9"), interface(topics.MAP_SOURCE.type)).data == "caf?"


@pytest.mark.parametrize("count", [0, 1, 3])
def test_bulk_object_lists_have_the_bytes_that_rosbags_writes(count):
    objects = new_table(ListedObject, count)
    for name in ("pose", "size", "twist", "acceleration", "path"):
        objects[name] = np.random.default_rng(0).normal(size=objects[name].shape)
    listing = ObjectList(1_500_000_000, ("car",), objects, noise=0.1)
    for topic, data in (
        (topics.TRUE_OBJECTS, perception_views.tracked_objects(listing)),
        (topics.DETECTED_OBJECTS, perception_views.detected_objects(listing)),
        (topics.PREDICTED_OBJECTS, perception_views.predicted_objects(listing)),
    ):
        assert through_rosbags(data, topic.type) == data


def test_bulk_markers_have_the_bytes_that_rosbags_writes(town):
    data = markers.lane_markers(town)
    assert through_rosbags(data, topics.LANE_MARKERS.type) == data


def test_bulk_motion_and_books_have_the_bytes_that_rosbags_writes():
    (row,) = new_table(Motion, 1)
    (sample,) = new_table(ImuOutput, 1)
    imu = ImuViews(ImuSettings())
    for name in ("position", "orientation", "velocity", "angular_velocity", "acceleration", "angular_acceleration"):
        row[name] = np.random.default_rng(0).normal(size=row[name].shape)
    for topic, data in (
        (topics.GROUND_TRUTH, views.odometry(row, (1.0, 2.0), (3.0,))),
        (topics.ACCELERATION, views.acceleration(row, variance=0.5)),
        (topics.TF, views.base_transform(row)),
        (topics.IMU, imu.imu(sample)),
        (topics.IMU_BIAS, imu.bias(sample)),
        (topics.ENERGY_BOOKS, book_views.energy_books(1_500_000_000, Ledger())),
        (topics.PLANT_DIAGNOSTICS, book_views.audit(1_500_000_000, Ledger())),
    ):
        assert through_rosbags(data, topic.type) == data
