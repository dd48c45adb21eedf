import math

import numpy as np
import pytest
from rclpy.serialization import deserialize_message

from sim_nodes import Pose, Simulation
from sim_nodes.messages.layouts import interface
from sim_nodes.scenario.lights import Bulb
from sim_nodes.sensors.objects import messages as perception_views
from sim_nodes.sensors.objects.detector import ObjectSensor
from sim_nodes.sensors.objects.settings import PerceptionSettings
from sim_nodes.simulation.publishers.light_messages import traffic_lights


def watch(simulation, ticks, seed=0, **settings):
    """Return each true list and each detected one, with the time at which it came."""
    world, lists = simulation._world, ([], [])
    sensor = ObjectSensor(PerceptionSettings(**settings), simulation.map.tables, seed)
    for _ in range(ticks):
        for found, due in zip(lists, sensor(world.copy_scene(), world.names, True), strict=True):
            found += [(world.time, sighting) for sighting in due]
        simulation.step()
    return lists


def parked(*distances, **settings):
    simulation = Simulation(driver="external", **settings)
    for distance in distances:
        pose = Pose(simulation.ego.x, simulation.ego.y + distance, 0, 0, 0, math.pi / 2)
        simulation.spawn(f"at {distance}", pose, body="truck")
    return simulation


def decoded(view, type, *records):
    return deserialize_message(view(*records), interface(f"autoware_perception_msgs/msg/{type}"))


def test_each_list_gives_the_middle_of_the_box_of_what_is_in_range():
    simulation = parked(20, 49, 51)
    [(_, sighting)] = watch(simulation, 1, detection_range=50, perception="predicted")[1]
    detected = decoded(perception_views.detected_objects, "DetectedObjects", sighting._replace(noise=0.5)).objects
    tracked = decoded(perception_views.tracked_objects, "TrackedObjects", sighting).objects
    predicted = decoded(perception_views.predicted_objects, "PredictedObjects", sighting._replace(noise=0.5)).objects
    poses = [o.kinematics.pose_with_covariance for o in (detected[1], tracked[1])]
    poses.append(predicted[1].kinematics.initial_pose_with_covariance)
    for objects, pose, variance in zip((detected, tracked, predicted), poses, (0.25, 0, 0.25), strict=True):
        assert [(o.classification[0].label, o.shape.dimensions.x) for o in objects] == [(2, 8.5)] * 2
        assert (pose.pose.position.y, pose.pose.position.z) == pytest.approx((simulation.ego.y + 49 + 2.55, 1.7))
        assert pose.covariance[7] == variance
    assert tracked[0].object_id == predicted[0].object_id != predicted[1].object_id
    assert tracked[0].kinematics.is_stationary


def test_noise_and_misses_have_their_statistics_and_follow_the_seed():
    def lists(seed):
        return watch(parked(*range(10, 30), step=0.1), 100, seed, detection_noise=0.5, detection_dropout=0.25)

    true, detected = lists(1)
    errors = np.concatenate(
        [
            (d.objects["pose"] - t.objects["pose"][d.objects["entity"] - 1])[:, :3]
            for (_, t), (_, d) in zip(true, detected, strict=True)
        ]
    )
    assert len(errors) / 2000 == pytest.approx(0.75, abs=0.03)
    assert errors.std(axis=0) == pytest.approx([0.5, 0.5, 0], abs=0.03)
    last = [found[-1][1].objects["pose"].tolist() for found in (detected, lists(1)[1], lists(2)[1])]
    assert last[0] == last[1] != last[2]


def test_a_late_list_carries_the_time_of_its_measurement():
    true, detected = watch(parked(10), 50, detection_delay=0.25, ground_truth_delay=0.1)
    assert [(now / 1e9, s.time / 1e9) for now, s in detected] == [(0.25, 0), (0.35, 0.1), (0.45, 0.2)]
    assert {now - s.time for now, s in true} == {100_000_000}


def test_a_predicted_path_is_where_the_entity_then_goes():
    simulation = Simulation(driver="external")
    simulation.spawn("van", simulation.pose_on_ground(60, -1.75), 10.0)
    simulation.step()
    lists = [sighting.objects[0] for _, sighting in watch(simulation, 1001, perception="predicted", object_rate=100)[0]]
    came = np.array([found["pose"] for found in lists[::50]])
    assert abs(came[-1, 5]) > 0.1  # it has turned
    assert lists[0]["path"] == pytest.approx(came, abs=1e-4)


def test_lights_have_autowares_numbers():
    shown = [(frozenset([Bulb("red"), Bulb("green", "flashing", "lowerLeft")]), 0.5), (frozenset(), 1.0)]
    message = decoded(traffic_lights, "TrafficLightGroupArray", 0, [2**40, 7], shown)
    [group], e = message.traffic_light_groups, interface("autoware_perception_msgs/msg/TrafficLightElement")
    assert group.traffic_light_group_id == 2**40
    assert [(x.color, x.shape, x.status, x.confidence) for x in group.elements] == [
        (e.GREEN, e.DOWN_LEFT_ARROW, e.FLASHING, 0.5),
        (e.RED, e.CIRCLE, e.SOLID_ON, 0.5),
    ]
