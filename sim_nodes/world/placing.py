"""Giving an entity a pose that its own driver did not choose, and keeping its match and its route in step."""

import math

from sim_nodes.core.jit import kernel
from sim_nodes.core.phases import phase
from sim_nodes.core.tables import Table
from sim_nodes.geometry.vectors import vector
from sim_nodes.road.lanes import Pose, Road, centre_at
from sim_nodes.road.matching import Match, as_matched
from sim_nodes.vehicle import motion as motions
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.entities import WALKING, Control, Entity, rematch, set_pose
from sim_nodes.world.motion import count_stillness, pose_ahead, pose_on_route, step_along, turn_to
from sim_nodes.world.routes import fill_straight_on, move_up, offset_at
from sim_nodes.world.trajectory.follower import TrajectorySample


@kernel
def place(road: Road, entities: Table[Entity], controls: Table[Control], n: int, pose: Pose, match: Match) -> None:
    entity = entities[n]
    set_pose(entity, pose)
    entity.present = 1
    entity.lane, entity.s, entity.offset = match
    if match.lane < 0:
        rematch(road, entity, controls[n].route)
    join_lane(road, entities, controls, n, Match(entity.lane, entity.s, entity.offset))


@kernel
def join_lane(road: Road, entities: Table[Entity], controls: Table[Control], n: int, match: Match) -> None:
    """Make the entity's driver follow the lanes from `match`."""
    entity = entities[n]
    control = controls[n]
    move_up(control, match.lane)
    control.s = match.s
    control.lateral.start = match.offset
    control.lateral.end = match.offset
    control.lateral.progress = 1.0
    if match.lane >= 0:
        centre = centre_at(road, match.lane, match.s)
        alignment = centre.dx * math.cos(entity.heading) + centre.dy * math.sin(entity.heading)
        control.facing = -1.0 if alignment < -0.1 else 1.0


@kernel
def slide(road: Road, entities: Table[Entity], controls: Table[Control], n: int, ahead: float) -> None:
    """Move the entity at once along its route, or else straight ahead. Any sideways move goes on from there."""
    entity = entities[n]
    control = controls[n]
    if control.route[0] < 0 or control.mode == WALKING:
        set_pose(entity, pose_ahead(road, entity, ahead))
        rematch(road, entity, control.route)
        return
    fill_straight_on(road, control)
    step_along(road, control, control.facing * ahead)
    offset = offset_at(control.lateral, control.lateral.progress)[0]
    set_pose(entity, pose_on_route(road, control, offset, 0.0))
    entity.lane, entity.s, entity.offset = as_matched(road, Match(control.route[0], control.s, offset))


@kernel
def put_on_trajectory(
    road: Road, entities: Table[Entity], controls: Table[Control], n: int, samples: Table[TrajectorySample], dt: float
) -> None:
    """Put the entity where its trajectory has it."""
    entity = entities[n]
    at = samples[0]
    entity.speed = at.speed
    entity.acceleration = at.acceleration
    turn_to(entity, Pose(at.x, at.y, at.z, at.roll, at.pitch, at.heading), dt)
    rematch(road, entity, controls[n].route)


@kernel
def put_control(controls: Table[Control], n: int, control: Table[Control]) -> None:
    """numpy would copy the row column by column."""
    controls[n] = control[0]


@phase
def follow_ego(
    road: Road,
    entities: Table[Entity],
    controls: Table[Control],
    n: int,
    motion: Table[Motion],
    planned: bool,
    placed: bool,
) -> None:
    """Take over the motion of the ego's model. It is `planned` if the built-in driver has kept the ego's route."""
    ego = entities[n]
    control = controls[n]
    first = motion[0]
    last = motion[len(motion) - 1]
    jumped = not placed and math.hypot(first.position[0] - ego.x, first.position[1] - ego.y) > 1e-6
    moved = (last.position[0], last.position[1]) != (ego.x, ego.y)
    set_pose(ego, motions.pose_of(last))
    ego.speed, ego.speed_y, ego.speed_z = vector(last.velocity)
    ego.acceleration, ego.acceleration_y, ego.acceleration_z = motions.mean_acceleration(motion)
    count_stillness(ego, last.time - first.time)
    if jumped:
        ego.lane = -1
        control.lateral.progress = 1.0
    if moved:  # Otherwise a lane position that it was given would lose its last digits.
        rematch(road, ego, control.route)
    if not planned and len(motion) > 1:  # Nobody knows where an outside driver will go.
        join_lane(road, entities, controls, n, Match(ego.lane, ego.s, ego.offset))
