"""What the ego drives on: the surface, and the lanes whose friction differs, as quadrilaterals in a grid."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import NotOnMapError
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.grid import Slot, cell_keys, index_cells, rows_in_cell
from sim_nodes.road.description import FrictionStretches
from sim_nodes.road.lanes import Knot
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface

_CELL = 4.0  # m
_MAX_HEIGHT_GAP = 2.0  # m. A lane farther above or below is on another level.
_LEAST_SCALE = 1e-30  # A tyre without any grip would divide by zero.
_SLIVER = 1e-6  # A patch must be this share of the way between two knots, or round-off could turn it inside out.
_SEAM = 0.01  # m. Patches reach this far beyond their lanes, so that no dry seam is left between two icy ones.


class FrictionPatch(Row):
    """The quadrilateral of a lane between two cross-sections."""

    corners: Annotated[Array, "f8", 4, 2]  # They run anticlockwise.
    z: float
    scale: float


class RoadContact(NamedTuple):
    surface: Surface
    slots: Table[Slot]  # These give each cell's rows of `patches`.
    patches: Table[FrictionPatch]

    def __deepcopy__(self, memo: dict[int, Any]) -> "RoadContact":
        return self  # A run never changes the road, so its snapshots share it.


class Grip(NamedTuple):
    """How hard the ego's tyres can push, anywhere on the map. `grip_at` reads it."""

    contact: RoadContact
    dry: float  # m/s². This is the tyres' friction coefficient times gravity.
    limits_when_dry: bool  # A model without tyres has no limit until something lowers the friction.


def flat_surface() -> Surface:
    return Surface(_no_cells(), np.zeros((0, 4, 4)), np.zeros((2, 2)), np.array([0.0, 0.0, 1.0]))


def uniform_contact(surface: Surface) -> RoadContact:
    """Return a surface with the same friction everywhere."""
    return RoadContact(surface, _no_cells(), new_table(FrictionPatch, 0))


def flat_contact() -> RoadContact:
    return uniform_contact(flat_surface())


def road_contact_of(road_map: RoadMap, lane_scales: Mapping[str, float]) -> RoadContact:
    """Return a map's surface and the friction of its materials, with a further factor on some lanes."""
    try:
        scales = tuple((road_map.lane_index(lane), scale) for lane, scale in lane_scales.items())
    except NotOnMapError as error:
        raise NotOnMapError(f"lane_friction: {error}") from None
    return _contact(road_map, scales)


@lru_cache(maxsize=2)  # The model and the driver both ask for it, in every run on a map.
def _contact(road_map: RoadMap, lane_scales: tuple[tuple[int, float], ...]) -> RoadContact:
    scales = dict(lane_scales)
    parts = [
        _patches(road_map.knots(n), lane.friction, scales.get(n, 1.0))
        for n, lane in enumerate(road_map.description.lanes)
        if lane.friction or n in scales
    ]
    if not parts:
        return uniform_contact(road_map.tables.surface)
    patches = joined(FrictionPatch, parts)
    keys, owners = _cells_under(patches)
    order = np.argsort(keys, kind="stable")
    return RoadContact(road_map.tables.surface, index_cells(keys[order]), patches[owners[order]])


def _cells_under(patches: Table[FrictionPatch]) -> tuple[Array, Array]:
    """Return the key of each cell that a patch's bounding box touches, and beside it that patch's row."""
    cells = np.floor(patches["corners"] / _CELL).astype(int)
    low = cells.min(1)
    spans = cells.max(1) - low + 1
    counts = spans.prod(1)
    owners = np.repeat(np.arange(len(patches)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    columns, rows = np.divmod(places, spans[owners, 1])
    return cell_keys(low[owners, 0] + columns, low[owners, 1] + rows), owners


def _no_cells() -> Table[Slot]:
    return index_cells(np.zeros(0, np.int64))


def _patches(knots: Table[Knot], materials: FrictionStretches, scale: float) -> Table[FrictionPatch]:
    """Return a lane's patches, which are cut at its knots and wherever its material changes."""
    numbers = np.arange(len(knots), dtype=float)
    order = np.argsort(knots["station"], kind="stable")
    spans = [np.sort(np.interp((start, end), knots["station"][order], numbers[order])) for start, end, _ in materials]
    cuts = np.unique(np.concatenate([numbers, *spans]))
    middles = (cuts[:-1] + cuts[1:]) / 2

    def at(name: str, places: Array = cuts) -> Array:
        return np.interp(places, numbers, knots[name])

    centre = np.column_stack([at("x"), at("y")])
    ahead = np.column_stack([at("dx"), at("dy")]) / np.hypot(at("dx"), at("dy"))[:, None]
    centre[0] -= _SEAM * ahead[0]
    centre[-1] += _SEAM * ahead[-1]
    side = np.column_stack([-ahead[:, 1], ahead[:, 0]])
    left = centre + side * (at("left")[:, None] + _SEAM)
    right = centre - side * (at("right")[:, None] + _SEAM)
    patches = new_table(FrictionPatch, len(middles))
    patches["corners"] = np.stack([right[:-1], right[1:], left[1:], left[:-1]], axis=1)
    patches["z"] = at("z", middles)
    patches["scale"] = scale
    for (first, last), (_, _, friction) in zip(spans, materials, strict=True):
        patches["scale"][(first < middles) & (middles < last)] *= friction
    return patches[np.diff(cuts) > _SLIVER]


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
def grip_at(grip: Grip, road_wide: float, x: float, y: float, z: float) -> float:
    """Return the most acceleration that the tyres could give on level ground there, in m/s². It may be infinite."""
    scale = friction_scale(grip.contact, road_wide, x, y, z)
    return grip.dry * scale if scale < 1 or grip.limits_when_dry else math.inf


@kernel
def _inside(patch: FrictionPatch, x: float, y: float) -> bool:
    for n in range(4):
        ax, ay = patch.corners[n, 0], patch.corners[n, 1]
        bx, by = patch.corners[(n + 1) % 4, 0], patch.corners[(n + 1) % 4, 1]
        if (bx - ax) * (y - ay) < (by - ay) * (x - ax):
            return False
    return True
