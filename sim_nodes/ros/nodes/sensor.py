"""The node of each optional sensor, such as `gnss`, `lidar` or a plug-in: frames in, the sensor's topics out.

It is handed a run's first frame, and answers each frame with the time of the next that it needs. It answers before it
publishes, so the run goes on while it casts rays. In lockstep it publishes first, so that a stack has the data when
the clock reaches it.
"""

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.transport import serve
from sim_nodes.sensors.plugin import Sensor
from sim_nodes.simulation.publishers.sensors import SensorPublisher
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.sensors import ScanFiles, new_scheduler


def run(node: SimNode) -> None:
    if node.name not in node.settings.plugins.of(Sensor):
        raise InvalidSettingError(f"there is no node or sensor '{node.name}'; a plug-in's node needs `plugins`")
    sensors = _Sensors(node)
    serve(node, [node.name], sensors.measure, sensors.publish)


class _Sensors:
    def __init__(self, node: SimNode) -> None:
        settings = node.settings
        self._map = load_map(settings.run.map)
        scheduler = new_scheduler(self._map, settings, [node.name])
        assert scheduler
        self._scheduler = scheduler
        self._publisher = SensorPublisher(node, scheduler.sensors)
        self._files = ScanFiles(settings) if settings.lidar.lidar_folder else None
        self._is_locked = settings.stack.lockstep
        self._measured: Frame | None = None

    def measure(self, frame: Frame) -> int:
        self._measured = frame._replace(samples=self._scheduler(frame.view(self._map), frame.sensor_changes))
        if self._is_locked:
            self.publish()
        return self._scheduler.due

    def publish(self, *_: object) -> None:
        frame = self._measured
        self._measured = None
        if frame:
            self._publisher(frame.samples)
            if self._files:
                self._files(frame)
