"""The LiDAR's settings and beam patterns."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from sim_nodes.core import limits
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.settings import When, mapping_setting, setting, when_set
from sim_nodes.sensors.settings import SensorSettings, when_sensor

NO_SPIN = "none"
CLOCKWISE = "clockwise"
_SLOWEST_SPIN = 0.25  # Hz. A point's `time_stamp` has 32 bits, which hold 4.3 s.
_EVEN = When("without `lidar_beams`", lambda values: not values["lidar_beams"])


def _even(count: int, low: float, high: float) -> tuple[float, ...]:
    return tuple(low + (high - low) * n / (count - 1) for n in range(count)) if count > 1 else ((low + high) / 2,)


# These are elevations in degrees, lowest first.
BEAMS = {
    "vlp16": _even(16, -15, 15),
    "hdl32e": _even(32, -30.67, 10.67),
    "vlp32c": (
        *(-25.0, -15.639, -11.31, -8.843, -7.254, -6.148, -5.333, -4.667),
        *_even(18, -4, 5 / 3),
        *(2.333, 3.333, 4.667, 7.0, 10.333, 15.0),
    ),
    "os1_64": _even(64, -22.5, 22.5),
    "os1_128": _even(128, -22.5, 22.5),
}


@dataclasses.dataclass(frozen=True)
class LidarSettings(SensorSettings):
    """The [LiDAR](sensors.md#lidar). Even when it is off, its position is the eye of the object lists."""

    EXTRAS = "extra_lidars"
    MAIN_ONLY = ("lidar_folder",)
    WHEN = when_sensor("lidar", on_demand=True)

    lidar_rate: float = setting(10.0, "Scans a second; at most one a tick", "Hz", 0.01, 1000)
    lidar_spin: str = setting(
        NO_SPIN,
        "Which way it [spins](sensors.md#motion-distortion), seen from above; with `none`, a scan takes no time",
        choices=(NO_SPIN, CLOCKWISE, "anticlockwise"),
        when=when_sensor("lidar"),
    )
    lidar_delay: float = setting(0.0, "From the end of a scan until it is published", "s", 0, 60)
    lidar_frame: str = setting("", "The frame of its clouds, if not `lidar_link`")
    lidar_x: float = setting(1.0, "Its position ahead of `base_link`", "m", -100, 100)
    lidar_y: float = setting(0.0, "Its position to the left", "m", -100, 100)
    lidar_z: float = setting(2.0, "Its height", "m", -100, 100)
    lidar_roll: float = setting(0.0, "Its roll in `base_link`", "rad", -7, 7)
    lidar_pitch: float = setting(0.0, "Its pitch; positive looks down", "rad", -7, 7)
    lidar_yaw: float = setting(0.0, "Its yaw", "rad", -7, 7)
    lidar_channels: int = setting(32, "Beams, evenly spaced", "", 1, 1024, when=_EVEN)
    lidar_vertical_fov: float = setting(40.0, "From the lowest of them to the highest", "deg", 0, 180, when=_EVEN)
    lidar_elevation: float = setting(-10.0, "Half way between those two", "deg", -90, 90, when=_EVEN)
    lidar_beams: str = setting(
        "", f"In place of those three: elevations in degrees, or one of {', '.join(BEAMS)}", separator=", "
    )
    lidar_horizontal_fov: float = setting(360.0, "About its x axis", "deg", 0.01, 360)
    lidar_resolution: float = setting(0.4, "From one firing to the next, rounded to fill the field", "deg", 0.01, 360)
    lidar_min_range: float = setting(0.3, "Nearer returns are dropped", "m", 0, 1e4)
    lidar_range: float = setting(200.0, "Of the furthest return", "m", 0.1, 1e4)
    lidar_noise: float = setting(0.0, "Standard deviation of a range", "m", 0, 10)
    lidar_dropout: float = setting(0.0, "Probability that a return is lost", "", 0, 1)
    lidar_layout: str = setting("XYZIRCAEDT", "Autoware's type of `points`", choices=("XYZIRCAEDT", "XYZIRC"))
    lidar_folder: str = setting("", "Write each scan there, as one of CARLA's PLY files")
    lidar_files: str = setting(
        "plain", "Which kind of file", choices=("plain", "semantic"), when=when_set("lidar_folder")
    )
    occupancy_cells: int = setting(200, "Along each side of the occupancy grid", "", 1, 2000)
    occupancy_resolution: float = setting(0.5, "The side of a cell", "m", 0.01, 100)
    extra_lidars: str = mapping_setting("More LiDARs by name, each with any of the above: `{rear: {lidar_yaw: 3.14}}`")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(abs(elevation) <= 90 + 1e-9 for elevation in self.elevations):
            name = "lidar_beams" if self.lidar_beams else "lidar_vertical_fov and lidar_elevation"
            raise InvalidSettingError(f"{name}: every beam must be between -90 and 90 degrees")
        if (rays := len(self.elevations) * self.columns) > limits.RAYS:
            raise InvalidSettingError(f"lidar_resolution: a scan would have {rays} rays; the most is {limits.RAYS}")
        if self.spins and self.lidar_rate < _SLOWEST_SPIN:
            raise InvalidSettingError(
                f"lidar_rate: got {self.lidar_rate:g} Hz; with lidar_spin it must be at least {_SLOWEST_SPIN:g} Hz"
            )
        if self.lidar_min_range >= self.lidar_range:
            raise InvalidSettingError(
                f"lidar_min_range: got {self.lidar_min_range:g} m; expected less than lidar_range"
            )

    def updated(self, values: Mapping[str, object]) -> "LidarSettings":
        if isinstance(beams := values.get("lidar_beams"), int | float):
            values = {**values, "lidar_beams": str(beams)}
        return SensorSettings.updated(self, values)

    def without_effect(self, defaults: Mapping[str, Any], run: Mapping[str, Any]) -> Iterator[tuple[str, When]]:
        is_eye = run["perception"] != "none" and not run["clairvoyant"]
        for name, when in super().without_effect(defaults, run):
            if not (is_eye and name in ("lidar_x", "lidar_y", "lidar_z")):
                yield name, when

    @property
    def mount(self) -> tuple[float, ...]:
        return self.lidar_x, self.lidar_y, self.lidar_z, self.lidar_roll, self.lidar_pitch, self.lidar_yaw

    @property
    def spins(self) -> bool:
        return self.lidar_spin != NO_SPIN

    @property
    def columns(self) -> int:
        return max(round(self.lidar_horizontal_fov / self.lidar_resolution), 1)

    @property
    def elevations(self) -> tuple[float, ...]:
        """Degrees, by channel."""
        if not self.lidar_beams:
            half = self.lidar_vertical_fov / 2
            return _even(self.lidar_channels, self.lidar_elevation - half, self.lidar_elevation + half)
        try:
            return BEAMS.get(self.lidar_beams) or tuple(map(float, self.lidar_beams.strip("[] ").split(",")))
        except ValueError:
            raise InvalidSettingError(
                f"lidar_beams: '{self.lidar_beams:.80}' is neither a model nor degrees such as -5,0,5; "
                f"{suggestion(self.lidar_beams, BEAMS)}"
            ) from None
