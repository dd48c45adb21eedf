"""The settings of a fit, and of driving with its result."""

import dataclasses

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.settings import Section, setting, when_one_of
from sim_nodes.vehicle.settings import LEARNED


@dataclasses.dataclass(frozen=True)
class FitSettings(Section):
    mass: float = setting(1093.295, "The car's mass, which turns the books into joules", "kg", 0.1, 1e6)
    steps: int = setting(2000, "Optimiser steps on rollouts", "", 0, 1e7)
    filter_steps: int = setting(200, "Optimiser steps on the filter's objective, which finds the noise", "", 0, 1e7)
    features: int = setting(64, "Random features of each Gaussian process", "", 1, 4096)
    form: str = setting("modulated", "Steering turns D, or is an input", choices=("modulated", "steering_input"))
    seed: int = setting(0, "Of the features and the batches", "", 0, 2**32)


@dataclasses.dataclass(frozen=True)
class LearnedSettings(Section):
    """The plant of `model:=learned`."""

    WHEN = when_one_of("model", LEARNED)

    learned_model: str = setting("", "The file that `sim-nodes plant fit` wrote")
    learned_noise: bool = setting(False, "Also apply the random forces that the fit found, drawn from the run's seed")

    def check_for(self, model: str, lane_friction: str) -> None:
        if model == LEARNED and lane_friction:
            raise InvalidSettingError("lane_friction: the learned plant knows only the grip of its logs")
