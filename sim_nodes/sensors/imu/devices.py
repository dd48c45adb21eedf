"""The noise of real IMUs, as settings: from datasheets, or from Kalibr's imu.yaml. See docs/reference/sensors.md."""

import math
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.yaml_reading import read_yaml

TRIADS = ("accelerometer", "gyroscope")

_G = 9.80665
_MICRO_G = 1e-6 * _G
_DEGREE = math.pi / 180
_DEGREE_AN_HOUR = _DEGREE / 3600
_CORRELATION_TIME = 100.0  # In s, this is our choice, as datasheets give none.
_KALIBR = tuple(f"{triad}_{term}" for triad in TRIADS for term in ("noise_density", "random_walk"))


class Triad(NamedTuple):
    """The errors of three accelerometers or three gyroscopes. Each is the setting of that name, less its prefix."""

    noise_density: float = 0.0
    random_walk: float = 0.0
    bias_correlation_time: float = 0.0
    turn_on_bias: float = 0.0
    scale_error: float = 0.0
    misalignment: float = 0.0
    range: float = 0.0
    bits: int = 0


def _triad(density: float, stability: float, range: float, **more: float) -> Triad:
    """Bias stability is the plateau of the Allan deviation, which for a Gauss-Markov bias is 0.437 sigma sqrt(tau)."""
    sigma = stability / (0.437 * math.sqrt(_CORRELATION_TIME))
    return Triad(density, sigma, _CORRELATION_TIME, range=range)._replace(**more)  # type: ignore[arg-type]


PRESETS = {
    "none": (Triad(), Triad()),
    "bmi088": (
        _triad(175 * _MICRO_G, 0.0, 24 * _G, turn_on_bias=0.02 * _G, bits=16),
        _triad(0.014 * _DEGREE, 2 * _DEGREE_AN_HOUR, 2000 * _DEGREE, turn_on_bias=_DEGREE, bits=16),
    ),
    "adis16470": (
        _triad(100 * _MICRO_G, 13 * _MICRO_G, 40 * _G),
        _triad(0.008 * _DEGREE, 8 * _DEGREE_AN_HOUR, 2000 * _DEGREE),
    ),
    "adis16495": (
        _triad(17 * _MICRO_G, 3.2 * _MICRO_G, 8 * _G, misalignment=0.05 * _DEGREE),
        _triad(0.0015 * _DEGREE, 0.8 * _DEGREE_AN_HOUR, 125 * _DEGREE, misalignment=0.05 * _DEGREE),
    ),
    "mti630": (
        _triad(60 * _MICRO_G, 15 * _MICRO_G, 10 * _G),
        _triad(0.007 * _DEGREE, 8 * _DEGREE_AN_HOUR, 2000 * _DEGREE),
    ),
}


def preset(name: str) -> dict[str, object]:
    pairs = zip(TRIADS, PRESETS[name], strict=True)
    return {f"{prefix}_{term}": value for prefix, triad in pairs for term, value in triad._asdict().items()}


def read_kalibr(path: Path) -> dict[str, object]:
    """Read the file that Kalibr takes, or the one that it writes, which has the same keys below `imu0`."""
    document = read_yaml(path)
    entries = document.get("imu0", document) if isinstance(document, dict) else None
    if missing := [key for key in _KALIBR if not isinstance(entries, dict) or entries.get(key) is None]:
        raise UnreadableFileError(f"{path}: not Kalibr's imu.yaml; it lacks {', '.join(missing)}")
    assert isinstance(entries, dict)
    walks = {f"{triad}_bias_correlation_time": 0.0 for triad in TRIADS}  # Kalibr's biases never settle.
    return walks | {key: entries[key] for key in (*_KALIBR, "update_rate") if key in entries}
