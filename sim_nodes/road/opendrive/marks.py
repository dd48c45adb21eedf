"""Road marks as painted lines."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.description import Marking
from sim_nodes.road.opendrive.layout import INNER, OUTER, Layout, sample_lane
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.roads import Section, SourceRoad

_WIDTHS = {"standard": 0.12, "bold": 0.25}  # m. These hold where a mark gives no width.
# m of paint and of gap. These hold where a mark gives none.
_DASHES = {"solid": (0.0, 0.0), "broken": (3.0, 6.0), "botts": (0.1, 0.9)}
_SPACING = 1.0  # m


class _Line(NamedTuple):
    """One painted line of a mark."""

    t_offset: float
    s_offset: float
    length: float
    dash: float
    gap: float
    style: Node  # This element has its width and colour.


def read_marks(layout: Layout, road: SourceRoad) -> Iterator[Marking]:
    for section in road.sections:
        if not any(section.lanes):  # It has only the centre lane.
            continue
        for id, lane in section.lanes.items():
            for (start, mark), (end, _) in itertools.pairwise([*lane.marks, (section.end, lane.node)]):
                for line in _lines(mark, outward=1 if id > 0 else -1):
                    first = max(start + line.s_offset, section.start)
                    last = min(start + line.s_offset + line.length, end, section.end)
                    if last - first > 0.01:
                        width = line.style.number("width", 0.0) or _width(mark)
                        colour = line.style.text("color", mark.text("color", "standard")).replace("standard", "white")
                        points = _border(layout, road, section, id, (first, last), line.t_offset)
                        yield Marking(colour, width, line.dash, line.gap, points)


def _lines(mark: Node, outward: int) -> Iterator[_Line]:
    """Yield the lines that a mark lists, or else those that its type names."""
    if mark.text("type") == "none":
        return
    repeated = mark.all("type/line")
    single = mark.all("explicit/line")
    for line in repeated:
        dash = line.number("length", 0.0)
        gap = line.number("space", 0.0)
        if dash <= 0 or gap <= 0:
            dash = 0.0
            gap = 0.0
        yield _Line(line.number("tOffset", 0.0), line.number("sOffset", 0.0), math.inf, dash, gap, line)
    for line in single:
        yield _Line(line.number("tOffset", 0.0), line.number("sOffset", 0.0), line.number("length"), 0.0, 0.0, line)
    if repeated or single:
        return
    words = [word for word in mark.text("type").split() if word in _DASHES]
    for n, word in enumerate(words):
        dash, gap = _DASHES[word]
        yield _Line(outward * (2 * n + 1 - len(words)) * _width(mark), 0.0, math.inf, dash, gap, mark)


def _width(mark: Node) -> float:
    return max(mark.number("width", 0.0), 0.0) or _WIDTHS.get(mark.text("weight"), _WIDTHS["standard"])


def _border(
    layout: Layout, road: SourceRoad, section: Section, id: int, span: tuple[float, float], offset: float
) -> Array:
    """Return points `offset` to the left of a lane's outer border. The centre lane's is its neighbour's inner one."""
    stations = np.linspace(span[0] + 1e-6, span[1] - 1e-6, math.ceil((span[1] - span[0]) / _SPACING) + 1)
    if id:
        x, y, z, kerb, _ = sample_lane(layout, road.row, section.row, section.lanes[id].row, stations)[OUTER].T
        z = z + kerb
    else:
        neighbour = section.lanes[min((other for other in section.lanes if other), key=abs)]
        x, y, z, _, _ = sample_lane(layout, road.row, section.row, neighbour.row, stations)[INNER].T
    if offset == 0:
        return np.column_stack([x, y, z])
    heading = np.arctan2(np.gradient(y), np.gradient(x))
    return np.column_stack([x - offset * np.sin(heading), y + offset * np.cos(heading), z])
