"""Changing the world from outside, between ticks. A request that is refused has changed nothing."""

import itertools
import math

from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.core import limits
from sim_nodes.core.errors import (
    DuplicateNameError,
    InvalidCommandError,
    InvalidNameError,
    InvalidPoseError,
    UnknownEntityError,
    suggestion,
)
from sim_nodes.road.lanes import Pose
from sim_nodes.simulation.input_log import InputLog
from sim_nodes.vehicle.commands import Placement, checked
from sim_nodes.world.bodies import Body, DriverLimits, Kind
from sim_nodes.world.entities import FOLLOWING_LANES, IDLE, IDM, TIER4, WALKING

_LONGEST_NAME = 200


class Editor:
    def __init__(self, controllers: Controllers, input_log: InputLog) -> None:
        self._controllers = controllers
        self._world = controllers.world
        self._input_log = input_log
        self.spawned: dict[str, tuple[Body, Pose]] = {}  # These are still there, and were put at that pose.
        self._vacant: list[int] = []  # Rows are used again, so that spawning for hours takes no more memory.

    def present(self) -> dict[str, int]:
        present = self._world.entities["present"].tolist()
        return {name: n for n, name in enumerate(self._world.names) if present[n]}

    def index(self, name: str) -> int:
        if name not in (present := self.present()):
            raise UnknownEntityError(f"there is no entity '{name}'; {suggestion(name, present)}")
        return present[name]

    def spawn(self, name: str, body: Body, pose: Pose, speed: float = 0.0, rename: bool = False) -> str:
        """Add an entity, and return its name. With `rename` one that is empty or taken is made unique."""
        world = self._world
        name = self._free_name(name or (body.name if rename else ""), rename)
        _check(body._replace(name=name), pose, speed)
        if len(world.names) - len(self._vacant) >= limits.ENTITIES:
            raise InvalidCommandError(f"refused: the world already has {limits.ENTITIES} entities")
        n = world.add(body._replace(name=name), self._vacant.pop() if self._vacant else None)
        world.set_driver_limits(n, DriverLimits(blind=body.kind != Kind.VEHICLE))
        world.set_first_mode(n, IDLE)
        self._put(n, pose, speed)
        self.spawned[name] = body, pose
        self._input_log.add("spawn", name=name, body=body, pose=pose, speed=speed)
        return name

    def delete(self, name: str) -> None:
        if self._world.is_ego(n := self.index(name)):
            raise InvalidCommandError(f"refused: '{name}' is the ego")
        self._world.remove(n)
        self._input_log.add("delete", name=name)
        if self.spawned.pop(name, None):
            self._vacant.append(n)

    def set_state(self, name: str, pose: Pose, speed: float) -> None:
        n = self.index(name)
        _check(self._world.bodies[n], pose, speed)
        self._put(n, pose, speed)
        self._input_log.add("set_state", name=name, pose=pose, speed=speed)

    def _free_name(self, name: str, rename: bool) -> str:
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
            raise InvalidNameError(f"got the name {name!r:.80}; expected 1 to {_LONGEST_NAME} printable characters")
        # A scenario keeps the names of its entities while they are away.
        taken = {other for n, other in enumerate(self._world.names) if n not in self._vacant}
        if name in taken and not rename:
            raise DuplicateNameError(f"the name '{name}' is taken")
        candidates = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        return next(candidate for candidate in candidates if candidate not in taken)

    def _put(self, n: int, pose: Pose, speed: float) -> None:
        """A vehicle that is on a lane and faces along it follows it. Anything else goes straight on."""
        world = self._world
        world.place(n, pose._replace(heading=math.remainder(pose.heading, math.tau)))
        world.set_speed(n, speed)
        direct = self._controllers.direct
        if direct and n in direct:
            direct.join_lane(n)
            direct.set_speed(n, speed)
            return
        if world.is_ego(n) or world.bodies[n].kind == Kind.OBJECT:
            return
        on_lane = world.bodies[n].kind == Kind.VEHICLE and world.match(n).lane >= 0
        if world.controller(n) == IDM:
            traffic = self._controllers.traffic
            if on_lane and traffic and traffic.resume(n):
                return
            world.set_controller(n, TIER4)
        world.set_mode(n, FOLLOWING_LANES if on_lane else WALKING)
        world.aim_for(n, speed)


def _check(body: Body, pose: Pose, speed: float) -> None:
    if not all(map(math.isfinite, pose)):
        raise InvalidPoseError(f"refused: the pose {tuple(pose)} is not finite")
    try:
        checked(Placement(*pose[:3], pose.heading))
    except InvalidCommandError as error:
        raise InvalidPoseError(str(error)) from None
    checked(Placement(0.0, 0.0, 0.0, 0.0, speed))
    if speed and body.kind == Kind.OBJECT:
        raise InvalidCommandError(f"refused: '{body.name}' is a static object, which has no speed")
