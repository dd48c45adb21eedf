"""What the settings of all sensors share: there may be several devices of a kind, each with its own values."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.named_settings import as_text, groups_in, named_sections
from sim_nodes.core.settings import Section, When, mapping_setting, setting

MAIN = ""  # The name of the device that the settings describe unless they are in a named group.
MOUNTING = ("x", "y", "z", "roll", "pitch", "yaw")

_Settings = TypeVar("_Settings", bound="SensorSettings")


def sensor_names(sensors: str) -> tuple[str, ...]:
    """Return the items of the `sensors` setting, each once."""
    return tuple(dict.fromkeys(sensors.strip("[] ").replace(",", " ").split()))


def when_sensor(name: str, on_demand: bool = False) -> When:
    """Return the condition that a sensor is on. The Python API measures with some `on_demand`, even if they are off."""
    return When(
        f"with `{name}` in `sensors`" + (", or in Python" if on_demand else ""),
        lambda values: name in sensor_names(values["sensors"]) or (on_demand and values["on_demand"]),
    )


@dataclasses.dataclass(frozen=True)
class SensorSettings(Section):
    """The settings of one device. One of them holds more devices by name, such as {rear: {imu_x: -1}}."""

    EXTRAS: ClassVar[str]  # The name of that setting.
    SHARED: ClassVar[tuple[str, ...]] = ()  # An extra device starts with the main one's values of these.
    MAIN_ONLY: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, device in self.devices.items():
            for key in (self.EXTRAS, *self.MAIN_ONLY):
                if name != MAIN and getattr(device, key):
                    raise InvalidSettingError(f"{self.label_of(name)}only the main device can have {key}")

    def updated(self: _Settings, values: Mapping[str, object]) -> _Settings:
        return Section.updated(self, {name: as_text(value) for name, value in values.items()})

    @cached_property
    def devices(self) -> dict[str, Any]:
        """The main device's settings and then each extra one's, by name. All are of this class."""
        return {MAIN: self, **named_sections(self.EXTRAS, getattr(self, self.EXTRAS), self.extra_defaults)}

    def extra_defaults(self: _Settings, name: str) -> _Settings:
        return type(self)(**{key: getattr(self, key) for key in self.SHARED})

    def frames(self, name: str) -> dict[str, str]:
        """Return the frames of the device with this name, by their settings. One that is not given is named for it."""
        prefix = "" if name == MAIN else f"{name}_"
        given = {key: getattr(self, key) for key in self.specs() if key.endswith("_frame")}
        return {key: frame or f"{prefix}{key.removesuffix('_frame')}_link" for key, frame in given.items()}

    def label_of(self, name: str) -> str:
        """Return what goes before a setting's name in a message about this device."""
        return f"{self.EXTRAS}: {name}: " if name != MAIN else ""

    def extras_without_effect(self, run: Mapping[str, Any]) -> dict[str, dict[str, When]]:
        """Return the settings of each extra device that change nothing. Only what its own group gives is judged."""
        found = {}
        for name, given in groups_in(self.EXTRAS, getattr(self, self.EXTRAS)).items():
            device = self.devices[name]
            unmet = device.without_effect(device.implied_defaults().values(), {**run, **device.values()})
            found[name] = {key: when for key, when in unmet if key in (given or {})}
        return found

    def implied_defaults(self: _Settings) -> _Settings:
        """Return what this device's settings are unless they are given."""
        return type(self)()


def with_common_settings(name: str, own: type[Section]) -> type[SensorSettings]:
    """Return a sensor's own settings together with a rate, a delay, a mounting and extras, where it lacks them."""
    extras = f"extra_{name.removesuffix('s')}s"
    common = {
        f"{name}_rate": setting(10.0, "Readings a second; at most one a tick", "Hz", 0.01, 1000),
        f"{name}_delay": setting(0.0, "From a reading's stamp until it is published", "s", 0, 60),
        **{f"{name}_{axis}": setting(0.0, "Its position in `base_link`", "m", -100, 100) for axis in MOUNTING[:3]},
        **{f"{name}_{angle}": setting(0.0, "Its angle in `base_link`", "rad", -7, 7) for angle in MOUNTING[3:]},
        f"{name}_frame": setting("", f"The frame of its messages, if not `{name}_link`"),
        extras: mapping_setting("More of them by name, each with any of the above"),
    }
    fields: list[Any] = [(key, Any, field) for key, field in common.items() if key not in own.specs()]
    bases = (SensorSettings,) if own is Section else (own, SensorSettings)
    namespace = {"EXTRAS": extras, "WHEN": when_sensor(name)}
    return dataclasses.make_dataclass(own.__name__, fields, bases=bases, namespace=namespace, frozen=True)
