"""An entity as users see it, in the Python API and in plug-ins. Importing this loads no compiler."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sim_nodes.road.lanes import LanePosition


class EntityState(NamedTuple):
    """An entity's reference point in the map frame, in SI units. Pitch is negative uphill."""

    name: str
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    heading: float
    speed: float
    acceleration: float
    lane_position: "LanePosition | None"


class Bounds(NamedTuple):
    """An entity's box: its middle, from the reference point and in the entity's axes, and length, width and height."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]
