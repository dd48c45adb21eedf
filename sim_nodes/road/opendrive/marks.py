"""Road marks as painted lines."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.description import Marking
from sim_nodes.road.opendrive.layout import Layout, trace_strip
from sim_nodes.road.opendrive.node import Node
from sim_nodes.road.opendrive.roads import Section, SourceRoad

_WIDTHS = {"standard": 0.12, "bold": 0.25}  # m, where a mark gives none
_DASHES = {"solid": (0.0, 0.0), "broken": (3.0, 6.0), "botts": (0.1, 0.9)}  # m of paint and of gap, likewise
_SPACING = 1.0  # m


def read_marks(layout: Layout, road: SourceRoad) -> Iterator[Marking]:
    for section in road.sections:
        for id, strip in section.strips.items():
            for (start, mark), (end, _) in itertools.pairwise([*strip.records("roadMark"), (section.end, strip.node)]):
                for line in _lines(mark, 1 if id > 0 else -1):
                    offset, delay, length, dashes, style = line
                    span = max(start + delay, section.start), min(start + delay + length, end, section.end)
                    if span[1] - span[0] > 0.01 and any(section.strips):
                        width = style.number("width", 0.0) or _width(mark)
                        colour = style.text("color", mark.text("color", "standard")).replace("standard", "white")
                        yield Marking(colour, width, *dashes, _border(layout, road, section, id, span, offset))


def _lines(mark: Node, outward: int) -> Iterator[tuple[float, float, float, tuple[float, float], Node]]:
    """Yield each line's t and s offset, its length, its dashes, and the element that has its width and colour."""
    repeated, single = mark.all("type/line"), mark.all("explicit/line")
    words = [word for word in mark.text("type").split() if word in _DASHES]
    if mark.text("type") == "none":
        return
    for line in repeated:
        paint, gap = line.number("length", 0.0), line.number("space", 0.0)
        dashes = (paint, gap) if paint > 0 and gap > 0 else (0.0, 0.0)
        yield line.number("tOffset", 0.0), line.number("sOffset", 0.0), math.inf, dashes, line
    for line in single:
        yield line.number("tOffset", 0.0), line.number("sOffset", 0.0), line.number("length"), (0.0, 0.0), line
    for n, word in enumerate(words if not repeated and not single else ()):
        yield outward * (2 * n + 1 - len(words)) * _width(mark), 0.0, math.inf, _DASHES[word], mark


def _width(mark: Node) -> float:
    return max(mark.number("width", 0.0), 0.0) or _WIDTHS.get(mark.text("weight"), _WIDTHS["standard"])


def _border(
    layout: Layout, road: SourceRoad, section: Section, id: int, span: tuple[float, float], offset: float
) -> Array:
    """Return points `offset` to the left of a lane's outer border. The centre lane's is its neighbour's inner one."""
    stations = np.linspace(span[0] + 1e-6, span[1] - 1e-6, math.ceil((span[1] - span[0]) / _SPACING) + 1)
    trace = np.empty((3, len(stations), 5))
    strip = section.strips[id or min((other for other in section.strips if other), key=abs)]
    trace_strip(layout, road.row, section.row, strip.row, stations, trace)
    x, y, z, kerb, _ = trace[2 if id else 0].T
    heading = np.arctan2(np.gradient(y), np.gradient(x))
    return np.column_stack([x - offset * np.sin(heading), y + offset * np.cos(heading), z + kerb * bool(id)])
