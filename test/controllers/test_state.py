"""The world, its controllers and its evaluator can be copied in mid-run, and the ego may have any row."""

import copy
import io
import math
import pickle

import numpy as np
import pytest

from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.controllers.ego_driver.driver import Driver
from sim_nodes.controllers.ego_driver.handling import Handling
from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.controllers.idm.fleet import VEHICLE_TYPES
from sim_nodes.controllers.idm.population import Population
from sim_nodes.controllers.traffic_pool import Pool
from sim_nodes.core.plugins import Plugins
from sim_nodes.core.tables import new_table
from sim_nodes.evaluation.ego_monitors import EgoTick
from sim_nodes.evaluation.evaluator import Evaluator
from sim_nodes.evaluation.settings import CriteriaSettings
from sim_nodes.geometry.rotations import from_euler
from sim_nodes.road.lanes import pose_on_ground, pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.simulation.spawnables import BUILT_IN
from sim_nodes.vehicle.motion import Motion
from sim_nodes.vehicle.road_contact import Grip, uniform_contact
from sim_nodes.world.bodies import DriverLimits, Navigation
from sim_nodes.world.entities import IDLE
from sim_nodes.world.route_plan import RoutePlan
from sim_nodes.world.signals import DefaultCycle
from sim_nodes.world.trajectory import shapes
from sim_nodes.world.trajectory.exact import ExactFollower, ExactPath
from sim_nodes.world.trajectory.follower import Trajectory, Waypoint
from sim_nodes.world.world import World

DT = 0.1
WHEEL_BASE = 2.7
OTHERS = ["driven", "direct", "exact", "planned", "walker", "crate"]


class Run:
    """It has an entity for each controller, and an ego that moves as a plain bicycle."""

    def __init__(self, town, ego_row=0, braking=True):
        names = [*OTHERS[:ego_row], "ego", *OTHERS[ego_row:]]
        kinds = {"walker": "pedestrian", "crate": "obstacle"}
        bodies = [BUILT_IN[kinds.get(name, "car")]._replace(name=name) for name in names]
        settings = DriverSettings(braking=braking)
        self.population = Population(town, bodies, 25, 0.2, 1, settings)
        self.world = World(town, bodies + self.population.bodies, 1, round(DT * 1e9), ego=ego_row)
        self.controllers = Controllers(self.world, settings, Plugins())
        self.controllers.add_traffic(self.population.traffic)
        self.controllers.direct = DirectController(self.world, len(names))
        self.pool = Pool(self.controllers, "extra")
        grip = Grip(uniform_contact(town.tables.surface), 10.0, False)
        self.driver = Driver(town, grip, settings, Handling(WHEEL_BASE, 0.7, 5.0, DT, 0.0, 0.0, 0.0))
        self.evaluator = Evaluator(self.world, CriteriaSettings(), len(names), None, None)
        self.cycle = DefaultCycle(town)
        self._place({name: n for n, name in enumerate(names)})
        self.population.settle(self.world)

    def _place(self, rows):
        world = self.world
        town = world.map

        def on(lane, s):
            match = Match(town.lane_index(lane), s, 0.0)
            return pose_on_lane(town.tables, *match, 0.0), match

        world.place(world.ego, *on("100", 2.0))
        world.set_route_plan(world.ego, RoutePlan(town, [on("102", 20.0)[1]], False, True))
        world.place(rows["crate"], *on("101", 40.0))
        world.set_mode(rows["crate"], IDLE)
        world.place(rows["driven"], *on("204", 10.0))
        self.controllers.assign(rows["driven"], DriverLimits())
        world.roam(rows["driven"])

        direct = self.controllers.direct
        for name in ("direct", "exact"):
            direct.take(rows[name])
            direct.set_speed(rows[name], 4.0)
        direct.put(rows["direct"], *on("301", 15.0))
        direct.send(rows["direct"], world.random_turns(rows["direct"]))
        chain = shapes.polyline(np.array([[-100.0, -100.0, 0.0], [-200.0, -120.0, 0.0]]))
        direct.follow(rows["exact"], ExactFollower(ExactPath(town, chain, 0.0, None, 2.0), False), 0.0)

        world.place(rows["planned"], pose_on_ground(town.tables.surface, -100.0, -200.0, 0.0, 0.0))
        world.aim_for(rows["planned"], 5.0)
        corners = tuple(Waypoint(x, y, 0.0, None) for x, y in ((-60.0, -200.0), (-60.0, -160.0), (-100.0, -160.0)))
        world.follow(rows["planned"], Trajectory(corners, True, False, True, 0.0))

        start = pose_on_ground(town.tables.surface, -50.0, -50.0, 0.0, 0.0)
        world.place(rows["walker"], start)
        self.controllers.assign(rows["walker"], DriverLimits(navigation=Navigation()))
        self.controllers.navigators.send(rows["walker"], [start._replace(x=-40.0), start._replace(y=-40.0)], True)

    def tick(self):
        world = self.world
        start = world.time
        world.signals = self.cycle.aspects(start)
        self.controllers.decide()
        decision = self.driver(self.controllers.scene_for_ego(), self.controllers.manoeuvres.guidance, 1.0, DT)
        motion = self._ego_motion(decision.command)
        world.collisions.begin(world.entities)
        self.controllers.advance(start + world.step)
        world.follow_ego(motion, decision.control, False)
        world.collisions.check(world.entities, DT)
        self.evaluator.update(start, EgoTick(motion, True, None, False))

    def _ego_motion(self, command):
        world = self.world
        before = world.pose(world.ego)
        speed = world.entities["speed"].item(world.ego)
        later = max(speed + command.acceleration * DT, 0.0)
        heading = before.heading + later * DT * math.tan(command.steering) / WHEEL_BASE
        x, y = before.x + later * DT * math.cos(heading), before.y + later * DT * math.sin(heading)
        poses = before, pose_on_ground(world.map.tables.surface, x, y, before.z, heading)
        motion = new_table(Motion, 2)
        motion["time"] = world.time, world.time + world.step
        motion["position"] = [(pose.x, pose.y, pose.z) for pose in poses]
        motion["euler"] = [(pose.roll, pose.pitch, pose.heading) for pose in poses]
        motion["orientation"] = [from_euler(pose.roll, pose.pitch, pose.heading) for pose in poses]
        motion["velocity"][:, 0] = speed, later
        return motion

    def future(self, seconds):
        """Run on, with a car added and one removed on the way, and return all that can be seen at the end."""
        world = self.world
        self.pool.request(VEHICLE_TYPES["van"], world.map.lane_index("204"), 5.0, 3.0)
        self.pool.submit_requests()
        world.remove(world.names.index("car_3"))
        for _ in range(round(seconds / DT)):
            self.tick()
        self.pool.withdraw_requests()
        self.pool.remove(self.pool.present())
        columns = ["x", "y", "z", "heading", "speed", "acceleration", "lane", "s", "present"]
        entities = dict(zip(world.names, world.entities[columns].tolist(), strict=True))
        return entities, self.evaluator.measures, self.evaluator.violations


def pickled(run):
    """Return a copy that has been through a pickle, but for its map."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.persistent_id = lambda value: "map" if value is run.world.map else None
    pickler.dump(run)
    unpickler = pickle.Unpickler(io.BytesIO(file.getvalue()))
    unpickler.persistent_load = lambda _: run.world.map
    return unpickler.load()


@pytest.mark.parametrize("copied", [copy.deepcopy, pickled])
def test_a_copy_goes_on_to_the_same_bits_and_leaves_the_original_alone(town, copied):
    run = Run(town)
    before = run.future(10)
    other = copied(run)
    expected = other.future(40)
    assert run.world.time == 10e9
    assert run.future(40) == expected
    assert all(before[0][name] != expected[0][name] for name in ["ego", *OTHERS[:-1], "car_1"])


def test_a_deep_copy_shares_what_a_run_never_changes(town):
    run = Run(town)
    other = copy.deepcopy(run)
    planned = run.world.names.index("planned")
    exact = run.world.names.index("exact")
    assert other.controllers.traffic.net is run.controllers.traffic.net
    assert other.controllers.traffic.slots is run.controllers.traffic.slots
    assert other.world.followers[planned]._drives[0]._path is run.world.followers[planned]._drives[0]._path
    assert other.controllers.direct.followers[exact].path is run.controllers.direct.followers[exact].path
    assert other.driver is run.driver


@pytest.mark.parametrize("braking", [True, False])
def test_the_egos_row_changes_nothing(town, braking):
    first = Run(town, 0, braking).future(40)
    assert Run(town, len(OTHERS), braking).future(40) == first
    _, measures, violations = first
    assert measures["ego_distance"] > 50
    assert 0 < measures["progress"] <= 1
    assert ("crate" in [violation.what for violation in violations]) != braking
