"""What the optimiser moves, where it starts, and the model that it stands for.

The entries of D and G differ in size by orders of magnitude, and an error of 0.001 in the curvature is half a metre
after two seconds. So each unknown counts in a unit that the logs suggest, which is also its prior's standard deviation.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.bicycle import handling
from sim_nodes.vehicle.learned.dynamics import positive_definite
from sim_nodes.vehicle.learned.logs import POSITION, TWIST
from sim_nodes.vehicle.learned.model import Function, LearnedModel, matern_features
from sim_nodes.vehicle.learned.windows import LoggedDrive

Values = dict[str, Any]
FUNCTIONS = ("damping", "gain", "potential")
# These floors for v, the angle and the push keep a dead channel from being blown up.
_LEAST_RMS = np.array([0.2, 0.05, 0.01, 1e-3, 0.02])
_LEAST_NOISE = 1e-4  # On logs without noise the level would collapse, and the filter's covariance turn singular.
_CORNERING = 80.0  # m/s² per rad of an axle's slip. Most cars are near this.
_CHANNELS = np.array([0, 0, 1, 2, 2, 3])  # x and y share one noise level, and so do v_x and v_y.


class Unknowns:
    def __init__(
        self, drive: LoggedDrive, mass: float, modulated: bool, features: int, random: np.random.Generator
    ) -> None:
        rows = np.hstack([drive.states[:, TWIST], drive.commands])[drive.training]
        rms = np.maximum(np.sqrt(np.mean(rows**2, axis=0)), _LEAST_RMS)
        speed, _, turn, angle, push = rms
        bicycle = handling(drive)
        length = bicycle[0]
        bend = turn / speed
        self._units = {
            "inertia": np.array([1, 1, 1, bend * length, bend, 1 / length]),
            "damping": np.array([1, 1, 1, bend * length / 4, bend / 4, 1 / length]),
            "gain": np.outer([0.3, 0.1, 0.1 * length], [push, speed * turn * 10]).ravel(),
            "potential": np.ones(1),
        }
        self._features = {
            name: matern_features(random, features, 2 if name == "potential" else 4) for name in FUNCTIONS
        }
        self._fixed = {
            "mass": mass,
            "origin": drive.states[drive.training, POSITION].mean(axis=0),
            "feature_scales": np.array([1, 1, 1, 1 if modulated else 0]) / rms[:4],
            "input_scales": np.array([1 / push, 0.0 if modulated else 1 / angle]),
            "limits": np.array([rows[:, :4].min(axis=0), rows[:, :4].max(axis=0)]),
            "handling": bicycle,
        }

        # The start is a plain car, with its mass half way between the axles and the same tyres on both. Row 0 of each
        # function is its level, and the other rows are its slopes.
        tyres = _CORNERING / speed
        inertia = np.log([1, 0.5, length**2 / 2]) / 2
        damping = np.zeros((5, 6))
        gain = np.zeros((5, 6))
        damping[0] = *np.log([0.02, tyres, tyres * length**2]) / 2, 0, 0, 1 / length
        gain[0, 0] = push
        if modulated:
            damping[4, 4] = -angle / length
        else:
            gain[0, 3::2] = _CORNERING * angle * np.array([1, length])
        self.start: Values = {
            "inertia": np.array([*inertia, 0, 0, 1]),
            "damping": damping / self._units["damping"],
            "gain": gain / self._units["gain"],
            "potential": np.zeros((3, 1)),
            "lags": np.log([0.1, 0.1]),
            "slowness": np.array(0.1),
            "noise": np.log([0.05, 0.05, 0.05 / length]),
            "sensor_noise": np.log(_roughness(drive)),
        }
        for name in FUNCTIONS:
            shape = features, len(self._units[name])
            self.start |= {f"{name}.mean": np.zeros(shape), f"{name}.spread": np.full(shape, -5.0)}

    def model(self, values: Values, draws: Values | None = None) -> LearnedModel:
        """Return the model with these draws of N(0, 1) for its weights, or without any the posterior's mean."""
        dtype = values["inertia"].dtype
        fields: Values = {name: jnp.asarray(value, dtype) for name, value in self._fixed.items()}
        for name in FUNCTIONS:
            unit = self._units[name].astype(dtype)
            spreads = jnp.exp(values[f"{name}.spread"])
            weights = values[f"{name}.mean"] + (spreads * draws[name] if draws else 0)
            frequencies, phases = (part.astype(dtype) for part in self._features[name])
            levels = unit * values[name]
            fields[name] = Function(levels[0], levels[1:], frequencies, phases, unit * weights, unit * spreads)
        inertia = positive_definite(values["inertia"] * self._units["inertia"].astype(dtype))
        # The limit's effect goes with 1 / rate². As a logarithm, a rate that once grew large would never come back.
        steering_rate = (10 * jnp.abs(values["slowness"]) + 1e-4) ** -0.5
        return LearnedModel(
            inertia=inertia / inertia[0, 0],  # Scaling M, D, G and V together would change no motion.
            actuators=jnp.insert(jnp.exp(values["lags"]), 1, steering_rate),
            noise=jnp.exp(values["noise"]),
            sensor_noise=_LEAST_NOISE + jnp.exp(values["sensor_noise"])[_CHANNELS],
            **fields,
        )


def divergence(values: Values) -> Any:
    """Return the KL divergence of the weights' posterior from their standard normal prior."""
    pairs = ((values[f"{name}.mean"], values[f"{name}.spread"]) for name in FUNCTIONS)
    return sum((mean**2 + jnp.exp(2 * spread) - 1 - 2 * spread).sum() / 2 for mean, spread in pairs)


def _roughness(drive: LoggedDrive) -> Array:
    """Estimate the sensors' noise from third differences, in which smooth motion all but vanishes."""
    third = np.diff(drive.states[drive.training & (drive.seen > 0)], 3, axis=0)
    each = 1.4826 * np.median(np.abs(third), axis=0) / math.sqrt(20)
    return np.array([max(*each[n == _CHANNELS], _LEAST_NOISE) for n in range(4)])
