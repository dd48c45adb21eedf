"""A small OpenDRIVE street for the mesh and the sensors.

It runs 200 m east and climbs at 5 %. It has a lane each way, a dashed line between them, and a pavement 0.15 m high on
the right. A building stands on the left, and a sign hangs over the right lane.
"""

import math

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from support.scenarios import car, obstacle, pedestrian, speed, teleport, world, write

GRADE = 0.05
# These are the centre and the size of each entity's box.
BOXES = {
    "car": ((1.225, 0, 0.71), (4.508, 1.61, 1.42)),
    "wall": ((0, 0, 1.5), (1, 3, 3)),
    "crate": ((0, 0, 0.5), (1, 1, 1)),
    "behind": ((0, 0, 0.9), (0.5, 0.5, 1.8)),
}
_LANE = '<lane id="{}" type="{}"><width sOffset="0" a="{}" b="0" c="0" d="0"/>{}</lane>'
_TEXT = f"""<?xml version="1.0"?>
<OpenDRIVE><header revMajor="1" revMinor="6"/>
<road id="1" length="200" junction="-1">
  <planView><geometry s="0" x="0" y="0" hdg="0" length="200"><line/></geometry></planView>
  <elevationProfile><elevation s="0" a="0" b="{GRADE}" c="0" d="0"/></elevationProfile>
  <lanes><laneSection s="0">
    <left>{_LANE.format(1, "driving", 4, "")}</left>
    <center><lane id="0" type="none"><roadMark sOffset="0" type="broken" width="0.2">
      <type name="dashes" width="0.2"><line length="4" space="6" tOffset="0" sOffset="0"/></type>
    </roadMark></lane></center>
    <right>
      {_LANE.format(-1, "driving", 4, "")}
      {_LANE.format(-2, "sidewalk", 2, '<height sOffset="0" inner="0.15" outer="0.15"/>')}
    </right>
  </laneSection></lanes>
  <objects>
    <object id="1" type="building" s="60" t="12" zOffset="0" hdg="0" length="20" width="8" height="10"/>
    <object id="2" type="gantry" s="70" t="-2" zOffset="5" hdg="0" length="0.3" width="4" height="2"/>
  </objects>
</road></OpenDRIVE>
"""


def street(folder):
    (folder / "street.xodr").write_text(_TEXT)
    return folder / "street.xodr"


def street_scenario(folder):
    """Return a run's settings. The ego stands at x = 20, behind a car, a crate and a wall that hides a pedestrian."""
    entities = {
        "ego": (car(isEgo="true"), teleport(world(20, -2, z=1))),
        "car": (car(), teleport(world(45, 2, z=2.25, h=math.pi)), speed(5)),
        "wall": (obstacle(1, 3, 3), teleport(world(35, -2.5, z=1.75))),
        "hidden": (pedestrian(), teleport(world(40, -2.5, z=2)), speed(0)),
        "crate": (obstacle(), teleport(world(28, 2, z=1.4, h=0.6))),
        "behind": (pedestrian(), teleport(world(8, -2, z=0.4)), speed(0)),
    }
    return {"scenario": str(write(folder, entities, map=street(folder))), "dialect": "tier4"}


def distance_to_mesh(mesh, points):
    """Return each point's distance to the nearest of the triangles about it."""
    triangles = mesh.vertices[mesh.faces()]
    near = KDTree(triangles.mean(axis=1)).query(points, 16)[1]
    repeated = np.repeat(points, 16, axis=0)
    gaps = trimesh.triangles.closest_point(triangles[near.ravel()], repeated) - repeated
    return np.linalg.norm(gaps, axis=1).reshape(-1, 16).min(axis=1)


def distance_to_box(points, pose, centre, size):
    """Return the distance to the sides of a box. `pose` is x, y, z, roll, pitch and heading."""
    local = Rotation.from_euler("xyz", pose[3:]).inv().apply(points - pose[:3]) - centre
    return np.abs(np.max(np.abs(local) - np.divide(size, 2), axis=1))
