"""Scenarios and roads that the scenariogeneration package builds."""

import gc
from pathlib import Path

import pytest
from scenariogeneration import ScenarioGenerator, xodr, xosc

from sim_nodes import SimError, Simulation


def straight_road():
    road = xodr.OpenDrive("straight")
    road.add_road(xodr.create_road([xodr.Line(300)], id=0, left_lanes=1, right_lanes=2, lane_width=3.5))
    road.adjust_roads_and_lanes()
    return road


def cruise(speed, road_file="straight.xodr"):
    box = xosc.BoundingBox(1.8, 4.5, 1.5, 1.3, 0, 0.75)
    axles = xosc.Axle(0.5, 0.6, 1.6, 2.7, 0.3), xosc.Axle(0, 0.6, 1.6, 0, 0.3)
    entities = xosc.Entities()
    entities.add_scenario_object("car", xosc.Vehicle("car", xosc.VehicleCategory.car, box, *axles, 50, 5, 9))
    init = xosc.Init()
    at_once = xosc.TransitionDynamics(xosc.DynamicsShapes.step, xosc.DynamicsDimension.time, 0)
    init.add_init_action("car", xosc.TeleportAction(xosc.LanePosition(10, 0, -2, 0)))
    init.add_init_action("car", xosc.AbsoluteSpeedAction(speed, at_once))
    end = xosc.SimulationTimeCondition(2, xosc.Rule.greaterOrEqual)
    storyboard = xosc.StoryBoard(init, xosc.ValueTrigger("end", 0, xosc.ConditionEdge.none, end, "stop"))
    network = xosc.RoadNetwork(road_file)
    return xosc.Scenario("cruise", "", xosc.ParameterDeclarations(), entities, storyboard, network, xosc.Catalog())


def end_of(simulation):
    assert simulation.run() == "success"
    return simulation.entities["car"].x, simulation.entities["car"].y


def test_a_scenario_and_its_road_run_without_a_file_of_the_users():
    simulation = Simulation(straight_road(), scenario=cruise(10))
    assert end_of(simulation) == pytest.approx((30, -5.25))
    simulation.load(cruise(20))
    assert end_of(simulation) == pytest.approx((50, -5.25))


def test_a_relative_path_starts_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    straight_road().write_xml("straight.xodr")
    assert end_of(Simulation(scenario=cruise(10))) == pytest.approx((30, -5.25))


def test_a_generator_gives_a_run_for_each_permutation_in_its_order():
    class Speeds(ScenarioGenerator):
        def road(self, speed):
            return straight_road()

        def scenario(self, speed):
            return cruise(speed, self.road_file)

    generator = Speeds()
    generator.parameters = {"speed": list(range(12))}
    generator.generate_all_roads = False
    simulation = Simulation(scenario=generator, step=0.5)
    ends = [end_of(simulation)[0]]
    while simulation.next():
        ends.append(end_of(simulation)[0])
    assert ends == pytest.approx([10 + 2 * speed for speed in range(12)])


def test_the_files_go_with_the_simulation():
    simulation = Simulation(straight_road(), scenario=cruise(10))
    file = Path(simulation.map.path)
    assert file.exists()
    del simulation
    gc.collect()
    assert not file.exists()


def test_a_part_of_a_scenario_is_refused():
    with pytest.raises(SimError, match=r"got the type Init; expected an xosc\.Scenario"):
        Simulation(scenario=xosc.Init())
