"""From a private action of the model to the task that carries it out to the letter."""

from sim_nodes.scenario.actions.literal import lateral, longitudinal, routing
from sim_nodes.scenario.actions.literal.control import EgoControl
from sim_nodes.scenario.actions.literal.synchronize import Synchronize
from sim_nodes.scenario.actions.task import Instant, Task
from sim_nodes.scenario.cast import manner_of, navigation_of
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model
from sim_nodes.traffic.scripted.puppets import Puppets


def set_up(context: Context) -> None:
    """Make a puppet of every entity but those that have the navigator."""
    world = context.world
    puppets = world.puppets = Puppets(world, len(context.cast.objects))
    context.ego_control = EgoControl(context, puppets) if world.has_ego else None
    for n, o in enumerate(context.cast.objects):
        if not navigation_of(o.controller):
            puppets.take(n)
    if context.ego_control:
        ego = context.cast.objects[0]
        context.ego_control.assign(manner_of(ego, ego.controller, context.warn))


def private_task(action: model.PrivateAction | model.AddEntityAction, context: Context, n: int) -> Task:
    match action:
        case model.SpeedAction():
            return longitudinal.Speed(action, context, n)
        case model.SpeedProfileAction():
            return longitudinal.SpeedProfile(action, context, n)
        case model.LongitudinalDistanceAction():
            return longitudinal.Distance(action, context, n)
        case model.SynchronizeAction():
            return Synchronize(action, context, n)
        case model.LaneChangeAction():
            return lateral.LaneChange(action, context, n)
        case model.LaneOffsetAction():
            return lateral.LaneOffset(action, context, n)
        case model.LateralDistanceAction():
            return lateral.Distance(action, context, n)
        case model.FollowTrajectoryAction():
            return routing.FollowTrajectory(action, context, n)
        case model.TeleportAction() | model.AddEntityAction():
            return routing.Teleport(action, context, n)
        case model.AcquirePositionAction():
            return routing.Route(action, [action.position], False, context, n)
        case model.AssignRouteAction():
            return routing.Route(action, action.waypoints, action.closed, context, n)
        case model.RandomRouteAction():
            return routing.RandomRoute(context, n)
        case model.AssignControllerAction():
            if navigation_of(action.controller):
                raise action.error("in this dialect the navigator must be given in Entities")
            return _assignment(action, context, n)
        case model.ActivateControllerAction():
            return _activation(action, context, n)
    raise TypeError(action)


def _assignment(action: model.AssignControllerAction, context: Context, n: int) -> Task:
    control = context.ego_control
    if control is None or not context.world.is_ego(n):
        return Task()
    manner = manner_of(context.cast.objects[n], action.controller, context.warn)
    activation = _activation(action.activation, context, n) if action.activation else Task()

    def assign() -> None:
        control.assign(manner)
        context.set_up_sensors(action.controller)
        activation.start()

    return Instant(assign)


def _activation(action: model.ActivateControllerAction, context: Context, n: int) -> Task:
    control = context.ego_control
    if control is None or not context.world.is_ego(n):
        return Task()
    if action.lateral is None and action.longitudinal is None:
        action = model.ActivateControllerAction(where=action.where, lateral=True, longitudinal=True)
    control.awaits_activation |= bool(action.lateral or action.longitudinal)
    return Instant(lambda: control.activate(action))
