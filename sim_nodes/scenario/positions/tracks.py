"""A trajectory's shape as a track, and positions along one."""

import math

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.lanes import Pose
from sim_nodes.road.matching import Matcher
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model import positions as model
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.positions.place import Locator, LocatorOf, Place, is_relative, settled
from sim_nodes.world.trajectory import shapes
from sim_nodes.world.trajectory.exact import ExactPath


class TrackMaker:
    """Relative positions are worked out each time that a track is made."""

    def __init__(self, context: Context, owner: Element, shape: model.Shape, closed: bool, locator: LocatorOf) -> None:
        self._context = context
        self._owner = owner
        self._shape = shape
        self._closed = closed
        self.times: list[float | None]  # of each of a track's marks
        if isinstance(shape, model.ClothoidSpline):
            positions = [segment.position for segment in shape.segments]
            self.times = [*(segment.time_start for segment in shape.segments), shape.time_end]
        else:
            vertices = shape.control_points if isinstance(shape, model.Nurbs) else shape
            positions = [vertex.position for vertex in vertices]
            self.times = [vertex.time for vertex in vertices]
        self._locators = [locator(context, position) if position else None for position in positions]
        self._oriented = isinstance(shape, tuple) and all(map(_has_heading, positions))
        self._last: tuple[object, ExactPath] | None = None

    def __call__(self, matcher: Matcher, entity: Pose | None) -> ExactPath | None:
        """Return None if it is relative to an entity that is absent. A spline without a start begins at `entity`."""
        places = [locate(matcher) if locate else None for locate in self._locators]
        poses = [place.pose if place else None for place in places]
        poses[0] = poses[0] if self._locators[0] else entity
        if poses[0] is None or any(locate and not pose for locate, pose in zip(self._locators, poses, strict=True)):
            return None
        if self._last is None or self._last[0] != poses:
            try:
                self._last = poses, self._track(poses, poses[0], matcher.distance)
            except ScenarioAbortedError as error:
                raise aborted(self._owner, str(error)) from None
        return self._last[1]

    def _track(self, poses: list[Pose | None], first: Pose, reach: float) -> ExactPath:
        shape = self._shape
        rows = np.array([pose for pose in poses if pose])
        if isinstance(shape, model.ClothoidSpline):
            chain = _spline(shape, poses, first)
        elif isinstance(shape, model.Nurbs):
            weights = np.array([point.weight for point in shape.control_points])
            chain = shapes.nurbs(rows[:, :3], weights, np.array(shape.knots), shape.order)
        else:
            chain = shapes.polyline(rows[:, :3])
        if self._closed:
            chain = shapes.closed(chain)
        return ExactPath(
            self._context.world.map.tables, chain, first.heading, rows[:, 5] if self._oriented else None, reach
        )


def on_trajectory(context: Context, position: model.TrajectoryPosition, locator: LocatorOf) -> Locator:
    make = TrackMaker(context, position, position.shape, position.closed, locator)
    turn = position.orientation

    def locate(matcher: Matcher) -> Place | None:
        if (track := make(matcher, None)) is None:
            return None
        s = position.s % track.length if position.closed else position.s
        if not -1e-6 <= s <= track.length + 1e-3 * (1 + track.length):
            raise aborted(position, f"s = {s:g} is off the trajectory, which is {track.length:.2f} m long")
        pose = track.pose(s, position.t)
        if turn:
            base = pose if is_relative(context, turn) else Pose(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
            pose = pose._replace(
                roll=base.roll + turn.r, pitch=base.pitch + turn.p, heading=wrap(base.heading + turn.h)
            )
        return Place(*settled(context.world.map.tables, pose, matcher))

    if isinstance(position.shape, model.ClothoidSpline) and position.shape.segments[0].position is None:
        raise position.error("its ClothoidSpline needs a PositionStart, as no entity is there to give one")
    return locate


def _has_heading(position: model.Position | None) -> bool:
    if isinstance(position, model.WorldPosition):
        return position.has_heading
    return position is not None and position.orientation is not None


def _spline(spline: model.ClothoidSpline, poses: list[Pose | None], first: Pose) -> shapes.Chain:
    chains = []
    point = complex(first.x, first.y)
    heading = first.heading
    for segment, pose in zip(spline.segments, poses, strict=True):
        if pose:
            point = complex(pose.x, pose.y)
            heading = pose.heading
        heading += segment.h_offset
        chains.append(shapes.clothoid(point, heading, (segment.curvature_start, segment.curvature_end), segment.length))
        chains[-1].heights[0] = pose.z if pose else math.nan
        point = chains[-1].points[-1]
        heading += (segment.curvature_start + segment.curvature_end) / 2 * segment.length
    chain = shapes.joined(chains)
    chain.heights[0] = first.z
    return chain
