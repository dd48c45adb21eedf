"""What is kept of an OpenDRIVE file beside the road model, for those who speak in its roads and lanes."""

from typing import NamedTuple

from sim_nodes.road.opendrive.layout import Layout


class RoadInfo(NamedTuple):
    """An OpenDRIVE road. A link is the element's type and id and the contact point, or None."""

    id: str
    name: str
    length: float
    junction: str  # This is empty outside junctions.
    left_hand: bool
    predecessor: tuple[str, str, str] | None
    successor: tuple[str, str, str] | None


class SignalInfo(NamedTuple):
    """An OpenDRIVE signal, in the file's words."""

    id: str
    name: str
    country: str
    type: str
    subtype: str
    value: str
    unit: str
    dynamic: bool
    road: str
    s: float
    t: float


class Span(NamedTuple):
    """The stretch of a section's lane that a lane of the road model covers.

    `road` and `section_lane` are rows of the layout.
    """

    road: int
    section_lane: int
    start: float
    end: float
    forward: bool
    lane: int


class RoadRecords(NamedTuple):
    layout: Layout
    roads: tuple[RoadInfo, ...]
    signals: tuple[SignalInfo, ...]
    spans: tuple[Span, ...]  # A two-way lane's usual direction comes first.
    junctions: tuple[tuple[str, str], ...]  # Each is an id and a type.
