"""`--jobs`: workers on this machine."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator

from sim_nodes.sweep.jobs import Job, Outcome
from sim_nodes.sweep.runner import RunOptions
from sim_nodes.sweep.worker import Worker


def outcomes(
    jobs: Iterator[Job], is_stopped: Callable[[], bool], options: RunOptions, count: int
) -> Generator[Outcome, None, None]:
    """Yield each job's outcome as it comes. Once stopped, yield those that had already ended."""
    workers = [Worker(options) for _ in range(count)]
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
            worker.close()
            arrived.put(None)

    def stop() -> None:
        for worker in workers:
            worker.stop()

    threads = [threading.Thread(target=work, args=[worker]) for worker in workers]
    for thread in threads:
        thread.start()
    running = count
    try:
        while running:
            if is_stopped():
                stop()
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
        stop()
        for thread in threads:
            thread.join()
