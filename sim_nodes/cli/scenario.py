"""`sim-nodes scenario from-bag`: a recorded drive as an OpenSCENARIO file."""

import argparse
import math
from typing import Any

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.files import expanded
from sim_nodes.core.start_up import importing
from sim_nodes.ros.launch.console import say, warn


def add_to(commands: Any) -> None:
    group = commands.add_parser("scenario", help="make a scenario").add_subparsers(metavar="COMMAND", required=True)
    parser = group.add_parser("from-bag", help="turn a recorded drive into an OpenSCENARIO file")
    add = parser.add_argument
    add("bag", metavar="BAG", help="a bag's folder, or a .mcap or .db3 file")
    add("--map", metavar="MAP", required=True, help="the Lanelet2 or OpenDRIVE map that the drive was made on")
    add("--output", "-o", metavar="XOSC", required=True, help="the file to write")
    add("--start", metavar="S", type=float, default=0.0, help="where to begin, in seconds from the start of the bag")
    add("--end", metavar="S", type=float, default=math.inf, help="where to end, likewise")
    add("--odometry", metavar="TOPIC", help="the ego's poses, if not the usual topic")
    add("--objects", metavar="TOPIC", help="tracked, predicted or detected objects, if not the usual topic; or none")
    add("--lights", metavar="TOPIC", help="the traffic lights, if not the usual topic; or none")
    add("--config", metavar="YAML", help="a parameter file with the ego's size, such as vehicle_info.param.yaml")
    parser.set_defaults(command=_from_bag)


def _from_bag(arguments: argparse.Namespace) -> int:
    for name in ("bag", "map", "output", "odometry", "objects", "lights", "config"):
        if getattr(arguments, name) == "":
            raise InvalidSettingError(f"{name}: it is empty")
    if not 0 <= arguments.start < arguments.end:
        raise InvalidSettingError(
            f"--start and --end: got {arguments.start:g} and {arguments.end:g}; expected 0 <= start < end"
        )
    output = expanded(arguments.output)
    if output.suffix.lower() not in (".xosc", ".xml"):
        raise InvalidSettingError(f"--output: got {output}; expected a name that ends in .xosc")
    with importing():
        from sim_nodes.recording.from_bag.conversion import Options, convert

    topics = {name: getattr(arguments, name) or "" for name in ("odometry", "objects", "lights")}
    config = expanded(arguments.config) if arguments.config else None
    options = Options(arguments.start, arguments.end, config=config, **topics)
    say(convert(expanded(arguments.bag), expanded(arguments.map), output, options, warn))
    return 0
