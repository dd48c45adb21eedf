"""The ego's signals over time, as Rerun's series."""

from typing import NamedTuple

import numpy as np
import rerun

from sim_nodes.core.tables import Array
from sim_nodes.recording.view.records import IMU_SAMPLE, Controls, Moment

TIMELINE = "time"
_BLUE = (86, 180, 233)
_GREY = (150, 150, 150)
_AXES = {"x": (230, 110, 90), "y": (110, 200, 120), "z": _BLUE}
_TOLD = {"actual": _BLUE, "command": _GREY}
_BATCH = 1000  # A file gets the points of this many moments at once.


class Plot(NamedTuple):
    name: str
    title: str
    series: dict[str, tuple[int, int, int]]  # Each has its colour.

    @property
    def path(self) -> str:
        return f"plots/{self.name}"


SPEED = Plot("speed", "Speed (m/s)", _TOLD)
ACCELERATION = Plot("acceleration", "Acceleration (m/s²)", _TOLD)
STEERING = Plot("steering", "Tyre angle (rad)", _TOLD)
ACCELEROMETER = Plot("accelerometer", "Accelerometer (m/s²)", _AXES)
GYROSCOPE = Plot("gyroscope", "Gyroscope (rad/s)", _AXES)


class _Point(NamedTuple):
    time: int
    speed: float
    acceleration: float
    controls: Controls


class Plots:
    """Points are gathered until `flush`, since Rerun takes a column far faster than its values one by one."""

    def __init__(self, recording: rerun.RecordingStream) -> None:
        self._recording = recording
        self._points: list[_Point] = []
        self._imu = bytearray()
        for plot in (SPEED, ACCELERATION, STEERING, ACCELEROMETER, GYROSCOPE):
            for name, colour in plot.series.items():
                recording.log(f"{plot.path}/{name}", rerun.SeriesLines(colors=colour, names=name), static=True)

    def add(self, moment: Moment) -> None:
        if moment.controls:
            ego = moment.entities[moment.ego_row]
            self._points.append(_Point(moment.time, float(ego["speed"]), float(ego["acceleration"]), moment.controls))
            self._imu += moment.imu
        if len(self._points) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        if not self._points:
            return
        times, speeds, accelerations, controls = map(np.array, zip(*self._points, strict=True))
        told = dict(zip(Controls._fields, controls.T, strict=True))
        imu = np.frombuffer(self._imu, IMU_SAMPLE)
        self._points = []
        self._imu = bytearray()
        self._send(SPEED, times, speeds, told["speed_command"])
        self._send(ACCELERATION, times, accelerations, told["acceleration_command"])
        self._send(STEERING, times, told["steering"], told["steering_command"])
        self._send(ACCELEROMETER, imu["time"], *imu["acceleration"].T)
        self._send(GYROSCOPE, imu["time"], *imu["angular_velocity"].T)

    def _send(self, plot: Plot, times: Array, *columns: Array) -> None:
        for name, values in zip(plot.series, columns, strict=True):
            known = np.isfinite(values)
            if known.any():
                index = rerun.TimeColumn(TIMELINE, duration=times[known].astype("timedelta64[ns]"))
                scalars = rerun.Scalars.columns(scalars=values[known])
                self._recording.send_columns(f"{plot.path}/{name}", [index], scalars)
