"""The graph, described once. `sim-nodes up` and the launch file both start what `plan` returns."""

import dataclasses
import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError, suggestion
from sim_nodes.core.file_kinds import OF_A_RUN
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.core.outputs import Output, check_files
from sim_nodes.core.paths import share_dir
from sim_nodes.core.settings import Section, Spec, setting
from sim_nodes.recording.outputs import OutputSettings
from sim_nodes.simulation.playlist import Playlist
from sim_nodes.simulation.run_files import input_files, named_inputs, scan_outputs
from sim_nodes.simulation.settings import FRAME_READERS, SECTIONS_OF, SENSORS, Settings, load_settings, settings_from
from sim_nodes.simulation.sources import LoadedScenario
from sim_nodes.vehicle.settings import ALL_PLANTS

COORDINATOR = "entity_simulator"


@dataclasses.dataclass(frozen=True)
class GraphSettings(Section):
    """Arguments of `sim-nodes up` and the launch file that are no node's parameters."""

    config: str = setting("", "ROS parameter files with any of the settings, separated by colons")
    namespace: str = setting("", "Namespace of every node, topic and service")
    junit: str = setting("", "JUnit XML with the verdict")
    rviz: bool = setting(False, "Also start RViz")


@dataclasses.dataclass(frozen=True)
class LinkSettings(Section):
    """What the starter tells each node for its own purposes."""

    run_id: str = setting("", "Keeps apart the ticks of two graphs in one namespace")
    starter_pid: int = setting(0, "The node ends when this process is gone", "", 0, 2**31)
    result_file: str = setting("", "Where the coordinator leaves the result")
    input_topic: str = setting("", "Has `imu_filter` filter this topic, and join no graph")
    output_topic: str = setting("imu", "Where it then publishes")
    alone: bool = setting(False, "Has `ph_plant` drive on flat ground, and join no graph")


@dataclasses.dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]
    essential: bool = True  # the run cannot go on without it


@dataclasses.dataclass(frozen=True)
class Graph:
    given: Settings
    settings: Settings  # with what follows from the first scenario
    scenario: LoadedScenario | None
    outputs: OutputSettings
    junit: str
    namespace: str
    rviz: bool

    def processes(self, result_file: str = "") -> list[Process]:
        link = LinkSettings(secrets.token_hex(4), os.getpid(), result_file).values()
        processes = []
        for node in nodes_of(self.settings):
            parameters = link | (self._of_coordinator() if node == COORDINATOR else self.settings.values(node))
            processes.append(Process(node, [sys.executable, "-m", "sim_nodes.cli.node", node], parameters, []))
        if self.rviz:
            command = ["rviz2", "-d", str(share_dir() / "config/sim.rviz")]
            remappings = [(f"/{topic}", topic) for topic in ("tf", "tf_static", "clock")]
            processes.append(Process("rviz", command, {"use_sim_time": True}, remappings, essential=False))
        return processes

    def _of_coordinator(self) -> dict[str, Any]:
        """It settles each scenario that it plays, so it needs all that the user gave, and nothing else."""
        defaults = settings_from({"profile": self.given.run.profile}).values()
        implied = self.given.defaults().values()  # A value may undo what a preset implies.
        values = self.given.values()
        changed = {name: value for name, value in values.items() if not value == defaults[name] == implied[name]}
        return self.given.values(COORDINATOR) | changed | self.outputs.values()


def nodes_of(settings: Settings) -> list[str]:
    absent = {"ph_plant": settings.run.model not in ALL_PLANTS, "driver": settings.run.driver != "builtin"}
    absent |= {node: node not in settings.run.sensor_nodes for node in SENSORS}
    return [node for node in SECTIONS_OF if not absent.get(node)]


def tick_chain(settings: Settings) -> list[str]:
    """Return the nodes that a tick passes through, in order."""
    stages = ("driver", "ego_vehicle", "imu_filter", *SENSORS)
    return [node for node in stages if node in nodes_of(settings) and node not in FRAME_READERS]


def argument_help() -> dict[str, str]:
    return {name: spec.help for name, spec in argument_specs().items()}


def argument_specs() -> dict[str, Spec]:
    """Return every argument that the graph takes."""
    sections = [GraphSettings(), *Settings().sections().values(), OutputSettings()]
    return {name: spec for section in sections for name, spec in section.specs().items()}


def plan(arguments: Mapping[str, object], also_read: Iterable[Path] = ()) -> Graph:
    """Check the arguments, of which the empty ones are left at their defaults, and return the graph."""
    known = argument_help()
    for name in arguments:
        if name not in known:
            raise InvalidSettingError(f"'{name}' is no argument; {suggestion(name, known)}")
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    graph, outputs = GraphSettings().updated(given), OutputSettings().updated(given)
    with noting_inputs() as noted:
        chosen = load_settings(graph.config, {name: given.get(name) for name in Settings().values()})
        playlist = Playlist(chosen)
        settings, scenario = playlist.current(on_demand=False)
    inputs = [*input_files(settings, noted), *named_inputs(settings.run, graph.config), *also_read]
    _check_books(outputs, settings)
    if scenario and not scenario.entities.has_ego and (outputs.imu or outputs.books):
        settings = settings.noting(f"imu and books: {scenario.definition.path} has no ego, so these files get no rows")
    check_files([*named_outputs({"junit": graph.junit}), *_outputs_of_runs(outputs, settings, playlist.runs())], inputs)
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", graph.namespace, re.ASCII):
        raise InvalidSettingError(f"namespace: got '{graph.namespace}'; expected a ROS name such as sim or /team/sim_1")
    if graph.rviz and not any(os.access(f"{folder}/rviz2", os.X_OK) for folder in os.get_exec_path()):
        raise MissingDependencyError("rviz:=true needs rviz2, which comes with a ROS install (ros-jazzy-rviz2)")
    return Graph(chosen, settings, scenario, outputs, graph.junit, "/" + graph.namespace.strip("/"), graph.rviz)


def check_outputs(outputs: OutputSettings, settings: Settings) -> None:
    """Check the files of one run that no `plan` has seen: that of a node started by hand, or one after a reset."""
    _check_books(outputs, settings)
    run = settings.run
    inputs = [*input_files(settings), *named_inputs(run)]
    check_files(_outputs_of_runs(outputs, settings, [(run.scenario, run.variant)]), inputs)


def named_outputs(paths: Mapping[str, str | None]) -> list[Output]:
    """Return a run's output files, from their paths by the arguments' names."""
    return [Output(name, path, OF_A_RUN[name]) for name, path in paths.items() if path]


def _outputs_of_runs(outputs: OutputSettings, settings: Settings, runs: Iterable[tuple[str, int]]) -> Iterator[Output]:
    folder = settings.lidar.lidar_folder
    if not folder and not any(outputs.values().values()):
        return  # Counting a folder's runs takes time.
    for number, (scenario, variant) in enumerate(runs, 1):
        yield from scan_outputs(folder, scenario, variant)
        yield from named_outputs(outputs.of_run(number).values())


def _check_books(outputs: OutputSettings, settings: Settings) -> None:
    if outputs.books and settings.run.model not in ALL_PLANTS:
        raise InvalidSettingError(
            f"books: {settings.run.model} keeps no energy books; choose {' or '.join(ALL_PLANTS)}"
        )
