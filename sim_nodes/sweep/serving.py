"""The process behind a `Worker`.

It is sent jobs. It sends lines of the log, the seconds within which it will be heard from again, the digests of a job's
files, and results.
"""

import contextlib
import importlib
import math
import os
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection

from sim_nodes.core.errors import message_of
from sim_nodes.core.start_up import importing, own_process
from sim_nodes.ros.launch.warm import warm_kernels
from sim_nodes.sweep.input_digests import InputDigests
from sim_nodes.sweep.jobs import Job, files_read
from sim_nodes.sweep.runner import Manner, Watch, run_one


class _Reporter(Watch):
    def __init__(self, connection: Connection) -> None:
        self._connection, self._due, self.manner = connection, 0.0, Manner()

    def log(self, line: str) -> None:
        self.send(line)

    def tick(self, pause: float) -> None:
        if (now := time.monotonic()) >= self._due:
            interval = self.manner.stall_timeout / 100
            self.send(self.manner.stall_timeout + interval + pause)
            self._due = now + interval

    def loading(self) -> None:
        self._due = 0.0
        self.send(self.manner.loading_timeout)

    def unwatched(self) -> None:
        self.send(math.inf)

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # our owner has gone, and the run is about to be stopped
            self._connection.send(message)


def _end_with_owner() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _load(reporter: _Reporter) -> None:
    reporter.unwatched()  # compiling takes minutes on a busy machine, and may be another process's turn
    with importing():
        from sim_nodes.core.first_use import on_compiling

        importlib.import_module("sim_nodes.simulation.api")
    warm_kernels()
    on_compiling(reporter.loading)
    reporter.loading()


def serve(connection: Connection) -> None:
    reporter, is_loaded = _Reporter(connection), False
    threading.Thread(target=_end_with_owner, daemon=True).start()
    while True:
        job: Job
        job, reporter.manner = connection.recv()
        files, graph = files_read(job, reporter.manner)
        inputs = InputDigests(files)
        reporter.send(inputs.now())  # A run that hangs or crashes has its row too.
        try:
            if isinstance(graph, Exception):
                raise graph
            if not (is_loaded or reporter.manner.uses_nodes):
                _load(reporter)
                is_loaded = True
            result = run_one(graph, reporter.manner, reporter)
        except Exception as error:
            if reporter.manner.debug:
                reporter.log(traceback.format_exc())
            result = job.error(message_of(error))
        reporter.send(inputs.now())
        reporter.send(result)


if __name__ == "__main__":
    own_process()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        serve(Connection(int(sys.argv[1])))
    os._exit(0)
