"""The `lidar` and `camera` nodes in one running graph, against the same run in this process."""

import numpy as np
import pytest
import yaml
from pytest import approx
from rclpy.qos import QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from support.command import started
from support.street import street_scenario

from sim_nodes import Simulation
from sim_nodes.messages import topics
from sim_nodes.messages.layouts import interface
from sim_nodes.ros.nodes.endpoints import qos_of
from sim_nodes.sensors.camera.sensor import CARLA_IMAGES, IMAGES
from sim_nodes.simulation.publishers.sensors import all_topics

CONFIG = {
    "sensors": "lidar,camera",
    "step": 0.05,
    # 131,072 rays, of which nearly all meet the street.
    **{"lidar_channels": 128, "lidar_resolution": 360 / 1024, "lidar_elevation": -60, "lidar_vertical_fov": 40},
    **{"lidar_rate": 5, "lidar_layout": "XYZIRC", "lidar_noise": 0.01, "lidar_delay": 0.12, "lidar_pitch": -0.2},
    **{"lidar_x": 6, "lidar_y": 2, "camera_rate": 5, "camera_width": 64, "camera_height": 48, "camera_yaw": 0.1},
}
TYPES = {
    2: "u1",
    4: "u2",
    6: "u4",
    7: "f4",
    "32FC1": "f4",
    "32FC2": "2f4",
    "32FC3": "3f4",
    "mono8": "u1",
    "mono16": "u2",
    "bgra8": "4u1",
}


def stamp(message):
    return round(message.header.stamp.sec + message.header.stamp.nanosec / 1e9, 6)


def points_of(cloud):
    names, formats, offsets = zip(*((f.name, TYPES[f.datatype], f.offset) for f in cloud.fields), strict=True)
    assert cloud.row_step == cloud.width * cloud.point_step and cloud.height == 1
    return np.frombuffer(
        cloud.data, {"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step}
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Return each topic's messages by stamp, and the scan and images of a time that all of them have."""
    folder = tmp_path_factory.mktemp("sight")
    config = CONFIG | street_scenario(folder)
    (folder / "c.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": config}}))
    wanted = [topic for topic in all_topics() if topic.node in ("lidar", "camera") and not topic.latched]
    wanted += [topics.TRUE_OBJECTS, topics.DETECTED_OBJECTS]
    best_effort = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
    with started(folder, "up", f"config:={folder}/c.yaml") as graph:
        heard = {t.name: graph.probe.collect(t.name, interface(t.type), best_effort) for t in wanted}
        static = graph.probe.collect("tf_static", qos=qos_of(topics.TF_STATIC._replace(depth=10)))
        graph.probe.wait_until(lambda: len(static) == 3 and min(map(len, heard.values())) >= 15, 120)
    heard = {name: {stamp(message): message for message in messages} for name, messages in heard.items()}
    time = min(set.intersection(*map(set, heard.values())) - {0, 0.2})
    simulation = Simulation(config=folder / "c.yaml")
    simulation.step(time - 0.2)
    simulation.camera()
    simulation.step(0.2)
    links = {link.child_frame_id: link for message in static for link in message.transforms}
    return heard, links, simulation.lidar(), simulation.camera()


def test_a_best_effort_subscriber_gets_every_cloud_of_2_mb(run):
    clouds = run[0]["points"]
    assert min(len(cloud.data) for cloud in clouds.values()) > 2e6
    assert np.diff(list(clouds)) == approx(0.2) and len(clouds) >= 15


def test_the_clouds_and_the_grid_are_those_of_the_run_in_one_process(run):
    heard, _, scan, _ = run
    cloud, semantic, obstacles = (heard[name][scan.time] for name in ("points", "points/semantic", "points/obstacles"))
    assert [m.header.frame_id for m in (cloud, semantic, obstacles)] == ["lidar_link", "lidar_link", "base_link"]
    assert points_of(cloud).dtype.names == ("x", "y", "z", "intensity", "return_type", "channel")
    for name in points_of(cloud).dtype.names:
        assert (points_of(cloud)[name] == scan.points[name]).all()
    for name, column in (
        ("z", scan.points["z"]),
        ("CosAngle", scan.cos_angle),
        ("ObjIdx", scan.instance),
        ("ObjTag", scan.tag),
    ):
        assert (points_of(semantic)[name] == column).all()
    expected = scan.in_base_link()[scan.is_obstacle()].astype("f4")
    assert len(expected) > 100 and (np.column_stack([points_of(obstacles)[axis] for axis in "xyz"]) == expected).all()
    message, grid = heard["occupancy_grid"][scan.time], scan.occupancy_grid()
    info, corner = message.info, message.info.origin.position
    assert (message.header.frame_id, info.resolution, (corner.x, corner.y, corner.z)) == ("map", 0.5, grid.origin)
    assert (np.reshape(message.data, (info.height, info.width)) == grid.cells).all()


def test_the_detected_objects_lack_the_one_that_is_hidden(run):
    heard, _, scan, _ = run
    true, detected = (heard[topic.name][scan.time].objects for topic in (topics.TRUE_OBJECTS, topics.DETECTED_OBJECTS))
    # The oncoming car passes the hidden pedestrian, so x alone does not tell them apart.
    places = []
    for objects in (true, detected):
        positions = [one.kinematics.pose_with_covariance.pose.position for one in objects]
        places.append({(round(position.x, 1), round(position.y, 1)) for position in positions})
    assert len(true) == 5 and len(detected) == 4 and places[0] - places[1] == {(40, -2.5)}


def test_the_images_are_those_of_the_run_in_one_process(run):
    heard, _, _, images = run
    expected = {topic.name: getattr(images, name) for name, topic in IMAGES.items()}
    expected |= {topic.name: images.carla(name) for name, topic in CARLA_IMAGES.items()}
    for name, pixels in expected.items():
        image = heard[name][images.time]
        assert (image.header.frame_id, image.height, image.width) == ("camera_optical_link", 48, 64)
        assert image.step == 64 * np.dtype(TYPES[image.encoding]).itemsize
        assert np.array_equal(np.frombuffer(image.data, TYPES[image.encoding]).reshape(pixels.shape), pixels)
    info = heard["camera/camera_info"][images.time]
    assert info.k == approx([32, 0, 31.5, 0, 32, 23.5, 0, 0, 1]) and (info.width, info.height) == (64, 48)
    assert info.p.reshape(3, 4)[:, :3] == approx(images.intrinsics) and list(info.d) == [0] * 5


def test_the_static_transforms_are_the_mounts(run):
    def of(child):
        link = run[1][child]
        p, q = link.transform.translation, link.transform.rotation
        return link.header.frame_id, (p.x, p.y, p.z), Rotation.from_quat([q.x, q.y, q.z, q.w])

    parent, position, turn = of("lidar_link")
    assert parent == "base_link" and np.abs(turn.apply(run[2].xyz) + position - run[2].in_base_link()).max() < 1e-6
    parent, position, turn = of("camera_link")
    assert (parent, position) == ("base_link", (2, 0, 1.5)) and turn.as_rotvec() == approx((0, 0, 0.1))
    parent, _, turn = of("camera_optical_link")
    assert parent == "camera_link" and turn.apply([(0, 0, 1), (1, 0, 0)]) == approx(np.array([(1, 0, 0), (0, -1, 0)]))
