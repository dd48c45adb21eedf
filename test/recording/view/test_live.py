"""The live view as a user starts it: its sockets, its page, and what it may not do to a run."""

import contextlib
import http.client
import os
import re
import signal
import socket
import subprocess

import psutil
import pytest
from support.browser import chromium
from support.command import COMMAND, alive, eventually, started
from support.street import street_scenario
from support.views import NO_BROWSER

from sim_nodes.cli.main import main

ADDRESS = re.compile(r"The view is at (http://127\.0\.0\.1:(\d+))")


def viewer_of(pid):
    (viewer,) = (child for child in psutil.Process(pid).children(True) if "view.process" in str(child.cmdline()))
    return viewer


def get(port, path, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(port), timeout=200)) as connection:
        connection.request("GET", path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read()


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL])
def test_a_run_ends_the_same_beside_a_viewer_that_is_frozen_or_dead(tmp_path, blow):
    run = ["run", street_scenario(tmp_path)["scenario"], "--duration", "20", "--allow", "collision", "--trace"]
    status = main([*run, str(tmp_path / "alone.csv")])
    command = [*COMMAND, *run, tmp_path / "viewed.csv", "--view"]
    environment = os.environ | NO_BROWSER | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        next(filter(ADDRESS.match, process.stderr))
        viewer = viewer_of(process.pid)
        viewer.send_signal(blow)
        try:
            log = process.stderr.read()  # This would not end if the viewer held the pipe.
            assert process.wait() == status
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                viewer.kill()
    assert (tmp_path / "viewed.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    assert log.count("warning: the view has stopped") == (blow == signal.SIGKILL)
    if blow == signal.SIGKILL:
        assert not list(tmp_path.glob("sim_nodes_view_*"))


def test_a_graphs_view_stays_on_loopback_and_ends_once_the_page_has_it_all(tmp_path):
    scenario = street_scenario(tmp_path)["scenario"]
    words = [f"scenario:={scenario}", "view:=true", "duration:=0.5", "keep_alive:=true"]
    with chromium() as browser, socket.create_server(("127.0.0.1", 0)) as elsewhere:
        page = browser.new_page(viewport={"width": 64, "height": 64})
        requests = []
        errors = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        with started(tmp_path, "up", *words, **NO_BROWSER, TMPDIR=str(tmp_path)) as graph:
            eventually(lambda: "success" in graph.log, 120)
            address, port = ADDRESS.search(graph.log).groups()
            viewer = viewer_of(graph.process.pid)
            page.goto(address, timeout=200_000)
            page.wait_for_selector("body[data-state=live]", state="attached", timeout=200_000)
            status, pieces = get(port, "/pieces/0")
            assert status == 200 and pieces[4:8] == b"RRF2"
            assert get(port, "/pieces/0", Host=f"rebound.invalid:{port}")[0] == 403
            assert get(port, "/../server.py")[0] == 404
            sockets = viewer.net_connections("inet")
            assert any(each.status == psutil.CONN_LISTEN and each.laddr.port == int(port) for each in sockets)
            assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
        page.wait_for_selector("body[data-state=ended]", state="attached", timeout=200_000)
        # The policy's refusal of a request would be among the errors, so the viewer has not even tried one.
        assert errors == [] and all(url.startswith((f"{address}/", "data:", "blob:")) for url in requests)
        other = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"
        is_sent = "url => fetch(url, {mode: 'no-cors', signal: AbortSignal.timeout(2000)}).catch(error => error.name)"
        assert page.evaluate(is_sent, other) == "TypeError"
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()
    eventually(lambda: not alive(viewer.pid))
    assert not list(tmp_path.glob("sim_nodes_view_*"))
