"""What the actions and conditions of one run share."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

from sim_nodes.controllers.dispatch import Controllers
from sim_nodes.core.errors import NotOnMapError, ScenarioAbortedError
from sim_nodes.scenario.actor import Actor
from sim_nodes.scenario.dialect import Dialect
from sim_nodes.scenario.entities import SETTING_OF_PROPERTY, ScenarioEntities
from sim_nodes.scenario.frame_times import FrameTimes
from sim_nodes.scenario.lights import Lights
from sim_nodes.scenario.model.base import Element, Parameter, Value
from sim_nodes.scenario.model.entities import Controller
from sim_nodes.scenario.outcome import Incident
from sim_nodes.scenario.road_coordinates import RoadCoordinates, coordinates_of
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.world.trajectory.exact import ExactPath


class ElementState(Protocol):
    """What conditions can read of a storyboard element."""

    state: str
    left: dict[str, int]
    incidents: set[Incident]


class Context:
    def __init__(
        self,
        controllers: Controllers,
        entities: ScenarioEntities,
        dialect: Dialect,
        lights: Lights,
        outside_stack: OutsideStack | None,
        log: Callable[[str], None],
    ) -> None:
        self.controllers = controllers
        self.world = controllers.world
        self.entities = entities
        self.dialect = dialect
        self.lights = lights
        self.outside_stack = outside_stack
        self.index = {o.name: n for n, o in enumerate(entities.objects)}
        self.values: dict[Parameter, Value] = {}  # of the parameters that have been changed
        self.machines: dict[int, ElementState] = {}  # the storyboard's elements, by key
        self.owners: dict[tuple[int, str], object] = {}  # The action in charge of each domain of an entity.
        self.actors: list[Actor] = []  # Each entity of the cast, with the controller that it has now.
        self.serial = 0  # counts the storyboard's transitions
        self.serial_a_tick_ago = 0
        self.on_transition: Callable[[Any, str], None] = lambda *_: None
        self.initialising = True
        self.revision = 3  # the file's minor one
        self.tracks: dict[int, ExactPath] = {}  # that entities are following
        self.watchers: list[Callable[[], None]] = []  # called each tick, before the storyboard
        self.time_of_day = (math.nan, 0, False)  # in s since 1970, as it was at a simulated time; and whether it runs
        self.sensor_changes: dict[str, str] = {}  # These are the settings that actions have given the ego's sensors.
        self.frame_times = FrameTimes()
        self._log, self._said = log, set[str]()

    @cached_property
    def coordinates(self) -> RoadCoordinates:
        return coordinates_of(self.world.map)

    def set_up_sensors(self, controller: Controller) -> None:
        """Take the properties of a controller that the ego has been assigned. Those that it lacks stay as they are."""
        for p in controller.properties:
            if p.name in SETTING_OF_PROPERTY:
                self.sensor_changes[SETTING_OF_PROPERTY[p.name]] = p.value

    def say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._log(line)

    def warn(self, line: str) -> None:
        self.say_once(f"warning: {line}")

    def lane(self, element: Element, id: str) -> int:
        try:
            return self.world.map.lane_index(id.strip())
        except NotOnMapError as error:
            raise element.error(str(error)) from None


def aborted(element: Element, problem: str) -> ScenarioAbortedError:
    return ScenarioAbortedError(str(element.error(problem)))
