"""The shortest path round the obstacles: A* over the corners that can see one another.

A potential alone would trap the navigator behind any wall. So its bowl is put a little way along this path.
"""

import math

from sim_nodes.controllers.navigator.potential import Obstacle, Point, distance, in_axes_of
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Row, Table

_START = 0
_GOAL = 1
_BEYOND = 0.1  # A corner stands this many metres off the margin, so that the next one is in plain sight.
_KEEP_RIGHT = 0.05  # A path that begins to the left costs this many metres more, so two who meet take opposite sides.


class Node(Row):
    x: float
    y: float
    cost: float
    estimate: float
    previous: int
    closed: int


@kernel
def find_path(
    obstacles: Table[Obstacle], margin: float, start: Point, goal: Point, nodes: Table[Node]
) -> tuple[bool, Point, Point]:
    """Return whether there is a path, and its next two points. `nodes` has room for the corners and two more."""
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
def _lay_out(obstacles: Table[Obstacle], margin: float, start: Point, goal: Point, nodes: Table[Node]) -> int:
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
def _reset(node: Node, at: Point, goal: Point) -> None:
    node.x, node.y = at
    node.cost = math.inf
    node.estimate = distance(at, goal)
    node.previous = -1
    node.closed = 0


@kernel
def _point(node: Node) -> Point:
    return node.x, node.y


@kernel
def _is_free(obstacles: Table[Obstacle], margin: float, at: Point) -> bool:
    for obstacle in obstacles:  # noqa: SIM110
        if _outside_by(obstacle, in_axes_of(obstacle, at)) < obstacle.radius + margin:
            return False
    return True


@kernel
def _outside_by(obstacle: Obstacle, local: Point) -> float:
    return max(abs(local[0]) - obstacle.half_length, abs(local[1]) - obstacle.half_width)


@kernel
def _in_sight(obstacles: Table[Obstacle], margin: float, a: Point, b: Point) -> bool:
    for obstacle in obstacles:
        p = in_axes_of(obstacle, a)
        q = in_axes_of(obstacle, b)
        # A start or goal within the margin may be left or reached by any line that comes no nearer.
        room = min(obstacle.radius + margin, _outside_by(obstacle, p), _outside_by(obstacle, q)) - 1e-6
        length = obstacle.half_length + room
        width = obstacle.half_width + room
        x, y = (p[0] + q[0]) / 2, (p[1] + q[1]) / 2
        dx, dy = (q[0] - p[0]) / 2, (q[1] - p[1]) / 2
        # Only three axes could separate the line from the box.
        if abs(x) < length + abs(dx) and abs(y) < width + abs(dy):
            if abs(x * dy - y * dx) < length * abs(dy) + width * abs(dx):
                return False
    return True
