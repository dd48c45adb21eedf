"""One family of exceptions, each named for the user's problem."""

import difflib
import errno
from collections.abc import Iterable


class SimError(Exception):
    """Base of every error that sim_nodes raises on purpose. Its message is one line, meant for the user."""


class UnreadableFileError(SimError):
    """An input file is missing, empty or not of the expected format."""


class MissingFileError(UnreadableFileError):
    """An input file does not exist."""


class UnwritableFileError(SimError):
    """An output file cannot be written."""


class InvalidMapError(SimError):
    """A map file is well formed but describes no usable road."""


class InvalidScenarioError(SimError):
    """A scenario file is well formed but wrong, or asks for something that we do not support."""


class ScenarioAbortedError(SimError):
    """A running scenario asked for the impossible, such as a vertex that cannot be reached in time."""


class UnusableLogError(SimError):
    """A driving log can be read, but no plant can be fitted to it."""


class InvalidSettingError(SimError):
    """A setting, flag or argument is unknown or out of range."""


class InvalidCommandError(SimError):
    """A command or pose for the ego holds a number that cannot be used."""


class InvalidPoseError(InvalidCommandError):
    """A pose is not finite, too far out, or in a frame that we do not know."""


class UnknownEntityError(SimError):
    """No entity of that name is in the world."""


class InvalidNameError(SimError):
    """An entity cannot be called that."""


class DuplicateNameError(InvalidNameError):
    """Another entity is called that."""


class UnknownResourceError(SimError):
    """What is to be spawned or loaded is of no kind that we know."""


class InvalidGeometryError(SimError, ValueError):
    """A point, mesh, image or other argument of a geometry function cannot be used."""


class NotOnMapError(SimError):
    """A lane or position does not exist on the map."""


class NoRouteError(SimError):
    """No route joins two positions."""


class MissingDependencyError(SimError):
    """Something must be installed first."""


class NodeLostError(SimError):
    """A node died, failed or stopped answering."""


class StackLostError(SimError):
    """The stack under test did not start, engage or answer in time."""


class ClusterError(SimError):
    """A Dask scheduler cannot be reached, or its workers cannot run our jobs."""


def is_full_disk(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def message_of(error: Exception) -> str:
    """Return the line that the user is shown."""
    if is_full_disk(error):  # The disk is that of standard output, the cache or TMPDIR. Our outputs name themselves.
        return f"cannot write ({str(error).partition('] ')[2]}); make room for the output, the cache and TMPDIR"
    if isinstance(error, SimError):
        return str(error)
    return " ".join(f"{type(error).__name__}: {error} (this is a bug; --debug shows where)".split())


def near_miss(name: str, known: Iterable[str]) -> str:
    """Return the known name from which this one differs only by a slip of the keys, or else nothing.

    It is much stricter than `suggestion`, since it decides whether a name that may be somebody else's is refused.
    """
    typed = name.lower()
    by_case = {other.lower(): other for other in known if abs(len(other) - len(name)) <= 2}
    swapped = [typed[:n] + typed[n + 1] + typed[n] + typed[n + 2 :] for n in range(len(typed) - 1)]
    close = difflib.get_close_matches(typed, by_case, n=1, cutoff=0.85)
    found = close or [spelling for spelling in swapped if spelling in by_case]
    return by_case[found[0]] if found else ""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about the unknown `name`: the nearest known name, or a few of them."""
    names = sorted(known)
    by_case = {known_name.lower(): known_name for known_name in names}
    nearest = difflib.get_close_matches(name.lower(), by_case, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{by_case[nearest[0]]}'?"
    if not names:
        return "there is none to choose from"
    return "known: " + ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
