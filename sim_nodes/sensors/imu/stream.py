"""The IMU's filter on its own, for fast samples from elsewhere. They already hold gravity and their mounting."""

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array
from sim_nodes.sensors.imu import lowpass
from sim_nodes.sensors.imu.errors import IMU_SAMPLE, ImuErrors
from sim_nodes.sensors.imu.settings import MAIN_IMU, ImuSettings

_STREAM = table(
    rate="f8",
    begun="i8",
    time="i8",  # of the last input that was used
    origin="i8",  # of the grid; a float could not count nanoseconds from 1970
    slot="i8",
    step="f8",  # the usual one, in seconds; 0 until one has been seen
    fast="i8",  # steps that were short enough for the output rate
    read="i8",
    written="i8",
    gaps="i8",
    repeats="i8",
    backwards="i8",
    invalid="i8",
)
_FAULTS = {"gaps": "gaps", "repeats": "repeated stamps", "backwards": "backward stamps", "invalid": "unusable"}
_CYCLE = 1000 * SECOND  # a whole number of periods, at any rate with up to three decimals
_SLACK = 500  # ns by which a stamp may be early, as one is that has been a float of seconds since 1970
_GAP = 1.75  # usual steps: one lost sample is a gap, and jitter is not
_LEEWAY = 1.05  # of a step over the output period, so that an input at just that rate passes
_LARGEST = 1e100  # beyond it the filter could overflow, and would never recover


class ImuStream:
    def __init__(self, settings: ImuSettings, seed: int = 0) -> None:
        settings.check_for_recording()
        self._state = np.zeros(1, _STREAM)
        self._state["rate"] = settings.update_rate
        self._filter = lowpass.design(settings.lowpass_filter, settings.cutoff, instants=True)
        self._errors = ImuErrors(settings, seed, MAIN_IMU)

    def __call__(self, times: Array, readings: Array) -> tuple[Array, Array, Array]:
        """Take stamps in ns and rows of ax, ay, az, gx, gy, gz.

        Return the samples that fall due, the row at which each did, and the input's usual step in seconds by then.
        """
        samples, rows, steps = np.zeros(len(times), IMU_SAMPLE), np.empty(len(times), np.int64), np.empty(len(times))
        count = _run(self._state, self._filter, times, readings, (samples, rows, steps))
        self._errors.add_to(samples[:count])
        return samples[:count], rows[:count], steps[:count]

    @property
    def faults(self) -> int:
        return sum(self._state[name].item() for name in _FAULTS)

    @property
    def input_rate(self) -> float:
        """Of the last few dozen inputs, in Hz; 0 until two have differed in time."""
        step = self._state["step"].item()
        return 1 / step if step else 0.0

    def check_whole(self, source: str) -> None:
        """Refuse a finished recording that gave no output, or that was mostly slower than the output."""
        state = self._state[0]
        steps = state["read"] - state["repeats"] - state["backwards"] - state["invalid"] - 1
        if not state["written"] or (steps < 1 and state["read"] > 1):
            raise UnreadableFileError(f"{source}: too few usable samples ({self.summary()})")
        if 2 * state["fast"] < steps:
            raise InvalidSettingError(
                f"--rate: got {state['rate']:g} Hz; {source} has only about {self.input_rate:.3g} Hz. "
                "Lower the rate, or if its times are not seconds, name their unit, as in 'time [ms]'"
            )

    def summary(self) -> str:
        state = self._state[0]
        faults = ", ".join(f"{words}: {state[name]}" for name, words in _FAULTS.items())
        return f"{state['read']} samples in, {state['written']} out; {faults}"


@kernel
def _run(streams: Array, filters: Array, times: Array, readings: Array, out: tuple[Array, Array, Array]) -> int:
    (samples, rows, steps), stream, state, count = out, streams[0], filters[0], 0
    for n in range(len(times)):
        r = readings[n]
        if _admit(stream, state, times[n], (r[0], r[1], r[2], r[3], r[4], r[5])):
            slot = lowpass.slot(times[n] - stream.origin + _SLACK, stream.rate)
            if slot > stream.slot:
                lowpass.take(state, samples[count].acceleration, samples[count].angular_velocity)
                samples[count].time, rows[count], steps[count] = times[n], n, stream.step
                stream.slot, count = slot, count + 1
    stream.read += len(times)
    stream.written += count
    return count


@kernel
def _admit(stream: Row, state: Row, time: int, reading: lowpass.Reading) -> bool:
    """Filter one input, unless it cannot be used."""
    for value in reading:
        if not abs(value) < _LARGEST:
            stream.invalid += 1
            return False
    dt = (time - stream.time) / SECOND
    if stream.begun and dt > 0:
        stream.gaps += 0 < _GAP * stream.step < dt
        stream.step += (min(dt, 2 * stream.step) - stream.step) / 32 if stream.step else dt
        stream.fast += dt * stream.rate <= _LEEWAY
        lowpass.update(state, reading, dt)
    else:
        if stream.begun:
            stream.repeats += dt == 0
            stream.backwards += dt < 0
            if -dt * stream.rate <= 1:  # a straggler; to restart for it would let an unfiltered sample through
                return False
        lowpass.restart(state, reading)
        stream.begun, stream.origin = 1, time - time % _CYCLE
        stream.slot = lowpass.slot(time - stream.origin - _SLACK, stream.rate)
    stream.time = time
    return True
