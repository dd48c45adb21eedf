"""Joins pieces into the lanes of the road model, and gives each an outline.

Exporters cut a junction's roads into many sections, some under a micrometre long. So within a junction the pieces of
one lane are joined, and anywhere a sliver is left out and passes its links on.
"""

import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind, Outline
from sim_nodes.road.opendrive.layout import KERB, MIDDLE, XY, XYZ, T, Z
from sim_nodes.road.opendrive.pieces import LEFT, RIGHT, Piece
from sim_nodes.road.polylines import plan_lengths

_LEAST_LENGTH = 0.05  # m
_LEAST_WIDTH = 1e-3  # m
_STEP = 0.02  # m. A centre line that misses its joint by more is eased over to it.
_EASING = 15.0  # m along for each metre across
_VERGE_WEIGHT = 0.01
_START = 0  # This and _END index a lane's stations.
_END = -1
_THINNING = 16  # Along a straight lane, one sample in this many is kept.


@dataclasses.dataclass(eq=False)
class LaneChain:
    """The pieces that make one lane of the road model."""

    pieces: list[Piece]
    stations: Array
    samples: Array  # These are laid out as a piece's.
    successors: list["LaneChain"] = dataclasses.field(default_factory=list)
    predecessors: list["LaneChain"] = dataclasses.field(default_factory=list)

    @property
    def first(self) -> Piece:
        return self.pieces[0]

    @property
    def span(self) -> list[float]:
        """The least and the greatest of its stations."""
        return sorted((self.stations.item(_START), self.stations.item(_END)))

    def width(self, end: int) -> float:
        return float(abs(self.samples[LEFT, end, T] - self.samples[RIGHT, end, T]))

    def outline(self) -> Outline:
        keep = np.ones(len(self.stations), bool)
        _thin(np.ascontiguousarray(self.samples), keep)
        samples = self.samples[:, keep]
        left, centre, right = (line[:, XYZ].copy() for line in samples)
        kerbs = samples[[LEFT, RIGHT], :, KERB].T.copy()
        driven = self.first.kind == LaneKind.ROAD
        if driven:  # A raised stretch of road is part of the smooth surface, whereas a pavement stands on it.
            for line, sampled in zip((left, centre, right), samples, strict=True):
                line[:, Z] += sampled[:, KERB]
            kerbs[:] = 0
        return Outline(left, right, centre, self.stations[keep], kerbs, 1.0 if driven else _VERGE_WEIGHT)


@kernel
def _thin(samples: Array, keep: Array) -> None:
    """Keep, of the inner samples, those at which any line bends, and a few more."""
    for n in range(1, len(keep) - 1):
        keep[n] = n % _THINNING == 0
        for line in samples:
            for column in range(line.shape[1]):
                if abs((line[n + 1, column] - line[n, column]) - (line[n, column] - line[n - 1, column])) > 1e-7:
                    keep[n] = True


def join_pieces(successors: Mapping[Piece, Sequence[Piece]]) -> tuple[list[LaneChain], dict[Piece, LaneChain]]:
    """Return the lanes, and the one that stands for each piece. A piece without width has none."""
    chains = [_joined(pieces) for pieces in _runs_of_pieces(successors)]
    chain_of = {piece: chain for chain in chains for piece in chain.pieces}
    for chain in chains:
        for piece in successors[chain.pieces[-1]]:
            _link(chain, chain_of[piece])
    kept = []
    stand_ins = {}
    for chain in chains:
        sliver = plan_lengths(chain.samples[MIDDLE])[-1] < _LEAST_LENGTH
        if not sliver and max(piece.widths().max() for piece in chain.pieces) >= _LEAST_WIDTH:
            kept.append(chain)
            continue
        before = [other for other in chain.predecessors if other is not chain]
        after = [other for other in chain.successors if other is not chain]
        for other in before:
            other.successors.remove(chain)
        for other in after:
            other.predecessors.remove(chain)
        if sliver:
            stand_ins[chain] = after + before
            for a in before:
                for b in after:
                    _link(a, b)
    final = {chain: chain for chain in kept}
    for chain, others in reversed(stand_ins.items()):
        found = [final[other] for other in others if other in final]
        if found:
            final[chain] = found[0]
    _ease_joints(kept)
    return kept, {piece: final[chain] for piece, chain in chain_of.items() if chain in final}


def _link(a: LaneChain, b: LaneChain) -> None:
    if b not in a.successors:
        a.successors.append(b)
        b.predecessors.append(a)


def _runs_of_pieces(successors: Mapping[Piece, Sequence[Piece]]) -> list[list[Piece]]:
    predecessors = defaultdict(list)
    for piece, onward in successors.items():
        for other in onward:
            predecessors[other].append(piece)
    goes_on = {
        piece: onward[0]
        for piece, onward in successors.items()
        if len(onward) == 1 and len(predecessors[onward[0]]) == 1 and _continues(piece, onward[0])
    }
    runs = []
    later = set(goes_on.values())
    for piece in successors:
        if piece not in later:
            runs.append([piece])
            while runs[-1][-1] in goes_on:
                runs[-1].append(goes_on[runs[-1][-1]])
    return runs


def _joined(pieces: list[Piece]) -> LaneChain:
    stations = np.concatenate([pieces[0].stations[:1], *(piece.stations[1:] for piece in pieces)])
    samples = np.concatenate([pieces[0].samples[:, :1], *(piece.samples[:, 1:] for piece in pieces)], axis=1)
    # Inside a bend tighter than its distance from the reference line, a lane runs backwards. Leave that part out.
    keep = np.ones(len(stations), bool)
    _drop_backward_steps(np.ascontiguousarray(samples), keep)
    if keep.all():
        return LaneChain(pieces, stations, samples)
    return LaneChain(pieces, stations[keep], samples[:, keep])


@kernel
def _drop_backward_steps(samples: Array, keep: Array) -> None:
    for n in range(1, len(keep)):
        dx, dy = samples[MIDDLE, n, 0] - samples[MIDDLE, n - 1, 0], samples[MIDDLE, n, 1] - samples[MIDDLE, n - 1, 1]
        to_left = samples[LEFT, n, 0] - samples[RIGHT, n, 0], samples[LEFT, n, 1] - samples[RIGHT, n, 1]
        keep[n] = dx * to_left[1] - dy * to_left[0] > -1e-9 and math.hypot(dx, dy) > 1e-6


def _continues(a: Piece, b: Piece) -> bool:
    """Say whether `b` is the same lane of a junction's road as `a`, just after it."""
    return (
        bool(a.road.junction)
        and b.road is a.road
        and (a.end == b.start if a.forward else a.start == b.end)
        and (a.type, a.speed_limit, a.forward) == (b.type, b.speed_limit, b.forward)
        and (a.reverse_of is None) == (b.reverse_of is None)
        and math.dist(a.samples[MIDDLE, -1, XYZ], b.samples[MIDDLE, 0, XYZ]) < _STEP
    )


def _ease_joints(chains: Sequence[LaneChain]) -> None:
    """Bend the middle of a lane that opens or closes over to that of the lane which it leaves or joins."""
    for joint in _joints(chains):
        anchor, anchor_end = max(joint, key=_right_to_stay)
        target = anchor.samples[MIDDLE, anchor_end, XY].copy()
        for chain, end in joint:
            centre = chain.samples[MIDDLE] if end == _START else chain.samples[MIDDLE, ::-1]
            miss = target - centre[0, XY]
            if np.hypot(*miss) > _STEP:
                along = plan_lengths(centre)
                length = min(max(_EASING * np.hypot(*miss), 3.0), along[-1])
                u = np.clip(1 - along / length, 0, 1)
                centre[:, XY] += (u * u * (3 - 2 * u))[:, None] * miss


def _joints(chains: Sequence[LaneChain]) -> Iterator[list[tuple[LaneChain, int]]]:
    """Yield each group of two or more lane ends that links tie together."""
    seen: set[tuple[LaneChain, int]] = set()
    for first in itertools.product(chains, (_START, _END)):
        if first in seen:
            continue
        seen.add(first)
        joint = [first]
        for chain, end in joint:  # The list grows as the search goes on.
            if end == _END:
                others = [(other, _START) for other in chain.successors]
            else:
                others = [(other, _END) for other in chain.predecessors]
            joint += [other for other in others if other not in seen]
            seen.update(others)
        if len(joint) > 1:
            yield joint


def _right_to_stay(lane_end: tuple[LaneChain, int]) -> tuple[bool, float, float]:
    """A road lane stays before others, then the widest, and then the shortest, which has the least room to ease."""
    chain, end = lane_end
    length = abs(float(chain.stations[-1] - chain.stations[0]))
    return chain.first.kind == LaneKind.ROAD, round(chain.width(end), 1), -length
