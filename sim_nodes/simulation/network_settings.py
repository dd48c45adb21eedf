"""Where on the network the nodes can be heard."""

import dataclasses
import re

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.settings import Section, setting

LOCALHOST = "localhost"
ENVIRONMENT = "environment"
DEFAULT_DOMAINS = "20-101"  # These are clear of the usual low ones, and of Linux's ephemeral ports.
_LAST_DOMAIN = 232  # The ports of a higher one would be past 65535.


@dataclasses.dataclass(frozen=True)
class NetworkSettings(Section):
    """[Who can hear the nodes](nodes.md#the-network)."""

    discovery: str = setting(
        LOCALHOST,
        "`localhost` stays on this host whatever ROS's variables say; `environment` obeys them",
        choices=(LOCALHOST, ENVIRONMENT),
    )
    domains: str = setting(
        DEFAULT_DOMAINS, "The DDS domains from which `--stack` and the test helpers take a free one, as FIRST-LAST"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        domain_range(self.domains)


def domain_range(domains: str | range) -> range:
    """Return the domains that text such as 30-39, or a single number, stands for."""
    numbers = domains if isinstance(domains, range) else range(0)
    if match := re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", str(domains), re.ASCII):
        numbers = range(int(match[1]), int(match[2] or match[1]) + 1)
    if not numbers or numbers[0] not in range(_LAST_DOMAIN + 1) or numbers[-1] not in range(_LAST_DOMAIN + 1):
        raise InvalidSettingError(
            f"domains: got {domains!r:.80}; expected FIRST-LAST, such as 30-39, rising and within 0 to {_LAST_DOMAIN}"
        )
    return numbers
