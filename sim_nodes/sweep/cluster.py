"""`--scheduler`: the workers of a Dask cluster, which need no disk in common with us."""

import contextlib
import functools
import logging
import queue
import secrets
import time
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

from sim_nodes.core.errors import ClusterError, SimError, message_of
from sim_nodes.core.files import write_whole
from sim_nodes.ros.launch.console import say
from sim_nodes.sweep import remote_worker
from sim_nodes.sweep.input_digests import InputDigests
from sim_nodes.sweep.jobs import Job, Outcome, files_read
from sim_nodes.sweep.remote_jobs import JobPacker, MissingFiles, RemoteJob
from sim_nodes.sweep.runner import RunOptions

_CONNECT_TIMEOUT = 3.0  # s
_COUNT_PERIOD = 1.0  # The workers are counted this often, in seconds.
_JOBS_PER_THREAD = 3  # This many are handed over for each thread of the cluster, so that no thread waits for us.


class Cluster:
    def __init__(self, address: str, options: RunOptions) -> None:
        self._address = address
        self._id = secrets.token_hex(8)
        self._options = options
        self._packer = JobPacker(self._id, options)
        self._pending: dict[Any, RemoteJob] = {}
        self._arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads = -1  # The workers have not been counted yet.
        self._counted_at = -_COUNT_PERIOD
        if not options.debug:
            logging.getLogger("distributed").setLevel(logging.CRITICAL)  # We say in one line what goes wrong.
        warnings.filterwarnings("ignore", "Sending large graph")  # A map is large, but each worker gets it only once.
        try:
            self._client: Any = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            cause = error.__cause__ if isinstance(error, OSError) and error.__cause__ else error
            raise ClusterError(
                f"scheduler: cannot reach {address} ({str(cause).rpartition('>: ')[2] or 'no answer'}); "
                "expected the address that `dask scheduler` prints, such as tcp://HOST:8786"
            ) from error

    def outcomes(self, jobs: Iterator[Job], is_stopped: Callable[[], bool]) -> Generator[Outcome, None, None]:
        """Yield each job's outcome as it comes. Once stopped, yield those that had already ended."""
        upcoming = next(jobs, None)
        while (upcoming or self._pending) and not (is_stopped() and self._arrived.empty()):
            self._count_workers()
            if upcoming and len(self._pending) < _JOBS_PER_THREAD * self._threads and not is_stopped():
                try:
                    remote_job = self._packer.pack(upcoming)
                except Exception as error:
                    files, _ = files_read(upcoming, self._options)
                    inputs = InputDigests(files).now()
                    yield Outcome(upcoming.number, upcoming.error(message_of(error)), inputs=inputs)
                else:
                    self._submit(remote_job)
                upcoming = next(jobs, None)
                continue
            try:
                future = self._arrived.get(timeout=0.1)
            except queue.Empty:
                continue
            remote_job = self._pending.pop(future)
            if outcome := self._received(future, remote_job):
                yield outcome._replace(inputs=remote_job.inputs)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone, and we need nothing more from it.
            if self._client.status == "running":
                self._client.cancel(list(self._pending))
                self._client.run(remote_worker.release, self._id, on_error="ignore", callback_timeout=_CONNECT_TIMEOUT)
        with contextlib.suppress(Exception):
            self._client.close(timeout=_CONNECT_TIMEOUT)

    def _count_workers(self) -> None:
        if time.monotonic() < self._counted_at + _COUNT_PERIOD:
            return
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:
            raise self._lost() from error
        if threads == 0 and self._threads != 0:
            say(f"Waiting for a worker: dask worker {self._address}")
        self._threads = threads
        self._counted_at = time.monotonic()

    def _submit(self, remote_job: RemoteJob, **where: object) -> None:
        key = f"sim_nodes-{secrets.token_hex(16)}"
        # The job is bound to the function, since Dask would search an argument for futures, and rebuild it.
        task = functools.partial(remote_worker.perform, remote_job)
        try:
            future = self._client.submit(task, key=key, priority=-remote_job.job.number, **where)
        except Exception as error:
            raise self._lost() from error
        self._pending[future] = remote_job
        future.add_done_callback(self._arrived.put)

    def _received(self, future: Any, remote_job: RemoteJob) -> Outcome | None:
        """Write the run's files and return its outcome. If the worker lacks input files, send them and return None."""
        job = remote_job.job
        try:
            answer = future.result()
        except KilledWorker as error:
            return Outcome(job.number, job.error(f"{error.allowed_failures + 1} workers died while they had this run"))
        except SimError:
            raise
        except Exception as error:
            if future.cancelled() or self._client.status != "running":
                raise self._lost() from error
            raise ClusterError(
                f"the cluster cannot run a job ({type(error).__name__}: {error}); "
                "the scheduler and every worker need the same sim_nodes and Dask as this machine"
            ) from error
        if isinstance(answer, MissingFiles):
            contents = remote_job.contents | {digest: self._packer.contents[digest] for digest in answer.digests}
            self._submit(remote_job._replace(contents=contents), workers=[answer.worker], allow_other_workers=True)
            return None
        try:
            for (output, name), content in answer.files.items():
                write_whole(Path(job.outputs[output]).parent / name, zlib.decompress(content))
        except SimError as error:
            return Outcome(job.number, job.error(message_of(error)))
        return answer.outcome

    def _lost(self) -> Exception:
        return ClusterError(f"scheduler: lost {self._address}; --resume goes on from here")
