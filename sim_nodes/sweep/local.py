"""`--jobs`: workers on this machine."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator

from sim_nodes.sweep.jobs import Job, Outcome
from sim_nodes.sweep.runner import RunOptions
from sim_nodes.sweep.worker import Worker


class LocalWorkers:
    """Their processes last from one call of `outcomes` to the next, and so load maps and kernels once."""

    def __init__(self, options: RunOptions, count: int) -> None:
        self._workers = [Worker(options) for _ in range(count)]

    def outcomes(self, jobs: Iterator[Job], is_stopped: Callable[[], bool]) -> Generator[Outcome, None, None]:
        """Yield each job's outcome as it comes. Once stopped, yield those that had already ended."""
        # A thread puts None here as it ends.
        arrived: queue.SimpleQueue[Outcome | Exception | None] = queue.SimpleQueue()
        jobs_lock = threading.Lock()

        def take() -> Job | None:
            with jobs_lock:
                return next(jobs, None)

        def work(worker: Worker) -> None:
            try:
                while job := take():
                    outcome = worker.run(job)
                    if outcome.result.verdict == "interrupted":
                        break
                    arrived.put(outcome)
            except Exception as error:
                arrived.put(error)
            finally:
                arrived.put(None)

        threads = [threading.Thread(target=work, args=[worker]) for worker in self._workers]
        for thread in threads:
            thread.start()
        running = len(threads)
        try:
            while running:
                if is_stopped():
                    self._stop()
                try:
                    item = arrived.get(timeout=0.1)
                except queue.Empty:
                    continue
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    running -= 1
                else:
                    yield item
        finally:
            if running:
                self._stop()
            for thread in threads:
                thread.join()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _stop(self) -> None:
        for worker in self._workers:
            worker.stop()
