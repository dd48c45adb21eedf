"""CARLA's bounding box, in CARLA's frame."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.arguments import Point, finite, point
from sim_nodes.geometry.transforms import Rotation, Transform

CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))  # The signs run ---, --+, -+-, ... +++.


class OrientedBox(NamedTuple):
    centre: Array
    axes: Array  # Each row is a unit vector.
    half_size: Array


@dataclasses.dataclass(frozen=True, eq=False)
class BoundingBox:
    """A box about `location`, whose `extent` is half its size."""

    location: Point = (0.0, 0.0, 0.0)
    extent: Point = (0.0, 0.0, 0.0)
    rotation: Rotation = dataclasses.field(default_factory=Rotation)

    def __post_init__(self) -> None:
        object.__setattr__(self, "location", point("location", self.location))
        object.__setattr__(self, "extent", point("extent", finite("extent", self.extent)))
        if min(self.extent) < 0:
            raise InvalidGeometryError(f"extent: got {self.extent}; expected half sizes of 0 or more")

    def local_vertices(self) -> Array:
        """Return the eight corners. The sign of z changes fastest, and that of x slowest."""
        return Transform(self.location, self.rotation).transform_point(CORNERS * self.extent)

    def world_vertices(self, box_to_world: Transform) -> Array:
        return box_to_world.transform_point(self.local_vertices())

    def contains(self, world_points: ArrayLike, box_to_world: Transform) -> Array:
        """Say which points are inside or on a face. As in CARLA, the box's own rotation is ignored."""
        local = box_to_world.inverse_transform_point(world_points) - self.location
        return np.all(np.abs(local) <= self.extent, axis=-1)

    def oriented_box(self) -> OrientedBox:
        return OrientedBox(np.array(self.location), self.rotation.matrix().T, np.array(self.extent))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BoundingBox):
            return NotImplemented
        same_pose = Transform(self.location, self.rotation) == Transform(other.location, other.rotation)
        return same_pose and self.extent == other.extent

    def __hash__(self) -> int:
        return hash((self.location, self.extent, self.rotation))
