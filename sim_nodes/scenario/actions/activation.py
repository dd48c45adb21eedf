"""ActivateControllerAction for an entity that has several controllers, of which the action names one."""

import dataclasses

from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.actions import instant
from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import Controller


def activation_task(action: model.ActivateControllerAction, context: Context, n: int) -> Task:
    controllers = _controllers_of(context, n)
    if not action.controller_ref or len(controllers) < 2:
        context.actors[n].prepare(action)
        return instant.ActivateControllerAction(action, context, n)
    names = {name: each for each in reversed(controllers) for name in (each.name, each.label) if name}
    if action.controller_ref not in names:
        hint = suggestion(action.controller_ref, names)
        raise action.error(f"'{context.world.names[n]}' has no controller '{action.controller_ref}'; {hint}")
    controller = names[action.controller_ref]
    if not controller.domains:
        return Task()
    if action.lateral is None and action.longitudinal is None:
        lateral, longitudinal = (domain in controller.domains or None for domain in ("lateral", "longitudinal"))
        action = dataclasses.replace(action, lateral=lateral, longitudinal=longitudinal)
    return _Switch(action, controller, context, n)


def _controllers_of(context: Context, n: int) -> list[Controller]:
    """Return an entity's controllers under Entities, and those that actions assign it."""
    entity = context.entities.objects[n]
    actions = [each.action for each, _ in context.scenario.actions() if entity.name in each.actors]
    assigned = [action.controller for action in actions if isinstance(action, model.AssignControllerAction)]
    return list(dict.fromkeys([*entity.controllers, *assigned]))


class _Switch(Task):
    """Switching a controller on gives it the entity. Switching one off does nothing, unless it has the entity."""

    def __init__(
        self, action: model.ActivateControllerAction, controller: Controller, context: Context, n: int
    ) -> None:
        self._context = context
        self._n = n
        self._entity = context.entities.objects[n]
        self._controller = self._entity.completed(controller)
        self._is_on = bool(action.lateral or action.longitudinal)
        # Only the ego of the ASAM dialect has domains. Any other entity has a driver for both, or for neither.
        has_domains = context.world.is_ego(n) and context.dialect.direct_control
        assignment = model.AssignControllerAction(
            controller=self._controller if self._is_on or has_domains else Controller(),
            activation=action if has_domains else None,
            where=action.where,
        )
        context.actors[n].prepare(assignment)
        self._assignment = instant.AssignControllerAction(assignment, context, n)

    def start(self) -> None:
        current = self._context.assigned.get(self._n, self._entity.controller)
        shares_it = current is not None and not set(current.domains) & set(self._controller.domains)
        if self._is_on or shares_it or current == self._controller:
            self._assignment.start()
