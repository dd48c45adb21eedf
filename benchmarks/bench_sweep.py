"""One sweep with one job, two jobs and Dask, beside a bare loop. docs/explanation/performance.md gives the method."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import COMMAND, ROOT, cost, expect, options, support, table

sweeps = support("sweeps")

TARGET = 1.7
ONE = "`--jobs 1`"
TWO = "`--jobs 2`"
DASK = "`--scheduler`, two workers"
SWEEP = """<OpenSCENARIO><ParameterValueDistribution>
<ScenarioFile filepath="$(find-pkg-share sim_nodes)/scenarios/cut_in.xosc"/>
<Stochastic numberOfTestRuns="{}" randomSeed="1">
<StochasticDistribution parameterName="speed">
<NormalDistribution expectedValue="10" variance="2"><Range lowerLimit="7" upperLimit="13"/></NormalDistribution>
</StochasticDistribution>
<StochasticDistribution parameterName="gap">
<UniformDistribution><Range lowerLimit="4" upperLimit="24"/></UniformDistribution>
</StochasticDistribution>
</Stochastic></ParameterValueDistribution></OpenSCENARIO>"""


def loop(processes: int) -> float:
    script = f"sum(len(str(n * n)) for n in range({30_000_000 // processes}))"
    began = time.perf_counter()
    for process in [subprocess.Popen([sys.executable, "-c", script]) for _ in range(processes)]:
        process.wait()
    return time.perf_counter() - began


def main() -> None:
    count = options(__doc__, variants=1000).variants
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.xosc")
        file = Path(folder, "results.jsonl")
        path.write_text(SWEEP.format(count))
        cost(*COMMAND, "run", ROOT / "scenarios/cut_in.xosc")  # This fills the caches.

        def sweep(flag: str) -> tuple[float, object]:
            taken = cost(*COMMAND, "run", path, "--step=0.05", "--duration=6", "--results", file, flag, status=1)
            return taken.wall, sweeps.rows(file.read_text())

        done = {ONE: sweep("--jobs=1"), TWO: sweep("--jobs=2")}
        with sweeps.dask_cluster(Path(folder)) as cluster:
            done[DASK] = sweep(cluster.flag)
    alone, expected = done[ONE]
    rows = [
        [name, f"{wall:.1f}", f"{alone / wall:.2f}", "yes" if results == expected else "no"]
        for name, (wall, results) in done.items()
    ]
    rows.append(["A bare loop in two processes", "-", f"{loop(1) / loop(2):.2f}", "-"])
    table([f"{count:,} variants", "Wall, s", "Times one job", "Same results"], rows)
    same = all(results == expected for _, results in done.values())
    fast = {f"{name} at {TARGET} times one job": alone >= TARGET * done[name][0] for name in (TWO, DASK)}
    expect({"the same results": same, **fast})


if __name__ == "__main__":
    main()
