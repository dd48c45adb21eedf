"""The ego's vehicle model as the settings describe it, and what its driver must know of it."""

import math
from collections.abc import Callable
from typing import Any

from sim_nodes.controllers.ego_driver.driver import Handling
from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.files import expanded
from sim_nodes.core.seeds import stream_seed
from sim_nodes.road.road_map import RoadMap
from sim_nodes.simulation.settings import Settings
from sim_nodes.vehicle.commands import GRAVITY
from sim_nodes.vehicle.kinematic import KinematicModel, dead_times, parameters_of
from sim_nodes.vehicle.learned.model import LearnedModel
from sim_nodes.vehicle.learned.model_file import load_model
from sim_nodes.vehicle.learned.plant import LearnedPlant
from sim_nodes.vehicle.motion import ModelInput, ModelOutput
from sim_nodes.vehicle.port_hamiltonian.four_wheel_plant import FourWheelPlant
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters, load_parameters
from sim_nodes.vehicle.port_hamiltonian.plant import Plant
from sim_nodes.vehicle.port_hamiltonian.road_contact import RoadContact, road_contact_of
from sim_nodes.vehicle.port_hamiltonian.single_track_plant import SingleTrackPlant
from sim_nodes.vehicle.settings import ALL_PLANTS, LEARNED, PH_FOUR_WHEEL

VehicleStep = Callable[[ModelInput], ModelOutput]


def plant_parameters(settings: Settings) -> PlantParameters:
    size = settings.vehicle
    return load_parameters(settings.plant.plant_parameters).sized(
        size.wheel_base, size.wheel_tread, size.max_steer_angle
    )


def _learned(settings: Settings) -> LearnedModel:
    if not settings.learned.learned_model:
        raise InvalidSettingError("model: 'learned' needs learned_model, the file that `sim-nodes plant fit` wrote")
    return load_model(expanded(settings.learned.learned_model))


def plant_on(contact: RoadContact, settings: Settings) -> Plant[Any]:
    if settings.run.model == LEARNED:
        seed = stream_seed(settings.run.seed, LEARNED) if settings.learned.learned_noise else None
        slope = settings.run.consider_acceleration_by_road_slope
        return LearnedPlant(_learned(settings), plant_parameters(settings), contact.surface, slope, seed)
    kind = FourWheelPlant if settings.run.model == PH_FOUR_WHEEL else SingleTrackPlant
    return kind(plant_parameters(settings), contact, settings.run.consider_acceleration_by_road_slope)


def slope_gravity(settings: Settings) -> float:
    return GRAVITY if settings.run.consider_acceleration_by_road_slope else 0.0


def vehicle_model(road_map: RoadMap, settings: Settings) -> VehicleStep:
    run, surface = settings.run, road_map.tables.surface
    if run.model in ALL_PLANTS:
        return plant_on(road_contact_of(road_map, settings.plant.lane_scales()), settings)
    parameters = parameters_of(run.model, settings.kinematic, settings.vehicle.wheel_base, slope_gravity(settings))
    delays = dead_times(run.model, settings.kinematic)
    return KinematicModel(run.model, parameters, delays, surface, run.step / run.substeps)


def handling_of(settings: Settings) -> Handling:
    size, model, gravity = settings.vehicle, settings.run.model, slope_gravity(settings)
    if model == LEARNED:
        fitted, p = _learned(settings), plant_parameters(settings)
        (wheel_base, understeer), (lag, rate, _) = fitted.handling.tolist(), fitted.actuators.tolist()
        resistance = p.rolling_resistance * p.gravity
        return Handling(wheel_base, p.max_steering, rate, lag + settings.run.step / 2, understeer, resistance, gravity)
    if model in ALL_PLANTS:
        p = plant_parameters(settings)
        lag, resistance = p.steering_lag + settings.run.step / 2, p.rolling_resistance * p.gravity
        return Handling(
            size.wheel_base, p.max_steering, p.steering_rate or math.inf, lag, p.understeer, resistance, gravity
        )
    k = parameters_of(model, settings.kinematic, size.wheel_base, gravity)
    lag = dead_times(model, settings.kinematic)[1] + k.steering_lag + settings.run.step / 2
    lock = min(size.max_steer_angle, k.max_steering)
    return Handling(size.wheel_base, lock, k.steering_rate, lag, k.understeer, 0.0, gravity)
