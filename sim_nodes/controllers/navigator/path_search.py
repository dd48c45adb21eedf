"""The shortest way round the obstacles: A* over the corners that can see one another.

A potential alone would trap the navigator behind any wall. So its bowl is put a little way along this path.
"""

import math

from sim_nodes.controllers.navigator.potential import Point, distance, in_axes_of
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.tables import Array

NODE = table(x="f8", y="f8", cost="f8", estimate="f8", previous="i8", closed="i8")
_START, _GOAL = 0, 1
_BEYOND = 0.1  # m by which a corner stands off the margin, so that the next one is in plain sight
_KEEP_RIGHT = 0.05  # m added to a way that begins to the left, so that two who meet choose opposite sides


@kernel
def find_way(obstacles: Array, margin: float, start: Point, goal: Point, nodes: Array) -> tuple[bool, Point, Point]:
    """Return whether there is a way, and its next two points. `nodes` has room for the corners and two more."""
    if _in_sight(obstacles, margin, start, goal):
        return True, goal, goal
    nodes = nodes[: _lay_out(obstacles, margin, start, goal, nodes)]
    at = _START
    while at != _GOAL:
        here = nodes[at]
        best = -1
        here.closed = 1
        for n in range(len(nodes)):
            node = nodes[n]
            if node.closed:
                continue
            cost = here.cost + distance(_point(here), _point(node))
            if at == _START and (goal[0] - here.x) * (node.y - here.y) > (goal[1] - here.y) * (node.x - here.x):
                cost += _KEEP_RIGHT
            if cost < node.cost and _in_sight(obstacles, margin, _point(here), _point(node)):
                node.cost = cost
                node.previous = at
            if node.previous >= 0 and (best < 0 or node.cost + node.estimate < nodes[best].cost + nodes[best].estimate):
                best = n
        if best < 0:
            return False, goal, goal
        at = best
    second = at
    while nodes[at].previous != _START:
        second = at
        at = nodes[at].previous
    return True, _point(nodes[at]), _point(nodes[second])


@kernel
def _lay_out(obstacles: Array, margin: float, start: Point, goal: Point, nodes: Array) -> int:
    _reset(nodes[_START], start, goal)
    _reset(nodes[_GOAL], goal, goal)
    nodes[_START].cost = 0.0
    count = 2
    for obstacle in obstacles:
        room = obstacle.radius + margin + _BEYOND
        for along in (-obstacle.half_length - room, obstacle.half_length + room):
            for across in (-obstacle.half_width - room, obstacle.half_width + room):
                x = obstacle.x + along * obstacle.cos - across * obstacle.sin
                y = obstacle.y + along * obstacle.sin + across * obstacle.cos
                if _is_free(obstacles, margin, (x, y)):
                    _reset(nodes[count], (x, y), goal)
                    count += 1
    return count


@kernel
def _reset(node: Row, at: Point, goal: Point) -> None:
    node.x, node.y = at
    node.cost, node.estimate, node.previous, node.closed = math.inf, distance(at, goal), -1, 0


@kernel
def _point(node: Row) -> Point:
    return node.x, node.y


@kernel
def _is_free(obstacles: Array, margin: float, at: Point) -> bool:
    n = 0
    while (
        n < len(obstacles) and _outside_by(obstacles[n], in_axes_of(obstacles[n], at)) >= obstacles[n].radius + margin
    ):
        n += 1
    return n == len(obstacles)


@kernel
def _outside_by(obstacle: Row, local: Point) -> float:
    return max(abs(local[0]) - obstacle.half_length, abs(local[1]) - obstacle.half_width)


@kernel
def _in_sight(obstacles: Array, margin: float, a: Point, b: Point) -> bool:
    for obstacle in obstacles:
        p, q = in_axes_of(obstacle, a), in_axes_of(obstacle, b)
        # A start or goal within the margin may be left or reached by any line that comes no nearer.
        room = min(obstacle.radius + margin, _outside_by(obstacle, p), _outside_by(obstacle, q)) - 1e-6
        length = obstacle.half_length + room
        width = obstacle.half_width + room
        x, y, dx, dy = (p[0] + q[0]) / 2, (p[1] + q[1]) / 2, (q[0] - p[0]) / 2, (q[1] - p[1]) / 2
        if abs(x) < length + abs(dx) and abs(y) < width + abs(dy):  # the three axes that could separate them
            if abs(x * dy - y * dx) < length * abs(dy) + width * abs(dx):
                return False
    return True
