"""A snapshot is a deep copy, so whatever moves the ego must go on from one to the same bits."""

import copy
import math
import pickle

import numpy as np
import pytest
from support.learned import MODEL_FILE

from sim_nodes import LanePosition
from sim_nodes.core.tables import new_table
from sim_nodes.vehicle.commands import Command, Placement, SpeedCommand, SpeedController
from sim_nodes.vehicle.controls import Controls, Source
from sim_nodes.vehicle.kinematic import KinematicModel, dead_times, parameters_of
from sim_nodes.vehicle.learned.model_file import load_model
from sim_nodes.vehicle.learned.plant import LearnedPlant
from sim_nodes.vehicle.motion import ModelInput, Motion
from sim_nodes.vehicle.port_hamiltonian.four_wheel_plant import FourWheelPlant
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS
from sim_nodes.vehicle.port_hamiltonian.single_track_plant import SingleTrackPlant
from sim_nodes.vehicle.road_contact import Grip, road_contact_of
from sim_nodes.vehicle.settings import KINEMATIC_MODELS, PLANTS, KinematicSettings, Performance

TICK = 50_000_000  # ns
CAR = SETS["sedan"]
COPIES = {"deepcopy": copy.deepcopy, "pickle": lambda value: pickle.loads(pickle.dumps(value))}


def model_named(name, town):
    if name == "learned":
        return LearnedPlant(load_model(MODEL_FILE), CAR, road_contact_of(town, {}), noise_seed=1)
    if name in PLANTS:
        plant = SingleTrackPlant if name == "ph_single_track" else FourWheelPlant
        return plant(CAR, road_contact_of(town, {"100": 0.5}))
    settings = KinematicSettings()
    parameters = parameters_of(name, settings, CAR.wheel_base, Performance(), CAR.gravity)
    grip = Grip(road_contact_of(town, {"100": 0.5}), CAR.friction * CAR.gravity, limits_when_dry=False)
    return KinematicModel(name, parameters, dead_times(name, settings), grip, 0.01)


class Drive:
    """A model under the speed controller, whose command comes every fifth tick and is held by the controls."""

    def __init__(self, model, town):
        pose = town.pose(LanePosition("100", 2.0))
        start = Placement(pose.x, pose.y, pose.z, pose.heading, 3.8)
        self.model = model
        self.controls = Controls(engaged=True)
        self.controller = SpeedController(CAR.wheel_base, CAR.max_steering, CAR.gravity)
        self.given = ModelInput(None, new_table(Motion, 0), start, Command(0.0, 0.0), 0, TICK, 5)
        self.speed = start.speed

    def ticks(self, count):
        return [self._tick() for _ in range(count)]

    def _tick(self):
        given = self.given
        self.controls.time = given.start
        if given.start % (5 * TICK) == 0:
            self.controls.take(Source.CMD_VEL, SpeedCommand(4.0, 0.1 * math.sin(given.start / 1e9)))
        command = self.controller.update(self.controls.pick(10 * TICK), self.speed, 0.0, given.command, 0.05)
        out = self.model(given._replace(command=command))
        self.speed = float(out.motion[-1]["velocity"][0])
        self.given = ModelInput(out.state, out.motion[-1:], None, command, given.end, given.end + TICK, 5)
        return out.motion.tobytes(), out.steering, out.books


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("name", [*PLANTS, "learned", *KINEMATIC_MODELS])
def test_a_copy_made_in_mid_run_goes_on_to_the_same_bits(town, name, how):
    unbroken = Drive(model_named(name, town), town).ticks(40)
    original = Drive(model_named(name, town), town)
    original.ticks(17)
    copied = COPIES[how](original)
    assert original.ticks(23) == unbroken[17:]
    assert copied.ticks(23) == unbroken[17:]
    assert copied.speed > 3


def test_a_deep_copy_shares_the_map_and_the_parameters(town):
    plant = model_named("ph_four_wheel", town)
    kinematic = parameters_of("DELAY_STEER_ACC", KinematicSettings(), CAR.wheel_base, Performance(), CAR.gravity)
    shared = [town, town.tables, town.tables.surface, town.drivable, town.distances, town.router, town.description]
    shared += [plant.parameters, plant.contact, kinematic, load_model(MODEL_FILE)]
    for original, copied in zip(shared, copy.deepcopy(shared), strict=True):
        assert copied is original
    assert not np.shares_memory(copy.deepcopy(plant).scratch, plant.scratch)


def test_a_map_that_has_been_used_can_be_pickled(town):
    start = LanePosition("100", 1.0)
    goal = LanePosition("100", 6.0)
    town.distance(start, goal)
    assert pickle.loads(pickle.dumps(town)).distance(start, goal) == pytest.approx(5.0)
