"""The IMU's filter on its own: files beside numpy and scipy, and live input through the running node."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import COMMAND, cost, cpu_seconds, expect, options, support, table

imus = support("imus")
responses = support("responses")

PEER = """
import sys, numpy, scipy.signal
rows = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
rows[:, 1:] = scipy.signal.sosfilt(scipy.signal.butter(2, 40, fs=1000, output="sos"), rows[:, 1:], axis=0)
numpy.savetxt(sys.argv[2], rows[::10], "%.17g", ",")
"""


def write_log(path: Path, seconds: int) -> None:
    """Write 1 kHz with every digit of each float. The readings repeat each second, which saves no reader anything."""
    rows = [",".join(map(repr, row)) for row in np.random.default_rng(0).standard_normal((1000, 6)).tolist()]
    with path.open("w") as file:
        file.write("time,ax,ay,az,gx,gy,gz\n")
        for second in range(seconds):
            file.write("".join(f"{second}.{n:03d},{row}\n" for n, row in enumerate(rows)))


def files(folder: Path) -> bool:
    source = folder / "in.csv"
    target = folder / "out.csv"
    ours = *COMMAND, "imu", "filter", source, target, "--rate=100"
    write_log(source, 1)
    cost(*ours)  # This compiles the kernels.
    write_log(source, 3600)
    costs = {
        "`sim-nodes imu filter`": cost(*ours),
        "numpy's `loadtxt` and `savetxt`, scipy's `sosfilt`": cost(sys.executable, "-c", PEER, source, target),
    }
    rows = [[name, f"{wall:.1f}", f"{cpu:.1f}", f"{memory:.0f}"] for name, (wall, cpu, memory) in costs.items()]
    table(["An hour of 1 kHz CSV to 100 Hz", "Wall, s", "CPU, s", "Memory, MB"], rows)
    taken = next(iter(costs.values()))
    return taken.wall < 10 and taken.memory < 500


def live(folder: Path, seconds: int) -> bool:
    stamps = responses.times_of(0.001, seconds, 0)
    rows = np.random.default_rng(0).standard_normal((len(stamps), 6))
    expected = imus.alone()(stamps, rows)
    lines = []
    for name, reliable in (("Reliable", True), ("Best effort", False)):
        with imus.relay(folder, reliable=reliable) as node:
            began = time.monotonic()
            used = cpu_seconds(node.process.pid)
            whole = all(map(np.array_equal, node(stamps, rows, paced=True), expected))
            behind = node.finished - began - seconds
            share = (cpu_seconds(node.process.pid) - used) / seconds
        lines.append([name, "yes" if whole else "no", f"{1000 * behind:.0f}", f"{share:.0%}"])
    columns = "Same bits as offline", "Behind at the end, ms", "Share of a core"
    table([f"The node, fed 1 kHz for {seconds} s", *columns], lines)
    return all(line[1] == "yes" for line in lines)


def main() -> None:
    seconds = options(__doc__, seconds=5).seconds
    with tempfile.TemporaryDirectory() as folder:
        expect({"an hour in 10 s and 500 MB": files(Path(folder)), "no loss at 1 kHz": live(Path(folder), seconds)})


if __name__ == "__main__":
    main()
