"""`sim-nodes check`: all that is wrong with scenarios, found without running them."""

import argparse
import dataclasses
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim_nodes.cli.scenario_flags import add_scenario_flags, refuse_empty_values, scenario_settings
from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.start_up import importing
from sim_nodes.ros.launch.console import say

if TYPE_CHECKING:
    from sim_nodes.simulation.checking import Findings

_HAS_ERRORS = 1


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="list all the problems of scenarios, without running them",
        description="Read scenarios against their maps, and list every error and warning of each.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a scenario or distribution, or a folder of them")
    add_scenario_flags(parser)
    parser.add_argument("--json", action="store_true", help="each file's findings as one line on stdout")
    parser.set_defaults(command=_check)


def _check(arguments: argparse.Namespace) -> int:
    refuse_empty_values(arguments)
    with importing(kernels=False):
        from sim_nodes.simulation.settings import load_settings

    given = {name: value for name, value in scenario_settings(arguments).items() if value}
    settings = load_settings(given.pop("config", None), given)
    files = list(dict.fromkeys(file for path in arguments.paths for file in _scenarios_at(path)))
    with importing():
        from sim_nodes.core.jit import compiling
        from sim_nodes.simulation.checking import check_scenario

    results = []
    with compiling("those that these scenarios need"):
        for file in files:
            results.append(check_scenario(file, settings))
            _print(results[-1], arguments.json)
    refused = sum(bool(findings.errors) for findings in results)
    warned = sum(bool(findings.warnings) for findings in results)
    stacks = sum(findings.needs_stack for findings in results)
    say(f"Checked {len(files)}: {refused} with errors, {warned} with warnings, and {stacks} for a stack only.")
    return _HAS_ERRORS if refused else 0


def _scenarios_at(path: str) -> list[Path]:
    from sim_nodes.simulation.scenario_paths import scenarios_in

    if not path:  # It comes from a shell variable that is not set, and would stand for the whole current folder.
        raise InvalidSettingError("a path is empty; expected a scenario or a folder")
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
        return [Path(path)]
    files = scenarios_in(Path(path))
    if not files:
        raise UnreadableFileError(f"{path}: the folder holds no scenario")
    return files


def _print(findings: "Findings", as_json: bool) -> None:
    if as_json:
        print(json.dumps(dataclasses.asdict(findings)), flush=True)
        return
    for kind, messages in (("error", findings.errors), ("warning", findings.warnings)):
        for message in messages:
            # A message about a catalog or a map does not say which scenario uses that.
            prefix = "" if message.startswith(findings.scenario) else f"{findings.scenario}: "
            print(f"{kind}: {prefix}{message}")
    if findings.needs_stack:
        print(f"note: {findings.scenario}: it needs a stack, and was checked as if it had one")
