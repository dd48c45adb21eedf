"""What an entity is: its body, any trailer, and its controllers."""

from support.generator.draft import xml


def _box(length, width, height, ahead=0.0):
    dimensions = xml("Dimensions", length=length, width=width, height=height)
    return xml("BoundingBox", xml("Center", x=ahead, y=0, z=height / 2), dimensions)


def body(draft, kind, *couplings):
    properties = draft.optional_since(3, xml("Properties"))
    if kind == "MiscObject":
        return draft.inline_or_entry(kind, _box(1, 1, 1), properties, mass=10, miscObjectCategory="obstacle")
    if kind == "Pedestrian":
        about = {"mass": 70, "pedestrianCategory": "pedestrian", "model": draft.optional_since(1, "adult")}
        return draft.inline_or_entry(kind, _box(0.5, 0.6, 1.8), properties, **about, role=draft.maybe("civil", since=2))
    length = draft.between(3.8, 6)
    limits = {"maxSpeed": draft.pick(15, 60, 60), "maxAcceleration": draft.pick(4, 10), "maxDeceleration": 10}
    performance = xml("Performance", **limits, maxAccelerationRate=draft.maybe(20, 0.2, since=2))
    wheels = {"wheelDiameter": 0.6, "trackWidth": 1.6, "positionZ": 0.3}
    front = xml("FrontAxle", maxSteering=0.5, positionX=round(0.6 * length, 2), **wheels)
    axles = xml("Axles", front, xml("RearAxle", maxSteering=0, positionX=0, **wheels))
    box = _box(length, 1.8, 1.5, round(0.3 * length, 2))
    about = {"vehicleCategory": draft.pick("car", "car", "van", "truck"), "mass": draft.maybe(1500, since=1)}
    return draft.inline_or_entry(kind, box, performance, axles, properties, *couplings, **about)


def tractor_and_trailer(draft):
    """Return the tractor's body, and the trailer's ScenarioObject unless that is inside it."""
    coupler = xml("TrailerCoupler", dx=draft.between(4.5, 6), dz=draft.maybe(0.4))
    trailer = body(draft, "Vehicle", coupler)
    hitch = xml("TrailerHitch", dx=-draft.between(0.5, 1.5), dz=draft.maybe(0.4))
    if draft.chance():
        return body(draft, "Vehicle", hitch, xml("Trailer/Trailer", trailer, name="trailer")), None
    tractor = body(draft, "Vehicle", hitch, xml("Trailer/TrailerRef", entityRef="trailer"))
    return tractor, xml("ScenarioObject", trailer, name="trailer")


def controller(draft):
    properties = xml("Properties", draft.maybe(xml("Property", name="setSpeed", value=20)))
    type = draft.maybe("movement", since=2)
    return draft.inline_or_entry("Controller", draft.optional_since(3, properties), controllerType=type)
