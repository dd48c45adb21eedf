"""How an entity follows its point mass. A pedestrian turns on the spot; a vehicle steers, and backs up if it must."""

import math

from sim_nodes.controllers.navigator.potential import Point, clearance
from sim_nodes.controllers.navigator.state import PASSING, RESTING, STOPPING
from sim_nodes.core.jit import Row, kernel
from sim_nodes.core.tables import Array
from sim_nodes.geometry.boxes import Rectangle, distance_between
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.lanes import pose_on_ground
from sim_nodes.road.surface import Surface
from sim_nodes.world.motion import turn_to

ACCELERATION = 1.5  # m/s², also for slowing in good time
_HARD_BRAKING = 5.0  # m/s²
_LATERAL_ACCELERATION = 2.0  # m/s²
_TURN_RATE = 6.0  # rad/s, of a pedestrian
_MANOEUVRING_SPEED = 1.0  # m/s
_BACKING = 2.5  # m at a time
_LEAST_GAP = 0.15  # m between a vehicle and anything else
_STRIDE = 0.3  # m between the places ahead that are checked
PARKED = 0.25  # m to the side of its goal within which a vehicle has reached it
PASSED = 1.0  # m, likewise for anyone's waypoint


@kernel
def braking_of(control: Row) -> float:
    return clip(control.max_deceleration, 0.1, _HARD_BRAKING)


@kernel
def walk(
    surface: Surface, entity: Row, control: Row, me: Row, near: Array, speeds: tuple[float, float], h: float
) -> None:
    """`speeds` are the one that it was told, and the one that its point mass has."""
    error = _heading_error(entity, me)
    turn = clip(error, -_TURN_RATE * h, _TURN_RATE * h)
    wanted = speeds[1] * clip(2 * math.cos(error - turn) - 0.9, 0.0, 1.0)
    speed = _next_speed(entity.speed, control, speeds[0], wanted, h)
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
    surface: Surface, entity: Row, control: Row, me: Row, near: Array, speeds: tuple[float, float], h: float
) -> None:
    error = _heading_error(entity, me)
    tightest = me.max_curvature
    if me.backing > 0 and me.errand != RESTING:
        curvature = -me.lock * tightest
        wanted = -min(speeds[0], _MANOEUVRING_SPEED)
        me.backing += min(entity.speed, 0.0) * h
        if _room(entity, near, curvature, -_look_ahead(entity, control)) < math.inf:
            me.backing = 0.0
    else:
        curvature, wanted = _forwards(entity, control, me, near, error, speeds[1])
    if wanted * entity.speed < 0:  # it finishes one move, on that move's lock, before it begins the next
        curvature = math.copysign(tightest, me.lock * entity.speed)
        wanted = 0.0
    speed = _next_speed(entity.speed, control, speeds[0], wanted, h)
    level = (entity.speed + speed) / 2 * h * math.cos(entity.pitch)
    if level != 0 and _closes_in(entity, near, curvature, level, 0.02):
        level = 0.0
        speed = 0.0
    to, heading = _along_arc(entity, curvature, level)
    _put(surface, entity, to, heading, speed, h)


@kernel
def _forwards(entity: Row, control: Row, me: Row, near: Array, error: float, speed: float) -> tuple[float, float]:
    """Return the curvature and speed that follow the point mass, and begin to back up where none does."""
    tightest = me.max_curvature
    ahead = _look_ahead(entity, control)
    curvature = clip(math.tan(clip(error, -1.5, 1.5)) / me.lead, -tightest, tightest)
    if me.errand == RESTING:
        return 0.0, 0.0
    along, left = to_goal(entity, me)
    if me.way[0] == me.goal[0] and me.way[1] == me.goal[1] and along > 0 and math.hypot(along, left) < 2 / tightest:
        # The nose is about to pass the goal and can no longer lead to it, so take the arc that ends there.
        curvature = clip(2 * left / (along * along + left * left), -tightest, tightest)
        if me.errand == STOPPING:
            to_go = math.hypot(along, max(abs(left) - PARKED, 0.0))
            speed = min(speed, math.sqrt(2 * min(braking_of(control), ACCELERATION) * to_go))
    side = _side_out_of_turn(entity, me)
    room = _room(entity, near, curvature, ahead)
    # The rear cuts a corner that the nose has cleared, so a wider line may be free.
    for wider in (curvature / 2, 0.0):
        if room < math.inf and _room(entity, near, wider, ahead) == math.inf:
            curvature = wider
            room = math.inf
    if side != 0 or room <= _STRIDE:
        if entity.speed == 0:
            me.backing = _BACKING
            me.lock = side if side != 0 else math.copysign(1.0, error)
        return curvature, 0.0
    cornering = math.sqrt(_LATERAL_ACCELERATION / max(abs(curvature), 1e-9))
    return curvature, min(speed, cornering, math.sqrt(2 * min(braking_of(control), ACCELERATION) * (room - _STRIDE)))


@kernel
def _side_out_of_turn(entity: Row, me: Row) -> float:
    """Return 1 or -1 if the goal is inside the tightest circle to the left or right, round which it would orbit."""
    ahead, left = to_goal(entity, me)
    radius = 1 / me.max_curvature
    slack = (PASSED if me.errand == PASSING else PARKED) * 0.8
    return math.copysign(1.0, left) if math.hypot(ahead, abs(left) - radius) < radius - slack else 0.0


@kernel
def to_goal(entity: Row, me: Row) -> Point:
    """Return how far the goal is ahead and to the left."""
    dx, dy, c, s = me.goal[0] - entity.x, me.goal[1] - entity.y, math.cos(entity.heading), math.sin(entity.heading)
    return dx * c + dy * s, dy * c - dx * s


@kernel
def _heading_error(entity: Row, me: Row) -> float:
    if me.velocity[0] == 0 and me.velocity[1] == 0:
        return 0.0
    return wrap(math.atan2(me.velocity[1], me.velocity[0]) - entity.heading)


@kernel
def _next_speed(speed: float, control: Row, told: float, wanted: float, h: float) -> float:
    """A scenario's own rate takes it to the speed that it was told, but never keeps it from braking."""
    up = min(control.max_acceleration, ACCELERATION) * h
    down = braking_of(control) * h
    if speed < 0 or wanted < 0:
        return clip(wanted, speed - up, speed + down)
    if math.isnan(control.ramp):
        return clip(wanted, speed - down, speed + up)
    ramped = clip(told, speed - control.ramp * h, speed + control.ramp * h)
    return ramped if wanted >= told else min(ramped, max(wanted, speed - down))


@kernel
def _look_ahead(entity: Row, control: Row) -> float:
    return entity.speed**2 / (2 * min(braking_of(control), ACCELERATION)) + 2 * _STRIDE


@kernel
def _room(entity: Row, near: Array, curvature: float, length: float) -> float:
    """Return how far the vehicle gets along an arc, backwards if `length` is negative, or infinity if all the way."""
    for n in range(1, int(min(abs(length), 50.0) / _STRIDE) + 1):
        if _closes_in(entity, near, curvature, math.copysign(n * _STRIDE, length), _LEAST_GAP):
            return n * _STRIDE
    return math.inf


@kernel
def _closes_in(entity: Row, near: Array, curvature: float, length: float, gap: float) -> bool:
    """Say whether the end of an arc is within `gap` of an obstacle, and nearer to it than now."""
    at, heading = _along_arc(entity, curvature, length)
    then = _outline(entity, at, heading)
    now = _outline(entity, (entity.x, entity.y), entity.heading)
    for o in near:
        other = Rectangle(o.x, o.y, o.cos, o.sin, o.half_length, o.half_width)
        left = distance_between(then, other)
        if left < gap and left < distance_between(now, other):
            return True
    return False


@kernel
def _outline(entity: Row, at: Point, heading: float) -> Rectangle:
    c = math.cos(heading)
    s = math.sin(heading)
    ahead = entity.box_centre[0]
    left = entity.box_centre[1]
    x, y = at[0] + ahead * c - left * s, at[1] + ahead * s + left * c
    return Rectangle(x, y, c, s, entity.box_size[0] / 2, entity.box_size[1] / 2)


@kernel
def _along_arc(entity: Row, curvature: float, length: float) -> tuple[Point, float]:
    half = curvature * length / 2
    chord = length * math.sin(half) / half if half != 0 else length
    at = entity.x + chord * math.cos(entity.heading + half), entity.y + chord * math.sin(entity.heading + half)
    return at, entity.heading + 2 * half


@kernel
def _put(surface: Surface, entity: Row, at: Point, heading: float, speed: float, h: float) -> None:
    entity.speed, entity.acceleration = speed, (speed - entity.speed) / h
    if (at[0], at[1], heading) != (entity.x, entity.y, entity.heading):
        turn_to(entity, pose_on_ground(surface, at[0], at[1], entity.z, wrap(heading)), h)
    else:  # it keeps the very pose that it was given
        entity.acceleration_y = entity.acceleration_z = 0.0
