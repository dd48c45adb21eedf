"""What all actions on one entity share: who is in charge of which domain, and how an action ends early."""

from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.actor import EntityAction
from sim_nodes.scenario.conditions import measures
from sim_nodes.scenario.conditions.measures import EntityView
from sim_nodes.scenario.context import Context, aborted

LONGITUDINAL = "longitudinal"
LATERAL = "lateral"


class PrivateTask(Task):
    """An action that is in charge of some of an entity's domains. A later one that needs any of them stops it."""

    domains: tuple[str, ...] = ()
    needs_presence = True
    reaches_a_stack = False  # It is imposed on the ego or becomes its route, even if it takes time.

    def __init__(self, action: EntityAction, context: Context, n: int) -> None:
        self.element = action
        self.context = context
        self.world = context.world
        self.actor = context.actors[n]
        self.abandoned = False  # It has ended short of its goal.
        self._stack_drives = False  # It did so when the action started.

    def begin(self) -> None:
        """Start the action's own work."""

    def proceed(self) -> bool:
        """Do this tick's share of it, and return whether the goal is reached."""
        return True

    def let_go(self) -> None:
        """Leave the entity to keep its lane and speed."""

    def start(self) -> None:
        owners = self.context.owners
        actor = self.actor = self.context.actors[self.actor.n]
        self.stopped = self.abandoned = False
        self._stack_drives = actor.driven_by_stack
        if self.needs_presence and not actor.present:
            self._give_up_on_absent(actor.name)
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
            self.let_go()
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
        thing = measures.entity(self.context, self.context.index[name])
        if thing is None:
            self.let_go()
            self._give_up_on_absent(name)
        return thing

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


def stop_refused(context: Context, n: int) -> None:
    """Stop any running action that the entity can no longer carry out."""
    for domain in (LONGITUDINAL, LATERAL):
        running = context.owners.get((n, domain))
        if isinstance(running, PrivateTask) and context.actors[n].refusal(running.element):
            running.stop()
