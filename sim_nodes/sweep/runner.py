"""One run of `sim-nodes run`: in this process, through the nodes, or through the nodes with the user's stack."""

import math
import time
from typing import NamedTuple

from sim_nodes.core.clock import Pacer
from sim_nodes.core.start_up import importing
from sim_nodes.recording.result import Result
from sim_nodes.ros.graph import Graph
from sim_nodes.ros.launch.console import say
from sim_nodes.ros.launch.starter import run_graph
from sim_nodes.ros.launch.stop_signals import stop_requests
from sim_nodes.ros.launch.warm import has_all_kernels, prepare, warm_for_first_run, warm_kernels
from sim_nodes.ros.network.domains import release_last_domain
from sim_nodes.scenario import frame_times
from sim_nodes.scenario.model.conditions import UserDefinedValueCondition
from sim_nodes.simulation.run_files import has_scenery_to_prepare


class RunOptions(NamedTuple):
    """How each run is carried out. These are not settings of the simulation."""

    through_nodes: bool = False
    stack: str = ""
    wall_timeout: float = math.inf
    debug: bool = False
    stall_timeout: float = math.inf

    @property
    def uses_nodes(self) -> bool:
        return self.through_nodes or bool(self.stack)

    @property
    def loading_timeout(self) -> float:
        return 30 * self.stall_timeout


class RunMonitor:
    """Is told how a run is going. A worker passes that on, so that a hang can be told from work."""

    def log(self, line: str) -> None:
        say(line)

    def tick(self, pause: float) -> None:
        """A tick is about to begin, after `pause` seconds at most."""

    def loading(self) -> None:
        """Something slower than a tick is about to begin."""

    def unmonitored(self) -> None:
        """What follows has watchdogs of its own, or no bound."""


def run_one(graph: Graph, options: RunOptions, monitor: RunMonitor | None = None) -> Result:
    monitor = monitor or RunMonitor()
    if not options.uses_nodes:
        return _in_this_process(graph, options.wall_timeout, monitor)
    monitor.unmonitored()
    prepare(graph)
    if not options.stack:
        say(f"Topics are under {graph.namespace}.")
    try:
        return run_graph(graph, options.stack, options.wall_timeout)
    finally:
        if options.stack:
            release_last_domain()  # One worker would otherwise come to hold every domain.


def _in_this_process(graph: Graph, wall_timeout: float, monitor: RunMonitor) -> Result:
    with importing():
        from sim_nodes.core.jit import compiling
        from sim_nodes.recording.recorder import Recorder
        from sim_nodes.simulation.model import Model
        from sim_nodes.simulation.run import local_run
        from sim_nodes.simulation.sensors import prepare_scenery

    model = Model(graph.settings, graph.scenario)
    for warning in (*graph.settings.warnings(), *model.map.description.warnings):
        monitor.log(f"warning: {warning}")
    if graph.settings.run.driver != "builtin":
        monitor.log("warning: nothing drives the ego; start your stack with --stack")
    if has_scenery_to_prepare(graph.settings):
        monitor.unmonitored()  # A large cloud takes minutes, and another worker may be at it.
        for warning in prepare_scenery(model.map, graph.settings):
            monitor.log(f"warning: {warning}")
        monitor.loading()
    _warm(graph, wall_timeout, monitor)
    deadline = time.monotonic() + wall_timeout
    factor = graph.settings.pace.real_time_factor
    pacer = Pacer(factor)
    pause = graph.settings.run.step / factor if factor else 0.0
    # Stopping between ticks keeps the files' last rows whole and in step with each other.
    with stop_requests() as requests, compiling("more for this run"), Recorder(graph.outputs, model) as recorder:
        run = local_run(model, [recorder], monitor.log)
        run.start()
        while run.state.outcome is None and not requests and time.monotonic() <= deadline:
            monitor.tick(pause)
            if factor:
                time.sleep(pacer.delay(run.state.world.time))
                run.tick()
            else:
                run.advance()
        monitor.loading()
        if run.state.outcome:
            return recorder.result(*run.state.outcome)
        if requests:
            return recorder.result("interrupted", "stopped from outside")
        return recorder.result("timeout", f"nothing ended the run within {wall_timeout:g} s of wall time")


def _warm(graph: Graph, wall_timeout: float, monitor: RunMonitor) -> None:
    """A run may compile as it goes, unless the wall clock has a say in it."""
    if has_all_kernels():
        return
    monitor.unmonitored()  # Compiling takes minutes on a busy machine, and another process may be doing it.
    if _reads_frame_times(graph) or graph.settings.pace.real_time_factor or wall_timeout < math.inf:
        warm_kernels()
    else:
        warm_for_first_run(graph)
    monitor.loading()


def _reads_frame_times(graph: Graph) -> bool:
    parts = graph.scenario.definition.parts() if graph.scenario else ()
    return any(isinstance(part, UserDefinedValueCondition) and frame_times.TOPICS in part.name for part in parts)
