"""`make bench`: run each bench_NAME.py in a process of its own, and print its tables with the hardware."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

from harness import MISSED, ROOT, SKIPPED

PAGE = ROOT / "docs/explanation/performance.md"
BENCHMARKS = {path.stem.removeprefix("bench_"): path for path in sorted(Path(__file__).parent.glob("bench_*.py"))}
_STATUS_TEXTS = {0: "done", MISSED: "MISSED A TARGET", SKIPPED: "skipped"}


def hardware() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    processor = model[1] if model else platform.machine()
    return f"Measured on {cores} cores of {processor}, {memory:.0f} GB, Python {platform.python_version()}."


def with_part(page: str, name: str, text: str) -> str:
    """Return the page with `text` between the benchmark's markers, which go at its end if it lacks them."""
    start = f"<!-- bench: {name} -->\n"
    end = "<!-- end -->\n"
    before, found, rest = page.partition(start)
    if not found:
        before += f"\n## {name}\n\n"
    return f"{before}{start}\n{text}\n\n{end}{rest.partition(end)[2]}"


def measured(name: str) -> tuple[str, int]:
    """Return what the benchmark printed, which is also shown as it comes, and its exit status."""
    print(f"\n## {name}", flush=True)
    lines = []
    with subprocess.Popen([sys.executable, "-u", BENCHMARKS[name]], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return "".join(lines).strip(), process.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument(
        "--write", action="store_true", help="put each one's tables in docs/explanation/performance.md as it ends"
    )
    arguments = parser.parse_args()
    unknown = set(arguments.names) - BENCHMARKS.keys()
    if unknown:
        parser.error(f"no benchmark '{min(unknown)}'; choose from {', '.join(BENCHMARKS)}")
    print(hardware())
    statuses = []
    summary = []
    for name in arguments.names or BENCHMARKS:
        began = time.monotonic()
        text, status = measured(name)
        if arguments.write and text and status in (0, MISSED):
            page = with_part(PAGE.read_text(encoding="utf-8"), name, f"{text}\n\n{hardware()}")
            PAGE.write_text(page, encoding="utf-8")
        statuses.append(status)
        summary.append(f"{name}: {_STATUS_TEXTS.get(status, 'FAILED')}, {time.monotonic() - began:.0f} s")
    print("", *summary, sep="\n", file=sys.stderr)
    return 0 if all(status in (0, SKIPPED) for status in statuses) else 1


if __name__ == "__main__":
    sys.exit(main())
