"""From an action of the model to the tasks that carry it out."""

from collections.abc import Callable
from typing import Any

from sim_nodes.scenario.actions import instant, lateral, longitudinal, routing, trailers
from sim_nodes.scenario.actions.activation import activation_task
from sim_nodes.scenario.actions.commands import command_task
from sim_nodes.scenario.actions.lateral_distance import LateralDistanceAction
from sim_nodes.scenario.actions.longitudinal_distance import LongitudinalDistanceAction
from sim_nodes.scenario.actions.overrides import OverrideControllerValueAction
from sim_nodes.scenario.actions.synchronize import SynchronizeAction
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.actor import EntityAction
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model

_PRIVATE_TASKS: dict[type, Callable[[Any, Context, int], Task]] = {
    model.SpeedAction: longitudinal.SpeedAction,
    model.SpeedProfileAction: longitudinal.SpeedProfileAction,
    model.LongitudinalDistanceAction: LongitudinalDistanceAction,
    model.SynchronizeAction: SynchronizeAction,
    model.LaneChangeAction: lateral.LaneChangeAction,
    model.LaneOffsetAction: lateral.LaneOffsetAction,
    model.LateralDistanceAction: LateralDistanceAction,
    model.TeleportAction: routing.TeleportAction,
    model.AddEntityAction: routing.TeleportAction,
    model.AcquirePositionAction: routing.AssignRouteAction,
    model.AssignRouteAction: routing.AssignRouteAction,
    model.RandomRouteAction: routing.RandomRouteAction,
    model.FollowTrajectoryAction: routing.FollowTrajectoryAction,
    model.AssignControllerAction: instant.AssignControllerAction,
}
# These ask nothing of the entity's controller, or find out for themselves what they ask.
_TASKS_FOR_ANY_ACTOR: dict[type, Callable[[Any, Context, int], Task]] = {
    model.ActivateControllerAction: activation_task,
    model.OverrideControllerValueAction: OverrideControllerValueAction,
    model.ConnectTrailerAction: trailers.ConnectTrailerAction,
    model.DisconnectTrailerAction: trailers.DisconnectTrailerAction,
}
_GLOBAL_TASKS: dict[type, Callable[[Any, Context], Task]] = {
    model.ParameterSetAction: instant.ParameterSetAction,
    model.ParameterModifyAction: instant.ParameterModifyAction,
    model.TrafficSignalStateAction: instant.TrafficSignalStateAction,
    model.TrafficSignalControllerAction: instant.TrafficSignalControllerAction,
    model.EnvironmentAction: instant.EnvironmentAction,
}


def private_task(action: EntityAction, context: Context, n: int) -> Task:
    if isinstance(action, model.VisibilityAction):
        return instant.VisibilityAction(action, context)
    if type(action) in _TASKS_FOR_ANY_ACTOR:
        return _TASKS_FOR_ANY_ACTOR[type(action)](action, context, n)
    context.actors[n].prepare(action)
    return _PRIVATE_TASKS[type(action)](action, context, n)


def global_tasks(action: model.GlobalAction, context: Context, actors: tuple[str, ...]) -> list[Task]:
    if isinstance(action, model.InertAction):
        return []
    if isinstance(action, model.CustomCommandAction):
        return [command_task(action, context, actors)]
    if isinstance(action, model.AddEntityAction):
        return [private_task(action, context, context.index[name]) for name in action.entities]
    if isinstance(action, model.DeleteEntityAction):
        return [instant.DeleteEntityAction(context, context.index[name]) for name in action.entities]
    if isinstance(action, model.TrafficAction):
        from sim_nodes.scenario.actions.traffic import traffic_task  # Few scenarios need its kernels.

        return [traffic_task(action, context)]
    return [_GLOBAL_TASKS[type(action)](action, context)]
