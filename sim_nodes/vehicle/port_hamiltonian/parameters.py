"""What a plant knows of its car: the bundled sets, and users' own in YAML files."""

import dataclasses
import math
import os
from pathlib import Path

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.files import write_whole
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.settings import Section, setting
from sim_nodes.core.yaml_reading import read_yaml

FILE_VERSION = 1
DEFAULT_SET = "sedan"
_MAX_SAG = 0.5  # m. The car's weight may compress a spring by this much.
_GROWING_WITH_MASS = (
    *("yaw_inertia", "roll_inertia", "pitch_inertia"),
    *("front_spring", "rear_spring", "front_damper", "rear_damper"),
)


@dataclasses.dataclass(frozen=True)
class PlantParameters(Section, Immutable):
    """A car, in SI units. The defaults are `sedan`. An instance is always valid."""

    mass: float = setting(1093.295, "Mass of the whole car", "kg", 0.1, 1e6)
    yaw_inertia: float = setting(1791.600, "Moment of inertia about the vertical axis", "kg m²", 1e-6, 1e9)
    to_front: float = setting(1.156196, "From the centre of gravity to the front axle", "m", 0.001, 15)
    to_rear: float = setting(1.422717, "From the centre of gravity to the rear axle", "m", 0.001, 15)
    cg_height: float = setting(0.61373, "From the ground to the centre of gravity", "m", 0, 5)
    gravity: float = setting(9.81, "Acceleration of free fall", "m/s²", 0.1, 30)
    friction: float = setting(1.0489, "Peak friction coefficient of the tyres, μ", "", 0.001, 5)
    tyre_shape: float = setting(1.3507, "C of the tyre curve; above 2 a sliding tyre would add energy", "", 0.01, 1.999)
    front_stiffness: float = setting(10.0, "B of the front tyres' curve", "1/rad", 0.1, 200)
    rear_stiffness: float = setting(15.472, "B of the rear tyres' curve", "1/rad", 0.1, 200)
    front_drive: float = setting(0.0, "The front axle's share of the drive", "", 0, 1)
    front_brake: float = setting(0.85, "The front axle's share of the braking", "", 0, 1)
    drag: float = setting(0.36, "Air drag over the square of the speed", "N s²/m²", 0, 1000)
    rolling_resistance: float = setting(0.012, "Rolling resistance over the weight", "", 0, 1)
    max_steering: float = setting(0.7, "Largest tyre angle", "rad", 0.05, 1.4)
    steering_rate: float = setting(0.4, "Largest steering rate; 0 is no limit", "rad/s", 0, 100)
    steering_lag: float = setting(0.05, "Time constant of the steering", "s", 0, 10)
    drive_lag: float = setting(0.1, "Time constant of the drive and the brakes", "s", 0, 10)
    min_acceleration: float = setting(-8.0, "Hardest braking that can be asked for", "m/s²", -30, -0.01)
    max_acceleration: float = setting(3.0, "Hardest acceleration that can be asked for", "m/s²", 0, 30)
    max_speed: float = setting(50.8, "Top speed", "m/s", 0.1, 150)
    speed_floor: float = setting(0.5, "ε, which keeps the slip angles defined at rest", "m/s", 1e-4, 5)
    min_load: float = setting(0.05, "Single track: an axle's least share of the weight", "", 1e-6, 0.5)
    track: float = setting(1.38, "Four wheels: distance between the wheels of an axle", "m", 0.05, 4)
    roll_inertia: float = setting(207.265, "Four wheels: moment of inertia in roll", "kg m²", 1e-6, 1e9)
    pitch_inertia: float = setting(1565.818, "Four wheels: moment of inertia in pitch", "kg m²", 1e-6, 1e9)
    front_spring: float = setting(24453.14, "Four wheels: spring rate of a front wheel", "N/m", 1, 1e9)
    rear_spring: float = setting(19635.50, "Four wheels: spring rate of a rear wheel", "N/m", 1, 1e9)
    front_damper: float = setting(1786.244, "Four wheels: damping of a front wheel", "N s/m", 0, 1e8)
    rear_damper: float = setting(1649.083, "Four wheels: damping of a rear wheel", "N s/m", 0, 1e8)
    blend_speed: float = setting(1.0, "Reference step: where it turns kinematic; 0 is never", "m/s", 0, 10)
    blend_width: float = setting(0.3, "Reference step: width of that change", "m/s", 0.001, 10)
    passes: int = setting(3, "Fixed-point passes of a step", "", 1, 50)

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            try:
                object.__setattr__(self, name, spec.check(name, getattr(self, name)))
            except InvalidSettingError as error:
                raise InvalidSettingError(f"{error} ({spec.help})") from None
        if not 0.1 <= round(self.wheel_base, 9) <= 15:
            raise InvalidSettingError(f"to_front + to_rear: got {self.wheel_base:g}; expected 0.1 to 15 m")
        self._check_inertia("yaw_inertia", self.wheel_base)

    @property
    def wheel_base(self) -> float:
        return self.to_front + self.to_rear

    @property
    def understeer(self) -> float:
        """Extra steering in rad for each m/s² sideways, by linear theory."""
        return (1 / self.front_stiffness - 1 / self.rear_stiffness) / (self.friction * self.tyre_shape * self.gravity)

    def changed(self, /, **values: object) -> "PlantParameters":
        """Return a copy with these values."""
        unknown = sorted(values.keys() - self.specs().keys())
        if unknown:
            raise InvalidSettingError(f"'{unknown[0]}' is no plant parameter; {suggestion(unknown[0], self.specs())}")
        return self.updated(values)

    def sized(self, wheel_base: float, track: float, max_steering: float) -> "PlantParameters":
        """Return the same car at another size. A smaller one is also lower, and stiffer so that it leans as much."""
        length_ratio = round(wheel_base / self.wheel_base, 12)
        width_ratio = round(track / self.track, 12)
        height_ratio = min(length_ratio, 1.0)
        return self.changed(
            to_front=self.to_front * length_ratio,
            to_rear=self.to_rear * length_ratio,
            cg_height=self.cg_height * height_ratio,
            track=track,
            yaw_inertia=self.yaw_inertia * length_ratio**2,
            pitch_inertia=self.pitch_inertia * length_ratio**2,
            roll_inertia=self.roll_inertia * width_ratio**2,
            front_spring=self.front_spring / height_ratio,
            rear_spring=self.rear_spring / height_ratio,
            front_damper=self.front_damper / math.sqrt(height_ratio),
            rear_damper=self.rear_damper / math.sqrt(height_ratio),
            max_steering=max_steering,
        )

    def with_mass(self, mass: float) -> "PlantParameters":
        """Return the same car at another mass. Its inertias and its suspension grow with that."""
        ratio = mass / self.mass
        return self.changed(mass=mass, **{name: getattr(self, name) * ratio for name in _GROWING_WITH_MASS})

    def check_suspension(self) -> None:
        """Refuse values that the four-wheel plant cannot carry. The single track ignores them."""
        self._check_inertia("roll_inertia", self.track)
        self._check_inertia("pitch_inertia", self.wheel_base)
        for name, arm in (("front_spring", self.to_rear), ("rear_spring", self.to_front)):
            load = self.mass * self.gravity * arm / self.wheel_base / 2
            sag = load / getattr(self, name)
            if sag > _MAX_SAG:
                raise InvalidSettingError(
                    f"{name}: {getattr(self, name):g} N/m would sag by {sag:.2f} m under a mass of {self.mass:g} kg; "
                    f"expected at least {math.ceil(load / _MAX_SAG)} N/m"
                )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load_parameters` and the setting `plant_parameters` read back exactly."""
        lines = [f"{name}: {value!r}\n" for name, value in {"version": FILE_VERSION, **self.values()}.items()]
        write_whole(Path(path), "".join(lines).encode())

    def _check_inertia(self, name: str, length: float) -> None:
        radius = math.sqrt(getattr(self, name) / self.mass)
        if not length / 20 <= radius <= 2 * length:
            raise InvalidSettingError(
                f"{name}: {getattr(self, name):g} kg m² with a mass of {self.mass:g} kg is a radius of gyration of "
                f"{radius:.3g} m, which no car with its wheels {length:.3g} m apart has; "
                f"about {self.mass * length**2 / 4:.3g} kg m² would do"
            )


_SEDAN = PlantParameters()
# The two heavy vehicles are of no particular make. Their bodies bounce at about 1.5 Hz, with a damping ratio of 0.3.
_BUS = _SEDAN.changed(
    mass=15000.0,
    yaw_inertia=160000.0,
    to_front=3.9,
    to_rear=2.1,
    cg_height=1.2,
    friction=0.8,
    front_stiffness=5.3,
    rear_stiffness=6.8,
    front_brake=0.6,
    drag=3.0,
    rolling_resistance=0.007,
    steering_lag=0.1,
    drive_lag=0.2,
    min_acceleration=-6.0,
    max_acceleration=1.5,
    max_speed=27.8,
    track=2.1,
    roll_inertia=16000.0,
    pitch_inertia=160000.0,
    front_spring=233000.0,
    rear_spring=433000.0,
    front_damper=14800.0,
    rear_damper=27600.0,
)
SETS = {
    # This is bmw320i with softer front tyres and more front brake, so that it understeers and brakes straight.
    DEFAULT_SET: _SEDAN,
    "bmw320i": _SEDAN.changed(  # This is CommonRoad's vehicle 2.
        front_stiffness=15.472, front_brake=0.66, max_steering=1.066, min_acceleration=-11.5, max_acceleration=11.5
    ),
    "humvee": _SEDAN.changed(  # This is from J. Rivera, "The Vehicle Plant in Port-Hamiltonian Form".
        mass=2676.0,
        yaw_inertia=6283.694,
        to_front=1.537,
        to_rear=1.763,
        cg_height=0.74,
        gravity=9.80665,
        friction=0.9,
        tyre_shape=1.202165,
        front_stiffness=10.708647,
        rear_stiffness=10.708647,
        front_drive=0.5,
        front_brake=12 / 17,
        drag=1.500625,
        rolling_resistance=0.015,
        max_steering=0.6,
        steering_rate=0.35,
        max_speed=40.0,
        track=1.82,
        roll_inertia=1240.415,
        pitch_inertia=5404.539,
        front_spring=47691.49,
        rear_spring=41577.89,
        front_damper=5838.721,
        rear_damper=5090.252,
    ),
    "bus": _BUS,
    "lorry": _BUS.changed(
        mass=12000.0,
        yaw_inertia=75000.0,
        to_front=3.0,
        to_rear=2.0,
        cg_height=1.4,
        front_brake=0.7,
        drag=3.6,
        max_speed=25.0,
        track=2.0,
        roll_inertia=14000.0,
        pitch_inertia=75000.0,
        front_spring=213000.0,
        rear_spring=320000.0,
        front_damper=13600.0,
        rear_damper=20300.0,
    ),
}


def load_parameters(source: str | os.PathLike[str] = DEFAULT_SET) -> PlantParameters:
    """Return a bundled set by its name, or read a YAML file: the set that `base` names, changed by the other keys."""
    base, values = _base_and_changes(source)
    try:
        return SETS[base].changed(**values)
    except InvalidSettingError as error:
        raise InvalidSettingError(f"{Path(source).expanduser()}: {error}") from error


def chosen_by(source: str | os.PathLike[str]) -> frozenset[str]:
    """Return the parameters that a user has chosen with this source. A set other than the default chooses all."""
    base, values = _base_and_changes(source)
    return frozenset(values if base == DEFAULT_SET else PlantParameters.specs())


def _base_and_changes(source: str | os.PathLike[str]) -> tuple[str, dict[str, object]]:
    if source in SETS:
        return str(source), {}
    path = Path(source).expanduser()
    if not path.suffix and not path.exists():
        raise InvalidSettingError(f"plant_parameters: '{source}' is no set and no file; {suggestion(path.name, SETS)}")
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise InvalidSettingError(f"{path}: expected lines such as 'base: sedan' and 'mass: 1500'")
    values = {str(name): value for name, value in document.items()}
    if str(values.pop("version", FILE_VERSION)) != str(FILE_VERSION):
        raise InvalidSettingError(f"{path}: this release reads version {FILE_VERSION} only")
    base = str(values.pop("base", DEFAULT_SET))
    if base not in SETS:
        raise InvalidSettingError(f"{path}: base: '{base}' is unknown; {suggestion(base, SETS)}")
    return base, values
