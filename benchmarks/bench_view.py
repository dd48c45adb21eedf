"""What the 3D view costs a run, and the process that draws it. See docs/explanation/performance.md."""

import functools
import resource
import statistics
import tempfile
from pathlib import Path

from harness import cpu_time, in_turn, options, table

from sim_nodes.recording.outputs import Outputs
from sim_nodes.recording.recorder import Recorder
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.run import local_run
from sim_nodes.simulation.settings import load_settings

CASES: dict[str, dict[str, object]] = {
    "10 cars": {"traffic": 10},
    "10 cars and a LiDAR": {"traffic": 10, "sensors": "lidar"},
}


def measure(model: Model, paths: dict[str, str], seconds: float) -> tuple[float, float]:
    """Return the run's CPU time in µs a tick, and the share of a core that drawing takes at real time."""
    ticks = round(seconds / model.settings.run.step)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with Recorder(Outputs(paths), model) as recorder:
        run = local_run(model, [recorder], print)
        run.start()
        own = cpu_time(lambda: all(run.tick() for _ in range(ticks)))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e6 * own / ticks, (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / seconds


def main() -> None:
    arguments = options(__doc__, seconds=60.0, runs=3)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.rrd")
        for name, given in CASES.items():
            model = Model(*Playlist(load_settings(None, given)).current())
            ways = {"without": {}, "with": {"view_file": str(file)}}
            works = {way: functools.partial(measure, model, paths, arguments.seconds) for way, paths in ways.items()}
            figures = in_turn(works, arguments.runs)
            without = statistics.median(own for own, _ in figures["without"])
            own, drawing = map(statistics.median, zip(*figures["with"], strict=True))
            size = file.stat().st_size / 1e6 / arguments.seconds
            rows.append([name, f"{without:.0f}", f"{own:.0f}", f"{drawing:.2f}", f"{size:.2f}"])
    table(["The bundled town", "µs a tick", "With a view", "Cores that drawing takes", "MB a second"], rows)


if __name__ == "__main__":
    main()
