"""`ego_vehicle`: the ego's commands in, its state out."""

from sim_nodes.road.road_map import load_map
from sim_nodes.ros.graph import tick_chain
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.ego_inputs import EgoInputs
from sim_nodes.ros.nodes.transport import called_chain, serve
from sim_nodes.simulation.ego import Ego
from sim_nodes.simulation.publishers.ego import EgoPublisher
from sim_nodes.simulation.records import Tick
from sim_nodes.simulation.stages import EgoStage
from sim_nodes.simulation.vehicle_plugin import VehicleStep, chosen_model
from sim_nodes.vehicle.controls import Controls
from sim_nodes.vehicle.settings import ALL_PLANTS


def run(node: SimNode) -> None:
    settings = node.settings
    ego = Ego(settings, _model(node), node.kept("controls", lambda: Controls(settings.commands.initial_engage_state)))
    inputs, outputs, step = EgoInputs(node, ego), EgoPublisher(node), EgoStage(ego)
    located = bool(settings.run.scenario) or settings.reports.initialize_source == "ORIGIN"

    def publish(_: Tick, tick: Tick) -> None:
        if tick.ego:
            outputs.publish(tick.ego, tick.end, tick.flags, located or inputs.placed)

    def stage(tick: Tick) -> Tick:
        inputs.admit(tick)
        stepped = step(tick)
        if settings.stack.lockstep:  # the state must be with the stack before the clock that wakes it
            publish(tick, stepped)
        return stepped

    serve(node, tick_chain(settings), stage, None if settings.stack.lockstep else publish)


def _model(node: SimNode) -> VehicleStep:
    if node.settings.run.model not in ALL_PLANTS:
        return chosen_model(node.settings).on_map(load_map(node.settings.run.map))
    # Our watchdog must bark before the coordinator's, which would blame us for the plant's silence.
    return called_chain(node, ["ph_plant"], 0.8 * node.settings.pace.stall_timeout)
