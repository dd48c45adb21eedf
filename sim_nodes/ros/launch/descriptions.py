"""The descriptions behind the launch files. They need `launch`, which comes with a ROS install."""

import contextlib
import difflib
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessStart
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sim_nodes.messages import topics
from sim_nodes.recording.exit_status import status_of
from sim_nodes.ros.graph import COORDINATOR, Graph, Process, argument_help, argument_specs
from sim_nodes.ros.launch.outcome import ExitCause, ProvisionalJunit, outcome
from sim_nodes.ros.launch.starter import grace_period, remove_drafts_of, viewer_variables
from sim_nodes.ros.launch.verdict_files import guarded_plan
from sim_nodes.ros.launch.warm import prepare
from sim_nodes.ros.launch.watchdog import Watchdog
from sim_nodes.ros.network.domains import refuse_unused_range
from sim_nodes.sensors.imu.devices import TRIADS
from sim_nodes.sensors.imu.settings import ImuSettings
from sim_nodes.simulation.network_settings import NetworkSettings
from sim_nodes.simulation.settings import load_settings, plugins_of

_WATCHDOG_PERIOD = 0.05  # s
# Each of these launch arguments has a default and a description.
_IMU_FILTER_ARGUMENTS = {
    "input_topic": ("imu/raw", "The fast sensor_msgs/Imu topic"),
    "output_topic": (topics.IMU.name, "The filtered one"),
    "namespace": ("", "Namespace of the node and of relative topics"),
    "config": ("", "A ROS parameter file with any of the settings"),
    "discovery": ("", NetworkSettings.specs()["discovery"].help),
}
# The IMU's settings whose names start with one of these are launch arguments of the filter too.
_IMU_FILTER_SETTINGS = (
    "update_rate",
    "lowpass",
    "imu_preset",
    "imu_yaml",
    *TRIADS,
    "linear_acceleration",
    "angular_velocity",
)


def launch_description(**defaults: str) -> LaunchDescription:
    """Return the graph with every setting as a launch argument. An empty one keeps its default."""
    arguments = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=help)
        for name, help in argument_help().items()
    ]

    def start(context: Any) -> list[Any]:
        configured = context.launch_configurations
        # The arguments of plug-ins cannot have been declared, as they are only known now.
        known = argument_specs(plugins_of(configured["config"], configured["plugins"]))
        given = {name: configured[name] for name in known if name in configured}
        refuse_unused_range(given)
        return [*_misspellings(context.argv, known), *graph_actions(guarded_plan(given), strict=True)]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def imu_filter_description() -> LaunchDescription:
    """Return the node `imu_filter` on its own, for any fast IMU topic."""
    specs = {name: spec for name, spec in ImuSettings.specs().items() if name.startswith(_IMU_FILTER_SETTINGS)}
    arguments = _IMU_FILTER_ARGUMENTS | {name: ("", spec.help) for name, spec in specs.items()}

    def start(context: Any) -> list[Any]:
        given = {name: context.launch_configurations[name] or default for name, (default, _) in arguments.items()}
        settings = load_settings(given["config"], {"discovery": given["discovery"] or None})
        imu = settings.imu.updated({name: given[name] for name in specs if given[name]})
        values = {name: getattr(imu, name) for name in specs if name != "imu_yaml"}
        values["output_topic"] = ParameterValue(given["output_topic"], value_type=str)
        values["input_topic"] = ParameterValue(given["input_topic"], value_type=str)
        values["seed"] = settings.run.seed
        values["discovery"] = settings.network.discovery
        node = Node(
            executable=sys.executable,
            arguments=["-m", "sim_nodes.cli.node", "imu_filter"],
            exec_name="imu_filter",
            namespace=given["namespace"] or None,
            parameters=[values],
            output="screen",
        )
        return [node]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def graph_actions(graph: Graph, strict: bool) -> list[Any]:
    """Return the nodes. The first to exit ends the launch if `strict`, and then all but success is an error."""
    junit = ProvisionalJunit(graph)
    prepare(graph)
    return _LaunchedGraph(graph, junit, strict).actions()


def _misspellings(words: Iterable[str], known: Iterable[str]) -> list[Any]:
    """launch ignores unknown arguments. We cannot refuse them, since they may be for a file that includes ours."""
    return [
        LogInfo(msg=f"warning: '{name}' is no argument of sim_nodes; did you mean '{nearest}'?")
        for name in (word.partition(":=")[0] for word in words)
        for nearest in difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        if nearest != name
    ]


class _LaunchedGraph:
    """The nodes as launch actions, and the handlers that watch them.

    The launch's environment stays as it is, since a file that includes ours may start nodes of its own.
    """

    def __init__(self, graph: Graph, junit: ProvisionalJunit, strict: bool) -> None:
        self._graph = graph
        self._junit = junit
        self._strict = strict
        self._viewer_variables = viewer_variables(graph)
        self._result_file = Path(tempfile.mkdtemp(prefix="sim_nodes_"), "result.json")
        self._processes = graph.processes(str(self._result_file))
        self._alive = sum(process.essential for process in self._processes)
        self._watchdog = Watchdog(self._result_file, graph.settings.pace.stall_timeout)
        self._coordinator: int | None = None  # This is its process id, while it runs.
        self._cause: ExitCause | None = None

    def actions(self) -> list[Any]:
        nodes = {process.name: self._node(process) for process in self._processes}
        watch = OnProcessStart(target_action=nodes[COORDINATOR], on_start=self._on_start)
        return [RegisterEventHandler(watch), *nodes.values()]

    def _node(self, process: Process) -> Any:
        # launch_ros would leave text such as 12e45678 unquoted, and the node would read a number. JSON is YAML too.
        parameters = self._result_file.with_name(f"{process.name}.yaml")
        document = {"/**": {"ros__parameters": process.parameters}}
        parameters.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        return Node(
            executable=process.command[0],
            arguments=process.command[1:],
            exec_name=process.name,
            namespace=self._graph.namespace if self._graph.namespace != "/" else None,
            parameters=[parameters],
            remappings=process.remappings,
            output="screen",
            additional_env=None if process.essential else self._viewer_variables,
            on_exit=(lambda event, context: self._on_exit(process.name, event, context)) if process.essential else None,
        )

    def _on_start(self, event: Any, context: Any) -> None:
        self._coordinator = event.pid
        self._watch(context.asyncio_loop)

    def _watch(self, loop: Any) -> None:
        if self._coordinator is None:
            return
        self._junit.update(self._result_file)
        if stall := self._watchdog.stall(self._coordinator):
            self._cause = self._cause or ExitCause(stall=stall)
            self._signal(signal.SIGTERM, signal.SIGCONT)
            loop.call_later(grace_period(self._graph), self._signal, signal.SIGKILL)
        else:
            loop.call_later(_WATCHDOG_PERIOD, self._watch, loop)

    def _signal(self, *numbers: int) -> None:
        for number in numbers:
            if self._coordinator is not None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._coordinator, number)

    def _on_exit(self, name: str, event: Any, context: Any) -> list[Any]:
        if name == COORDINATOR:
            self._coordinator = None
            remove_drafts_of(self._graph, event.pid)
        if self._cause is None:
            self._cause = ExitCause(by_ctrl_c=True) if context.is_shutdown else ExitCause(name, event.returncode)
        self._alive -= 1
        if self._alive:
            return [Shutdown(reason=f"{name} ended")] if self._strict and not context.is_shutdown else []
        result = outcome(self._graph, self._result_file, self._cause)
        shutil.rmtree(self._result_file.parent, ignore_errors=True)
        if self._strict and status_of(result):
            raise RuntimeError(result.summary())  # Nothing else gives `ros2 launch` a failing exit status.
        return [LogInfo(msg=result.summary())]
