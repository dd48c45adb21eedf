"""`sim-nodes map mesh`: a map's road as a mesh file."""

import argparse
import math
import sys
from pathlib import Path
from typing import Any

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.file_kinds import MESH
from sim_nodes.core.files import write_whole
from sim_nodes.core.outputs import Output, check_files


def add_to(commands: Any) -> None:
    parser = commands.add_parser("mesh", help="write the road as OBJ, Recast OBJ or PLY")
    parser.add_argument("file", metavar="FILE", help="a Lanelet2 or OpenDRIVE file, or a map folder")
    parser.add_argument("-o", "--output", metavar="MESH", help="the file to write; by default, standard output")
    parser.add_argument("--format", choices=("obj", "recast", "ply"), help="by default the output's extension, or obj")
    parser.add_argument("--simplify", metavar="RATE", type=float, default=1.0, help="the share of triangles to keep")
    parser.add_argument("--objects", action="store_true", help="add the boxes of buildings, poles and signs")
    parser.add_argument("--frame", choices=("map", "carla"), help="map by default; recast is always made from carla")
    parser.set_defaults(command=_mesh)


def _mesh(arguments: argparse.Namespace) -> int:
    output = Path(arguments.output) if arguments.output else None
    format = arguments.format or (output.suffix.lower()[1:] if output else "") or "obj"
    if format not in ("obj", "recast", "ply"):
        raise InvalidSettingError(f"--output: {output} is no .obj or .ply file; rename it, or give --format")
    if not 0 <= arguments.simplify < math.inf:
        raise InvalidSettingError(f"--simplify: got {arguments.simplify}; expected the share to keep, such as 0.5")
    if format == "recast" and arguments.frame == "map":
        raise InvalidSettingError("--frame: a Recast mesh has its own frame, with y up")
    from sim_nodes.road.road_map import load_map
    from sim_nodes.simulation.run_files import map_files

    if output:
        check_files([Output("--output", output, MESH)], map_files(arguments.file))
    mesh = load_map(arguments.file).mesh(objects=arguments.objects, simplify=arguments.simplify)
    if format == "recast" or arguments.frame == "carla":
        mesh = mesh.mirrored()
    text = {"obj": mesh.generate_obj, "recast": mesh.generate_obj_for_recast, "ply": mesh.generate_ply}[format]()
    if output:
        write_whole(output, text.encode())
    else:
        sys.stdout.write(text)
    print(f"{len(mesh.indices) // 3} triangles, {len(mesh.vertices)} vertices", file=sys.stderr)
    return 0
