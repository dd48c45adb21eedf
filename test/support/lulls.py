"""Running the same thing a tick at a time and in lulls, and comparing all that a user could see."""

import random

from sim_nodes import Simulation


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
            "signals": world.signals.tolist(),
            "entities": world.entities.tobytes(),
            "controls": world.controls.tobytes(),
        }


def assert_same_bits(seed=0, **settings):
    """Compare them at random times, and at the end. Return the share of the ticks that were in lulls."""
    draw = random.Random(seed)
    single = Watched(**settings)
    many = Watched(**settings)
    step = single.simulation._world.step / 1e9
    while not single.simulation.verdict:
        count = draw.choice([2, 37, 1000, 1000])
        many.simulation.step(count * step)
        for _ in range(count):
            single.simulation.step()
        assert many.all_of_it() == single.all_of_it()
    return 1 - many.python_ticks / max(single.python_ticks, 1)
