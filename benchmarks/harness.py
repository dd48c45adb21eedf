"""What the benchmarks share. Each prints Markdown tables on stdout, and all else on stderr; run.py collects them."""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SIM_NODES_TEST_DATA", ROOT.parent / "shared/data"))
COMMAND = [sys.executable, "-m", "sim_nodes"]

# A benchmark exits with one of these if it has missed a target, or lacks its sample data.
MISSED = 3
SKIPPED = 4

_Figure = TypeVar("_Figure")


class Cost(NamedTuple):
    wall: float  # s
    cpu: float  # These seconds include those of the children that the process waited for.
    memory: float  # MB


def options(about: str | None, **defaults: object) -> Any:
    """Parse a flag for each keyword, of its default's type."""
    parser = argparse.ArgumentParser(description=about)
    for name, default in defaults.items():
        parser.add_argument("--" + name.replace("_", "-"), type=type(default), default=default, help=f"({default})")
    return parser.parse_args()


def need(path: Path) -> None:
    """Skip the benchmark if the sample data lacks this."""
    if not path.exists():
        print(f"skipped: needs {path}; set SIM_NODES_TEST_DATA", file=sys.stderr)
        sys.exit(SKIPPED)


def support(name: str) -> Any:
    """Return a module of test/support."""
    sys.path.append(str(ROOT / "test"))
    return importlib.import_module(f"support.{name}")


def in_domain(domain: int) -> dict[str, str]:
    """Return the environment for a ROS process on loopback."""
    return {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def children(pid: int) -> list[int]:
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def cpu_seconds(pid: int) -> float:
    """Return what a running process and its children have used so far."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children(pid)))


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def cpu_time(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def cost(*words: object, status: int = 0) -> Cost:
    """Run a command from start to exit."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode != status:
        sys.exit(f"status {process.returncode} from: {' '.join(map(str, words))}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_turn(measures: Mapping[str, Callable[[], _Figure]], runs: int) -> dict[str, list[_Figure]]:
    """Take turns, so that all meet the same background load. A first round fills the caches, and does not count."""
    rounds = [[measure() for measure in measures.values()] for _ in range(runs + 1)][1:]
    return {name: [figures[n] for figures in rounds] for n, name in enumerate(measures)}


def spread(values: Sequence[float], form: str = ".3g") -> str:
    """Return the median and the range."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})" if values else "-"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def expect(targets: Mapping[str, bool]) -> None:
    """Exit with MISSED if a target is not met. Call this after the tables, so that the figures are kept."""
    missed = [name for name, met in targets.items() if not met]
    if missed:
        print("missed:", "; ".join(missed), file=sys.stderr)
        sys.exit(MISSED)
