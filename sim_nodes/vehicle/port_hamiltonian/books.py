"""The plant's energy books, in joules.

dH = supplied + external - brake - dissipated - numerical + terrain + limiter + override + residual
"""

from typing import NamedTuple


class Books(NamedTuple):
    """Where the energy of one tick, or of a whole run, came from and went, in joules."""

    H: float = 0.0  # kinetic plus potential energy at the end
    dH: float = 0.0
    supplied: float = 0.0  # by the drive
    external: float = 0.0  # by outside forces
    brake: float = 0.0
    dissipated: float = 0.0  # by tyre slip, rolling resistance and drag
    numerical: float = 0.0  # by the integrator, where it departs from the midpoint rule
    terrain: float = 0.0  # the change of height that the step's gradient did not see
    limiter: float = 0.0  # by the speed limit, and by the hold at rest
    override: float = 0.0  # by putting the car somewhere else
    residual: float = 0.0  # what none of these explains: round-off

    def then(self, later: "Books") -> "Books":
        """Return the books of this span and the next together."""
        return Books(later.H, *(a + b for a, b in zip(self[1:], later[1:], strict=True)))
