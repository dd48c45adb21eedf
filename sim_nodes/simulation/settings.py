"""All the settings of a run."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim_nodes.core import limits
from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.files import expanded
from sim_nodes.core.settings import Section, overlaid, setting
from sim_nodes.evaluation.settings import CriteriaSettings
from sim_nodes.sensors.camera_settings import CameraSettings
from sim_nodes.sensors.gnss_settings import GnssSettings
from sim_nodes.sensors.lidar_settings import LidarSettings
from sim_nodes.sensors.objects_settings import PerceptionSettings
from sim_nodes.sensors.settings import ImuSettings, OdometrySettings, label_of
from sim_nodes.simulation.config_files import read_config
from sim_nodes.simulation.network_settings import NetworkSettings
from sim_nodes.simulation.stack_settings import StackSettings
from sim_nodes.traffic.settings import DriverSettings
from sim_nodes.vehicle.learned.settings import LearnedSettings
from sim_nodes.vehicle.plant_settings import PlantSettings, with_size_of_set
from sim_nodes.vehicle.settings import (
    LEARNED,
    MODELS,
    PH_SINGLE_TRACK,
    CommandSettings,
    KinematicSettings,
    ReportSettings,
    VehicleSettings,
)

SENSORS: tuple[str, ...] = ("gnss", "lidar", "camera")  # the optional nodes, in the order in which a tick reaches them
FRAME_READERS = ("lidar", "camera")  # those of them that are no stage, and are handed whole frames when they ask


@dataclasses.dataclass(frozen=True)
class RunSettings(Section):
    """What is simulated. Every node reads these."""

    map: str = setting(
        "", "A Lanelet2 or OpenDRIVE file, or a map folder; if empty, the scenario's or else the bundled town"
    )
    scenario: str = setting("", "An OpenSCENARIO file, in TIER IV's YAML or in XML, or a folder of them")
    variant: int = setting(0, "Which variant of the scenario or distribution, counted from 0", "", 0, 10**9)
    set: str = setting("", "Parameters to set or modifiers to pin: NAME=VALUE, separated by semicolons")
    package_path: str = setting("", "Folders that hold a folder a package, separated by colons")
    ego: str = setting("", "The scenario's entity to move through the vehicle model, if not the one that it marks")
    dialect: str = setting(
        "auto", "How to read the scenario; by default `asam` on OpenDRIVE", choices=("auto", "asam", "tier4")
    )
    model: str = setting(PH_SINGLE_TRACK, "The ego's vehicle model", choices=(*MODELS, LEARNED))
    driver: str = setting("builtin", "Who drives the ego", choices=("builtin", "external"))
    traffic: int = setting(0, "Vehicles of [background traffic](traffic.md)", "", 0, limits.ENTITIES)
    pedestrians_per_car: float = setting(0.1, "People who use the crosswalks, for each of those vehicles", "", 0, 100)
    sensors: str = setting("", f"Optional sensor nodes, separated by commas: {', '.join(SENSORS)}")
    step: float = setting(0.01, "Simulated time of one tick", "s", 1e-4, 1)
    physics_step: float = setting(0.001, "Longest sub-step of the ego's motion", "s", 1e-5, 0.05)
    seed: int = setting(0, "Seed of every random choice", "", 0, 2**32 - 1)
    profile: str = setting("default", "Whose topic names and defaults", choices=("default", "autoware"))
    consider_pose_by_road_slope: bool = setting(True, "Entities tilt with the road; if not, they stay level")
    consider_acceleration_by_road_slope: bool = setting(True, "Gravity pulls the ego along a slope")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.sensors.replace(",", " ").split():
            if name not in SENSORS:
                raise InvalidSettingError(f"sensors: '{name}' is unknown; {suggestion(name, SENSORS)}")

    @property
    def sensor_nodes(self) -> tuple[str, ...]:
        return tuple(name for name in SENSORS if name in self.sensors.replace(",", " ").split())

    @property
    def substeps(self) -> int:
        return math.ceil(to_ns(self.step) / to_ns(self.physics_step))


@dataclasses.dataclass(frozen=True)
class PaceSettings(Section):
    """How fast and how long a run goes. None of these changes the motion."""

    real_time_factor: float = setting(1.0, "Simulated seconds in a wall second; 0 is flat out", "", 0, 1e6)
    duration: float = setting(0.0, "Simulated time after which the run ends with success; 0 is never", "s", 0, 1e9)
    timeout: float = setting(600.0, "Simulated time after which a scenario has timed out", "s", 1e-4, 1e9)
    stall_timeout: float = setting(10.0, "Wall time after which a silent node ends the run", "s", 0.1, 1e6)
    paused: bool = setting(False, "Start paused, to be played or stepped through the [services](control.md)")
    keep_alive: bool = setting(False, "After a verdict, wait for a reset and do not shut down")


@dataclasses.dataclass(frozen=True)
class RecordingSettings(Section):
    """[Bags](recording.md)."""

    record_topics: str = setting("", "A regular expression that picks the topics to record, by name")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            re.compile(self.record_topics)
        except re.error as error:
            raise InvalidSettingError(f"record_topics: not a regular expression: {error}") from None


@dataclasses.dataclass(frozen=True)
class Settings:
    run: RunSettings = dataclasses.field(default_factory=RunSettings)
    pace: PaceSettings = dataclasses.field(default_factory=PaceSettings)
    criteria: CriteriaSettings = dataclasses.field(default_factory=CriteriaSettings)
    network: NetworkSettings = dataclasses.field(default_factory=NetworkSettings)
    vehicle: VehicleSettings = dataclasses.field(default_factory=VehicleSettings)
    plant: PlantSettings = dataclasses.field(default_factory=PlantSettings)
    learned: LearnedSettings = dataclasses.field(default_factory=LearnedSettings)
    kinematic: KinematicSettings = dataclasses.field(default_factory=KinematicSettings)
    commands: CommandSettings = dataclasses.field(default_factory=CommandSettings)
    reports: ReportSettings = dataclasses.field(default_factory=ReportSettings)
    stack: StackSettings = dataclasses.field(default_factory=StackSettings)
    perception: PerceptionSettings = dataclasses.field(default_factory=PerceptionSettings)
    recording: RecordingSettings = dataclasses.field(default_factory=RecordingSettings)
    driving: DriverSettings = dataclasses.field(default_factory=DriverSettings)
    imu: ImuSettings = dataclasses.field(default_factory=ImuSettings)
    gnss: GnssSettings = dataclasses.field(default_factory=GnssSettings)
    lidar: LidarSettings = dataclasses.field(default_factory=LidarSettings)
    camera: CameraSettings = dataclasses.field(default_factory=CameraSettings)
    odometry: OdometrySettings = dataclasses.field(default_factory=OdometrySettings)

    def sections(self) -> dict[str, Section]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def values(self, node: str | None = None) -> dict[str, Any]:
        """Return the settings that `node` reads, or all, by name."""
        sections = [self.sections()[name] for name in (SECTIONS_OF[node] if node else self.sections())]
        return {name: value for section in sections for name, value in section.values().items()}

    def updated(self, values: Mapping[str, object]) -> "Settings":
        known = self.values()
        for name in values:
            if name not in known:
                raise InvalidSettingError(f"'{name}' is no setting; {suggestion(str(name), known)}")
        values = with_size_of_set(values, self.vehicle)
        return Settings(**{name: section.updated(values) for name, section in self.sections().items()})  # type: ignore[arg-type]

    def checked(self) -> "Settings":
        """Refuse what is wrong only in combination."""
        physics_rate = self.run.substeps / self.run.step
        rates = {f"{label_of(name)}update_rate": imu.update_rate for name, imu in self.imu.imus.items()}
        rates |= {"gnss_rate": self.gnss.gnss_rate} if "gnss" in self.run.sensor_nodes else {}
        for name, rate in rates.items():
            if rate > physics_rate * (1 + 1e-9):
                raise InvalidSettingError(
                    f"{name}: got {rate:g} Hz; the physics runs at {physics_rate:g} Hz, "
                    "so lower the rate or physics_step"
                )
        self.learned.check_for(self.run.model, self.plant.lane_friction)
        if self.lidar.lidar_folder and "lidar" not in self.run.sensor_nodes:
            raise InvalidSettingError("lidar_folder: the LiDAR is off; add lidar to sensors")
        if self.stack.lockstep and self.run.driver == "builtin":
            raise InvalidSettingError(
                "lockstep: the built-in driver always is; for your own stack add driver:=external"
            )
        if self.stack.lockstep and to_ns(self.stack.control_period) % to_ns(self.run.step):
            raise InvalidSettingError(
                f"control_period: got {self.stack.control_period:g} s; expected a multiple of step, {self.run.step:g} s"
            )
        if self.stack.stamps == "wall" and (self.stack.lockstep or self.pace.real_time_factor != 1):
            raise InvalidSettingError("stamps: 'wall' needs a real_time_factor of 1, and no lockstep")
        return self

    def warnings(self) -> list[str]:
        return self.imu.warnings()


SECTIONS_OF = {
    "geo_map_server": ("run", "network"),
    "entity_simulator": (
        "run",
        "network",
        "pace",
        "criteria",
        "vehicle",
        "plant",
        "learned",
        "kinematic",
        "stack",
        "perception",
        "lidar",
        "recording",
    ),
    "driver": ("run", "network", "pace", "vehicle", "plant", "learned", "kinematic", "driving"),
    "ego_vehicle": ("run", "network", "pace", "vehicle", "kinematic", "commands", "reports", "stack", "odometry"),
    "ph_plant": ("run", "network", "pace", "vehicle", "plant", "learned", "commands"),
    "imu_filter": ("run", "network", "pace", "imu", "odometry"),
    "gnss": ("run", "network", "pace", "gnss"),
    "lidar": ("run", "network", "pace", "stack", "lidar"),
    "camera": ("run", "network", "pace", "stack", "camera"),
}


PROFILE_DEFAULTS: dict[str, dict[str, object]] = {
    "autoware": {
        "driver": "external",
        "model": "DELAY_STEER_ACC_GEARED",
        "state_rate": 40.0,
        "update_rate": 40.0,
        "imu_frame": "base_link",
        "x_stddev": 0.0001,
        "y_stddev": 0.0001,
        # The LiDAR of scenario_simulator_v2.
        "lidar_channels": 16,
        "lidar_vertical_fov": 30.0,
        "lidar_elevation": 0.0,
        "lidar_resolution": 1.0,
        # Autoware's sample vehicle.
        "wheel_radius": 0.383,
        "wheel_width": 0.235,
        "wheel_base": 2.79,
        "wheel_tread": 1.64,
        "front_overhang": 1.0,
        "rear_overhang": 1.1,
        "left_overhang": 0.128,
        "right_overhang": 0.128,
        "vehicle_height": 2.5,
    },
}


def settings_from(values: Mapping[str, object]) -> Settings:
    """Return the defaults of the profile that `values` names, changed by `values`."""
    defaults = dict(PROFILE_DEFAULTS.get(str(values.get("profile")), {}))
    if any(f"imu_{axis}" in values for axis in ("x", "y", "z", "roll", "pitch", "yaw")):
        defaults.pop("imu_frame", None)  # one that is mounted elsewhere is not in base_link
    return Settings().updated(defaults | dict(values))


def load_settings(config: str | os.PathLike[str] | None, overrides: Mapping[str, object]) -> Settings:
    """Return the defaults, changed by each configuration file and then by those `overrides` that are not None."""
    values: dict[str, object] = {}
    names = os.fspath(config or "")
    for name in [names] if Path(names).is_file() else filter(None, names.split(os.pathsep)):
        try:
            Settings().updated(read := read_config(expanded(name), SECTIONS_OF))
        except InvalidSettingError as error:
            raise InvalidSettingError(f"{name}: {error}") from error
        values = overlaid(values, read, CriteriaSettings.specs())
    given = {name: value for name, value in overrides.items() if value is not None}
    values = overlaid(values, given, CriteriaSettings.specs())
    if "wheel_base" in values:
        values.setdefault("ego_size", "settings")
    if str(values.get("lockstep")).lower() in ("true", "1"):
        values.setdefault("driver", "external")
    settings = settings_from(values)
    if settings.run.profile == "autoware" and settings.perception.perception != "none":
        # Its planners wait for the obstacle cloud and the occupancy grid, whichever other sensors are asked for.
        settings = settings.updated({"sensors": ",".join(dict.fromkeys([*settings.run.sensor_nodes, "lidar"]))})
    return settings.checked()
