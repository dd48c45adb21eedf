"""The built-in driver: it moves the ego along the lanes by steering and acceleration commands alone.

    curvature = that of the lane, one steering lag ahead  -  offset / d^2  -  2 sin(heading error) / d

which closes an error over about the distance d without overshoot. d grows with speed and with the car's lag.
"""

import math
from typing import NamedTuple

from sim_nodes.controllers.ego_driver.longitudinal import Style, wanted_acceleration
from sim_nodes.controllers.ego_driver.settings import DriverSettings
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table, copy_table
from sim_nodes.geometry.vectors import clip, wrap
from sim_nodes.road.lanes import Road, curvature_of, project
from sim_nodes.road.road_map import RoadMap
from sim_nodes.vehicle.commands import Command, Gear
from sim_nodes.world.entities import ROAMING, Control, Entity, Scene, follows_route
from sim_nodes.world.lookahead import along_route, on_route
from sim_nodes.world.routes import fill_route, lane_reach, move_up, offset_at

_STOPPING = -3.0  # It brakes at this many m/s² when it has lost the lane or stands.
_SETTLING = -0.4  # A stop ends at this many m/s², since what is left at rest ends at once, and an IMU feels a jolt.


class Handling(NamedTuple):
    """What the driver knows of its car."""

    wheel_base: float
    max_steering: float
    steering_rate: float
    steering_lag: float  # The dead time and the time constant together.
    understeer: float  # The extra steering in rad for each m/s² sideways.
    resistance: float  # The deceleration that rolling costs.
    gravity: float  # The gravity that acts on a slope, or 0 if that is switched off.

    @property
    def max_curvature(self) -> float:
        """The sharpest bend worth entering. A brief peak a little beyond the steering lock only widens the line."""
        return 1.1 * math.tan(self.max_steering) / self.wheel_base


class Decision(NamedTuple):
    command: Command
    control: Table[Control]  # The ego's row, which the scene carries to the next tick.


class Driver(Immutable):
    """A pure function of the scene."""

    def __init__(self, road_map: RoadMap, settings: DriverSettings, handling: Handling) -> None:
        self._road = road_map.tables
        self._handling = handling
        self._reach = lane_reach(road_map, handling.max_curvature)
        self._braking = settings.braking
        # A bend may take this share of the steering rate. The rest is for corrections.
        curvature_rate = 0.7 * min(handling.steering_rate, 0.6) / handling.wheel_base
        self._style = Style(
            settings.max_speed,
            settings.acceleration,
            settings.deceleration,
            settings.lateral_acceleration,
            curvature_rate,
        )

    def __call__(self, scene: Scene, dt: float) -> Decision:
        scene = Scene(scene.time, scene.entities, copy_table(scene.controls), scene.signals, scene.ego)
        if not self._braking:
            scene.controls["blind"][scene.ego] = 1
        steering, acceleration = _decide(self._road, self._reach, scene, self._style, self._handling, dt)
        return Decision(Command(steering, acceleration, Gear.DRIVE), scene.controls[scene.ego : scene.ego + 1])


@kernel
def _decide(road: Road, reach: Array, scene: Scene, style: Style, car: Handling, dt: float) -> tuple[float, float]:
    ego = scene.entities[scene.ego]
    control = scene.controls[scene.ego]
    _find_place(road, ego, control, dt)
    control.stop_distance -= ego.speed * dt  # It was measured from where the ego was a tick ago.
    fill_route(road, reach, control)
    centre = along_route(road, control.route, control.s)
    is_lost = control.route[0] < 0 or centre.dx * math.cos(ego.heading) + centre.dy * math.sin(ego.heading) < 0
    if is_lost or not follows_route(control):
        return 0.0, _STOPPING - car.gravity * abs(math.tan(ego.pitch))
    steering = _steering(road, ego, control, car)
    wanted = wanted_acceleration(road, scene, scene.ego, style)
    if ego.speed < 0.05 and wanted <= 0:
        if ego.speed < 1e-3:
            return steering, _STOPPING - car.gravity * abs(math.tan(ego.pitch))
        wanted = _SETTLING
    return steering, wanted + car.resistance - car.gravity * math.sin(ego.pitch)


@kernel
def _find_place(road: Road, ego: Entity, control: Control, dt: float) -> None:
    """Find the ego's place on its route. While it changes lanes it may be matched to one that it is leaving."""
    lateral = control.lateral
    between_lanes = lateral.progress < 1 or not on_route(control.route, ego.lane)
    if control.route[0] >= 0 and control.mode != ROAMING and between_lanes:
        s, offset = project(road, control.route[0], control.s, ego.x, ego.y)
        if abs(offset - offset_at(lateral, lateral.progress)[0]) < ego.matching_distance and abs(s - control.s) < 10:
            moving_time = dt if ego.speed > 0.5 else 0.0
            lateral.progress += lateral.per_second * moving_time + lateral.per_metre * max(s - control.s, 0.0)
            control.s = s
            if s > road.lanes[control.route[0]].length and control.route[1] >= 0:
                control.s -= road.lanes[control.route[0]].length
                move_up(control, control.route[1])
            return
    if not on_route(control.route, ego.lane) or lateral.start == lateral.end:
        # Unlike other entities, the ego returns to the middle of its lane.
        lateral.end = 0.0
        lateral.progress = 1.0
    move_up(control, ego.lane)
    control.s = ego.s


@kernel
def _steering(road: Road, ego: Entity, control: Control, car: Handling) -> float:
    v = max(ego.speed, 0.0)
    here = along_route(road, control.route, control.s)
    lag = car.steering_lag + 0.005 * v  # The tyres too lag at speed.
    ahead = along_route(road, control.route, control.s + v * lag)
    lateral = control.lateral
    wanted, slope = offset_at(lateral, lateral.progress)
    progress_per_metre = lateral.per_metre + lateral.per_second / max(v, 1.0)
    later = lateral.progress + progress_per_metre * v * car.steering_lag
    swerve = (offset_at(lateral, later + progress_per_metre)[1] - offset_at(lateral, later)[1]) * progress_per_metre
    slope *= progress_per_metre
    offset = (here.dx * (ego.y - here.y) - here.dy * (ego.x - here.x)) / math.hypot(here.dx, here.dy) - wanted
    error = wrap(ego.heading - math.atan2(here.dy, here.dx) - math.atan(slope))
    distance = 2.0 + v * (0.6 + 3 * car.steering_lag)
    correction = clip(offset, -distance, distance) / distance**2 + 2 * math.sin(error) / distance
    curvature = curvature_of(ahead) + swerve - correction
    sideways = v * v * curvature + car.gravity * math.sin(ego.roll)
    return clip(math.atan(car.wheel_base * curvature) + car.understeer * sideways, -car.max_steering, car.max_steering)
