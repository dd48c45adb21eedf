"""The tyre of one axle or wheel, whose centre moves along the wheel at u and to its left at w.

A wheel that rolls passes on the force X of its drive or brake. The friction circle of radius F = mu Z leaves it the
grip P for the side force. That follows Pacejka's curve, but is never less than a sliding block would give:

    |Y| = max(P sin(C atan(B alpha)), min(F |w| / |(u, w)|, P)),    tan(alpha) = |w| / sqrt(u^2 + epsilon^2)

A wheel locks once its brake can bear the part of Coulomb's friction that lies along it, X >= F |u| / |(u, w)|. Then

    (X, Y) = -F (u, w) / |(u, w)|

The two laws meet where the wheel locks. Both are written as secants, -Y / w and -X / u, which are never negative.
`single_track` names the source of the curve.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import inlined, kernel
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters

CREEP_SPEED = 1e-4  # m/s. Below this, Coulomb's friction turns viscous, so that its secant stays finite.


class Tyre(NamedTuple):
    """A tyre under its load and its pedal. Forces are in N."""

    load: float  # Z
    limit: float  # F
    force: float  # This is X when driving, and the brake's capacity when braking.
    grip: float  # P
    stiffness: float  # B
    braking: bool


class Slip(NamedTuple):
    """What a tyre does at one velocity."""

    force: float  # This is the tyre's own `force`, or 0 if the wheel is locked.
    secant: float  # S = -Y / w
    skid: float  # K = -X / u for a locked wheel, and otherwise 0.
    rolling: float  # This is its rolling resistance, in N.


@kernel
def driven_tyre(load: float, limit: float, demand: float, stiffness: float) -> Tyre:
    """Return a tyre whose force saturates smoothly, since no wheel spin is modelled."""
    force = demand / math.sqrt(math.sqrt(math.sqrt(1 + (demand / limit) ** 8)))
    return Tyre(load, limit, force, _grip_left(limit, force), stiffness, False)


@inlined
def tyre_pair(
    p: PlantParameters, loads: tuple[float, float], limits: tuple[float, float], push: float, direction: float
) -> tuple[Tyre, Tyre]:
    """Return a front and a rear tyre that share `push`, in N. It drives in `direction`, or brakes if it is negative.

    What a locked wheel cannot brake goes to the other, so that the pair brakes as it is asked to, or with all its grip.
    """
    if push >= 0:
        return (
            driven_tyre(loads[0], limits[0], direction * push * p.front_drive, p.front_stiffness),
            driven_tyre(loads[1], limits[1], direction * push * (1 - p.front_drive), p.rear_stiffness),
        )
    front = min(max(-push * p.front_brake, -push - limits[1]), limits[0])
    rear = min(-push - front, limits[1])
    return (
        Tyre(loads[0], limits[0], front, _grip_left(limits[0], front), p.front_stiffness, True),
        Tyre(loads[1], limits[1], rear, _grip_left(limits[1], rear), p.rear_stiffness, True),
    )


@inlined
def slip_of(p: PlantParameters, tyre: Tyre, u: float, w: float) -> Slip:
    """Squares are compared, so that a tyre which rolls as usual needs no root for the laws that it does not follow."""
    limit = tyre.limit
    brake = tyre.force if tyre.braking else 0.0
    speed_squared = u * u + w * w + CREEP_SPEED**2
    if brake >= limit or brake**2 * (u * u + w * w) > limit**2 * (u * u + CREEP_SPEED**2):
        coulomb = limit / math.sqrt(speed_squared)
        return Slip(0.0, coulomb, coulomb, 0.0)

    floored_squared = u * u + p.speed_floor**2
    secant = curve_secant(tyre.grip, tyre.stiffness, p.tyre_shape, math.sqrt(floored_squared), w)
    if secant**2 * speed_squared < limit**2:
        secant = max(secant, limit / max(math.sqrt(speed_squared), abs(w) * limit / tyre.grip))

    # Rolling resistance is one more brake on the wheel, and has only the friction that the real brake leaves.
    rolling = p.rolling_resistance * tyre.load
    if (brake + rolling) ** 2 * (floored_squared + w * w) > limit**2 * floored_squared:
        rolling = max(limit * math.sqrt(floored_squared / (floored_squared + w * w)) - brake, 0.0)
    return Slip(tyre.force, secant, 0.0, rolling)


@kernel
def curve_force(grip: float, b: float, c: float, u: float, w: float) -> float:
    """Return Y by Pacejka's curve. `u` is already floored."""
    return -grip * math.sin(c * math.atan(b * math.atan(w / u)))


@kernel
def curve_secant(grip: float, b: float, c: float, u: float, w: float) -> float:
    """Return -Y / w by Pacejka's curve, which is never negative."""
    slip = -b * math.atan(w / u)
    if slip * slip < 1e-8:
        return grip * c * b * u / (u * u + w * w)
    return -grip * math.sin(c * math.atan(slip)) / w


@kernel
def _grip_left(limit: float, force: float) -> float:
    return math.sqrt(limit**2 - 0.9975 * force**2)
