"""How a background car speeds up and slows: the intelligent driver model (Treiber, Hennecke and Helbing, 2000).

    dv/dt = a (1 - (v / v0)^4 - (s* / s)^2),    s* = s0 + max(0, v T + v dv / (2 sqrt(a b)))

s is the gap to the leader and dv the speed at which it closes. The model only ever nears a standing obstacle, so
lines are met at a constant deceleration, which ends on the spot.
"""

import math

from sim_nodes.controllers.idm.lane_samples import SLOWING, sample_at
from sim_nodes.controllers.idm.network import Network
from sim_nodes.controllers.idm.state import DriverState, Follower
from sim_nodes.core.jit import inlined
from sim_nodes.world.entities import Control

STANDING_GAP = 2.0  # This is s0, in m.
HARDEST_BRAKING = 9.0  # m/s²
_LAG = 0.5  # It sheds speed above v0 in this many seconds, and so reads the road that early.


@inlined
def horizon(driver: Follower, v: float) -> float:
    """Return how far ahead a driver looks along its route."""
    seconds = abs(v) / (2 * min(driver.deceleration, SLOWING)) + 2.0
    return v * seconds + driver.front_extent + 25.0


@inlined
def lookout_aside(v: float) -> float:
    """Return how far ahead it looks on a lane to which it might change."""
    return 30.0 + 6.0 * v


@inlined
def free_acceleration(driver: Follower, v: float, wanted: float, dt: float) -> float:
    slowing = max((wanted - v) / max(_LAG, dt), -2 * driver.deceleration)
    ratio = v / max(wanted, 1e-6)
    free = driver.acceleration * (1 - ratio * ratio * ratio * ratio)
    if v + free * dt > wanted:
        free = (wanted - v) / dt
    return slowing if v > wanted else free


@inlined
def interaction(driver: Follower, v: float, gap: float, leader_speed: float) -> float:
    """Return the deceleration that a leader causes, a (s* / s)^2."""
    closing = (v - leader_speed) * driver.braking_factor
    ratio = (STANDING_GAP + v * max(driver.headway + closing, 0.0)) / max(gap, 0.01)
    return driver.acceleration * ratio * ratio


@inlined
def is_too_near(v: float, gap: float, dt: float) -> bool:
    """Say whether the model alone is unsafe, as it can be at a long step."""
    return gap < 3 * (v + 1) * dt + 1


@inlined
def speed_after(v: float, acceleration: float, dt: float) -> float:
    return max(v + max(acceleration, -HARDEST_BRAKING) * dt, 0.0)


@inlined
def safe_speed(driver: Follower, v: float, acceleration: float, gap: float, leader_speed: float, dt: float) -> float:
    """Return the speed at the end of the tick, for the acceleration that the driver wants."""
    if is_too_near(v, gap, dt):
        leader_braking = max(leader_speed, 0.0) ** 2 / (2 * HARDEST_BRAKING)
        acceleration = min(acceleration, stopping_within(v, gap - 0.5 + leader_braking, 2 * driver.deceleration, dt))
    return speed_after(v, acceleration, dt)


@inlined
def stopping_within(v: float, gap: float, b: float, dt: float) -> float:
    """Return the most acceleration after which braking at `b` still stops within `gap`, or the braking that does."""
    if gap < 0.2 and v < 0.3:
        return -HARDEST_BRAKING
    if v * v >= 2 * b * gap:
        return -v * v / (2 * max(gap, 1e-3))
    return (math.sqrt(max(b * b * dt * dt / 4 + 2 * b * gap - b * v * dt, 0.0)) - b * dt / 2 - v) / dt


@inlined
def wanted_speed(net: Network, control: Control, driver: DriverState, v: float, sight: float) -> float:
    """Return v0: what the limits and the bends of the route allow here."""
    route = control.route
    early = v * _LAG
    lane = net.lanes[route[0]]
    most = min(driver.top_speed, driver.speed_factor * lane.speed_limit)
    start = lane.length - control.s
    if start > sight and net.lane_info[route[0]].least_speed_squared > most * most:
        return most
    speed_squared = min(most * most, sample_at(net.samples, net.lane_info[route[0]], control.s + early).speed_squared)
    for k in range(1, len(route)):
        if start > sight or route[k] < 0:
            return math.sqrt(speed_squared)
        there = min(net.lane_info[route[k]].speed_squared, (driver.speed_factor * net.lanes[route[k]].speed_limit) ** 2)
        speed_squared = min(speed_squared, there + 2 * SLOWING * max(start - early, 0.0))
        start += net.lanes[route[k]].length
    return math.sqrt(min(speed_squared, 2 * SLOWING * start))  # It must be able to stop where its route ends.
