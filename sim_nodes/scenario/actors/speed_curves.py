"""Taking an entity under direct control along a curve of speeds during a lull."""

import numpy as np

from sim_nodes.controllers.direct.controller import DirectController
from sim_nodes.core.clock import SECOND
from sim_nodes.core.lull import EARLY, Lull
from sim_nodes.core.phases import phase
from sim_nodes.core.tables import Array
from sim_nodes.scenario.dynamics import SHAPES, Profile, SpeedTransition, speed_on_profile, speed_on_shape


def follow_shape(
    lull: Lull, controller: DirectController, n: int, transition: SpeedTransition, began: int, step: int
) -> None:
    lull.until(began + transition.duration * SECOND - EARLY)
    curve = float(transition.start), float(transition.target), float(transition.duration), SHAPES[transition.shape]
    lull.act(_aim_on_shape, controller.states["next_speed"][n : n + 1], curve, began, step)


def follow_profile(lull: Lull, controller: DirectController, n: int, profile: Profile, began: int, step: int) -> None:
    lull.until(began + profile.duration * SECOND - EARLY)
    curve = float(profile.speed), float(profile.acceleration), np.array(profile.corners, float), float(profile.final)
    lull.act(_aim_on_profile, controller.states["next_speed"][n : n + 1], curve, began, step)


@phase
def _aim_on_shape(next_speed: Array, curve: tuple[float, float, float, int], began: int, step: int, time: int) -> None:
    start, target, duration, shape = curve
    next_speed[0] = speed_on_shape(start, target, duration, shape, (time - began) / SECOND + step / SECOND)


@phase
def _aim_on_profile(
    next_speed: Array, curve: tuple[float, float, Array, float], began: int, step: int, time: int
) -> None:
    speed, acceleration, corners, final = curve
    next_speed[0] = speed_on_profile(speed, acceleration, corners, final, (time - began) / SECOND + step / SECOND)
