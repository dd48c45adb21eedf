"""Roads and manoeuvres for the plants' tests. `pytest -rP` shows the figures that they measure."""

import math
from types import SimpleNamespace

import numpy as np
from scipy.ndimage import spline_filter

from sim_nodes.plant import FourWheelState, load_parameters
from sim_nodes.road.surface import CELL, ground_at
from sim_nodes.vehicle.road_contact import flat_surface

HUMVEE = load_parameters("humvee")
SEDAN = load_parameters("sedan")
NO_RESISTANCE = {"drag": 0.0, "rolling_resistance": 0.0}
IDEAL_ACTUATORS = {"steering_lag": 0.0, "drive_lag": 0.0, "steering_rate": 0.0}


class Landscape:
    """As much of a road map as the plants and the twin read."""

    def __init__(self, surface):
        self.tables = SimpleNamespace(surface=surface)
        self.description = SimpleNamespace(lanes=())

    def ground(self, x, y):
        return ground_at(self.tables.surface, float(x), float(y), 0.0)


def landscape(height):
    """Return a map without lanes, 600 m square, whose surface passes through `height` at every node."""
    nodes = CELL * np.arange(-150, 151)
    coefficients = spline_filter(height(*np.meshgrid(nodes, nodes, indexing="ij")))
    unused = np.zeros((1, 4, 4))  # A surface without patches would count as level.
    surface = flat_surface()._replace(patches=unused, terrain=coefficients, terrain_frame=np.array([-150.0, -150.0, 1]))
    return Landscape(surface)


HILLS = landscape(lambda x, y: 3 * np.sin(x / 25) + 2 * np.cos(y / 30) + 0.02 * y)


def swerve(seconds, h, hold=None, lead=0.0):
    """Return the steering and acceleration of each step: sampled `lead` steps after its start, or every `hold` s."""
    t = (np.arange(round(seconds / h)) + lead) * h
    t = np.floor(t / hold + 1e-9) * hold if hold else t
    return 0.3 * np.sin(1.4 * math.pi * t), 1.5 * np.sin(2 * math.pi * t / 3)


def constant(value, seconds, h):
    return np.full(round(seconds / h), value)


def row(states, n=-1):
    return type(states)._make(float(field[n]) for field in states)


def booked(b):
    return b.supplied + b.external - b.brake - b.dissipated - b.numerical + b.terrain + b.limiter + b.override


def random_four_wheel_state(rng, road, shake=1.0):
    """Return a car thrown about above the road, often with a wheel in the air."""
    x, y, heading = rng.uniform(-1, 1, 3) * (100, 100, 3)
    g = road.ground(x, y)
    cos = math.cos(heading)
    sin = math.sin(heading)
    resting = np.array([g.z, g.y * cos - g.x * sin, -g.x * cos - g.y * sin])
    tilt = resting + shake * rng.uniform(-1, 1, 3) * (0.15, 0.1, 0.08)
    twist = rng.uniform(-8, 30), *(shake * rng.uniform(-1, 1, 5) * (4, 1, 1, 1, 0.5))
    return FourWheelState(x, y, heading, *tilt, *twist, rng.uniform(-0.6, 0.6), rng.uniform(-8, 3))


def error(a, b):
    """Return the largest |a - b| / max(1, |a|, |b|)."""
    a = np.asarray(a, float)
    b = np.asarray(b, float)
    assert a.shape == b.shape
    return float(np.max(np.abs(a - b) / np.maximum(1, np.maximum(np.abs(a), np.abs(b)))))


def measured(what, value):
    print(f"measured {what}: {np.array2string(np.asarray(value), formatter={'float_kind': '{:.5g}'.format})}")
    return value
