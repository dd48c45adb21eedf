"""Meshes as the text of CARLA's OBJ files, and of PLY files."""

from collections.abc import Iterable

from sim_nodes.core.tables import Array

_CHUNK = 50_000  # One call formats this many rows.


def lines(template: str, rows: Array) -> str:
    """Return `template % row` for each row. One call for many rows is several times faster than one for each."""
    chunks = (rows[first : first + _CHUNK] for first in range(0, len(rows), _CHUNK))
    return "".join(template * len(chunk) % tuple(chunk.ravel().tolist()) for chunk in chunks)


def obj(vertices: Array, uvs: Array, normals: Array, faces: Array, materials: Iterable[tuple[str, int]]) -> str:
    """`faces` count from 1, and each material comes with the row of its first face."""
    body = ""
    done = 0
    for name, first in materials:
        body += lines("f %d %d %d\n", faces[done:first]) + f"\nusemtl {name}\n"
        done = first
    blocks = {
        "List of geometric vertices, with (x, y, z) coordinates.": lines("v %.6f %.6f %.6f\n", vertices),
        "List of texture coordinates, in (u, v) coordinates, these will vary between 0 and 1.": lines(
            "vt %.6f %.6f\n", uvs
        ),
        "List of vertex normals in (x, y, z) form; normals might not be unit vectors.": lines(
            "vn %.6f %.6f %.6f\n", normals
        ),
        "Polygonal face element.": body + lines("f %d %d %d\n", faces[done:]),
    }
    return "\n".join(f"# {title}\n{text}" for title, text in blocks.items() if text)


def ply_header(*declarations: str) -> str:
    return "\n".join(["ply", "format ascii 1.0", *declarations, "end_header\n"])


def ply(vertices: Array, faces: Array) -> str:
    """`faces` count from 0. Coordinates are doubles, since a float has steps of 8 mm in an MGRS square."""
    header = ply_header(
        f"element vertex {len(vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
    )
    return header + lines("%.6f %.6f %.6f\n", vertices) + lines("3 %d %d %d\n", faces)
