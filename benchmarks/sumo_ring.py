"""The peer of bench_traffic.py: SUMO on the same ring with the same vehicles and drivers, through libsumo."""

import contextlib
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

with contextlib.redirect_stdout(sys.stderr):  # It remarks on pyarrow's version, which must stay out of the tables.
    import libsumo

_EDGES = 4
_LANES = 3
_WIDTH = 3.5  # m
_SPEED_LIMIT = 33.3  # m/s


class Car(NamedTuple):
    lane: int  # Lanes are counted from the right.
    share: float  # The car's front is this far round the ring, from 0 to 1.
    length: float
    speed_factor: float
    top_speed: float
    acceleration: float
    deceleration: float
    headway: float


def start(folder: Path, length: float, cars: Sequence[Car], step: float) -> None:
    (folder / "ring.net.xml").write_text(_network(length))
    (folder / "ring.rou.xml").write_text(_routes(length, cars))
    files = ["-n", str(folder / "ring.net.xml"), "-r", str(folder / "ring.rou.xml")]
    quiet = ["--no-step-log", "--no-warnings", "--xml-validation", "never", "--time-to-teleport", "-1"]
    libsumo.start(["sumo", *files, "--step-length", str(step), *quiet])


def run(steps: int, read: bool = True) -> int:
    """Return the entity-steps made. A pose is the position and the heading."""
    count = 0
    vehicle = libsumo.vehicle
    position = vehicle.getPosition3D
    angle = vehicle.getAngle
    for _ in range(steps):
        libsumo.simulationStep()
        count += vehicle.getIDCount()
        if read:
            for name in vehicle.getIDList():
                position(name)
                angle(name)
    return count


def close() -> None:
    libsumo.close()


def _network(length: float) -> str:
    radius = length / math.tau
    parts = []

    def point(edge: float, out: float = 0.0) -> str:
        angle = math.tau * edge / _EDGES
        return f"{(radius + out) * math.cos(angle):.2f},{(radius + out) * math.sin(angle):.2f}"

    for edge in range(_EDGES):
        parts.append(f'<edge id="e{edge}" from="j{edge}" to="j{(edge + 1) % _EDGES}" priority="1">')
        for lane in range(_LANES):
            shape = " ".join(point(edge + n / 16, (_LANES - lane - 0.5) * _WIDTH) for n in range(17))
            size = f'speed="{_SPEED_LIMIT}" length="{length / _EDGES}" width="{_WIDTH}"'
            parts.append(f'<lane id="e{edge}_{lane}" index="{lane}" {size} shape="{shape}"/>')
        parts.append("</edge>")
    for edge in range(_EDGES):
        x, y = point(edge).split(",")
        lanes = " ".join(f"e{(edge - 1) % _EDGES}_{lane}" for lane in range(_LANES))
        parts.append(f'<junction id="j{edge}" type="unregulated" x="{x}" y="{y}" incLanes="{lanes}" intLanes=""/>')
    for edge in range(_EDGES):
        ends = f'from="e{edge}" to="e{(edge + 1) % _EDGES}"'
        parts += [f'<connection {ends} fromLane="{n}" toLane="{n}" dir="s" state="M"/>' for n in range(_LANES)]
    box = f"{-radius},{-radius},{radius},{radius}"
    location = f'<location netOffset="0,0" convBoundary="{box}" origBoundary="{box}" projParameter="!"/>'
    return f'<net version="1.20">{location}{"".join(parts)}</net>'


def _routes(length: float, cars: Sequence[Car]) -> str:
    parts = []
    for edge in range(_EDGES):
        edges = " ".join(f"e{(edge + n) % _EDGES}" for n in range(2 * _EDGES))
        parts.append(f'<route id="r{edge}" edges="{edges}"/>')
    for n, car in enumerate(cars):
        quarter, along = divmod(car.share * _EDGES, 1)
        parts.append(
            f'<vType id="t{n}" carFollowModel="IDM" length="{car.length}" minGap="2" tau="{car.headway}" '
            f'accel="{car.acceleration}" decel="{car.deceleration}" maxSpeed="{car.top_speed}" '
            f'speedFactor="{car.speed_factor}" speedDev="0"/><vehicle id="v{n}" type="t{n}" route="r{int(quarter)}" '
            f'depart="0" departLane="{car.lane}" departPos="{along * length / _EDGES}" departSpeed="0"/>'
        )
    return f"<routes>{''.join(parts)}</routes>"
