"""Which run of one file is which of the other. Their numbers do not say, as those move when a variant is added."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from sim_nodes.comparison.results import Run


class Pairing(NamedTuple):
    pairs: list[tuple[Run, Run]]
    only_old: list[Run]
    only_new: list[Run]
    folders: tuple[str, str] | None  # The scenarios were taken to have moved from the first of these to the second.


def pair_runs(old: Sequence[Run], new: Sequence[Run]) -> Pairing:
    """Pair runs by their scenario and values. Those that have the same are paired in their order."""
    folders = _moved(old, new)
    if folders:
        old = [_relative(run, folders[0]) for run in old]
        new = [_relative(run, folders[1]) for run in new]
    partners: dict[int, int] = {}

    def match(key: Callable[[Run], Hashable], fits: Callable[[Run, Run], bool]) -> None:
        taken = set(partners.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for n, run in enumerate(new):
            if n not in taken:
                waiting[key(run)].append(n)
        for n, run in enumerate(old):
            candidates = waiting[key(run)]
            if n not in partners and candidates and fits(run, new[candidates[0]]):
                partners[n] = candidates.popleft()

    match(_values, lambda _old, _new: True)
    # A variant that could not be read has no values, so only its number tells which it is.
    match(lambda run: (run.scenario, run.variant), lambda first, second: _is_unread(first) or _is_unread(second))
    paired = set(partners.values())
    return Pairing(
        pairs=[(old[n], new[partners[n]]) for n in sorted(partners)],
        only_old=[run for n, run in enumerate(old) if n not in partners],
        only_new=[run for n, run in enumerate(new) if n not in paired],
        folders=folders,
    )


def _values(run: Run) -> Hashable:
    return run.scenario, frozenset(run.modifiers.items()) or run.variant


def _is_unread(run: Run) -> bool:
    return run.verdict == "error" and not run.modifiers


def _moved(old: Sequence[Run], new: Sequence[Run]) -> tuple[str, str] | None:
    """Two jobs of a CI server may have their checkouts in different folders."""
    if not new or {run.scenario for run in old} & {run.scenario for run in new}:
        return None
    try:
        before, after = (os.path.commonpath([os.path.split(run.scenario)[0] for run in runs]) for runs in (old, new))
    except ValueError:  # A file has both absolute and relative paths.
        return None
    return (before or ".", after or ".") if before != after else None


def _relative(run: Run, folder: str) -> Run:
    return run._replace(scenario=os.path.relpath(run.scenario, folder))
