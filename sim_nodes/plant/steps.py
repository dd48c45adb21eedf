"""What a step returns, and the checks on what it is given."""

import math
import os
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.vehicle.commands import Gear, require_finite
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters, load_parameters
from sim_nodes.vehicle.ports import Load, Port, checked_port, load_of

Car = PlantParameters | str | os.PathLike[str]
_State = TypeVar("_State", bound=NamedTuple)


class Step(NamedTuple):
    state: Any
    books: Any
    free_twist: Any  # This is the twist before the speed limit, the blend or the hold.


class Rollout(NamedTuple):
    """A state whose fields have a row for the start and one for each step, and books with a row for each step."""

    states: Any
    books: Any


def parameters_of(car: Car) -> PlantParameters:
    return car if isinstance(car, PlantParameters) else load_parameters(car)


def checked_state(state: object, kind: type[_State]) -> _State:
    if not isinstance(state, kind):
        raise InvalidCommandError(f"refused: got a {type(state).__name__}; expected this plant's {kind.__name__}")
    if not math.isfinite(sum(state)):
        for name, value in state._asdict().items():
            require_finite(name, value)
    return kind._make(map(float, state))


def checked_step(h: float, name: str = "h") -> float:
    if not 0 < h < math.inf:
        raise InvalidCommandError(f"refused: {name} is {h}; expected a positive number of seconds")
    return float(h)


def checked_gear(gear: Gear) -> Gear:
    try:
        return gear if isinstance(gear, Gear) else Gear(gear)
    except ValueError:
        raise InvalidCommandError(f"refused: gear is {gear!r}; expected a member of sim_nodes.Gear") from None


def checked_load(ports: Iterable[Port]) -> Load:
    return load_of(map(checked_port, ports))
