"""Where an episode on a bare map may begin: anywhere on the lanes from which there is far to drive."""

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.lanes import Pose, pose_on_lane
from sim_nodes.road.road_map import RoadMap
from sim_nodes.world.routes import is_crossed
from sim_nodes.world.world import World

_FAR = 300.0  # Only places with this many metres to drive are used, or with half the most that the map has.
_MARGIN = 5.0  # An episode starts this many metres within its lane, if that is long enough.
_ROOM = 15.0  # Nobody is within this many metres, plus what they drive in the time below.
_ROOM_TIME = 3.0  # s
_TRIES = 200


class StartingPlaces:
    def __init__(self, road_map: RoadMap, reach: Array) -> None:
        """`reach` says how far the ego can drive from the start of each lane."""
        lengths = road_map.tables.lanes["length"]
        self._first = np.minimum(_MARGIN, lengths / 3)
        last = np.minimum(lengths - self._first, reach - min(_FAR, reach.max() / 2))
        self._spans = np.maximum(last - self._first, 0.0)
        outside_junctions = np.where([is_crossed(road_map, n) for n in range(len(lengths))], 0.0, self._spans)
        if outside_junctions.any():
            self._spans = outside_junctions

    def draw(self, world: World, random: np.random.Generator) -> Pose | None:
        """Return a pose with room around it, or None if the map is too small or too full to have one."""
        if not self._spans.any():
            return None
        others = np.delete(world.entities, world.ego)
        others = others[others["present"] != 0]
        room = _ROOM + _ROOM_TIME * np.abs(others["speed"])
        for lane in random.choice(len(self._spans), _TRIES, p=self._spans / self._spans.sum()).tolist():
            s = float(self._first[lane] + random.random() * self._spans[lane])
            pose = pose_on_lane(world.map.tables, lane, s, 0.0, 0.0)
            if (np.hypot(others["x"] - pose.x, others["y"] - pose.y) > room).all():
                return pose
        return None
