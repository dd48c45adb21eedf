"""Measures a run as it goes, holds it to its criteria, and has the last word on a success. It changes nothing."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.phases import BoundPhase
from sim_nodes.core.tables import Table
from sim_nodes.evaluation.comfort import Comfort
from sim_nodes.evaluation.criteria import COLLISION, OFF_ROAD, RED_LIGHT, STACK_SILENT, Requirement, Violation
from sim_nodes.evaluation.ego_path import path_length
from sim_nodes.evaluation.impacts import Impacts
from sim_nodes.evaluation.lane_keeping import LaneKeeping
from sim_nodes.evaluation.measures import MEASURES, Values
from sim_nodes.evaluation.off_road import OffRoad
from sim_nodes.evaluation.progress import Progress
from sim_nodes.evaluation.proximity import Proximity
from sim_nodes.evaluation.settings import CriteriaSettings
from sim_nodes.evaluation.silence import Silence, silent_topics
from sim_nodes.evaluation.stop_lines import StopLines
from sim_nodes.scenario.outcome import Incident, Outcome
from sim_nodes.scenario.stack import OutsideStack
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.world import World

MOST_VIOLATIONS = 100  # Only this many of each criterion are kept, so that a long run takes no more memory.
_STANDING = 0.01  # m/s


class EgoTick(NamedTuple):
    """What the ego did in one tick."""

    motion: Table[Motion]
    is_driven: bool  # Its vehicle model moved it, and not the scenario.
    commanded_at: int | None  # The time of the stack's last command, while a stack has the ego.
    is_commanded: bool  # A command has come from outside in this run.


class _EgoMonitors:
    def __init__(self, world: World, stack: OutsideStack | None, silence: Silence | None) -> None:
        self._world = world
        self.has_appeared = False
        self._distance = 0.0
        self._comfort = Comfort()
        self._lane_keeping = LaneKeeping(world.map.tables)
        self._progress = Progress(world, stack)
        self._impacts = Impacts(world)
        self._off_road = OffRoad(world)
        self._silence = silence
        self._stop_lines = StopLines(world)

    def update(self, start: int, tick: EgoTick) -> list[Violation | None]:
        world = self._world
        motion = tick.motion
        self.has_appeared = True
        self._distance += path_length(motion)
        self._comfort.update(motion)
        self._lane_keeping.update(world.entities, world.controls, world.ego, motion)
        self._progress.update()
        found = [self._off_road.update(motion, tick.is_driven), *self._stop_lines.update(motion, tick.is_driven)]
        for contact in world.collisions.contacts:
            if own := [n for n in world.combination(world.ego) if n in (contact.first, contact.second)]:
                found.append(self._impacts.judge(contact, own[0], start, tick.is_driven, bool(motion["jump"][0])))
        if self._silence:
            is_standing = abs(world.entities["speed"].item(world.ego)) < _STANDING
            found.append(self._silence.update(start, tick.commanded_at if tick.is_driven else None, is_standing))
            if tick.is_driven and tick.is_commanded:
                self._silence.note_driving()
        return found

    def conclude(self, end: float) -> list[Violation | None]:
        return [*self._stop_lines.conclude(), self._silence.conclude(end) if self._silence else None]

    def values(self) -> Values:
        return {
            "ego_distance": self._distance,
            "impact_speed": self._impacts.impact_speed,
            "progress": self._progress.share,
            "stop_signs_run": self._stop_lines.stop_signs_run,
            **self._comfort.values(),
            **self._lane_keeping.values(),
        }

    def margins(self, least_distance: float | None) -> Values:
        hardest = self._impacts.hardest_driven
        margins = {OFF_ROAD: self._off_road.margin, RED_LIGHT: self._stop_lines.margin}
        if self._silence:
            margins[STACK_SILENT] = self._silence.margin
        measured: Values = {name: margin if margin < math.inf else None for name, margin in margins.items()}
        return {COLLISION: 0.0 - hardest if hardest >= 0 else least_distance, **measured}


class Evaluator:
    """Without an ego, the gaps are those from any of the first `subjects` entities."""

    def __init__(
        self,
        world: World,
        settings: CriteriaSettings,
        subjects: int,
        stack: OutsideStack | None,
        silence: Silence | None,
    ) -> None:
        self._world = world
        self._stack = stack
        self._requirements = settings.requirements
        self._waived = settings.waived
        for requirement in self._requirements:
            if MEASURES[requirement.measure].needs_ego and not world.has_ego:
                raise InvalidSettingError(
                    f"require: {requirement.group or requirement.measure} is measured on the ego, and there is none; "
                    "mark one in the scenario, or name one with --ego"
                )
        self._proximity = Proximity([world.ego] if world.has_ego else range(subjects), self._requirements)
        self._ego = _EgoMonitors(world, stack, silence) if world.has_ego else None
        self._violations: list[Violation] = []
        self._counts: Counter[str] = Counter()
        self._broken_at: dict[Requirement, float] = {}
        self._is_concluded = False
        self._time = 0.0  # The end of the last whole tick. The world is ahead of it if a node was lost in the next.

    @property
    def measures(self) -> Values:
        """Every measure, so far. One with nothing to measure is None."""
        world = self._world
        values = dict.fromkeys(MEASURES) | self._proximity.values()
        values["sim_time"] = self._time
        values["collisions"] = world.collisions.count
        values["lane_changes"] = world.lane_changes
        if self._ego and self._ego.has_appeared:
            return values | self._ego.values()
        return values | {"ego_distance": 0.0}

    @property
    def violations(self) -> list[Violation]:
        """In the order of their times. A bound that could still be met counts once the run has ended."""
        found = [violation for violation in self._violations if violation.name not in self._waived]
        measures = self.measures
        for requirement in self._requirements:
            value = measures[requirement.measure]
            if not requirement.holds(value) and (self._is_concluded or requirement in self._broken_at):
                found.append(requirement.violation(self._broken_at.get(requirement, self._time), value))
        return sorted(found, key=lambda violation: violation.time)

    @property
    def margins(self) -> Values:
        """How far each criterion is from being broken, in its own unit. It is negative beyond that point."""
        measures = self.measures
        built_in = self._ego.margins(measures["least_distance"]) if self._ego else {}
        margins = {name: margin for name, margin in built_in.items() if name not in self._waived}
        for requirement in self._requirements:
            margin = requirement.margin(measures[requirement.measure])
            other = margins.get(requirement.measure)
            margins[requirement.measure] = margin if other is None or margin is None else min(margin, other)
        return margins

    def update(self, start: int, ego: EgoTick | None) -> None:
        """Take in the tick from `start` to the world's time. `ego` is None while there is no ego in the world."""
        self._time = to_seconds(self._world.time)
        self._proximity.update(self._world)
        if self._ego and ego:
            self._note(self._ego.update(start, ego))
        if self._requirements:
            self._watch_requirements()

    @property
    def can_sleep(self) -> bool:
        """A requirement needs the very tick in which it is broken."""
        return not self._requirements

    def phases(self) -> list[BoundPhase]:
        """Return what `update` does during a lull."""
        return self._proximity.phases(self._world)

    def catch_up(self) -> None:
        """Take note that a lull has ended."""
        self._time = to_seconds(self._world.time)

    def conclude(self, outcome: Outcome, awaited: Collection[Incident] = ()) -> Outcome:
        """Return the run's outcome. `awaited` is what befell the ego, and the scenario has called a success."""
        if self._ego:
            self._note(self._ego.conclude(self._time))
        if self._stack:
            self._note(silent_topics(self._stack, self._time))
        self._is_concluded = True
        self._excuse(awaited)
        violations = self.violations
        if outcome[0] != "success" or not violations:
            return outcome
        others = list(dict.fromkeys(violation.name for violation in violations[1:]))
        more = f" (then {', '.join(others)})" if others else ""
        return "failure", f"{violations[0].reason}{more}"

    def _excuse(self, awaited: Collection[Incident]) -> None:
        """A collision with another entity than the awaited one still counts."""

        def is_awaited(violation: Violation) -> bool:
            return Incident(violation.name, violation.what if violation.name == COLLISION else "") in awaited

        self._violations = [violation for violation in self._violations if not is_awaited(violation)]
        still_broken = {violation.name for violation in self._violations}
        self._waived = self._waived | ({incident.criterion for incident in awaited} - still_broken)

    def _note(self, found: list[Violation | None]) -> None:
        for violation in filter(None, found):
            self._counts[violation.name] += 1
            if self._counts[violation.name] <= MOST_VIOLATIONS:
                self._violations.append(violation)

    def _watch_requirements(self) -> None:
        measures = self.measures
        for requirement in self._requirements:
            value = measures[requirement.measure]
            if value is not None and not requirement.holds(value) and requirement.is_final:
                self._broken_at.setdefault(requirement, self._time)
