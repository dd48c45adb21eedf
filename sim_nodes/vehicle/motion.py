"""The ego's motion through one tick: the one record that odometry, transforms and sensors all read.

Row 0 is the tick's start and each later row the end of a sub-step. Pose and velocity hold at the row's time. The
other three are means over the sub-step before it, taken from the changes of pose and velocity, so that they
integrate back to them whatever the model did: a gear that stops the car dead shows as the jolt that it is.
"""

import math
from typing import Annotated, Any, NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.rotations import from_euler, halfway, inverse, quaternion, rotate, tilt_on_slope, turn_between
from sim_nodes.geometry.vectors import Vector, cross, plus, scaled, store, vector, wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.road.surface import Ground, Surface, ground_at
from sim_nodes.vehicle.commands import Command, Placement
from sim_nodes.vehicle.ports import Port


class Motion(Row):
    """The ego's pose and its derivatives at one time. Velocities and accelerations are in body axes."""

    time: int  # ns
    jump: int  # This is 1 if the ego was put here, and did not drive here.
    position: Annotated[Array, "f8", 3]  # This is the position of base_link in the map frame.
    euler: Annotated[Array, "f8", 3]
    orientation: Annotated[Array, "f8", 4]
    velocity: Annotated[Array, "f8", 3]
    acceleration: Annotated[Array, "f8", 3]  # This is inertial, without gravity.
    angular_velocity: Annotated[Array, "f8", 3]
    angular_acceleration: Annotated[Array, "f8", 3]


class ModelInput(NamedTuple):
    """All that a vehicle model needs for one tick. Models keep nothing between ticks."""

    state: Any  # This is what the model returned last, or None at first.
    last: Table[Motion]  # This holds the last row of motion, or no row at first.
    placement: Placement | None  # It takes effect at `start`.
    command: Command
    start: int
    end: int
    substeps: int
    ports: tuple[Port, ...] = ()  # These forces from outside reach only the plants.
    friction: float = 1.0  # This is the road-wide factor on the tyres' friction. It too reaches only the plants.


class ModelOutput(NamedTuple):
    state: Any
    motion: Table[Motion]
    steering: float
    books: Any  # These are the tick's `Books`, or None for a model that has none.
    ports: tuple[Port, ...] = ()  # A node added these from its topic.


class Frame(NamedTuple):
    """The horizontal parts of the body's x and y axes, and the heading's rate per unit yaw rate."""

    ahead: tuple[float, float]
    left: tuple[float, float]
    turn: float


def begin_motion(surface: Surface, given: ModelInput) -> Table[Motion]:
    """Return the tick's rows, of which the first is filled in."""
    motion = new_table(Motion, given.substeps + 1)
    if given.placement is None:
        motion[:1] = given.last
    else:
        _place(surface, motion, given.placement)
    spread_times(motion, given.start, given.end)
    return motion


@kernel
def frame_on(slope_x: float, slope_y: float, heading: float) -> Frame:
    """Return the frame of a body that lies on a plane of this gradient."""
    c, s = math.cos(heading), math.sin(heading)
    rise = slope_x * c + slope_y * s
    up = scaled((-slope_x, -slope_y, 1.0), 1 / math.sqrt(1 + slope_x**2 + slope_y**2))
    ahead = scaled((c, s, rise), 1 / math.sqrt(1 + rise**2))
    left = cross(up, ahead)
    return Frame((ahead[0], ahead[1]), (left[0], left[1]), up[2] * (1 + rise**2))


@kernel
def pose_rates(frame: Frame, twist: Vector) -> Vector:
    """Return the rates of x, y and heading for a twist in the tangent plane."""
    vx, vy, yaw_rate = twist
    return frame.ahead[0] * vx + frame.left[0] * vy, frame.ahead[1] * vx + frame.left[1] * vy, frame.turn * yaw_rate


@kernel
def move_on_ground(
    row: Motion, before: Motion, h: float, ground: Ground, at: Vector, rate: tuple[float, float]
) -> None:
    """Fill `row` for a body on the ground at (x, y, heading), whose x and y change at `rate`."""
    x, y, heading = at
    dx, dy = rate
    roll, pitch = tilt_on_slope(ground.x, ground.y, heading)
    velocity = (dx, dy, ground.x * dx + ground.y * dy)
    move_to(row, before, h, Pose(x, y, ground.z, roll, pitch, heading), velocity)


@kernel
def move_to(row: Motion, before: Motion, h: float, pose: Pose, velocity: Vector) -> None:
    """Fill `row`, `h` seconds after `before`, from a pose and a velocity in the map frame."""
    _set_pose(row, pose)
    old = quaternion(before.orientation)
    new = quaternion(row.orientation)
    change = plus(velocity, rotate(old, vector(before.velocity)), -1.0)
    spin = scaled(turn_between(old, new), 1 / h)
    store(row.velocity, rotate(inverse(new), velocity))
    store(row.acceleration, rotate(inverse(halfway(old, new)), scaled(change, 1 / h)))
    store(row.angular_velocity, spin)
    if not before.jump:
        store(row.angular_acceleration, scaled(plus(spin, vector(before.angular_velocity), -1.0), 1 / h))


@kernel
def stand_still(row: Motion, before: Motion, h: float) -> None:
    move_to(row, before, h, pose_of(before), (0.0, 0.0, 0.0))


@kernel
def pose_of(row: Motion) -> Pose:
    return Pose(row.position[0], row.position[1], row.position[2], row.euler[0], row.euler[1], row.euler[2])


@kernel
def level_share(ground: Ground, heading: float) -> float:
    """Return the horizontal part of a unit step along the ground in the direction `heading`."""
    ahead = ground.x * math.cos(heading) + ground.y * math.sin(heading)
    return 1 / math.sqrt(1 + ahead * ahead)


@kernel
def _set_pose(row: Motion, pose: Pose) -> None:
    store(row.position, (pose.x, pose.y, pose.z))
    store(row.euler, (pose.roll, pose.pitch, wrap(pose.heading)))
    store(row.orientation, from_euler(pose.roll, pose.pitch, wrap(pose.heading)))


@kernel
def _place(surface: Surface, motion: Table[Motion], at: Placement) -> None:
    ground = ground_at(surface, at.x, at.y, at.z)
    roll, pitch = tilt_on_slope(ground.x, ground.y, at.heading)
    _set_pose(motion[0], Pose(at.x, at.y, ground.z, roll, pitch, at.heading))
    motion[0].velocity[0] = at.speed
    motion[0].jump = 1


@kernel
def spread_times(motion: Table[Motion], start: int, end: int) -> None:
    """Give the rows evenly spaced times from `start` to `end`."""
    for n in range(len(motion)):
        motion[n].time = start + (end - start) * n // max(len(motion) - 1, 1)
