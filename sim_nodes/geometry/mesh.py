"""CARLA's triangle mesh: vertices, normals, UVs, indices that count from 1, and named ranges of them.

It is simplified by Sven Forstmann's quadric edge collapse, by way of pyfqmr, with CARLA's thresholds.
"""

import dataclasses
import math
import numbers
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError, MissingDependencyError
from sim_nodes.core.tables import Array
from sim_nodes.geometry import mesh_text
from sim_nodes.geometry.arguments import finite, whole_numbers
from sim_nodes.geometry.transforms import mirror_vector

_SWAPPED = [0, 2, 1]  # This order swaps y for z, or gives a triangle the other winding.
_IN_USE = threading.Lock()  # pyfqmr keeps its mesh in global variables.


class Material(NamedTuple):
    """A run of `Mesh.indices`, counted from 0 and without its end. The end is None while it is open."""

    name: str
    index_start: int
    index_end: int | None


class RenderBuffers(NamedTuple):
    """Flat arrays for a three.js BufferGeometry. Indices count from 0."""

    positions: Array
    normals: Array
    uvs: Array
    indices: Array
    groups: tuple[Material, ...]


class _Rows:
    """An array that is cheap to append to."""

    def __init__(self, first: Array) -> None:
        self._parts = [first.copy()]
        self.count = len(first)

    def add(self, rows: Array) -> None:
        self._parts.append(rows.copy())
        self.count += len(rows)

    def array(self) -> Array:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]


class Mesh:
    """Each `add_` method takes one item or rows of them."""

    def __init__(
        self, vertices: ArrayLike = (), indices: ArrayLike = (), normals: ArrayLike = (), uvs: ArrayLike = ()
    ) -> None:
        self.set_geometry(vertices, indices)
        self._normals = _Rows(_rows("normals", normals, 3))
        self._uvs = _Rows(_rows("uvs", uvs, 2))
        self._materials: list[Material] = []

    @property
    def vertices(self) -> Array:
        return self._vertices.array()

    @property
    def normals(self) -> Array:
        return self._normals.array()

    @property
    def uvs(self) -> Array:
        return self._uvs.array()

    @property
    def indices(self) -> Array:
        """Three for each triangle. The first vertex is 1."""
        return self._indices.array()

    @property
    def materials(self) -> tuple[Material, ...]:
        return tuple(self._materials)

    def faces(self) -> Array:
        """Return the whole triangles as rows that count from 0, as most libraries want them."""
        indices = self.indices
        if len(indices) and not 1 <= indices.min() <= indices.max() <= self._vertices.count:
            raise InvalidGeometryError(f"index {indices.max()} names no vertex; there are {self._vertices.count}")
        return indices[: len(indices) // 3 * 3].reshape(-1, 3) - 1

    def is_valid(self) -> bool:
        return self._vertices.count > 0 and self._indices.count % 3 == 0 and not self._material_is_open()

    def set_geometry(self, vertices: ArrayLike, indices: ArrayLike) -> None:
        """Replace the vertices and indices, and nothing else."""
        self._vertices = _Rows(_rows("vertices", vertices, 3))
        self._indices = _Rows(_indices(indices))

    def add_vertices(self, vertices: ArrayLike) -> None:
        self._vertices.add(_rows("vertices", vertices, 3))

    def add_normals(self, normals: ArrayLike) -> None:
        self._normals.add(_rows("normals", normals, 3))

    def add_uvs(self, uvs: ArrayLike) -> None:
        self._uvs.add(_rows("uvs", uvs, 2))

    def add_indices(self, indices: ArrayLike) -> None:
        self._indices.add(_indices(indices))

    def add_material(self, name: str) -> None:
        """Open a material at the next triangle, closing any open one. In mid-triangle this does nothing."""
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InvalidGeometryError(f"a material's name is one line of text; got {name!r}")
        if self._indices.count % 3 == 0:
            self.end_material()
            self._materials.append(Material(name, self._indices.count, None))

    def end_material(self) -> None:
        """Close the open material, if there is one. In mid-triangle this does nothing."""
        if self._indices.count % 3 == 0 and self._material_is_open():
            self._materials[-1] = self._materials[-1]._replace(index_end=self._indices.count)

    def add_triangle_strip(self, vertices: ArrayLike) -> None:
        """Add vertices, and the triangles (1, 2, 3), (4, 3, 2), (3, 4, 5), ... between them."""
        rows = _rows("vertices", vertices, 3)
        if len(rows):
            faces = np.arange(len(rows) - 2)[:, None] + (1, 2, 3)
            faces[1::2] = faces[1::2, ::-1]
            self._add_triangles(rows, faces)

    def add_triangle_fan(self, vertices: ArrayLike) -> None:
        """Add vertices, and the triangles (1, 2, 3), (1, 3, 4), ... between them."""
        rows = _rows("vertices", vertices, 3)
        self._add_triangles(rows, np.arange(len(rows) - 2)[:, None] * (0, 1, 1) + (1, 2, 3))

    def concat_mesh(self, other: "Mesh", link_count: int) -> None:
        """Append a mesh, with a seam from our last `link_count` vertices to its first. An invalid one gets no seam.

        As in CARLA, the shift of its materials leaves the seam out, so they start that much early.
        """
        count = self._vertices.count
        links = 0
        if other.is_valid():
            links = int(whole_numbers("link_count", link_count, 0, min(count, other._vertices.count)))
        ours = count - links
        seam = np.arange(1, links)[:, None] + (ours, ours + 1, count, ours + 1, count + 1, count)
        self._append(other, seam)

    def __iadd__(self, other: "Mesh") -> "Mesh":
        self._append(other, np.zeros(0, np.int64))
        return self

    def __add__(self, other: "Mesh") -> "Mesh":
        joined = Mesh()
        joined += self
        joined += other
        return joined

    def mirrored(self) -> "Mesh":
        """Return this mesh in the other frame, CARLA's or ROS's. Its winding is reversed, to face the same way."""
        self._require_valid()
        faces = self.indices.reshape(-1, 3)[:, _SWAPPED]
        mesh = Mesh(mirror_vector(self.vertices), faces, mirror_vector(self.normals), self.uvs)
        mesh._materials = list(self._materials)
        return mesh

    def generate_obj(self) -> str:
        """Return the text of CARLA's OBJ file, which is empty for an invalid mesh."""
        if not self.is_valid():
            return ""
        return mesh_text.obj(self.vertices, self.uvs, self.normals, self.indices.reshape(-1, 3), self._first_faces())

    def generate_obj_for_recast(self) -> str:
        """Return an OBJ of the vertices and faces alone, with y up."""
        if not self.is_valid():
            return ""
        faces = self.indices.reshape(-1, 3)[:, _SWAPPED]
        nothing = np.zeros(0)
        return mesh_text.obj(self.vertices[:, _SWAPPED], nothing, nothing, faces, self._first_faces())

    def generate_ply(self) -> str:
        """Return an ASCII PLY of the vertices and faces, which is empty for an invalid mesh."""
        return mesh_text.ply(self.vertices, self.faces()) if self.is_valid() else ""

    def render_buffers(self) -> RenderBuffers:
        """Return a mesh that is in CARLA's frame for three.js, where y is up."""
        self._require_valid()
        return RenderBuffers(
            positions=self.vertices[:, _SWAPPED].astype(np.float32).ravel(),
            normals=self.normals[:, _SWAPPED].astype(np.float32).ravel(),
            uvs=self.uvs.astype(np.float32).ravel(),
            indices=self.faces()[:, _SWAPPED].astype(np.uint32).ravel(),
            groups=self.materials,
        )

    def _require_valid(self) -> None:
        if not self.is_valid():
            raise InvalidGeometryError("the mesh is invalid: it needs a vertex, whole triangles and no open material")

    def _material_is_open(self) -> bool:
        return bool(self._materials) and self._materials[-1].index_end is None

    def _first_faces(self) -> list[tuple[str, int]]:
        """Leave out the materials without a face, as those that simplification has left beyond the end."""
        count = self._indices.count
        return [(name, start // 3) for name, start, end in self._materials if start != end and start < count]

    def _add_triangles(self, vertices: Array, faces: Array) -> None:
        if len(vertices) < 3:
            raise InvalidGeometryError(f"a strip or fan needs 3 vertices or more; got {len(vertices)}")
        self._indices.add(faces.ravel() + self._vertices.count)
        self._vertices.add(vertices)

    def _append(self, other: "Mesh", seam: Array) -> None:
        shift = self._indices.count
        theirs = other.materials
        if theirs:
            self.end_material()
        for name, start, end in theirs:
            self._materials.append(Material(name, start + shift, None if end is None else end + shift))
        self._indices.add(np.concatenate([seam.ravel(), other.indices + self._vertices.count]))
        self._vertices.add(other.vertices)
        self._normals.add(other.normals)
        self._uvs.add(other.uvs)


def _rows(name: str, values: ArrayLike, width: int) -> Array:
    return finite(name, values, width).reshape(-1, width)


def _indices(values: ArrayLike) -> Array:
    return whole_numbers("indices", values, 1, 2**32 - 1).ravel()


@dataclasses.dataclass(frozen=True)
class Simplification:
    """Aims to keep the share `rate` of a mesh's triangles. No edge that touches the border collapses."""

    rate: float

    def __post_init__(self) -> None:
        if not (isinstance(self.rate, numbers.Real) and 0 <= self.rate < math.inf):
            raise InvalidGeometryError(f"rate: got {self.rate!r}; expected the share of triangles to keep, as 0.5")

    def simplificate(self, mesh: Mesh) -> None:
        """Replace the vertices and indices. Normals, UVs and materials are left, and no longer match them."""
        try:
            import pyfqmr
        except ImportError as error:
            raise MissingDependencyError(f"simplifying a mesh needs pyfqmr: pip install pyfqmr ({error})") from error

        if len(mesh.indices) < 2:
            raise InvalidGeometryError(f"a mesh with {len(mesh.indices)} indices has nothing to simplify")
        faces = mesh.faces().astype(np.int32)
        with _IN_USE:
            simplifier = pyfqmr.Simplify()
            simplifier.setMesh(mesh.vertices, faces)
            simplifier.simplify_mesh(
                target_count=int(min(self.rate, 1) * len(faces)),
                max_iterations=100,
                update_rate=5,
                alpha=1e-9,  # The error allowed in round n is alpha (n + K) ** aggressiveness.
                K=3,
                aggressiveness=7,
                preserve_border=True,
                verbose=False,
            )
            vertices, faces, _ = simplifier.getMesh()
        mesh.set_geometry(vertices, faces + 1)
