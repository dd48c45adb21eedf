"""How the simulator and an outside stack keep time and start together."""

import dataclasses

from sim_nodes.core.settings import Section, setting, when_one_of

_EXTERNAL = when_one_of("driver", "external")


@dataclasses.dataclass(frozen=True)
class StackSettings(Section):
    """Working with [an outside stack](../guides/stack.md). The timeouts are in wall time."""

    lockstep: bool = setting(False, "From engagement on, the clock waits each control period for that time's command")
    control_period: float = setting(0.03, "The stack's, for `lockstep`; a multiple of `step`", "s", 1e-4, 10)
    stack_timeout: float = setting(
        10.0, "The longest wait for a command in `lockstep`, or to deliver a request", "s", 0.1, 1e6
    )
    idle_timeout: float = setting(
        1.0,
        "How long `lockstep` waits for a `--stack` to finish its work on our messages; 0 is not at all",
        "s",
        0,
        1e6,
    )
    operator: str = setting(
        "auto", "How the stack is given the ego's goal", choices=("auto", "services", "topic"), when=_EXTERNAL
    )
    engage_timeout: float = setting(60.0, "How long the stack may take to start, or to engage", "s", 0.1, 1e6)
    wait_for_stack: bool = setting(
        False, "Hold the start until the stack is there, even if the ego has no goal", when=_EXTERNAL
    )
    stamps: str = setting(
        "simulated", "Whether the clock starts at 0 or at the wall time", choices=("simulated", "wall")
    )
