"""Giving an entity a pose that its own driver did not choose, and keeping its match and its plan in step."""

import math

from sim_nodes.core.compiled import Array, kernel
from sim_nodes.geometry.vectors import vector
from sim_nodes.road.lanes import Pose, Road, centre_at, pose_on_lane
from sim_nodes.road.matching import Match
from sim_nodes.traffic import movement
from sim_nodes.traffic.entities import rematch, set_pose
from sim_nodes.traffic.routes import fill_straight_on, move_up, offset_at
from sim_nodes.vehicle import motion as motions


@kernel
def place(road: Road, entities: Array, plans: Array, n: int, pose: Pose, match: Match) -> None:
    entity = entities[n]
    set_pose(entity, pose)
    entity.present, (entity.lane, entity.s, entity.offset) = 1, match
    if match.lane < 0:
        rematch(road, entity, plans[n].route)
    track(road, entities, plans, n, Match(entity.lane, entity.s, entity.offset))


@kernel
def track(road: Road, entities: Array, plans: Array, n: int, match: Match) -> None:
    """Make the entity's driver follow the lanes from `match`."""
    entity, plan = entities[n], plans[n]
    move_up(plan, match.lane)
    plan.s, plan.shift.start, plan.shift.end, plan.shift.progress = match.s, match.offset, match.offset, 1.0
    if match.lane >= 0:
        c = centre_at(road, match.lane, match.s)
        plan.facing = -1.0 if c.dx * math.cos(entity.heading) + c.dy * math.sin(entity.heading) < -0.1 else 1.0


@kernel
def slide(road: Road, entities: Array, plans: Array, n: int, ahead: float) -> None:
    """Move the entity at once along its route. Any sideways move goes on from there."""
    entity = entities[n]
    plan = plans[n]
    fill_straight_on(road, plan)
    movement.step_along(road, plan, plan.facing * ahead)
    offset = offset_at(plan.shift, plan.shift.progress)[0]
    set_pose(entity, pose_on_lane(road, plan.route[0], plan.s, offset, 0.0 if plan.facing > 0 else math.pi))
    entity.lane, entity.s, entity.offset = plan.route[0], plan.s, offset


@kernel
def carry(road: Road, entities: Array, plans: Array, n: int, samples: Array, dt: float) -> None:
    """Put the entity where its trajectory has it."""
    entity, at = entities[n], samples[0]
    entity.speed, entity.acceleration = at.speed, at.acceleration
    movement.turn_to(entity, Pose(at.x, at.y, at.z, at.roll, at.pitch, at.heading), dt)
    rematch(road, entity, plans[n].route)


@kernel
def follow_ego(road: Road, entities: Array, plans: Array, motion: Array, how: tuple[bool, bool]) -> None:
    planned, placed = how
    ego, plan, first, last = entities[0], plans[0], motion[0], motion[len(motion) - 1]
    jumped = not placed and math.hypot(first.position[0] - ego.x, first.position[1] - ego.y) > 1e-6
    moved = (last.position[0], last.position[1]) != (ego.x, ego.y)
    set_pose(ego, motions.pose_of(last))
    ego.speed, ego.speed_y, ego.speed_z = last.velocity[0], last.velocity[1], last.velocity[2]
    ego.acceleration, ego.acceleration_y, ego.acceleration_z = vector(last.acceleration)
    movement.count_stillness(ego, last.time - first.time)
    if jumped:
        ego.lane, plan.shift.progress = -1, 1.0
    if moved:  # or else a lane position that it was given would lose its last digits
        rematch(road, ego, plan.route)
    if not planned and len(motion) > 1:  # nobody knows where an outside driver will go
        track(road, entities, plans, 0, Match(ego.lane, ego.s, ego.offset))
