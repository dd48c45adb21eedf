"""Runs whose motion is known in closed form, for the measures and the criteria."""

from sim_nodes import Simulation
from support import scenarios as s
from support.osm import Osm

EXACT = {"model": "IDEAL_STEER_ACC", "driver": "external"}  # It obeys a command at once, and then holds it.


def two_way_road():
    """400 m along x, with a limit of 10 m/s. Lane 1 runs east below y = 0, and lane 2 west above it."""
    east = Osm().straight(1, [0, 400], y=-1.75, speed_limit=36)
    return east.lanelet(2, [(400, 0, 0), (0, 0, 0)], [(400, 3.5, 0), (0, 3.5, 0)], speed_limit=36)


def coasting(path, x, y, heading=0.0, speed=0.0, **settings):
    """Return a run on a bare map in which the ego has just been put there, and holds its speed and heading."""
    simulation = Simulation(path, **EXACT | settings)
    simulation.teleport(x, y, heading, speed=speed)
    simulation.command(0.0, 0.0)
    return simulation


def scripted(folder, path, ego, others=None, *acts, settings=None, **more):
    """Return a scenario whose ego has these Init actions, and then holds its speed and heading."""
    entities = {"ego": (s.car(isEgo=True), *ego), **(others or {})}
    simulation = s.play(folder, entities, *acts, map=path, settings=EXACT | (settings or {}), **more)
    simulation.command(0.0, 0.0)
    return simulation


def front_of(simulation):
    (ahead, _, _), (length, _, _) = simulation.bounds("ego")
    return ahead + length / 2


def broken(simulation):
    return [violation.name for violation in simulation.violations]
