"""Where a vehicle backs along its polyline, and where it stops to change gear.

It backs along a leg that leads behind it, unless the vertex at the leg's end faces along the leg. It only begins to
back if that vertex has a heading.
"""

import cmath
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.world.trajectory.curve import corner_indices, corners_of

_ROLLING = 0.5  # A vehicle that starts at more m/s than this does not back along its first leg.


class Stretch(NamedTuple):
    """A part of a polyline that is driven in one gear."""

    first: int  # The index of the point after the one from which it sets off.
    xy: Array  # That point and the later ones, without the noise of a recording.
    backwards: bool


def stretches_of(xy: Array, headings: list[float | None], speed: float) -> list[Stretch]:
    """The first point, its heading and the speed are the vehicle's own. Return nothing if it never backs."""
    corners, recorded = corner_indices(xy)
    points = xy[:, 0] + 1j * xy[:, 1]
    facing = cmath.rect(1.0, headings[0] or 0.0)
    ends = [0]
    gears: list[bool] = []
    for k, (first, last) in enumerate(pairwise(corners)):
        leg = complex(points[last] - points[first])
        heading = headings[last]
        was_backwards = bool(gears) and gears[-1]
        faces_back = was_backwards if heading is None else _along(leg, cmath.rect(1.0, heading)) < 0
        backwards = faces_back and _along(leg, facing) < 0 and (k > 0 or speed <= _ROLLING)
        if gears and backwards != was_backwards:
            # The farthest point of a recording may lie between two corners.
            onward = -facing if was_backwards else facing
            ends.append(first + int(np.argmax((points[first:last] * onward.conjugate()).real)))
        if not gears or backwards != was_backwards:
            gears.append(backwards)
        facing = -leg if backwards else leg
    if not any(gears):
        return []
    stretches = []
    for (first, last), backwards in zip(pairwise([*ends, len(xy) - 1]), gears, strict=True):
        part = xy[first : last + 1]
        if recorded:
            nodes, progress = corners_of(part, recorded=True)
            part = np.column_stack([np.interp(progress, nodes[:, 2], nodes[:, axis]) for axis in range(2)])
        stretches.append(Stretch(first + 1, part[1:], backwards))
    return stretches


def _along(a: complex, b: complex) -> float:
    return (a * b.conjugate()).real
