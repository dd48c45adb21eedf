"""The twins as users call them: a step or a rollout, on whichever arrays they are given."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from sim_nodes.core.errors import InvalidCommandError, InvalidSettingError, suggestion
from sim_nodes.plant.steps import Car, Rollout, Step, checked_step, parameters_of
from sim_nodes.twin.arrays import Arrays, Tensor
from sim_nodes.twin.four_wheel import four_wheel_step
from sim_nodes.twin.laws import Friction, StepContext, Surface
from sim_nodes.twin.single_track import exact_step, reference_step
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.commands import Gear
from sim_nodes.vehicle.port_hamiltonian.exact_step import State
from sim_nodes.vehicle.port_hamiltonian.four_wheel import FourWheelState
from sim_nodes.vehicle.port_hamiltonian.reference_step import ReferenceBooks, ReferenceState
from sim_nodes.vehicle.ports import Port

# It turns a state and a step's number into the steering and the acceleration.
Control = Callable[[Any, Any], tuple[Tensor, Tensor]]
Ports = Sequence[Port] | Callable[[Any, Any], Sequence[Port]]


class _Twin:
    _state_type: Any
    _books_type: Any = Books
    step: Callable[..., Step]

    def __init__(
        self,
        parameters: Car,
        overrides: Mapping[str, Tensor] | None,
        surface: Surface | None,
        friction: Friction | None,
    ) -> None:
        self._overrides = dict(overrides or {})
        self._surface = surface
        self._friction = friction
        plain = {name: value for name, value in self._overrides.items() if isinstance(value, numbers.Real)}
        self.parameters = parameters_of(parameters).changed(**plain)
        tunable = self.parameters.specs().keys() - {"passes"}
        self._overrides = {name: value for name, value in self._overrides.items() if name not in plain}
        unknown = sorted(self._overrides.keys() - tunable)
        if unknown:
            raise InvalidSettingError(
                f"overrides: '{unknown[0]}' cannot be an array; {suggestion(unknown[0], tunable)}"
            )

    def rollout(
        self, state: Any, control: Control, steps: int, h: float, *, ports: Ports = (), **options: Any
    ) -> Rollout:
        """Make `steps` steps under `control(state, n)`, which returns the steering and the acceleration.

        `ports` may be such a function too, and other keywords go to `step`. Time is the first axis of the result.
        """
        if not isinstance(steps, numbers.Integral) or steps < 1:
            raise InvalidCommandError(f"refused: steps is {steps}; expected a whole number from 1 on")

        def given(s: Any, n: Any) -> tuple[tuple[Tensor, Tensor], Sequence[Port]]:
            return control(s, n), ports(s, n) if callable(ports) else ports

        def advance(s: Any, n: Any) -> tuple[Any, tuple[Tensor, ...]]:
            command, forces = given(s, n)
            after, books, _ = self.step(s, *command, h, ports=forces, **options)
            return after, (*after, *books)

        command, forces = given(state, 0)  # These may widen the batch, which must then stay as it is.
        context, start = self._context(state, (*command, *options.values()), h, forces)
        _, columns = context.arrays.scan(advance, start, steps)
        states = (context.arrays.xp.concat([first[None], rest]) for first, rest in zip(start, columns, strict=False))
        return Rollout(self._state_type._make(states), self._books_type._make(columns[len(start) :]))

    def _context(
        self, state: Any, command: tuple[Tensor, ...], h: float, ports: Sequence[Port]
    ) -> tuple[StepContext, Any]:
        """Bring everything to one library and one batch. `command` may hold more than steering and acceleration."""
        if not isinstance(state, self._state_type):
            raise InvalidCommandError(f"refused: got a {type(state).__name__}; expected a {self._state_type.__name__}")
        given = state, command, ports, tuple(self._overrides.values())
        a = Arrays(given)
        fields = [field for field in (self._surface, self._friction) if field]
        if fields:  # They may hold a batch too.
            a = Arrays(given, [field(a.batch(state.x), a.batch(state.y)) for field in fields])
        overrides = {name: a.array(value) for name, value in self._overrides.items()}
        context = StepContext(
            arrays=a,
            parameters=SimpleNamespace(**self.parameters.values() | overrides),
            h=checked_step(h),
            steering=a.batch(command[0]),
            acceleration=a.batch(command[1]),
            ports=[Port._make(map(a.array, port))._replace(in_body=port.in_body) for port in ports],
            surface=self._surface,
            friction=self._friction,
        )
        return context, self._state_type._make(map(a.batch, state))


class _ExactTwin(_Twin):
    _step: Callable[..., Step]

    def __init__(
        self,
        parameters: Car = "sedan",
        *,
        overrides: Mapping[str, Tensor] | None = None,
        surface: Surface | None = None,
        friction: Friction | None = None,
        slope_gravity: bool = True,
    ) -> None:
        super().__init__(parameters, overrides, surface, friction)
        self._slope_gravity = float(slope_gravity)

    def step(
        self,
        state: Any,
        steering: Tensor,
        acceleration: Tensor,
        h: float,
        *,
        gear: Tensor = Gear.DRIVE,
        ports: Sequence[Port] = (),
    ) -> Step:
        """Make one step of `h` seconds. `gear` may be an array of the gears' numbers."""
        context, state = self._context(state, (steering, acceleration, gear), h, ports)
        a = context.arrays
        gear = context.arrays.array(float(gear) if isinstance(gear, int) else gear)
        direction = a.where(gear == float(Gear.DRIVE), 1.0, a.where(gear == float(Gear.REVERSE), -1.0, 0.0))
        push = a.where(gear == float(Gear.PARK), context.parameters.min_acceleration, context.acceleration)
        context = context._replace(acceleration=push, direction=direction, slope_gravity=self._slope_gravity)
        return self._step(context, state)


class SingleTrackTwin(_ExactTwin):
    """The twin of `sim_nodes.plant.SingleTrack`."""

    _state_type = State
    _step = staticmethod(exact_step)


class FourWheelTwin(_ExactTwin):
    """The twin of `sim_nodes.plant.FourWheel`."""

    _state_type = FourWheelState
    _step = staticmethod(four_wheel_step)


class ReferenceTwin(_Twin):
    """The twin of `sim_nodes.plant.Reference`."""

    _state_type = ReferenceState
    _books_type = ReferenceBooks

    def __init__(
        self,
        parameters: Car = "sedan",
        *,
        overrides: Mapping[str, Tensor] | None = None,
        friction: Friction | None = None,
        reverse: bool = False,
    ) -> None:
        super().__init__(parameters, overrides, None, friction)
        self._reverse = reverse

    def step(
        self,
        state: ReferenceState,
        steering: Tensor,
        acceleration: Tensor,
        h: float,
        *,
        grade: Tensor = 0.0,
        ports: Sequence[Port] = (),
    ) -> Step:
        context, state = self._context(state, (steering, acceleration, grade), h, ports)
        min_speed = -context.parameters.max_speed / 4 if self._reverse else 0.0
        return reference_step(context, state, context.arrays.array(grade), min_speed)
