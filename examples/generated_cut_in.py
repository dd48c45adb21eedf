"""A road and a cut-in that the scenariogeneration package builds, played at several gaps."""

from scenariogeneration import xodr, xosc

from sim_nodes import Simulation

AT_ONCE = xosc.TransitionDynamics(xosc.DynamicsShapes.step, xosc.DynamicsDimension.time, 0)
SMOOTHLY = xosc.TransitionDynamics(xosc.DynamicsShapes.sinusoidal, xosc.DynamicsDimension.time, 1.5)


def motorway() -> xodr.OpenDrive:
    road = xodr.OpenDrive("motorway")
    road.add_road(xodr.create_road(xodr.Line(500), id=0, left_lanes=0, right_lanes=2, lane_width=3.5))
    road.adjust_roads_and_lanes()
    return road


def cut_in(gap: float) -> xosc.Scenario:
    box = xosc.BoundingBox(1.8, 4.5, 1.5, 1.3, 0, 0.75)
    axles = xosc.Axle(0.5, 0.6, 1.6, 2.7, 0.3), xosc.Axle(0, 0.6, 1.6, 0, 0.3)
    entities = xosc.Entities()
    init = xosc.Init()
    for name, lane, s, speed in (("ego", -1, 20, 13), ("other", -2, 20 + gap, 3)):
        entities.add_scenario_object(name, xosc.Vehicle("car", xosc.VehicleCategory.car, box, *axles, 50, 4, 9))
        init.add_init_action(name, xosc.TeleportAction(xosc.LanePosition(s, 0, lane, 0)))
        init.add_init_action(name, xosc.AbsoluteSpeedAction(speed, AT_ONCE))
    init.add_init_action("other", xosc.AbsoluteLaneChangeAction(-1, SMOOTHLY))
    late = xosc.SimulationTimeCondition(8, xosc.Rule.greaterThan)
    storyboard = xosc.StoryBoard(init, xosc.ValueTrigger("end", 0, xosc.ConditionEdge.none, late, "stop"))
    network = xosc.RoadNetwork("motorway.xodr")
    return xosc.Scenario("cut in", "", xosc.ParameterDeclarations(), entities, storyboard, network, xosc.Catalog())


if __name__ == "__main__":
    for gap in (40, 10):
        simulation = Simulation(motorway(), scenario=cut_in(gap), ego="ego")
        print(f"{gap} m: {simulation.run()}")
