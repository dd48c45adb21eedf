"""`driver`: the built-in stack."""

from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.transport import StageNode
from sim_nodes.simulation.records import Tick
from sim_nodes.simulation.stages import DriverStage


class DriverNode(StageNode):
    def reset(self) -> None:
        self._stage = DriverStage(load_map(self.settings.run.map), self.settings)

    def process(self, record: Tick) -> Tick:
        return self._stage(record)
