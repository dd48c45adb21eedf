"""Triangles that know what they belong to, and points spread over them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.tables import Array, Row, Table, joined, new_table
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road import mesh
from sim_nodes.road.description import MapObject

GROUND_TAGS = (Tag.ROAD, Tag.SIDEWALK, Tag.ROAD_LINE, Tag.GROUND, Tag.TERRAIN)
LAST_INSTANCE = 65535  # The scenery's objects count down from here, and entities up from 1.
LEVEL = 0.85  # The normal of a surface that can be ground has at least this z.

_OBJECT_KINDS = {
    Tag.BUILDING: "building",
    Tag.WALL: "wall soundbarrier",
    Tag.FENCE: "fence",
    Tag.POLE: "pole streetlamp gantry guide-post rail-pole",
    Tag.TRAFFIC_LIGHT: "traffic_light",
    Tag.TRAFFIC_SIGN: "traffic_sign",
    Tag.VEGETATION: "vegetation tree",
    Tag.GUARD_RAIL: "barrier railing guard_rail jersey_barrier",
    Tag.SIDEWALK: "curbstone",
    Tag.PEDESTRIAN: "pedestrian",
    Tag.CAR: "car van",
    Tag.TRUCK: "trailer",
    Tag.BUS: "bus",
    Tag.TRAIN: "train tram",
    Tag.MOTORCYCLE: "motorbike",
    Tag.BICYCLE: "bike",
}
_OBJECTS = {kind: tag for tag, kinds in _OBJECT_KINDS.items() for kind in kinds.split()}
_BATCH = 50_000  # This many triangles are sampled at a time, which bounds the memory.


class Label(Row):
    """What a triangle belongs to."""

    instance: Annotated[int, "u2"]
    tag: Annotated[int, "u1"]


class Triangles(NamedTuple):
    vertices: Array  # They are in the map frame.
    faces: Array
    labels: Table[Label]  # Each face has one.

    @property
    def corners(self) -> Array:
        return self.vertices[self.faces]


def labelled(vertices: Array, faces: Array, tags: Array | int, instances: Array | int = 0) -> Triangles:
    labels = new_table(Label, len(faces))
    labels["tag"] = tags
    labels["instance"] = instances
    return Triangles(vertices, faces, labels)


def merged(parts: Sequence[Triangles]) -> Triangles:
    parts = [labelled(np.zeros((0, 3)), np.zeros((0, 3), int), 0), *parts]
    vertices, faces = mesh.joined([(part.vertices, part.faces) for part in parts])
    return Triangles(vertices, faces, joined(Label, [part.labels for part in parts]))


class Instances:
    """Gives each object its number. The boxes of one object share its kind and id."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}

    def of(self, kind: str, id: str) -> int:
        return LAST_INSTANCE - self._numbers.setdefault((kind, id), len(self._numbers) % (LAST_INSTANCE // 2))


def boxes(objects: Sequence[MapObject], instances: Instances) -> Triangles:
    if not objects:
        return merged([])
    part = mesh.object_part("", objects)
    labels = [(_OBJECTS.get(item.kind.lower(), Tag.STATIC), instances.of(item.kind, item.id)) for item in objects]
    tags, numbers = np.repeat(labels, len(mesh.BOX_FACES), axis=0).T
    return labelled(part.vertices, part.faces, tags, numbers)


def area_vectors(corners: Array) -> Array:
    """Return each triangle's normal, with its area as the length."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def spread_over(corners: Array, spacing: float) -> Iterator[Array]:
    """Yield batches of points on these triangles, about `spacing` apart.

    They lie on a lattice that depends on the plane alone, so it runs on from one triangle to the next.
    """
    for first in range(0, len(corners), _BATCH):
        batch = corners[first : first + _BATCH]
        normals = area_vectors(batch)
        areas = np.linalg.norm(normals, axis=1)
        has_area = areas > 1e-9
        yield _lattice_points(batch[has_area], normals[has_area] / areas[has_area, None], spacing)


def along_slivers(corners: Array, spacing: float) -> Array:
    """Return points along the triangles that are so narrow that they may fall between a lattice's points."""
    edges = np.roll(corners, -1, axis=1) - corners
    lengths = np.linalg.norm(edges, axis=2)
    longest = lengths.max(axis=1, initial=0)
    is_sliver = 2 * np.linalg.norm(area_vectors(corners), axis=1) < spacing * longest
    rows = np.flatnonzero(is_sliver)
    sides = lengths[rows].argmax(axis=1)
    counts = np.ceil(longest[rows] / spacing).astype(int)
    owners, steps = _ranges(np.zeros(len(rows), int), counts)
    shares = (steps + 0.5) / counts[owners]
    return corners[rows, sides][owners] + shares[:, None] * edges[rows, sides][owners]


def _lattice_points(corners: Array, normals: Array, spacing: float) -> Array:
    # The ground's lattice is the map's own, seen from above. A wall's has level rows.
    is_level = np.abs(normals[:, 2:]) > LEVEL
    level_axis = np.cross((0, 0, 1), normals)
    across = np.where(is_level, (1, 0, 0), level_axis / np.maximum(np.linalg.norm(level_axis, axis=1), 1e-9)[:, None])
    up = np.where(is_level, (0, 1, 0), np.cross(normals, across))
    # The lattice is shifted, since walls and lanes often end at round numbers, where its points would come twice.
    u = np.einsum("nkj,nj->nk", corners, across) / spacing - 0.4871
    v = np.einsum("nkj,nj->nk", corners, up) / spacing - 0.5113

    faces, rows = _ranges(np.ceil(v.min(axis=1)).astype(int), np.ceil(v.max(axis=1)).astype(int))
    # Two of a triangle's three edges cross each of its rows.
    start = v[faces]
    end = np.roll(start, -1, axis=1)
    crosses = (start <= rows[:, None]) != (end <= rows[:, None])
    shares = (rows[:, None] - start) / np.where(crosses, end - start, 1)
    places = u[faces] + shares * (np.roll(u[faces], -1, axis=1) - u[faces])
    left = np.where(crosses, places, np.inf).argmin(axis=1)
    right = np.where(crosses, places, -np.inf).argmax(axis=1)
    each = np.arange(len(faces))

    def crossing(edge: Array) -> Array:
        return corners[faces, edge] + shares[each, edge, None] * (corners[faces, (edge + 1) % 3] - corners[faces, edge])

    low = places[each, left]
    high = places[each, right]
    owners, columns = _ranges(np.ceil(low).astype(int), np.ceil(high).astype(int))
    first = crossing(left)
    share = (columns - low[owners]) / (high - low)[owners]
    return first[owners] + share[:, None] * (crossing(right) - first)[owners]


def _ranges(first: Array, stop: Array) -> tuple[Array, Array]:
    """Return every number of these ranges, after the row of the range that it is from."""
    counts = stop - first
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (stop - np.cumsum(counts))[owners]
