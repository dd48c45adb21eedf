"""The generator's own maps, and places on any OpenDRIVE map."""

import math
import re
from typing import NamedTuple

from sim_nodes import LanePosition, load_map
from support import xodr as x

SHARED_MAPS = (
    "e6mini",
    "fabriksgatan",
    "curves_elevation",
    "soderleden",
    "multi_intersections",
    "simple_3way_intersection_lht",
    "Town01",
    "TwoWayRoadWithDoubleYellowCurve",
)
_SHORTEST_ROAD = 50.0  # m


def _section(ids, s=0, before=None, after=None):
    """`before` and `after` are 1 if the lanes go on with the same ids, and -1 if with the opposite ones."""
    lanes = [x.lane(id, before=before and before * id, after=after and after * id) for id in ids]
    return x.section(*lanes, s=s)


def _motorway():
    """A straight and a climbing bend, and then a road that is drawn from its far end."""
    ids = (3, 2, 1, -1, -2, -3)
    radius = 250
    plan = x.geometry(150) + x.geometry(100, x.tag("arc", curvature=1 / radius), s=150, x=150)
    turn = 100 / radius
    far_x = 150 + radius * math.sin(turn) + 200 * math.cos(turn)
    far_y = radius * (1 - math.cos(turn)) + 200 * math.sin(turn)
    climb = x.tag("elevationProfile", x.cubic("elevation"), x.cubic("elevation", 0, 0, 6e-4, -4e-6, s=150))
    level = x.tag("elevationProfile", x.cubic("elevation", 2))
    sections = _section(ids, after=1) + _section(ids, s=120, before=1, after=-1)
    back = x.geometry(200, x=far_x, y=far_y, hdg=turn + math.pi)
    return (
        x.road(1, climb, length=250, plan=plan, lanes=sections, links=[x.link("successor", 2, "end")]),
        x.road(2, level, length=200, plan=back, lanes=_section(ids, after=-1), links=[x.link("successor", 1, "end")]),
    )


def _straight():
    light = x.tag("signals", x.signal(1, 1000001, 300, t=-9, country="OpenDRIVE", subtype=-1))
    return (x.road(1, light, length=500, lanes=_section((2, 1, -1, -2))),)


def _crossroads(rule):
    """Programs that read ids as numbers would take road "01" for road "1", so such roads are renamed."""
    return (re.sub(r'"0([123])"', r'"4\1"', x.crossroads(rule=rule)),)


def write_maps(folder):
    """Return the paths of the generator's own maps."""
    maps = {
        "straight": _straight(),
        "motorway": _motorway(),
        "crossroads": _crossroads("RHT"),
        "left_hand": _crossroads("LHT"),
    }
    for name, roads in maps.items():
        (folder / f"{name}.xodr").write_text(x.document(*roads))
    return [folder / f"{name}.xodr" for name in maps]


class Spot(NamedTuple):
    road: str
    lane: int
    s: float
    offset: float = 0.0


class Roads:
    def __init__(self, path):
        self.path = path
        self.map = load_map(path)
        self._opendrive = self.map.opendrive
        self.lights = [signal.id for signal in self.map.signals] if path.stem == "straight" else []
        self.long_roads = [
            id for id, road in self._opendrive.roads.items() if road.length >= _SHORTEST_ROAD and self.lanes(id)
        ]

    def length(self, road):
        return self._opendrive.roads[road].length

    def lanes(self, road):
        """Return the driving lanes that have the same id and a fair width all along a road outside junctions."""
        stations = [self.length(road) * k / 20 for k in range(21)]
        return [
            id for id in self._opendrive.lanes(road, 0) if all(self._is_drivable(Spot(road, id, s)) for s in stations)
        ]

    def direction(self, spot):
        """Return 1 if the lane runs the way that s grows, and otherwise -1."""
        return 1 if self._opendrive.runs_forward(self._lane(spot).id) else -1

    def t(self, spot):
        return sum(self._opendrive.borders(spot.road, spot.lane, spot.s)) / 2 + spot.offset

    def pose(self, spot):
        pose = self._opendrive.pose(spot.road, spot.s, self.t(spot))
        return pose if self.direction(spot) > 0 else pose._replace(heading=pose.heading + math.pi)

    def room(self, spot):
        """Return how much of the road lies ahead."""
        return self.length(spot.road) - spot.s if self.direction(spot) > 0 else spot.s

    def ahead(self, spot, distance):
        s = spot.s + self.direction(spot) * distance
        return spot._replace(s=round(min(max(s, 0.5), self.length(spot.road) - 0.5), 2))

    def onward(self, spot, random):
        """Return a spot on the next road outside a junction, or further along this one if there is none."""
        lanes = self.map.description.lanes
        lane = self._lane(spot)
        for _ in range(8):
            if not lane.successors:
                break
            lane = lanes[random.choice(lane.successors)]
            found = self._opendrive.road_position(LanePosition(lane.id, self.map.length(lane.id) / 2))
            if found.road != spot.road and not lane.junction:
                return Spot(found.road, found.lane, round(found.s, 2))
        return self.ahead(spot, 0.9 * self.room(spot))

    def _lane(self, spot):
        position = self._opendrive.lane_position(spot.road, spot.lane, spot.s)
        return self.map.description.lanes[self.map.lane_index(position.lane)]

    def _is_drivable(self, spot):
        if spot.lane not in self._opendrive.lanes(spot.road, spot.s):
            return False
        inner, outer = self._opendrive.borders(spot.road, spot.lane, spot.s)
        return abs(outer - inner) > 2.5 and self._lane(spot).type == "driving" and not self._lane(spot).junction
