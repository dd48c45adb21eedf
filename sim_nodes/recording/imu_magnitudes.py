"""Whether a log's magnitudes can be in its units. Shares of the whole log decide, so a shock or a glitch does not."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.csv_columns import Column
from sim_nodes.core.errors import UnusableLogError
from sim_nodes.core.tables import Array

# Gravity alone is 1 in g. Noise with no gravity in it never has both its quartiles in so narrow a band, in m/s².
_NEAR_ONE = 0.75, 1.3
_MOST_FORCE = 30.0  # m/s². No vehicle holds 3 g for half of a log.
_MOST_SPIN = 15.0  # rad/s. No vehicle or hand turns at 860°/s for a twentieth of a log.
_LEAST_STEP = 20_000  # ns. The fastest IMUs sample at 32 kHz.


class Magnitudes:
    """Counts as the samples stream past, and judges at the end."""

    def __init__(self, source: Path, columns: Sequence[Column]) -> None:
        self._source = source
        self._counts = Counter[str]()
        # A unit is taken at the user's word if it is the SI one, so that a centrifuge's log can be read too.
        self._vouched = {column.name for column in columns if column.factor(column.given_unit) == 1}

    def add(self, times: Array, readings: Array) -> None:
        with np.errstate(over="ignore"):
            force = np.sqrt(np.einsum("ij,ij->i", readings[:, :3], readings[:, :3]))
            spin = np.sqrt(np.einsum("ij,ij->i", readings[:, 3:], readings[:, 3:]))
        steps = np.diff(times)
        tests = {
            "samples": ~np.isnan(force),
            "below one": force < _NEAR_ONE[0],
            "above one": force > _NEAR_ONE[1],
            "strong": force > _MOST_FORCE,
            "spinning": spin > _MOST_SPIN,
        }
        self._counts.update({name: int(np.count_nonzero(passed)) for name, passed in tests.items()})
        # Drivers that stamp on arrival give bursts of short steps, so it is the mean step that tells.
        self._counts.update(steps=int(np.count_nonzero(steps > 0)), span=int(steps[steps > 0].sum(dtype=float)))

    def check(self) -> None:
        counts = self._counts
        samples = counts["samples"]
        if counts["span"] < _LEAST_STEP * counts["steps"]:
            step = counts["span"] / counts["steps"]
            self._refuse(["time"], f"the samples are {step:.3g} ns apart, which is too fast for an IMU", "us")
        if 4 * max(counts["below one"], counts["above one"]) < samples:
            self._refuse(["ax", "ay", "az"], "the acceleration stays near 1 m/s², where gravity alone is 9.8", "g")
        if 2 * counts["strong"] > samples:
            self._refuse(["ax", "ay", "az"], f"the acceleration is mostly above {_MOST_FORCE:g} m/s²", "mg")
        if 20 * counts["spinning"] > samples:
            self._refuse(["gx", "gy", "gz"], f"the angular velocity is often above {_MOST_SPIN:g} rad/s", "deg/s")

    def _refuse(self, names: list[str], finding: str, likely_unit: str) -> None:
        if not self._vouched.issuperset(names):
            example = ",".join(f"{name}=[{likely_unit}]" for name in names)
            raise UnusableLogError(
                f"{self._source}: {finding}, so the unit must be another. "
                f"Name the true one in the header, or as in --columns '{example}'"
            )
