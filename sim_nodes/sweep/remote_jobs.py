"""A job as it travels to another machine: its settings, and the names and digests of the files that it reads."""

import os
import zlib
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.recording.provenance import release
from sim_nodes.sweep.input_digests import content_digest
from sim_nodes.sweep.jobs import Job, Outcome, planned
from sim_nodes.sweep.runner import RunOptions


class RemoteJob(NamedTuple):
    sweep: str
    release: str
    job: Job
    options: RunOptions
    folder: str  # the sender's current one
    packages: list[str]
    files: dict[str, str]  # the digest for each absolute path
    contents: dict[str, bytes]  # compressed, by digest, of those that the worker has asked for

    @property
    def inputs(self) -> dict[str, str]:
        """The files as a row of the results has them."""
        return {os.path.relpath(path, self.folder): digest for path, digest in sorted(self.files.items())}


class MissingFiles(NamedTuple):
    """A worker's answer if it lacks files."""

    worker: str
    digests: set[str]


class RemoteResult(NamedTuple):
    outcome: Outcome
    files: dict[tuple[str, str], bytes]  # compressed, by output and by path from the folder in which that lies


class JobPacker:
    """Reads each file once, so that all runs see the same even if it is edited meanwhile."""

    def __init__(self, sweep: str, options: RunOptions) -> None:
        self._sweep, self._options = sweep, options
        self._digests: dict[Path, str] = {}
        self.contents: dict[str, bytes] = {}

    def pack(self, job: Job) -> RemoteJob:
        """Resolve here all that depends on this machine: configuration files, packages and the home folder."""
        graph, inputs = planned(job, self._options)
        packages = sorted(path.absolute() for path in inputs if path.is_dir())
        arguments = {name: _without_tilde(value) for name, value in graph.given.values().items()}
        arguments["package_path"] = os.pathsep.join(dict.fromkeys(str(package.parent) for package in packages))
        files = {str(path.absolute()): self._digest(path) for path in inputs if path.is_file()}
        job = job._replace(arguments=arguments)
        return RemoteJob(self._sweep, release(), job, self._options, str(Path.cwd()), [*map(str, packages)], files, {})

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            try:
                content = path.read_bytes()
            except OSError as error:
                raise UnreadableFileError(f"{path}: {str(error.strerror).lower()}") from error
            self._digests[path] = content_digest([content])
            self.contents[self._digests[path]] = zlib.compress(content, 1)
        return self._digests[path]


def _without_tilde(value: object) -> object:
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value
