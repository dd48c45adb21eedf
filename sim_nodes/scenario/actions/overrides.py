"""OverrideControllerValueAction: the scenario works the ego's pedals, steering wheel and gear lever."""

from sim_nodes.scenario.actions.task import Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import actions as model
from sim_nodes.scenario.model.entities import ScenarioObject
from sim_nodes.vehicle.commands import MAX_ACCELERATION
from sim_nodes.vehicle.overrides import Control, Override

STEERING_RATIO = 15.0  # The steering wheel of a car turns about this many times as far as its tyres.
# A pedal that is right down asks for this many m/s², if the vehicle's Performance sets no limit.
_FULL_THROTTLE = 4.0
_FULL_BRAKING = 10.0


class OverrideControllerValueAction(Task):
    """Each value holds until another action changes it or switches it off."""

    def __init__(self, action: model.OverrideControllerValueAction, context: Context, n: int) -> None:
        self._world = context.world
        self._is_ego = context.world.is_ego(n)
        self._released = action.released
        entity = context.entities.objects[n]
        self._overrides = [_in_our_units(value, entity) for value in action.active] if self._is_ego else []
        if action.active and not self._is_ego:
            problem = f"has no effect on '{entity.name}', since only the ego has pedals and a steering wheel"
            context.warn(str(action.error(problem)))

    def start(self) -> None:
        if not self._is_ego:
            return
        kept = {each.control: each for each in self._world.ego_overrides if each.control not in self._released}
        kept |= {each.control: each for each in self._overrides}
        self._world.ego_overrides = tuple(kept.values())


def _in_our_units(given: model.ControlValue, ego: ScenarioObject) -> Override:
    is_pedal = given.control not in (Control.STEERING_WHEEL, Control.GEAR)
    if is_pedal and (given.value < 0 or (given.value > 1 and not given.is_force)):
        raise given.error(f"its value is {given.value:g}; expected {'0 or more' if given.is_force else '0 to 1'}")
    scale = _scale(given, ego)
    return Override(given.control, given.value * scale, given.max_rate * scale)


def _scale(given: model.ControlValue, ego: ScenarioObject) -> float:
    performance = ego.performance
    if given.is_force:
        if not ego.mass:
            raise given.error(f"a BrakeForce needs the mass of '{ego.name}'")
        return 1 / ego.mass
    match given.control:
        case Control.THROTTLE:
            return _full(performance.max_acceleration if performance else 0.0, _FULL_THROTTLE)
        case Control.BRAKE | Control.PARKING_BRAKE:
            return _full(performance.max_deceleration if performance else 0.0, _FULL_BRAKING)
        case Control.STEERING_WHEEL:
            return 1 / STEERING_RATIO
    return 1.0


def _full(limit: float, otherwise: float) -> float:
    """Files write 0, INF or a vast number for "not limited"."""
    return limit if 0 < limit <= MAX_ACCELERATION else otherwise
