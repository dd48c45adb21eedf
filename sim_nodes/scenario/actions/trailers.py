"""Connecting and disconnecting trailers."""

import math

from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.actions.task import Task, stop_all
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.base import Element

_SHORTEST_DRAWBAR = 0.05  # m
_KEEPS_ITS_ANGLE = 1.0  # A trailer keeps its angle if Init puts its coupler within this many metres of the hitch.


def connect_at_start(context: Context, n: int) -> None:
    """Connect the trailer that an entity has under Entities, if it has one."""
    entity = context.entities.objects[n]
    if not entity.trailer:
        return
    if entity.trailer not in context.index:
        raise entity.error(f"its trailer '{entity.trailer}' is no entity; {suggestion(entity.trailer, context.index)}")
    trailer = context.index[entity.trailer]
    _check_pair(entity, context, n, trailer)
    towing = context.controllers.towing()
    if (rival := towing.tractor_of(trailer)) is not None:
        raise entity.error(f"its trailer '{entity.trailer}' is that of '{context.world.names[rival]}' too")
    if towing.leader_of(n) == trailer:
        raise entity.error(f"its trailer '{entity.trailer}' tows it")
    context.controllers.connect(n, trailer)


def bring_trailers_along(context: Context) -> None:
    """Call it when entities have been put somewhere, so that what comes next finds their trailers in place."""
    context.controllers.move_trailers(reach=_KEEPS_ITS_ANGLE if context.initialising else math.inf)


def _check_pair(element: Element, context: Context, tractor: int, trailer: int) -> None:
    front = context.entities.objects[tractor]
    back = context.entities.objects[trailer]
    if context.world.is_ego(trailer):
        raise element.error(f"the ego '{back.name}' cannot be towed")
    if front.hitch is None:
        raise element.error(f"'{front.name}' has no TrailerHitch, and so cannot tow '{back.name}'")
    if back.coupler is None:
        raise element.error(f"'{back.name}' has no TrailerCoupler, and so cannot be towed")
    if back.coupler.dx < _SHORTEST_DRAWBAR:
        raise back.coupler.error(f"the coupler of '{back.name}' must be {_SHORTEST_DRAWBAR} m or more before its axle")


class ConnectTrailerAction(Task):
    """It first parts both vehicles from any other that they are connected to at those ends."""

    def __init__(self, action: model.ConnectTrailerAction, context: Context, n: int) -> None:
        self._action = action
        self._context = context
        self._n = n
        self._trailer = context.index[action.trailer_ref]
        _check_pair(action, context, n, self._trailer)
        self._towing = context.controllers.towing()

    def start(self) -> None:
        context = self._context
        towing = self._towing
        rival = towing.tractor_of(self._trailer)
        if rival == self._n:
            return
        towing.disconnect(self._n)
        if rival is not None:
            towing.disconnect(rival)
        if towing.leader_of(self._n) == self._trailer:
            raise aborted(self._action, f"'{self._action.trailer_ref}' would tow itself")
        stop_all(context, self._trailer)
        context.controllers.connect(self._n, self._trailer)
        bring_trailers_along(context)


class DisconnectTrailerAction(Task):
    def __init__(self, action: model.DisconnectTrailerAction, context: Context, n: int) -> None:
        self._action = action
        self._context = context
        self._n = n
        self._towing = context.controllers.towing()

    def start(self) -> None:
        if self._towing.trailer_of(self._n) is None:
            self._context.warn(str(self._action.error(f"'{self._context.world.names[self._n]}' has no trailer")))
        bring_trailers_along(self._context)
        self._towing.disconnect(self._n)
