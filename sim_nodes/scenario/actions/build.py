"""From an action of the model to the task that carries it out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sim_nodes.scenario.actions import control, lateral, longitudinal, routing
from sim_nodes.scenario.actions.commands import command
from sim_nodes.scenario.actions.synchronize import Synchronize
from sim_nodes.scenario.actions.task import Instant, Task
from sim_nodes.scenario.actor import EntityAction
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.sensors.objects.settings import PerceptionSettings

_MOST_FRICTION = 5.0
_CLEAR_SIGHT = PerceptionSettings().detection_range  # Fog beyond this hides nothing from the default sensors.

_TASKS: dict[type, Callable[[Any, Context, int], Task]] = {
    model.SpeedAction: longitudinal.Speed,
    model.SpeedProfileAction: longitudinal.SpeedProfile,
    model.LongitudinalDistanceAction: longitudinal.Distance,
    model.SynchronizeAction: Synchronize,
    model.LaneChangeAction: lateral.LaneChange,
    model.LaneOffsetAction: lateral.LaneOffset,
    model.LateralDistanceAction: lateral.Distance,
    model.TeleportAction: routing.Teleport,
    model.AddEntityAction: routing.Teleport,
    model.AcquirePositionAction: routing.Route,
    model.AssignRouteAction: routing.Route,
    model.RandomRouteAction: routing.RandomRoute,
    model.FollowTrajectoryAction: routing.FollowTrajectory,
    model.AssignControllerAction: control.AssignController,
    model.ActivateControllerAction: control.ActivateController,
}


def private_task(action: EntityAction, context: Context, n: int) -> Task:
    if isinstance(action, model.VisibilityAction):
        if context.world.has_ego and not (action.sensors and action.traffic):
            raise action.error("hiding an entity from the ego is not supported")
        if not action.traffic and (context.controllers.traffic or not context.dialect.direct_control):
            raise action.error("hiding an entity from the drivers of the others is not supported")
        return Task()
    context.actors[n].prepare(action)
    return _TASKS[type(action)](action, context, n)


def global_tasks(action: model.GlobalAction, context: Context) -> list[Task]:
    lights = context.lights
    match action:
        case model.AddEntityAction():
            return [private_task(action, context, context.index[name]) for name in action.entities]
        case model.DeleteEntityAction():
            return [Instant(partial(context.world.remove, context.index[name])) for name in action.entities]
        case model.ParameterSetAction():
            return [Instant(lambda: context.values.update({action.parameter: action.value}))]
        case model.ParameterModifyAction():
            return [Instant(lambda: _modify(action, context))]
        case model.TrafficSignalStateAction():
            setting = lights.setting(action, action.name, action.state)
            return [Instant(lambda: lights.show(setting))]
        case model.TrafficSignalControllerAction():
            cycle = lights.controllers[action.traffic_signal_controller_ref]
            return [Instant(lambda: cycle.change_to(action.phase, context.world.time))]
        case model.CustomCommandAction():
            return [command(action, context)]
        case model.EnvironmentAction():
            if (action.friction_scale_factor or 0) > _MOST_FRICTION and context.dialect.heeds_friction:
                raise action.error(f"frictionScaleFactor may be up to {_MOST_FRICTION:g}")
            _check_weather(action, context)
            return [Instant(lambda: _set_environment(action, context))]
        case model.InertAction():
            return []
        case _:
            from sim_nodes.scenario.actions.traffic import traffic_task  # few scenarios need its kernels

            return [traffic_task(action, context)]


def _check_weather(action: model.EnvironmentAction, context: Context) -> None:
    """No sensor or vehicle feels the weather. A stack that is tested in fog would pass by seeing through it."""
    foggy = action.visual_range < _CLEAR_SIGHT
    if foggy and context.outside_stack:
        raise action.error(
            f"Fog: the ego's sensors would see beyond its visualRange of {action.visual_range:g} m; "
            "remove it, and give the ego's controller a detectionSensorRange"
        )
    present = {"Fog": foggy, "Precipitation": action.precipitates, "Wind": action.windy}
    if context.world.has_ego and any(present.values()):
        names = " or ".join(name for name in present if present[name])
        context.warn(f"{action.where}: neither the ego nor its sensors feel the {names}")


def _set_environment(action: model.EnvironmentAction, context: Context) -> None:
    if action.friction_scale_factor is not None and context.dialect.heeds_friction:
        context.world.friction_scale = action.friction_scale_factor
    if action.date_time is not None:
        context.time_of_day = action.date_time, context.world.time, action.animation


def _modify(action: model.ParameterModifyAction, context: Context) -> None:
    old = context.values.get(action.parameter, action.parameter.value)
    new = float(old) * action.multiply_by + action.add
    if abs(new) > 1e300:
        raise aborted(action, f"{action.parameter.name} has grown beyond any number")
    context.values[action.parameter] = int(new) if isinstance(old, int) else new
