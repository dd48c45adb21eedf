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
_LIMITS = {"force_x": 1e7, "force_y": 1e7, "at_x": 100.0, "at_y": 100.0, "torque": 1e8}  # N, m and N m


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
    """Return the port with plain floats, or refuse it."""
    if not isinstance(port, Port):
        raise InvalidCommandError(f"refused: {port!r} is no Port")
    values = {}
    for name, limit in _LIMITS.items():
        value = getattr(port, name)
        if not (isinstance(value, numbers.Real) and math.fabs(value) <= limit):
            raise InvalidCommandError(f"refused: {name} is {value}; expected a number within ±{limit:g}")
        values[name] = float(value)
    return Port(**values, in_body=bool(port.in_body))


def load_of(ports: Iterable[Port]) -> Load:
    """Return the sum of the ports."""
    load = NO_LOAD
    for port in ports:
        x, y = port.force_x, port.force_y
        body_x, body_y, torque = load.body
        if port.in_body:
            load = load._replace(body=(body_x + x, body_y + y, torque + port.torque + port.at_x * y - port.at_y * x))
        else:
            load = Load(
                force=(load.force[0] + x, load.force[1] + y),
                ahead=(load.ahead[0] + port.at_x * x, load.ahead[1] + port.at_x * y),
                left=(load.left[0] + port.at_y * x, load.left[1] + port.at_y * y),
                body=(body_x, body_y, torque + port.torque),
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
