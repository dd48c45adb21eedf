"""OpenDRIVE's own coordinates, and the way from them to the road model's and back."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.errors import NotOnMapError, suggestion
from sim_nodes.core.immutable import Immutable
from sim_nodes.road.lanes import LanePosition, Pose, Road, centre_at, project
from sim_nodes.road.opendrive import layout
from sim_nodes.road.opendrive.records import RoadRecords, Span

_END_SLACK = 1e-3  # m


class RoadPosition(NamedTuple):
    """A road's id, the distance along its reference line and to the left of it, and the id of the lane there."""

    road: str
    s: float
    t: float
    lane: int


class OpenDrive(Immutable):
    """The roads of an OpenDRIVE map, exactly as the file gives them. Get one from `RoadMap.opendrive`."""

    def __init__(self, records: RoadRecords, tables: Road, lane_ids: tuple[str, ...]) -> None:
        self.roads = {road.id: road for road in records.roads}
        self.junctions = dict(records.junctions)
        self.signals = records.signals
        self._records = records
        self._layout = records.layout
        self._tables = tables
        self._lane_ids = lane_ids
        self._road_rows = {road.id: n for n, road in enumerate(records.roads)}
        self._lanes = {id: n for n, id in enumerate(lane_ids)}
        self._ids: list[int] = records.layout.lanes["id"].tolist()
        self._spans_of_row: dict[int, list[Span]] = defaultdict(list)
        self._span_of_lane: dict[int, Span] = {}
        for span in records.spans:
            self._spans_of_row[span.section_lane].append(span)
            known = self._span_of_lane.get(span.lane)
            # The longest span is the lane's own. The others are slivers that it stands in for.
            if known is None or span.end - span.start > known.end - known.start:
                self._span_of_lane[span.lane] = span

    def pose(self, road: str, s: float, t: float = 0.0) -> Pose:
        """Return the pose on the file's surface, lane heights included, facing along the reference line."""
        return layout.pose_at(self._layout, self._station(road, s, t), float(t))

    def lanes(self, road: str, s: float) -> tuple[int, ...]:
        """Return the ids of a road's lanes at `s`, from left to right."""
        return tuple(sorted(self._rows_at(self._station(road, s)), reverse=True))

    def borders(self, road: str, lane: int, s: float) -> tuple[float, float]:
        """Return the t of a lane's inner and outer border. Its middle is halfway between them."""
        at = self._station(road, s)
        return layout.edges_of(self._layout, at, self._row_of_lane(at, lane))

    def lane_at(self, road: str, s: float, t: float) -> int | None:
        """Return the id of the lane that holds a point, or None beside the road."""
        row = layout.lane_at(self._layout, self._station(road, s, t), float(t))
        return self._ids[row] if row >= 0 else None

    def lane_position(self, road: str, lane: int, s: float, offset: float = 0.0) -> LanePosition:
        """Return the road model's position for a point that is `offset` along t from the middle of a lane."""
        at = self._station(road, s, offset)
        row = self._row_of_lane(at, lane)
        index = self._span(at, row).lane
        x, y, _ = layout.point_at(self._layout, at, self._middle(at, row) + offset)
        length = float(self._tables.lanes["length"][index])
        guess = float(self._knot_near(index, at, x, y) * self._tables.lanes["spacing"][index])
        along, aside = project(self._tables, index, min(guess, length), x, y)
        return LanePosition(self._lane_ids[index], min(max(along, 0.0), length), aside)

    def road_position(self, position: LanePosition) -> RoadPosition:
        """Return the same point in the coordinates of the lane's road. `lane` is that lane, whatever the offset."""
        lane = self._lane(position.lane)
        length = self._tables.lanes["length"][lane]
        if not (0 <= position.s <= length and math.isfinite(position.offset)):
            raise NotOnMapError(f"s = {position.s} is not on lane {position.lane}, which is {length:.3f} m long")
        c = centre_at(self._tables, lane, float(position.s))
        side = position.offset / math.hypot(c.dx, c.dy)
        own = self._span_of_lane[lane]
        guess = float(self._stations(lane)[round(position.s / self._tables.lanes["spacing"][lane])])
        s, t = layout.foot_on(self._layout, own.road, guess, c.x - side * c.dy, c.y + side * c.dx)
        info = self._records.roads[own.road]
        s = min(max(s, 0.0), info.length)
        # A lane that is joined from several sections may have another id in each.
        for id, row in self._rows_at(layout.station_at(self._layout, own.road, s)).items():
            if any(span.lane == lane for span in self._spans_of_row[row]):
                return RoadPosition(info.id, s, t, id)
        return RoadPosition(info.id, s, t, self._ids[own.section_lane])

    def runs_forward(self, lane: str) -> bool:
        """Return whether a lane of the road model runs towards its road's growing s."""
        return self._span_of_lane[self._lane(lane)].forward

    def locate(self, x: float, y: float, z: float | None = None) -> RoadPosition | None:
        """Return the lane of any type that holds a point, or None.

        Of several, it is the nearest in height (the lowest without `z`), then the one whose middle is nearest.
        """
        if not math.isfinite(x + y + (z or 0)):
            return None
        found = []
        for road, guess in self._roads_near(x, y):
            info = self._records.roads[road]
            s, t = layout.foot_on(self._layout, road, guess, float(x), float(y))
            at = layout.station_at(self._layout, road, min(max(s, 0.0), info.length))
            px, py, height = layout.point_at(self._layout, at, t)
            row = layout.lane_at(self._layout, at, t)
            if math.hypot(px - x, py - y) < 0.01 and row >= 0:
                rise = height if z is None else abs(height - z)
                found.append((rise, abs(t - self._middle(at, row)), RoadPosition(info.id, at.s, t, self._ids[row])))
        if not found:
            return None
        least_rise = min(rise for rise, _, _ in found)
        _, position = min((off_middle, position) for rise, off_middle, position in found if rise < least_rise + 1)
        return position

    @cached_property
    def _knot_tree(self) -> tuple[Any, Any, float]:
        from scipy.spatial import cKDTree

        knots = self._tables.knots
        runs = self._tables.lanes["knots"]
        lanes = np.repeat(np.arange(len(runs)), runs[:, 1] - runs[:, 0])
        reach = max(knots["left"].max(), knots["right"].max()) + 2
        return cKDTree(np.column_stack([knots["x"], knots["y"]])), lanes, reach

    def _roads_near(self, x: float, y: float) -> Iterator[tuple[int, float]]:
        """Yield a road and an s for each 10 m of road that may hold a point, the nearest first."""
        tree, lanes, reach = self._knot_tree
        near = np.array(tree.query_ball_point((x, y), reach), int)
        knots = self._tables.knots[near]
        distance = np.hypot(knots["x"] - x, knots["y"] - y)
        order = np.argsort(distance, kind="stable")
        order = order[distance[order] <= np.maximum(knots["left"], knots["right"])[order] + 2]
        seen = set()
        for lane, s in zip(lanes[near[order]].tolist(), knots["station"][order].tolist(), strict=True):
            span = self._span_of_lane.get(lane)
            if span is not None and (span.road, s // 10) not in seen:
                seen.add((span.road, s // 10))
                yield span.road, s

    def _middle(self, at: layout.Station, row: int) -> float:
        inner, outer = layout.edges_of(self._layout, at, row)
        return (inner + outer) / 2

    def _knot_near(self, lane: int, at: layout.Station, x: float, y: float) -> int:
        """Return the number of a lane's knot that is about level with a point at this station."""
        stations = self._stations(lane)
        own = self._span_of_lane[lane]
        if own.road != at.road:  # The lane stands in for a sliver of another road, at one of its ends.
            start = centre_at(self._tables, lane, 0.0)
            end = centre_at(self._tables, lane, float(self._tables.lanes["length"][lane]))
            return len(stations) if math.hypot(end.x - x, end.y - y) < math.hypot(start.x - x, start.y - y) else 0
        if own.forward:
            return int(np.searchsorted(stations, at.s))
        return len(stations) - int(np.searchsorted(stations[::-1], at.s))

    def _span(self, at: layout.Station, row: int) -> Span:
        """Where a lane has no width, its nearest neighbour that has one stands in for it."""
        id = self._ids[row]
        rows = self._rows_at(at)
        for other in sorted(rows, key=lambda other: (abs(other - id), abs(other))):
            for span in self._spans_of_row[rows[other]]:
                if span.start <= at.s <= span.end:
                    return span
        raise NotOnMapError(f"road {self._records.roads[at.road].id} has no lane with an area at s = {at.s}")

    def _stations(self, lane: int) -> Any:
        first, stop = self._tables.lanes["knots"][lane]
        return self._tables.knots["station"][first:stop]

    def _lane(self, id: str) -> int:
        if self._lanes.get(id) not in self._span_of_lane:
            raise NotOnMapError(f"no road of the map has the lane {id}; {suggestion(str(id), self._lane_ids)}")
        return self._lanes[id]

    def _station(self, road: str, s: float, t: float = 0.0) -> layout.Station:
        if str(road) not in self.roads:
            raise NotOnMapError(f"the map has no road {road}; {suggestion(str(road), self.roads)}")
        length = self.roads[str(road)].length
        if not (-_END_SLACK <= s <= length + _END_SLACK and math.isfinite(t)):
            raise NotOnMapError(f"s = {s}, t = {t} is not on road {road}, which is {length:.3f} m long")
        return layout.station_at(self._layout, self._road_rows[str(road)], min(max(float(s), 0.0), length))

    def _rows_at(self, at: layout.Station) -> dict[int, int]:
        """Return the layout's row of each lane at a station, by the lane's id."""
        section = self._layout.sections[at.section]
        return {self._ids[n]: n for n in range(section["left"][0], section["right"][1])}

    def _row_of_lane(self, at: layout.Station, lane: int) -> int:
        rows = self._rows_at(at)
        if lane not in rows:
            road = self._records.roads[at.road].id
            known = ", ".join(map(str, sorted(rows)))
            raise NotOnMapError(f"road {road} has no lane {lane} at s = {at.s}; it has {known}")
        return rows[lane]
