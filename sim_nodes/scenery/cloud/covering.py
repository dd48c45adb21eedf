"""Turns a cloud's points into patches, which overlap so that a surface has no holes, and yet end where it ends.

Each voxel gets a patch for each plane that its points lie on. The patch is a disc about those points, cut back to the
convex hull of the plane's points nearby. So it never juts out over an edge, as a disc about each point would. Where
two planes meet, both hulls go on to the crease, which closes the corner. Where a plane enters a lane, it ends there.

A point on no plane and no pole gets a small disc of its own if it lies on a curved surface, and else a ball, as in
foliage.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import inlined, inner, kernel
from sim_nodes.core.tables import Array, Table, joined, new_table
from sim_nodes.geometry.vectors import Vector, clip, cross, dot, plus, scaled, solve, vector
from sim_nodes.scenery.clearance import BESIDE, IN_LANE, Lanes, place_of
from sim_nodes.scenery.cloud.neighbours import LINK, Fit, Neighbour, fit_chosen, position, squared_distance
from sim_nodes.scenery.cloud.patches import (
    BALL,
    FULL,
    POLE,
    Cut,
    Frame,
    Patch,
    Work,
    add_corner,
    add_disc,
    add_patch,
    frame_at,
    new_work,
)
from sim_nodes.scenery.cloud.planes import (
    CREASE,
    MOST_PLANES,
    MOST_POLES,
    PARALLEL,
    Plane,
    distance_from,
    find_shapes,
    sine_between,
)
from sim_nodes.scenery.cloud.poles import Pole
from sim_nodes.scenery.cloud.voxels import MOST_NEIGHBOURS, Scale, Voxels, column_beside
from sim_nodes.scenery.triangles import LEVEL

# These lengths are in spacings.
_REACH = 1.75  # A patch goes on this far beyond its own points, unless a crease is near.
_TO_CREASE = 2.1  # A hull goes on this far to a crease.
_TO_BEND = 1.1  # It goes on this far to where its plane meets one that is nearly the same.
_DISC = 0.85, 1.75  # A lone point's disc has a radius in this range.
_BALL = 0.55  # Balls of this radius join up along a wire.
_CURVE = 2.2  # The points this near to a lone point show whether it is on a surface.

_FLATNESS = 0.4  # On a surface, their thickness is less than this share of their width.
_SAG = 0.03  # m. A disc on a curved surface is so small that the surface falls away from it by about this.
_FRINGE = 3.0  # A hull takes in the points within this many tolerances, so that it overlaps where a surface bends.
_LEEWAY = 0.05  # m. A wall on a lane's bound may stand this far inside it.
_BISECTIONS = 6
_BATCH = 30_000  # This many voxels are worked on between two reports of progress.


class Site(NamedTuple):
    """What is known of a cloud as a whole."""

    lanes: Lanes
    origin: Vector  # The points count from here.
    scale: Scale


class _Room(NamedTuple):
    """These tables are filled anew for each voxel."""

    neighbours: Table[Neighbour]
    planes: Table[Plane]
    poles: Table[Pole]


def patches_of(voxels: Voxels, site: Site, advance: Callable[[int], object]) -> tuple[Table[Patch], Table[Cut]]:
    """`advance` is told how many more voxels are done. The patches have no tags yet."""
    places = np.empty(len(voxels.points), np.uint8)
    _fill_places(voxels.points, site, places)
    work = new_work()
    room = _Room(new_table(Neighbour, MOST_NEIGHBOURS), new_table(Plane, MOST_PLANES), new_table(Pole, MOST_POLES))
    patches: list[Array] = []
    cuts: list[Array] = []
    done = 0
    while done < len(voxels.keys):
        work.tally[:] = 0
        stop = _cover_voxels(voxels, places, done, site, room, work)
        patches.append(work.patches[: work.tally["patches"][0]].copy())
        patches[-1]["first_cut"] += sum(map(len, cuts))
        cuts.append(work.cuts[: work.tally["cuts"][0]].copy())
        advance(stop - done)
        done = stop
    return joined(Patch, patches), joined(Cut, cuts)


@kernel
def _fill_places(points: Array, site: Site, places: Array) -> None:
    for n in range(len(points)):
        places[n] = _place(site, (points[n, 0] + 0.0, points[n, 1] + 0.0, points[n, 2] + 0.0))


@inner
def _place(site: Site, point: Vector) -> int:
    return place_of(site.lanes, plus(site.origin, point, 1.0))


@kernel
def _cover_voxels(voxels: Voxels, places: Array, first: int, site: Site, room: _Room, work: Work) -> int:
    """Cover a batch of voxels from `first` on, and return the voxel after it."""
    tally = work.tally[0]
    stop = min(first + _BATCH, len(voxels.keys))
    for voxel in range(first, stop):
        if max(tally.patches, tally.cuts) > FULL:
            return voxel
        points = room.neighbours[: _gather(voxels, places, voxel, room.neighbours)]
        own = voxels.starts[voxel + 1] - voxels.starts[voxel]
        plane_count, pole_count = find_shapes(points, site.scale, room.planes, room.poles)
        planes = room.planes[:plane_count]
        for row in range(plane_count):
            _cover_plane(points, own, planes, row, site, work)
        for row in range(pole_count):
            if room.poles[row].seed < own:
                _cover_pole(room.poles[row], site, work)
        for n in range(own):
            if points[n].planes == 0 and points[n].place == BESIDE:
                _cover_point(points, position(points[n]), planes, site, work)
    return stop


@inner
def _gather(voxels: Voxels, places: Array, voxel: int, room: Table[Neighbour]) -> int:
    """Put the voxel's own points into `room`, and then those of the 26 voxels about it. Return how many all are."""
    own_first = voxels.starts[voxel]
    own_stop = voxels.starts[voxel + 1]
    count = own_stop - own_first
    for column in range(9):
        first, stop = column_beside(voxels, voxel, column // 3 - 1, column % 3 - 1)
        for n in range(first, stop):
            if own_first <= n < own_stop:
                point = room[n - own_first]
            else:
                point = room[count]
                count += 1
            point.x, point.y, point.z = voxels.points[n, 0], voxels.points[n, 1], voxels.points[n, 2]
            point.place = places[n]
    return count


@inner
def _cover_plane(points: Table[Neighbour], own: int, planes: Table[Plane], row: int, site: Site, work: Work) -> None:
    """Add the patch of one plane, if any of the first `own` points is on it."""
    normal = vector(planes[row].normal)
    # The ground's points lie in a wall's plane too, beyond the wall's end. So points on a crease count for neither.
    crossing = 0
    for other in range(len(planes)):
        if sine_between(normal, vector(planes[other].normal)) > CREASE:
            crossing |= 1 << other
    total = 0.0, 0.0, 0.0
    count = 0
    for n in range(own):
        point = points[n]
        is_on_it = point.planes & (1 << row) != 0 and point.planes & crossing == 0
        point.is_chosen = is_on_it and not _is_left_out(point, normal, site)
        if point.is_chosen:
            total = plus(total, position(point), 1.0)
            count += 1
    if count == 0:
        return
    frame = frame_at(scaled(total, 1 / count), normal, planes[row].offset)
    radius = 0.0
    for n in range(own):
        if points[n].is_chosen:
            radius = max(radius, math.sqrt(squared_distance(position(points[n]), frame.centre)))
    # Going backwards, the voxel's own points are still marked while the others are held against them.
    for n in range(len(points) - 1, -1, -1):
        point = points[n]
        is_near = point.planes & crossing == 0 and distance_from(planes[row], point) < _FRINGE * site.scale.tolerance
        point.is_chosen = is_near and (n < own or _is_linked(points[:own], position(point), site.scale))
    top = _add_chosen(points, frame, site, work)
    _add_creases(points, planes, frame, site.scale, work)
    reach = LINK if crossing else _REACH
    if not add_disc(work, frame, radius + reach * site.scale.spacing, top, site.scale):
        for n in range(own):
            if points[n].is_chosen:
                points[n].planes &= ~(1 << row)


@inlined
def _is_left_out(point: Neighbour, normal: Vector, site: Site) -> bool:
    return point.place != BESIDE and _gives_way(position(point), normal, site)


@inner
def _gives_way(point: Vector, normal: Vector, site: Site) -> bool:
    """Say whether a surface gives way here: ground to any lane, and all else to a lane for vehicles."""
    if normal[2] > LEVEL:
        return _place(site, point) != BESIDE
    is_in_lane = _place(site, plus(point, normal, _LEEWAY)) == IN_LANE
    return is_in_lane and _place(site, plus(point, normal, -_LEEWAY)) == IN_LANE


@inlined
def _is_linked(points: Table[Neighbour], to: Vector, scale: Scale) -> bool:
    for n in range(len(points)):
        if points[n].is_chosen and squared_distance(position(points[n]), to) < (LINK * scale.spacing) ** 2:
            return True
    return False


@inner
def _nearest_chosen(points: Table[Neighbour], to: Vector, scale: Scale) -> int:
    """Return the row of the nearest chosen point that is linked to a place, or -1."""
    nearest = -1
    least = (LINK * scale.spacing) ** 2
    for n in range(len(points)):
        distance = squared_distance(position(points[n]), to)
        if distance < least and points[n].is_chosen:
            least = distance
            nearest = n
    return nearest


@inner
def _add_chosen(points: Table[Neighbour], frame: Frame, site: Site, work: Work) -> float:
    """Add the chosen points as corners, and return the height of the highest.

    For one in a lane, the corner is where the surface enters the lane, so that it meets the road.
    """
    for n in range(len(points)):
        point = points[n]
        point.is_in_the_way = point.is_chosen and _is_left_out(point, frame.normal, site)
        point.is_chosen = point.is_chosen and not point.is_in_the_way
    top = -math.inf
    for n in range(len(points)):
        point = points[n]
        if point.is_chosen:
            top = max(top, point.z)
            add_corner(work, frame, position(point))
        elif point.is_in_the_way:
            nearest = _nearest_chosen(points, position(point), site.scale)
            if nearest >= 0:
                add_corner(work, frame, _lane_edge(position(points[nearest]), position(point), frame.normal, site))
    return top


@inner
def _lane_edge(outside: Vector, inside: Vector, normal: Vector, site: Site) -> Vector:
    for _ in range(_BISECTIONS):
        middle = scaled(plus(outside, inside, 1.0), 0.5)
        if _gives_way(middle, normal, site):
            inside = middle
        else:
            outside = middle
    # Ground had better overlap the road than leave a crack, and a wall had better stay out of it.
    return inside if normal[2] > LEVEL else outside


@inner
def _add_creases(points: Table[Neighbour], planes: Table[Plane], frame: Frame, scale: Scale, work: Work) -> None:
    """Add the places near the chosen points where their plane meets one other, or two."""
    offset = dot(frame.normal, frame.centre)
    met = 0
    for other in range(len(planes)):
        normal = vector(planes[other].normal)
        sine = sine_between(frame.normal, normal)
        if sine < PARALLEL:
            continue
        reach = scale.spacing * (_TO_CREASE if sine > CREASE else _TO_BEND)
        across = scaled(plus(normal, frame.normal, -dot(normal, frame.normal)), 1 / sine)
        for n in range(len(points)):
            if points[n].is_chosen:
                point = position(points[n])
                point = plus(point, frame.normal, offset - dot(frame.normal, point))
                distance = (planes[other].offset - dot(normal, point)) / sine
                foot = plus(point, across, distance)
                if abs(distance) < reach and _reaches(points, other, foot, reach):
                    add_corner(work, frame, foot)
                    met |= 1 << other
        for third in range(other):
            if met & (1 << other) and met & (1 << third):
                a = frame.normal
                c = vector(planes[third].normal)
                if abs(dot(a, cross(normal, c))) > CREASE:
                    columns = (a[0], normal[0], c[0]), (a[1], normal[1], c[1]), (a[2], normal[2], c[2])
                    tip = solve(columns, (offset, planes[other].offset, planes[third].offset))
                    if _is_linked(points, tip, scale):
                        add_corner(work, frame, tip)


@inner
def _reaches(points: Table[Neighbour], row: int, place: Vector, reach: float) -> bool:
    """Say whether a plane has a point this near to a place."""
    for n in range(len(points)):
        if points[n].planes & (1 << row) and squared_distance(position(points[n]), place) < reach * reach:
            return True
    return False


@inner
def _cover_pole(pole: Pole, site: Site, work: Work) -> None:
    bottom = pole.bottom - _TO_CREASE * site.scale.spacing  # It reaches the ground, whose points are not its own.
    if not _touches_a_lane((pole.x, pole.y, pole.bottom), pole.radius, site):
        add_patch(work, POLE, (pole.x, pole.y, (bottom + pole.top) / 2), pole.radius, pole.top)


@inner
def _cover_point(points: Table[Neighbour], centre: Vector, planes: Table[Plane], site: Site, work: Work) -> None:
    spacing = site.scale.spacing
    is_on_surface, fit = _surface_about(points, centre, -1, spacing)
    if len(planes) and not is_on_surface:  # A plane beside it, such as the ground, may be what hides its own surface.
        is_on_surface, fit = _surface_about(points, centre, 0, spacing)
    if is_on_surface:
        # Over the neighbours the surface sags by about four times their thickness, and that goes with the radius².
        bend = math.sqrt(max(fit.thickness**2 - (site.scale.tolerance / 3) ** 2, 1e-12))
        radius = spacing * clip(_CURVE * math.sqrt(_SAG / (4 * bend)), _DISC[0], _DISC[1])
        inward = clip(dot(fit.normal, plus(fit.centre, centre, -1.0)) / 2, -_SAG / 2, _SAG / 2)
        frame = frame_at(centre, fit.normal, dot(fit.normal, centre) + inward)
        top = _add_chosen(points, frame, site, work)
        _add_creases(points, planes, frame, site.scale, work)
        if add_disc(work, frame, radius, top, site.scale):
            return
    if not _touches_a_lane(centre, _BALL * spacing, site):
        add_patch(work, BALL, centre, _BALL * spacing, centre[2])


@inner
def _surface_about(points: Table[Neighbour], centre: Vector, allowed: int, spacing: float) -> tuple[bool, Fit]:
    """Choose the points nearby that have only the `allowed` bits. Return whether they are flat, and their fit."""
    count = 0
    for n in range(len(points)):
        point = points[n]
        is_near = squared_distance(position(point), centre) < (_CURVE * spacing) ** 2
        point.is_chosen = is_near and point.planes & ~allowed == 0
        count += int(point.is_chosen)
    fit = fit_chosen(points)
    return count >= 5 and fit.thickness < _FLATNESS * fit.width and fit.width > spacing / 3, fit


@inner
def _touches_a_lane(centre: Vector, radius: float, site: Site) -> bool:
    for dx, dy in ((radius, 0.0), (-radius, 0.0), (0.0, radius), (0.0, -radius)):
        if _place(site, (centre[0] + dx, centre[1] + dy, centre[2])) == IN_LANE:
            return True
    return False
