"""What an entity on an exact path needs in each tick: how it faces, and where its times have it."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.phases import formula
from sim_nodes.core.tables import Array, Table
from sim_nodes.world.trajectory.path import Piece


class Course(NamedTuple):
    pieces: Table[Piece]
    length: float
    closed: bool
    vertex_stations: Array
    headings: Array  # Those that it is to have at the vertices. It is empty if none are given.
    times: Array  # The simulated times at which it is at `stations`. It is empty if the path has none.
    stations: Array
    speeds: Array  # Those that it has at these times. If it is empty, the speed is steady between them.
    facing: Array  # Its one value is 0 until a heading or a speed has said how the entity faces.


@formula
def facing_at(course: Course, speed: float) -> float:
    """Return 1 if the entity faces along the path. One that sets off backwards is turned round to do so."""
    if speed and not course.facing[0]:
        course.facing[0] = math.copysign(1.0, speed)
    return course.facing[0] or 1.0


@kernel
def heading_given(course: Course, s: float) -> float:
    """Return the heading that its vertices prescribe, or NaN."""
    headings = course.headings
    stations = course.vertex_stations
    if len(headings) == 0:
        return math.nan
    k = np.searchsorted(stations, s, "right")
    if k in (0, len(stations)):
        return headings[-1 if k else 0]
    share = (s - stations[k - 1]) / (stations[k] - stations[k - 1])
    return headings[k - 1] + share * (headings[k] - headings[k - 1])


@kernel
def due(course: Course, time: int) -> tuple[float, float]:
    """Return the s and speed at a time. It waits for the first, and after the last it keeps its speed."""
    t = time / SECOND
    times = course.times
    stations = course.stations
    if t < times[0] - 1e-9:
        return stations[0], 0.0
    if course.closed and times[-1] > times[0]:
        t = times[0] + (t - times[0]) % (times[-1] - times[0])
    k = min(max(int(np.searchsorted(times, t - 1e-9)), 1), len(times) - 1)
    span = times[k] - times[k - 1]
    run = stations[k] - stations[k - 1]
    since = t - times[k - 1]
    if span <= 0:
        return stations[k], 0.0
    if len(course.speeds) == 0:
        return stations[k - 1] + run * since / span, course.facing[0] * run / span
    first = course.speeds[k - 1]
    last = course.speeds[k]
    f = min(since / span, 1.0)
    c2 = 3 * run / span - 2 * first - last
    c3 = first + last - 2 * run / span
    s = stations[k - 1] + span * f * (first + f * (c2 + f * c3)) + last * max(since - span, 0.0)
    return s, course.facing[0] * (first + f * (2 * c2 + 3 * f * c3))
