"""A small picture of the ego's surroundings from above, for videos of episodes."""

import math

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.boxes import Rectangle
from sim_nodes.gym.route import RouteAhead
from sim_nodes.road.drivable import DrivableArea, distance_outside
from sim_nodes.road.lanes import Pose
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.world.bodies import Kind
from sim_nodes.world.entities import footprint, front_extent
from sim_nodes.world.signals import AMBER, GREEN, RED, STOP_SIGN
from sim_nodes.world.world import World

PIXELS = 256
PIXEL_SIZE = 0.25  # m
EGO_ROW = 192  # The ego's reference point is at the top of this row, in the middle.
GROUND = (40, 60, 40)
ROAD = (110, 110, 110)
ROUTE = (200, 200, 200)
EGO = (60, 140, 255)
_COLOURS = {Kind.VEHICLE: (255, 255, 255), Kind.PEDESTRIAN: (255, 120, 255), Kind.OBJECT: (150, 100, 50)}
_ASPECTS = {GREEN: (0, 220, 0), AMBER: (255, 190, 0), RED: (255, 0, 0), STOP_SIGN: (160, 0, 0)}
_SIGHT = PIXELS * PIXEL_SIZE


def from_above(world: World, route: RouteAhead) -> Array:
    """Return rows of RGB pixels."""
    ego = world.pose(world.ego)
    ahead = (EGO_ROW - 0.5 - np.arange(PIXELS))[:, None] * PIXEL_SIZE
    left = (PIXELS / 2 - 0.5 - np.arange(PIXELS)) * PIXEL_SIZE
    x = ego.x + ahead * math.cos(ego.heading) - left * math.sin(ego.heading)
    y = ego.y + ahead * math.sin(ego.heading) + left * math.cos(ego.heading)
    picture = np.empty((PIXELS, PIXELS, 3), np.uint8)
    picture[:] = GROUND
    is_road = np.zeros((PIXELS, PIXELS), bool)
    _find_road(world.map.drivable, world.map.tables.surface, ego, x, y, is_road)
    picture[is_road] = ROAD

    def fill(box: Rectangle, colour: tuple[int, int, int]) -> None:
        along = (x - box.x) * box.cos + (y - box.y) * box.sin
        across = (y - box.y) * box.cos - (x - box.x) * box.sin
        picture[(np.abs(along) <= box.half_length) & (np.abs(across) <= box.half_width)] = colour

    if route.is_known:
        for distance in np.arange(0.0, min(route.distance_left, _SIGHT), 2.0).tolist():
            fill(_across_route(route, distance, PIXEL_SIZE), ROUTE)
        if route.line.gap < _SIGHT:
            distance = route.line.gap + front_extent(world.entities[world.ego])
            fill(_across_route(route, distance, 1.5), _ASPECTS[route.line.aspect])
    entities = world.entities
    is_near = (entities["present"] != 0) & (np.hypot(entities["x"] - ego.x, entities["y"] - ego.y) < _SIGHT)
    for n in np.flatnonzero(is_near).tolist():
        fill(footprint(entities[n]), EGO if world.is_ego(n) else _COLOURS[world.bodies[n].kind])
    return picture


def _across_route(route: RouteAhead, distance: float, half_width: float) -> Rectangle:
    x, y = route.point(distance)
    onward_x, onward_y = route.point(distance + 0.1)
    heading = math.atan2(onward_y - y, onward_x - x)
    return Rectangle(x, y, math.cos(heading), math.sin(heading), PIXEL_SIZE, half_width)


@kernel
def _find_road(area: DrivableArea, surface: Surface, ego: Pose, x: Array, y: Array, is_road: Array) -> None:
    """Where roads cross, the one nearest to the ego's height shows."""
    for row in range(PIXELS):
        for column in range(PIXELS):
            z = ground_at(surface, x[row, column], y[row, column], ego.z).z
            is_road[row, column] = distance_outside(area, (x[row, column], y[row, column], z)) == 0
