"""What a car feels of the ground along a line: its bends within the surface, its bank, its grade and its friction.

At the speed v, the tyres must give the sideways force D, and are pressed on the road with the force N, per unit mass:

    D = v^2 turning + g bank,    N = g sqrt(1 - bank^2) + v^2 dip

`turning` and `dip` are the line's geodesic and normal curvature. On a level road they are its curvature and 0.
"""

import math
from typing import Annotated, NamedTuple

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.road.lanes import Centre, Knot, curvature_of
from sim_nodes.road.road_map import RoadMap
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.vehicle.road_contact import RoadContact, friction_scale


class Terrain(Row):
    """The ground at one point of a line, for one who goes along it."""

    turning: Annotated[float, "f4"]  # 1/m, positive to the left
    dip: Annotated[float, "f4"]  # 1/m, negative on a crest
    bank: Annotated[float, "f4"]  # The sine of the roll, which is positive where the left is higher.
    grade: Annotated[float, "f4"]  # The sine of the climb.
    friction: Annotated[float, "f4"]  # The factor on the tyres' friction.


class Survey(NamedTuple):
    terrain: Table[Terrain]  # It has a row for each of the map's knots.
    least_friction: float
    steepest_bank: float


def survey_of(road_map: RoadMap, contact: RoadContact) -> Survey:
    terrain = new_table(Terrain, len(road_map.tables.knots))
    _survey(road_map.tables.knots, contact, terrain)
    return Survey(terrain, float(terrain["friction"].min(initial=1.0)), float(abs(terrain["bank"]).max(initial=0.0)))


@kernel
def _survey(knots: Table[Knot], contact: RoadContact, terrain: Table[Terrain]) -> None:
    for n in range(len(knots)):
        knot = knots[n]
        measure(contact.surface, Centre(knot.x, knot.y, knot.z, knot.dx, knot.dy, knot.ddx, knot.ddy), terrain[n])
        terrain[n].friction = friction_scale(contact, 1.0, knot.x, knot.y, knot.z)


@inner
def measure(surface: Surface, line: Centre, terrain: Terrain) -> None:
    """Fill in the shape of the ground under a line."""
    ground = ground_at(surface, line.x, line.y, line.z)
    level = math.hypot(line.dx, line.dy)
    cos, sin = line.dx / level, line.dy / level
    ahead = ground.x * cos + ground.y * sin
    left = ground.y * cos - ground.x * sin
    curvature = curvature_of(line)
    hollow = ground.xx * cos * cos + 2 * ground.xy * cos * sin + ground.yy * sin * sin
    # For each metre in plan view the line runs `stretch` metres, and the surface's normal has the length `normal`.
    stretch = math.hypot(1.0, ahead)
    normal = math.hypot(stretch, left)
    terrain.turning = (curvature * normal + hollow * left / normal) / stretch**3
    terrain.dip = hollow / (normal * stretch**2)
    terrain.bank = left / normal
    terrain.grade = ahead / stretch
