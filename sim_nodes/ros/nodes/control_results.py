"""The result codes of simulation_interfaces, and the errors that lead to them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from sim_nodes.core.errors import NodeLostError, SimError, UnknownEntityError, UnwritableFileError, message_of
from sim_nodes.messages.cdr import text

# All services share these. Each has its own codes too, from 101 on.
FEATURE_UNSUPPORTED = 0
OK = 1
NOT_FOUND = 2
INCORRECT_STATE = 3
OPERATION_FAILED = 4

FATAL_ERRORS = (NodeLostError, UnwritableFileError)  # They are no fault of a request's, and the graph cannot go on.


class RefusedError(SimError):
    """A request that gets one particular result code."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@contextlib.contextmanager
def result_codes(codes: Mapping[type[SimError], int]) -> Iterator[None]:
    """Give an error in this block the code of the first class that it belongs to."""
    try:
        yield
    except (RefusedError, *FATAL_ERRORS):
        raise
    except SimError as error:
        for kind, code in codes.items():
            if isinstance(error, kind):
                raise RefusedError(code, str(error)) from error
        raise


def fill_failure(result: Any, error: Exception) -> None:
    if isinstance(error, RefusedError):
        result.result = error.code
    elif isinstance(error, UnknownEntityError):
        result.result = NOT_FOUND
    else:
        result.result = OPERATION_FAILED
    result.error_message = text(message_of(error))
