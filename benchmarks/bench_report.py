"""What `--report` costs, beside the same run without it. docs/explanation/performance.md gives the method."""

import tempfile
from pathlib import Path

from harness import COMMAND, ROOT, cost, expect, options, table


def main() -> None:
    given = options(__doc__, minutes=10.0, cars=100, step=0.01)
    words = *COMMAND, "run", ROOT / "maps/hill_town", f"--traffic={given.cars}", f"--step={given.step}"
    cost(*words, "--duration=1")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        duration = f"--duration={60 * given.minutes}"
        plain = cost(*words, duration)
        watched = cost(*words, duration, "--report", page)
        size = page.stat().st_size / 1e6
    rows = [
        ["File, MB", f"{size:.2f}", "-"],
        ["CPU time, s", f"{watched.cpu:.1f}", f"{plain.cpu:.1f}"],
        ["Peak memory, MB", f"{watched.memory:.0f}", f"{plain.memory:.0f}"],
    ]
    table([f"{given.minutes:g} minutes of {given.cars} cars", "With `--report`", "Without"], rows)
    expect({"under 10 MB": size < 10})


if __name__ == "__main__":
    main()
