"""What a map reader hands over: lanes as rough polylines, their links and their rules, in no format's terms."""

import dataclasses
import enum

from sim_nodes.core.immutable import Immutable
from sim_nodes.core.tables import Array
from sim_nodes.geo.reference import GeoReference

TURNS = ("straight", "left", "right")
STOREY = 1.9  # m. What is this far above or below a lane is on another level. Car parks have 2.1 m or more.
LARGEST_AREA = 5000.0  # m across


class LaneKind(enum.IntFlag):
    ROAD = 1
    SHOULDER = 2
    CROSSWALK = 4
    WALKWAY = 8
    BICYCLE = 16
    OTHER = 32


ON_FOOT = LaneKind.CROSSWALK | LaneKind.WALKWAY


Stretches = tuple[tuple[float, float], ...]  # Each runs from one share of a lane's length to another.
# Each runs from one of an outline's stations to a later one, and has a factor on the tyres' friction.
FrictionStretches = tuple[tuple[float, float, float], ...]


@dataclasses.dataclass(frozen=True)
class Lane(Immutable):
    """One lane in one direction. Links are indices into the map's lanes."""

    id: str
    kind: LaneKind
    speed_limit: float  # m/s
    turn: str = ""  # This is one of TURNS, or empty where the map does not say.
    successors: tuple[int, ...] = ()
    left: int = -1  # This is the neighbour that runs the same way, or -1.
    right: int = -1
    may_change_left: bool = False
    may_change_right: bool = False
    no_passing_left: Stretches = ()  # Here the line on its left may not be crossed, whatever lies beyond that.
    no_passing_right: Stretches = ()
    conflicts: tuple[int, ...] = ()  # These lanes and crosswalks share some of its ground.
    yields_to: tuple[int, ...] = ()
    reverse_of: int = -1  # A two-way lane is two lanes, and the second names the first.
    type: str = ""  # This is the map's own word for its kind, where the format has one.
    junction: str = ""  # This is the id of the junction that it lies in, where the format has junctions.
    friction: FrictionStretches = ()  # Elsewhere it is a dry road.


@dataclasses.dataclass(frozen=True)
class Outline(Immutable):
    """A lane's polylines as (n, 3) arrays, all in the direction of travel."""

    left: Array
    right: Array
    centre: Array | None = None
    # With stations the outline is exact, not drawn: its three lines have a point in each of many cross-sections.
    stations: Array | None = None  # These are the map's own coordinates along the road.
    kerbs: Array | None = None  # Each row says how far the left and the right bound are above the surface.
    weight: float = 1.0  # This is its weight in the smoothing, where it meets other lanes.


Polyline = tuple[tuple[float, float, float], ...]


@dataclasses.dataclass(frozen=True)
class Regulation(Immutable):
    """A rule that applies on some lanes: a traffic light, a stop sign, or one that we only carry along."""

    id: str
    kind: str  # We act on traffic_light and stop_sign. Others keep the map's name, such as detection_area.
    lanes: tuple[int, ...]
    stop_line: Polyline = ()  # Without one, traffic stops at the lane's end.
    members: tuple[tuple[str, Polyline], ...] = ()  # These are the id and the shape of each light, sign or area.
    stations: tuple[float, ...] = ()  # These say where it is on each of its lanes, if their outlines have stations.


@dataclasses.dataclass(frozen=True)
class Area:
    """Ground for vehicles that is no lane, such as a car park. Its lines together close, round any holes too."""

    id: str
    lines: tuple[Polyline, ...]


@dataclasses.dataclass(frozen=True)
class Controller:
    """Signals that always show the same aspect."""

    id: str
    name: str
    signals: tuple[str, ...]  # These are the ids of regulations.


@dataclasses.dataclass(frozen=True, eq=False)
class Marking:
    """One painted line. A double line is two."""

    colour: str
    width: float
    dash: float  # m. Paint and gap alternate from the first point on. Both are 0 for a solid line.
    gap: float
    points: Array  # (n, 3)


@dataclasses.dataclass(frozen=True)
class MapObject:
    """Something that stands beside or over the road, as a box. A repeated or outlined object is many, with one id."""

    id: str
    # This is building, pole, barrier, vegetation, tree, obstacle, traffic_light, traffic_sign, or the map's own word.
    kind: str
    centre: tuple[float, float, float]
    size: tuple[float, float, float]  # The length, width and height are all above zero.
    angles: tuple[float, float, float] = (0.0, 0.0, 0.0)  # These are roll, pitch and heading, as in a Pose.


@dataclasses.dataclass(frozen=True)
class MapDescription(Immutable):
    format: str
    lanes: tuple[Lane, ...]
    regulations: tuple[Regulation, ...]
    geo_reference: GeoReference | None
    warnings: tuple[str, ...]
    objects: tuple[MapObject, ...] = ()
    markings: tuple[Marking, ...] = ()
    controllers: tuple[Controller, ...] = ()
    areas: tuple[Area, ...] = ()
