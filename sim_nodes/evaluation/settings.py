"""What a run is held to."""

import dataclasses

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.settings import Section, items_of, list_setting
from sim_nodes.evaluation.criteria import BUILT_IN, Requirement, requirements_of


@dataclasses.dataclass(frozen=True)
class CriteriaSettings(Section):
    """What turns a success into a [failure](verdicts.md). Those of every file and argument add up."""

    require: str = list_setting("Criteria such as `max_jerk <= 4`, or `comfort`")
    allow: str = list_setting("Criteria to waive, such as `collision`")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._required()

    @property
    def waived(self) -> set[str]:
        """Names hold no commas, so commas may separate them too."""
        return set(items_of(self.allow.replace(",", ";")))

    @property
    def requirements(self) -> list[Requirement]:
        return [each for each in self._required() if not {each.measure, each.group} & self.waived]

    def check_waivers(self) -> None:
        """One file may waive what another requires, so this is for the settings of a whole run."""
        known = {*BUILT_IN, *(name for each in self._required() for name in (each.measure, each.group) if name)}
        if unknown := sorted(self.waived - known):
            raise InvalidSettingError(
                f"allow: '{unknown[0]:.80}' is no criterion of this run; {suggestion(unknown[0], known)}"
            )

    def _required(self) -> list[Requirement]:
        return [requirement for text in items_of(self.require) for requirement in requirements_of(text)]
