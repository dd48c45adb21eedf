"""How the built-in driver steers along its course.

    curvature = that of the course, one steering lag ahead  -  offset / d^2  -  2 sin(heading error) / d

which closes an error over about the distance d without overshoot. d grows with speed and with the car's lag. All of
this is measured within the road's surface, which matters on a bank. The rear axle obeys the same law in reverse.

The tyre angle for a curvature k comes from the single-track model, with the slip angles that the force D takes:

    steering = atan(L k) + (front slip - rear slip) + L (d rear slip / ds + front slip for v^2 dk/ds)
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.cornering import Tyres, load_of
from sim_nodes.controllers.ego_driver.course import Course, CoursePoint, Size, spot_at
from sim_nodes.controllers.ego_driver.handling import Handling, Style
from sim_nodes.core.jit import inner
from sim_nodes.core.tables import Table
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.world.entities import LINEAR, Entity, LateralTransition
from sim_nodes.world.routes import offset_at

_SWERVING = 0.5  # A move across the lanes takes at most this share of the grip.
_STEERING = 0.95  # It never asks for more than this share, since a tyre that slides steers less.
_SEEN_SLIP = 0.75  # It sees this share of the slip and expects the rest, since what is seen lags and damps less.
_LATEST = 0.2  # The lag takes at most this share of an ordered move.
_CRAWL = 3.0  # m/s
_STEEPEST = 0.35  # A linear move goes at most this far sideways for each metre.
_OVERHANG = 0.3  # In a bend the front may swing this many metres out of the lane before the driver cuts the corner.
_CUT = 0.75  # It makes up this share of the rest.
_INSIDE_MARGIN = 0.1  # m


class Swerve(NamedTuple):
    """The lateral transition where the ego is, as an offset to the left of its travel."""

    offset: float
    slope: float
    curvature: float  # It is taken one steering lag ahead.


class _Demand(NamedTuple):
    """What the course asks of the tyres at one place. Forces are for a unit of mass."""

    turning: float
    bank: float
    dip: float
    force: float
    grip: float
    softness: float  # A tyre slips more for a force where it has less load or less friction.


@inner
def progress_per_metre(lateral: LateralTransition, v: float, car: Handling, style: Style, grip: float) -> float:
    """Return how quickly a lateral transition goes. One that is beyond the car keeps its shape, and takes longer."""
    asked = lateral.per_metre + lateral.per_second / max(v, 0.1)
    aside = abs(lateral.end - lateral.start) + 1e-9
    sideways = _SWERVING * grip + 1e-9
    if lateral.shape == LINEAR:  # The steering makes up the step in its slope at about 2.5 per second.
        return min(asked, min(sideways / (2.5 * v + 1e-9), _STEEPEST) / aside)
    curvature = min(sideways / (v * v + 1e-9), 0.9 * math.tan(car.max_steering) / car.wheel_base)
    shortest = max(math.sqrt(6 * aside / curvature), (12 * aside * v / style.curvature_rate) ** (1 / 3))
    return min(asked, 1 / shortest)


@inner
def swerving_speed(lateral: LateralTransition, style: Style) -> float:
    """Return the highest speed at which a cubic transition over a given distance is comfortable."""
    length = 1 / lateral.per_metre
    aside = abs(lateral.end - lateral.start) + 1e-9
    comfortable = length * math.sqrt(style.lateral_acceleration / (6 * aside))
    return min(comfortable, style.curvature_rate * length**3 / (12 * aside))


@inner
def swerve_of(lateral: LateralTransition, way: float, rate: float, v: float, car: Handling) -> Swerve:
    """`rate` is the progress for each metre."""
    offset, slope = offset_at(lateral, lateral.progress)
    if lateral.shape == LINEAR:  # It straightens up before the corner at the end, or it would overshoot.
        notice = settling_distance(v, car)
        slope = (offset_at(lateral, lateral.progress + rate * notice)[0] - offset) / notice
        return Swerve(way * offset, way * slope, 0.0)
    lead = rate * v * (car.steering_lag + _tyre_lag(car, v))
    later = lateral.progress + lead
    if lateral.per_second > 0 and lateral.progress < 1:
        # A scenario's order comes without notice, so the car begins one lag late and moves over in the time left.
        late = min(lead, _LATEST)
        later = lateral.progress / (1 - late)
        rate /= 1 - late
        offset, slope = offset_at(lateral, max(lateral.progress - late, 0.0) / (1 - late))
    curvature = (offset_at(lateral, later + rate)[1] - offset_at(lateral, later)[1]) * rate
    return Swerve(way * offset, way * slope * rate, way * curvature)


@inner
def settling_distance(v: float, car: Handling) -> float:
    return 2.0 + v * (0.4 + 3 * car.steering_lag)


@inner
def offset_from(course: Course, ego: Entity) -> float:
    here = spot_at(course.points, 0.0, 0)
    return (here.cos * (ego.y - here.y) - here.sin * (ego.x - here.x)) / math.hypot(here.cos, here.sin)


@inner
def with_corner_cut(swerve: Swerve, course: Course, size: Size, lead: float) -> Swerve:
    """Keep to the inside of a tight bend, by most of what the front would swing out too far."""
    before = _corner_cut(course.points, size, lead - 1.0)
    after = _corner_cut(course.points, size, lead + 1.0)
    return Swerve(swerve.offset + (before + after) / 2, swerve.slope + (after - before) / 2, swerve.curvature)


@inner
def _corner_cut(points: Table[CoursePoint], size: Size, distance: float) -> float:
    axle = spot_at(points, distance, 0)
    nose = spot_at(points, distance + size.front, axle.before)
    swing = axle.cos * (nose.y - axle.y) - axle.sin * (nose.x - axle.x)
    outside = points[nose.before].right if swing > 0 else points[nose.before].left
    inside = points[axle.before].left if swing > 0 else points[axle.before].right
    needed = _CUT * min(abs(swing) + size.half_width - outside - _OVERHANG, abs(swing))
    return math.copysign(max(min(needed, inside - size.half_width - _INSIDE_MARGIN), 0.0), swing)


@inner
def steering_along(course: Course, swerve: Swerve, ego: Entity, direction: float, car: Handling, tyres: Tyres) -> float:
    """Return the tyre angle. `direction` is 1 forwards and -1 in reverse."""
    v = max(direction * ego.speed, 0.0)
    here = spot_at(course.points, 0.0, 0)
    # What counts is where the rear axle goes, and not where the car points. At a crawl that cannot be told.
    sideways = direction * (ego.speed_y * math.cos(ego.roll) - ego.speed_z * math.sin(ego.roll))
    travel = ego.heading + _SEEN_SLIP * sideways * v / (v * v + _CRAWL**2) + (0.0 if direction > 0 else math.pi)
    turn = wrap(travel - math.atan2(here.sin, here.cos) - math.atan(swerve.slope))
    upright = math.sqrt(1 - course.points[here.before].terrain.bank ** 2)
    error = math.atan2(math.sin(turn) / upright, math.cos(turn))
    now = _demand_at(course.points, 0.0, v, car, tyres)
    error -= (1 - _SEEN_SLIP) * car.slip * _slip_for(now, now.force + v * v * swerve.curvature)
    offset = (offset_from(course, ego) - swerve.offset) / upright
    distance = course.settling
    correction = clip(offset, -distance, distance) / distance**2 + 2 * math.sin(error) / distance

    lead = v * car.steering_lag
    then = _demand_at(course.points, lead, v, car, tyres)
    extra = then.turning / max(1 - then.turning * swerve.offset, 0.5) - then.turning + swerve.curvature - correction
    force = then.force + v * v * extra
    if tyres.may_slide and abs(force) > _STEERING * then.grip and v > 1:
        force = math.copysign(_STEERING * then.grip, force)
        extra = (force - then.force) / (v * v)

    window = 1.0 + 0.1 * v
    before = _demand_at(course.points, max(lead - window, 0.0), v, car, tyres)
    after = _demand_at(course.points, lead + window, v, car, tyres)
    rear = car.slip * (_slip_for(after, after.force) - _slip_for(before, before.force))
    front = (car.slip + car.understeer) * then.softness * v * v * (after.turning - before.turning)
    transient = (rear + front) / (window + min(lead, window)) if car.slip > 0 else 0.0
    steering = direction * math.atan(car.wheel_base * (then.turning + extra + transient))
    steering += car.understeer * _slip_for(then, force)
    if car.sprung_height > 0:  # This turns an angle within the surface into one in plan view.
        steering = steering * math.sqrt(1 - then.bank**2) - direction * car.wheel_base * then.dip * then.bank
    return clip(steering, -car.max_steering, car.max_steering)


@inner
def _tyre_lag(car: Handling, v: float) -> float:
    """Return the mean delay from the tyre angle to the rear axle's path. A model without slip has none."""
    if car.slip <= 0:
        return 0.0
    return v * (2 * car.slip + car.understeer) / (1 + max(car.understeer, 0.0) * v * v / car.wheel_base)


@inner
def _demand_at(points: Table[CoursePoint], distance: float, v: float, car: Handling, tyres: Tyres) -> _Demand:
    n = spot_at(points, distance, 0).before
    a = points[n].terrain
    b = points[n + 1].terrain
    share = clip((distance - points[n].distance) / (points[n + 1].distance - points[n].distance), 0.0, 1.0)
    turning = a.turning + share * (b.turning - a.turning)
    bank = a.bank + share * (b.bank - a.bank)
    load = load_of(tyres, a, v)
    softness = tyres.gravity / (load * max(tyres.scale * a.friction, 0.01))
    grip = tyres.friction * a.friction * load + 1e-9
    force = v * v * turning + tyres.pull * bank
    if car.sprung_height > 0:  # Where the bank changes, the body must be swung over.
        window = 1.0 + 0.1 * v
        bend = _lean(points, distance) - 2 * _lean(points, distance + window) + _lean(points, distance + 2 * window)
        force -= car.sprung_height * v * v * bend / window**2
    return _Demand(turning, bank, a.dip + share * (b.dip - a.dip), force, grip, softness)


@inner
def _lean(points: Table[CoursePoint], distance: float) -> float:
    """Return how far the four-wheel model's tyres are to the left of its body, for each metre of its height."""
    n = spot_at(points, distance, 0).before
    share = clip((distance - points[n].distance) / (points[n + 1].distance - points[n].distance), 0.0, 1.0)
    bank = points[n].terrain.bank + share * (points[n + 1].terrain.bank - points[n].terrain.bank)
    return bank / (1 - bank * bank)


@inner
def _slip_for(demand: _Demand, force: float) -> float:
    """Return the force that would take the same slip of a linear tyre on a dry, level road."""
    return demand.softness * demand.grip * math.asin(clip(force / demand.grip, -_STEERING, _STEERING))
