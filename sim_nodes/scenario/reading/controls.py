"""Reading the actions that assign, activate and override controllers."""

import math

from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.reading.entities import controller
from sim_nodes.scenario.reading.item import Item
from sim_nodes.vehicle.commands import Gear
from sim_nodes.vehicle.overrides import Control

_CONTROLS = {
    "Throttle": Control.THROTTLE,
    "Brake": Control.BRAKE,
    "Clutch": Control.CLUTCH,
    "ParkingBrake": Control.PARKING_BRAKE,
    "SteeringWheel": Control.STEERING_WHEEL,
    "Gear": Control.GEAR,
}
_AUTOMATIC_GEARS = {"n": Gear.NEUTRAL, "p": Gear.PARK, "r": Gear.REVERSE, "d": Gear.DRIVE}


def controller_action(item: Item) -> model.PrivateAction | model.InertAction:
    """Revision 1.0 demands two children, so files carry an override that is switched off."""
    assign = item.find("AssignControllerAction")
    activate = item.find("ActivateControllerAction")
    override = item.find("OverrideControllerValueAction")
    overrides = _overrides(override) if override else None
    if assign:
        return _assignment(assign, activate, overrides)
    if activate and overrides and overrides.active:
        raise item.error("cannot both activate a controller and override it")
    if activate:
        return activation(activate)
    if overrides is None:
        raise item.error("needs AssignControllerAction, ActivateControllerAction or OverrideControllerValueAction")
    return overrides


def activation(item: Item) -> model.ActivateControllerAction | model.InertAction:
    """One that names only the domains of appearance leaves the motion as it is."""
    if not (item.has("lateral") or item.has("longitudinal")) and (item.has("lighting") or item.has("animation")):
        return item.build(model.InertAction, name=item.tag)
    name = item.text("objectControllerRef", "") or item.text("controllerRef", "")
    return item.build(model.ActivateControllerAction, controller_ref=name)


def _assignment(
    item: Item, activate: Item | None, overrides: model.OverrideControllerValueAction | None
) -> model.PrivateAction | model.InertAction:
    assigned = controller(item)
    if not assigned.domains:
        return overrides or item.build(model.InertAction, name=item.tag)
    activated = activation(activate) if activate else None
    if not isinstance(activated, model.ActivateControllerAction):
        names = {"lateral": "activateLateral", "longitudinal": "activateLongitudinal"}
        flags = {domain: item.flag(name) for domain, name in names.items() if item.has(name)}
        activated = item.build(model.ActivateControllerAction, **flags) if flags else None
    return item.build(model.AssignControllerAction, controller=assigned, activation=activated, overrides=overrides)


def _overrides(item: Item) -> model.OverrideControllerValueAction:
    active = tuple(_value(child) for child in item.children if child.flag("active"))
    released = tuple(_CONTROLS[child.tag] for child in item.children if not child.flag("active"))
    return item.build(model.OverrideControllerValueAction, active=active, released=released)


def _value(item: Item) -> model.ControlValue:
    control = _CONTROLS[item.tag]
    source = item.choice if item.children else item
    if control == Control.GEAR:
        return item.build(model.ControlValue, control=control, value=float(_gear(source)))
    is_force = source.tag == "BrakeForce"
    rate = source.amount("maxRate") if source.has("maxRate") else 0.0
    if control != Control.STEERING_WHEEL and not is_force:
        rate /= 100  # The standard gives a pedal's rate in per cent a second.
    if source.has("maxTorque"):
        source.warn("maxTorque has no effect, since no model has a steering column", "maxTorque")
    return source.build(model.ControlValue, control=control, max_rate=rate or math.inf, is_force=is_force)


def _gear(item: Item) -> Gear:
    if item.tag == "AutomaticGear":
        return _AUTOMATIC_GEARS[item.one_of("gear", _AUTOMATIC_GEARS)]
    number = item.number("number")
    if number == 0:
        return Gear.NEUTRAL
    return Gear.DRIVE if number > 0 else Gear.REVERSE
