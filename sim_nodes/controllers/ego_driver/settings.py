"""The built-in driver's settings."""

import dataclasses

from sim_nodes.core.settings import Section, setting, when_one_of


@dataclasses.dataclass(frozen=True)
class DriverSettings(Section):
    """[The built-in driver](driver.md)."""

    WHEN = when_one_of("driver", "builtin")

    max_speed: float = setting(
        100.0, "Never faster than this, whatever the lane's limit or a scenario says", "m/s", 0, 100
    )
    acceleration: float = setting(1.5, "When speeding up", "m/s²", 0.1, 10)
    deceleration: float = setting(1.5, "When slowing for what it has seen in time", "m/s²", 0.1, 8)
    braking: bool = setting(True, "For other entities, lights and signs; switch it off to see what a test then reports")
    lateral_acceleration: float = setting(
        2.0, "The most that it takes a bend with; 2.25 times this to keep a scenario's speed", "m/s²", 0.1, 8
    )
    passing: bool = setting(True, "Of what is parked in its lane, where the markings allow; otherwise it waits")
