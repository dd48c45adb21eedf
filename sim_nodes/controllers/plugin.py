"""The public protocol of a controller: what it is told in each tick, and what it answers.

A controller chooses only speeds. The simulator moves its entities along their lanes, so a scenario's routes and lane
changes work with any controller. All values are in SI units.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sim_nodes.core.plugins import Plugin
from sim_nodes.core.seeds import stream_seed
from sim_nodes.world.entity_state import Bounds, EntityState


class Leader(NamedTuple):
    """The nearest entity that is in the way, within 200 m along the lanes ahead."""

    name: str
    gap: float  # The free space from our front to its nearest part.
    speed: float  # Its speed along our lanes, which is negative if it comes towards us.


class ControlledEntity(NamedTuple):
    """An entity that a controller has, with its targets.

    One that is blind, is off the lanes or faces against them has no leader, and no place to stop.
    """

    state: EntityState
    target_speed: float  # The speed that the scenario has asked for, or else the speed limit, or 0 off the lanes.
    target_rate: float | None  # The acceleration at which the scenario wants that speed reached, if it has said.
    max_speed: float
    max_acceleration: float
    max_deceleration: float
    leader: Leader | None
    stop_distance: float  # The free space before a light, sign, crosswalk or junction that holds it, or infinity.
    changing_lanes: bool  # The scenario or its route is moving it sideways, so `lateral_speed` is ignored for now.

    @property
    def name(self) -> str:
        return self.state.name

    @property
    def speed(self) -> float:
        return self.state.speed


class ControllerInput(Protocol):
    """The world at the start of a tick, as a `WorldView` with the signals. It never changes, and so may be kept."""

    @property
    def time(self) -> float: ...

    @property
    def step(self) -> float:
        """The length of the tick."""

    @property
    def entities(self) -> Mapping[str, EntityState]:
        """Every entity that is in the world, by name."""

    @property
    def signals(self) -> Mapping[str, str]:
        """What each traffic light shows, by its id: "green", "amber", "red", "dark" or "flashing_red"."""

    @property
    def ego(self) -> EntityState: ...

    def velocity(self, name: str) -> tuple[float, float, float]: ...

    def bounds(self, name: str) -> Bounds: ...


class ControllerOutput(NamedTuple):
    """What one entity does in the coming tick. Give `acceleration` or `speed`. It is held to the entity's limits."""

    acceleration: float | None = None  # Braking ends at rest, and never turns into reversing.
    speed: float | None = None  # The speed at the end of the tick, which is negative in reverse.
    lateral_speed: float = 0.0  # The rate of its offset, positive to the left of its lane.


class Controller(Plugin):
    """It drives the entities whose Controller element in the scenario has its `name`.

    A subclass writes `decide`. A run has one instance for all of those entities, which keeps its state in attributes.
    """

    kind = "controller"
    built_in = ("sim_nodes.controllers.registry",)

    def __init__(self, settings: Any, seed: int) -> None:
        self.settings = settings
        self.random = np.random.default_rng(stream_seed(seed, f"controller {self.name}"))
        self.start()

    def start(self) -> None:
        """Set up the controller's state, before it is first asked to decide."""

    def decide(self, entities: Sequence[ControlledEntity], world: ControllerInput) -> Sequence[ControllerOutput]:
        """Return an output for each of `entities`, in their order. It is called once in each tick that has any."""
        raise NotImplementedError(f"{type(self).__name__} has no method `decide`")
