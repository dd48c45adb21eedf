"""The world's navigators: their goals, and one compiled call a tick for all of them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sim_nodes.controllers.navigator import state, tick
from sim_nodes.controllers.navigator.path_search import NODE
from sim_nodes.controllers.navigator.potential import OBSTACLE, Point
from sim_nodes.controllers.navigator.state import NavigatorBooks
from sim_nodes.core.jit import compiling
from sim_nodes.road.lanes import Pose, Road
from sim_nodes.world.bodies import Body, Kind, Navigation
from sim_nodes.world.entities import NO_EGO, Scene, new_tables

_PERSONAL_SPACE, _VEHICLE_SPACE = 0.6, 1.5  # m


def compile_navigator(road: Road) -> None:
    """Compile now, since in mid-run it would look like a stall."""
    nobody = Scene(0, *new_tables((), 0), np.zeros(0, np.int64), NO_EGO)
    with compiling("the navigator"):
        tick.advance(road, nobody, np.zeros(0, state.NAVIGATOR), _scratch_for(0), 1.0)


def _scratch_for(entities: int) -> tick.Scratch:
    return tick.Scratch(np.zeros(entities, OBSTACLE), np.zeros(4 * entities + 2, NODE))


class Navigators:
    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._rows = np.zeros(0, state.NAVIGATOR)  # as far as the last entity that ever had this controller
        self._scratch = _scratch_for(0)
        self._goals: dict[int, list[Point]] = {}  # of every entity that has this controller
        self._closed: dict[int, bool] = {}

    def __contains__(self, n: int) -> bool:
        return n in self._goals

    def assign(self, n: int, body: Body, navigation: Navigation | None) -> None:
        """Make this the entity's controller, or with None no longer."""
        if navigation is None:
            self.halt(n)
            self._goals.pop(n, None)
            return
        self._goals.setdefault(n, [])
        if n >= len(self._rows):
            rows = self._rows
            self._rows = np.zeros(n + 1, state.NAVIGATOR)
            self._rows[: len(rows)] = rows
        row = self._rows[n]
        self._names[n] = body.name
        front = abs(body.centre[0]) + body.size[0] / 2
        side = abs(body.centre[1]) + body.size[1] / 2
        if body.kind == Kind.VEHICLE:  # it is led by a disc in its nose
            shape = max(front - side, 0.5), side, min(body.max_curvature, 2.0), _VEHICLE_SPACE
        else:
            shape = 0.0, math.hypot(front, side), math.inf, _PERSONAL_SPACE
        row["lead"], row["radius"], row["max_curvature"], usual = shape
        row["reach"] = navigation.clearance or usual
        row["sharp"] = navigation.sharp_check

    def send(self, n: int, goals: Sequence[Pose], closed: bool) -> None:
        self._goals[n] = [(goal.x, goal.y) for goal in goals]
        self._closed[n] = closed and len(goals) > 1
        self._set_out(n)

    def halt(self, n: int) -> None:
        if n in self:
            self._rows["errand"][n] = state.RESTING

    def books(self, n: int) -> NavigatorBooks:
        return NavigatorBooks._make(self._rows["books"][n].item())

    def advance(self, road: Road, scene: Scene, dt: float) -> list[str]:
        """Move them, and return any warnings."""
        if not self._goals:
            return []
        if len(self._scratch.obstacles) < len(scene.entities):
            self._scratch = _scratch_for(len(scene.entities))
        if tick.advance(road, scene, self._rows, self._scratch, dt):
            return [warning for n in self._goals for warning in self._read_news(n)]
        return []

    def _read_news(self, n: int) -> Iterator[str]:
        news = self._rows["news"][n]
        name = self._names[n]
        goals = self._goals[n]
        self._rows["news"][n] = 0
        if news & state.NO_WAY:
            yield f"'{name}' finds no way to ({goals[0][0]:.1f}, {goals[0][1]:.1f}) that is wide enough"
        if news & state.ALARM:
            yield f"the navigator's books of '{name}' broke their bound"
        if news & state.ARRIVED:
            self._goals[n] = goals[1:] + (goals[:1] if self._closed[n] else [])
            self._set_out(n)

    def _set_out(self, n: int) -> None:
        row = self._rows[n]
        goals = self._goals[n]
        row["goal"] = goals[0]
        row["errand"] = state.PASSING if len(goals) > 1 else state.STOPPING
        row["plan_in"] = row["lost_for"] = row["backing"] = 0.0
