"""A scenario's trajectory as the course of the built-in driver. Its corners are rounded, since a car cannot jump."""

import math

import numpy as np

from sim_nodes.controllers.ego_driver.course import MOST_POINTS, OPEN_GROUND_SPEED, SPACING, CoursePoint
from sim_nodes.controllers.ego_driver.survey import measure
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table, copy_table, new_table
from sim_nodes.road.lanes import Centre
from sim_nodes.road.surface import Surface
from sim_nodes.world.trajectory.exact import ExactPath

# Corners are rounded by a Gaussian. Its standard deviation is a time at the car's speed, within two lengths.
_ROUNDING_TIME = 0.3  # s
_LEAST_ROUNDING = 1.5  # m
_MOST_ROUNDING = 8.0  # m
_CORRIDOR = 0.4  # Rounding for speed moves no point by more metres than this.
_MARGIN = 128  # The points run on by this many beyond both ends.


class DrivenPath(Immutable):
    """Points at even steps of a path's s. `way` is 1 for driving towards its end, and -1 towards its start."""

    def __init__(self, surface: Surface, path: ExactPath, closed: bool, way: float, speed: float) -> None:
        self.way = way
        self._closed = closed
        self._length = path.length
        self._count = math.ceil(path.length / SPACING)
        self._spacing = path.length / self._count
        places = np.array([path.pose(s)[:3] for s in np.linspace(0.0, path.length, self._count + 1)[:: int(way)]])
        if closed:
            places = np.take(places[:-1], np.arange(-_MARGIN, self._count + _MARGIN + 1), axis=0, mode="wrap")
        else:
            steps = np.arange(1, _MARGIN + 1)[:, None]
            before = places[0] + steps[::-1] * (places[0] - places[1])
            places = np.vstack([before, places, places[-1] + steps * (places[-1] - places[-2])])
        self._points = self._points_through(surface, self._rounded(places, speed))

    def ahead(self, s: float, length: float, speed_limit: float = OPEN_GROUND_SPEED) -> Table[CoursePoint]:
        """Return the points from a place on the path, for about so many metres."""
        place = (s if self.way > 0 else self._length - s) / self._spacing
        first = math.floor(place)
        count = min(math.ceil(length / self._spacing) + 2, MOST_POINTS)
        if self._closed:
            rows = (first + np.arange(count)) % self._count
        else:
            first = min(max(first, -_MARGIN), self._count)
            rows = np.arange(first, min(first + count, self._count + _MARGIN))
        points = copy_table(self._points[rows + _MARGIN])
        points["distance"] = (first - place + np.arange(len(points))) * self._spacing
        points["speed_limit"] = speed_limit
        return points

    def _rounded(self, places: Array, speed: float) -> Array:
        widest = _MARGIN / 8
        rounding = min(_ROUNDING_TIME * speed, _MOST_ROUNDING)
        if rounding > _LEAST_ROUNDING:
            moves = _smoothed_twice(places, min(rounding / self._spacing, widest)) - places
            places = places + moves * _CORRIDOR / np.maximum(np.linalg.norm(moves, axis=1), _CORRIDOR)[:, None]
        return _smoothed_twice(places, min(_LEAST_ROUNDING / self._spacing, widest))

    def _points_through(self, surface: Surface, rounded: Array) -> Table[CoursePoint]:
        first = np.gradient(rounded, self._spacing, axis=0)
        second = np.gradient(first, self._spacing, axis=0)
        level = np.maximum(np.hypot(first[:, 0], first[:, 1]), 1e-9)
        points = new_table(CoursePoint, len(rounded))
        points["x"], points["y"], points["z"] = rounded.T
        points["cos"], points["sin"] = first[:, :2].T / level
        points["left"] = math.inf
        points["right"] = math.inf
        measure_all(surface, np.ascontiguousarray(second / level[:, None] ** 2), points)
        points["tightening"] = np.abs(np.gradient(points["terrain"]["turning"], self._spacing))
        return points


def _smoothed_twice(places: Array, spread: float) -> Array:
    """Smoothing pulls a line to the inside of every bend. Adding back the smoothed loss undoes that on an arc."""
    once = _smoothed(places, spread)
    return once + _smoothed(places - once, spread)


def _smoothed(places: Array, spread: float) -> Array:
    half = math.ceil(3 * spread)
    weights = np.exp(-0.5 * (np.arange(-half, half + 1) / spread) ** 2)
    padded = np.pad(places, ((half, half), (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(column, weights / weights.sum(), "valid") for column in padded.T])


@kernel
def measure_all(surface: Surface, bends: Array, points: Table[CoursePoint]) -> None:
    for n in range(len(points)):
        point = points[n]
        measure(
            surface, Centre(point.x, point.y, point.z, point.cos, point.sin, bends[n, 0], bends[n, 1]), point.terrain
        )
