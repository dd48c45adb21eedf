"""The IMU's filter on its own, for fast samples from elsewhere. They already hold gravity and their mounting."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.sensors.imu import lowpass
from sim_nodes.sensors.imu.errors import ImuErrors, ImuOutput
from sim_nodes.sensors.imu.lowpass import LowPass
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.sensors.sampling import slot
from sim_nodes.sensors.settings import MAIN

_FAULTS = {"gaps": "gaps", "repeats": "repeated stamps", "backwards": "backward stamps", "invalid": "unusable"}
_CYCLE = 1000 * SECOND  # This is a whole number of periods, at any rate with up to three decimals.
_SLACK = 500  # A stamp may be this many ns early, as one is that has been a float of seconds since 1970.
_GAP = 1.75  # In usual steps, this makes one lost sample a gap, and jitter none.
_LEEWAY = 1.05  # A step may be this many output periods long, so that an input at just that rate passes.
_LARGEST = 1e100  # Beyond this the filter could overflow, and would never recover.


class _Stream(Row):
    rate: float
    has_begun: int
    time: int  # It is that of the last input that was used.
    origin: int  # The grid starts here, as a float could not count nanoseconds from 1970.
    slot: int
    step: float  # It is the usual one in seconds, and 0 until one has been seen.
    fast_steps: int  # These were short enough for the output rate.
    read: int
    written: int
    gaps: int
    repeats: int
    backwards: int
    invalid: int


class Filtered(NamedTuple):
    samples: Table[ImuOutput]
    rows: Array  # Each sample fell due at this row of the input.
    steps: Array  # The input's usual step had this many seconds by then.


class ImuStream:
    def __init__(self, settings: ImuSettings, seed: int = 0) -> None:
        settings.check_for_recording()
        self._state = new_table(_Stream, 1)
        self._state["rate"] = settings.update_rate
        self._filter = lowpass.design(settings.lowpass_filter, settings.cutoff, settings.update_rate, instants=True)
        self._errors = ImuErrors(settings, seed, MAIN)

    def __call__(self, times: Array, readings: Array) -> Filtered:
        """Take stamps in ns and rows of ax, ay, az, gx, gy, gz, and return the samples that fall due."""
        out = Filtered(new_table(ImuOutput, len(times)), np.empty(len(times), np.int64), np.empty(len(times)))
        count = _run(self._state, self._filter, times, readings, out)
        self._errors.add_to(out.samples[:count])
        return Filtered(out.samples[:count], out.rows[:count], out.steps[:count])

    @property
    def faults(self) -> int:
        return sum(self._state[name].item() for name in _FAULTS)

    @property
    def input_rate(self) -> float:
        """The rate of the last few dozen inputs, in Hz. It is 0 until two have differed in time."""
        step = self._state["step"].item()
        return 1 / step if step else 0.0

    def check_whole(self, source: str) -> None:
        """Refuse a finished recording that gave no output, or that was mostly slower than the output."""
        state = self._state[0]
        steps = state["read"] - state["repeats"] - state["backwards"] - state["invalid"] - 1
        if not state["written"] or (steps < 1 and state["read"] > 1):
            raise UnreadableFileError(f"{source}: too few usable samples ({self.summary()})")
        if 2 * state["fast_steps"] < steps:
            raise InvalidSettingError(
                f"--rate: got {state['rate']:g} Hz; {source} has only about {self.input_rate:.3g} Hz. "
                "Lower the rate, or if its times are not seconds, name their unit, as in 'time [ms]'"
            )

    def summary(self) -> str:
        state = self._state[0]
        faults = ", ".join(f"{words}: {state[name]}" for name, words in _FAULTS.items())
        return f"{state['read']} samples in, {state['written']} out; {faults}"


@kernel
def _run(streams: Table[_Stream], filters: Table[LowPass], times: Array, readings: Array, out: Filtered) -> int:
    stream = streams[0]
    state = filters[0]
    count = 0
    for n in range(len(times)):
        r = readings[n]
        if not _admit(stream, state, times[n], (r[0], r[1], r[2], r[3], r[4], r[5])):
            continue
        reached = slot(times[n] - stream.origin + _SLACK, stream.rate)
        if reached > stream.slot:
            sample = out.samples[count]
            lowpass.take(state, sample.acceleration, sample.angular_velocity)
            sample.time = times[n]
            out.rows[count] = n
            out.steps[count] = stream.step
            stream.slot = reached
            count += 1
    stream.read += len(times)
    stream.written += count
    return count


@kernel
def _admit(stream: _Stream, state: LowPass, time: int, reading: lowpass.Reading) -> bool:
    """Filter one input, unless it cannot be used."""
    for value in reading:
        if not abs(value) < _LARGEST:
            stream.invalid += 1
            return False
    dt = (time - stream.time) / SECOND
    if stream.has_begun and dt > 0:
        _note_step(stream, dt)
        lowpass.update(state, reading, dt)
    else:
        if stream.has_begun:
            if dt == 0:
                stream.repeats += 1
            else:
                stream.backwards += 1
            if -dt * stream.rate <= 1:  # To restart for a straggler would let an unfiltered sample through.
                return False
        lowpass.restart(state, reading)
        stream.has_begun = 1
        stream.origin = time - time % _CYCLE
        stream.slot = slot(time - stream.origin - _SLACK, stream.rate)
    stream.time = time
    return True


@kernel
def _note_step(stream: _Stream, dt: float) -> None:
    if 0 < _GAP * stream.step < dt:
        stream.gaps += 1
    stream.step += (min(dt, 2 * stream.step) - stream.step) / 32 if stream.step else dt
    if dt * stream.rate <= _LEEWAY:
        stream.fast_steps += 1
