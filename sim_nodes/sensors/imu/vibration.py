"""Engine and road vibration: a shaking along the body's z axis that the IMU feels and the pose does not show.

It is a sum of tones, given as a velocity. The acceleration is that velocity's change over a sub-step, so it is the same
at any step, and what it integrates to stays within a millimetre or so of the pose.
"""

import math

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.sensors.imu.settings import ImuSettings

_TONE = table(omega="f8", phase="f8", velocity="f8", velocity_per_speed="f8")
_ROAD_BAND = (8.0, 80.0)  # Hz, from wheel hop to the tyres' first modes
_ROAD_TONES = 32
_ROAD_SPEED = 10.0  # m/s, at which `road_vibration` holds


def tones(settings: ImuSettings, seed: int) -> Array:
    """Every IMU of a run gets the same frequencies and phases, since they ride on one body."""
    rows = []
    if settings.engine_vibration:
        omega = math.tau * settings.engine_vibration_frequency
        rows.append((omega, 0.0, settings.engine_vibration / omega, 0.0))
    if settings.road_vibration:
        random = np.random.default_rng(stream_seed(seed, "road_vibration"))
        amplitude = settings.road_vibration * math.sqrt(2 / _ROAD_TONES) / _ROAD_SPEED
        edges = math.tau * np.geomspace(*_ROAD_BAND, _ROAD_TONES + 1)
        for omega in random.uniform(edges[:-1], edges[1:]):
            rows.append((omega, random.uniform(0, math.tau), 0.0, amplitude / omega))
    return np.array(rows, _TONE)


@kernel
def velocity(tones: Array, row: Row) -> float:
    total = 0.0
    for n in range(len(tones)):
        tone = tones[n]
        amplitude = tone.velocity + tone.velocity_per_speed * abs(row.velocity[0])
        total += amplitude * math.sin(tone.omega * (row.time / SECOND) + tone.phase)
    return total
