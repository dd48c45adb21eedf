"""The settings of the object lists."""

import dataclasses

from sim_nodes.core.settings import Section, When, setting

_LISTED = When("if `perception` is not none", lambda values: values["perception"] != "none")


@dataclasses.dataclass(frozen=True)
class PerceptionSettings(Section):
    """The [object lists and traffic lights](sensors.md#object-lists)."""

    perception: str = setting(
        "detected", "Which stage of perception is published", choices=("detected", "predicted", "none")
    )
    object_rate: float = setting(10.0, "Of the object lists", "Hz", 0.01, 1000, when=_LISTED)
    detection_range: float = setting(300.0, "From the ego, beyond which nothing is listed", "m", 0, 1e6, when=_LISTED)
    clairvoyant: bool = setting(
        False, "Also detect what is [hidden](sensors.md#occlusion) from the LiDAR's position", when=_LISTED
    )
    detection_noise: float = setting(
        0.0, "Standard deviation of a detected object's x and y", "m", 0, 100, when=_LISTED
    )
    detection_dropout: float = setting(0.0, "Probability that a list misses an object", "", 0, 1, when=_LISTED)
    detection_delay: float = setting(0.0, "From the measurement to its publication", "s", 0, 60, when=_LISTED)
    ground_truth_delay: float = setting(0.0, "The same for the true objects", "s", 0, 60, when=_LISTED)
    detection_seed: int = setting(
        0, "Changes the noise and the misses, and nothing else", "", 0, 2**32 - 1, when=_LISTED
    )
