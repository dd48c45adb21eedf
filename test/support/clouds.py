"""Point clouds that are sampled from known surfaces, and PCD files that are written without the reader's library."""

import struct

import lzf
import numpy as np
from scipy.spatial.transform import Rotation

from support import osm


class Rectangle:
    def __init__(self, corner, first_side, second_side):
        self.corner = np.array(corner, float)
        self.sides = np.array([first_side, second_side], float)
        self.lengths = np.linalg.norm(self.sides, axis=1)
        self.axes = self.sides / self.lengths[:, None]
        self.normal = np.cross(*self.axes)

    def lattice(self, spacing=0.2):
        shares = [(np.arange(count) + 0.5) / count for count in np.maximum(np.rint(self.lengths / spacing), 1)]
        return self.corner + np.stack(np.meshgrid(*shares), axis=-1).reshape(-1, 2) @ self.sides

    def scatter(self, random, spacing=0.2):
        return self.corner + random.random((round(self.lengths.prod() / spacing**2), 2)) @ self.sides

    def distance(self, points):
        nearest = np.clip((points - self.corner) @ self.axes.T, 0, self.lengths) @ self.axes + self.corner
        return np.linalg.norm(points - nearest, axis=1)

    def crossed(self, origin, points, margin):
        """Say which rays pass through it, at least `margin` from its edges, to end over 5 cm behind it."""
        before = (origin - self.corner) @ self.normal
        after = (points - self.corner) @ self.normal
        is_behind = (before * after < 0) & (np.abs(after) > 0.05)
        share = before / np.where(is_behind, before - after, 1)
        at = (origin + share[:, None] * (points - origin) - self.corner) @ self.axes.T
        return is_behind & np.all((at > margin) & (at < self.lengths - margin), axis=1)


def house(x, y, size, heading=0.0, z=0.0):
    """Return four walls and a roof."""
    along, across, up = Rotation.from_euler("z", heading).as_matrix().T * np.array(size)[:, None]
    corner = np.array([x, y, z]) - (along + across) / 2
    walls = [(corner, along), (corner, across), (corner + across, along), (corner + along, across)]
    return [*(Rectangle(start, side, up) for start, side in walls), Rectangle(corner + up, along, across)]


def voxel_filtered(points, size=0.2):
    """Return the centroid of each voxel's points, as PCL's VoxelGrid does for Autoware's maps."""
    cells = np.floor(points / size).astype(int)
    cells -= cells.min(axis=0)
    _, rows = np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), return_inverse=True)
    return np.column_stack([np.bincount(rows, column) for column in points.T]) / np.bincount(rows)[:, None]


def road(folder):
    """Write a level lane from x = 0 to 60 and y = -3.5 to 3.5."""
    return osm.Osm().straight(1, [0, 60], width=7).write(folder)


def write_pcd(path, points, data="binary"):
    """Write x, y, z and an intensity as PCL does."""
    rows = np.column_stack([points, np.full(len(points), 7)]).astype("<f4")
    header = (
        "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\n"
        f"COUNT 1 1 1 1\nWIDTH {len(rows)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(rows)}\nDATA {data}\n"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header.encode())
        if data == "ascii":
            np.savetxt(file, rows, "%.17g")
        elif data == "binary":
            file.write(rows.tobytes())
        else:
            packed = lzf.compress(rows.T.tobytes(), 2 * rows.nbytes + 16)
            file.write(struct.pack("<II", len(packed), rows.nbytes) + packed)
    return path
