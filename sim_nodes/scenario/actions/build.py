"""From an action of the model to the task that carries it out."""

from functools import partial

from sim_nodes.scenario.actions import path, speed
from sim_nodes.scenario.actions.commands import command
from sim_nodes.scenario.actions.task import Instant, Task
from sim_nodes.scenario.cast import is_stack, manner_of
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import Controller
from sim_nodes.sensors.objects_settings import PerceptionSettings
from sim_nodes.traffic.bodies import Manner
from sim_nodes.traffic.navigator.navigators import compile_navigator

_MOST_FRICTION = 5.0
_CLEAR_SIGHT = PerceptionSettings().detection_range  # Fog beyond this hides nothing from the default sensors.


def private_task(action: model.PrivateAction, context: Context, n: int) -> Task:
    if isinstance(action, model.VisibilityAction):
        if context.world.has_ego and not (action.sensors and action.traffic):
            raise action.error("hiding an entity from the ego is not supported")
        if not action.traffic and (context.world.traffic or not context.dialect.literal):
            raise action.error("hiding an entity from the drivers of the others is not supported")
        return Task()
    if context.is_literal(n):
        return _literal(action, context, n)
    if context.cast.objects[n].type == "miscellaneous" and not isinstance(action, model.TeleportAction):
        raise action.error(f"'{context.world.names[n]}' is a MiscObject, which can only be teleported")
    gradual = isinstance(action, model.SpeedAction) and action.dynamics.dynamics_shape != "step"
    if context.outside_stack and context.world.is_ego(n):
        if gradual or isinstance(action, model.SpeedProfileAction | model.LaneChangeAction):
            raise action.error("the ego cannot be told this with driver:=external, since the outside stack drives it")
    match action:
        case model.SpeedAction():
            return speed.Speed(action, context, n)
        case model.SpeedProfileAction():
            return speed.SpeedProfile(action, context, n)
        case model.LaneChangeAction():
            return path.LaneChange(action, context, n)
        case model.FollowTrajectoryAction():
            return path.FollowTrajectory(action, context, n)
        case model.TeleportAction():
            return path.teleport(action, context, n)
        case model.AcquirePositionAction():
            return path.route(action, [action.position], False, context, n)
        case model.AssignRouteAction():
            return path.route(action, action.waypoints, action.closed, context, n)
        case model.AssignControllerAction():
            if is_stack(action.controller, context.dialect) and not context.world.is_ego(n):
                raise action.error("an entity cannot become the ego in mid-run; give it this controller in Entities")
            manner = manner_of(context.cast.objects[n], action.controller, context.warn)
            if action.activation and False in (action.activation.lateral, action.activation.longitudinal):
                raise action.error("a domain cannot be switched off; that needs --dialect asam, and no navigator")
            if manner.navigation:
                if context.world.is_ego(n):
                    raise action.error("the navigator cannot drive the ego")
                compile_navigator(context.world.map.tables)
            return Instant(partial(_assign, action.controller, manner, context, n))
    raise action.error(path.NEEDS_ASAM)


def _assign(controller: Controller, manner: Manner, context: Context, n: int) -> None:
    context.world.set_manner(n, manner)
    if context.world.is_ego(n):
        context.set_up_sensors(controller)


def _literal(action: model.PrivateAction | model.AddEntityAction, context: Context, n: int) -> Task:
    from sim_nodes.scenario.actions.literal import build  # the other dialect need not load it

    return build.private_task(action, context, n)


def global_tasks(action: model.GlobalAction, context: Context) -> list[Task]:
    lights = context.lights
    match action:
        case model.AddEntityAction():
            return [task for name in action.entities for task in _add(action, context, context.index[name])]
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


def _add(action: model.AddEntityAction, context: Context, n: int) -> list[Task]:
    if context.is_literal(n):
        return [_literal(action, context, n)]

    def require_absent() -> None:
        if context.world.entities["present"][n]:
            raise aborted(action, f"'{context.world.names[n]}' is in the world already")

    return [Instant(require_absent), path.teleport(action, context, n)]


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
