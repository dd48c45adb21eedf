"""The one integrator along lanes, and the one straight over the ground. A controller chooses only the speeds.

`lanes` is any row that has the columns of `entities.LANE_FOLLOWING`.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import Row, kernel
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.lanes import Pose, Road, centre_at, curvature_of, pose_on_ground, pose_on_lane
from sim_nodes.world.entities import rematch, set_pose
from sim_nodes.world.routes import move_up, offset_at

_STILL = 1e-3  # m/s
_MOST_SIDEWAYS = 0.9  # A driver turns at most this share of its speed sideways.


class Sideways(NamedTuple):
    offset: float  # m to the left of the lane's middle
    drift: float  # m that the offset is to change in this step, if no transition is under way
    most: float  # The share of its speed that may go sideways. A slow entity takes longer, as it cannot slide.


class LaneStep(NamedTuple):
    offset: float
    slip: float  # rad from the lane's direction to that of the motion
    overrun: float  # m of `s` that were left when the lanes ended, or 0


@kernel
def step_on_lanes(road: Road, lanes: Row, sideways: Sideways, distance: float, dt: float) -> LaneStep:
    """Cover `distance` in 3D, which is negative in reverse. What goes sideways is lost along the lane."""
    offset = _next_offset(lanes.lateral, sideways, abs(distance), dt)
    aside = offset - sideways.offset
    along = math.sqrt(max(distance * distance - aside * aside, 0.0))
    direction = math.copysign(1.0, distance) * lanes.facing
    stretch = 1.0
    if offset != 0:
        stretch = _stretch(road, lanes.route[0], lanes.s + direction * along / 2, (sideways.offset + offset) / 2)
    overrun = step_along(road, lanes, direction * along / stretch)
    swerving = lanes.lateral.progress < 1 or sideways.drift != 0
    return LaneStep(offset, math.atan2(direction * aside, along) if swerving else 0.0, overrun)


@kernel
def _next_offset(lateral: Row, sideways: Sideways, distance: float, dt: float) -> float:
    most = sideways.most * distance
    if lateral.progress >= 1:
        return sideways.offset + clip(sideways.drift, -most, most)
    slope = offset_at(lateral, lateral.progress)[1]
    progress = lateral.per_second * dt + lateral.per_metre * distance / math.hypot(1.0, slope * lateral.per_metre)
    lateral.progress += min(progress, most / max(abs(slope), 1e-9)) + 1e-12  # Rounding must not cost it a tick.
    return offset_at(lateral, lateral.progress)[0]


@kernel
def _stretch(road: Road, lane: int, s: float, offset: float) -> float:
    """Return the length of the way at this offset for each metre of `s`. The outside of a bend is longer."""
    centre = centre_at(road, lane, clip(s, 0.0, road.lanes[lane].length))
    level = centre.dx * centre.dx + centre.dy * centre.dy
    bend = max(1 - curvature_of(centre) * offset, 0.2)
    return math.sqrt(level * bend**2 + max(1 - level, 0.0))


@kernel
def step_along(road: Road, lanes: Row, distance: float) -> float:
    """Move a place along its route. If the lanes end first it stops there. Return the distance that is left."""
    route = lanes.route
    lanes.s += distance
    while lanes.s > road.lanes[route[0]].length:
        length = road.lanes[route[0]].length
        if route[1] < 0:
            overrun = lanes.s - length
            lanes.s = length
            return overrun
        lanes.s -= length
        move_up(lanes, route[1])
    while lanes.s < 0:
        back = road.lanes[route[0]].straight_back
        if back < 0:
            overrun = lanes.s
            lanes.s = 0.0
            return overrun
        for n in range(len(route) - 1, 0, -1):
            route[n] = route[n - 1]
        route[0] = back
        lanes.s += road.lanes[back].length
    return 0.0


@kernel
def pose_on_route(road: Road, lanes: Row, offset: float, yaw: float) -> Pose:
    """`yaw` counts from the way that the entity faces along its lane."""
    return pose_on_lane(road, lanes.route[0], lanes.s, offset, yaw if lanes.facing > 0 else yaw + math.pi)


@kernel
def pose_ahead(road: Road, entity: Row, distance: float) -> Pose:
    """Return the pose after `distance` straight on over the ground."""
    level = distance * math.cos(entity.pitch)
    x = entity.x + level * math.cos(entity.heading)
    y = entity.y + level * math.sin(entity.heading)
    return pose_on_ground(road.surface, x, y, entity.z, entity.heading)


@kernel
def accelerate(entity: Row, speed: float, dt: float) -> float:
    """Bring the entity evenly to this speed, and return the distance that it covers meanwhile."""
    distance = (entity.speed + speed) / 2 * dt
    entity.acceleration = (speed - entity.speed) / dt
    entity.speed = speed
    if distance == 0:
        entity.acceleration_y = entity.acceleration_z = 0.0
    return distance


@kernel
def drive_on_lanes(road: Road, entity: Row, control: Row, dt: float) -> None:
    """Move a driver's entity along its route, at the speed that the driver has chosen."""
    distance = accelerate(entity, control.next_speed, dt)
    if distance == 0 or control.route[0] < 0:  # It keeps the very pose that it was given.
        entity.acceleration_y = entity.acceleration_z = 0.0
        return
    offset = offset_at(control.lateral, control.lateral.progress)[0]
    step = step_on_lanes(road, control, Sideways(offset, 0.0, _MOST_SIDEWAYS), distance, dt)
    if step.overrun != 0:
        entity.speed = 0.0
    turn_to(entity, pose_on_route(road, control, step.offset, step.slip), dt)
    if control.lateral.progress < 1:
        rematch(road, entity, control.route)
    else:
        entity.lane = control.route[0]
        entity.s = control.s
        entity.offset = step.offset


@kernel
def turn_to(entity: Row, pose: Pose, dt: float) -> None:
    """Set the pose, and the sideways and vertical acceleration that its turning implies."""
    entity.acceleration_y = entity.speed * wrap(pose.heading - entity.heading) / dt
    entity.acceleration_z = entity.speed * (entity.pitch - pose.pitch) / dt
    set_pose(entity, pose)


@kernel
def count_stillness(entity: Row, step: int) -> None:
    if entity.present and abs(entity.speed) < _STILL:
        entity.still_for += step
    else:
        entity.still_for = 0
