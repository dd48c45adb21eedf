"""Engine and road vibration: a shaking along the body's z axis that the IMU feels and the pose does not show.

It is a sum of tones, given as a velocity. The acceleration is that velocity's change over a sub-step, so it is the same
at any step, and what it integrates to stays within a millimetre or so of the pose.
"""

import math

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.vehicle.motion import Motion

_ROAD_BAND = (8.0, 80.0)  # In Hz, this runs from wheel hop to the tyres' first modes.
_ROAD_TONES = 32
_ROAD_SPEED = 10.0  # `road_vibration` holds at this speed, in m/s.


class Tone(Row):
    omega: float
    phase: float
    velocity: float
    velocity_per_speed: float


def tones(settings: ImuSettings, seed: int) -> Table[Tone]:
    """Every IMU of a run gets the same frequencies and phases, since they ride on one body."""
    engine = new_table(Tone, 1 if settings.engine_vibration else 0)
    engine["omega"] = math.tau * settings.engine_vibration_frequency
    engine["velocity"] = settings.engine_vibration / engine["omega"]
    road = new_table(Tone, _ROAD_TONES if settings.road_vibration else 0)
    if settings.road_vibration:
        random = np.random.default_rng(stream_seed(seed, "road_vibration"))
        edges = math.tau * np.geomspace(*_ROAD_BAND, _ROAD_TONES + 1)
        road["omega"] = random.uniform(edges[:-1], edges[1:])
        road["phase"] = random.uniform(0, math.tau, _ROAD_TONES)
        amplitude = settings.road_vibration * math.sqrt(2 / _ROAD_TONES) / _ROAD_SPEED
        road["velocity_per_speed"] = amplitude / road["omega"]
    both = new_table(Tone, len(engine) + len(road))
    both[: len(engine)] = engine
    both[len(engine) :] = road
    return both


@kernel
def velocity(tones: Table[Tone], row: Motion) -> float:
    total = 0.0
    for n in range(len(tones)):
        tone = tones[n]
        amplitude = tone.velocity + tone.velocity_per_speed * abs(row.velocity[0])
        total += amplitude * math.sin(tone.omega * (row.time / SECOND) + tone.phase)
    return total
