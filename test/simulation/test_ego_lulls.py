"""A run with an ego gives the same bits in lulls as at one tick a call, in its sensors, books and margins too."""

import random

import pytest
from support import asam
from support import scenarios as s
from support.judged import two_way_road
from support.lulls import Watched, assert_same_bits
from support.osm import Osm

from sim_nodes import Gear, Simulation, load_map
from sim_nodes.plant import Port

MODELS = ["ph_single_track", "ph_four_wheel", "DELAY_STEER_ACC_GEARED", "DELAY_STEER_VEL"]


@pytest.mark.parametrize("seed", range(4))
def test_the_built_in_driver_with_each_model(seed):
    settings = {"model": MODELS[seed], "traffic": 20 * (seed % 2), "imu_preset": "bmi088", "update_rate": 70}
    settings |= {"wheel_speed_noise": 0.1, "consider_pose_by_road_slope": seed != 2}
    assert assert_same_bits(seed, seed=seed, duration=30, step=0.05, **settings) > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_a_reckless_driver_breaks_each_criterion_in_its_own_tick(seed):
    settings = {"braking": False, "traffic": 40, "seed": seed, "duration": 70, "step": 0.05, "physics_step": 0.01}
    settings["require"] = "max_jerk < 1; max_overspeed <= 0; ego_distance <= 77; least_distance > 3; collisions < 1"
    assert assert_same_bits(seed, **settings) > 0.8
    simulation = Simulation(**settings)
    simulation.run()
    assert {"max_jerk", "ego_distance", "least_distance"} <= {violation.name for violation in simulation.violations}


@pytest.mark.parametrize("driver", ["builtin", "external"])
def test_commands_and_forces_that_python_holds(driver):
    def command(simulation):
        draw = random.Random(simulation.time)
        simulation.command(draw.uniform(-0.1, 0.1), draw.uniform(0, 1), draw.choice([Gear.DRIVE, Gear.REVERSE]))
        simulation.apply(Port(force_y=draw.uniform(-500, 500)))
        simulation.set_friction_scale(draw.uniform(0.3, 1))

    assert assert_same_bits(between=command, driver=driver, duration=20) > 0.9


def test_a_car_tips_over_in_the_same_tick(tmp_path):
    def swerve(simulation):
        if simulation.time == 0:
            simulation.teleport(20, -1.75, 0, speed=20)
            simulation.command(0.3, 0.0)

    settings = {"map": two_way_road().write(tmp_path), "model": "ph_four_wheel", "wheel_tread": 0.6}
    assert assert_same_bits(between=swerve, driver="external", **settings) > 0.5


def test_the_driver_passes_what_is_parked(tmp_path):
    entities = {
        "ego": (s.car(isEgo=True), s.teleport(s.lane(1, 10)), s.goal(s.lane(1, 150, offset=-0.5))),
        "parked": (s.car(), s.teleport(s.lane(1, 60)), s.speed(0)),
    }
    arrived = s.by_value("UserDefinedValueCondition", name="ego.currentState", rule="equalTo", value="ARRIVED_GOAL")
    osm = Osm()
    middle = [(0, 0, 0), (200, 0, 0)]
    osm.way(middle, type="line_thin", subtype="dashed")
    osm.lanelet(1, middle, [(0, -3.5, 0), (200, -3.5, 0)]).lanelet(2, middle, [(200, 3.5, 0), (0, 3.5, 0)])
    path = s.write(tmp_path, entities, s.act(s.succeed(arrived)), map=osm.write(tmp_path))
    assert assert_same_bits(scenario=path, step=0.05, timeout=90) > 0.2
    assert Simulation(scenario=path, step=0.05, timeout=90).run() == "success"


@pytest.mark.parametrize("seed", range(4))
def test_an_ego_and_another_driver_on_their_routes(tmp_path, seed):
    draw = random.Random(seed)
    town = load_map()
    lanes = [lane.id for lane in town.description.lanes if lane.successors and town.length(lane.id) > 30]
    places = [s.lane(lane, draw.uniform(5, 25)) for lane in draw.sample(lanes, 4)]
    entities = {
        "ego": (s.car(isEgo=True), s.teleport(places[0]), s.goal(places[1])),
        "other": (s.car(), s.teleport(places[2]), s.goal(places[3])),
    }
    assert assert_same_bits(seed, scenario=s.write(tmp_path, entities), step=0.05, duration=60) > 0.5


def test_an_asam_scenario_whose_ego_is_activated(tmp_path):
    cars = {"a": asam.car(asam.at(5), 9), "b": asam.car(asam.at(60), 5)}
    activation = s.act(s.event(asam.activate(longitudinal=True, lateral=True), s.after(1)), actors="a")
    path = s.write(tmp_path, cars, activation, map=asam.write_map(tmp_path))
    assert assert_same_bits(scenario=path, dialect="asam", ego="a", duration=12) > 0.8


def test_a_run_ends_the_same_whether_or_not_its_imu_is_read():
    read, unread = (Watched(traffic=10, duration=20, imu_preset="bmi088") for _ in range(2))
    read.simulation.step(30)
    unread.simulation.run()
    assert unread.all_of_it() == read.all_of_it()
    assert unread.python_ticks < 30
    assert (len(read.simulation.imu), unread.simulation.imu) == (2000, [])
