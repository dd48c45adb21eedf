"""The graph as a launch description. It needs `launch`, which comes with a ROS install."""

import difflib
import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from sim_nodes.standalone.starter import outcome
from sim_nodes.standalone.warm import prepare
from sim_nodes.wire.discovery import stay_on_this_host
from sim_nodes.wire.graph import Graph, Process, argument_help, plan


def launch_description(**defaults: str) -> LaunchDescription:
    """Return the graph with every setting as a launch argument. An empty one keeps its default."""
    arguments = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=help)
        for name, help in argument_help().items()
    ]

    def start(context: Any) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in argument_help()}
        return [*_misspellings(context.argv), *graph_actions(given, strict=True)]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def graph_actions(arguments: Mapping[str, object], strict: bool) -> list[Any]:
    """Return the nodes. The first to exit ends the launch if `strict`, and then all but success is an error."""
    graph = plan(arguments)
    stay_on_this_host()
    prepare(graph)
    run = _Run(graph, strict)
    return [run.node(process) for process in run.processes]


def _misspellings(words: Iterable[str]) -> list[Any]:
    """launch ignores unknown arguments. We cannot refuse them, since they may be for a file that includes ours."""
    return [
        LogInfo(msg=f"warning: '{name}' is no argument of sim_nodes; did you mean '{nearest}'?")
        for name in (word.partition(":=")[0] for word in words)
        for nearest in difflib.get_close_matches(name, argument_help(), n=1, cutoff=0.8)
        if nearest != name
    ]


class _Run:
    def __init__(self, graph: Graph, strict: bool) -> None:
        self._graph, self._strict = graph, strict
        self._result_file = Path(tempfile.mkdtemp(prefix="sim_nodes_"), "result.json")
        self.processes = graph.processes(str(self._result_file))
        self._alive = sum(process.essential for process in self.processes)
        self._first: tuple[str | None, int] | None = None

    def node(self, process: Process) -> Any:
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
            on_exit=(lambda event, context: self._on_exit(process.name, event, context)) if process.essential else None,
        )

    def _on_exit(self, name: str, event: Any, context: Any) -> list[Any]:
        actions = []
        if self._first is None:
            self._first = (None if context.is_shutdown else name), event.returncode
            if self._strict and not context.is_shutdown:
                actions.append(Shutdown(reason=f"{name} ended"))
        self._alive -= 1
        if self._alive:
            return actions
        result = outcome(self._graph, self._result_file, *self._first)
        shutil.rmtree(self._result_file.parent, ignore_errors=True)
        if self._strict and result.verdict not in ("success", "interrupted"):
            raise RuntimeError(result.summary())  # the only way to give `ros2 launch` a failing exit status
        return [LogInfo(msg=result.summary())]
