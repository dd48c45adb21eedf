"""A learned plant as JSON: numbers and nothing else, which read back exactly."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.files import read_bytes
from sim_nodes.core.tables import Array
from sim_nodes.vehicle.learned.model import Function, LearnedModel

FORMAT = "sim_nodes learned plant"
VERSION = 1
_FUNCTIONS = {"damping": (4, 6), "gain": (4, 6), "potential": (2, 1)}  # Each has this many inputs and outputs.
_SHAPES = {
    "mass": (),
    "inertia": (3, 3),
    "origin": (2,),
    "feature_scales": (4,),
    "input_scales": (2,),
    "limits": (2, 4),
    "actuators": (3,),
    "noise": (3,),
    "sensor_noise": (6,),
    "handling": (2,),
}


def encoded(model: LearnedModel) -> bytes:
    """Return the file's content, with a line for each entry."""
    entries: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    entries |= {name: np.asarray(getattr(model, name)).tolist() for name in _SHAPES}
    for name in _FUNCTIONS:
        entries |= {f"{name}.{key}": part.tolist() for key, part in getattr(model, name)._asdict().items()}
    lines = (f' "{name}": {json.dumps(value, allow_nan=False)}' for name, value in entries.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def load_model(path: Path) -> LearnedModel:
    try:
        entries = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise UnreadableFileError(f"{path}: not JSON, or cut short ({error})") from error
    if not isinstance(entries, dict) or entries.get("format") != FORMAT:
        raise UnreadableFileError(f"{path}: not a model that `sim-nodes plant fit` wrote")
    if entries.get("version") != VERSION:
        raise UnreadableFileError(f"{path}: version {entries.get('version')!r:.20}; this release reads {VERSION} only")
    try:
        fields: dict[str, Any] = {name: _function(entries, name, *sizes) for name, sizes in _FUNCTIONS.items()}
        fields |= {name: _array(entries, name, shape) for name, shape in _SHAPES.items()}
        model = LearnedModel(**fields)
        _check_physics(model)
    except ValueError as error:
        raise UnreadableFileError(f"{path}: {error}") from error
    return model._replace(mass=float(model.mass))


def _function(entries: dict[str, Any], name: str, inputs: int, outputs: int) -> Function:
    phases = entries.get(f"{name}.phases")
    n = max(len(phases), 1) if isinstance(phases, list) else 1
    shapes = Function((outputs,), (inputs, outputs), (n, inputs), (n,), (n, outputs), (n, outputs))
    return Function(**{key: _array(entries, f"{name}.{key}", shape) for key, shape in shapes._asdict().items()})


def _array(entries: dict[str, Any], name: str, shape: tuple[int, ...]) -> Array:
    if name not in entries:
        raise ValueError(f"'{name}' is missing")
    try:
        values = np.array(entries[name], float)
    except (TypeError, ValueError, OverflowError):
        values = np.array(np.nan)
    if values.shape != shape or not np.isfinite(values).all():
        wanted = f"{' by '.join(map(str, shape))} finite numbers" if shape else "a finite number"
        raise ValueError(f"'{name}' is {entries[name]!r:.40}; expected {wanted}")
    return values


def _check_physics(m: LearnedModel) -> None:
    for name, positive in (("mass", m.mass), ("actuators", m.actuators), ("handling", m.handling[0])):
        if (positive <= 0).any():
            raise ValueError(f"'{name}' is {getattr(m, name).tolist()}; expected more than 0")
    if not np.allclose(m.inertia, m.inertia.T, rtol=1e-14, atol=0) or np.linalg.eigvalsh(m.inertia)[0] <= 0:
        raise ValueError("'inertia' is not symmetric and positive definite, so some motion would have no energy")
    if (m.limits[0] > m.limits[1]).any():
        raise ValueError("'limits' has a least value above the greatest")
