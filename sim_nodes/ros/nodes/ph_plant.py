"""`ph_plant`: the port-Hamiltonian plant's pure step, its external port, and its audited books."""

from typing import Any

from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.messages import topics
from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.plant_alone import drive_alone, flat_plant
from sim_nodes.ros.nodes.transport import StageNode
from sim_nodes.simulation.publishers.books import BooksPublisher
from sim_nodes.simulation.vehicle_models import plant_parameters
from sim_nodes.simulation.vehicle_plugin import VehicleStep, chosen_model
from sim_nodes.vehicle.motion import ModelInput, ModelOutput
from sim_nodes.vehicle.ports import Port, checked_port


class PlantNode(StageNode):
    def run(self) -> int:
        if not self.link.alone:
            return super().run()
        self._set_up(flat_plant(self.settings))
        drive_alone(self, self._booked_step)
        return 0

    def reset(self) -> None:
        self._set_up(chosen_model(self.settings).on_map(load_map(self.settings.run.map)))

    def process(self, record: ModelInput) -> ModelOutput:
        return self._plant(record)

    def publish(self, record: ModelInput, result: ModelOutput) -> None:
        if record.state is None:
            self._books = BooksPublisher(self)
        if problem := self._books(result.books, record.end):
            self.log.error(f"the energy books do not close: {problem}")

    def awaited(self) -> str:
        return "ego_vehicle, which sends it the state; to drive it without the graph, give alone:=true"

    def _set_up(self, plant: VehicleStep) -> None:
        self._books = BooksPublisher(self)
        self._plant = _WithWrench(self, plant)

    def _booked_step(self, given: ModelInput) -> ModelOutput:
        result = self.process(given)
        self.publish(given, result)
        return result


class _WithWrench:
    """The plant, with the last force from the topic among its ports until that goes stale."""

    def __init__(self, node: SimNode, plant: VehicleStep) -> None:
        self._node = node
        self._plant = plant
        self._timeout = to_ns(node.settings.commands.command_timeout)
        self._to_rear = plant_parameters(node.settings).to_rear
        self._port = Port()
        self._time = 0
        self._expiry = 0
        node.subscribe(topics.EXTERNAL_WRENCH, self._hear)

    def __call__(self, given: ModelInput) -> ModelOutput:
        if given.end < self._time:  # A new run has begun.
            self._expiry = 0
        self._time = given.end
        if given.start >= self._expiry:
            return self._plant(given)
        return self._plant(given._replace(ports=(*given.ports, self._port)))._replace(ports=(self._port,))

    def _hear(self, message: Any) -> None:
        force = message.wrench.force
        torque = message.wrench.torque
        frame = message.header.frame_id.lstrip("/")
        names = self._node.settings.interface
        in_body = frame == names.base_frame
        try:
            if not in_body and frame not in ("", names.map_frame):
                raise InvalidCommandError(
                    f"refused: its frame is '{frame}'; expected {names.map_frame} or {names.base_frame}"
                )
            ahead = -self._to_rear if in_body else 0.0
            self._port = checked_port(Port(force.x, force.y, ahead, 0.0, torque.z, in_body))
        except InvalidCommandError as error:
            self._node.warn_throttled(topics.EXTERNAL_WRENCH, str(error))
            return
        self._expiry = self._time + self._timeout
        if force.z or torque.x or torque.y:
            self._node.log.warning("external_wrench: only force.x, force.y and torque.z act", once=True)
