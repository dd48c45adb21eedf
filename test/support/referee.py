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
GRIDLOCK = 300.0  # After standing still for this many seconds, a vehicle counts as stuck, as in SUMO.
_STOP_LINE = np.dtype([("x", "f8"), ("y", "f8"), ("z", "f8"), ("cos", "f8"), ("sin", "f8"), ("signal", "i8")])
_VEHICLE = int(Kind.VEHICLE)


@dataclasses.dataclass
class Findings:
    collisions: int = 0
    lane_changes: int = 0
    lights_passed: int = 0
    red_lights_run: int = 0
    off_road: int = 0  # This counts the sightings of a vehicle that the lane matcher finds on no lane.
    longest_stand: float = 0.0  # s
    distance: float = 0.0  # All vehicles together have gone this many metres.
    crossings: int = 0  # This counts the times that a pedestrian set off.


class Referee:
    """An observer. It watches the stop lines each tick, and the rest once a second."""

    def __init__(self):
        self.findings = Findings()
        self._second = -1
        self._walking = 0

    def learn(self, road_map, count):
        lines = []
        for lane, row in zip(road_map.lane_ids, road_map.tables.lanes, strict=True):
            for stop in road_map.tables.stops[slice(*row["stops"])]:
                if stop["signal"] >= 0:
                    pose = road_map.pose(LanePosition(lane, float(stop["s"])))
                    lines.append((pose.x, pose.y, pose.z, np.cos(pose.heading), np.sin(pose.heading), stop["signal"]))
        self._map = road_map
        self._lines = np.array(lines, _STOP_LINE)
        self._fronts = np.full((count, 2), np.nan)

    def __call__(self, frame):
        found = self.findings
        found.collisions = frame.collisions
        found.lane_changes = frame.lane_changes
        if frame.time and len(self._lines):
            passed, run = _over_the_lines(frame.entities, self._fronts, self._lines, frame.signals == RED)
            found.lights_passed += passed
            found.red_lights_run += run
        if frame.time and frame.time // 10**9 != self._second:
            self._second = frame.time // 10**9
            self._look_around(frame.entities)

    def _look_around(self, entities):
        found = self.findings
        present = entities["present"] != 0
        cars = present & (entities["kind"] == Kind.VEHICLE)
        points = np.column_stack([entities[axis][cars] for axis in "xyz"])
        matches = self._map.match_many(points, entities["heading"][cars])
        found.off_road += int(np.count_nonzero(~(np.abs(matches.offset) < 2.3)))
        found.longest_stand = max(found.longest_stand, int(entities["still_for"][cars].max(initial=0)) / 1e9)
        found.distance += float(entities["speed"][cars].sum())
        walking = (entities["kind"] == Kind.PEDESTRIAN) & (entities["speed"] > 0)
        found.crossings += int(np.count_nonzero(walking > self._walking))
        self._walking = walking


@numba.njit
def _over_the_lines(entities, fronts, lines, red):
    """Return how many vehicles' fronts have crossed a light's line since the last tick, and how many of them on red."""
    passed = 0
    run = 0
    for n in range(len(entities)):
        entity = entities[n]
        if not entity.present or entity.kind != _VEHICLE:
            fronts[n] = np.nan
            continue
        reach = entity.box_centre[0] + entity.box_size[0] / 2
        cos = np.cos(entity.heading)
        sin = np.sin(entity.heading)
        x, y = entity.x + reach * cos, entity.y + reach * sin
        for k in range(len(lines)):
            line = lines[k]
            before = (fronts[n, 0] - line.x) * line.cos + (fronts[n, 1] - line.y) * line.sin
            after = (x - line.x) * line.cos + (y - line.y) * line.sin
            if before < 0 <= after and cos * line.cos + sin * line.sin > 0.9:
                aside = (y - line.y) * line.cos - (x - line.x) * line.sin
                if abs(aside) < 1.5 and abs(entity.z - line.z) < 2:
                    passed += 1
                    if red[line.signal]:
                        run += 1
        fronts[n, 0] = x
        fronts[n, 1] = y
    return passed, run


def refereed(path, *observers, **settings):
    """Return a simulation, and the findings that grow as it is stepped."""
    referee = Referee()
    given = load_settings(None, {"map": path, "step": 0.05, **settings})
    simulation = observed_simulation(given, None, [referee, *observers], print)
    referee.learn(simulation.map, len(simulation._world.names))
    return simulation, referee.findings
