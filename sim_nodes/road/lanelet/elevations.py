"""The height of each node. One without an `ele` tag takes its neighbours' height.

The lanelet2 library reads such a node as 0, which on a map at any other height is a pit or a lane under the ground.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import spsolve
from scipy.spatial import cKDTree

from sim_nodes.core.tables import Array
from sim_nodes.road.lanelet.areas import POLYGON_TYPES
from sim_nodes.road.lanelet.osm import Element, Osm
from sim_nodes.road.polylines import plan_lengths

_HIGHEST = 1e4  # m
_UNSET = 10.0  # m. An area at exactly 0 has no heights of its own if the lanelets near it are this far above or below.
_SPACING = 0.5  # m between the points of a bound that lend their heights
_MOST_NAMED = 5


def tagged_heights(nodes: Sequence[Element]) -> Array:
    """Return each node's `ele`, or NaN."""
    return np.array([node.number("ele", _HIGHEST, default=np.nan) for node in nodes])


def fill_heights(osm: Osm, ids: Sequence[str], points: Array, warnings: list[str]) -> None:
    """Replace each NaN among the heights of the nodes, which have these ids."""
    z = points[:, 2]
    polygons = [way for way in osm.ways.values() if way.tags.get("type") in POLYGON_TYPES]
    if not (polygons or np.isnan(z).any()):
        return
    index = {id: n for n, id in enumerate(ids)}
    ways = {way.id: [index[ref] for ref in way.refs("", "node") if ref in index] for way in osm.ways.values()}
    lanelets = _bounds(osm, ways)
    bounds = list(itertools.chain.from_iterable(lanelets))
    if all(np.isnan(z[bound]).all() for bound in bounds):  # The map is drawn in plan view.
        z[np.isnan(z)] = 0.0
        return
    warnings += _unset_areas({way.id: ways[way.id] for way in polygons}, bounds, points)
    missing = np.flatnonzero(np.isnan(z))
    if not len(missing):
        return
    for pair in lanelets:
        for bound, opposite in (pair, pair[::-1]):
            if np.isnan(z[bound]).any() and not np.isnan(z[opposite]).any():
                _follow_opposite(points, bound, opposite)
    _spread_along(list(ways.values()), points)
    rest = np.isnan(z)
    if rest.any():
        z[rest] = _nearest_heights([points[bound] for bound in bounds], points[rest])
    named = ", ".join(ids[n] for n in missing[:_MOST_NAMED]) + (", ..." if len(missing) > _MOST_NAMED else "")
    warnings.append(f"{len(missing)} of the {len(z)} nodes have no ele, and take their neighbours' height: {named}")


def _bounds(osm: Osm, ways: Mapping[str, list[int]]) -> list[tuple[list[int], list[int]]]:
    """Return the nodes of each lanelet's bounds. A broken lanelet is passed over here, and refused later."""
    found = []
    for lanelet in osm.relations_of_type("lanelet"):
        pair = [ways[ref] for side in ("left", "right") for ref in lanelet.refs(side, "way") if ways.get(ref)]
        if len(pair) == 2:
            found.append((pair[0], pair[1]))
    return found


def _unset_areas(polygons: Mapping[str, list[int]], bounds: Sequence[list[int]], points: Array) -> list[str]:
    """Take the heights from each area that an editor has left at 0, far from the ground. Return the warnings."""
    at_zero = {id: nodes for id, nodes in polygons.items() if nodes and not points[nodes, 2].any()}
    if not at_zero:
        return []
    ground = points[np.unique(np.concatenate(bounds))]
    ground = ground[~np.isnan(ground[:, 2])]
    tree = cKDTree(ground[:, :2])
    warnings = []
    for id, nodes in at_zero.items():
        _, nearest = tree.query(points[nodes, :2], k=min(16, len(ground)))
        gap = np.abs(ground[nearest, 2]).min()
        if gap > _UNSET:
            points[nodes, 2] = np.nan
            warnings.append(f"way {id} has ele 0, which is {gap:.0f} m from the lanelets near it and counts as none")
    return warnings


def _follow_opposite(points: Array, bound: list[int], opposite: list[int]) -> None:
    """Let a bound rise and fall with the lanelet's other one. The camber comes from the heights that it has."""
    own = points[bound]
    abreast = _nearest_heights([points[opposite]], own)
    along = plan_lengths(own)
    is_known = ~np.isnan(own[:, 2])
    if is_known.any():
        abreast += np.interp(along, along[is_known], (own[:, 2] - abreast)[is_known])
    points[bound, 2] = np.where(is_known, own[:, 2], abreast)


def _spread_along(ways: Sequence[list[int]], points: Array) -> None:
    """Interpolate along the ways, from one to the next too, wherever they lead to a node that has a height."""
    z = points[:, 2]
    pairs = {(min(pair), max(pair)) for way in ways for pair in itertools.pairwise(way)}
    a, b = np.array(sorted(pairs), int).reshape(-1, 2).T
    nearness = 1 / np.maximum(np.linalg.norm(points[a, :2] - points[b, :2], axis=1), 1e-3)
    graph = sparse.csr_matrix((nearness, (a, b)), shape=(len(z), len(z)))
    graph = graph + graph.T
    _, groups = connected_components(graph)
    is_known = ~np.isnan(z)
    is_wanted = ~is_known & np.isin(groups, groups[is_known])
    if is_wanted.any():
        rows = laplacian(graph).tocsr()[is_wanted]
        level = np.median(z[is_known])  # Solving for the difference from this keeps a level map exactly level.
        z[is_wanted] = level + spsolve(rows[:, is_wanted].tocsc(), -rows[:, is_known] @ (z[is_known] - level))


def _nearest_heights(lines: Sequence[Array], points: Array) -> Array:
    """Return the height of the place on some lines that is nearest to each point in plan view."""
    pieces = np.concatenate([np.stack([line, np.vstack([line[1:], line[-1:]])], axis=1) for line in lines])
    pieces = pieces[~np.isnan(pieces).any(axis=(1, 2))]
    start = pieces[:, 0]
    step = pieces[:, 1] - start
    squares = np.maximum((step[:, :2] ** 2).sum(axis=1), 1e-12)
    # Points along each piece find the nearest one, however long it is.
    counts = np.clip(np.ceil(np.sqrt(squares) / _SPACING), 1, 1000).astype(int)
    owner = np.repeat(np.arange(len(pieces)), counts)
    shares = (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner] + 0.5) / counts[owner]
    nearest = owner[cKDTree(start[owner, :2] + shares[:, None] * step[owner, :2]).query(points[:, :2])[1]]
    along = ((points[:, :2] - start[nearest, :2]) * step[nearest, :2]).sum(axis=1) / squares[nearest]
    return start[nearest, 2] + np.clip(along, 0, 1) * step[nearest, 2]
