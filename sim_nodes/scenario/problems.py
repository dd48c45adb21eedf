"""Where a scenario's mistakes go. A run ends at the first, and `sim-nodes check` goes on to list them all."""

import contextlib
from collections.abc import Iterator

from sim_nodes.core.errors import SimError


class Problems:
    def __init__(self, keep_going: bool = False) -> None:
        self.keep_going = keep_going
        self.errors: list[str] = []

    def add(self, error: SimError) -> None:
        """Raise the error, or keep it if all are wanted."""
        if not self.keep_going:
            raise error
        if str(error) not in self.errors:
            self.errors.append(str(error))

    @contextlib.contextmanager
    def of_a_part(self) -> Iterator[None]:
        """Do the work on a part of a scenario. If all errors are wanted, one in it ends only this block."""
        try:
            yield
        except SimError as error:
            if not self.keep_going:
                raise
            self.add(error)


FIRST_ONLY = Problems()
