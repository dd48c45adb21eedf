"""The runs that a search needs to find a rare failure. docs/explanation/performance.md gives the method."""

import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import COMMAND, expect, options, spread, support, table

searches = support("searches")

BUDGET = 300
TARGET = 3
_DOUBT = 0.05  # The simulator and the closed form may differ in their verdicts this near to the boundary.


def runs_to_fail(path: Path, ranges: Mapping[str, object], gap_of: Callable[..., float], seed: int) -> float:
    """Return how many runs the command does up to and with its first failure."""
    flags = [*searches.vary(ranges), *searches.FLAGS, f"--seed={seed}", f"--budget={BUDGET}", "--json"]
    command = [*COMMAND, "search", path, *flags, "--results=/dev/null"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            for count, row in enumerate(map(json.loads, process.stdout or ()), 1):
                gap = gap_of(**searches.values_of(row))
                if abs(gap) > _DOUBT and row["verdict"] != ("success" if gap > 0 else "failure"):
                    sys.exit(f"the closed form gives {gap}, and the simulator {row}")
                if row["verdict"] == "failure":
                    return count
        finally:
            process.terminate()
    if process.returncode > 0:
        sys.exit(f"status {process.returncode} from: {' '.join(map(str, command))}")
    return math.inf


def main() -> None:
    seeds = options(__doc__, seeds=10).seeds
    cases = {
        "Braking": (searches.braking, searches.BRAKING, searches.braking_gap),
        "Crossing": (searches.crossing, searches.CROSSING, searches.crossing_gap),
    }
    rows = []
    targets = {}
    for name, (write, ranges, gap_of) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder))
            counts = [runs_to_fail(path, ranges, gap_of, seed) for seed in range(seeds)]
        share = searches.failing_share(gap_of, ranges)
        at_random = math.ceil(math.log(0.5) / math.log1p(-share))
        gain = at_random / statistics.median(counts)
        rows.append([name, f"{100 * share:.2f}", spread(counts), at_random, f"{gain:.1f}"])
        targets[f"{name}: under 1 % fails"] = share < 0.01
        targets[f"{name}: a third of the runs of random sampling"] = gain >= TARGET
    table(["Scenario", "Volume that fails, %", "Runs of a search", "Runs at random", "Times fewer"], rows)
    expect(targets)


if __name__ == "__main__":
    main()
