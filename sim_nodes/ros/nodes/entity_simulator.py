"""`entity_simulator`: the other entities, the clock, and the coordinator that runs the tick."""

import math
from pathlib import Path

from rclpy.duration import Duration

from sim_nodes.core.errors import SimError
from sim_nodes.core.files import write_whole
from sim_nodes.core.jit import on_compiling
from sim_nodes.messages import topics, views
from sim_nodes.recording.exit_status import STOPPED, graph_status, runs_not_begun
from sim_nodes.recording.result import Result
from sim_nodes.ros.nodes.base import SimNode, Stopped
from sim_nodes.ros.nodes.control_services import ControlServices
from sim_nodes.ros.nodes.host import Host, State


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

    on_compiling(node.pulse.expect_delay)
    try:
        try:
            with node.pulse.slow():
                host = Host(node, report)
                services = ControlServices(node, host)
                host.start()
            _serve(node, host, services)
        except Stopped:
            if host:
                host.interrupt(STOPPED, by_user=node.got_ctrl_c)
            else:
                report(Result.before_start(node.settings.run, "interrupted", STOPPED))
        except SimError as error:
            if host and host.under_way:
                host.conclude("error", str(error))
            else:
                report(Result.before_start(node.settings.run, "error", str(error)))
    except SimError as error:  # the files could not be finished
        report(Result.before_start(node.settings.run, "error", str(error)))
    node.pulse.expect_delay()
    status.publisher.wait_for_all_acked(Duration(seconds=0.5))
    return graph_status(results + runs_not_begun(node.settings, results) if host else results)


def _serve(node: SimNode, host: Host, services: ControlServices) -> None:
    while True:
        node.pulse.beat()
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
