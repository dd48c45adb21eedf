"""What the plants drive on: the surface, and the lanes whose friction differs, as quadrilaterals in a grid."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.road.lanes import Knot
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface

_CELL = 4.0  # m
_MAX_HEIGHT_GAP = 2.0  # m. A lane farther above or below is on another level.
_LEAST_SCALE = 1e-30  # A tyre without any grip would divide by zero.


class FrictionPatch(Row):
    """The quadrilateral of a lane between two knots."""

    corners: Annotated[Array, "f8", 4, 2]  # They run anticlockwise.
    z: float
    scale: float


class RoadContact(NamedTuple):
    surface: Surface
    slots: Table[Slot]  # These give each cell's rows of `patches`.
    patches: Table[FrictionPatch]

    def __deepcopy__(self, memo: dict[int, Any]) -> "RoadContact":
        return self  # A run never changes the road, so its snapshots share it.


def flat_surface() -> Surface:
    return Surface(_no_cells(), np.zeros((0, 4, 4)), np.zeros((2, 2)), np.array([0.0, 0.0, 1.0]))


def uniform_contact(surface: Surface) -> RoadContact:
    """Return a surface with the same friction everywhere."""
    return RoadContact(surface, _no_cells(), new_table(FrictionPatch, 0))


def flat_contact() -> RoadContact:
    return uniform_contact(flat_surface())


def road_contact_of(road_map: RoadMap, lane_scales: Mapping[str, float]) -> RoadContact:
    """Return a map's surface, with a factor on the friction of some lanes."""
    if not lane_scales:
        return uniform_contact(road_map.tables.surface)
    try:
        lanes = [(road_map.lane_index(lane), scale) for lane, scale in lane_scales.items()]
    except NotOnMapError as error:
        raise NotOnMapError(f"lane_friction: {error}") from None
    patches = joined(FrictionPatch, [_patches(road_map.knots(lane), scale) for lane, scale in lanes])
    cells = np.floor(patches["corners"] / _CELL).astype(int)
    listed = [
        (i, j, n)
        for n, (low, high) in enumerate(zip(cells.min(1).tolist(), cells.max(1).tolist(), strict=True))
        for i, j in itertools.product(range(low[0], high[0] + 1), range(low[1], high[1] + 1))
    ]
    columns, rows, owners = np.array(listed).T
    keys = cell_keys(columns, rows)
    order = np.argsort(keys, kind="stable")
    return RoadContact(road_map.tables.surface, index_cells(keys[order]), patches[owners[order]])


def _no_cells() -> Table[Slot]:
    return index_cells(np.zeros(0, np.int64))


def _patches(knots: Table[Knot], scale: float) -> Table[FrictionPatch]:
    centre = np.column_stack([knots["x"], knots["y"]])
    side = np.column_stack([-knots["dy"], knots["dx"]]) / np.hypot(knots["dx"], knots["dy"])[:, None]
    left = centre + side * knots["left"][:, None]
    right = centre - side * knots["right"][:, None]
    patches = new_table(FrictionPatch, len(knots) - 1)
    patches["corners"] = np.stack([right[:-1], right[1:], left[1:], left[:-1]], axis=1)
    patches["z"] = knots["z"][1:]
    patches["scale"] = scale
    return patches


@kernel
def friction_scale(contact: RoadContact, road_wide: float, x: float, y: float, z: float) -> float:
    """Return the factor on the tyres' friction at a point. Where lanes with a factor overlap, the least holds."""
    least = math.inf
    if len(contact.patches):
        first, stop = rows_in_cell(contact.slots, math.floor(x / _CELL), math.floor(y / _CELL))
        for n in range(first, stop):
            patch = contact.patches[n]
            if abs(patch.z - z) <= _MAX_HEIGHT_GAP and _inside(patch, x, y):
                least = min(least, patch.scale)
    return max(road_wide * (least if least < math.inf else 1.0), _LEAST_SCALE)


@kernel
def _inside(patch: FrictionPatch, x: float, y: float) -> bool:
    for n in range(4):
        ax, ay = patch.corners[n, 0], patch.corners[n, 1]
        bx, by = patch.corners[(n + 1) % 4, 0], patch.corners[(n + 1) % 4, 1]
        if (bx - ax) * (y - ay) < (by - ay) * (x - ax):
            return False
    return True
