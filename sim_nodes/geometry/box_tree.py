"""Guttman's R-tree over numbered boxes, with the linear split. How it is packed changes its speed and no result."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.geometry.arguments import Point

Bounds = tuple[float, ...]  # It holds the least x, y and z, and then the greatest.
FEWEST = 4  # A node has from this many entries to MOST.
MOST = 16


class Node:
    """An entry if it has a number, and otherwise the bounds of its children."""

    __slots__ = ("bounds", "children", "number")

    def __init__(self, bounds: Bounds, children: list["Node"], number: int = -1) -> None:
        self.bounds = bounds
        self.children = children
        self.number = number


class BoxTree:
    def __init__(self) -> None:
        self.root: Node | None = None
        self._count = 0

    def insert(self, bounds: Bounds) -> None:
        """Add a box under the next number."""
        entry = Node(bounds, [], self._count)
        self._count += 1
        if self.root is None:
            self.root = _parent([entry])
        elif sibling := _insert(self.root, entry):
            self.root = _parent([self.root, sibling])

    def extend(self, boxes: Array) -> None:
        """Add rows of bounds. If they are many, packing the whole tree anew is quicker than inserting each."""
        if len(boxes) <= max(MOST, self._count // 8):
            for bounds in boxes.tolist():
                self.insert(tuple(bounds))
            return
        added = [Node(tuple(box), [], n) for n, box in enumerate(boxes.tolist(), self._count)]
        level = self._entries() + added
        self._count = len(level)
        while len(level) > 1:
            level = _packed(level)
        self.root = level[0]

    def nearest(self, point: Point, key: Callable[[int], Fraction | None]) -> Iterator[int]:
        """Yield the numbers by their `key` and then by number, leaving out those whose key is None.

        A key is at least the squared distance to its box. Boxes wait in the queue under a bound that is strictly less,
        so every rival of an entry is looked at before that entry is yielded.
        """
        order = itertools.count()
        queue: list[tuple[float, float | Fraction, int, Node | None]] = [(-1.0, 0, 0, self.root)] if self.root else []
        while queue:
            _, _, number, node = heapq.heappop(queue)
            if node is None:
                yield number
            elif node.children:
                for child in node.children:
                    heapq.heappush(queue, (_lower_bound(point, child.bounds), -1, next(order), child))
            elif (exact := key(node.number)) is not None:
                # The float is there only because it compares faster.
                heapq.heappush(queue, (float(exact), exact, node.number, None))

    def overlapping(self, box: Bounds) -> list[int]:
        """Return the numbers of the boxes that touch this one, in order."""
        x0, y0, z0, x1, y1, z1 = box
        found = []
        waiting = [self.root] if self.root else []
        while waiting:
            node = waiting.pop()
            b = node.bounds
            if b[0] <= x1 and x0 <= b[3] and b[1] <= y1 and y0 <= b[4] and b[2] <= z1 and z0 <= b[5]:
                waiting += node.children
                if not node.children:
                    found.append(node.number)
        return sorted(found)

    def _entries(self) -> list[Node]:
        level = [self.root] if self.root else []
        while level and level[0].children:
            level = [child for node in level for child in node.children]
        return level


def _lower_bound(point: Point, b: Bounds) -> float:
    """Return a little less than the squared distance to the box, whatever rounding and underflow have done."""
    x, y, z = point
    dx = _outside(x, b[0], b[3])
    dy = _outside(y, b[1], b[4])
    dz = _outside(z, b[2], b[5])
    return (dx * dx + dy * dy + dz * dz) * (1 - 1e-14) - 1e-300


def _outside(value: float, low: float, high: float) -> float:
    if value < low:
        return low - value
    return value - high if value > high else 0.0


def _parent(children: list[Node]) -> Node:
    columns = list(zip(*(child.bounds for child in children), strict=True))
    return Node((*map(min, columns[:3]), *map(max, columns[3:])), children)


def _union(a: Bounds, b: Bounds) -> Bounds:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2]), max(a[3], b[3]), max(a[4], b[4]), max(a[5], b[5])


def _volume_area_length(b: Bounds) -> Point:
    x, y, z = b[3] - b[0], b[4] - b[1], b[5] - b[2]
    return x * y * z, x * y + y * z + z * x, x + y + z


def _cost(node: Node, bounds: Bounds) -> tuple[float, ...]:
    """Rank a home for a box. Roads are flat and often straight, so volume alone would be 0 everywhere."""
    volume, area, length = _volume_area_length(node.bounds)
    grown = _volume_area_length(_union(node.bounds, bounds))
    return grown[0] - volume, volume, grown[1] - area, area, grown[2] - length, length, len(node.children)


def _insert(node: Node, entry: Node) -> Node | None:
    """Put the entry below `node`, and return the new sibling if that had to split."""
    node.bounds = _union(node.bounds, entry.bounds)
    if not node.children[0].children:
        node.children.append(entry)
    elif sibling := _insert(min(node.children, key=lambda child: _cost(child, entry.bounds)), entry):
        node.children.append(sibling)
    if len(node.children) <= MOST:
        return None
    kept, sibling = _split(node)
    node.bounds = kept.bounds
    node.children = kept.children
    return sibling


def _split(node: Node) -> list[Node]:
    seeds = _seeds(node)
    halves = [_parent([seed]) for seed in seeds]
    rest = [child for child in node.children if child not in seeds]
    for done, child in enumerate(rest):
        underfull = [half for half in halves if len(half.children) + len(rest) - done <= FEWEST]
        half = min(underfull or halves, key=lambda half: _cost(half, child.bounds))
        half.bounds = _union(half.bounds, child.bounds)
        half.children.append(child)
    return halves


def _seeds(node: Node) -> tuple[Node, Node]:
    """Return the two children that are furthest apart along some axis, as a share of the node's size."""

    def along(axis: int) -> tuple[float, Node, Node]:
        first = min(node.children, key=lambda child: child.bounds[axis + 3])
        last = max((child for child in node.children if child is not first), key=lambda child: child.bounds[axis])
        size = node.bounds[axis + 3] - node.bounds[axis]
        return (last.bounds[axis] - first.bounds[axis + 3]) / size if size else -math.inf, first, last

    _, first, last = max(map(along, range(3)), key=lambda found: found[0])
    return first, last


def _packed(nodes: Sequence[Node]) -> list[Node]:
    """Return parents for these nodes, by halving them along their widest axis until each part fits in one."""
    bounds = np.array([node.bounds for node in nodes])
    centres = bounds[:, :3] + bounds[:, 3:]
    parents = []
    waiting = [np.arange(len(nodes))]
    while waiting:
        part = waiting.pop()
        if len(part) <= MOST:
            parents.append(_parent([nodes[n] for n in part.tolist()]))
        else:
            own = centres[part]
            part = part[np.argsort(own[:, np.ptp(own, axis=0).argmax()])]
            waiting += [part[: len(part) // 2], part[len(part) // 2 :]]
    return parents
