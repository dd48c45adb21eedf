"""The base of every sensor that `sensors` can switch on: our GNSS, LiDAR and camera, and a user's."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.clock import to_ns
from sim_nodes.core.plugins import ROS_NAME, Plugin
from sim_nodes.core.seeds import stream_seed
from sim_nodes.core.tables import Array
from sim_nodes.messages.topics import Topic
from sim_nodes.messages.views import BASE_FRAME
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.raycast_scene import Viewpoint, boxes_around, fan_of, raycast_scene
from sim_nodes.sensors.settings import MAIN, MOUNTING, SensorSettings, with_common_settings
from sim_nodes.world.view import WorldView

Message = Mapping[str, Any] | bytes


class Target(NamedTuple):
    """Another entity as a sensor sees it, in the sensor's axes: x forward, y left and z up."""

    name: str
    position: Array  # It is the middle of the entity's box, in m.
    velocity: Array  # It is the entity's less the sensor's, in m/s.
    size: Array  # It is the box's length, width and height, in m.


class Link(NamedTuple):
    """A static transform. `pose` is x, y, z, roll, pitch and yaw."""

    parent: str
    child: str
    pose: Sequence[float]


class Deferred(functools.partial[Any]):
    """A reading that is only worked out if somebody asks for it. Doing so must change no state."""


class Measurement(NamedTuple):
    time: int  # It is the stamp, in ns.
    due: int  # It is when the reading is to be published.
    reading: Any


class Sensor(Plugin):
    """A sensor on the ego. It reads the world, and changes nothing in it.

    A subclass has a `name` and `topics`, and writes `measure` and `message`. It keeps its state in attributes.
    """

    kind = "sensor"
    name_pattern = ROS_NAME
    built_in = ("sim_nodes.sensors.gnss.sensor", "sim_nodes.sensors.lidar.sensor", "sim_nodes.sensors.camera.sensor")
    topics: ClassVar[Sequence[Topic]] = ()

    def __init_subclass__(cls) -> None:
        """Give a sensor the settings that all have, unless it has declared them all."""
        super().__init_subclass__()
        if "name" in vars(cls) and not issubclass(cls.Settings, SensorSettings):
            cls.Settings = with_common_settings(cls.name, cls.Settings)

    def __init__(
        self, settings: Any, road_map: RoadMap, seed: int, device: str = MAIN, profile: str = "default"
    ) -> None:
        self.settings = settings
        self.profile = profile
        self.map = road_map
        self.device = device  # It is the name of an extra device, and empty for the main one.
        self.seed = stream_seed(seed, self.name if device == MAIN else f"{self.name}/{device}")
        self.random = np.random.default_rng(self.seed)
        self.start()

    def start(self) -> None:
        """Set up the sensor's state, as a run begins."""

    def measure(self, world: WorldView) -> Any:
        """Return a reading of any type, or None for none. It is called at the sensor's rate while there is an ego."""
        raise NotImplementedError(f"{type(self).__name__} has no method `measure`")

    def message(self, topic: str, reading: Any) -> Message | None:
        """Return a reading's message on one of `topics`, as its fields by name, or None to send nothing.

        It is only called while somebody listens, so it must change no state. A `header` that it leaves out is filled.
        """
        raise NotImplementedError(f"{type(self).__name__} has no method `message`")

    # These help to measure.

    @property
    def frame_id(self) -> str:
        """The frame of its messages."""
        return self.settings.frames(self.device)[f"{self.name}_frame"]

    @property
    def mount(self) -> tuple[float, ...]:
        """The sensor's x, y, z, roll, pitch and yaw in `base_link`."""
        return tuple(getattr(self.settings, f"{self.name}_{axis}", 0.0) for axis in MOUNTING)

    def targets(self, world: WorldView) -> list[Target]:
        """Return every entity but the ego, whether or not it is hidden."""
        base = Viewpoint.of_entity(world.table, world.ego_row)
        mount = Viewpoint.at(self.mount)
        view = base.then(mount)
        spin = np.zeros(3) if world.motion is None else world.motion["angular_velocity"][-1]
        own_velocity = world.velocity(world.names[world.ego_row]) + base.matrix @ np.cross(spin, mount.position)
        targets = []
        for box in boxes_around(view, world.table, world.ego_row, np.inf):
            name = world.names[box["entity"]]
            velocity = (world.velocity(name) - own_velocity) @ view.matrix
            targets.append(Target(name, box["centre"].copy(), velocity, 2 * box["half"]))
        return targets

    def cast_rays(self, world: WorldView, azimuths: ArrayLike, elevations: ArrayLike, reach: float) -> Array:
        """Return the distance to the road, a map's object or an entity, or infinity if none is within `reach`.

        The angles are in rad, to the left and up. Each azimuth gives a row, and each elevation a column.
        """
        azimuths = np.atleast_1d(np.asarray(azimuths, float))
        fan = fan_of(azimuths, np.atleast_1d(np.asarray(elevations, float)))
        view = Viewpoint.of_entity(world.table, world.ego_row).then(Viewpoint.at(self.mount))
        boxes = boxes_around(view, world.table, world.ego_row, reach)
        return raycast_scene(self.map).cast(fan, view, boxes, reach).distance.reshape(len(azimuths), -1).astype(float)

    # The rest is for sensors that the defaults do not suit.

    def links(self) -> list[Link]:
        return [Link(BASE_FRAME, self.frame_id, self.mount)]

    def topics_in(self, profile: str) -> Sequence[Topic]:
        return self.topics

    def prepare(self) -> None:
        """Do now what would hold up the first message."""

    def next_measurement(self, time: int) -> int:
        """Return the time after this one at which to measure. Both are in ns."""
        period = to_ns(1 / getattr(self.settings, f"{self.name}_rate"))
        return (time // period + 1) * period

    def measurements(self, world: WorldView) -> list[Measurement]:
        reading = self.measure(world)
        if reading is None:
            return []
        delay = to_ns(getattr(self.settings, f"{self.name}_delay", 0.0))
        return [Measurement(world.time_ns, world.time_ns + delay, reading)]
