"""CARLA's frame, and the one place where it meets ROS's.

CARLA is left-handed: x forward, y right, z up, angles in degrees. A rotation's matrix is Rz(yaw) Ry(pitch) Rx(roll)
with the textbook matrices, as in CARLA after 0.9.16, so positive pitch lowers the nose.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.tables import Array
from sim_nodes.geometry.arguments import Point, floats, point


def mirror_vector(vectors: ArrayLike) -> Array:
    """Take points, velocities or normals from CARLA's frame to ROS's, or back."""
    return floats("vectors", vectors, 3) * (1, -1, 1) + 0.0  # Adding 0 turns -0 into 0.


def mirror_angular_velocity(vectors: ArrayLike) -> Array:
    """Take angular velocities from CARLA's frame to ROS's, or back. Their unit stays."""
    return floats("vectors", vectors, 3) * (-1, 1, -1) + 0.0


def euler_matrix(roll: ArrayLike, pitch: ArrayLike, yaw: ArrayLike) -> Array:
    """Return Rz(yaw) Ry(pitch) Rx(roll) for angles in radians, in the last two axes."""
    angles = np.broadcast_arrays(roll, pitch, yaw)
    cr, cp, cy = np.cos(angles)
    sr, sp, sy = np.sin(angles)
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


@dataclasses.dataclass(frozen=True, eq=False)
class Rotation:
    """Degrees, in CARLA's order. Two rotations are equal if their wrapped angles are."""

    pitch: float = 0.0
    yaw: float = 0.0
    roll: float = 0.0

    def __post_init__(self) -> None:
        angles = point("pitch, yaw and roll", (self.pitch, self.yaw, self.roll))
        for name, angle in zip(("pitch", "yaw", "roll"), angles, strict=True):
            object.__setattr__(self, name, angle)

    @classmethod
    def from_ros(cls, roll: float, pitch: float, yaw: float) -> "Rotation":
        return cls(math.degrees(pitch), -math.degrees(yaw), -math.degrees(roll))

    def to_ros(self) -> Point:
        """Return REP 103's roll, pitch and yaw in radians."""
        return -math.radians(self.roll), math.radians(self.pitch), -math.radians(self.yaw)

    def with_legacy_signs(self) -> "Rotation":
        """Convert from or to CARLA 0.9.16 and older, where pitch and roll have the other sign."""
        return Rotation(-self.pitch, self.yaw, -self.roll)

    def normalized(self) -> "Rotation":
        """Return the angles wrapped to [-180, 180)."""
        return Rotation(*self._wrapped())

    def matrix(self) -> Array:
        return euler_matrix(*np.radians((self.roll, self.pitch, self.yaw)))

    def forward_vector(self) -> Array:
        return self.matrix()[:, 0]

    def right_vector(self) -> Array:
        return self.matrix()[:, 1]

    def up_vector(self) -> Array:
        return self.matrix()[:, 2]

    def rotate_vector(self, vectors: ArrayLike) -> Array:
        return floats("vectors", vectors, 3) @ self.matrix().T

    def inverse_rotate_vector(self, vectors: ArrayLike) -> Array:
        return floats("vectors", vectors, 3) @ self.matrix()

    def __eq__(self, other: object) -> bool:
        return rotations_equal(self, other) if isinstance(other, Rotation) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._wrapped())

    def _wrapped(self) -> Point:
        return _wrap(self.pitch), _wrap(self.yaw), _wrap(self.roll)


@dataclasses.dataclass(frozen=True, eq=False)
class Transform:
    """A pose in CARLA's frame. It rotates, and then translates."""

    location: Point = (0.0, 0.0, 0.0)
    rotation: Rotation = dataclasses.field(default_factory=Rotation)

    def __post_init__(self) -> None:
        object.__setattr__(self, "location", point("location", self.location))

    @classmethod
    def from_ros(cls, x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> "Transform":
        return cls((x, -y, z), Rotation.from_ros(roll, pitch, yaw))

    def to_ros(self) -> tuple[float, float, float, float, float, float]:
        """Return x, y, z, roll, pitch and yaw, the fields of a `Pose`."""
        x, y, z = self.location
        return x, -y, z, *self.rotation.to_ros()

    def matrix(self) -> Array:
        """Return the 4 x 4 matrix for homogeneous column vectors."""
        return np.vstack([np.column_stack([self.rotation.matrix(), self.location]), (0, 0, 0, 1)])

    def transform_point(self, points: ArrayLike) -> Array:
        return self.rotation.rotate_vector(points) + self.location

    def inverse_transform_point(self, points: ArrayLike) -> Array:
        return self.rotation.inverse_rotate_vector(floats("points", points, 3) - self.location)

    def __eq__(self, other: object) -> bool:
        return transforms_equal(self, other) if isinstance(other, Transform) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.location, self.rotation))


class Quaternion(NamedTuple):
    """Right-handed, and so the orientation in ROS's frame."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    w: float = 1.0

    @classmethod
    def from_rotation(cls, rotation: Rotation) -> "Quaternion":
        from sim_nodes.geometry.rotations import from_euler  # It brings in numba, which loads slowly.

        return cls(*from_euler(*rotation.to_ros()))

    def to_rotation(self) -> Rotation:
        """Return the angles of a unit quaternion. With the nose straight up or down, yaw takes the whole turn."""
        x, y, z, w = self
        sine = min(max(2 * (w * y - z * x), -1.0), 1.0)
        if abs(sine) > 1 - 1e-14:
            yaw = math.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z))
            return Rotation.from_ros(0.0, math.copysign(math.pi / 2, sine), yaw)
        roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
        return Rotation.from_ros(roll, math.asin(sine), math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))

    def conjugate(self) -> "Quaternion":
        return Quaternion(-self.x, -self.y, -self.z, self.w)

    def inverse(self) -> "Quaternion":
        """Return the conjugate over the squared length, or the identity for the zero quaternion."""
        size = math.hypot(*self)
        return Quaternion(*(part / size / size for part in self.conjugate())) if size else Quaternion()


def rotations_equal(a: Rotation, b: Rotation) -> bool:
    """Compare the wrapped angles. A rotation with an angle that is not finite equals none, not even itself."""
    return all(ours == theirs for ours, theirs in zip(a._wrapped(), b._wrapped(), strict=True))


def transforms_equal(a: Transform, b: Transform) -> bool:
    return np.array_equal(a.location, b.location) and rotations_equal(a.rotation, b.rotation)


def _wrap(angle: float) -> float:
    if not math.isfinite(angle):
        return math.nan
    rest = math.fmod(angle, 360.0)  # This is exact, where (angle + 180) % 360 would lose a tiny angle.
    if rest >= 180:
        return rest - 360
    return rest + 360 if rest < -180 else rest
