"""Positions, and the shapes of trajectories, which are made of positions and can be part of one."""

from dataclasses import field
from typing import Literal

from sim_nodes.scenario.model.base import Element

RouteStrategy = Literal["shortest", "fastest", "leastIntersections", "random"]


class Orientation(Element):
    type: Literal["relative", "absolute"] | None = None  # None leaves it to the dialect.
    h: float = 0.0
    p: float = 0.0
    r: float = 0.0


class WorldPosition(Element):
    x: float
    y: float
    z: float | None = None
    h: float = 0.0
    p: float = 0.0
    r: float = 0.0
    has_heading: bool = field(default=False, compare=False)


class LanePosition(Element):
    lane_id: str
    s: float
    offset: float = 0.0
    road_id: str = ""
    orientation: Orientation | None = None


class RelativeWorldPosition(Element):
    entity_ref: str
    dx: float
    dy: float
    dz: float | None = None
    orientation: Orientation | None = None


class RelativeObjectPosition(Element):
    entity_ref: str
    dx: float
    dy: float
    dz: float | None = None
    orientation: Orientation | None = None


class RoadPosition(Element):
    road_id: str
    s: float
    t: float
    orientation: Orientation | None = None


class RelativeRoadPosition(Element):
    entity_ref: str
    ds: float
    dt: float
    orientation: Orientation | None = None


class RelativeLanePosition(Element):
    entity_ref: str
    d_lane: int
    ds: float = 0.0
    ds_lane: float | None = None  # It stands in place of ds.
    offset: float = 0.0
    orientation: Orientation | None = None


class RoutePosition(Element):
    """It is where the entity is, if one is named. Otherwise it is `path_s` along the route, on a lane or at `t`."""

    waypoints: tuple["Position", ...]
    closed: bool
    strategies: tuple[RouteStrategy, ...] = ()  # How each waypoint is reached. If it is empty, by the shortest way.
    entity_ref: str | None = None
    path_s: float = 0.0
    t: float = 0.0
    lane_id: str | None = None
    lane_offset: float = 0.0
    orientation: Orientation | None = None


class GeoPosition(Element):
    latitude_deg: float
    longitude_deg: float
    altitude: float = 0.0  # It is measured from the road.
    vertical_road_selection: int = 0  # The top road is 0, and the one under it -1.
    orientation: Orientation | None = None


class Vertex(Element):
    position: "Position"
    time: float | None = None


class ClothoidSplineSegment(Element):
    curvature_start: float
    curvature_end: float
    length: float
    position: "Position | None" = None  # None goes on from the segment before, or from the entity.
    h_offset: float = 0.0
    time_start: float | None = None


class ClothoidSpline(Element):
    """A Clothoid is one with a single segment."""

    segments: tuple[ClothoidSplineSegment, ...]
    time_end: float | None = None


class ControlPoint(Vertex):
    weight: float = 1.0


class Nurbs(Element):
    order: int
    control_points: tuple[ControlPoint, ...]
    knots: tuple[float, ...]


Shape = tuple[Vertex, ...] | ClothoidSpline | Nurbs  # The first is a Polyline.


class TrajectoryPosition(Element):
    shape: Shape
    closed: bool
    s: float
    t: float = 0.0
    orientation: Orientation | None = None


Position = (
    WorldPosition
    | LanePosition
    | RelativeWorldPosition
    | RelativeObjectPosition
    | RoadPosition
    | RelativeRoadPosition
    | RelativeLanePosition
    | RoutePosition
    | GeoPosition
    | TrajectoryPosition
)
