import subprocess
import sys

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from support.scenarios import car, play, teleport, world

from sim_nodes import SimError, Simulation, load_map
from sim_nodes.ros.graph import nodes_of
from sim_nodes.simulation.sensors import new_scheduler, new_sensor
from sim_nodes.simulation.settings import load_settings
from sim_nodes.world.view import WorldView

MS = 1_000_000


def test_the_scheduler_asks_for_just_the_frames_that_it_measures_or_hands_on():
    settings = load_settings(None, {"sensors": "lidar", "lidar_delay": 0.13})
    scheduler = new_scheduler(load_map(), settings, ["lidar"])
    asked = []
    handed = []
    for time in range(0, 460 * MS, 30 * MS):
        if time >= scheduler.due:
            asked.append(time // MS)
            samples = scheduler(WorldView(None, time, (), None, 0, motion=()), ())
            handed += [(sample.time // MS, time // MS) for sample in samples]
    assert handed == [(0, 150), (120, 270), (210, 360), (300, 450)]
    assert asked == [0, 120, 150, 210, 270, 300, 360, 420, 450]


def test_a_run_that_does_not_look_never_loads_embree():
    code = "import sys, sim_nodes; sim_nodes.Simulation(traffic=1).step(0.2); print('embreex' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_scenarios_properties_set_up_the_lidar(tmp_path):
    properties = {"pointcloudChannels": 4, "pointcloudHorizontalResolution": 2.0, "pointcloudVerticalFieldOfView": 6.0}
    ego = car(isEgo="true", isClairvoyant="true", pointcloudPublishingDelay=0.3, **properties)
    simulation = play(tmp_path, {"ego": (ego, teleport(world(20, -2)))})
    points, settings = simulation.lidar().points, simulation._settings
    assert np.degrees(np.unique(points["elevation"])) == pytest.approx([-13, -11, -9, -7])
    assert np.degrees(np.diff(np.unique(points["azimuth"]))).min() == pytest.approx(2, abs=1e-3)
    assert settings.perception.clairvoyant and settings.lidar.lidar_delay == 0.3


def test_the_autoware_profile_has_the_lidar_unless_the_stack_has_its_own_perception():
    def nodes(**given):
        return set(nodes_of(load_settings(None, given)))

    assert {"gnss", "lidar"} <= nodes(profile="autoware", sensors="gnss")
    assert "lidar" not in nodes(profile="autoware", perception="none") | nodes()


def test_with_nothing_about_the_obstacle_cloud_and_the_grid_are_still_whole_messages():
    simulation = Simulation(profile="autoware", scenery="roads")
    scan = simulation.lidar()
    lidar = new_sensor(simulation.map, simulation._settings, "lidar")
    cloud = deserialize_message(lidar.message("points/obstacles", scan), PointCloud2)
    assert (cloud.width, len(cloud.data), cloud.point_step, len(cloud.fields)) == (0, 0, 16, 6)
    assert set(deserialize_message(lidar.message("occupancy_grid", scan), OccupancyGrid).data) == {0}
    whole = deserialize_message(lidar.message("points", scan), PointCloud2)
    assert whole.point_step == 32 and [field.offset for field in whole.fields] == [0, 4, 8, 12, 13, 14, 16, 20, 24, 28]


def test_a_snapshot_brings_back_the_same_scan_and_flow():
    simulation = Simulation(traffic=3, lidar_noise=0.1, camera_width=32, camera_height=18)
    simulation.step(1)
    simulation.lidar(), simulation.camera()
    snapshot, seen = simulation.snapshot(), set()
    for _ in range(2):
        simulation.restore(snapshot)
        simulation.step(0.5)
        seen.add((simulation.lidar().points.tobytes(), simulation.camera().flow.tobytes()))
    assert len(seen) == 1


def test_there_is_no_view_without_an_ego(tmp_path):
    with pytest.raises(SimError, match="no ego"):
        play(tmp_path, {"car": (car(), teleport(world(20, -2)))}).lidar()
