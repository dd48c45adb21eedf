"""Finds the first patch that each ray meets.

Rays that run close together go down the tree as one bundle. A node is held against a shape that holds them all, and
only at a leaf is each ray tried by itself. That takes about half the time of one ray after another.
"""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.jit import inlined
from sim_nodes.core.tables import Array, Row, Table
from sim_nodes.geometry.vectors import Vector, clip, dot, plus, scaled
from sim_nodes.scenery.cloud.patches import BALL, POLE, Patch
from sim_nodes.scenery.cloud.tree import Node, PatchTree, skirt_of

DEPTH = 128  # No tree is deeper than the bits of a code and of a count together.


class Ray(Row):
    start: Annotated[Array, "f8", 3]  # It counts from the tree's origin.
    direction: Annotated[Array, "f8", 3]
    inverse: Annotated[Array, "f8", 3]  # The search puts the direction's reciprocals here.
    reach: float  # The search shortens this to the patch.
    patch: int  # It is -1 for none.


class Waiting(Row):
    """A child that the bundle has yet to search."""

    node: int
    side: int
    entry: float  # No ray enters its box before this distance.


class _Span(NamedTuple):
    """What the rays of a bundle have along one axis."""

    least_start: float
    greatest_start: float
    inverse_of_least: float  # These are the reciprocals of the extreme directions.
    inverse_of_greatest: float


@inlined
def meet_patches(tree: PatchTree, rays: Table[Ray], stack: Table[Waiting]) -> None:
    """Give each ray the first patch within its reach. The tree has a root, and `stack` has DEPTH rows."""
    spans = _span(rays, 0), _span(rays, 1), _span(rays, 2)
    reach = _farthest(rays)
    row = 0
    size = 0
    while True:
        left = _bundle_entry(tree.nodes[row], 0, spans)
        right = _bundle_entry(tree.nodes[row], 1, spans)
        # The nearer child goes on top, since what it holds may spare us the other.
        near = 1 if right < left else 0
        size = _pushed(stack, size, row, 1 - near, _greater(left, right), reach)
        size = _pushed(stack, size, row, near, _lesser(left, right), reach)
        while True:
            if size == 0:
                return
            size -= 1
            node = tree.nodes[stack[size].node]
            side = stack[size].side
            if stack[size].entry >= reach:
                continue
            if node.count[side] == 0:
                row = node.first[side]
                break
            _meet_leaf(tree, node, side, rays)
            reach = _farthest(rays)


@inlined
def _pushed(stack: Table[Waiting], size: int, node: int, side: int, entry: float, reach: float) -> int:
    """Put a child on the stack if it is within reach, and return the new size."""
    stack[size].node = node
    stack[size].side = side
    stack[size].entry = entry
    return size + 1 if entry < reach else size


@inlined
def _span(rays: Table[Ray], axis: int) -> _Span:
    least_start = math.inf
    greatest_start = -math.inf
    least = math.inf
    greatest = -math.inf
    for n in range(len(rays)):
        ray = rays[n]
        ray.inverse[axis] = _reciprocal(ray.direction[axis])
        least_start = _lesser(least_start, ray.start[axis])
        greatest_start = _greater(greatest_start, ray.start[axis])
        least = _lesser(least, ray.direction[axis])
        greatest = _greater(greatest, ray.direction[axis])
    return _Span(least_start, greatest_start, _reciprocal(least), _reciprocal(greatest))


@inlined
def _farthest(rays: Table[Ray]) -> float:
    reach = 0.0
    for n in range(len(rays)):
        reach = _greater(reach, rays[n].reach)
    return reach


@inlined
def _bundle_entry(node: Node, side: int, spans: tuple[_Span, _Span, _Span]) -> float:
    """Return how far a bundle goes until it may be in a child's box. On a miss, that is forever."""
    enter = 0.0
    leave = math.inf
    for axis in range(3):
        span = spans[axis]
        # Its upper flank must be above the box's low side, and its lower flank below the high side.
        at_low = (node.low[side, axis] - span.greatest_start) * span.inverse_of_greatest
        at_high = (node.high[side, axis] - span.least_start) * span.inverse_of_least
        if span.inverse_of_greatest > 0:
            enter = _greater(enter, at_low)
        else:
            leave = _lesser(leave, at_low)
        if span.inverse_of_least > 0:
            leave = _lesser(leave, at_high)
        else:
            enter = _greater(enter, at_high)
    return enter if enter <= leave else math.inf


@inlined
def _meet_leaf(tree: PatchTree, node: Node, side: int, rays: Table[Ray]) -> None:
    for n in range(len(rays)):
        ray = rays[n]
        start = widened(ray.start)
        if _entry(node, side, start, widened(ray.inverse)) < ray.reach:
            for row in range(node.first[side], node.first[side] + node.count[side]):
                distance = _distance_to(tree, tree.patches[row], start, widened(ray.direction))
                if distance < ray.reach:
                    ray.reach = distance
                    ray.patch = row


@inlined
def _lesser(a: float, b: float) -> float:
    """This is one instruction. `min` takes several, as it cares for NaN."""
    return a if a < b else b


@inlined
def _greater(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def _reciprocal(value: float) -> float:
    return 1 / value if abs(value) > 1e-30 else 1e30


@inlined
def _entry(node: Node, side: int, start: Vector, inverse: Vector) -> float:
    """Return how far a ray goes until it is in a child's box. On a miss, that is forever."""
    enter = 0.0
    leave = math.inf
    for axis in range(3):
        a = (node.low[side, axis] - start[axis]) * inverse[axis]
        b = (node.high[side, axis] - start[axis]) * inverse[axis]
        enter = _greater(enter, _lesser(a, b))
        leave = _lesser(leave, _greater(a, b))
    return enter if enter <= leave else math.inf


@inlined
def _distance_to(tree: PatchTree, patch: Patch, start: Vector, direction: Vector) -> float:
    """Return where a ray meets a patch. A disc is the common part of a ball, a slab and its cuts' half-spaces."""
    start = start[0] - patch.centre[0], start[1] - patch.centre[1], start[2] - patch.centre[2]
    if patch.kind == POLE:
        return _distance_to_pole(patch, start, direction)
    closest = -dot(start, direction)
    half_chord = patch.radius**2 - dot(start, start) + closest * closest
    if half_chord < 0 or closest < 0:
        return math.inf
    if patch.kind == BALL:
        return closest
    normal = widened(patch.normal)
    half_chord = math.sqrt(half_chord)
    inverse = _reciprocal(dot(normal, direction))
    crossing = -dot(normal, start) * inverse
    depth = skirt_of(patch) if inverse < 0 else 0.0
    enter = max(closest - half_chord, crossing - tree.thickness * abs(inverse), 0.0)
    leave = min(closest + half_chord, crossing + (tree.thickness + depth) * abs(inverse))
    if enter > leave:
        return math.inf
    for row in range(patch.first_cut, patch.first_cut + patch.cut_count):
        cut = tree.cuts[row]
        outward = widened(cut.outward)
        inverse = _reciprocal(dot(outward, direction))
        bound = (cut.distance + tree.thickness - dot(outward, start)) * inverse
        if inverse > 0:
            leave = min(leave, bound)
        else:
            enter = max(enter, bound)
    return clip(crossing, enter, leave) if enter <= leave else math.inf


@inlined
def _distance_to_pole(patch: Patch, start: Vector, direction: Vector) -> float:
    """`start` counts from the patch's centre."""
    level = direction[0] ** 2 + direction[1] ** 2
    closest = -(start[0] * direction[0] + start[1] * direction[1]) / level
    half_chord = (patch.radius**2 - start[0] ** 2 - start[1] ** 2) / level + closest * closest
    if not half_chord >= 0:
        return math.inf
    for distance in (closest - math.sqrt(half_chord), closest + math.sqrt(half_chord)):
        if distance > 0 and abs(start[2] + distance * direction[2]) <= patch.top - patch.centre[2]:
            return distance
    return math.inf


@inlined
def normal_met(tree: PatchTree, ray: Ray) -> Vector:
    """Return the normal that faces a ray where it has met its patch. A ball faces every ray squarely."""
    patch = tree.patches[ray.patch]
    direction = widened(ray.direction)
    normal = direction if patch.kind == BALL else widened(patch.normal)
    if patch.kind == POLE:
        x, y, _ = plus(plus(widened(ray.start), direction, ray.reach), widened(patch.centre), -1.0)
        normal = x / patch.radius, y / patch.radius, 0.0
    return scaled(normal, -1.0) if dot(normal, direction) > 0 else normal


@inlined
def widened(array: Array) -> Vector:
    return array[0] + 0.0, array[1] + 0.0, array[2] + 0.0  # The sum widens float32.
