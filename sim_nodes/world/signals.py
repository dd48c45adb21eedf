"""Traffic lights, and the cycle that they run when nothing else controls them."""

import math

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.road.road_map import RoadMap

# A signal is an aspect, plus FIRST_ARROW << n for a green arrow to each of the road's TURNS. Flashing red is STOP_SIGN.
GREEN, AMBER, RED, DARK, STOP_SIGN = 0, 1, 2, 3, 4
ASPECTS, FIRST_ARROW = 7, 8

_GREEN_TIME, _ALL_RED_TIME = 10, 2  # s
_AMBER_TIMES, _AMBER_RULE = (3, 6), 4.0  # s, and the m/s of the speed limit that earn each second of it
_JUNCTION_SIZE = 60.0  # m; lights closer together than this take turns
_SAME_AXIS = math.radians(30)


class DefaultCycle:
    """At each junction the approaches along one axis share a green, and the axes take turns."""

    def __init__(self, road_map: RoadMap) -> None:
        junctions: list[tuple[float, float, list[float]]] = []  # x, y, and the heading of each axis
        phases = []
        members = []
        fastest = 0.0
        for signal in road_map.signals:
            knots = road_map.knots(signal.lanes[0] if signal.lanes else 0)
            knot = knots[np.argmin(np.abs(knots["station"] - signal.stations[0])) if signal.stations else 0]
            x, y = signal.stop_line[0][:2] if signal.stop_line else (knot["x"], knot["y"])
            near = [j for j in junctions if math.hypot(j[0] - x, j[1] - y) < _JUNCTION_SIZE]
            if not near:
                junctions.append((x, y, []))
            axes = (near or junctions[-1:])[0][2]
            heading = math.atan2(knot["dy"], knot["dx"])
            along = [n for n, axis in enumerate(axes) if abs(math.sin(heading - axis)) < math.sin(_SAME_AXIS)]
            if not along:
                axes.append(heading)
            phases.append(along[0] if along else len(axes) - 1)
            members.append(axes)
            fastest = road_map.tables.lanes["speed_limit"][list(signal.lanes)].max(initial=fastest)
        self._amber = int(np.clip(math.ceil(fastest / _AMBER_RULE), *_AMBER_TIMES))
        turn = _GREEN_TIME + self._amber + _ALL_RED_TIME
        self._junctions = np.array([[axes is junction[2] for junction in junctions].index(True) for axes in members])
        self._controlled = np.zeros(len(members), bool)
        self._starts = turn * np.array(phases, int)
        self._periods = turn * np.array([max(len(axes), 2) for axes in members], int)
        self._second = -1
        self._aspects = np.zeros(0, np.int64)

    def aspects(self, time: int) -> Array:
        if time // SECOND != self._second:
            self._second = time // SECOND
            age = (self._second - self._starts) % self._periods
            self._aspects = np.digitize(age, [_GREEN_TIME, _GREEN_TIME + self._amber]).astype(np.int64)
        return self._aspects

    def fill_in(self, shown: Array, time: int) -> Array:
        """Return `shown`, with the cycle at every junction where none of the lights has yet been lit."""
        if (lit := (shown != DARK) & ~self._controlled).any():
            self._controlled |= np.isin(self._junctions, self._junctions[lit])
        return np.where(self._controlled, shown, self.aspects(time))
