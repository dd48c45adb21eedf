"""The roads, their scenery and their traffic lights, in a recording of Rerun's."""

import numpy as np
import rerun

from sim_nodes.core.tables import Array
from sim_nodes.geometry.tags import SemanticTag as Tag
from sim_nodes.recording.report.basemap import stop_line
from sim_nodes.recording.view import layout
from sim_nodes.road.description import Regulation
from sim_nodes.road.road_map import RoadMap
from sim_nodes.scenery.building import scenery_triangles
from sim_nodes.scenery.cloud.preparing import prepared_cloud
from sim_nodes.scenery.source import Scenery
from sim_nodes.scenery.triangles import GROUND_TAGS, area_vectors
from sim_nodes.world import signals

# The map is dull, so that entities and returns stand out.
_COLOURS = {
    Tag.ROAD: (52, 55, 62),
    Tag.SIDEWALK: (84, 86, 92),
    Tag.ROAD_LINE: (190, 190, 190),
    Tag.GROUND: (42, 46, 44),
    Tag.TERRAIN: (27, 34, 32),
    Tag.VEGETATION: (50, 78, 58),
    Tag.BUILDING: (78, 84, 100),
}
_OTHER_COLOUR = (120, 122, 128)
_BOUND_COLOUR = (140, 143, 150)
_LAMPS = {
    signals.GREEN: (40, 230, 120),
    signals.AMBER: (255, 190, 0),
    signals.RED: (255, 50, 50),
    signals.DARK: (70, 70, 70),
    signals.STOP_SIGN: (170, 40, 40),
}
_ARROWS = ("^", "<", ">")  # They are in the order of the road's turns.
_LIFT = (0.0, 0.0, 0.05)  # A line is this far above the road, which would otherwise hide parts of it.
_SINK = (0.0, 0.0, 0.4)  # The terrain is drawn this much too low, or from afar it would show through the roads.
_LAMP_HEIGHT = 5.0  # A light that the map gives no place hangs this many metres above its stop line.
_MOST_POINTS = 1_000_000  # A map's point cloud is thinned to this many, which a browser still draws smoothly.
_FAR = 10_000.0  # Rerun's numbers have 32 bits, so a map that lies further out is moved by whole multiples of this.


class MapDrawing:
    """`origin` is the point of the map that is drawn at zero."""

    def __init__(self, recording: rerun.RecordingStream, road_map: RoadMap) -> None:
        self._recording = recording
        self._map = road_map
        points = np.concatenate([outline.left for outline in road_map.outlines] or [np.zeros((1, 3))])
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        self.origin = np.trunc(middle / _FAR) * (_FAR, _FAR, 0.0)
        self.middle = middle - self.origin
        self.width = max(float(np.ptp(points, axis=0).max()), 50.0)
        lines = [stop_line(road_map, signal) for signal in road_map.signals]
        self._lit = [n for n, line in enumerate(lines) if len(line)]
        self._stop_lines = [lines[n] - self.origin + _LIFT for n in self._lit]
        self._lamps = [_lamp(road_map.signals[n], lines[n]) - self.origin for n in self._lit]
        self._shown: list[int] = []

    def draw_roads(self, scenery: Scenery) -> None:
        self._draw_surfaces(scenery)
        if scenery.cloud_files:
            self._draw_cloud(scenery)
        if not self._map.description.markings:
            self._draw_lane_bounds()

    def draw_lights(self, all_signals: Array) -> None:
        shown = all_signals[self._lit].tolist()
        if shown == self._shown:
            return
        self._shown = shown
        colours = np.array([_LAMPS[signal & signals.ASPECTS] for signal in shown], np.uint8)
        arrows = [_arrows(signal) for signal in shown]
        lamps = rerun.Points3D(self._lamps, colors=colours, radii=0.6, labels=arrows, show_labels=any(arrows))
        self._recording.log(f"{layout.LIGHTS}/lamps", lamps)
        lines = rerun.LineStrips3D(self._stop_lines, colors=colours, radii=0.15)
        self._recording.log(f"{layout.LIGHTS}/stop_lines", lines)

    def _draw_surfaces(self, scenery: Scenery) -> None:
        """Each tag is a mesh of its own, so that a user can hide it."""
        triangles = scenery_triangles(self._map, scenery)
        vertices = triangles.vertices - self.origin
        tags = triangles.labels["tag"]
        for tag in map(Tag, np.unique(tags).tolist()):
            faces = triangles.faces[tags == tag]
            colour = _COLOURS.get(tag, _OTHER_COLOUR)
            if tag == Tag.TERRAIN:
                mesh = _plain(vertices - _SINK, faces, colour)
            elif tag in GROUND_TAGS:
                mesh = _plain(vertices, faces, colour)
            else:
                mesh = _shaded(vertices[faces], colour)
            self._recording.log(f"{layout.MAP}/{tag.name.lower()}", mesh, static=True)

    def _draw_cloud(self, scenery: Scenery) -> None:
        """The cloud's ground is left out, since it would hide the roads."""
        tree = prepared_cloud(self._map, scenery.cloud_files).tree
        standing = np.flatnonzero(tree.patches["tag"] != Tag.GROUND)
        shown = standing[:: len(standing) // _MOST_POINTS + 1]
        points = tree.patches["centre"][shown] + (tree.origin - self.origin)
        cloud = rerun.Points3D(points, colors=_OTHER_COLOUR, radii=rerun.Radius.ui_points(0.7))
        self._recording.log(f"{layout.MAP}/point_cloud", cloud, static=True)

    def _draw_lane_bounds(self) -> None:
        """The bounds of lanes that turn are left out, since they would criss-cross every junction."""
        bounds = []
        for lane, outline in zip(self._map.description.lanes, self._map.outlines, strict=True):
            if lane.reverse_of < 0 and not (lane.junction or lane.turn):
                bounds += [bound - self.origin + _LIFT for bound in (outline.left, outline.right)]
        lines = rerun.LineStrips3D(bounds, colors=_BOUND_COLOUR, radii=0.05)
        self._recording.log(f"{layout.MAP}/lane_bounds", lines, static=True)


def _plain(vertices: Array, faces: Array, colour: tuple[int, int, int]) -> rerun.Mesh3D:
    used, own_faces = np.unique(faces, return_inverse=True)
    return rerun.Mesh3D(
        vertex_positions=vertices[used], triangle_indices=own_faces.reshape(-1, 3), albedo_factor=colour
    )


def _shaded(corners: Array, colour: tuple[int, int, int]) -> rerun.Mesh3D:
    """Each triangle has corners of its own, with its normal, so that edges are sharp."""
    normals = area_vectors(corners)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    return rerun.Mesh3D(
        vertex_positions=corners.reshape(-1, 3), vertex_normals=np.repeat(normals, 3, axis=0), albedo_factor=colour
    )


def _lamp(signal: Regulation, line: Array) -> Array:
    for _, shape in signal.members:
        if shape:
            return np.mean(shape, axis=0)
    return line.mean(axis=0) + (0.0, 0.0, _LAMP_HEIGHT)


def _arrows(signal: int) -> str:
    return " ".join(arrow for n, arrow in enumerate(_ARROWS) if signal & signals.FIRST_ARROW << n)
