"""The LiDAR and the camera in a run. They change nothing in it, so they are no stages: they look at its frames."""

from collections.abc import Callable
from functools import cached_property

from sim_nodes.core.clock import SECOND, to_ns
from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.core.files import expanded
from sim_nodes.core.outputs import check_files
from sim_nodes.core.tables import Array, copy_table
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.camera.camera import Camera, CameraImages
from sim_nodes.sensors.delay_line import DelayLine
from sim_nodes.sensors.lidar.lidar import Lidar, LidarScan
from sim_nodes.simulation.records import Frame, SensorChanges
from sim_nodes.simulation.run import Observer
from sim_nodes.simulation.run_files import named_inputs, scan_outputs
from sim_nodes.simulation.settings import Settings
from sim_nodes.simulation.state import State
from sim_nodes.world.world import World


class Shutter:
    """Picks the frames that a sensor measures, and holds each back for the delay, which a scenario may change."""

    def __init__(self, rate: float, step: float, delay: Callable[[Frame], float] = lambda _: 0.0) -> None:
        self._period = to_ns(1 / rate)
        self._step = to_ns(step)
        self._delay = delay
        self._deadline = 0
        self._held = DelayLine[Frame]()

    def next_due(self, frame: Frame) -> int:
        """Return the next time at which a frame is taken or handed on. Ask before or after giving it this one."""
        times = [self._next_deadline(frame), self._held.next_due(frame.time)]
        if self._takes(frame):
            times.append(self._due(frame))
        return min(time for time in times if time is not None and time > frame.time)

    def __call__(self, frame: Frame) -> list[Frame]:
        """Return the frames to publish now."""
        if self._takes(frame):
            self._held.put(frame, self._due(frame))
        self._deadline = self._next_deadline(frame)
        return self._held.take(frame.time)

    def _takes(self, frame: Frame) -> bool:
        """Without an ego there is nothing to measure from."""
        return frame.time >= self._deadline and frame.ego is not None

    def _next_deadline(self, frame: Frame) -> int:
        return (frame.time // self._period + 1) * self._period

    def _due(self, frame: Frame) -> int:
        ticks = -(-to_ns(self._delay(frame)) // self._step)
        return frame.time + ticks * self._step


class Scanner:
    """The LiDAR in a run. Each scan has the settings that the scenario had given it by the time of its frame."""

    def __init__(self, road_map: RoadMap, settings: Settings) -> None:
        self._map = road_map
        self._settings = settings
        self._changes: SensorChanges = ()
        self._lidar = Lidar(road_map, settings.lidar, settings.run.seed)
        self.shutter = Shutter(settings.lidar.lidar_rate, settings.run.step, self._delay)

    def lidar(self, changes: SensorChanges) -> Lidar:
        if changes != self._changes:
            self._changes = changes
            self._lidar = Lidar(self._map, self._settings.lidar.updated(dict(changes)), self._settings.run.seed)
        return self._lidar

    def scan(self, frame: Frame) -> LidarScan:
        return self.lidar(frame.sensor_changes).scan(frame.time, frame.names, frame.entities)

    def _delay(self, frame: Frame) -> float:
        return self._settings.lidar.updated(dict(frame.sensor_changes)).lidar_delay


def save_scan(scan: LidarScan, time: int, settings: Settings) -> None:
    (output,) = scan_outputs(settings.lidar.lidar_folder, settings.run.scenario, settings.run.variant)
    folder = expanded(output.path)
    seconds, ns = divmod(time, SECOND)
    scan.save_to_disk(folder / f"{seconds:06d}.{ns:09d}.ply", settings.lidar.lidar_files == "semantic")


def scan_writers(road_map: RoadMap, settings: Settings) -> list[Observer]:
    """Return what writes the files of `lidar_folder` in a run without nodes."""
    run = settings.run
    if not settings.lidar.lidar_folder:
        return []
    check_files(scan_outputs(settings.lidar.lidar_folder, run.scenario, run.variant), named_inputs(run))
    scanner = Scanner(road_map, settings)

    def write(latest: Frame) -> None:
        for frame in scanner.shutter(latest):
            save_scan(scanner.scan(frame), frame.time, settings)

    return [write]


class Sights:
    """The part of `Simulation` that looks at the world when asked. Until then it costs nothing."""

    _state: State
    _map: RoadMap
    _settings: Settings
    _world: World

    def lidar(self) -> LidarScan:
        """Return a scan of the world as it is now."""
        return self._scanner.lidar(self._state.sensor_changes).scan(*self._moment())

    def camera(self) -> CameraImages:
        """Return the images of the world as it is now. Their flow is the motion since the last call."""
        return self._camera.shoot(*self._moment())

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self._map, self._settings)

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self._map, self._settings.camera)

    def _forget_sensors(self) -> None:
        for name in ("_scanner", "_camera"):
            vars(self).pop(name, None)

    def _moment(self) -> tuple[int, tuple[str, ...], Array]:
        if not self._world.ego_present:
            raise InvalidCommandError("no ego is in the world to carry the sensor; mark one, or name one with ego=")
        entities = copy_table(self._world.entities)
        if not self._settings.run.consider_pose_by_road_slope:
            entities["roll"] = entities["pitch"] = 0.0
        return self._world.time, self._world.names, entities
