"""The descriptions behind the launch files. They need `launch`, which comes with a ROS install."""

import contextlib
import enum
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    UnsetLaunchConfiguration,
)
from launch.event_handlers import OnProcessStart
from launch.events.process import ShutdownProcess
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sim_nodes.recording.exit_status import status_of
from sim_nodes.ros.graph import COORDINATOR, Graph, Process
from sim_nodes.ros.launch import arguments
from sim_nodes.ros.launch.outcome import ExitCause, ProvisionalJunit, outcome
from sim_nodes.ros.launch.starter import grace_period, remove_drafts_of, viewer_variables
from sim_nodes.ros.launch.warm import prepare
from sim_nodes.ros.launch.watchdog import Watchdog

_WATCHDOG_PERIOD = 0.05  # s


class _Ending(enum.Enum):
    """What the exit of one of our nodes ends. Unless tests judge it, a bad verdict fails the launch."""

    LAUNCH = enum.auto()
    GRAPH = enum.auto()
    LEFT_TO_TESTS = enum.auto()


def launch_description(**defaults: str) -> LaunchDescription:
    """Return the graph. An argument that is not given, or is empty, keeps its default."""

    def start(scope: arguments.Scope) -> list[Any]:
        planned = arguments.graph_launch(scope, defaults)
        ending = _Ending.LAUNCH if planned.ends_launch else _Ending.GRAPH
        return [*_warnings(planned.warnings), *_graph_actions(planned.graph, ending)]

    return _description(arguments.graph_arguments(), defaults, start)


def imu_filter_description() -> LaunchDescription:
    """Return the node `imu_filter` on its own, for any fast IMU topic."""

    def start(scope: arguments.Scope) -> list[Any]:
        planned = arguments.filter_launch(scope)
        values = {name: ParameterValue(value, value_type=type(value)) for name, value in planned.parameters.items()}
        node = Node(
            executable=sys.executable,
            arguments=["-m", "sim_nodes.cli.node", "imu_filter"],
            exec_name="imu_filter",
            namespace=planned.namespace,
            parameters=[values],
            output="screen",
        )
        return [*_warnings(planned.warnings), _without_inherited_parameters([node])]

    return _description(arguments.filter_arguments(), {}, start)


def tested_graph_actions(graph: Graph, given: Mapping[str, object]) -> list[Any]:
    """Return the nodes of a graph that was planned from `given`, and whose verdict is for tests to judge."""

    def check(context: Any) -> None:
        arguments.refuse_inherited(graph, given, arguments.Scope(context.launch_configurations))

    return [OpaqueFunction(function=check), *_graph_actions(graph, _Ending.LEFT_TO_TESTS)]


def _graph_actions(graph: Graph, ending: _Ending) -> list[Any]:
    junit = ProvisionalJunit(graph)
    prepare(graph)
    return _LaunchedGraph(graph, junit, ending).actions()


class _ListedArgument(DeclareLaunchArgument):
    """An argument that `--show-args` lists. It sets no default, which would replace that of a parent's argument."""

    def execute(self, context: Any) -> None:
        pass


def _description(
    helps: Mapping[str, str], defaults: Mapping[str, str], start: Callable[[arguments.Scope], list[Any]]
) -> LaunchDescription:
    listed = [
        _ListedArgument(name, default_value=defaults.get(name, ""), description=help) for name, help in helps.items()
    ]
    return LaunchDescription([*listed, OpaqueFunction(function=lambda context: start(_scope(context)))])


def _scope(context: Any) -> arguments.Scope:
    def names_passed_by(includes: Iterable[Any]) -> list[str]:
        names = [name for include in includes for name, _ in include.launch_arguments]
        return [perform_substitutions(context, normalize_to_list_of_substitutions(name)) for name in names]

    enclosing = arguments.entities_being_visited()
    includes = [entity for entity in enclosing if isinstance(entity, IncludeLaunchDescription)]
    passed_to_parents = names_passed_by(includes[1:])
    declared = [
        entity.name
        for entity in arguments.entities_within(enclosing)
        if isinstance(entity, DeclareLaunchArgument) and not isinstance(entity, _ListedArgument)
    ]
    return arguments.Scope(context.launch_configurations, names_passed_by(includes[:1]), passed_to_parents, declared)


def _warnings(texts: Iterable[str]) -> list[Any]:
    return [LogInfo(msg=f"warning: {text}") for text in texts]


def _without_inherited_parameters(nodes: Iterable[Any]) -> Any:
    """The plan holds what a parent's parameters mean for us. Given again, they could make the nodes disagree."""
    return GroupAction([UnsetLaunchConfiguration(arguments.INHERITED), *nodes])


class _LaunchedGraph:
    """The nodes as launch actions, and the handlers that watch them.

    The launch's environment stays as it is, since a file that includes ours may start nodes of its own.
    """

    def __init__(self, graph: Graph, junit: ProvisionalJunit, ending: _Ending) -> None:
        self._graph = graph
        self._junit = junit
        self._ending = ending
        self._viewer_variables = viewer_variables(graph)
        self._result_file = Path(tempfile.mkdtemp(prefix="sim_nodes_"), "result.json")
        self._processes = graph.processes(str(self._result_file))
        self._running: dict[str, Any] = {}  # These are the actions of the essential nodes, by name.
        self._watchdog = Watchdog(self._result_file, graph.settings.pace.stall_timeout)
        self._coordinator: int | None = None  # This is its process id, while it runs.
        self._cause: ExitCause | None = None
        self._is_stopping = False

    def actions(self) -> list[Any]:
        self._running = {process.name: self._node(process) for process in self._processes if process.essential}
        viewers = [self._node(process) for process in self._processes if not process.essential]
        watch = OnProcessStart(target_action=self._running[COORDINATOR], on_start=self._on_start)
        return [RegisterEventHandler(watch), _without_inherited_parameters(self._running.values()), *viewers]

    def _node(self, process: Process) -> Any:
        # launch_ros would leave text such as 12e45678 unquoted, and the node would read a number. JSON is YAML too.
        parameters = self._result_file.with_name(f"{process.name}.yaml")
        document = {"/**": {"ros__parameters": process.parameters}}
        parameters.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        return Node(
            executable=process.command[0],
            arguments=[*process.command[1:], *process.own_arguments(self._result_file.parent)],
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
        del self._running[name]
        if self._running:
            return [] if context.is_shutdown else self._stop_the_rest(name)
        result = outcome(self._graph, self._result_file, self._cause)
        shutil.rmtree(self._result_file.parent, ignore_errors=True)
        if self._ending != _Ending.LEFT_TO_TESTS and status_of(result):
            # This gives `ros2 launch` a failing exit status. Raising would too, but would also end the launch.
            context.asyncio_loop.call_exception_handler({"message": result.summary()})
            return []
        return [LogInfo(msg=result.summary())]

    def _stop_the_rest(self, ended: str) -> list[Any]:
        if self._ending == _Ending.LAUNCH:
            return [Shutdown(reason=f"{ended} ended")]
        if self._ending == _Ending.LEFT_TO_TESTS or self._is_stopping:
            return []
        self._is_stopping = True
        return [EmitEvent(event=ShutdownProcess(process_matcher=lambda action: action in self._running.values()))]
