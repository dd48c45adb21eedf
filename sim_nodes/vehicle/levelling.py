"""The ego's motion as it is seen with `consider_pose_by_road_slope` off: the same path, without roll or pitch."""

from sim_nodes.core.clock import SECOND
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Table, new_table
from sim_nodes.geometry.rotations import from_euler, inverse, quaternion, rotate
from sim_nodes.geometry.vectors import store, vector
from sim_nodes.road.lanes import Pose
from sim_nodes.vehicle.motion import Motion, move_to


def levelled(motion: Table[Motion], last: Table[Motion]) -> Table[Motion]:
    """Return the motion without roll or pitch. `last` holds the last row that this returned, if there is one."""
    level = new_table(Motion, len(motion))
    if not motion["jump"][0]:
        level[:1] = last
    _level(motion, level)
    return level


@kernel
def _level(motion: Table[Motion], level: Table[Motion]) -> None:
    for n in range(len(motion)):
        row = motion[n]
        out = level[n]
        out.time = row.time
        out.jump = row.jump
        x, y, z = vector(row.position)
        heading = row.euler[2]
        velocity = rotate(quaternion(row.orientation), vector(row.velocity))
        if n > 0:
            h = (row.time - level[n - 1].time) / SECOND
            move_to(out, level[n - 1], h, Pose(x, y, z, 0.0, 0.0, heading), velocity)
        elif row.jump:
            store(out.position, (x, y, z))
            store(out.euler, (0.0, 0.0, heading))
            store(out.orientation, from_euler(0.0, 0.0, heading))
            store(out.velocity, rotate(inverse(quaternion(out.orientation)), velocity))
