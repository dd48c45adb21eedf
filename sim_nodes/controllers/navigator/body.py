"""How an entity follows its point mass. A pedestrian turns on the spot; a vehicle steers, and backs up if it must."""

import math
from typing import NamedTuple

from sim_nodes.controllers.navigator.potential import Obstacle, Point, clearance
from sim_nodes.controllers.navigator.state import PASSING, RESTING, STOPPING, NavigatorState
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Table
from sim_nodes.geometry.boxes import Rectangle, distance_between
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.lanes import pose_on_ground
from sim_nodes.road.surface import Surface
from sim_nodes.world.entities import Control, Entity, footprint, footprint_at
from sim_nodes.world.motion import turn_to

ACCELERATION = 1.5  # It speeds up, and slows in good time, at this many m/s².
_HARD_BRAKING = 5.0  # m/s²
_LATERAL_ACCELERATION = 2.0  # m/s²
_TURN_RATE = 6.0  # A pedestrian turns at this many rad/s.
_MANOEUVRING_SPEED = 1.0  # m/s
_BACKING = 2.5  # A vehicle reverses this many metres at a time.
_LEAST_GAP = 0.15  # A vehicle keeps this many metres from anything else.
_STRIDE = 0.3  # The places ahead that are checked are this many metres apart.
PARKED = 0.25  # A vehicle has reached its goal if that is within this many metres to its side.
PASSED = 1.0  # A waypoint counts as passed within this many metres.


class Speeds(NamedTuple):
    target: float  # The speed that the entity was told.
    point_mass: float


@kernel
def braking_of(control: Control) -> float:
    return clip(control.max_deceleration, 0.1, _HARD_BRAKING)


@kernel
def walk(
    surface: Surface,
    entity: Entity,
    control: Control,
    navigator: NavigatorState,
    near: Table[Obstacle],
    speeds: Speeds,
    h: float,
) -> None:
    error = _heading_error(entity, navigator)
    turn = clip(error, -_TURN_RATE * h, _TURN_RATE * h)
    wanted = speeds.point_mass * clip(2 * math.cos(error - turn) - 0.9, 0.0, 1.0)
    speed = _next_speed(entity.speed, control, speeds.target, wanted, h)
    heading = entity.heading + turn
    level = (entity.speed + speed) / 2 * h * math.cos(entity.pitch)
    to = entity.x + level * math.cos(heading), entity.y + level * math.sin(heading)
    for obstacle in near:
        if clearance(obstacle, to)[0] < min(clearance(obstacle, (entity.x, entity.y))[0], 0.01):
            to = (entity.x, entity.y)
            speed = 0.0
    _put(surface, entity, to, heading, speed, h)


@kernel
def drive(
    surface: Surface,
    entity: Entity,
    control: Control,
    navigator: NavigatorState,
    near: Table[Obstacle],
    speeds: Speeds,
    h: float,
) -> None:
    error = _heading_error(entity, navigator)
    tightest = navigator.max_curvature
    if navigator.backing > 0 and navigator.mode != RESTING:
        curvature = -navigator.lock * tightest
        wanted = -min(speeds.target, _MANOEUVRING_SPEED)
        navigator.backing += min(entity.speed, 0.0) * h
        if _room(entity, near, curvature, -_look_ahead(entity, control)) < math.inf:
            navigator.backing = 0.0
    else:
        curvature, wanted = _forwards(entity, control, navigator, near, error, speeds.point_mass)
    if wanted * entity.speed < 0:  # It finishes one move, on that move's lock, before it begins the next.
        curvature = math.copysign(tightest, navigator.lock * entity.speed)
        wanted = 0.0
    speed = _next_speed(entity.speed, control, speeds.target, wanted, h)
    level = (entity.speed + speed) / 2 * h * math.cos(entity.pitch)
    if level != 0 and _closes_in(entity, near, curvature, level, 0.02):
        level = 0.0
        speed = 0.0
    to, heading = _along_arc(entity, curvature, level)
    _put(surface, entity, to, heading, speed, h)


@kernel
def _forwards(
    entity: Entity, control: Control, navigator: NavigatorState, near: Table[Obstacle], error: float, speed: float
) -> tuple[float, float]:
    """Return the curvature and speed that follow the point mass, and begin to back up where none does."""
    tightest = navigator.max_curvature
    ahead = _look_ahead(entity, control)
    curvature = clip(math.tan(clip(error, -1.5, 1.5)) / navigator.lead, -tightest, tightest)
    if navigator.mode == RESTING:
        return 0.0, 0.0
    along, left = to_goal(entity, navigator)
    is_last_leg = navigator.path[0, 0] == navigator.goal[0] and navigator.path[0, 1] == navigator.goal[1]
    if is_last_leg and along > 0 and math.hypot(along, left) < 2 / tightest:
        # The front is about to pass the goal and can no longer lead to it, so take the arc that ends there.
        curvature = clip(2 * left / (along * along + left * left), -tightest, tightest)
        if navigator.mode == STOPPING:
            to_go = math.hypot(along, max(abs(left) - PARKED, 0.0))
            speed = min(speed, math.sqrt(2 * min(braking_of(control), ACCELERATION) * to_go))
    side = _side_out_of_turn(entity, navigator)
    room = _room(entity, near, curvature, ahead)
    # The rear cuts a corner that the front has cleared, so a wider line may be free.
    for wider in (curvature / 2, 0.0):
        if room < math.inf and _room(entity, near, wider, ahead) == math.inf:
            curvature = wider
            room = math.inf
    if side != 0 or room <= _STRIDE:
        if entity.speed == 0:
            navigator.backing = _BACKING
            navigator.lock = side if side != 0 else math.copysign(1.0, error)
        return curvature, 0.0
    cornering = math.sqrt(_LATERAL_ACCELERATION / max(abs(curvature), 1e-9))
    return curvature, min(speed, cornering, math.sqrt(2 * min(braking_of(control), ACCELERATION) * (room - _STRIDE)))


@kernel
def _side_out_of_turn(entity: Entity, navigator: NavigatorState) -> float:
    """Return 1 or -1 if the goal is inside the tightest circle to the left or right, round which it would orbit."""
    ahead, left = to_goal(entity, navigator)
    radius = 1 / navigator.max_curvature
    slack = (PASSED if navigator.mode == PASSING else PARKED) * 0.8
    return math.copysign(1.0, left) if math.hypot(ahead, abs(left) - radius) < radius - slack else 0.0


@kernel
def to_goal(entity: Entity, navigator: NavigatorState) -> Point:
    """Return how far the goal is ahead and to the left."""
    dx, dy = navigator.goal[0] - entity.x, navigator.goal[1] - entity.y
    c, s = math.cos(entity.heading), math.sin(entity.heading)
    return dx * c + dy * s, dy * c - dx * s


@kernel
def _heading_error(entity: Entity, navigator: NavigatorState) -> float:
    if navigator.velocity[0] == 0 and navigator.velocity[1] == 0:
        return 0.0
    return wrap(math.atan2(navigator.velocity[1], navigator.velocity[0]) - entity.heading)


@kernel
def _next_speed(speed: float, control: Control, target: float, wanted: float, h: float) -> float:
    """A scenario's own rate takes it to the speed that it was told, but never keeps it from braking."""
    up = min(control.max_acceleration, ACCELERATION) * h
    down = braking_of(control) * h
    if speed < 0 or wanted < 0:
        return clip(wanted, speed - up, speed + down)
    if math.isnan(control.ramp):
        return clip(wanted, speed - down, speed + up)
    ramped = clip(target, speed - control.ramp * h, speed + control.ramp * h)
    return ramped if wanted >= target else min(ramped, max(wanted, speed - down))


@kernel
def _look_ahead(entity: Entity, control: Control) -> float:
    return entity.speed**2 / (2 * min(braking_of(control), ACCELERATION)) + 2 * _STRIDE


@kernel
def _room(entity: Entity, near: Table[Obstacle], curvature: float, length: float) -> float:
    """Return how far the vehicle gets along an arc, backwards if `length` is negative, or infinity if all the way."""
    for n in range(1, int(min(abs(length), 50.0) / _STRIDE) + 1):
        if _closes_in(entity, near, curvature, math.copysign(n * _STRIDE, length), _LEAST_GAP):
            return n * _STRIDE
    return math.inf


@kernel
def _closes_in(entity: Entity, near: Table[Obstacle], curvature: float, length: float, gap: float) -> bool:
    """Say whether the end of an arc is within `gap` of an obstacle, and nearer to it than now."""
    at, heading = _along_arc(entity, curvature, length)
    then = footprint_at(entity, at[0], at[1], heading)
    now = footprint(entity)
    for obstacle in near:
        other = Rectangle(obstacle.x, obstacle.y, obstacle.cos, obstacle.sin, obstacle.half_length, obstacle.half_width)
        left = distance_between(then, other)
        if left < gap and left < distance_between(now, other):
            return True
    return False


@kernel
def _along_arc(entity: Entity, curvature: float, length: float) -> tuple[Point, float]:
    half = curvature * length / 2
    chord = length * math.sin(half) / half if half != 0 else length
    at = entity.x + chord * math.cos(entity.heading + half), entity.y + chord * math.sin(entity.heading + half)
    return at, entity.heading + 2 * half


@kernel
def _put(surface: Surface, entity: Entity, at: Point, heading: float, speed: float, h: float) -> None:
    entity.acceleration = (speed - entity.speed) / h
    entity.speed = speed
    if (at[0], at[1], heading) != (entity.x, entity.y, entity.heading):
        turn_to(entity, pose_on_ground(surface, at[0], at[1], entity.z, wrap(heading)), h)
    else:  # It keeps the very pose that it was given.
        entity.acceleration_y = 0.0
        entity.acceleration_z = 0.0
