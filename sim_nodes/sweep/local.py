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
    """Yield each as it comes. Once stopped, yield those that had already ended."""
    workers = [Worker(options) for _ in range(count)]
    arrived: queue.SimpleQueue[Outcome | Exception | None] = queue.SimpleQueue()
    turn = threading.Lock()

    def take() -> Job | None:
        with turn:
            return next(jobs, None)

    def work(worker: Worker) -> None:
        try:
            while (job := take()) and (outcome := worker.run(job)).result.verdict != "interrupted":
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
    try:
        while count:
            if is_stopped():
                stop()
            try:
                news = arrived.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(news, Exception):
                raise news
            if news:
                yield news
            else:
                count -= 1
    finally:
        stop()
        for thread in threads:
            thread.join()
