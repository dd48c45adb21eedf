"""A bounding volume hierarchy over a cloud's patches.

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
from sim_nodes.geometry.vectors import Vector
from sim_nodes.scenery.clearance import ROUGHNESS
from sim_nodes.scenery.cloud.patches import POLE, Cut, Patch
from sim_nodes.scenery.triangles import LEVEL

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
                    skirt = -skirt_of(patch) * patch.normal[axis]
                    low = min(low, patch.centre[axis] - extent + min(skirt, 0.0))
                    high = max(high, patch.centre[axis] + extent + max(skirt, 0.0))
                node.low[side, axis] = low
                node.high[side, axis] = high


@inlined
def skirt_of(patch: Patch) -> float:
    """Return how deep a patch is. Ground is solid, so that no ray slips under it at a kerb or at the road's edge."""
    return ROUGHNESS if patch.tag == _GROUND and patch.normal[2] > LEVEL else 0.0
