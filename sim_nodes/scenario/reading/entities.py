"""Reading entities, selections and controllers."""

import typing
from pathlib import Path

from sim_nodes.core import limits
from sim_nodes.core.errors import InvalidScenarioError, suggestion
from sim_nodes.scenario.model import entities as model
from sim_nodes.scenario.reading import grammar
from sim_nodes.scenario.reading.catalogs import catalog_in, inline_or_entry
from sim_nodes.scenario.reading.item import Item, VariantContext
from sim_nodes.scenario.reading.scopes import Scope
from sim_nodes.scenario.reading.substitutions import Substitutions

# Each element has its object type, the attribute that gives its category, and the categories.
_OBJECTS = {
    "Vehicle": ("vehicle", "vehicleCategory", "bicycle bus car motorbike semitrailer trailer train tram truck van"),
    "Pedestrian": ("pedestrian", "pedestrianCategory", "animal pedestrian wheelchair"),
    "MiscObject": (
        "miscellaneous",
        "miscObjectCategory",
        """barrier building crosswalk gantry none obstacle parkingSpace patch pole railing roadMark soundBarrier
        streetLamp trafficIsland tree vegetation wind""",
    ),
}


def read_entities(root: Item) -> tuple[model.ScenarioObject, ...]:
    """Return the objects, and make them and the selections known to later references."""
    entities = root.node.find("Entities")
    if entities and len(entities.children) > limits.ENTITIES:
        raise entities.error(f"there are more than {limits.ENTITIES} entities")
    named: dict[str, Item] = {}
    for item in root.all("Entities", "ScenarioObject") + root.all("Entities", "EntitySelection"):
        name = item.text("name")
        if not name:
            raise item.error("needs a name that is not empty", "name")
        if name in named:
            raise item.error(f"the name {name!r} is already used on line {named[name].node.line}", "name")
        named[name] = item
    objects = tuple(_object(item, inline_or_entry(item, *_OBJECTS)) for item in root.all("Entities", "ScenarioObject"))
    known = root.context.entities
    known.update({entity.name: (entity.name,) for entity in objects})
    root.context.objects.update(known)

    def members(name: str, within: tuple[str, ...]) -> tuple[str, ...]:
        if name in within:
            raise named[name].error("contains itself: " + " -> ".join((*within[within.index(name) :], name)))
        if len(within) > limits.SELECTION_DEPTH:
            raise named[name].error(f"selections are nested more than {limits.SELECTION_DEPTH} levels deep")
        if name not in known:
            found: list[str] = []
            for member in named[name].child("Members").children:
                if member.tag == "ByType":
                    wanted = object_type(member)
                    found += [entity.name for entity in objects if entity.type == wanted]
                else:
                    found += members(member.one_of("entityRef", named, "entity"), (*within, name))
            known[name] = tuple(dict.fromkeys(found))
        return known[name]

    for name in named:
        members(name, ())
    return objects


def read_catalog_entry(path: Path, name: str) -> model.ScenarioObject:
    """Return a catalog's vehicle, pedestrian or object. If it has only one, the name may be empty."""
    catalog = catalog_in(path)
    nodes = catalog.children if catalog else []
    entries = {node.attributes.get("name", ""): node for node in nodes if node.tag in _OBJECTS}
    if not name and len(entries) == 1:
        (name,) = entries
    if name not in entries:
        raise InvalidScenarioError(f"{path}: no catalog entry is named {name!r}; {suggestion(name, entries)}")
    grammar.check(entries[name])
    entry = Item(entries[name], VariantContext(path, Substitutions(path.absolute().parent, ())), Scope(), {})
    return _object(entry, entry)


def object_type(by_type: Item) -> model.ObjectType:
    """The standard calls the attribute objectType in a selection and type in a condition."""
    return by_type.one_of("type" if by_type.has("type") else "objectType", typing.get_args(model.ObjectType))


def controller(parent: Item) -> model.Controller:
    """Return the Controller in an ObjectController or an AssignControllerAction."""
    parent = parent.find("ObjectController") or parent
    if not parent.children:
        return parent.build(model.Controller)
    item = inline_or_entry(parent, "Controller")
    properties = tuple(child.build(model.Property) for child in item.all("Properties", "Property"))
    return item.build(model.Controller, properties=properties)


def _object(item: Item, body: Item) -> model.ScenarioObject:
    kind, category, categories = _OBJECTS[body.tag]
    controllers = item.all("ObjectController")
    if len(controllers) > 1:
        controllers[1].warn("only an entity's first controller is used")
    trailer = body.find("Trailer")
    if trailer and (trailer.choice.tag != "TrailerRef" or trailer.choice.text("entityRef")):
        raise trailer.error("towing is not supported; only an empty TrailerRef, which means no trailer, is")
    box = body.child("BoundingBox")
    performance = body.find("Performance")
    front = body.find("Axles", "FrontAxle")
    rear = body.find("Axles", "RearAxle")
    return item.build(
        model.ScenarioObject,
        type=kind,
        category=body.one_of(category, categories.split()),
        bounding_box=box.build(
            model.BoundingBox,
            center=tuple(map(box.child("Center").number, "xyz")),
            dimensions=tuple(map(box.child("Dimensions").number, ("length", "width", "height"))),
        ),
        performance=performance and performance.build(model.Performance),
        front_axle=front and front.build(model.Axle),
        rear_axle=rear and rear.build(model.Axle),
        controller=controller(controllers[0]) if controllers else None,
    )
