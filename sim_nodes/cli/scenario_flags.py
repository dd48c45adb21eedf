"""The flags that say how scenarios are read, which `run` and `check` share."""

import argparse
import os
from collections.abc import Iterable

from sim_nodes.core.errors import InvalidSettingError

_SET_BY_THE_COMMAND = ("scenario", "variant", "paused", "keep_alive")


def add_scenario_flags(parser: argparse.ArgumentParser) -> None:
    def add_repeatable(flag: str, metavar: str, text: str) -> None:
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{text}; repeatable")

    add = parser.add_argument
    add_repeatable("--set", "NAME=VALUE", "set a parameter or pin a modifier")
    add("--map", metavar="FILE", help="use this map in place of the scenario's")
    add_repeatable("--map-path", "DIR", "holds the maps that are not where the scenarios say")
    add_repeatable("--package-path", "DIR", "holds a folder a package")
    add("--ego", metavar="NAME", help="move this entity through the vehicle model and the built-in driver")
    add("--dialect", metavar="NAME", help="asam or tier4; by default asam on OpenDRIVE and tier4 on Lanelet2")
    add_repeatable("--config", "YAML", "a ROS parameter file of settings")
    add_repeatable("--plugin", "PY", "a Python file or module with plug-ins")
    add_repeatable("--param", "NAME=VALUE", "a setting that has no flag")


def refuse_empty_values(arguments: argparse.Namespace) -> None:
    """An empty value comes from a shell variable that is not set. If it were ignored, the run could wrongly pass."""
    for name, given in vars(arguments).items():
        values = given if isinstance(given, list) else [given]
        if name != "paths" and any(isinstance(value, str) and not value.strip() for value in values):
            raise InvalidSettingError(
                f"--{name.replace('_', '-')}: the value is empty; give one, or leave the flag out"
            )


def scenario_settings(arguments: argparse.Namespace, other_flags: Iterable[str] = ()) -> dict[str, str | None]:
    """Return what these flags set, by name. `--param` may set neither that, nor what the `other_flags` do."""
    given = {name: getattr(arguments, name) for name in ("map", "ego", "dialect")}
    given["set"] = ";".join(arguments.set)
    given["map_path"] = os.pathsep.join(arguments.map_path)
    given["package_path"] = os.pathsep.join(arguments.package_path)
    given["config"] = os.pathsep.join(arguments.config)
    given["plugins"] = ";".join(arguments.plugin)
    flags = {*given, *other_flags}
    for assignment in arguments.param:
        name, _, value = assignment.partition("=")
        name = name.removesuffix(":").strip()  # ROS users type NAME:=VALUE.
        if not value.strip():
            raise InvalidSettingError(f"--param: got '{assignment}'; expected NAME=VALUE")
        if name in flags or name in _SET_BY_THE_COMMAND:
            raise InvalidSettingError(f"--param: {name} is set by the command or by a flag; see its --help")
        given[name] = value
    return given
