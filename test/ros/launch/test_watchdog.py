"""The watchdog's rules, on a clock of the test's own."""

import os
import signal
import subprocess
import types

import pytest

from sim_nodes.ros.launch import watchdog
from sim_nodes.ros.nodes.pulse import Pulse, pulse_file


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """Return a pulse, and a function that watches it for some seconds and returns the first alarm."""
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(watchdog, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    dog = watchdog.Watchdog(tmp_path / "result.json", stall_timeout=2)

    def watch(seconds, look=0.1, pid=None):
        for _ in range(round(seconds / look)):
            clock.now += look
            if alarm := dog.stall(pid or os.getpid()):
                return alarm
        return ""

    return Pulse(pulse_file(tmp_path / "result.json")), watch


def test_a_tick_that_hangs_is_a_stall_and_slow_ticks_are_not(watched):
    pulse, watch = watched
    for _ in range(5):
        pulse.beat()
        assert not watch(1.9)
    assert watch(1.5) == "entity_simulator stopped answering for 2 s"


def test_starting_loading_and_compiling_may_take_minutes_but_not_for_ever(watched):
    pulse, watch = watched
    assert not watch(100)
    with pulse.slow():
        pulse.beat()  # A wait within the block does not end it.
        assert not watch(100)
    pulse.expect_delay()
    assert not watch(290)
    assert watch(20) == "entity_simulator stopped answering for 300 s"


def test_time_in_which_the_watcher_was_suspended_does_not_count(watched):
    pulse, watch = watched
    pulse.beat()
    assert not watch(3000, look=1000)


def test_a_process_that_is_stopped_while_it_loads_is_a_stall(watched):
    _, watch = watched
    with subprocess.Popen(["sleep", "60"]) as process:
        try:
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            assert watch(4, pid=process.pid) == "entity_simulator stopped answering for 2 s"
        finally:
            process.kill()
