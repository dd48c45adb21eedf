import pytest
from support.data import TOWN, sample
from support.judged import broken
from support.osm import Osm
from support.referee import TOWNS

from sim_nodes import Simulation


@pytest.mark.parametrize(("name", "cars"), [("bundled", 20), ("Kashiwanoha", 20), ("multi_intersections", 60)])
def test_the_built_in_driver_breaks_no_criterion_in_ten_minutes_of_traffic(name, cars):
    path = sample(TOWNS[name][0]) if name in TOWNS else TOWN
    simulation = Simulation(path, traffic=cars, duration=600, step=0.05, physics_step=0.005)
    assert simulation.run() == "success", simulation.reason
    found = simulation.measures
    assert (found["stop_signs_run"], found["wrong_way_distance"], found["ego_distance"] > 1000) == (0, 0, True)


def test_the_same_driver_without_its_brakes_breaks_them():
    simulation = Simulation(traffic=20, duration=200, step=0.05, physics_step=0.005, braking=False)
    assert simulation.run() == "failure"
    assert "red_light" in broken(simulation)


def test_the_built_in_driver_stops_for_a_car_that_comes_down_a_two_way_lane(tmp_path):
    simulation = Simulation(Osm().straight(1, [0, 200], one_way="no").write(tmp_path), duration=30, step=0.05)
    simulation.teleport(10, 0, 0.0)
    simulation.spawn("oncoming", simulation.pose_on_ground(80, 0, 3.14159))
    assert (simulation.run(), simulation.ego.x > 60) == ("success", True)
