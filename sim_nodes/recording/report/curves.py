"""The ego's signals over time. A long run keeps the extremes of each stretch, so that no spike is lost."""

import math
from typing import Any

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.evaluation.proximity import Proximity
from sim_nodes.recording.report.packing import column
from sim_nodes.simulation.records import Frame
from sim_nodes.vehicle.commands import Gear
from sim_nodes.vehicle.port_hamiltonian.books import Books
from sim_nodes.world.world import World

POINTS = 8000  # of one curve
_ENDING = 1000  # the last points are never thinned
_BATCH = 2000  # ticks
_MOTION = ("speed", "height", "steering", "acceleration", "speed_command", "steering_command", "acceleration_command")
_SAFETY = ("gap", "time_to_collision", "closing_time_to_collision", "lane_offset")
_LONGEST_TIME = 10.0  # s to a collision. A longer one, or none, is drawn as this.
_IMU = ("ax", "ay", "az", "gx", "gy", "gz")
_BOOKS = Books._fields[1:]


class Curve:
    def __init__(self) -> None:
        self.times, self.values = np.zeros(0), np.zeros(0)
        self._stretch = 1e-4  # s

    def extend(self, times: Array, values: Array) -> None:
        known = np.isfinite(values)
        self.times, self.values = np.append(self.times, times[known]), np.append(self.values, values[known])
        while len(self.times) > POINTS:
            old = len(self.times) - _ENDING
            kept = np.append(self._extremes(old), np.arange(old, len(self.times)))
            self.times, self.values = self.times[kept], self.values[kept]
            if len(kept) > POINTS:
                self._stretch *= 2

    def content(self) -> dict[str, Any]:
        span = max(np.ptp(self.values), 1e-4 * np.abs(self.values).max(), 1e-12)
        step = 10.0 ** (math.floor(math.log10(span)) - 4)
        return {"time": column(self.times, 1e-6), "value": column(self.values, step)}

    def _extremes(self, count: int) -> Array:
        """Return which of the first points are the lowest or the highest of their stretch, and the very first."""
        stretches, values = self.times[:count] // self._stretch, self.values[:count]
        starts = np.flatnonzero(np.diff(stretches, prepend=-1))
        kept, lengths = np.arange(count) == 0, np.diff(starts, append=count)
        for extreme, never in ((np.minimum, count), (np.maximum, -1)):
            reached = values == np.repeat(extreme.reduceat(values, starts), lengths)
            # Of equal points the first low and the last high, which keeps both ends of a level stretch.
            kept[extreme.reduceat(np.where(reached, np.arange(count), never), starts)] = True
        return np.flatnonzero(kept)


class Curves:
    def __init__(self, world: World) -> None:
        self._world, self._proximity = world, Proximity([world.ego])
        self._curves = {name: Curve() for name in (*_MOTION, *_SAFETY, *_IMU, *_BOOKS)}
        self._motion: list[tuple[float, ...]] = []
        self._books: list[tuple[float, ...]] = []
        self._imu: list[Array] = []
        self._sums = np.zeros(len(_BOOKS))

    def __call__(self, frame: Frame) -> None:
        if (ego := frame.ego) is None:
            return
        entities, command = frame.entities, ego.command
        asked = -command.acceleration if command.gear == Gear.REVERSE else command.acceleration
        achieved = entities["speed"].item(0), entities["z"].item(0), ego.steering, entities["acceleration"].item(0)
        commanded = math.nan if command.speed is None else command.speed, command.steering, asked
        self._motion.append((frame.time, *achieved, *commanded, *self._safety()))
        if ego.books:
            self._books.append((frame.time, *ego.books[1:]))
        if frame.imu is not None and len(frame.imu):
            self._imu.append(frame.imu)
        if len(self._motion) >= _BATCH:
            self._fold()

    def content(self) -> dict[str, Any]:
        self._fold()
        return {name: curve.content() for name, curve in self._curves.items() if len(curve.times)}

    def _safety(self) -> tuple[float, ...]:
        match = self._world.match(0)
        offset = match.offset if match.lane >= 0 else math.nan
        self._proximity.forget()
        self._proximity.update(self._world)
        gap, *times = self._proximity.values().values()
        if gap is None:
            return math.nan, math.nan, math.nan, offset
        return gap, *(_LONGEST_TIME if time is None else min(time, _LONGEST_TIME) for time in times), offset

    def _fold(self) -> None:
        if self._motion:
            self._extend((*_MOTION, *_SAFETY), np.array(self._motion))
        if self._books:
            rows = np.array(self._books)
            rows[:, 1:] = self._sums + np.cumsum(rows[:, 1:], axis=0)
            self._sums = rows[-1, 1:]
            self._extend(_BOOKS, rows)
        if self._imu:
            # np.concatenate would compare the fields of each pair of tables, which takes ten times as long.
            imu = np.frombuffer(b"".join(samples.tobytes() for samples in self._imu), self._imu[0].dtype)
            self._extend(_IMU, np.column_stack([imu["time"], imu["acceleration"], imu["angular_velocity"]]))
        self._motion, self._books, self._imu = [], [], []

    def _extend(self, names: tuple[str, ...], rows: Array) -> None:
        for name, values in zip(names, rows.T[1:], strict=True):
            self._curves[name].extend(rows[:, 0] / SECOND, values)
