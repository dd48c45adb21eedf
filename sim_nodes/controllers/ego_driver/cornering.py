"""The speeds that the road itself allows: by its limits, its bends, its bank and its grip. See `survey` for D and N.

Every limit ahead is a speed v_i at a distance d_i, and allows sqrt(v_i^2 + 2 b d) at the distance d before it. A bank
that is too steep to stand on sets a least speed in the same way, which goes before the lane's limit.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.course import Course
from sim_nodes.controllers.ego_driver.handling import Handling, Style
from sim_nodes.controllers.ego_driver.survey import Terrain
from sim_nodes.core.jit import inlined, inner
from sim_nodes.geometry.vectors import clip

# The driver plans with these shares of the grip.
_CORNERING = 0.6
_SLOWING = 0.4
_BRAKING = 0.85  # Harder braking would lock the wheels.
_ORDERED_BRAKING = 0.99  # A scenario that orders more than the road gives gets all but the last of it.
_SLIDING = 0.8  # A bank that asks for more than this of a slow car is too steep.
_BANKED = 0.15  # On such a bank it goes fast enough to need only this.

RUN_UP = 1000.0  # It looks this many metres ahead for such a bank.
_LEAST_SPEED = 0.5  # m/s
_LEAST_BRAKING = 0.1  # m/s²


class Tyres(NamedTuple):
    friction: float  # The tyres' friction coefficient where the road's own factor is 1.
    scale: float  # That is this share of their friction on a dry road.
    gravity: float
    pull: float  # It is the gravity along a slope, which is 0 if that is switched off.
    feels_dips: bool  # Otherwise N lacks its second term.
    may_slide: bool  # A kinematic model does not, unless the friction is lowered.


class RoadSpeeds(NamedTuple):
    least: float  # Below this the car would slide down a bank.
    safe: float
    legal: float


@inner
def within_grip(style: Style, tyres: Tyres, course: Course) -> Style:
    """Return the style that the slipperiest part of the course leaves."""
    slowing = style.deceleration
    for n in range(len(course.points)):
        terrain = course.points[n].terrain
        limit = tyres.friction * terrain.friction * tyres.gravity
        slowing = min(slowing, _SLOWING * (limit + tyres.pull * min(terrain.grade, 0.0)))
    deceleration = max(slowing, _LEAST_BRAKING)
    return Style(style.max_speed, style.acceleration, deceleration, style.lateral_acceleration, style.curvature_rate)


@inner
def traction(car: Handling, tyres: Tyres, terrain: Terrain, v: float) -> float:
    """Return the hardest acceleration that leaves a driven rear axle the grip to stay in line, and more at speed."""
    share = clip(0.5 - v / 120, 0.2, 0.45)
    grip = tyres.friction * terrain.friction * load_of(tyres, terrain, v)
    return max(share * grip - car.drag * v * v, 0.0)


@inner
def planned_braking(style: Style, tyres: Tyres, factor: float) -> float:
    """Return the deceleration that the driver counts on where a level road has this factor on its friction."""
    return max(min(style.deceleration, _SLOWING * tyres.friction * factor * tyres.gravity), _LEAST_BRAKING)


@inner
def hardest_braking(car: Handling, tyres: Tyres, terrain: Terrain, v: float, is_ordered: bool) -> float:
    """Return the deceleration that the friction circle leaves beside the cornering."""
    share = _ORDERED_BRAKING if is_ordered else _BRAKING
    limit = share * tyres.friction * terrain.friction * load_of(tyres, terrain, v)
    sideways = v * v * terrain.turning + tyres.pull * terrain.bank
    left = math.sqrt(max(limit * limit - sideways * sideways, (_SLOWING * limit) ** 2))
    return max(min(left, car.max_braking), _LEAST_BRAKING)


@inlined
def load_of(tyres: Tyres, terrain: Terrain, v: float) -> float:
    return max(tyres.gravity * math.sqrt(1 - terrain.bank**2) + v * v * _dip(tyres, terrain), 0.1 * tyres.gravity)


@inlined
def _dip(tyres: Tyres, terrain: Terrain) -> float:
    return terrain.dip if tyres.feels_dips else 0.0


@inner
def is_too_steep(tyres: Tyres, bank: float, factor: float) -> bool:
    at_rest = tyres.friction * factor * tyres.gravity * math.sqrt(1 - bank * bank)
    return tyres.may_slide and tyres.pull * abs(bank) > _SLIDING * at_rest


@inner
def road_speeds(course: Course, style: Style, tyres: Tyres, preview: float) -> RoadSpeeds:
    """Return the bounds on the speed that the ego should have after `preview` metres."""
    legal = math.inf
    safe = style.max_speed**2
    least = 0.0
    for n in range(len(course.points)):
        point = course.points[n]
        distance = max(point.distance - preview, 0.0)
        room = 2 * style.deceleration * distance
        steerable = style.curvature_rate / (point.tightening + 1e-9)
        fastest = min(_fastest_squared(point.terrain, style, tyres), steerable * steerable)
        safe = min(safe, max(fastest, _LEAST_SPEED**2) + room)
        legal = min(legal, point.speed_limit**2 + room)
        if is_too_steep(tyres, point.terrain.bank, point.terrain.friction):
            least = max(least, _slowest_squared(point.terrain, style, tyres) - style.acceleration * distance)
    return RoadSpeeds(math.sqrt(min(least, safe)), math.sqrt(safe), math.sqrt(legal))


@inlined
def _fastest_squared(terrain: Terrain, style: Style, tyres: Tyres) -> float:
    """Return the square of the speed at which D reaches what is comfortable, or the planned share of the grip."""
    turning = abs(terrain.turning)
    relief = -math.copysign(tyres.pull, terrain.turning) * terrain.bank
    comfortable = max(style.lateral_acceleration + relief, style.lateral_acceleration / 2) / (turning + 1e-9)
    friction = _CORNERING * tyres.friction * terrain.friction
    at_rest = friction * tyres.gravity * math.sqrt(1 - terrain.bank**2)
    gripping = max(at_rest + relief, at_rest / 4) / max(turning - friction * _dip(tyres, terrain), 1e-9)
    return min(comfortable, gripping)


@inner
def _slowest_squared(terrain: Terrain, style: Style, tyres: Tyres) -> float:
    """Return the square of the speed that holds the car on a steep bank, or 0 if none within its reach does."""
    friction = _BANKED * tyres.friction * terrain.friction
    excess = tyres.pull * abs(terrain.bank) - friction * tyres.gravity * math.sqrt(1 - terrain.bank**2)
    relief = -math.copysign(1.0, terrain.bank) * terrain.turning + friction * _dip(tyres, terrain)
    if relief <= 0 or terrain.bank * terrain.turning >= 0 or excess / relief > (1.5 * style.max_speed) ** 2:
        return 0.0
    return excess / relief
