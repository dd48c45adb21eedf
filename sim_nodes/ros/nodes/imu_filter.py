"""`imu_filter`: the ego's motion in, anti-aliased IMUs and wheel speed out. With `input_topic` it runs on its own."""

from sim_nodes.ros.nodes.container import Container
from sim_nodes.ros.nodes.imu_relay import relay
from sim_nodes.ros.nodes.transport import StageNode
from sim_nodes.simulation.publishers.imu import ImuPublisher
from sim_nodes.simulation.records import Tick
from sim_nodes.simulation.stages import ImuStage


class ImuFilterNode(StageNode):
    def __init__(self, name: str, container: Container) -> None:
        super().__init__(name, container)
        for warning in self.settings.warnings():
            self.log.warning(warning)

    def run(self) -> int:
        if self.link.input_topic:
            relay(self)
        return super().run()

    def reset(self) -> None:
        self._stage = ImuStage(self.settings)
        self._publisher = ImuPublisher(self)

    def process(self, record: Tick) -> Tick:
        return self._stage(record)

    def publish(self, record: Tick, result: Tick) -> None:
        self._publisher(result)

    def awaited(self) -> str:
        return f"{super().awaited()}; to filter a topic instead, give input_topic"
