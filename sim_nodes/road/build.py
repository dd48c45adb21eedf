"""Turns a reader's description and outlines into the tables that kernels use."""

from collections.abc import Callable, Sequence

import numpy as np

from sim_nodes.core.tables import Array, joined, new_table, table_of
from sim_nodes.road.description import ON_FOOT, Lane, MapDescription, Outline
from sim_nodes.road.fitting.centre_lines import fit_centre_lines
from sim_nodes.road.fitting.surface import fit_surface
from sim_nodes.road.lanes import Knot, LaneRow, Road, StopLine
from sim_nodes.road.nearby import nearby_lanes
from sim_nodes.road.polylines import cross_sections
from sim_nodes.road.routing import twins_of
from sim_nodes.road.stop_places import StopPlaces
from sim_nodes.road.surface import grounds_at
from sim_nodes.road.turns import turns_of

_NOTABLE_MISS = 0.15  # m
_LEVEL = Outline(np.zeros((2, 3)), np.zeros((2, 3)))  # Its surface is at height 0 everywhere.


def build_road(description: MapDescription, outlines: Sequence[Outline], say: Callable[[str], None]) -> Road:
    """`say` hears what is being worked on."""
    lanes = description.lanes
    if not lanes:
        return _open_ground()
    drawn = [outline for lane, outline in zip(lanes, outlines, strict=True) if lane.reverse_of < 0]
    surface = fit_surface(drawn, description.areas, lambda done: say(f"the surface, {25 * int(4 * done)} %"))
    say("the centre lines")
    knots, lengths = zip(*fit_centre_lines(lanes, outlines, surface), strict=True)

    rows = new_table(LaneRow, len(lanes))
    rows["knots"] = _row_ranges(knots, 0)
    all_knots = joined(Knot, knots)
    knots = tuple(all_knots[first:stop] for first, stop in rows["knots"].tolist())  # This frees the lanes' own copies.
    firsts = rows["knots"][:, 0]
    rows["length"] = lengths
    rows["spacing"] = rows["length"] / [len(line) - 1 for line in knots]
    rows["speed_limit"] = [lane.speed_limit for lane in lanes]
    rows["max_curvature"] = np.maximum.reduceat(np.abs(all_knots["curvature"]), firsts)
    rows["kind"] = [lane.kind for lane in lanes]
    rows["widest"] = np.maximum.reduceat(np.maximum(all_knots["left"], all_knots["right"]), firsts)
    rows["twin"] = twins_of(lanes)
    rows["is_route_only"] = [lane.reverse_of >= 0 and bool(lane.kind & ON_FOOT) for lane in lanes]

    predecessors: list[list[int]] = [[] for _ in lanes]
    for n, lane in enumerate(lanes):
        for successor in lane.successors:
            predecessors[successor].append(n)
    rows["turn"] = turns_of(lanes, knots, lengths, predecessors)
    bends = np.abs(np.add.reduceat(all_knots["curvature"], firsts)).tolist()
    rows["straight_on"] = [_straightest(lane, lane.successors, lanes, bends) for lane in lanes]
    rows["straight_back"] = [_straightest(lane, predecessors[n], lanes, bends) for n, lane in enumerate(lanes)]
    links: list[int] = []
    link_lists: dict[str, Sequence[Sequence[int]]] = {
        "successors": [lane.successors for lane in lanes],
        "predecessors": predecessors,
        "conflicts": [lane.conflicts for lane in lanes],
        "yields_to": [lane.yields_to for lane in lanes],
    }
    for column, lists in link_lists.items():
        rows[column] = _row_ranges(lists, len(links))
        links += [link for of_lane in lists for link in of_lane]

    stops = StopPlaces(description, outlines, knots, lengths, predecessors).of_each_lane()
    rows["stops"] = _row_ranges(stops, 0)
    all_stops = table_of(StopLine, [stop._asdict() for of_lane in stops for stop in of_lane])
    return Road(rows, all_knots, np.array(links, np.int64), all_stops, *nearby_lanes(rows, all_knots), surface)


def misfits(description: MapDescription, outlines: Sequence[Outline], road: Road) -> tuple[str, ...]:
    """Return a warning if the smooth surface is far from some of the map's points."""
    misses = []
    for outline in outlines:
        points = np.vstack([outline.left, outline.right, *cross_sections(outline, 2.0)])
        heights = grounds_at(road.surface, points).z
        misses.append(np.abs(heights - points[:, 2]).max() if outline.weight == 1 else 0.0)
    far = [description.lanes[n].id for n in np.argsort(misses)[::-1] if misses[n] > _NOTABLE_MISS]
    if not far:
        return ()
    return (
        f"the smooth surface is up to {max(misses):.2f} m from the points of {len(far)} lanes ({', '.join(far[:5])}), "
        "which have a sharp kink or overlap at different heights",
    )


def _open_ground() -> Road:
    rows = new_table(LaneRow, 0)
    knots = new_table(Knot, 0)
    surface = fit_surface([_LEVEL], (), lambda _: None)
    return Road(rows, knots, np.zeros(0, np.int64), new_table(StopLine, 0), *nearby_lanes(rows, knots), surface)


def _row_ranges(lists: Sequence[Sequence[object] | Array], start: int) -> Array:
    """Return the first row of each list and the row after its last, if they lie end to end from `start`."""
    ends = start + np.cumsum([0, *map(len, lists)])
    return np.column_stack([ends[:-1], ends[1:]])


def _straightest(lane: Lane, choices: Sequence[int], lanes: Sequence[Lane], bends: Sequence[float]) -> int:
    """Return the choice that best continues a lane, or -1 if there is none."""

    def preference(n: int) -> tuple[bool, bool, float]:
        return lanes[n].kind != lane.kind, lanes[n].turn != "straight", bends[n]

    return min(choices, key=preference, default=-1)
