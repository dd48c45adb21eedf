"""Background traffic on three public maps, before a referee. `--minutes 60 --seeds 5` is the full trial."""

import os
import sys

from harness import DATA, expect, need, options, resident_megabytes, support, table

referee = support("referee")

MOST_GROWTH = 5.0  # Memory may grow by this many MB after the first minute.


def main() -> None:
    given = options(__doc__, minutes=10, seeds=2)
    rows = []
    met = {}
    for name, (file, cars) in referee.TOWNS.items():
        need(DATA / file)
        findings = []
        growth = 0.0
        for seed in range(given.seeds):
            simulation, found = referee.refereed(DATA / file, traffic=cars, seed=seed)
            for second in range(60 * given.minutes):
                simulation.step(1)
                if second == min(59, 60 * given.minutes - 1):
                    settled = resident_megabytes(os.getpid())
            findings.append(found)
            growth = max(growth, resident_megabytes(os.getpid()) - settled)
            print(name, seed, found, file=sys.stderr)
        total = {key: sum(getattr(found, key) for found in findings) for key in vars(findings[0])}
        stand = max(found.longest_stand for found in findings)
        speed = total["distance"] / (given.seeds * given.minutes * 60 * (cars + 1))
        lights = f"{total['red_lights_run']} of {total['lights_passed']}"
        counts = total["collisions"], lights, total["off_road"]
        rows.append([f"{name}, {cars} cars", *counts, f"{stand:.0f}", f"{speed:.1f}", total["lane_changes"]])
        rows[-1].append(f"{growth:.1f}")
        faults = total["collisions"] + total["red_lights_run"] + total["off_road"]
        met[name] = faults == 0 and stand < referee.GRIDLOCK and growth < MOST_GROWTH
    header = "Collisions", "Lights run on red", "Off the road", "Longest stand, s", "Mean speed, m/s", "Lane changes"
    table([f"{given.seeds} seeds of {given.minutes} minutes", *header, "Memory growth, MB"], rows)
    expect(met)


if __name__ == "__main__":
    main()
