"""The map as the replay draws it."""

from typing import Any

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.recording.report.packing import column
from sim_nodes.road.description import MapObject, Regulation
from sim_nodes.road.road_map import RoadMap

_TOLERANCE = 0.03  # m


def backdrop(road_map: RoadMap) -> dict[str, Any]:
    description = road_map.description
    lanes = [pair for pair in zip(description.lanes, road_map.outlines, strict=True) if pair[0].reverse_of < 0]
    return {
        "lanes": [
            {
                "id": lane.id,
                "kind": str(lane.kind.name).lower(),
                "plain": bool(lane.junction or lane.turn),
                "z": round(float(outline.left[:, 2].mean()), 1),
                "left": _line(outline.left),
                "right": _line(outline.right),
            }
            for lane, outline in lanes
        ],
        "objects": [_line(_corners(thing)) for thing in description.objects],
        "stops": [
            _line(np.array(r.stop_line)) for r in description.regulations if r.stop_line and r.kind == "stop_sign"
        ],
        "signals": [_line(_stop_line(road_map, signal)) for signal in road_map.signals],
    }


def _line(points: Array) -> dict[str, Any]:
    plan = points[:, 0] + 1j * points[:, 1] if len(points) else np.zeros(0, complex)
    plan = plan[_corners_of(plan)]
    return {"x": column(plan.real, 0.01), "y": column(plan.imag, 0.01)}


def _corners_of(line: Array) -> Array:
    """Return the points that Douglas and Peucker's simplification keeps."""
    kept, spans = np.zeros(len(line), bool), [(0, len(line) - 1)] if len(line) else []
    while spans:
        first, last = spans.pop()
        kept[first] = kept[last] = True
        if last - first > 1:
            between, chord = line[first + 1 : last] - line[first], line[last] - line[first]
            away = np.abs((between / chord).imag * chord if chord else between)
            if away.max() > _TOLERANCE:
                farthest = first + 1 + int(away.argmax())
                spans += [(first, farthest), (farthest, last)]
    return kept


def _corners(thing: MapObject) -> Array:
    corners = (thing.size[0] * np.array([-1, 1, 1, -1]) + 1j * thing.size[1] * np.array([-1, -1, 1, 1])) / 2
    corners = corners * np.exp(1j * thing.angles[2]) + complex(*thing.centre[:2])
    return np.column_stack([corners.real, corners.imag])


def _stop_line(road_map: RoadMap, signal: Regulation) -> Array:
    if signal.stop_line or not signal.lanes:
        return np.array(signal.stop_line)
    knots = road_map.knots(signal.lanes[0])
    knot = knots[np.argmin(np.abs(knots["station"] - signal.stations[0])) if signal.stations else -1]
    centre, left = np.array([knot["x"], knot["y"]]), np.array([-knot["dy"], knot["dx"]])
    return np.array([centre + knot["left"] * left, centre - knot["right"] * left])
