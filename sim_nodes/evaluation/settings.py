"""What a run is held to."""

import dataclasses

from sim_nodes.core.settings import Section, list_setting


@dataclasses.dataclass(frozen=True)
class CriteriaSettings(Section):
    """What turns a success into a [failure](verdicts.md). Those of every file and argument add up."""

    require: str = list_setting("Criteria such as `max_jerk <= 4`, or `comfort`")
    allow: str = list_setting("Criteria to waive, such as `collision`")
