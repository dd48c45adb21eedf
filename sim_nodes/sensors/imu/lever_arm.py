"""What an IMU feels beyond the acceleration of `base_link`, because it sits at r in a body that turns at w:

    u' + w x u,    with its own velocity u = w x r

A step in w is a step in u, and is felt in full. A step in the attitude, as at a polyline's corner, is a pulse in w that
lasts one sub-step. It leaves the IMU's velocity as it was, and no sampled reading could show the two huge and opposite
accelerations on the way. So u leaves such a pulse out.
"""

from typing import Annotated

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row
from sim_nodes.geometry.vectors import Vector, cross, plus, scaled, store, vector

_SUDDEN = 20.0  # rad/s². No tyre turns a car this hard, so a faster change of w is a step or a pulse.


class LeverArm(Row):
    position: Annotated[Array, "f8", 3]  # r
    spins: Annotated[Array, "f8", 2, 3]  # These are w in the last sub-step and in the one before.
    velocity: Annotated[Array, "f8", 3]  # This is u in the last sub-step.
    rate: Annotated[Array, "f8", 3]  # This is how fast u changed up to the last sub-step.


@kernel
def restart(arm: LeverArm, spin: Vector) -> Vector:
    """Settle in a steady turn, and return the acceleration in that."""
    store(arm.spins[0], spin)
    store(arm.spins[1], spin)
    store(arm.velocity, cross(spin, vector(arm.position)))
    store(arm.rate, (0.0, 0.0, 0.0))
    return cross(spin, vector(arm.velocity))


@kernel
def update(arm: LeverArm, spin: Vector, dt: float) -> Vector:
    """Return the mean acceleration over a sub-step in which the body turns at `spin`."""
    last = vector(arm.spins[0])
    older = vector(arm.spins[1])
    steady = (
        _without_pulse(spin[0], last[0], older[0], dt),
        _without_pulse(spin[1], last[1], older[1], dt),
        _without_pulse(spin[2], last[2], older[2], dt),
    )
    velocity = cross(steady, vector(arm.position))
    rate = scaled(plus(velocity, vector(arm.velocity), -1.0), 1 / dt)
    # That rate is a difference of means, and so half a sub-step old.
    present_rate = plus(rate, plus(rate, vector(arm.rate), -1.0), 0.5)
    store(arm.spins[1], last)
    store(arm.spins[0], spin)
    store(arm.velocity, velocity)
    store(arm.rate, rate)
    return plus(present_rate, cross(spin, velocity), 1.0)


@kernel
def _without_pulse(value: float, last: float, older: float, dt: float) -> float:
    """Return the value, or after a sudden change the median of the three. A step so comes one sub-step late."""
    if abs(value - last) <= _SUDDEN * dt:
        return value
    return max(min(value, last), min(max(value, last), older))
