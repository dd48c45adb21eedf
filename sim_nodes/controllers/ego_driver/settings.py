"""The built-in driver's settings."""

import dataclasses

from sim_nodes.core.settings import Section, setting, when_one_of


@dataclasses.dataclass(frozen=True)
class DriverSettings(Section):
    """The built-in driver."""

    WHEN = when_one_of("driver", "builtin")

    max_speed: float = setting(50.0, "Never faster than this, nor than the lane's limit", "m/s", 0, 100)
    acceleration: float = setting(1.5, "When speeding up", "m/s²", 0.1, 10)
    deceleration: float = setting(1.5, "When slowing for what it has seen in time", "m/s²", 0.1, 8)
    braking: bool = setting(True, "For other entities, lights and signs; switch it off to see what a test then reports")
    lateral_acceleration: float = setting(2.0, "The most that it takes a bend with", "m/s²", 0.1, 8)
