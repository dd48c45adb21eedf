"""What can be spawned: a built-in body by its name, or an entry of an OpenSCENARIO catalog as FILE#ENTRY."""

from pathlib import Path

from sim_nodes.core.errors import UnknownResourceError, suggestion
from sim_nodes.core.files import expanded
from sim_nodes.scenario.entities import body_of
from sim_nodes.scenario.reading.entities import read_catalog_entry
from sim_nodes.scenario.reading.tree import XML_SUFFIXES, YAML_SUFFIXES
from sim_nodes.vehicle.settings import VehicleSettings
from sim_nodes.world.bodies import Body, Category, Kind, vehicle_body


def _body(kind: Kind, category: Category, length: float, width: float, height: float) -> Body:
    ahead = 0.3 * length if kind == Kind.VEHICLE else 0.0  # A vehicle's reference point is on its rear axle.
    return Body(
        category.name.lower(), kind, (ahead, 0.0, height / 2), (length, width, height), width, category=category
    )


BUILT_IN = {
    "car": vehicle_body("car", VehicleSettings()),
    "truck": _body(Kind.VEHICLE, Category.TRUCK, 8.5, 2.5, 3.4),
    "bus": _body(Kind.VEHICLE, Category.BUS, 12.0, 2.55, 3.2),
    "motorcycle": _body(Kind.VEHICLE, Category.MOTORCYCLE, 2.2, 0.8, 1.5),
    "bicycle": _body(Kind.VEHICLE, Category.BICYCLE, 1.8, 0.6, 1.7),
    "pedestrian": _body(Kind.PEDESTRIAN, Category.PEDESTRIAN, 0.5, 0.5, 1.8),
    "obstacle": _body(Kind.OBJECT, Category.UNKNOWN, 1.0, 1.0, 1.0)._replace(name="obstacle"),
}


def spawnable(resource: str) -> Body:
    if resource in BUILT_IN:
        return BUILT_IN[resource]
    file, _, entry = resource.partition("#")
    if Path(file).suffix.lower() not in XML_SUFFIXES + YAML_SUFFIXES:
        raise UnknownResourceError(
            f"'{resource}' is no built-in body, nor a catalog's FILE#ENTRY; {suggestion(resource, BUILT_IN)}"
        )
    return body_of(read_catalog_entry(expanded(file), entry))
