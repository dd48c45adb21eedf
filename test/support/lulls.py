"""Running the same thing a tick at a time and in lulls, and comparing all that a user could see."""

import functools
import random

from sim_nodes import Simulation
from sim_nodes.vehicle.books import Books


class Watched:
    """A run, with every transition of its storyboard and the number of ticks that Python took."""

    def __init__(self, **settings):
        self.simulation = Simulation(**settings)
        self.transitions = []
        self.python_ticks = 0
        run = self.simulation._run
        if run.state.storyboard:
            run.state.storyboard.watch(self._note)
        show = run._show
        run._show = lambda frame: self._count(show, frame)

    def _note(self, machine, transition):
        trigger = machine.trigger.describe() if machine.trigger and transition == "startTransition" else ""
        self.transitions.append((self.simulation.time, machine.name, transition, trigger))

    def _count(self, show, frame):
        self.python_ticks += 1
        show(frame)

    def all_of_it(self):
        simulation = self.simulation
        world = simulation._world
        return {
            "time": simulation.time,
            "transitions": self.transitions,
            "outcome": (simulation.verdict, simulation.reason),
            "measures": simulation.measures,
            "violations": simulation.violations,
            "margins": simulation.margins,
            "steering": simulation.steering if world.ego_present else None,
            "signals": world.signals.tolist(),
            "entities": world.entities.tobytes(),
            "controls": world.controls.tobytes(),
        }

    def step(self, ticks, calls=1):
        """Take this many calls of so many ticks, and return what the ego's sensors and books gave in all of them."""
        simulation = self.simulation
        imus = {name: [] for name in simulation._settings.imu.devices}
        wheel_speeds = []
        books = []
        for _ in range(calls):
            simulation.step(ticks * simulation._world.step / 1e9)
            if simulation._world.has_ego:
                for name, readings in imus.items():
                    readings += simulation.imu_readings(name)
                wheel_speeds += simulation.wheel_speed
                books += filter(None, [simulation.books])
        return imus, wheel_speeds, functools.reduce(Books.then, books) if books else None


def assert_same_bits(draws=0, between=lambda simulation: None, **settings):
    """Compare them at random times, and at the end. Return the share of the ticks that were in lulls.

    `draws` seeds those times. `between` is done to both runs before each stretch.
    """
    draw = random.Random(draws)
    single = Watched(**settings)
    many = Watched(**settings)
    while not single.simulation.verdict:
        count = draw.choice([2, 37, 1000, 1000])
        between(many.simulation)
        between(single.simulation)
        assert many.step(count) == single.step(1, calls=count)
        assert many.all_of_it() == single.all_of_it()
    return 1 - many.python_ticks / max(single.python_ticks, 1)
