"""What the storyboard needs of an action, and what all actions on one entity share.

A task is an action at work. An action with several actors has a task for each.
"""

from sim_nodes.core.lull import Lull
from sim_nodes.scenario.actor import EntityAction
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.entity_view import EntityView, view_of_entity
from sim_nodes.world.entities import TOWED

# These are the domains of an entity's motion. One action at a time is in charge of each.
LONGITUDINAL_DOMAIN = "longitudinal"
LATERAL_DOMAIN = "lateral"


class Task:
    """It may be run again after it has ended."""

    stopped = False  # It has ended by its stopTransition, as when another action has overridden it.

    def start(self) -> None:
        """Begin, or for most actions do all that there is to do."""

    def advance(self) -> bool:
        """Return whether the goal is reached. It is called in every tick, from that of the start."""
        return True

    def can_sleep(self, lull: Lull) -> bool:
        """Tell the lull what it does in each tick, and when it would do anything else. Return False if it cannot."""
        return False

    def stop(self) -> None:
        """Give up before the goal is reached."""


class PrivateTask(Task):
    """An action that is in charge of some of an entity's domains. A later one that needs any of them stops it."""

    domains: tuple[str, ...] = ()
    needs_presence = True
    moves_a_trailer = False  # It can be carried out on an entity that is towed.
    reaches_a_stack = False  # It is imposed on the ego or becomes its route, even if it takes time.

    def __init__(self, action: EntityAction, context: Context, n: int) -> None:
        self.element = action
        self.context = context
        self.world = context.world
        self.actor = context.actors[n]
        self.abandoned = False  # It has ended short of its goal.
        self._stack_drives = False  # An outside stack drove the entity when the action started.

    def begin(self) -> None:
        """Start the action's own work."""

    def proceed(self) -> bool:
        """Do this tick's share of it, and return whether the goal is reached."""
        return True

    def release(self) -> None:
        """Leave the entity to keep its lane and speed."""

    def start(self) -> None:
        owners = self.context.owners
        actor = self.context.actors[self.actor.n]  # It may have another controller by now.
        self.actor = actor
        self.stopped = False
        self.abandoned = False
        self._stack_drives = actor.driven_by_stack
        if self.needs_presence and not actor.present:
            self._give_up_on_absent(actor.name)
            return
        if self.world.controller(actor.n) == TOWED and not self.moves_a_trailer:
            self.give_up(f"'{actor.name}' is towed")
            return
        if refusal := actor.refusal(self.element):
            raise aborted(self.element, refusal)
        for domain in self.domains:
            other = owners.get((actor.n, domain))
            if isinstance(other, PrivateTask) and other is not self:
                other.stop()
            owners[actor.n, domain] = self
        self.begin()

    def advance(self) -> bool:
        if not self.abandoned and not self.actor.present:
            self.stop()
        if self.abandoned:
            return True
        if self.proceed():
            self._resign()
            return True
        if self._stack_drives and not (self.reaches_a_stack or self.abandoned):
            raise aborted(self.element, "the ego cannot be told this while the outside stack drives it")
        return self.abandoned

    def stop(self) -> None:
        if not self.abandoned and self._resign():
            self.release()
        self._abandon()

    def give_up(self, problem: str) -> None:
        """The action cannot be carried out. The dialect says whether that stops only it, or the run."""
        if not self.context.dialect.stops_actions:
            raise aborted(self.element, problem)
        self.context.warn(f"{self.element.error(problem)}, so the action is stopped")
        self._resign()
        self._abandon()

    def reference(self, name: str) -> EntityView | None:
        """Return an entity that the action refers to, or give up if it is absent."""
        entity = view_of_entity(self.world, self.context.index[name])
        if entity is None:
            self.lose_reference(name)
        return entity

    def lose_reference(self, name: str) -> None:
        """Give up, because an entity that the action refers to is absent."""
        self.release()
        self._give_up_on_absent(name)

    def _give_up_on_absent(self, name: str) -> None:
        advice = "" if self.context.dialect.stops_actions else "; teleport or add it first"
        self.give_up(f"'{name}' is not in the world{advice}")

    def _abandon(self) -> None:
        self.abandoned = True
        self.stopped = self.context.dialect.stops_actions

    def _resign(self) -> bool:
        """Give up its domains, and return whether it held any."""
        owners = self.context.owners
        held = [domain for domain in self.domains if owners.get((self.actor.n, domain)) is self]
        for domain in held:
            del owners[self.actor.n, domain]
        return bool(held)


def _running_tasks(context: Context, n: int) -> list[PrivateTask]:
    """Return the actions that are in charge of an entity's domains, each once."""
    owners = (context.owners.get((n, domain)) for domain in (LONGITUDINAL_DOMAIN, LATERAL_DOMAIN))
    return list(dict.fromkeys(owner for owner in owners if isinstance(owner, PrivateTask)))


def stop_all(context: Context, n: int) -> None:
    for task in _running_tasks(context, n):
        task.stop()


def stop_refused(context: Context, n: int) -> None:
    """Stop any running action that the entity can no longer carry out."""
    for task in _running_tasks(context, n):
        if context.actors[n].refusal(task.element):
            task.stop()
