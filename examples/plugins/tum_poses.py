"""Writes the ego's true poses in the TUM format, which tools that score a localiser read.

sim-nodes run maps/hill_town --plugin tum_poses.py --param poses=truth.tum
"""

from scipy.spatial.transform import Rotation

from sim_nodes.plugins import WorldView, Writer


class TumPoses(Writer):
    """The ego's poses, a line for each tick"""

    name = "poses"
    header = "# The ego's true poses from sim_nodes: timestamp tx ty tz qx qy qz qw\n"
    suffix = ".tum"

    def text(self, world: WorldView) -> str:
        ego = world.ego
        orientation = Rotation.from_euler("xyz", (ego.roll, ego.pitch, ego.heading)).as_quat().tolist()
        return " ".join(map(repr, [world.time, ego.x, ego.y, ego.z, *orientation])) + "\n"
