"""Joins pieces into the lanes of the road model, and gives each an outline.

Exporters cut a junction's roads into many sections, some under a micrometre long. So within a junction the pieces of
one lane are joined, and anywhere a sliver is left out and passes its links on.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.road.description import LaneKind, Outline
from sim_nodes.road.opendrive.pieces import Piece
from sim_nodes.road.polylines import plan_lengths

_SLIVER = 0.05  # m long
_HAIRLINE = 1e-3  # m wide
_STEP = 0.02  # m; a centre line that misses its joint by more is eased over to it
_EASING = 15.0  # m along for each metre across
_VERGE_WEIGHT = 0.01
_SPARSE = 16  # along a straight lane, one sample in so many is kept


@dataclasses.dataclass(eq=False)
class Course:
    pieces: list[Piece]
    stations: Array
    trace: Array  # as a piece's
    successors: list["Course"] = dataclasses.field(default_factory=list)
    predecessors: list["Course"] = dataclasses.field(default_factory=list)

    @property
    def first(self) -> Piece:
        return self.pieces[0]

    def width(self, end: int) -> float:
        return float(abs(self.trace[0, end, 4] - self.trace[2, end, 4]))

    def outline(self) -> Outline:
        bent = np.abs(np.diff(self.trace, 2, axis=1)).max(axis=(0, 2), initial=0) > 1e-7
        keep = np.concatenate([[True], bent, [True]]) | (np.arange(len(self.stations)) % _SPARSE == 0)
        trace = self.trace[:, keep]
        left, centre, right = (line[:, :3].copy() for line in trace)
        kerbs, driven = trace[::2, :, 3].T.copy(), self.first.kind == LaneKind.ROAD
        if driven:  # a raised stretch of road is part of the smooth surface; a pavement stands on it
            for line, traced in zip((left, centre, right), trace, strict=True):
                line[:, 2] += traced[:, 3]
            kerbs[:] = 0
        return Outline(left, right, centre, self.stations[keep], kerbs, 1.0 if driven else _VERGE_WEIGHT)


def join_pieces(successors: Mapping[Piece, Sequence[Piece]]) -> tuple[list[Course], dict[Piece, Course]]:
    """Return the lanes, and the one that stands for each piece. A piece without width has none."""
    courses = [_course(chain) for chain in _chains(successors)]
    course_of = {piece: course for course in courses for piece in course.pieces}
    for course in courses:
        for piece in successors[course.pieces[-1]]:
            _link(course, course_of[piece])
    kept, stand_ins = [], {}
    for course in courses:
        sliver = plan_lengths(course.trace[1])[-1] < _SLIVER
        if not sliver and max(piece.widths().max() for piece in course.pieces) >= _HAIRLINE:
            kept.append(course)
            continue
        before, after = ([c for c in side if c is not course] for side in (course.predecessors, course.successors))
        for other in before:
            other.successors.remove(course)
        for other in after:
            other.predecessors.remove(course)
        if sliver:
            stand_ins[course] = after + before
            for a in before:
                for b in after:
                    _link(a, b)
    final = {course: course for course in kept}
    for course, others in reversed(stand_ins.items()):
        if found := [final[other] for other in others if other in final]:
            final[course] = found[0]
    _ease_joints(kept)
    return kept, {piece: final[course] for piece, course in course_of.items() if course in final}


def _link(a: Course, b: Course) -> None:
    if b not in a.successors:
        a.successors.append(b)
        b.predecessors.append(a)


def _chains(successors: Mapping[Piece, Sequence[Piece]]) -> list[list[Piece]]:
    predecessors = defaultdict(list)
    for piece, onward in successors.items():
        for other in onward:
            predecessors[other].append(piece)
    goes_on = {
        a: b
        for a, onward in successors.items()
        for b in onward
        if a.road.junction
        and len(onward) == len(predecessors[b]) == 1
        and b.road is a.road
        and (a.end == b.start if a.forward else a.start == b.end)
        and (a.type, a.speed_limit, a.forward, not a.twin) == (b.type, b.speed_limit, b.forward, not b.twin)
        and np.linalg.norm(a.trace[1, -1, :3] - b.trace[1, 0, :3]) < _STEP
    }
    chains, later = [], set(goes_on.values())
    for piece in successors:
        if piece not in later:
            chains.append([piece])
            while chains[-1][-1] in goes_on:
                chains[-1].append(goes_on[chains[-1][-1]])
    return chains


def _course(chain: list[Piece]) -> Course:
    stations = np.concatenate([chain[0].stations[:1], *(piece.stations[1:] for piece in chain)])
    trace = np.concatenate([chain[0].trace[:, :1], *(piece.trace[:, 1:] for piece in chain)], axis=1)
    # Inside a bend tighter than its distance from the reference line, a lane runs backwards. Leave that part out.
    step, across = np.diff(trace[1, :, :2], axis=0), (trace[0] - trace[2])[1:, :2]
    onward = step[:, 0] * across[:, 1] - step[:, 1] * across[:, 0] > -1e-9
    keep = np.append(True, onward & (np.hypot(*step.T) > 1e-6))
    return Course(chain, stations[keep], trace[:, keep])


def _ease_joints(courses: Sequence[Course]) -> None:
    """Bend the middle of a lane that opens or closes over to that of the lane which it leaves or joins."""
    seen: set[tuple[Course, int]] = set()
    for start in ((course, end) for course in courses for end in (0, -1)):
        joint = [] if start in seen else [start]
        seen.add(start)
        for course, end in joint:
            others = [(other, -1 - end) for other in (course.successors if end else course.predecessors)]
            joint += [other for other in others if other not in seen]
            seen.update(others)
        if len(joint) < 2:
            continue
        anchor, at = max(joint, key=lambda e: (e[0].first.kind == LaneKind.ROAD, round(e[0].width(e[1]), 1), _brief(e)))
        target = anchor.trace[1, at, :2].copy()
        for course, end in joint:
            centre = course.trace[1, :: -1 if end else 1]
            miss = target - centre[0, :2]
            if np.hypot(*miss) > _STEP:
                along = plan_lengths(centre)
                u = np.clip(1 - along / min(max(_EASING * np.hypot(*miss), 3.0), along[-1]), 0, 1)
                centre[:, :2] += (u * u * (3 - 2 * u))[:, None] * miss


def _brief(end: tuple[Course, int]) -> float:
    """Of equally wide lanes the shortest stays, since it has the least room to ease."""
    return -abs(float(end[0].stations[-1] - end[0].stations[0]))
