"""An IMU's samples in CSV: our own format, and the exports of ROS's tools, Kalibr and EuRoC."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sim_nodes.core.clock import SECOND
from sim_nodes.core.csv_columns import TIME, Column, key, name_and_unit
from sim_nodes.core.csv_reading import read_chunks
from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.files import OutputFile
from sim_nodes.core.tables import Array

_FORCE = {"m/s²": 1, "m/s/s": 1, "m s^-2": 1, "g": 9.80665, "mg": 9.80665e-3}
_SPIN = {"rad/s": 1, "rad s^-1": 1, "deg/s": math.pi / 180, "°/s": math.pi / 180, "dps": math.pi / 180}
# The last two prefixes of each are Kalibr's and EuRoC's.
_FORCE_PREFIXES = ("acc_", "accel_", "linear_acceleration.", "alpha_", "a_RS_S_")
_SPIN_PREFIXES = ("gyr_", "gyro_", "angular_velocity.", "w", "omega_", "w_RS_S_")
_READINGS = [
    *(Column(f"a{axis}", tuple(prefix + axis for prefix in _FORCE_PREFIXES), _FORCE, finite=False) for axis in "xyz"),
    *(Column(f"g{axis}", tuple(prefix + axis for prefix in _SPIN_PREFIXES), _SPIN, finite=False) for axis in "xyz"),
]
COLUMNS = (TIME, *_READINGS)

_FIELDS = {"a": "linear_acceleration", "g": "angular_velocity"}
_FIRST_FIELD = re.compile(r"(.*)linear_acceleration([./])x")
_NANOSECONDS = Column("nanosec", finite=False)
_ROSTOPIC = "field."  # `rostopic echo -p` puts this before each field, and gives times in nanoseconds.


def read_csv(
    path: Path, columns: Sequence[Column], topic: str, warn: Callable[[str], None]
) -> Iterator[tuple[Array, Array]]:
    """Yield stamps in ns and rows of ax, ay, az, gx, gy, gz. `columns` is `COLUMNS`, as the user has mapped them."""
    layout = _Layout(path, columns, topic)
    for chunk in read_chunks(path, layout, warn):
        times = chunk.nanoseconds
        readings = np.column_stack([chunk[column.name] for column in _READINGS])
        if layout.is_of_messages:
            # PlotJuggler gives the messages of other topics rows of their own, where the IMU's cells are empty.
            is_ours = ~np.isnan(readings).all(axis=1)
            fraction = chunk.columns.get(_NANOSECONDS.name, np.zeros(len(chunk)))
            has_stamp = ~np.isnan(chunk[TIME.name]) & (np.abs(fraction) < SECOND)
            readings[~has_stamp] = math.nan  # The filter counts such a sample as unusable.
            times = (times + np.where(has_stamp, fraction, 0).astype(np.int64))[is_ours]
            readings = readings[is_ours]
        yield times, readings


class _Layout:
    """Chooses the columns by the tool that wrote the header. What the user has mapped stays as it is."""

    def __init__(self, path: Path, columns: Sequence[Column], topic: str) -> None:
        self._path = path
        self._columns = columns
        self._topic = topic.strip("/")
        self.is_of_messages = False

    def __call__(self, header: Sequence[str]) -> Sequence[Column]:
        names = [name_and_unit(cell)[0] for cell in header]
        time, *readings = self._columns
        message = self._message(names)
        self.is_of_messages = message is not None
        if message is not None:
            return self._fields(names, *message)
        if {"timestamp", "omegax", "alphax"} <= set(map(key, names)):  # Kalibr counts nanoseconds.
            time = dataclasses.replace(time, default_unit="ns")
        return [time, *readings]

    def _message(self, names: Sequence[str]) -> tuple[str, str] | None:
        """Return what comes before the fields of a flattened sensor_msgs/Imu, and what joins their parts."""
        found = [(match[1], match[2]) for match in map(_FIRST_FIELD.fullmatch, names) if match]
        found = [(start, joint) for start, joint in found if f"{start}angular_velocity{joint}x" in names]
        if self._columns[1].heading:
            return next((message for message in found if self._columns[1].heading.startswith(message[0])), None)
        topics = {start.strip("./"): (start, joint) for start, joint in found}
        if self._topic in topics:
            return topics[self._topic]
        listed = ", ".join(f"/{topic}" for topic in topics)
        if self._topic and any(start.startswith("/") for start, _ in found):
            raise InvalidSettingError(f"{self._path} has no IMU topic '/{self._topic}'; it has {listed}")
        if len(topics) > 1:
            raise InvalidSettingError(f"{self._path} has the IMU topics {listed}; choose one with --topic")
        return found[0] if found else None

    def _fields(self, names: Sequence[str], start: str, joint: str) -> list[Column]:
        time, *readings = self._columns
        columns = []
        for column in readings:
            heading = column.heading or f"{start}{_FIELDS[column.name[0]]}{joint}{column.name[1]}"
            columns.append(dataclasses.replace(column, heading=heading))
        # As in a bag, the message's own stamp outranks the time at which it was received.
        stamp = f"{start}header{joint}stamp"
        fractions = [name for name in (f"{stamp}{joint}nanosec", f"{stamp}{joint}nsec") if name in names]
        if not time.heading and stamp in names:
            time = dataclasses.replace(time, heading=stamp, finite=False)
        elif not time.heading and fractions:
            time = dataclasses.replace(time, heading=f"{stamp}{joint}sec", finite=False)
            columns.append(dataclasses.replace(_NANOSECONDS, heading=fractions[0]))
        if start == _ROSTOPIC:
            time = dataclasses.replace(time, default_unit="ns")
        return [time, *columns]


def write_csv(path: Path, batches: Iterable[Array]) -> None:
    file = OutputFile(path)
    try:
        file.write(",".join(column.name for column in COLUMNS).encode() + b"\n")
        for samples in batches:
            file.write(_rows(samples))
    except BaseException:
        file.discard()
        raise
    file.commit()


def _rows(samples: Array) -> bytes:
    readings = np.hstack([samples["acceleration"], samples["angular_velocity"]])
    rows = pc.binary_join_element_wise(_seconds(samples["time"]), *map(_reprs, readings.T), ",")
    return "\n".join([*rows.to_pylist(), ""]).encode()


def _seconds(nanoseconds: Array) -> Any:
    """Return the times as text. A float would round a time since 1970."""
    whole, part = np.divmod(np.abs(nanoseconds), SECOND)
    sign = pc.if_else(nanoseconds < 0, "-", "")
    decimals = pc.ascii_lpad(pa.array(part).cast(pa.string()), 9, "0")
    decimals = pc.ascii_rpad(pc.ascii_rtrim(decimals, "0"), 1, "0")
    return pc.binary_join_element_wise(sign, pa.array(whole).cast(pa.string()), ".", decimals, "")


def _reprs(values: Array) -> Any:
    """Return what `repr` would. Arrow finds the same digits faster, but spells whole numbers and exponents its way."""
    is_usual = (np.abs(values) >= 1e-4) & (np.abs(values) < 1e9) & (values != np.rint(values))
    others = pa.array(map(repr, values[~is_usual].tolist()), pa.string())
    return pc.replace_with_mask(pa.array(values).cast(pa.string()), ~is_usual, others)
