"""Lanes, entities and traffic lights as RViz markers, in CDR."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Table
from sim_nodes.geometry.vectors import store
from sim_nodes.messages.bulk import BulkMessage
from sim_nodes.messages.views import MAP_FRAME
from sim_nodes.road.description import LaneKind
from sim_nodes.road.lanes import Road, pose_on_lane
from sim_nodes.road.mesh import lane_parts
from sim_nodes.road.road_map import RoadMap
from sim_nodes.simulation.records import Frame
from sim_nodes.world.entities import Entity, box_of
from sim_nodes.world.signals import AMBER, ASPECTS, GREEN, RED

Colour = tuple[float, float, float, float]
_CUBE = 1
_LINE_LIST = 5
_SPHERE_LIST = 7
_TRIANGLE_LIST = 11
_EGO = (0.2, 0.6, 1.0, 0.9)
_OTHER = (0.7, 0.7, 0.7, 0.9)
_ADD = 0
_DELETE = 2
_DELETE_ALL = 3
_NO_POINTS = np.zeros((0, 3))
_LIGHTS = {"green": (GREEN, (0.1, 0.9, 0.3, 1.0)), "amber": (AMBER, (1, 0.7, 0, 1.0)), "red": (RED, (1, 0.1, 0.1, 1.0))}


class _Marker(NamedTuple):
    namespace: str
    id: int
    type: int
    scale: Sequence[float]
    colour: Colour
    pose: Sequence[float] = (0, 0, 0, 0, 0, 0, 1)
    points: Array = _NO_POINTS
    action: int = _ADD


def lane_markers(road_map: RoadMap) -> bytes:
    lines: dict[str, list[Array]] = {"bounds": [], "centre_lines": [], "footways": [], "stop_lines": []}
    for n, lane in enumerate(road_map.description.lanes):
        edges = np.empty((3, len(road_map.knots(n)), 3))
        _trace_lane(road_map.tables, n, edges)
        left, centre, right = (_segments(np.vstack([edge[:-1:3], edge[-1]])) for edge in edges)
        if lane.kind & (LaneKind.CROSSWALK | LaneKind.WALKWAY):
            lines["footways"] += [left, right]
        elif lane.reverse_of < 0:
            lines["bounds"] += [left, right]
            lines["centre_lines"].append(centre)
    lines["stop_lines"] = [_segments(np.array(r.stop_line)) for r in road_map.description.regulations if r.stop_line]
    styles = [
        (0.12, (0.9, 0.9, 0.9, 1.0)),
        (0.05, (0.3, 0.5, 0.8, 0.8)),
        (0.15, (1, 0.9, 0.3, 1.0)),
        (0.3, (1, 0.3, 0.3, 1.0)),
    ]
    markers = [
        _Marker(name, 0, _LINE_LIST, (width, 0, 0), colour, points=np.concatenate(parts))
        for (name, parts), (width, colour) in zip(lines.items(), styles, strict=True)
        if parts
    ]
    return _marker_array(0, markers)


def road_mesh_markers(road_map: RoadMap) -> bytes:
    """Return a coarse mesh, set a little low so that the lane markers show on it."""
    colours = {"road": (0.25, 0.25, 0.28, 1.0), "walkway": (0.5, 0.5, 0.5, 1.0), "crosswalk": (0.6, 0.6, 0.55, 1.0)}
    markers = []
    for name, vertices, faces in lane_parts(road_map.description, road_map.outlines, road_map.tables.surface, 3.0):
        pose = (0, 0, -0.03 if name == "crosswalk" else -0.05, 0, 0, 0, 1)
        colour = colours.get(name, (0.35, 0.35, 0.35, 1.0))
        markers.append(_Marker(name, 0, _TRIANGLE_LIST, (1, 1, 1), colour, pose, vertices[faces.ravel()]))
    return _marker_array(0, markers)


class EntityMarkers:
    def __init__(self, road_map: RoadMap) -> None:
        lamps = [(n, np.mean(shape, axis=0)) for n, s in enumerate(road_map.signals) for _, shape in s.members if shape]
        self._lamp_signals = np.array([n for n, _ in lamps], int)
        self._lamps = np.array([position for _, position in lamps]).reshape(-1, 3)
        self._names: tuple[str, ...] = ()

    def __call__(self, frame: Frame) -> bytes:
        poses = np.empty((len(frame.entities), 7))
        _box_poses(frame.entities, poses)
        sizes = frame.entities["box_size"].tolist()
        present = frame.entities["present"].tolist()
        markers = []
        for n, (name, pose) in enumerate(zip(frame.names, poses.tolist(), strict=True)):
            colour = _EGO if n == frame.ego_row else _OTHER
            markers.append(_Marker(name, 0, _CUBE, sizes[n], colour, pose, action=_ADD if present[n] else _DELETE))
        for colour_name, (aspect, colour) in _LIGHTS.items():
            lit = self._lamps[frame.signals[self._lamp_signals] & ASPECTS == aspect]
            markers.append(
                _Marker(
                    f"{colour_name}_lights",
                    0,
                    _SPHERE_LIST,
                    (0.8, 0.8, 0.8),
                    colour,
                    points=lit,
                    action=_ADD if len(lit) else _DELETE,
                )
            )
        if frame.names != self._names:  # Some may be gone for good.
            self._names = frame.names
            markers.insert(0, _Marker("", 0, _CUBE, (1, 1, 1), _OTHER, action=_DELETE_ALL))
        return _marker_array(frame.time, markers)


def _segments(line: Array) -> Array:
    return np.repeat(line, 2, axis=0)[1:-1]


def _marker_array(time: int, markers: Sequence[_Marker]) -> bytes:
    header = BulkMessage().header(time, MAP_FRAME)
    # No marker has colours, a texture, uv coordinates, text or a mesh.
    unused = BulkMessage().i32(0).text("").header(0, "").text("").i32(0, 0).text("", "", "").i32(0).u8(0)
    cdr = BulkMessage().i32(len(markers))
    for marker in markers:
        cdr.part(header).text(marker.namespace).i32(marker.id, marker.type, marker.action)
        cdr.f64(*marker.pose, *marker.scale).f32(*marker.colour).duration(0).u8(0)
        cdr.i32(len(marker.points)).raw(8, marker.points.tobytes())
        cdr.part(unused)
    return cdr.done()


@kernel
def _trace_lane(road: Road, lane: int, edges: Array) -> None:
    row = road.lanes[lane]
    for n in range(edges.shape[1]):
        knot = road.knots[row.knots[0] + n]
        for edge, offset in enumerate((knot.left, 0.0, -knot.right)):
            pose = pose_on_lane(road, lane, n * row.spacing, offset, 0.0)
            store(edges[edge, n], (pose.x, pose.y, pose.z))


@kernel
def _box_poses(entities: Table[Entity], out: Array) -> None:
    for n in range(len(entities)):
        box = box_of(entities[n])
        store(out[n], box.centre + box.orientation)
