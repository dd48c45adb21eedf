import math

import numpy as np
import pyproj
import pytest
from rosbags.highlevel import AnyReader
from support.data import TOWN
from support.osm import plane

from sim_nodes import SimError, Simulation
from sim_nodes.cli.main import main


def test_two_antennas_are_their_baseline_apart_and_have_noise_of_their_own(tmp_path):
    shared = {"sensors": "gnss", "driver": "external", "gnss_origin": "47,8"}
    simulation = Simulation(plane(tmp_path), gnss_x=2, extra_gnss={"rear": {"gnss_x": -1}}, **shared)
    simulation.step(0.1)
    (front,), (rear,) = simulation.gnss, simulation.readings("gnss", "rear")
    distance = pyproj.Geod(ellps="WGS84").inv(front.longitude, front.latitude, rear.longitude, rear.latitude)[2]
    assert distance == pytest.approx(3, abs=1e-4)

    noise = {"gnss_vertical_noise": 1}
    alone = Simulation(plane(tmp_path), **noise, **shared)
    both = Simulation(plane(tmp_path), extra_gnss={"rear": noise}, **noise, **shared)
    assert both.gnss == alone.gnss != both.readings("gnss", "rear")


def test_a_rear_lidar_and_camera_see_what_is_behind(tmp_path):
    lidar = {"lidar_x": -1, "lidar_z": 0.5, "lidar_yaw": math.pi, "lidar_beams": [0], "lidar_horizontal_fov": 1}
    camera = {"camera_x": -1, "camera_z": 0.5, "camera_yaw": math.pi, "camera_width": 3, "camera_height": 3}
    extras = {"extra_lidars": {"rear": lidar}, "extra_cameras": {"rear": camera}}
    simulation = Simulation(plane(tmp_path), driver="external", **extras)
    simulation.teleport(50, 0, 0)
    simulation.spawn("crate", simulation.pose_on_ground(40, 0), body="obstacle")
    assert simulation.lidar("rear").in_map()[:, 0] == pytest.approx(np.full(2, 40.5), abs=1e-4)
    assert simulation.camera("rear").depth[1, 1] == pytest.approx(8.5, abs=1e-4)
    with pytest.raises(SimError, match="extra_lidars has no 'raer'; did you mean 'rear'"):
        simulation.lidar("raer")


def test_extra_devices_publish_below_their_names_in_frames_of_their_own(tmp_path):
    extras = ["extra_gnss={b: {}}", "extra_lidars={b: {lidar_resolution: 10}}", "extra_cameras={b: {camera_width: 8}}"]
    params = [word for extra in [*extras, "camera_width=8"] for word in ("--param", extra)]
    bag = tmp_path / "run.mcap"
    flags = ["--duration", "0.1", "--sensors", "gnss,lidar,camera", "--record", str(bag), *params]
    assert main(["run", str(TOWN), *flags]) == 0
    frames = {}
    children = set()
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            if connection.topic.startswith("/b/"):
                frames[connection.topic] = reader.deserialize(data, connection.msgtype).header.frame_id
            if connection.topic == "/tf_static":
                children |= {link.child_frame_id for link in reader.deserialize(data, connection.msgtype).transforms}
    own = [frames[f"/b/{topic}"] for topic in ("gnss/fix", "points", "camera/depth")]
    assert own == ["b_gnss_link", "b_lidar_link", "b_camera_optical_link"]
    assert {*own, "gnss_link", "lidar_link", "camera_optical_link"} < children


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extra_gnss": {"b": {}}}, "extra_gnss: no effect in this run"),
        ({"sensors": "gnss", "extra_gnss": {"b": {"gnss_wander_time": 5}}}, "extra_gnss: b: gnss_wander_time: no eff"),
        ({"sensors": "gnss", "physics_step": 0.005, "extra_gnss": {"b": {"gnss_rate": 500}}}, "b: gnss_rate: got 500"),
        ({"extra_lidars": {"b": {"lidar_folder": "scans"}}}, "b: only the main device can have lidar_folder"),
        ({"extra_cameras": {"b": {"extra_cameras": {"c": {}}}}}, "b: only the main device can have extra_cameras"),
    ],
)
def test_an_extra_devices_settings_have_their_effect_or_are_refused(settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(**settings)
