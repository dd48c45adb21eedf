"""Commands with an empty cache. docs/explanation/performance.md gives the method."""

import os
import tempfile
from pathlib import Path

from harness import COMMAND, ROOT, Cost, cost, expect, options, table

from sim_nodes.testing import free_domain

DEMO = "`sim-nodes demo`"
EARLIER = "`sim-nodes warm` and `demo` of an earlier version"


def cold(checkout: Path, *commands: list[object]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        variables = [f"SIM_NODES_CACHE={folder}/cache", f"PYTHONPATH={checkout}", f"ROS_DOMAIN_ID={free_domain()}"]
        costs = [cost("env", f"--chdir={folder}", *variables, *COMMAND, *words) for words in commands]
    return Cost(sum(one.wall for one in costs), sum(one.cpu for one in costs), max(one.memory for one in costs))


def main() -> None:
    earlier = options(__doc__, earlier="").earlier  # It is the checkout of a version to compare with.
    costs = {
        DEMO: cold(ROOT, ["demo"]),
        "`sim-nodes run` of a short scenario": cold(ROOT, ["run", ROOT / "scenarios/cut_in.xosc"]),
        "`sim-nodes warm`": cold(ROOT, ["warm"]),
    }
    if earlier:
        costs[EARLIER] = cold(Path(earlier).absolute(), ["warm"], ["demo"])
    rows = [[name, f"{one.wall:.0f}", f"{one.cpu:.0f}"] for name, one in costs.items()]
    table([f"With an empty cache, on {len(os.sched_getaffinity(0))} cores", "Wall, s", "CPU, s"], rows)
    if earlier:
        expect({"the demo in half the earlier version's time": 2 * costs[DEMO].wall <= costs[EARLIER].wall})


if __name__ == "__main__":
    main()
