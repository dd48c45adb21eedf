"""`sim-nodes check` on a suite of ordinary scenarios. See docs/explanation/performance.md."""

import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import COMMAND, cost, expect, in_turn, options, spread, support, table

from sim_nodes.road.description import LaneKind
from sim_nodes.road.road_map import load_map

s = support("scenarios")
PARSING = """import pathlib, sys, yaml
for file in pathlib.Path(sys.argv[1]).iterdir():
    yaml.load(file.read_bytes(), yaml.CSafeLoader)"""


def write_suite(folder: Path, count: int) -> None:
    """Each scenario has an ego with a goal, five other cars with three events each, and two ways to end."""
    town = load_map()
    lanes = [lane.id for lane in town.description.lanes if lane.kind == LaneKind.ROAD and town.length(lane.id) > 30]
    rng = random.Random(0)

    def place() -> Any:
        return s.lane(rng.choice(lanes), round(rng.uniform(1, 29), 2))

    def near(name: str) -> Any:
        return s.by_entity(name, "ReachPositionCondition", tolerance=2, **place())

    for number in range(count):
        entities = {"ego": (s.car(isEgo=True), s.teleport(s.lane(204, 5)), s.goal(s.lane(204, 25)))}
        crash = s.by_entity("ego", "CollisionCondition", ByType={"type": "vehicle"})
        acts = [s.act(s.succeed(near("ego")), s.event(s.command("exitFailure"), crash))]
        for name in "abcde":
            entities[name] = s.car(maxSpeed=12), s.teleport(place()), s.speed(0)
            events = [s.event(s.speed(8, "linear", "rate", 2), near("ego")), s.event(s.goal(place()), s.after(2))]
            acts.append(s.act(*events, s.event(s.speed(0, "linear", "time", 3), near(name)), actors=name))
        s.write(folder, entities, *acts, name=f"{number}.yaml")


def main() -> None:
    chosen = options(__doc__, runs=3, scenarios=300)
    with tempfile.TemporaryDirectory() as folder:
        write_suite(Path(folder), chosen.scenarios)
        lines = len(Path(folder, "0.yaml").read_text().splitlines())
        commands = {
            "`sim-nodes check`": lambda: cost(*COMMAND, "check", folder),
            "PyYAML's C loader alone": lambda: cost(sys.executable, "-c", PARSING, folder),
        }
        costs = in_turn(commands, chosen.runs)
    rows = ([name, spread([c.wall for c in costs[name]]), spread([c.cpu for c in costs[name]])] for name in costs)
    table([f"{chosen.scenarios} files of {lines} lines, median (range) of {chosen.runs}", "Wall, s", "CPU, s"], rows)
    expect({"300 in 15 s": statistics.median(c.wall for c in costs["`sim-nodes check`"]) < chosen.scenarios / 20})


if __name__ == "__main__":
    main()
