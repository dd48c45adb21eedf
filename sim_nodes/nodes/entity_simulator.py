"""`entity_simulator`: the other entities, the clock, and the coordinator that runs the tick."""

import math
from pathlib import Path

from rclpy.duration import Duration

from sim_nodes.core.errors import SimError
from sim_nodes.core.files import write_whole
from sim_nodes.nodes.base import SimNode, Stopped
from sim_nodes.nodes.control_services import ControlServices
from sim_nodes.nodes.host import Host, State
from sim_nodes.output.exit_status import graph_status
from sim_nodes.output.result import Result
from sim_nodes.wire import topics, views


def run(node: SimNode) -> int:
    status, host = node.output(topics.STATUS), None
    results: list[Result] = []

    def report(result: Result) -> None:
        results.append(result)
        if node.link.result_file:
            write_whole(Path(node.link.result_file), "\n".join(r.to_json() for r in results).encode())
        if not node.link.result_file or node.settings.pace.keep_alive or (host and host.playlist.is_folder):
            node.log.info(result.summary())
        level = {"success": views.OK, "interrupted": views.WARN}.get(result.verdict, views.ERROR)
        details = {"reason": result.reason, "sim_time": result.sim_time, "scenario": result.scenario}
        status.publish(views.status, level, result.verdict, details | {"variant": result.variant})

    try:
        try:
            host = Host(node, report)
            _serve(node, host)
        except (Stopped, SimError) as error:
            outcome = ("interrupted", "stopped from outside") if isinstance(error, Stopped) else ("error", str(error))
            if host and host.under_way:
                host.conclude(*outcome)
            elif not results or outcome[0] == "error":
                report(Result.before_start(node.settings.run, *outcome))
    except SimError as error:  # the files could not be finished
        report(Result.before_start(node.settings.run, "error", str(error)))
    status.publisher.wait_for_all_acked(Duration(seconds=0.5))
    return graph_status(results)


def _serve(node: SimNode, host: Host) -> None:
    services = ControlServices(node, host)
    host.start()
    while True:
        services.serve()
        if host.state == State.QUITTING:
            return
        if services.stepping:
            host.tick()
            services.count_step()
        elif host.state != State.PLAYING:
            with node.spinner.attentive():
                node.wait(lambda: services.calls, math.inf)
        elif not node.wait(lambda: services.calls, host.episode.delay()) or not host.episode.delay():
            host.tick()
