"""The GNSS receiver's settings."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.named_settings import named_sections
from sim_nodes.core.settings import Section, Spec, mapping_setting, setting, when_set
from sim_nodes.sensors.settings import SensorSettings, when_sensor

STATUSES = ("fix", "sbas", "gbas")  # They are in the order of sensor_msgs/NavSatStatus.
_GEOID_HEIGHT = Spec(0.0, "", "m", -120, 120, ())


@dataclasses.dataclass(frozen=True)
class GnssEvent(Section):
    """It holds while both the time and the antenna's place are within its bounds."""

    kind: str = setting("outage", "No fix, no message at all, or an offset", choices=("outage", "silence", "jump"))
    start: float = setting(0.0, "When it begins", "s", 0, 1e9)
    end: float = setting(1e9, "When it is over", "s", 0, 1e9)
    x: float = setting(0.0, "Centre of its region in `map`", "m", -1e8, 1e8)
    y: float = setting(0.0, "Centre of its region in `map`", "m", -1e8, 1e8)
    radius: float = setting(0.0, "Radius of its region; 0 is everywhere", "m", 0, 1e8)
    east: float = setting(0.0, "A jump's offset", "m", -1e6, 1e6)
    north: float = setting(0.0, "A jump's offset", "m", -1e6, 1e6)
    up: float = setting(0.0, "A jump's offset", "m", -1e6, 1e6)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end <= self.start:
            raise InvalidSettingError(f"end: got {self.end:g} s; expected a time after start, {self.start:g} s")
        if (self.x or self.y) and not self.radius:
            raise InvalidSettingError("radius: a region at x and y needs one")
        if (self.kind == "jump") != any((self.east, self.north, self.up)):
            raise InvalidSettingError("kind: a jump, and only a jump, has an offset east, north or up")


@dataclasses.dataclass(frozen=True)
class GnssSettings(SensorSettings):
    """The [GNSS receiver](sensors.md#gnss). By default it is free of noise and sits at `base_link`."""

    EXTRAS = "extra_gnss"
    SHARED = ("gnss_origin", "gnss_geoid_height")
    WHEN = when_sensor("gnss")

    gnss_rate: float = setting(10.0, "Fixes a second; at most one a physics step", "Hz", 0.01, 1000)
    gnss_latency: float = setting(0.0, "From a fix's stamp until it is published", "s", 0, 60)
    gnss_frame: str = setting("", "The antenna's frame, if not `gnss_link`")
    gnss_x: float = setting(0.0, "The antenna's position ahead of `base_link`", "m", -100, 100)
    gnss_y: float = setting(0.0, "Its position to the left", "m", -100, 100)
    gnss_z: float = setting(0.0, "Its height", "m", -100, 100)
    gnss_horizontal_noise: float = setting(0.0, "Standard deviation of white noise, east and north", "m", 0, 1e4)
    gnss_vertical_noise: float = setting(0.0, "The same, up", "m", 0, 1e4)
    gnss_horizontal_wander: float = setting(0.0, "Standard deviation of a slow error, east and north", "m", 0, 1e4)
    gnss_vertical_wander: float = setting(0.0, "The same, up", "m", 0, 1e4)
    gnss_wander_time: float = setting(
        60.0,
        "Correlation time of the slow error",
        "s",
        0.001,
        1e9,
        when=when_set("gnss_horizontal_wander", "gnss_vertical_wander"),
    )
    gnss_velocity_noise: float = setting(0.0, "Standard deviation along each axis", "m/s", 0, 100)
    gnss_orientation_noise: float = setting(0.0, "Standard deviation about each axis", "rad", 0, 1)
    gnss_status: str = setting("fix", "The kind of fix to report; `gbas` is usual for RTK", choices=STATUSES)
    gnss_axes: str = setting("enu", "Of velocity and orientation: true north, or grid north", choices=("enu", "map"))
    gnss_origin: str = setting(
        "", "Latitude,longitude[,altitude] of `map`'s origin, in place of a geo-reference", separator=","
    )
    gnss_geoid_height: str = setting(
        "", "Metres from the ellipsoid up to the geoid, if the map's heights count from it"
    )
    gnss_events: str = mapping_setting("Outages and jumps by name: `{tunnel: {kind: outage, start: 10, end: 20}}`")
    extra_gnss: str = mapping_setting("More receivers by name, each with any of the above: `{rear: {gnss_x: -1}}`")

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.origin, self.events, self.geoid_height
        if self.gnss_origin and self.gnss_geoid_height:
            raise InvalidSettingError("gnss_geoid_height: no effect with gnss_origin; add it to that altitude")

    def updated(self, values: Mapping[str, object]) -> "GnssSettings":
        """The geoid's height is kept as text, so that a height of 0 differs from none."""
        height = values.get("gnss_geoid_height")
        as_text = {"gnss_geoid_height": str(height)} if isinstance(height, int | float) else {}
        return SensorSettings.updated(self, {**values, **as_text})

    @cached_property
    def events(self) -> tuple[GnssEvent, ...]:
        return tuple(named_sections("gnss_events", self.gnss_events, lambda _: GnssEvent()).values())

    @property
    def geoid_height(self) -> float | None:
        if not self.gnss_geoid_height:
            return None
        return float(_GEOID_HEIGHT.check("gnss_geoid_height", self.gnss_geoid_height))

    @property
    def origin(self) -> tuple[float, float, float] | None:
        if not self.gnss_origin:
            return None
        try:
            numbers = [float(word) for word in self.gnss_origin.strip("[]() ").split(",")]
        except ValueError:
            numbers = []
        if len(numbers) not in (2, 3) or not all(
            abs(n) <= top for n, top in zip(numbers, (90, 180, 1e5), strict=False)
        ):
            raise InvalidSettingError(
                f"gnss_origin: got {self.gnss_origin!r:.80}; expected degrees and metres, such as 47.05,8.3,436"
            )
        return numbers[0], numbers[1], sum(numbers[2:], 0.0)
