"""Seeded buildings and trees along the roads, which give a localiser something to match on any map.

Places are tried at random along each lane's bounds. One is taken if it keeps its distance from every lane, car park
and object, seen from above, and from all that has been put up before.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.road.description import LaneKind, MapObject
from sim_nodes.road.polylines import plan_lengths
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.terrain import lowest_heights
from sim_nodes.scenery.triangles import Instances, Triangles, boxes, labelled, merged, spread_over

# Each pair is the range of a size, in m.
_FRONTAGE = 8.0, 20.0
_DEPTH = 7.0, 14.0
_HEIGHT = 5.0, 16.0
_SETBACK = 6.0, 11.0
_CROWN = 1.2, 2.2  # This is its radius.
_TRUNK = 2.0, 3.2  # This is the height below the crown.
_VERGE = 2.0, 5.0  # This is from the lane to the crown.

_BUILDING_EVERY = 9.0  # m. A place is tried this often, on average.
_TREE_EVERY = 14.0  # m
_BUILDING_GAP = 4.5  # m. A building keeps this far from what the map has.
_TREE_GAP = 1.8  # m
_SKEW = 0.12  # rad. Buildings are this far out of line at most.
_FOUNDATION = 0.5  # m
_TRUNK_RADIUS = 0.2  # m
_PLOT = 2.0  # m. Ground is given out in squares of this size.
_SIDES = 8  # A tree has this many.
# Each row has the radius and the height of one ring of a crown, as shares of the crown's radius.
_CROWN_RINGS = np.array([(0.75, 0.35), (1.0, 1.1), (0.7, 2.0), (0.0, 2.6)])


def buildings_and_trees(road_map: RoadMap, existing: Triangles, seed: int, instances: Instances) -> Triangles:
    """`existing` is all that the map has, but for its ground."""
    random = np.random.default_rng(stream_seed(seed, "scenery"))
    land = _Land(road_map, existing)
    buildings = list(_buildings(road_map, land, random))
    return merged([boxes(buildings, instances), *_trees(road_map, land, random, instances)])


class _Land:
    """Knows which ground is taken."""

    def __init__(self, road_map: RoadMap, existing: Triangles) -> None:
        points = [existing.vertices, *spread_over(existing.corners, 2.0), *_car_park_points(road_map)]
        self._mapped = KDTree(np.concatenate(points)[:, :2])
        self._surface = road_map.tables.surface
        self._plots: set[tuple[int, int]] = set()

    def take(self, centre: Array, heading: float, length: float, width: float, gap: float) -> Array | None:
        """Take the ground under a rectangle if it is free, and return its heights."""
        if self._mapped.query(centre)[0] < gap:  # Most places are between two lanes, and this is quick to see.
            return None
        footprint = _footprint(centre, heading, length, width)
        plots = {(i, j) for i, j in np.floor(footprint / _PLOT).astype(int).tolist()}
        if not plots.isdisjoint(self._plots):
            return None
        distances, _ = self._mapped.query(footprint, distance_upper_bound=gap)
        if np.isfinite(distances).any():
            return None
        self._plots |= plots
        return lowest_heights(self._surface, footprint)


def _car_park_points(road_map: RoadMap) -> Iterator[Array]:
    """Yield points over each car park, and over any bay in its outline."""
    for area in road_map.description.areas:
        edges = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in map(np.array, area.lines)])
        fan = np.concatenate([edges, np.broadcast_to(edges[0, 0], (len(edges), 1, 3))], axis=1)
        yield edges[:, 0]
        yield from spread_over(fan, 2.0)


def _places(road_map: RoadMap, every: float, random: np.random.Generator) -> Iterator[tuple[Array, float]]:
    """Yield random points on the lanes' bounds, each with the heading that leads away from its lane."""
    for lane, outline in zip(road_map.description.lanes, road_map.outlines, strict=True):
        if lane.reverse_of >= 0 or lane.kind == LaneKind.CROSSWALK:
            continue
        for bound, turn in ((outline.left, math.pi / 2), (outline.right, -math.pi / 2)):
            along = plan_lengths(bound)
            for s in random.uniform(0, along[-1], random.poisson(along[-1] / every)):
                n = max(int(np.searchsorted(along, s)), 1)
                step = bound[n, :2] - bound[n - 1, :2]
                share = (along[n] - s) / max(along[n] - along[n - 1], 1e-9)
                yield bound[n, :2] - share * step, math.atan2(step[1], step[0]) + turn


def _footprint(centre: Array, heading: float, length: float, width: float) -> Array:
    """Return points all over a rectangle, so close together that they miss none of its plots."""
    axes = np.array([(math.cos(heading), math.sin(heading)), (-math.sin(heading), math.cos(heading))])
    steps = (np.linspace(-side / 2, side / 2, math.ceil(1.5 * side / _PLOT) + 1) for side in (length, width))
    return centre + np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2) @ axes


def _buildings(road_map: RoadMap, land: _Land, random: np.random.Generator) -> Iterator[MapObject]:
    for n, (place, outward) in enumerate(_places(road_map, _BUILDING_EVERY, random)):
        frontage, depth, height, setback = (random.uniform(*span) for span in (_FRONTAGE, _DEPTH, _HEIGHT, _SETBACK))
        centre = place + (setback + depth / 2) * np.array([math.cos(outward), math.sin(outward)])
        heading = outward + random.uniform(-_SKEW, _SKEW)
        ground = land.take(centre, heading, depth, frontage, _BUILDING_GAP)
        if ground is not None:
            bottom = float(ground.min()) - _FOUNDATION
            top = float(ground.max()) + height
            middle = float(centre[0]), float(centre[1]), (bottom + top) / 2
            yield MapObject(f"generated {n}", "building", middle, (depth, frontage, top - bottom), (0.0, 0.0, heading))


def _trees(road_map: RoadMap, land: _Land, random: np.random.Generator, instances: Instances) -> Iterator[Triangles]:
    for n, (place, outward) in enumerate(_places(road_map, _TREE_EVERY, random)):
        crown, trunk, verge = (random.uniform(*span) for span in (_CROWN, _TRUNK, _VERGE))
        centre = place + (verge + crown) * np.array([math.cos(outward), math.sin(outward)])
        ground = land.take(centre, outward, 2 * crown, 2 * crown, _TREE_GAP)
        if ground is not None:
            fork = ground.mean() + trunk
            stem = [(_TRUNK_RADIUS, ground.min() - _FOUNDATION), (_TRUNK_RADIUS, fork + 0.1 * crown)]
            rings = np.vstack([stem, _CROWN_RINGS * crown + (0, fork)])
            yield labelled(*_revolved(centre, outward, rings), Tag.VEGETATION, instances.of("tree", f"generated {n}"))


def _revolved(centre: Array, heading: float, rings: Array) -> tuple[Array, Array]:
    """Return the vertices and faces of a body about an upright axis. Each ring has a radius and a height."""
    angles = heading + np.arange(_SIDES) * math.tau / _SIDES
    radii, heights = np.repeat(rings, _SIDES, axis=0).T
    around = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (len(rings), 1))
    a = np.arange(_SIDES * (len(rings) - 1))
    b = a - a % _SIDES + (a + 1) % _SIDES
    faces = np.column_stack([a, b, b + _SIDES, a, b + _SIDES, a + _SIDES]).reshape(-1, 3)
    return np.column_stack([centre + radii[:, None] * around, heights]), faces
