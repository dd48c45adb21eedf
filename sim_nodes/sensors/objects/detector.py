"""The other entities as a perception stack would list them: in range and in sight, late, misplaced or missed."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import Periodic, to_ns
from sim_nodes.core.jit import Row, kernel, table
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array, copy_table
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import plus, store, vector
from sim_nodes.road.lanes import Pose, Road, pose_on_ground, pose_on_lane
from sim_nodes.sensors.delay_line import DelayLine
from sim_nodes.sensors.objects.settings import PerceptionSettings
from sim_nodes.world.entities import Scene, box_of, follows_route, pose_of

PATH_STEP, PATH_LENGTH = 0.5, 21  # s between the poses of a predicted path, and how many: 10 s, as in Autoware

OBJECT = table(
    entity="i8",
    category="i8",
    pose=("f8", 7),  # of the middle of its box: position, then quaternion
    size=("f8", 3),
    twist=("f8", 6),  # this and the next in its own axes
    acceleration=("f8", 6),
    path=("f8", (PATH_LENGTH, 7)),
)


class Sighting(NamedTuple):
    time: int  # of the measurement
    names: tuple[str, ...]  # of all entities
    objects: Array
    entities: Array | None = None  # These are given if some could be hidden from the ego.
    noise: float = 0.0  # This is the standard deviation of the positions, in m.


class ObjectSensor:
    def __init__(self, settings: PerceptionSettings, road: Road, seed: int) -> None:
        self.settings = settings  # A scenario may replace them between two lists.
        self._road = road
        self._seed = seed
        self._timer = Periodic(settings.object_rate)
        self._true = DelayLine[Sighting]()
        self._detected = DelayLine[Sighting]()

    def __call__(self, scene: Scene, names: tuple[str, ...], has_ego: bool) -> tuple[list[Sighting], list[Sighting]]:
        """Return the true lists and the detected ones that are due now. Without an ego, range is no limit."""
        if self._timer.due(scene.time):
            s = self.settings
            hiding = scene.entities if has_ego and not s.clairvoyant else None
            true = Sighting(scene.time, names, self._in_range(scene, has_ego), hiding)
            detected = true._replace(objects=self._spoilt(true), noise=s.detection_noise)
            self._true.put(true, scene.time + to_ns(s.ground_truth_delay))
            self._detected.put(detected, scene.time + to_ns(s.detection_delay))
        return self._true.take(scene.time), self._detected.take(scene.time)

    def _in_range(self, scene: Scene, has_ego: bool) -> Array:
        e = scene.entities
        listed = e["present"] != 0
        if has_ego:
            listed &= np.hypot(e["x"] - e["x"][0], e["y"] - e["y"][0]) <= self.settings.detection_range
            listed[0] = False
        objects = np.zeros(np.count_nonzero(listed), OBJECT)
        objects["entity"] = np.flatnonzero(listed)
        _describe(self._road, scene, objects, self.settings.perception == "predicted")
        return objects

    def _spoilt(self, true: Sighting) -> Array:
        s = self.settings
        if not (s.detection_noise or s.detection_dropout):
            return true.objects
        # A draw for every entity, so that one going out of range changes nothing for the others.
        random = np.random.default_rng([stream_seed(self._seed, f"objects/{s.detection_seed}"), true.time])
        rows = true.objects["entity"]
        errors = s.detection_noise * random.normal(size=(len(true.names), 2))[rows]
        seen = random.random(len(true.names))[rows] >= s.detection_dropout
        objects = copy_table(true.objects)
        objects["pose"][:, :2] += errors
        objects["path"][:, :, :2] += errors[:, None]
        return objects[seen]


@kernel
def _describe(road: Road, scene: Scene, objects: Array, with_paths: bool) -> None:
    for n in range(len(objects)):
        out = objects[n]
        e = scene.entities[out.entity]
        box, yaw_rate = box_of(e), e.acceleration_y / e.speed if e.speed != 0 else 0.0
        out.category = e.category
        store(out.pose, box.centre + box.orientation)
        store(out.size, vector(e.box_size))
        sideways = e.speed_y + yaw_rate * e.box_centre[0]
        store(out.twist, (e.speed - yaw_rate * e.box_centre[1], sideways, e.speed_z, 0.0, 0.0, yaw_rate))
        store(out.acceleration, (e.acceleration, e.acceleration_y, e.acceleration_z))
        for k in range(PATH_LENGTH if with_paths else 0):
            pose = _ahead(road, e, scene.controls[out.entity], e.speed * k * PATH_STEP)
            turned = from_euler(pose.roll, pose.pitch, pose.heading)
            store(out.path[k], plus((pose.x, pose.y, pose.z), rotate(turned, vector(e.box_centre)), 1.0) + turned)


@kernel
def _ahead(road: Road, e: Row, control: Row, distance: float) -> Pose:
    """Return where the entity is after `distance`: along the lanes that it means to take, then straight on."""
    pose = pose_of(e)
    if distance > 0 and follows_route(control) and control.route[0] >= 0 and control.facing > 0:
        s, n = control.s + distance, 0
        while s > road.lanes[control.route[n]].length and n + 1 < len(control.route) and control.route[n + 1] >= 0:
            s, n = s - road.lanes[control.route[n]].length, n + 1
        distance = max(s - road.lanes[control.route[n]].length, 0.0)
        pose = pose_on_lane(road, control.route[n], s - distance, control.lateral.end, 0.0)
    if distance == 0:
        return pose
    x, y = pose.x + distance * np.cos(pose.heading), pose.y + distance * np.sin(pose.heading)
    return pose_on_ground(road.surface, x, y, pose.z, pose.heading)
