"""External ports: forces from outside the car, such as wind, a tow rope or a navigation field.

A port adds a wrench f to the momentum balance and the line v . f to the books. J and R stay as they are.
"""

import math
import numbers
from collections.abc import Iterable
from typing import NamedTuple

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import Vector

Pair = tuple[float, float]
_LIMITS = (1e7, 1e7, 100.0, 100.0, 1e8)  # N, m and N m


class Port(NamedTuple):
    """A level force in N at a point of the body, in m ahead and left of the centre of gravity, and a yaw torque in N m.

    The force keeps its direction in the map, or with `in_body` turns with the car.
    """

    force_x: float = 0.0
    force_y: float = 0.0
    at_x: float = 0.0
    at_y: float = 0.0
    torque: float = 0.0
    in_body: bool = False


class Load(NamedTuple):
    """Any number of ports, summed. Of those fixed in the map it keeps the force F and its moments x F and y F."""

    force: Pair = (0.0, 0.0)
    ahead: Pair = (0.0, 0.0)
    left: Pair = (0.0, 0.0)
    body: Vector = (0.0, 0.0, 0.0)


NO_LOAD = Load()


def checked_port(port: Port) -> Port:
    if not isinstance(port, Port):
        raise InvalidCommandError(f"refused: {port!r} is no Port")
    for name, value, limit in zip(Port._fields, port, _LIMITS, strict=False):
        if not (isinstance(value, numbers.Real) and math.fabs(value) <= limit):
            raise InvalidCommandError(f"refused: {name} is {value}; expected a number within ±{limit:g}")
    return Port._make((*map(float, port[:5]), bool(port.in_body)))


def load_of(ports: Iterable[Port]) -> Load:
    load = NO_LOAD
    for x, y, at_x, at_y, torque, in_body in ports:
        force, ahead, left, body = load
        if in_body:
            load = load._replace(body=(body[0] + x, body[1] + y, body[2] + torque + at_x * y - at_y * x))
        else:
            load = Load(
                (force[0] + x, force[1] + y),
                (ahead[0] + at_x * x, ahead[1] + at_x * y),
                (left[0] + at_y * x, left[1] + at_y * y),
                (body[0], body[1], body[2] + torque),
            )
    return load


@kernel
def wrench(load: Load, ahead: Pair, left: Pair) -> Vector:
    """Return the force and yaw torque on a body whose x and y axes have these horizontal parts."""
    return (
        load.body[0] + _along(load.force, ahead),
        load.body[1] + _along(load.force, left),
        load.body[2] + _along(load.ahead, left) - _along(load.left, ahead),
    )


@kernel
def _along(a: Pair, b: Pair) -> float:
    return a[0] * b[0] + a[1] * b[1]
