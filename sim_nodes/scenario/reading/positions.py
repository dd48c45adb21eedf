"""Reading positions, and the routes and trajectories that are made of them."""

import math
import typing
from collections.abc import Callable
from typing import Any

from sim_nodes.core import limits
from sim_nodes.scenario.model import positions as model
from sim_nodes.scenario.reading.catalogs import inline_or_entry
from sim_nodes.scenario.reading.item import Item

MAX_ORDER = 20


def position(parent: Item, tag: str = "Position") -> model.Position:
    """Return the position that `parent` holds."""
    return position_in(parent.child(tag))


def position_in(wrapper: Item) -> model.Position:
    item = wrapper.choice
    context = item.context
    if context.nesting >= limits.POSITION_DEPTH:
        raise item.error(f"positions are nested more than {limits.POSITION_DEPTH} levels deep")
    context.nesting += 1
    try:
        given = _FIELDS[item.tag](item) if item.tag in _FIELDS else {}
    finally:
        context.nesting -= 1
    if orientation := item.find("Orientation"):
        given["orientation"] = orientation.build(model.Orientation, **_right_handed(orientation))
    return item.build(getattr(model, item.tag), **given, **_right_handed(item))


def _right_handed(item: Item) -> dict[str, float]:
    """Return those of the element's numbers whose signs a left-handed file has the other way."""
    if not item.context.is_left_handed:
        return {}
    return {name: 0.0 - item.number(name) for name in ("y", "dy", "h") if item.has(name)}


def route(parent: Item) -> dict[str, Any]:
    item = inline_or_entry(parent, "Route")
    waypoints = item.all("Waypoint")
    known = typing.get_args(model.RouteStrategy)
    strategies = [each.one_of("routeStrategy", known) if each.has("routeStrategy") else known[0] for each in waypoints]
    return {
        "waypoints": tuple(map(position, waypoints)),
        "strategies": tuple(strategies) if set(strategies) != {"shortest"} else (),
        "closed": item.flag("closed"),
    }


def trajectory(parent: Item) -> dict[str, Any]:
    item = inline_or_entry(parent.find("TrajectoryRef") or parent, "Trajectory")
    shape = item.child("Shape").choice
    return {"shape": _SHAPES[shape.tag](shape), "closed": item.flag("closed")}


def _clothoid(item: Item) -> model.ClothoidSpline:
    curvature = item.number("curvature")
    change = item.optional_number("curvaturePrime", "curvatureDot") or 0.0
    segment = item.build(
        model.ClothoidSplineSegment,
        position=position(item),
        curvature_start=curvature,
        curvature_end=curvature + change * item.number("length"),
        time_start=item.optional_number("startTime"),
    )
    return item.build(model.ClothoidSpline, segments=(segment,), time_end=item.optional_number("stopTime"))


def _clothoid_spline(item: Item) -> model.ClothoidSpline:
    segments: list[model.ClothoidSplineSegment] = []
    for child in item.children:
        given: dict[str, Any] = {"position": position(child, "PositionStart") if child.children else None}
        start = child.optional_number("curvatureStart")
        if start is None and segments:
            start = given["curvature_start"] = segments[-1].curvature_end
            child.warn("has no curvatureStart, so it goes on with the curvature before it")
        if start is not None and not child.has("curvatureEnd"):
            given["curvature_end"] = start
            child.warn("has no curvatureEnd, so it keeps its curvature")
        segments.append(child.build(model.ClothoidSplineSegment, **given))
    return item.build(model.ClothoidSpline, segments=tuple(segments))


def _nurbs(item: Item) -> model.Nurbs:
    points = tuple(child.build(model.ControlPoint, position=position(child)) for child in item.all("ControlPoint"))
    order = item.integer("order")
    knots = [child.number("value") for child in item.all("Knot")]
    if not 2 <= order <= min(len(points), MAX_ORDER):
        raise item.error(f"order is {order}; expected 2 to {MAX_ORDER}, and no more than there are control points")
    if not knots:  # The curve then begins and ends at a control point.
        spans = len(points) + 1 - order
        knots = [min(max((n + 1 - order) / spans, 0.0), 1.0) for n in range(len(points) + order)]
    if len(knots) != len(points) + order:
        raise item.error(f"has {len(knots)} knots; {len(points)} points of order {order} need {len(points) + order}")
    if knots != sorted(knots) or knots[order - 1] == knots[-order]:
        raise item.error("the knots must not fall, and must leave the curve some range")
    for point in points:
        if point.weight <= 0:
            raise point.error(f"weight must be more than 0, not {point.weight:g}")
    return item.build(model.Nurbs, control_points=points, knots=tuple(knots))


def _in_route(item: Item) -> dict[str, Any]:
    given = route(item.child("RouteRef"))
    place = item.child("InRoutePosition").choice
    if place.tag == "FromCurrentEntity":
        return given | {"entity_ref": place.entity()}
    given["path_s"] = place.number("pathS")
    if place.tag == "FromRoadCoordinates":
        return given | {"t": place.number("t")}
    return given | {"lane_id": place.text("laneId"), "lane_offset": place.optional_number("laneOffset") or 0.0}


def _geo(item: Item) -> dict[str, Any]:
    """Before revision 1.2 the angles were in radians."""
    given = {"altitude": item.optional_number("altitude", "height") or 0.0}
    for name, most in (("latitude", 90), ("longitude", 180)):
        in_radians = item.has(name) and not item.has(f"{name}Deg")
        degrees = math.degrees(item.number(name)) if in_radians else item.number(f"{name}Deg")
        given[f"{name}_deg"] = degrees
        if abs(degrees) > most:
            raise item.error(f"the {name} is {degrees:g} degrees; expected -{most} to {most}")
    return given


def _relative_lane(item: Item) -> dict[str, Any]:
    if item.has("ds") and item.has("dsLane"):
        raise item.error("takes either ds or dsLane")
    return {}


_SHAPES: dict[str, Callable[[Item], model.Shape]] = {
    "Polyline": lambda item: tuple(child.build(model.Vertex, position=position(child)) for child in item.children),
    "Clothoid": _clothoid,
    "ClothoidSpline": _clothoid_spline,
    "Nurbs": _nurbs,
}
# These give the fields that are more than an attribute of the same name.
_FIELDS: dict[str, Callable[[Item], dict[str, Any]]] = {
    "WorldPosition": lambda item: {"has_heading": item.has("h")},
    "RelativeLanePosition": _relative_lane,
    "RoutePosition": _in_route,
    "GeoPosition": _geo,
    "TrajectoryPosition": trajectory,
}
