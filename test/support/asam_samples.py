"""The OpenSCENARIO samples, and how far a run is from esmini's trace of each."""

import csv
import re
from collections import defaultdict
from typing import NamedTuple

from sim_nodes import Simulation
from support.data import DATA

FOLDER = DATA / "openscenario"


class Sample(NamedTuple):
    file: str
    end: float | None  # It is None if the scenario is still running when its trace ends.
    tolerance: float

    @property
    def name(self):
        return self.file.rpartition("/")[2].removesuffix(".xosc")


def samples():
    sources = FOLDER / "SOURCES.md"
    if not sources.exists():
        return []
    rows = re.findall(r"^\| `(\S+\.xosc)` \| \S+ \| (\S+) \| (\S+) \|", sources.read_text(), re.M)
    return [Sample(file, None if end[0] == ">" else float(end), 0.3 + 2 * float(step)) for file, end, step in rows]


def misses(sample):
    """Return the simulation at the trace's last time, and rows of the largest error in x, y or z, time and entity."""
    trace = defaultdict(dict)
    for row in csv.DictReader((FOLDER / f"traces/{sample.name}.csv").read_text().splitlines()):
        trace[float(row["time"])][row["entity"]] = [float(row[axis]) for axis in "xyz"]
    simulation = Simulation(scenario=FOLDER / sample.file, step=0.01)
    found = []
    for time, points in trace.items():
        if time > simulation.time:
            simulation.step(time - simulation.time - 1e-6)
        if simulation.verdict and simulation.time < time - 1e-6:
            break
        entities = simulation.entities
        for name in points.keys() | entities.keys():
            errors = [1e9]
            if name in points and name in entities:
                entity = entities[name]
                errors = [abs(a - b) for a, b in zip((entity.x, entity.y, entity.z), points[name], strict=True)]
            found.append((max(errors), time, name))
    return simulation, found
