"""The map as the replay draws it."""

from typing import Any

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.recording.report.packing import column
from sim_nodes.road.description import MapObject, Regulation
from sim_nodes.road.road_map import RoadMap

_TOLERANCE = 0.03  # A simplified line strays by this many metres at most.


def basemap(road_map: RoadMap) -> dict[str, Any]:
    description = road_map.description
    lanes = []
    for lane, outline in zip(description.lanes, road_map.outlines, strict=True):
        if lane.reverse_of >= 0:  # It covers the same ground as the lane that it reverses.
            continue
        lanes.append(
            {
                "id": lane.id,
                "kind": str(lane.kind.name).lower(),
                "plain": bool(lane.junction or lane.turn),
                "z": round(float(outline.left[:, 2].mean()), 1),
                "left": _line(outline.left),
                "right": _line(outline.right),
            }
        )
    stop_signs = [rule for rule in description.regulations if rule.stop_line and rule.kind == "stop_sign"]
    return {
        "lanes": lanes,
        "objects": [_line(_footprint(map_object)) for map_object in description.objects],
        "stops": [_line(np.array(sign.stop_line)) for sign in stop_signs],
        "signals": [_line(stop_line(road_map, signal)) for signal in road_map.signals],
    }


def _line(points: Array) -> dict[str, Any]:
    """Return the line in plan view, simplified and packed. In this file a point of the plane is a complex number."""
    plan = points[:, 0] + 1j * points[:, 1] if len(points) else np.zeros(0, complex)
    plan = plan[_douglas_peucker(plan)]
    return {"x": column(plan.real, 0.01), "y": column(plan.imag, 0.01)}


def _douglas_peucker(line: Array) -> Array:
    """Return a mask of the points that Douglas and Peucker's simplification keeps."""
    kept = np.zeros(len(line), bool)
    spans = [(0, len(line) - 1)] if len(line) else []
    while spans:
        first, last = spans.pop()
        kept[[first, last]] = True
        if last - first > 1:
            between = line[first + 1 : last] - line[first]
            chord = line[last] - line[first]
            away = np.abs((between / chord).imag * chord if chord else between)
            if away.max() > _TOLERANCE:
                farthest = first + 1 + int(away.argmax())
                spans += [(first, farthest), (farthest, last)]
    return kept


def _footprint(map_object: MapObject) -> Array:
    length, width, _ = map_object.size
    _, _, heading = map_object.angles
    x, y, _ = map_object.centre
    corners = (length * np.array([-1, 1, 1, -1]) + 1j * width * np.array([-1, -1, 1, 1])) / 2
    corners = corners * np.exp(1j * heading) + complex(x, y)
    return np.column_stack([corners.real, corners.imag])


def stop_line(road_map: RoadMap, signal: Regulation) -> Array:
    """Return the signal's stop line. If the map draws none, make one across the signal's first lane."""
    if signal.stop_line or not signal.lanes:
        return np.array(signal.stop_line)
    knots = road_map.knots(signal.lanes[0])
    index = int(np.argmin(np.abs(knots["station"] - signal.stations[0]))) if signal.stations else -1
    knot = knots[index]
    centre = np.array([knot["x"], knot["y"]])
    left = np.array([-knot["dy"], knot["dx"]])
    return np.array([centre + knot["left"] * left, centre - knot["right"] * left])
