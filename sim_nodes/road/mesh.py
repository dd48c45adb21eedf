"""The road as triangles, in the map frame.

A lane lies between its bounds as the map gives them, so that neighbours meet without a crack, and takes its heights
from the smooth surface on which entities move. It is built from grid lines along the lane, from left to right.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import InvalidMapError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.bounding_box import CORNERS
from sim_nodes.geometry.mesh import Mesh, Simplification
from sim_nodes.geometry.transforms import euler_matrix
from sim_nodes.road.description import LaneKind, MapDescription, MapObject, Marking, Outline
from sim_nodes.road.polylines import plan_lengths
from sim_nodes.road.surface import Surface, grounds_at

ROAD_LINE = "road_line"
_PAINT = 0.005  # m. Paint is this far above the surface, which is more than the triangles below stray from it.
_SLIVER = 1e-7  # m²
_ABOVE = 3  # This column of a grid line's points is the height above the surface.
# These are the sides of a box, as rows of CORNERS that run anticlockwise when seen from outside.
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
BOX_FACES = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


class Part(NamedTuple):
    """Triangles of one material. Faces count from 0, and run anticlockwise when seen from above or outside."""

    material: str
    vertices: Array
    faces: Array


class _GridLine(NamedTuple):
    fractions: Array  # These are the shares of the way along the lane.
    points: Array  # Each row has x, y, a hint of the surface's height, and the height above it.


def lane_parts(
    description: MapDescription, outlines: Sequence[Outline], surface: Surface, spacing: float = 1.0
) -> list[Part]:
    """Return a part for each kind of lane, named in lower case. Vertices are about `spacing` metres apart."""
    drawn = [(lane, outline) for lane, outline in zip(description.lanes, outlines, strict=True) if lane.reverse_of < 0]
    parts = []
    for kind in LaneKind:
        pieces = [_triangulated(_grid_lines(outline, spacing)) for lane, outline in drawn if lane.kind == kind]
        parts += _laid_on_surface(str(kind.name).lower(), pieces, surface)
    return parts


def paint_parts(markings: Iterable[Marking], surface: Surface) -> list[Part]:
    return _laid_on_surface(
        ROAD_LINE, [_painted_line(mark) for mark in markings if plan_lengths(mark.points)[-1] > 0], surface
    )


def object_part(material: str, objects: Sequence[MapObject]) -> Part:
    """Return the boxes of some objects, with twelve faces for each in turn."""
    centres, sizes, angles = np.array([(item.centre, item.size, item.angles) for item in objects]).transpose(1, 0, 2)
    corners = centres[:, None] + (CORNERS * sizes[:, None] / 2) @ euler_matrix(*angles.T).transpose(0, 2, 1)
    return Part(material, *joined([(box, BOX_FACES) for box in corners]))


def road_mesh(
    description: MapDescription, outlines: Sequence[Outline], surface: Surface, objects: bool, rate: float
) -> Mesh:
    simplification = Simplification(rate)
    parts = lane_parts(description, outlines, surface)
    if not parts:
        raise InvalidMapError("the map has no mesh, since none of its lanes has a width")
    if rate < 1:
        parts = [_simplified(part, simplification) for part in parts]
    parts += paint_parts(description.markings, surface)
    if objects:
        for kind in dict.fromkeys(item.kind for item in description.objects):
            material = "_".join(["object", *kind.split()])
            parts.append(object_part(material, [item for item in description.objects if item.kind == kind]))
    mesh = Mesh()
    for part in parts:
        mesh.add_material(part.material)
        mesh += Mesh(part.vertices, part.faces + 1)
        mesh.end_material()
    return mesh


def joined(pieces: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Return the vertices and faces of several pieces as those of one."""
    firsts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces[:-1])])
    faces = [own + first for (_, own), first in zip(pieces, firsts, strict=True)]
    return np.concatenate([vertices for vertices, _ in pieces]), np.concatenate(faces)


def _grid_lines(outline: Outline, spacing: float) -> list[_GridLine]:
    left, right = _bounds(outline, spacing)
    length = max(plan_lengths(left.points)[-1], plan_lengths(right.points)[-1])
    fractions = np.linspace(0, 1, max(math.ceil(length / spacing), 1) + 1)
    a = _at(fractions, *left)
    b = _at(fractions, *right)
    strips = max(math.ceil(np.hypot(*(b - a)[:, :2].T).max() / spacing - 0.5), 1)
    lines = [left, *(_GridLine(fractions, a + (b - a) * n / strips) for n in range(1, strips)), right]
    for place, bound in ((len(lines), right), (0, left)):
        if bound.points[:, _ABOVE].any():  # A kerb needs a line at its foot too.
            lines.insert(place, _GridLine(bound.fractions, bound.points * (1, 1, 1, 0)))
    return lines


def _bounds(outline: Outline, spacing: float) -> Iterator[_GridLine]:
    """Yield the left and the right bound, with points about `spacing` apart."""
    for side, line in enumerate((outline.left, outline.right)):
        kerbs = np.zeros(len(line)) if outline.kerbs is None else outline.kerbs[:, side]
        points = np.column_stack([line, kerbs])
        if outline.stations is None:
            along = plan_lengths(points)
        else:
            keep = _thinned(outline.stations, spacing)
            points = points[keep]
            along = np.abs(outline.stations[keep] - outline.stations[0])
        # Cut each long edge into equal pieces.
        pieces = np.maximum(np.ceil(np.diff(plan_lengths(points)) / spacing - 0.25), 1)
        rows = np.arange(len(points), dtype=float)
        at = np.interp(np.arange(pieces.sum() + 1), np.append(0, np.cumsum(pieces)), rows)
        yield _GridLine(np.interp(at, rows, along) / max(along[-1], 1e-9), _at(at, rows, points))


def _thinned(stations: Array, spacing: float) -> Array:
    """Choose among dense cross-sections by station alone, so that neighbours choose alike in either direction."""
    if stations[0] > stations[-1]:
        return _thinned(stations[::-1], spacing)[::-1]
    keep = np.diff(stations // spacing, prepend=-math.inf) != 0
    keep[-1] = True
    return keep


def _at(places: Array, known: Array, points: Array) -> Array:
    return np.column_stack([np.interp(places, known, column) for column in points.T])


def _triangulated(lines: Sequence[_GridLine]) -> tuple[Array, Array]:
    """Join each grid line to the next with triangles, stepping along the one whose next point comes first."""
    faces = []
    first = 0
    for left, right in itertools.pairwise(line.fractions for line in lines):
        on_left = np.argsort(np.concatenate([left[1:], right[1:]]), kind="stable") < len(left) - 1
        left_steps = on_left.astype(int)
        right_steps = 1 - left_steps
        a = first + np.cumsum(left_steps) - left_steps
        b = first + len(left) + np.cumsum(right_steps) - right_steps
        faces.append(np.column_stack([a, b, np.where(on_left, a, b) + 1]))
        first += len(left)
    return np.concatenate([line.points for line in lines]), np.concatenate(faces)


def _painted_line(mark: Marking) -> tuple[Array, Array]:
    known = plan_lengths(mark.points)
    along = known
    period = mark.dash + mark.gap
    dashed = period >= 0.05  # Finer dashes look solid.
    if dashed:
        starts = np.arange(0, known[-1], period)
        along = np.unique(np.concatenate([known, starts, np.minimum(starts + mark.dash, known[-1])]))
    dx, dy = np.gradient(mark.points[:, :2], axis=0).T
    heading = np.interp(along, known, np.unwrap(np.arctan2(dy, dx)))
    centre = np.column_stack([_at(along, known, mark.points), np.full(len(along), _PAINT)])
    aside = np.pad(np.column_stack([-np.sin(heading), np.cos(heading)]), ((0, 0), (0, 2))) * mark.width / 2
    points, faces = _triangulated([_GridLine(along, centre + aside), _GridLine(along, centre - aside)])
    if dashed:
        faces = faces[np.repeat((along[:-1] + along[1:]) / 2 % period < mark.dash, 2)]
    return points, faces


def _laid_on_surface(material: str, pieces: Sequence[tuple[Array, Array]], surface: Surface) -> list[Part]:
    """Lay the pieces on the surface, and return them as one part, or as none if they have no area."""
    if not pieces:
        return []
    points, faces = joined(pieces)
    vertices = np.column_stack([points[:, :2], grounds_at(surface, points).z + points[:, _ABOVE]])
    a, b, c = vertices[faces.T]
    areas = np.cross(b - a, c - a) / 2
    # A bound that doubles back folds its triangles over.
    faces = np.where(areas[:, 2:] < -_SLIVER, faces[:, ::-1], faces)
    faces = faces[np.linalg.norm(areas, axis=1) > _SLIVER]
    used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    return [Part(material, vertices[used], np.cumsum(used)[faces] - 1)] if len(faces) else []


def _simplified(part: Part, simplification: Simplification) -> Part:
    origin = part.vertices.mean(axis=0).round()  # Far from the origin, the quadrics would drown in rounding.
    mesh = Mesh(part.vertices - origin, part.faces + 1)
    simplification.simplificate(mesh)
    return Part(part.material, mesh.vertices + origin, mesh.faces())
