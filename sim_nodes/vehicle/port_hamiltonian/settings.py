"""The settings of the port-Hamiltonian plants."""

import dataclasses
from collections.abc import Mapping

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.settings import Section, Spec, setting, when_one_of
from sim_nodes.vehicle.port_hamiltonian.parameters import DEFAULT_SET, SETS, load_parameters
from sim_nodes.vehicle.settings import ALL_PLANTS, VehicleSettings

FRICTION_SCALE = Spec(1.0, "Multiplies the tyres' friction coefficient", "", 0, 5, ())


@dataclasses.dataclass(frozen=True)
class PlantSettings(Section):
    """The plant's car, and [the road's grip](vehicle.md#friction)."""

    plant_parameters: str = setting(
        DEFAULT_SET,
        f"A parameter set ({', '.join(SETS)}), or a YAML file with your own",
        when=when_one_of("model", *ALL_PLANTS),
    )
    lane_friction: str = setting(
        "", "Factors on the tyres' friction: LANE=FACTOR, separated by semicolons", separator=";"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lane_scales()

    def lane_scales(self) -> dict[str, float]:
        """Return the factor of each lane that `lane_friction` names."""
        scales = {}
        for assignment in filter(str.strip, self.lane_friction.split(";")):
            lane, equals, factor = (part.strip() for part in assignment.rpartition("="))
            if not (equals and lane) or lane in scales:
                raise InvalidSettingError(f"lane_friction: got '{assignment}'; expected LANE=FACTOR, once for a lane")
            scales[lane] = FRICTION_SCALE.check(f"lane_friction of lane {lane}", factor)
        return scales


def with_size_of_set(values: Mapping[str, object], vehicle: VehicleSettings) -> Mapping[str, object]:
    """Add the size of the parameter set that `values` chooses, where neither they nor `vehicle` give another.

    A set for another planet brings its gravity too.
    """
    if "plant_parameters" not in values:
        return values
    p = load_parameters(PlantSettings().updated(values).plant_parameters)
    default = VehicleSettings()
    size = {"wheel_base": round(p.wheel_base, 12), "wheel_tread": p.track, "max_steer_angle": p.max_steering}
    unchanged = {name: value for name, value in size.items() if getattr(vehicle, name) == getattr(default, name)}
    if p.gravity != SETS[DEFAULT_SET].gravity:
        unchanged["gravity"] = p.gravity
    return {**unchanged, **values}
