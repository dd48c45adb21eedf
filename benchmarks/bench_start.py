"""From start to exit of the command, beside bare Python and numba. docs/explanation/performance.md gives the method."""

import functools
import statistics
import sys
import tempfile
from pathlib import Path

from harness import COMMAND, ROOT, cost, expect, in_turn, options, spread, table

HELP = "`sim-nodes --help`"
RUN = "`sim-nodes run` of a short scenario"
TARGETS = {HELP: 0.2, RUN: 1.5}  # s
PEER = "import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x\ndouble(1.0)\n"


def main() -> None:
    runs = options(__doc__, runs=5).runs
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder, "peer.py")
        peer.write_text(PEER)
        commands: dict[str, list[object]] = {
            "Python alone": [sys.executable, "-c", ""],
            HELP: [*COMMAND, "--help"],
            "numba with one cached function": [sys.executable, peer],
            RUN: [*COMMAND, "run", ROOT / "scenarios/cut_in.xosc"],
        }
        costs = in_turn({name: functools.partial(cost, *words) for name, words in commands.items()}, runs)
    walls = {name: [one.wall for one in taken] for name, taken in costs.items()}
    rows = [[name, spread(walls[name], ".2f"), spread([one.cpu for one in costs[name]], ".2f")] for name in costs]
    table([f"Median (range) of {runs} runs", "Wall, s", "CPU, s"], rows)
    expect({f"{name} under {limit} s": statistics.median(walls[name]) < limit for name, limit in TARGETS.items()})


if __name__ == "__main__":
    main()
