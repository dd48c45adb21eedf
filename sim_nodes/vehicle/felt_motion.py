"""The ego's motion as its sensors feel it, with every change of velocity and attitude but a teleport's.

A scenario may set the ego's speed between two ticks. The motion shows that as a jump, so that no measure blames the
driver for it. An accelerometer feels it all the same.
"""

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table, copy_table, new_table
from sim_nodes.geometry.rotations import quaternion, rotate
from sim_nodes.geometry.vectors import vector
from sim_nodes.vehicle.motion import SPEED_STEP, Motion, move_to, pose_of


class FeltMotion:
    """It is to be given every tick's motion, in order."""

    def __init__(self) -> None:
        self._last = new_table(Motion, 1)

    def __call__(self, motion: Table[Motion]) -> Table[Motion]:
        """Return the motion, with a step in speed at its start moved into its first sub-step."""
        if motion["jump"].item(0):
            motion = copy_table(motion)
            _bridge(copy_table(self._last[-1:]), motion)
        self._last = motion
        return motion


class MeanAcceleration:
    """The mean since it was last taken, so that the values that are published add up to the change of velocity."""

    def __init__(self) -> None:
        self._felt = FeltMotion()
        self._changes = np.zeros(7)  # These are of the velocity, the angular velocity and the time.

    def add(self, motion: Table[Motion]) -> None:
        _add_changes(self._felt(motion), self._changes)

    def take(self, state: Table[Motion]) -> Table[Motion]:
        """Return a copy of one row of motion, with the means as its two accelerations."""
        state = copy_table(state)
        _take_means(state, self._changes)
        return state


@kernel
def _bridge(last: Table[Motion], motion: Table[Motion]) -> None:
    if motion[0].jump != SPEED_STEP:
        return
    time = motion[0].time
    motion[0] = last[0]
    motion[0].time = time
    motion[0].jump = 0
    for n in range(1, min(len(motion), 3)):  # The second sub-step's angular acceleration changes too.
        row = motion[n]
        velocity = rotate(quaternion(row.orientation), vector(row.velocity))
        move_to(row, motion[n - 1], (row.time - motion[n - 1].time) / SECOND, pose_of(row), velocity)


@kernel
def _add_changes(motion: Table[Motion], changes: Array) -> None:
    for n in range(1, len(motion)):
        dt = (motion[n].time - motion[n - 1].time) / SECOND
        for axis in range(3):
            changes[axis] += dt * motion[n].acceleration[axis]
            changes[3 + axis] += dt * motion[n].angular_acceleration[axis]
        changes[6] += dt


@kernel
def _take_means(state: Table[Motion], changes: Array) -> None:
    seconds = changes[6]
    if seconds > 0:
        for axis in range(3):
            state[0].acceleration[axis] = changes[axis] / seconds
            state[0].angular_acceleration[axis] = changes[3 + axis] / seconds
    for n in range(len(changes)):
        changes[n] = 0.0
