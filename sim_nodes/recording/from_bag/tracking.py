"""Which sightings are of one road user.

Short pieces come first, from the lists' ids or by matching each list to the last. Pieces are then joined across gaps.
A bag shows both sides of a gap, so a join can ask that the velocities before and after it account for the way between.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from sim_nodes.core.tables import Array
from sim_nodes.recording.from_bag.drive import JUMP, TOP_SPEED
from sim_nodes.world.bodies import Category

Track = Array  # It holds rows of `Sighting`, in the order of time.

_LONGEST_GAP = 3.0  # s
_LONGEST_OVERLAP = 1.5  # A tracker may keep a lost object for this many seconds beside its successor.
_MISSED_LISTS = 3.5  # A piece ends after this many intervals between lists.
_RECENT = 0.55  # The sightings of this many seconds give a piece's velocity.
_GATE = 1.2  # A sighting may be this many metres from where it was expected.
_DRIFT = 0.6  # Across a gap, that grows by this many m/s.
_ACCELERATION = 6.0  # m/s²
_RUNNING = 5.0  # m/s


class _End(NamedTuple):
    """The first or last sighting of a piece. Points in the plane are x + iy."""

    time: float
    point: complex
    velocity: complex
    has_velocity: bool
    label: int


def points_of(track: Track) -> Array:
    return track["position"][:, 0] + 1j * track["position"][:, 1]


def tracks_of(sightings: Track) -> list[Track]:
    """Return the tracks in the order of their starts."""
    has_id = sightings["id"] >= 0
    pieces = _pieces_by_id(sightings[has_id]) + _pieces_by_motion(sightings[~has_id])
    return _joined(sorted(pieces, key=lambda piece: piece["time"][0]))


def _pieces_by_id(sightings: Track) -> list[Track]:
    """An id may be used again for something else. What is found where it was lost has stood there all along."""
    if not len(sightings):
        return []
    _, unique = np.unique(sightings[["id", "time"]], return_index=True)
    sightings = sightings[unique]
    gaps = np.diff(sightings["time"])
    steps = np.abs(np.diff(points_of(sightings)))
    is_lost = (gaps > _LONGEST_GAP) & (steps > _GATE)
    breaks = (np.diff(sightings["id"]) != 0) | is_lost | (steps > JUMP + TOP_SPEED * gaps)
    return np.split(sightings, np.flatnonzero(breaks) + 1)


def _pieces_by_motion(sightings: Track) -> list[Track]:
    times, firsts = np.unique(sightings["time"], return_index=True)
    if len(times) < 2:
        return []
    patience = min(_MISSED_LISTS * np.median(np.diff(times)), _LONGEST_GAP)
    points = points_of(sightings)
    pieces: list[list[int]] = []
    ends: dict[int, _End] = {}
    for time, rows in zip(times, np.split(np.arange(len(sightings)), firsts[1:]), strict=True):
        ends = {n: end for n, end in ends.items() if time - end.time <= patience}
        owners = {}
        # Pieces that have a velocity choose first, since the others could be anywhere near.
        for has_velocity in (True, False):
            seekers = [n for n, end in ends.items() if end.has_velocity == has_velocity]
            free = np.array([row for row in rows if row not in owners], int)
            costs = [_costs_of_following(ends[n], time, points[free], sightings[free]) for n in seekers]
            for seeker, found in _assignment(np.array(costs).reshape(len(seekers), len(free))):
                owners[free[found]] = seekers[seeker]
        for row in rows:
            n = owners.get(row, len(pieces))
            if n == len(pieces):
                pieces.append([])
            pieces[n].append(row)
            ends[n] = _end_of(sightings[pieces[n][-20:]], -1)
    return [sightings[piece] for piece in pieces]


def _costs_of_following(end: _End, time: float, points: Array, listed: Track) -> Array:
    """Return the distance of each sighting from where the piece leads, as a share of what is allowed."""
    gap = time - end.time
    misses = points - (end.point + end.velocity * gap)
    allowed = _GATE + _ACCELERATION * gap * (gap + _RECENT) / 2
    if end.has_velocity:
        costs = np.abs(misses) / allowed
    else:  # Its speed is unknown, but a vehicle goes the way that it points.
        misses *= np.exp(-1j * listed["heading"])
        along = allowed + gap * (_RUNNING if end.label == Category.PEDESTRIAN else TOP_SPEED)
        across = np.where(listed["availability"] > 0, allowed, along)
        costs = np.hypot(misses.real / along, misses.imag / across)
    return np.where(_may_be_alike(end.label, listed["label"]), costs, np.inf)


def _may_be_alike(label: int, others: Array) -> Array:
    """Classes flicker, but a person does not become a car."""
    motorised = range(Category.CAR, Category.TRAILER + 1)
    if label in motorised:
        return others != Category.PEDESTRIAN
    if label == Category.PEDESTRIAN:
        return ~np.isin(others, motorised)
    return np.ones(len(others), bool)


def _assignment(costs: Array) -> list[tuple[int, int]]:
    """Return the pairs of the least total cost, where a row that is left alone costs 1."""
    rows, columns = linear_sum_assignment(np.minimum(costs, 1.0))
    return [(row, column) for row, column in zip(rows, columns, strict=True) if costs[row, column] < 1]


def _end_of(piece: Track, n: int) -> _End:
    """Return the first end of a piece for 0, and the last for -1."""
    times = piece["time"] - piece["time"][n]
    points = points_of(piece)
    label = int(piece["label"][n])
    if len(piece) == 1:
        return _End(piece["time"][n], points[n], 0j, False, label)
    near = np.abs(times) <= max(_RECENT, np.sort(np.abs(times))[1])
    offsets = times[near] - times[near].mean()
    velocity = offsets @ (points[near] - points[n]) / (offsets @ offsets)
    return _End(piece["time"][n], points[n], velocity, True, label)


def _joined(pieces: list[Track]) -> list[Track]:
    """`pieces` are in the order of their starts. The best joins are made first."""
    if not pieces:
        return []
    starts = _End._make(map(np.array, zip(*(_end_of(piece, 0) for piece in pieces), strict=True)))
    joins = []
    for n, piece in enumerate(pieces):
        end = _end_of(piece, -1)
        earliest = max(end.time - _LONGEST_OVERLAP, piece["time"][0])
        first, stop = np.searchsorted(starts.time, [earliest, end.time + _LONGEST_GAP], "right")
        costs = _costs_of_joining(end, _End._make(np.asarray(column)[first:stop] for column in starts))
        for k in first + np.flatnonzero(costs < 1):
            if pieces[k]["time"][-1] > end.time:
                # The nearest in time goes first, so that a join does not pass over a piece between the two.
                joins.append((costs[k - first] + abs(pieces[k]["time"][0] - end.time), n, k))
    successors: dict[int, int] = {}
    taken = set()
    for _, n, k in sorted(joins):
        if n not in successors and k not in taken:
            successors[n] = k
            taken.add(k)
    tracks = []
    for n in sorted(set(range(len(pieces))) - taken):
        parts = []
        while n in successors:
            parts.append(pieces[n][pieces[n]["time"] < pieces[successors[n]]["time"][0]])
            n = successors[n]
        tracks.append(np.concatenate([*parts, pieces[n]]))
    return tracks


def _costs_of_joining(end: _End, starts: _End) -> Array:
    """`starts` holds an array in each field."""
    gaps = np.asarray(starts.time - end.time)
    before = end.velocity if end.has_velocity else starts.velocity
    after = np.where(starts.has_velocity, starts.velocity, before)
    misses = np.abs(starts.point - end.point - gaps * (before + after) / 2)
    allowed = _GATE + _DRIFT * np.maximum(gaps, 0.0)
    if end.label == Category.PEDESTRIAN:  # People walk closer together than cars drive.
        allowed /= 2
    is_possible = np.abs(after - before) <= _ACCELERATION * (np.abs(gaps) + _RECENT)
    return np.where(is_possible & _may_be_alike(end.label, np.asarray(starts.label)), misses / allowed, np.inf)
