"""`ph_plant`: the port-Hamiltonian plant's pure step, its external port, and its audited books."""

from typing import Any

from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import InvalidCommandError
from sim_nodes.messages import topics, views
from sim_nodes.road.road_map import load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.plant_alone import drive_alone, flat_plant
from sim_nodes.ros.nodes.transport import serve
from sim_nodes.simulation.publishers.books import BooksPublisher
from sim_nodes.simulation.vehicle_models import plant_parameters
from sim_nodes.simulation.vehicle_plugin import VehicleStep, chosen_model
from sim_nodes.vehicle.motion import ModelInput, ModelOutput
from sim_nodes.vehicle.ports import Port, checked_port


def run(node: SimNode) -> None:
    settings, publish = node.settings, BooksPublisher(node)
    plant = flat_plant(settings) if node.link.alone else chosen_model(settings).on_map(load_map(settings.run.map))
    step = _WithWrench(node, plant)

    def books(given: ModelInput, result: ModelOutput) -> None:
        nonlocal publish
        publish = BooksPublisher(node) if given.state is None else publish
        if problem := publish(result.books, given.end):
            node.log.error(f"the energy books do not close: {problem}")

    def booked_step(given: ModelInput) -> ModelOutput:
        books(given, result := step(given))
        return result

    if node.link.alone:
        drive_alone(node, booked_step)
    else:
        serve(node, [node.name], step, books)


class _WithWrench:
    """The plant, with the last force from the topic among its ports until that goes stale."""

    def __init__(self, node: SimNode, plant: VehicleStep) -> None:
        self._node, self._plant = node, plant
        self._timeout = to_ns(node.settings.commands.command_timeout)
        self._to_rear = plant_parameters(node.settings).to_rear
        self._port, self._time, self._expiry = Port(), 0, 0
        node.subscribe(topics.EXTERNAL_WRENCH, self._hear)

    def __call__(self, given: ModelInput) -> ModelOutput:
        if given.end < self._time:  # a new run
            self._expiry = 0
        self._time = given.end
        if given.start >= self._expiry:
            return self._plant(given)
        return self._plant(given._replace(ports=(*given.ports, self._port)))._replace(ports=(self._port,))

    def _hear(self, message: Any) -> None:
        force, torque, frame = message.wrench.force, message.wrench.torque, message.header.frame_id.lstrip("/")
        in_body = frame == views.BASE_FRAME
        try:
            if not in_body and frame not in ("", views.MAP_FRAME):
                raise InvalidCommandError(f"refused: its frame is '{frame}'; expected map or base_link")
            self._port = checked_port(Port(force.x, force.y, -self._to_rear * in_body, 0.0, torque.z, in_body))
        except InvalidCommandError as error:
            self._node.warn_throttled(topics.EXTERNAL_WRENCH, str(error))
            return
        self._expiry = self._time + self._timeout
        if force.z or torque.x or torque.y:
            self._node.log.warning("external_wrench: only force.x, force.y and torque.z act", once=True)
