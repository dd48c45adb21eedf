"""The reference plant."""

import math
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.plant.form import Parts, Rates, rates_of, single_track_parts
from sim_nodes.plant.steps import Car, Step, checked_load, checked_state, checked_step, parameters_of
from sim_nodes.vehicle.commands import require_finite
from sim_nodes.vehicle.port_hamiltonian.reference_step import (
    ReferenceBooks,
    ReferenceInput,
    ReferenceState,
    reference_axles,
    reference_step,
    tyres,
)
from sim_nodes.vehicle.port_hamiltonian.running_gear import record_of
from sim_nodes.vehicle.ports import Port, wrench


class Reference:
    """The single-track plant on a plane, under the reference step. `grade` is the sine of the slope ahead."""

    def __init__(self, parameters: Car = "sedan", *, reverse: bool = False) -> None:
        self.parameters = parameters_of(parameters)
        self._record = record_of(self.parameters)
        self._min_speed = -self.parameters.max_speed / 4 if reverse else 0.0

    def hamiltonian(self, state: ReferenceState) -> float:
        s = checked_state(state, ReferenceState)
        p = self.parameters
        return (p.mass * (s.vx**2 + s.vy**2) + p.yaw_inertia * s.yaw_rate**2) / 2

    def parts(self, state: ReferenceState) -> Parts:
        s = checked_state(state, ReferenceState)
        p = self._record
        a = reference_axles(p, s.steering, s.push)
        v = s.vx, s.vy, s.yaw_rate
        return single_track_parts(p, a, tyres(p, a, v).r, np.array(v))

    def rates(self, state: ReferenceState, *, grade: float = 0.0, ports: Sequence[Port] = ()) -> Rates:
        parts = self.parts(state)
        p = self.parameters
        cos, sin = math.cos(state.heading), math.sin(state.heading)
        gravity = np.array([-p.mass * p.gravity * _checked_grade(grade), 0.0, 0.0])
        return rates_of(parts, gravity, wrench(checked_load(ports), (cos, sin), (-sin, cos)))

    def step(
        self,
        state: ReferenceState,
        steering: float,
        acceleration: float,
        h: float,
        *,
        grade: float = 0.0,
        ports: Sequence[Port] = (),
        max_step: float = math.inf,
    ) -> Step:
        """Advance by `h` seconds under a held command: in one step, or in equal ones of at most `max_step`."""
        require_finite("steering", steering)
        require_finite("acceleration", acceleration)
        state = checked_state(state, ReferenceState)
        books = ReferenceBooks()
        h = checked_step(h)
        count = 1 if max_step >= h else math.ceil(round(h / checked_step(max_step, "max_step"), 9))
        u = ReferenceInput(
            float(steering), float(acceleration), _checked_grade(grade), self._min_speed, checked_load(ports)
        )
        for _ in range(count):
            state, step_books, free = reference_step(self._record, state, u, h / count)
            books = books.then(step_books)
        return Step(state, books, free)


def _checked_grade(grade: float) -> float:
    if not abs(grade) <= 1:
        raise InvalidCommandError(f"refused: grade is {grade}; expected the sine of the slope, from -1 to 1")
    return float(grade)
