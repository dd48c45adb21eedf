"""`sim-nodes up`: the graph, where there is no `ros2 launch`."""

import argparse
from typing import Any

from sim_nodes.core.errors import InvalidSettingError


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "up",
        help="start the nodes, as the launch file does",
        description="Start the nodes. With no arguments the bundled town runs in real time.",
        epilog="Common arguments: map, scenario, model, driver, traffic, step, real_time_factor, duration, seed, "
        "namespace, config, rviz, one_process. docs/reference/settings.md lists them all.",
    )
    parser.add_argument("arguments", nargs="*", metavar="NAME:=VALUE")
    parser.set_defaults(command=_up)


def _up(arguments: argparse.Namespace) -> int:
    from sim_nodes.cli.summary import conclude
    from sim_nodes.core.settings import overlaid
    from sim_nodes.recording.exit_status import is_open_ended, status_of
    from sim_nodes.ros.graph import argument_specs
    from sim_nodes.ros.launch.starter import run_graph
    from sim_nodes.ros.launch.verdict_files import guarded_plan
    from sim_nodes.ros.network.domains import refuse_unused_range

    given: dict[str, object] = {}
    for word in arguments.arguments:
        if ":=" not in word:
            raise InvalidSettingError(f"got '{word}'; expected NAME:=VALUE, such as map:=my_map.osm")
        name, value = word.split(":=", 1)
        given = overlaid(given, {name: value}, argument_specs())
    refuse_unused_range(given)
    graph = guarded_plan(given)
    if is_open_ended(graph.settings):
        arguments.status_if_interrupted = 0  # This is for a Ctrl-C that comes before the nodes have started.
    result = run_graph(graph)
    return conclude(result, status_of(result))
