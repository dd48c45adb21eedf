"""An entity as actions see it: the one interface through which they give targets to its controller.

An action works out what the scenario asks for. The controller decides how the entity gets there, and when it has.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from sim_nodes.controllers.direct.tick import DirectState
from sim_nodes.core.clock import SECOND
from sim_nodes.core.lull import Lull
from sim_nodes.core.tables import Table
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import Match
from sim_nodes.scenario.dynamics import FASTEST, SpeedTransition
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import Performance
from sim_nodes.world.bodies import LIMIT_NAMES, DriverLimits
from sim_nodes.world.trajectory.follower import Limits
from sim_nodes.world.world import World

EntityAction = model.PrivateAction | model.AddEntityAction
Waypoints = Sequence[tuple[Pose, Match]]
EntrySpeed = Callable[[model.SpeedProfileEntry], float]


class Tracker(ABC):
    """A controller's work on a target that takes time: a speed profile or a trajectory. It may be started again."""

    sets_speed = False  # A trajectory is in charge of the speed as well as the path.
    adds_entity = False  # It puts an absent entity into the world.
    interrupted = False  # Something other than an action has taken the entity off the target.

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def advance(self) -> bool:
        """Do this tick's share, and return whether the target is reached."""

    def can_sleep(self, lull: Lull) -> bool:
        """This is as for a `Task`."""
        return False

    @abstractmethod
    def release(self) -> None:
        """Undo what must not outlast it, when it is stopped early."""


class Actor(ABC):
    has_driver = True  # A controller's properties apply to it.
    follows_lanes = True  # Its goals must be on lanes.

    def __init__(self, world: World, n: int, performance: Performance | None) -> None:
        self.world = world
        self.n = n
        self.name = world.names[n]
        self.dt = world.step / SECOND
        self._performance = performance

    # What it can be told.

    @abstractmethod
    def prepare(self, action: EntityAction) -> None:
        """Take note of an action while the file is loaded, and refuse one that could never be carried out."""

    def refusal(self, action: EntityAction) -> str:
        """Return why it cannot carry out this action now, or nothing if it can."""
        return ""

    def limits(self, given: model.DynamicConstraints | None = None) -> Limits:
        """Return what the vehicle can do, within any constraints. Files write 0 for "not limited"."""
        found = {"max_curvature": math.inf}
        for name in LIMIT_NAMES:
            own = getattr(self._performance, name, None) or math.inf
            found[name] = min(own, getattr(given, name, None) or math.inf)
        found["max_speed"] = min(found["max_speed"], FASTEST)
        return Limits(**found)

    @property
    @abstractmethod
    def max_speed(self) -> float: ...

    @property
    @abstractmethod
    def exact(self) -> bool:
        """Whether it can be where it is told within a tick. One with a vehicle model cannot."""

    @property
    def driven_by_stack(self) -> bool:
        return False

    # Its state.

    @property
    def present(self) -> bool:
        return bool(self.world.entities["present"].item(self.n))

    @property
    @abstractmethod
    def speed(self) -> float: ...

    @property
    @abstractmethod
    def match(self) -> Match:
        """Its place on the lane that it follows."""

    @property
    @abstractmethod
    def facing(self) -> float:
        """1 if it faces along that lane, and otherwise -1."""

    # Longitudinal targets.

    @abstractmethod
    def set_speed(self, speed: float) -> None:
        """Change the speed at once, and hold it."""

    @abstractmethod
    def hold(self, speed: float) -> None:
        """Keep this speed from now on."""

    @abstractmethod
    def drive(self, speed: float) -> None:
        """Accelerate so as to have this speed after the coming tick."""

    @abstractmethod
    def slide(self, ahead: float) -> None:
        """Move at once along its way. Only an actor that is `exact` is asked to."""

    @abstractmethod
    def start_transition(self, transition: SpeedTransition) -> None:
        """Begin a gradual change of speed. The controller may stretch it to what the entity can do."""

    @abstractmethod
    def track(self, transition: SpeedTransition, elapsed: float) -> bool:
        """Do this tick's share of a change of speed, and return whether it is over."""

    @abstractmethod
    def profile_tracker(self, action: model.SpeedProfileAction, speed_of: EntrySpeed) -> Tracker: ...

    # Lateral targets.

    @abstractmethod
    def move_over(self, match: Match, offset: float, shape: int, seconds: float, metres: float = math.inf) -> None:
        """Follow the lane of `match`, which is where it is, and go to an offset from that lane's middle."""

    @property
    @abstractmethod
    def moving_over(self) -> bool: ...

    def direct_states(self) -> Table[DirectState] | None:
        """Return the table in which a kernel can give it its targets, if the direct controller alone has it."""
        return None

    def can_move_over_asleep(self, lull: Lull) -> bool:
        """Have the lull end when `moving_over` does."""
        return False

    def can_track_asleep(self, lull: Lull, transition: SpeedTransition, began: int) -> bool:
        """Have the lull do what `track` does, and end before that would. The target does not move."""
        return False

    @abstractmethod
    def retarget(self, offset: float) -> None:
        """Change the offset at which the move that is under way ends."""

    @abstractmethod
    def set_lateral_speed(self, rate: float) -> None:
        """Change its offset at this rate, in place of any move that is under way."""

    @abstractmethod
    def keep_lane(self) -> None:
        """Go on along the lanes, now that no lateral action is in charge."""

    # Places, routes and trajectories.

    @abstractmethod
    def teleport(self, pose: Pose, match: Match) -> None:
        """Put it somewhere, and add it if it is absent."""

    @abstractmethod
    def assign_route(self, waypoints: Waypoints, closed: bool) -> None: ...

    @abstractmethod
    def roam(self) -> None:
        """Pick its turns at random from now on."""

    @abstractmethod
    def trajectory_tracker(self, action: model.FollowTrajectoryAction) -> Tracker:
        """This is called while the file is loaded, so it may refuse the trajectory."""

    # Its controller.

    def assign(self, driver_limits: DriverLimits) -> None:
        """Give its driver the limits of a controller. Only an actor that `has_driver` is given any."""
        self.world.set_driver_limits(self.n, driver_limits)

    def activate(self, action: model.ActivateControllerAction) -> None:  # noqa: B027
        """Switch its controller on or off. Most have nothing to switch."""

    def end_init(self) -> None:  # noqa: B027
        """Act on the end of Init. Most have nothing to do."""
