"""R-trees of points and of segments. Their answers are those of brute force in exact arithmetic.

Every float is an integer over a power of two. Over a common one, sums and products are Python's exact integers, so
nothing is lost at any size: not a gap of 1e-45 beside a segment, nor a small box on a segment 7e38 long.
"""

import itertools
import numbers
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.tables import Array
from sim_nodes.geometry import arguments
from sim_nodes.geometry.arguments import Point
from sim_nodes.geometry.box_tree import BoxTree

_LARGEST = float(np.finfo(np.float32).max)  # The cube of twice this still fits in a float64.


class PointElement(NamedTuple):
    point: Point
    value: int


class SegmentElement(NamedTuple):
    start: Point
    end: Point
    start_value: int
    end_value: int


_Element = TypeVar("_Element", PointElement, SegmentElement)


class _Cloud(Generic[_Element]):
    def __init__(self) -> None:
        self._elements: list[_Element] = []
        self._tree = BoxTree()

    def __len__(self) -> int:
        return len(self._elements)

    def get_nearest_neighbours(
        self, point: ArrayLike, k: int = 1, accepts: Callable[[_Element], object] | None = None
    ) -> list[_Element]:
        """Return the `k` nearest elements that `accepts` lets through, nearest first, and on a tie oldest first."""
        if not isinstance(k, numbers.Integral) or k < 0:
            raise InvalidGeometryError(f"k: got {k!r}; expected a whole number, 0 or more")
        at = arguments.point("point", _coordinates("point", point))

        def key(number: int) -> Fraction | None:
            element = self._elements[number]
            if accepts is not None and not accepts(element):
                return None
            if isinstance(element, SegmentElement):
                return _squared_distance(at, element.start, element.end)
            return _squared_distance(at, element.point, element.point)

        return [self._elements[n] for n in itertools.islice(self._tree.nearest(at, key), min(k, len(self)))]

    def _add(self, elements: list[_Element], starts: Array, ends: Array) -> None:
        self._tree.extend(np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)]))
        self._elements += elements


class PointCloudRtree(_Cloud[PointElement]):
    """Points in 3D, each with an integer of the caller's."""

    def insert_element(self, point: ArrayLike, value: int) -> None:
        self.insert_elements(arguments.floats("point", point)[None], [value])

    def insert_elements(self, points: ArrayLike, values: ArrayLike) -> None:
        """Insert rows of points in order, far faster than one at a time."""
        rows = _rows("points", points)
        self._add(list(map(PointElement, _tuples(rows), _values(values, len(rows)))), rows, rows)


class SegmentCloudRtree(_Cloud[SegmentElement]):
    """Segments in 3D, with an integer of the caller's for each end."""

    def insert_element(self, start: ArrayLike, end: ArrayLike, start_value: int, end_value: int) -> None:
        starts = arguments.floats("start", start)[None]
        ends = arguments.floats("end", end)[None]
        self.insert_elements(starts, ends, [start_value], [end_value])

    def insert_elements(
        self, starts: ArrayLike, ends: ArrayLike, start_values: ArrayLike, end_values: ArrayLike
    ) -> None:
        """Insert rows of segments in order, far faster than one at a time."""
        a = _rows("starts", starts)
        b = _rows("ends", ends)
        if len(a) != len(b):
            raise InvalidGeometryError(f"got {len(a)} starts and {len(b)} ends")
        values = _values(start_values, len(a)), _values(end_values, len(a))
        self._add(list(map(SegmentElement, _tuples(a), _tuples(b), *values)), a, b)

    def get_intersections(self, box: ArrayLike) -> list[SegmentElement]:
        """Return the segments that meet a box, given as its least and its greatest corner, oldest first."""
        corners = arguments.floats("box", box)
        if corners.shape != (2, 3) or np.isnan(corners).any():
            raise InvalidGeometryError("box: expected its least and its greatest corner, without NaN")
        low, high = corners.tolist()
        near = (self._elements[n] for n in self._tree.overlapping((*low, *high)))
        return [element for element in near if _segment_meets_box(element.start, element.end, low, high)]


def _coordinates(name: str, values: ArrayLike) -> Array:
    array = arguments.floats(name, values, 3)
    if not (np.abs(array) <= _LARGEST).all():
        raise InvalidGeometryError(f"{name}: expected finite coordinates, up to {_LARGEST:.2g} in size")
    return array


def _rows(name: str, values: ArrayLike) -> Array:
    array = _coordinates(name, values)
    if array.ndim != 2:
        raise InvalidGeometryError(f"{name}: got shape {array.shape}; expected rows of x, y and z")
    return array


def _tuples(rows: Array) -> list[Point]:
    return [(x, y, z) for x, y, z in rows.tolist()]


def _values(values: ArrayLike, count: int) -> list[int]:
    try:
        found = [operator.index(value) for value in np.asarray(values, object)]
    except TypeError as error:
        raise InvalidGeometryError(f"values: expected integers ({error})") from error
    if len(found) != count:
        raise InvalidGeometryError(f"got {len(found)} values for {count} elements")
    return found


def _squared_distance(point: Point, start: Point, end: Point) -> Fraction:
    """Return the squared distance to a segment, which may be a single point."""
    (px, py, pz, ax, ay, az, bx, by, bz), scale = _integers(point + start + end)
    px, py, pz = px - ax, py - ay, pz - az
    bx, by, bz = bx - ax, by - ay, bz - az
    to_start = px * px + py * py + pz * pz
    along = px * bx + py * by + pz * bz
    size = bx * bx + by * by + bz * bz
    if along <= 0:
        return Fraction(to_start, scale * scale)
    if along >= size:
        return Fraction(to_start - 2 * along + size, scale * scale)
    return Fraction(to_start * size - along * along, size * scale * scale)


def _segment_meets_box(start: Point, end: Point, low: Sequence[float], high: Sequence[float]) -> bool:
    """Say whether some point of the segment is inside the box or on a face. The box may be empty or unbounded."""
    enter = Fraction(0)
    leave = Fraction(1)
    for a, b, first, last in zip(start, end, low, high, strict=True):
        first = max(first, min(a, b))
        last = min(last, max(a, b))
        if first > last:
            return False
        if (first, last) == (min(a, b), max(a, b)):
            continue  # This slab holds the whole segment.
        (origin, goal, *faces), _ = _integers((a, b, first, last))
        near, far = sorted(Fraction(face - origin, goal - origin) for face in faces)
        enter = max(enter, near)
        leave = min(leave, far)
    return enter <= leave


def _integers(values: Sequence[float]) -> tuple[list[int], int]:
    ratios = [value.as_integer_ratio() for value in values]
    scale = max(denominator for _, denominator in ratios)
    return [numerator * (scale // denominator) for numerator, denominator in ratios], scale
