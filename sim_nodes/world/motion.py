"""The one integrator along lanes, and the one straight over the ground. A controller chooses only the speeds."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.lanes import Pose, Road, centre_at, curvature_of, pose_on_ground, pose_on_lane
from sim_nodes.road.matching import Match, as_matched
from sim_nodes.world.entities import Control, Entity, LaneFollowing, LateralTransition, rematch, set_pose
from sim_nodes.world.routes import drop_lanes, offset_at

_STILL = 1e-3  # m/s
_MOST_SIDEWAYS = 0.9  # A driver turns at most this share of its speed sideways.


class LateralMove(NamedTuple):
    offset: float  # How far it is to the left of the lane's middle.
    change: float  # How much the offset is to change in this step, if no transition is under way.
    most: float  # The share of its speed that may go sideways. A slow entity takes longer, as it cannot slide.


class LaneStep(NamedTuple):
    offset: float
    slip: float  # The angle from the lane's direction to that of the motion.
    overrun: float  # The distance that was left when the lanes ended, or 0.


@kernel
def step_on_lanes(road: Road, lanes: LaneFollowing, sideways: LateralMove, distance: float, dt: float) -> LaneStep:
    """Cover `distance` in 3D, which is negative in reverse. What goes sideways is lost along the lane."""
    offset = _next_offset(lanes.lateral, sideways, abs(distance), dt)
    aside = offset - sideways.offset
    along = math.sqrt(max(distance * distance - aside * aside, 0.0))
    direction = math.copysign(1.0, distance) * lanes.facing
    stretch = 1.0
    if offset != 0:
        stretch = _stretch(road, lanes.route[0], lanes.s + direction * along / 2, (sideways.offset + offset) / 2)
    overrun = step_along(road, lanes, direction * along / stretch)
    swerving = lanes.lateral.progress < 1 or sideways.change != 0
    slip = math.atan2(direction * aside, along) if swerving else 0.0
    return LaneStep(offset, slip, overrun)


@kernel
def _next_offset(lateral: LateralTransition, sideways: LateralMove, distance: float, dt: float) -> float:
    most = sideways.most * distance
    if lateral.progress >= 1:
        return sideways.offset + clip(sideways.change, -most, most)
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
def step_along(road: Road, lanes: LaneFollowing, distance: float) -> float:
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
        drop_lanes(lanes, 1)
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
def pose_on_route(road: Road, lanes: LaneFollowing, offset: float, yaw: float) -> Pose:
    """`yaw` counts from the way that the entity faces along its lane."""
    return pose_on_lane(road, lanes.route[0], lanes.s, offset, yaw if lanes.facing > 0 else yaw + math.pi)


@kernel
def pose_ahead(road: Road, entity: Entity, distance: float) -> Pose:
    """Return the pose after `distance` straight on over the ground."""
    level = distance * math.cos(entity.pitch)
    x = entity.x + level * math.cos(entity.heading)
    y = entity.y + level * math.sin(entity.heading)
    return pose_on_ground(road.surface, x, y, entity.z, entity.heading)


@kernel
def accelerate(entity: Entity, speed: float, dt: float) -> float:
    """Bring the entity evenly to this speed, and return the distance that it covers meanwhile."""
    distance = (entity.speed + speed) / 2 * dt
    entity.acceleration = (speed - entity.speed) / dt
    entity.speed = speed
    if distance == 0:
        entity.acceleration_y = 0.0
        entity.acceleration_z = 0.0
    return distance


@kernel
def drive_on_lanes(road: Road, entity: Entity, control: Control, lateral_speed: float, dt: float) -> None:
    """Move a driver's entity along its route, at the speed that the driver has chosen.

    A lateral transition that is under way takes the place of `lateral_speed`.
    """
    distance = accelerate(entity, control.next_speed, dt)
    if distance == 0 or control.route[0] < 0:  # It keeps the very pose that it was given.
        entity.acceleration_y = 0.0
        entity.acceleration_z = 0.0
        return
    offset = offset_at(control.lateral, control.lateral.progress)[0]
    step = step_on_lanes(road, control, LateralMove(offset, lateral_speed * dt, _MOST_SIDEWAYS), distance, dt)
    if step.overrun != 0:
        entity.speed = 0.0
    turn_to(entity, pose_on_route(road, control, step.offset, step.slip), dt)
    if control.lateral.progress < 1:
        rematch(road, entity, control.route)
    elif lateral_speed != 0:
        control.lateral.start = step.offset
        control.lateral.end = step.offset
        rematch(road, entity, control.route)
    else:
        entity.lane, entity.s, entity.offset = as_matched(road, Match(control.route[0], control.s, step.offset))


@kernel
def drive_straight(road: Road, entity: Entity, control: Control, dt: float) -> None:
    """Move a driver's entity straight ahead over the ground, at the speed that the driver has chosen."""
    distance = accelerate(entity, control.next_speed, dt)
    if distance != 0:
        turn_to(entity, pose_ahead(road, entity, distance), dt)
        rematch(road, entity, control.route)


@kernel
def turn_to(entity: Entity, pose: Pose, dt: float) -> None:
    """Set the pose, and the sideways and vertical acceleration that its turning implies."""
    entity.acceleration_y = entity.speed * wrap(pose.heading - entity.heading) / dt
    entity.acceleration_z = entity.speed * (entity.pitch - pose.pitch) / dt
    set_pose(entity, pose)


@kernel
def count_stillness(entity: Entity, step: int) -> None:
    if entity.present and abs(entity.speed) < _STILL:
        entity.still_for += step
    else:
        entity.still_for = 0
