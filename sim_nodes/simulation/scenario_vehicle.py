"""The settings that make the ego the scenario's vehicle. What the user's configuration has chosen stays."""

import math

from sim_nodes.scenario.entities import steering_of
from sim_nodes.scenario.model.entities import ScenarioObject
from sim_nodes.simulation.settings import Settings
from sim_nodes.vehicle.port_hamiltonian.parameters import DEFAULT_SET, chosen_by
from sim_nodes.vehicle.settings import PH_FOUR_WHEEL, PLANTS, Performance

_SET_OF_CATEGORY = {
    **dict.fromkeys(("bus", "tram", "train"), "bus"),
    **dict.fromkeys(("truck", "semitrailer", "trailer"), "lorry"),
}
# Each limit of a scenario's Performance yields to this plant parameter and to this setting of the kinematic models.
_RIVALS = {
    "max_speed": ("max_speed", "vel_lim"),
    "max_acceleration": ("max_acceleration", "vel_rate_lim"),
    "max_deceleration": ("min_acceleration", "vel_rate_lim"),
}
_LEAST_LIMIT = 0.1  # A setting of 0 would mean no limit at all.
_DENSITIES = (3.0, 3000.0)  # kg/m³. A bicycle's box is above the first, and a lorry full of ore is below the second.


def with_vehicle_of(ego: ScenarioObject, settings: Settings) -> Settings:
    """Return the settings with the ego's performance, and with its size and mass unless `ego_size` says otherwise."""
    chosen = chosen_by(settings.plant.plant_parameters)
    values = _performance(ego, settings, chosen)
    if settings.vehicle.ego_size != "scenario":
        return settings.updated(values)
    values["wheel_base"], values["max_steer_angle"] = steering_of(ego)
    if settings.run.model not in PLANTS:
        return settings.updated(values)

    if settings.plant.plant_parameters == DEFAULT_SET and ego.category in _SET_OF_CATEGORY:
        values["plant_parameters"] = _SET_OF_CATEGORY[ego.category]
    is_track_open = "track" not in chosen and settings.vehicle.wheel_tread == settings.defaults().vehicle.wheel_tread
    if settings.run.model == PH_FOUR_WHEEL and is_track_open and (track := _track(ego)):
        values["wheel_tread"] = track
    mass = ego.mass
    if mass and "mass" not in chosen and not settings.vehicle.vehicle_mass:
        if _is_likely(mass, ego):
            values["vehicle_mass"] = _clipped(mass, "vehicle_mass", settings)
        else:
            settings = settings.noting(f"{ego.where}: no vehicle of this size has a mass of {mass:g} kg; it is ignored")
    return settings.updated(values)


def _performance(ego: ScenarioObject, settings: Settings, chosen: frozenset[str]) -> dict[str, object]:
    """An infinite speed lifts the model's top speed. An infinite acceleration leaves the model its own."""
    if ego.performance is None:
        return {}
    kinematic = settings.kinematic
    changed = {name for name, spec in kinematic.specs().items() if getattr(kinematic, name) != spec.default}
    values: dict[str, object] = {}
    for name in Performance._fields:
        setting = f"vehicle_{name}"
        limit = getattr(ego.performance, name)
        parameter, kinematic_setting = _RIVALS.get(name, ("", ""))
        is_chosen = getattr(settings.vehicle, setting) or parameter in chosen or kinematic_setting in changed
        if not is_chosen and (limit < math.inf or name == "max_speed"):
            values[setting] = _clipped(limit, setting, settings)
    return values


def _track(ego: ScenarioObject) -> float | None:
    """Return the vehicle's track, unless four wheels could not stand on it. Files often give a wider one than fits."""
    _, width, _ = ego.bounding_box.dimensions
    track = max((axle.track_width for axle in (ego.front_axle, ego.rear_axle) if axle), default=0.0)
    if ego.category in ("bicycle", "motorbike") or track < max(width / 2, _LEAST_LIMIT):
        return None
    return min(track, max(width, _LEAST_LIMIT), 4.0)


def _is_likely(mass: float, ego: ScenarioObject) -> bool:
    """Files often give a mass of 1 kg for want of a better one."""
    lightest, heaviest = (density * math.prod(ego.bounding_box.dimensions) for density in _DENSITIES)
    return lightest <= mass <= heaviest


def _clipped(value: float, setting: str, settings: Settings) -> float:
    return min(max(value, _LEAST_LIMIT), settings.vehicle.specs()[setting].high)
