"""`sim-nodes demo`: the bundled scenario, through the real nodes."""

import argparse
import os
from pathlib import Path
from typing import Any

from sim_nodes.core.errors import SimError
from sim_nodes.ros.launch.console import say, warn

_REPORT = "demo_report.html"


def add_to(commands: Any) -> None:
    parser = commands.add_parser("demo", help="run the bundled scenario through the real nodes, and sum it up")
    parser.add_argument("--report", metavar="HTML", help=f"where to write its report (default {_REPORT})")
    parser.set_defaults(command=_demo)


def _demo(arguments: argparse.Namespace) -> int:
    from sim_nodes.cli.summary import conclude
    from sim_nodes.core.files import expanded
    from sim_nodes.core.paths import share_dir
    from sim_nodes.ros.graph import plan
    from sim_nodes.ros.launch.starter import run_graph

    report = expanded(arguments.report).absolute() if arguments.report else _default_report()
    scenario = share_dir() / "scenarios/demo.yaml"
    graph = plan({"scenario": scenario, "real_time_factor": 3, "report": report, "namespace": f"demo_{os.getpid()}"})
    say(
        "A car waits for a light and a pedestrian, then follows a van up to the bridge of the bundled town.\n"
        f"Its topics are {graph.namespace}/imu, {graph.namespace}/kinematic_state and more."
    )
    result = run_graph(graph)
    status = conclude(result, arguments.status_if_interrupted)
    if report and result.steps:
        say(f"To see the run, open {report} in a browser.")
    return status


def _default_report() -> Path | None:
    """Return the default report's path, or None if it cannot be written. Nobody asked for it, so the demo goes on."""
    from sim_nodes.core.file_kinds import REPORT
    from sim_nodes.core.outputs import Output, check_files
    from sim_nodes.recording.report.page import library_files

    try:
        library_files()
        check_files([Output("report", _REPORT, REPORT)], [])
    except SimError as error:
        warn(str(error))
        return None
    return Path(_REPORT).absolute()
