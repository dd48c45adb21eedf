"""A bounding volume hierarchy over a cloud's patches, and the search for the first that a ray meets.

Embree cannot save its tree, and would take many seconds to build this one in every process. Ours is plain tables,
which are mapped from the cache and shared. Patches are sorted along a Morton curve, and each node splits its run of
them at the highest bit in which their codes differ.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import inlined, inner, kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.geometry.vectors import Vector, clip, dot, plus, scaled
from sim_nodes.scenery.clearance import ROUGHNESS
from sim_nodes.scenery.cloud.patches import BALL, POLE, Cut, Patch
from sim_nodes.scenery.triangles import LEVEL

DEPTH = 128  # No tree is deeper than the bits of a code and of a count together.
_LEAF = 4  # A leaf has at most this many patches.
_BITS = 21  # A code has this many bits for each of x, y and z.
_GROUND = int(Tag.GROUND)


class Node(Row):
    """The boxes of its two children. A child is another node, or a run of patches if it has a count."""

    low: Annotated[Array, "f4", 2, 3]
    high: Annotated[Array, "f4", 2, 3]
    first: Annotated[Array, "i4", 2]
    count: Annotated[Array, "i4", 2]


class PatchTree(NamedTuple):
    nodes: Table[Node]  # The first is the root. Without patches there is none.
    patches: Table[Patch]
    cuts: Table[Cut]
    origin: Vector  # Patches count from this point of the map, since they are float32.
    thickness: float  # A disc reaches this far to each side, which closes the cracks that noise leaves.


def patch_tree(patches: Table[Patch], cuts: Table[Cut], origin: Vector, thickness: float) -> PatchTree:
    if not len(patches):
        return PatchTree(new_table(Node, 0), patches, cuts, origin, thickness)
    cells = patches["centre"] - patches["centre"].min(axis=0)
    cells *= (2**_BITS - 2) / max(cells.max(), 1.0)
    codes = np.zeros(len(patches), np.int64)
    _fill_codes(cells, codes)
    order = np.argsort(codes, kind="stable")
    tree = PatchTree(new_table(Node, len(patches)), patches[order], cuts, origin, thickness)
    tree = tree._replace(nodes=tree.nodes[: _split(codes[order], tree.nodes)])
    _fill_boxes(tree)
    return tree


@kernel
def _fill_codes(cells: Array, codes: Array) -> None:
    for n in range(len(codes)):
        for bit in range(_BITS):
            for axis in range(3):
                codes[n] |= (int(cells[n, axis]) >> bit & 1) << (3 * bit + axis)


@kernel
def _split(codes: Array, nodes: Table[Node]) -> int:
    """Fill in the children of each node, parents first, and return the number of nodes."""
    _halve(codes, 0, len(codes), nodes[0])
    count = 1
    n = 0
    while n < count:
        node = nodes[n]
        for side in range(2):
            if node.count[side] > _LEAF:
                _halve(codes, node.first[side], node.first[side] + node.count[side], nodes[count])
                node.first[side] = count
                node.count[side] = 0
                count += 1
        n += 1
    return count


@inner
def _halve(codes: Array, first: int, stop: int, node: Node) -> None:
    difference = codes[first] ^ codes[stop - 1]
    middle = (first + stop) // 2
    if difference:
        bit = 0
        while difference >> bit > 1:
            bit += 1
        middle = first
        while not codes[middle] >> bit & 1:
            middle += 1
    node.first[0] = first
    node.count[0] = max(middle - first, 1)  # A lone patch is both children.
    node.first[1] = middle
    node.count[1] = stop - middle


@kernel
def _fill_boxes(tree: PatchTree) -> None:
    for n in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[n]
        for side in range(2):
            for axis in range(3):
                low = math.inf
                high = -math.inf
                if node.count[side] == 0:
                    child = tree.nodes[node.first[side]]
                    low = min(child.low[0, axis], child.low[1, axis])
                    high = max(child.high[0, axis], child.high[1, axis])
                for row in range(node.first[side], node.first[side] + node.count[side]):
                    patch = tree.patches[row]
                    extent = patch.radius * math.sqrt(max(1 - patch.normal[axis] ** 2, 0.0)) + tree.thickness
                    if patch.kind == POLE and axis == 2:
                        extent = patch.top - patch.centre[2]
                    skirt = -_skirt(patch) * patch.normal[axis]
                    low = min(low, patch.centre[axis] - extent + min(skirt, 0.0))
                    high = max(high, patch.centre[axis] + extent + max(skirt, 0.0))
                node.low[side, axis] = low
                node.high[side, axis] = high


@inlined
def _skirt(patch: Patch) -> float:
    """Return how deep a patch is. Ground is solid, so that no ray slips under it at a kerb or at the road's edge."""
    return ROUGHNESS if patch.tag == _GROUND and patch.normal[2] > LEVEL else 0.0


@inlined
def first_patch(tree: PatchTree, start: Vector, direction: Vector, reach: float, stack: Array) -> tuple[int, float]:
    """Return the row of the first patch within reach and its distance, or -1. `stack` has room for DEPTH rows."""
    start = plus(start, tree.origin, -1.0)
    inverse = _reciprocal(direction[0]), _reciprocal(direction[1]), _reciprocal(direction[2])
    found = -1
    size = min(len(tree.nodes), 1)
    stack[0] = 0
    while size:
        size -= 1
        node = tree.nodes[stack[size]]
        entries = _entry(node, 0, start, inverse), _entry(node, 1, start, inverse)
        # The nearer child goes on the stack last, so that what it holds can spare us the other.
        farther = 0 if entries[0] > entries[1] else 1
        for side in (farther, 1 - farther):
            if entries[side] >= reach:
                continue
            if node.count[side] == 0:
                stack[size] = node.first[side]
                size += 1
            for row in range(node.first[side], node.first[side] + node.count[side]):
                distance = _distance_to(tree, tree.patches[row], start, direction)
                if distance < reach:
                    reach = distance
                    found = row
    return found, reach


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
        enter = max(enter, min(a, b))
        leave = min(leave, max(a, b))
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
    depth = _skirt(patch) if inverse < 0 else 0.0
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


@inner
def normal_at(tree: PatchTree, patch: Patch, point: Vector, direction: Vector) -> Vector:
    """Return the normal that faces a ray where it meets a patch. A ball faces every ray squarely."""
    normal = direction if patch.kind == BALL else widened(patch.normal)
    if patch.kind == POLE:
        x, y, _ = plus(plus(point, tree.origin, -1.0), widened(patch.centre), -1.0)
        normal = x / patch.radius, y / patch.radius, 0.0
    return scaled(normal, -1.0) if dot(normal, direction) > 0 else normal


@inlined
def widened(array: Array) -> Vector:
    return array[0] + 0.0, array[1] + 0.0, array[2] + 0.0  # The sum widens float32.
