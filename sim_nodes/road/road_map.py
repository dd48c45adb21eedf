"""The road model as Python sees it. Nothing outside the readers knows which format it came from."""

import dataclasses
import math
import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_nodes.core.errors import NoRouteError, NotOnMapError, suggestion
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.tables import Table
from sim_nodes.geo.reference import GeoReference
from sim_nodes.geometry.mesh import Mesh
from sim_nodes.road import matching
from sim_nodes.road.batch_matching import BatchMatcher, LaneMatches
from sim_nodes.road.description import (
    LaneKind,
    MapDescription,
    Outline,
)
from sim_nodes.road.distances import LaneDistances, Route
from sim_nodes.road.drivable import DrivableArea
from sim_nodes.road.lanes import Knot, Pose, Road, pose_on_lane
from sim_nodes.road.lanes import LanePosition as LanePosition
from sim_nodes.road.map_cache import smoothed_map
from sim_nodes.road.mesh import road_mesh
from sim_nodes.road.opendrive.coordinates import OpenDrive
from sim_nodes.road.opendrive.records import RoadRecords
from sim_nodes.road.routing import Router
from sim_nodes.road.source import cached_map_path, map_file
from sim_nodes.road.surface import ground_at

if TYPE_CHECKING:
    from sim_nodes.road.breaks import Breaks

_VEHICLE_LANES = LaneKind.ROAD | LaneKind.SHOULDER | LaneKind.BICYCLE


@dataclasses.dataclass(frozen=True)
class LaneRoute:
    """The ids of the lanes to drive, in order, and the distance from start to goal in metres."""

    lanes: tuple[str, ...]
    distance: float


class RoadMap(Immutable):
    """Lanes as smooth 3D curves on a smooth surface. Get one from `load_map`."""

    def __init__(
        self,
        path: Path,
        description: MapDescription,
        tables: Road,
        drivable: DrivableArea,
        outlines: tuple[Outline, ...],
        records: RoadRecords | None,
    ) -> None:
        self.path = path
        self.description = description
        self.tables = tables
        self.drivable = drivable
        self.outlines = outlines  # These are the lanes' bounds as drawn, for the mesh.
        self.lane_ids = tuple(lane.id for lane in description.lanes)
        self.signals = tuple(rule for rule in description.regulations if rule.kind == "traffic_light")
        self.router = Router(description.lanes, tables.lanes["length"].tolist())
        self.distances = LaneDistances(description.lanes, tables, self.router)
        self._index = {id: n for n, id in enumerate(self.lane_ids)}
        self._records = records

    @cached_property
    def opendrive(self) -> OpenDrive | None:
        """The map in OpenDRIVE's own coordinates, or None if it has another format."""
        if self._records is None:
            return None
        return OpenDrive(self._records, self.tables, self.lane_ids)

    @property
    def geo_reference(self) -> GeoReference | None:
        return self.description.geo_reference

    def lane_index(self, lane: str) -> int:
        """Return the row of the lane with this id."""
        try:
            return self._index[str(lane)]
        except KeyError:
            raise NotOnMapError(f"the map has no lane {lane}; {suggestion(str(lane), self.lane_ids)}") from None

    def length(self, lane: str) -> float:
        """Return the 3D length of a lane's centre line."""
        return float(self.tables.lanes["length"][self.lane_index(lane)])

    def knots(self, lane: int) -> Table[Knot]:
        first, stop = self.tables.lanes["knots"][lane]
        return self.tables.knots[first:stop]

    def pose(self, position: LanePosition) -> Pose:
        """Return the pose on the surface at a lane position, facing along the lane."""
        at = self._checked(position)
        return pose_on_lane(self.tables, at.lane, at.s, at.offset, 0.0)

    def height(self, x: float, y: float, near: float = 0.0) -> float:
        """Return the height of the surface. Where roads cross over each other, that of the one nearest to `near`."""
        return ground_at(self.tables.surface, float(x), float(y), float(near)).z

    def match(self, x: float, y: float, z: float | None = None, heading: float | None = None) -> LanePosition | None:
        """Return the position on the nearest lane for vehicles within 2.3 m, or None. z defaults to the lowest road."""
        if not all(math.isfinite(value) for value in (x, y, z or 0, heading or 0)):
            return None
        height = self.height(x, y, -1e5) if z is None else float(z)
        pose = Pose(float(x), float(y), height, 0.0, 0.0, float(heading or 0))
        found = matching.match_afresh(self.tables, pose, _matcher(heading is None))
        return LanePosition(self.lane_ids[found.lane], found.s, found.offset) if found.lane >= 0 else None

    def match_many(self, points: Any, headings: Any = None) -> LaneMatches:
        """Match each row of x, y and perhaps z as `match` would."""
        return self._batch_matcher(points, headings)

    @cached_property
    def _batch_matcher(self) -> BatchMatcher:
        return BatchMatcher(self.tables, _matcher(any_heading=True))

    def route(self, start: LanePosition, goal: LanePosition, lane_changes: bool = True) -> LaneRoute:
        """Return the shortest route, or raise `NoRouteError`."""
        end = self._checked(goal)
        begin = self.distances.best_start(self._checked(start), end)
        found = self.distances.route(begin, end, lane_changes)
        if found is None:
            problem = f"no route leads from lane {start.lane} to lane {goal.lane}"
            if not lane_changes and self.distances.route(begin, end, True):
                raise NoRouteError(f"{problem} without a lane change")
            raise NoRouteError(f"{problem}: {self.breaks.why_no_route(begin, end)}")
        return LaneRoute(tuple(self.lane_ids[n] for n in found.lanes), found.along)

    @cached_property
    def breaks(self) -> "Breaks":
        from sim_nodes.road.breaks import Breaks  # It brings in scipy, which loads slowly.

        return Breaks(self.description, self.outlines, self.router)

    def distance(self, start: LanePosition, goal: LanePosition, lane_changes: bool = False) -> float | None:
        """Return the distance along the lanes: negative if the goal is nearer behind, None if no route joins them."""
        found = self.distances.separation(self._checked(start), self._checked(goal), lane_changes)
        return None if found is None else found.along

    def mesh(self, *, objects: bool = False, simplify: float = 1.0) -> Mesh:
        """Return the road as triangles in the map frame. `simplify` is the share of the lanes' triangles to keep."""
        return road_mesh(self.description, self.outlines, self.tables.surface, objects, simplify)

    def route_poses(self, route: Route, start: float, goal: float, spacing: float = 1.0) -> list[Pose]:
        """Return poses along a route, from `start` on its first lane to `goal` on its last. Lane changes ease over."""
        lengths = self.tables.lanes["length"]
        stretches = [[route.lanes[0]]]  # Each is one lane, or several side by side.
        for before, lane in zip(route.lanes, route.lanes[1:], strict=False):
            if lane in self.description.lanes[before].successors:
                stretches.append([])
            stretches[-1].append(lane)
        poses = []
        for n, stretch in enumerate(stretches):
            first = stretch[0]
            last = stretch[-1]
            is_final = n == len(stretches) - 1
            begin = start / lengths[first] if n == 0 else 0.0
            end = goal / lengths[last] if is_final else 1.0
            count = max(math.ceil((end - begin) * lengths[last] / spacing), 1)
            shares = np.linspace(0, 1, count + 1)
            if not is_final:  # The next stretch begins where this one ends.
                shares = shares[:-1]
            for t in shares:
                fraction = begin + t * (end - begin)
                ease = t * t * (3 - 2 * t)
                a = pose_on_lane(self.tables, first, fraction * lengths[first], 0.0, 0.0)
                b = pose_on_lane(self.tables, last, fraction * lengths[last], 0.0, 0.0)
                x, y = a.x + ease * (b.x - a.x), a.y + ease * (b.y - a.y)
                poses.append(b._replace(x=x, y=y, z=self.height(x, y, b.z)))
        return poses

    def _checked(self, position: LanePosition) -> matching.Match:
        length = self.length(position.lane)
        if not (0 <= position.s <= length and math.isfinite(position.offset)):
            raise NotOnMapError(f"s = {position.s} is not on lane {position.lane}, which is {length:.3f} m long")
        return matching.Match(self.lane_index(position.lane), float(position.s), float(position.offset))


def _matcher(any_heading: bool) -> matching.Matcher:
    return matching.Matcher(2.3, int(_VEHICLE_LANES), any_heading)


def load_map(path: str | os.PathLike[str] = "") -> RoadMap:
    """Load a Lanelet2 or OpenDRIVE file, a map folder or the bundled town. The smoothed result is cached by content."""
    file = map_file(path)
    return _load(file, cached_map_path(file))


@lru_cache(maxsize=8)
def _load(file: Path, cached: Path) -> RoadMap:
    return RoadMap(file, *smoothed_map(file, cached))
