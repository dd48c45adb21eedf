"""One tick of every navigator: set the context, drive the point mass, let the body follow, and book all three."""

import math
from typing import NamedTuple

from sim_nodes.controllers.navigator.body import ACCELERATION, PARKED, PASSED, braking_of, drive, to_goal, walk
from sim_nodes.controllers.navigator.path_search import find_way
from sim_nodes.controllers.navigator.point_mass import Mass, Step, audit, expected_residual, take_step
from sim_nodes.controllers.navigator.potential import Field, Point, clearance, distance, potential
from sim_nodes.controllers.navigator.state import ALARM, ARRIVED, NO_WAY, PASSING, RESTING, STOPPING
from sim_nodes.controllers.navigator.surroundings import gather_for_way, gather_near
from sim_nodes.core.jit import Row, kernel
from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import Road
from sim_nodes.road.surface import Surface
from sim_nodes.world.entities import NAVIGATOR, Scene, follows_route, front_extent, rematch

_LONGEST_STEP = 0.02  # s
_DAMPING, _STIFFNESS = 4.0, 8.0  # for a mass of 1: it settles at 2 m/s for each metre to the bowl's centre
_LEASH = 0.8  # s of travel by which that centre leads, so that the top speed binds
_BALANCE = 4.33  # -b'(d)/reach at d = reach/4, where a barrier is to cancel the pull
_SIDESTEP = 0.5  # of the push from one who moves, turned to the right
_WALKING_SPEED, _DRIVING_SPEED = 1.111, 3.0  # m/s
_PLAN_EVERY = 0.2  # s
_PATIENCE = 3.0  # s without a way before it says so
_AT_GOAL = 0.02  # m


class Scratch(NamedTuple):
    obstacles: Array
    nodes: Array


@kernel
def advance(road: Road, scene: Scene, navigators: Array, scratch: Scratch, dt: float) -> bool:
    """Move the navigators, one after another so that no two take the same place. Return whether any has news."""
    steps = math.ceil(dt / _LONGEST_STEP - 1e-9)
    news = False
    for _ in range(steps):
        for n in range(len(navigators)):
            entity = scene.entities[n]
            control = scene.controls[n]
            me = navigators[n]
            if entity.present and control.controller == NAVIGATOR and follows_route(control):
                before = entity.x, entity.y
                _step(road.surface, scene, n, me, scratch, dt / steps)
                if (entity.x, entity.y) != before:
                    rematch(road, entity, control.route)
                news |= me.news != 0
    return news


@kernel
def _step(surface: Surface, scene: Scene, n: int, me: Row, scratch: Scratch, h: float) -> None:
    entity = scene.entities[n]
    control = scene.controls[n]
    books = me.books
    on_foot = math.isinf(me.max_curvature)
    x = _position(entity, me)
    told = abs(control.target_speed)
    told = min((_WALKING_SPEED if on_foot else _DRIVING_SPEED) if math.isnan(told) else told, control.max_speed)
    _take_up_speed(entity, me)
    _check_arrival(entity, me, on_foot)
    goal = x
    top = 0.0
    if me.errand != RESTING:
        goal = _goal_of_mass(entity, me)
        top = told
        _keep_way(surface, scene, n, me, scratch, told, h)
    if me.errand == STOPPING:
        top = min(top, math.sqrt(2 * min(braking_of(control), ACCELERATION) * distance(x, goal)))

    within = front_extent(entity) + entity.box_size[0] + me.radius + me.reach + entity.speed**2 / ACCELERATION + 1
    movers, count = gather_near(surface, scene, n, within, me.radius, scratch.obstacles)
    near = scratch.obstacles[:count]
    field = _field(me, x, goal, told, near)
    books.context += potential(field, x)[0] - books.potential

    push = potential(Field(x, 0.0, field.reach, field.obstacles[:movers]), x)[1]
    mass = Mass(1.0, _DAMPING, top)
    step = take_step(field, mass, x, (me.velocity[0], me.velocity[1]), (_SIDESTEP * push[1], -_SIDESTEP * push[0]), h)
    _book(me, field, mass, step)

    speed = math.hypot(me.velocity[0], me.velocity[1])
    speeds = told, top if speed > top * (1 - 1e-12) else speed
    if on_foot:
        walk(surface, entity, control, me, near, speeds, h)
    else:
        drive(surface, entity, control, me, near, speeds, h)
    me.speed, books.potential = entity.speed, potential(field, _position(entity, me))[0]
    books.projection += books.potential - potential(field, step.new_position)[0]


@kernel
def _position(entity: Row, me: Row) -> Point:
    return entity.x + me.lead * math.cos(entity.heading), entity.y + me.lead * math.sin(entity.heading)


@kernel
def _take_up_speed(entity: Row, me: Row) -> None:
    """Give the point mass a speed that something else has given the entity. That is an impulse through the port."""
    if entity.speed != me.speed:
        me.velocity[0] = entity.speed * math.cos(entity.heading)
        me.velocity[1] = entity.speed * math.sin(entity.heading)
        me.books.port += entity.speed**2 / 2 - me.books.kinetic


@kernel
def _check_arrival(entity: Row, me: Row, on_foot: bool) -> None:
    ahead, left = to_goal(entity, me)
    slack = _AT_GOAL if on_foot else PARKED
    if me.errand == PASSING and math.hypot(ahead, left) < (PASSED / 2 if on_foot else PASSED):
        me.news |= ARRIVED
    elif me.errand == STOPPING and abs(left) < slack and -slack < ahead < _AT_GOAL and abs(entity.speed) < 0.5:
        me.errand = RESTING


@kernel
def _goal_of_mass(entity: Row, me: Row) -> Point:
    """Return where the point mass will be when the entity has gone straight to its goal."""
    dx, dy = me.goal[0] - entity.x, me.goal[1] - entity.y
    beyond = me.lead / max(math.hypot(dx, dy), 1e-9)
    return me.goal[0] + beyond * dx, me.goal[1] + beyond * dy


@kernel
def _keep_way(surface: Surface, scene: Scene, n: int, me: Row, scratch: Scratch, speed: float, h: float) -> None:
    me.plan_in -= h
    if me.plan_in > 0:
        return
    obstacles = scratch.obstacles[: gather_for_way(surface, scene, n, speed, me.radius, scratch.obstacles)]
    start = _position(scene.entities[n], me)
    goal = (me.goal[0], me.goal[1])
    for margin in (me.reach / 2, me.reach / 5):  # it squeezes through only where there is no roomy way
        found, first, second = find_way(obstacles, margin, start, goal, scratch.nodes)
        if found:
            break
    me.way[0], me.way[1], me.way[2], me.way[3] = first + second
    me.plan_in = _PLAN_EVERY
    me.lost_for = 0.0 if found else me.lost_for + _PLAN_EVERY
    if me.lost_for > _PATIENCE:
        me.news = me.news | NO_WAY
        me.lost_for = 0.0


@kernel
def _field(me: Row, x: Point, goal: Point, speed: float, near: Array) -> Field:
    """Put the bowl on the way ahead, at a distance that bounds its pull, and make the barriers a match for that."""
    if me.errand == RESTING:
        return Field(x, _STIFFNESS, me.reach, near[:0])
    n = 2 if distance(x, (me.way[0], me.way[1])) < me.reach / 2 else 0
    last = me.way[n] == me.goal[0] and me.way[n + 1] == me.goal[1]
    aim = goal if last else (me.way[n], me.way[n + 1])
    leash = _LEASH * max(speed, 1.0)
    share = leash / max(distance(x, aim), leash if last and me.errand == STOPPING else 1e-9)
    reach = me.reach
    for obstacle in near:  # a goal beside an obstacle must still be the lowest point
        room = clearance(obstacle, goal)[0]
        if room > 0:
            reach = min(reach, room + distance(x, goal))
        obstacle.weight = _STIFFNESS * leash / (_BALANCE * me.reach)
    return Field((x[0] + share * (aim[0] - x[0]), x[1] + share * (aim[1] - x[1])), _STIFFNESS, reach, near)


@kernel
def _book(me: Row, field: Field, mass: Mass, step: Step) -> None:
    books = me.books
    lines = audit(field, mass, step)
    me.velocity[0], me.velocity[1] = step.new_velocity
    books.kinetic = (me.velocity[0] ** 2 + me.velocity[1] ** 2) / 2
    books.damping += lines.damping
    books.port += lines.port
    books.clamp += lines.clamp
    books.cross += lines.cross
    books.drive += lines.drive
    books.residual += lines.residual
    if abs(lines.residual) > lines.bound:
        books.alarms = books.alarms + 1
        me.news = me.news | ALARM
    if me.sharp:
        books.sharp_error += abs(lines.residual - expected_residual(field, mass, step))
