"""Where every entity was, and what the lights showed. The longer the run, the fewer of its frames are kept."""

from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.clock import SECOND
from sim_nodes.core.tables import Array
from sim_nodes.recording.report.packing import column
from sim_nodes.simulation.records import Frame
from sim_nodes.world.bodies import Body
from sim_nodes.world.signals import ASPECTS
from sim_nodes.world.world import World

BUDGET = 700_000  # poses, which is ten minutes of 100 cars at 10 Hz
_OVERHEAD = 15  # of a frame, in poses
_PERIOD = SECOND // 20
_ENDING = 10 * SECOND  # is thinned last, as it is what led to the verdict
_COLUMNS = {"x": (0.01, 2), "y": (0.01, 2), "z": (0.01, 1), "heading": (0.002, 1), "speed": (0.01, 1)}


class _Still(NamedTuple):
    time: int
    entities: Array  # the number of each that is present
    poses: Array  # a row for each of _COLUMNS
    signals: Array

    @property
    def cost(self) -> int:
        return len(self.entities) + _OVERHEAD + len(self.signals) // 40


class Tracks:
    def __init__(self, world: World, budget: int = BUDGET) -> None:
        self._world, self._budget = world, budget
        self._bodies = world.bodies[:0]
        self._numbers: dict[Body, int] = {}  # a row of the world's may pass to another entity
        self._rows = np.zeros(0, np.int32)
        self._stills: list[_Still] = []
        self._period, self._cost, self._due = _PERIOD, 0, 0

    def __call__(self, frame: Frame) -> None:
        if self._world.bodies is not self._bodies:
            self._bodies = self._world.bodies
            self._rows = np.array([self._numbers.setdefault(b, len(self._numbers)) for b in self._bodies], np.int32)
        self._last = frame
        if frame.time >= self._due:
            self._due = (frame.time // _PERIOD + 1) * _PERIOD
            self._stills.append(self._still(frame))
            self._cost += self._stills[-1].cost
            if self._cost > self._budget * 1.1:
                self._thin()

    def number(self, row: int) -> int:
        """Return the report's number for the entity that is now in this row of the world."""
        return int(self._rows[row])

    def content(self) -> dict[str, Any]:
        if self._cost > self._budget or self._period > _PERIOD:
            self._thin()
        stills = [still for still in self._stills if still.time < self._last.time] + [self._still(self._last)]
        entities = np.concatenate([still.entities for still in stills])
        frames = np.repeat(np.arange(len(stills)), [len(still.entities) for still in stills])
        order = np.argsort(entities, kind="stable")
        poses = np.concatenate([still.poses for still in stills], axis=1)[:, order]
        poses[list(_COLUMNS).index("heading")] = np.unwrap(np.nan_to_num(poses[list(_COLUMNS).index("heading")]))
        counts = np.bincount(entities, minlength=len(self._numbers)).tolist()
        return {
            "time": column(np.array([still.time for still in stills]) / SECOND, 1e-6, 2),
            "entities": [_entity(body, count) for body, count in zip(self._numbers, counts, strict=True)],
            "frame": column(frames[order], 1, 2),
            **{name: column(values, *form) for (name, form), values in zip(_COLUMNS.items(), poses, strict=True)},
            "signals": [_changes(aspects) for aspects in np.array([still.signals for still in stills]).T],
        }

    def _still(self, frame: Frame) -> _Still:
        present = frame.entities["present"].nonzero()[0]
        poses = np.array([frame.entities[name] for name in _COLUMNS]).take(present, axis=1)
        return _Still(frame.time, self._rows[present], poses, frame.signals.astype(np.uint8))

    def _thin(self) -> None:
        while True:
            ending, kept, spent = self._last.time - _ENDING, [], 0
            for still, before in zip(self._stills[:0:-1], self._stills[-2::-1], strict=True):
                recent = still.time > ending and spent < self._budget // 4
                if recent or still.time // self._period > before.time // self._period:
                    kept.append(still)
                    spent += still.cost
            self._stills, self._cost = [self._stills[0], *kept[::-1]], spent
            if spent <= self._budget:
                return
            self._period *= 2


def _entity(body: Body, count: int) -> dict[str, Any]:
    box = {"centre": body.centre[:2], "size": body.size[:2]}
    return {"name": body.name, "kind": body.kind.name.lower(), "count": count, **box}


def _changes(aspects: Array) -> dict[str, Array]:
    aspects = aspects.astype(int) & ASPECTS
    frames = np.flatnonzero(np.diff(aspects, prepend=-1))
    return {"frame": frames, "aspect": aspects[frames]}
