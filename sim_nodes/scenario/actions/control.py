"""Actions on an entity's controller."""

from sim_nodes.scenario.actions.private import stop_refused
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.entities import driver_limits_of
from sim_nodes.scenario.model import actions as model


class AssignController(Task):
    """An action that is running is stopped if the new controller cannot carry it out."""

    def __init__(self, action: model.AssignControllerAction, context: Context, n: int) -> None:
        self._action = action
        self._context = context
        self._n = n
        self._limits = None
        if context.actors[n].has_driver:
            self._limits = driver_limits_of(context.entities.objects[n], action.controller, context.warn)

    def start(self) -> None:
        context = self._context
        if self._limits:
            context.actors[self._n].assign(self._limits)
        if context.world.is_ego(self._n):
            context.set_up_sensors(self._action.controller)
        if self._action.activation:
            context.actors[self._n].activate(self._action.activation)
        stop_refused(context, self._n)


class ActivateController(Task):
    def __init__(self, action: model.ActivateControllerAction, context: Context, n: int) -> None:
        self._action = action
        self._actor = context.actors[n]

    def start(self) -> None:
        self._actor.activate(self._action)
