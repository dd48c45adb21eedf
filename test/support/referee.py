"""A referee for background traffic, which judges from the frames and the map alone. A benchmark uses it too."""

import dataclasses

import numba
import numpy as np

from sim_nodes import LanePosition
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.settings import load_settings
from sim_nodes.world.bodies import Kind
from sim_nodes.world.signals import RED

TOWNS = {
    "Town03": ("opendrive/Town03.xodr", 200),
    "Kashiwanoha": ("lanelet2/kashiwanoha_map/map/lanelet2_map.osm", 40),
    "multi_intersections": ("opendrive/multi_intersections.xodr", 60),
}
GRIDLOCK = 300.0  # s of standing still, after which SUMO too takes a vehicle to be stuck


@dataclasses.dataclass
class Findings:
    collisions: int = 0
    lane_changes: int = 0
    lights_passed: int = 0
    red_lights_run: int = 0
    off_road: int = 0  # sightings of a vehicle that the lane matcher finds on no lane
    longest_stand: float = 0.0  # s
    distance: float = 0.0  # m, of all vehicles
    crossings: int = 0  # of pedestrians


class Referee:
    """An observer. It watches the stop lines each tick, and the rest once a second."""

    def __init__(self):
        self.findings, self._second, self._walking = Findings(), -1, 0

    def learn(self, road_map, count):
        lines = []
        for lane, row in zip(road_map.lane_ids, road_map.tables.lanes, strict=True):
            for s, signal, _ in road_map.tables.stops[slice(*row["stops"])].tolist():
                if signal >= 0:
                    x, y, z, _, _, heading = road_map.pose(LanePosition(lane, s))
                    lines.append((x, y, z, np.cos(heading), np.sin(heading), signal))
        self._map, self._lines = road_map, np.array(lines).reshape(-1, 6)
        self._noses = np.full((count, 2), np.nan)

    def __call__(self, frame):
        found = self.findings
        found.collisions, found.lane_changes = frame.collisions, frame.lane_changes
        if frame.time and len(self._lines):
            passed, run = _over_the_lines(frame.entities, self._noses, self._lines, frame.signals == RED)
            found.lights_passed, found.red_lights_run = found.lights_passed + passed, found.red_lights_run + run
        if frame.time and frame.time // 10**9 != self._second:
            self._second = frame.time // 10**9
            self._look_around(frame.entities)

    def _look_around(self, entities):
        found, present = self.findings, entities["present"] != 0
        cars = present & (entities["kind"] == Kind.VEHICLE)
        points = np.column_stack([entities[axis][cars] for axis in "xyz"])
        matches = self._map.match_many(points, entities["heading"][cars])
        found.off_road += int(np.count_nonzero(~(np.abs(matches.offset) < 2.3)))
        found.longest_stand = max(found.longest_stand, int(entities["still_for"][cars].max(initial=0)) / 1e9)
        found.distance += float(entities["speed"][cars].sum())
        walking = (entities["kind"] == Kind.PEDESTRIAN) & (entities["speed"] > 0)
        found.crossings, self._walking = found.crossings + int(np.count_nonzero(walking > self._walking)), walking


@numba.njit
def _over_the_lines(entities, noses, lines, red):
    """Return how many noses have crossed a light's line since the last tick, and how many of them on red."""
    passed = run = 0
    for n in range(len(entities)):
        e = entities[n]
        reach, c, s = e.box_centre[0] + e.box_size[0] / 2, np.cos(e.heading), np.sin(e.heading)
        x, y = (e.x + reach * c, e.y + reach * s) if e.present and e.kind == 0 else (np.nan, np.nan)
        for k in range(len(lines)):
            line = lines[k]
            before = (noses[n, 0] - line[0]) * line[3] + (noses[n, 1] - line[1]) * line[4]
            if before < 0 <= (x - line[0]) * line[3] + (y - line[1]) * line[4] and c * line[3] + s * line[4] > 0.9:
                if abs((y - line[1]) * line[3] - (x - line[0]) * line[4]) < 1.5 and abs(e.z - line[2]) < 2:
                    passed, run = passed + 1, run + red[int(line[5])]
        noses[n, 0], noses[n, 1] = x, y
    return passed, run


def refereed(path, *observers, **settings):
    """Return a simulation, and the findings that grow as it is stepped."""
    referee = Referee()
    given = load_settings(None, {"map": path, "step": 0.05, **settings})
    simulation = observed_simulation(given, None, [referee, *observers], print)
    referee.learn(simulation.map, len(simulation._world.names))
    return simulation, referee.findings
