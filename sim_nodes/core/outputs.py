"""The one check of a command's outputs: none may replace an input, another output, or a file of another kind."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import UnwritableFileError
from sim_nodes.core.file_kinds import RESULTS, FileKind
from sim_nodes.core.files import check_writable, expanded, is_stream, unwritable

_Identity = tuple[int, int] | Path


class Output(NamedTuple):
    name: str  # This is the name of the flag or argument.
    path: str | Path
    kind: FileKind


STANDARD_OUTPUT = Output("json", "/dev/stdout", RESULTS)  # A shell may have led it to a file.


def check_files(outputs: Iterable[Output], inputs: Iterable[str | Path]) -> None:
    """Raise unless every output can be written with nothing lost. It leaves nothing behind.

    An input need not exist, and a folder stands for all that is in it. Links of both kinds are seen through.
    """
    used = _UsedPaths(inputs)
    for output in outputs:
        try:
            used.add(output)
        except OSError as error:
            raise unwritable(output.path, error) from error
        except ValueError as error:  # The name has a NUL, or a letter that this locale lacks.
            raise UnwritableFileError(f"{output.name}: no file can have the name {str(output.path)!r}") from error


class _UsedPaths:
    """What each file and folder is already wanted for."""

    def __init__(self, inputs: Iterable[str | Path]) -> None:
        self._files: dict[_Identity, str] = {}
        self._streams: dict[_Identity, str] = {}
        self._folders: dict[Path, Output] = {}  # Each is needed by that output.
        self._input_folders: dict[Path, Path] = {}
        self._tried: set[Path] = set()
        for path in map(expanded, inputs):
            self._add_input(path)

    def add(self, output: Output) -> None:
        path = expanded(output.path)
        if output.kind.members:
            self._add_folder(output, _real(path))
        elif is_stream(path):
            self._add_stream(output, path)
        else:
            self._add_file(output, _real(path))

    def _add_input(self, path: Path) -> None:
        if "\0" in str(path):
            return
        files = [path]
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
            self._input_folders[_real(path)] = path
            files = list(path.glob("*"))
        for file in files:
            self._files[_identity(_real(file))] = f"the input {file}"

    def _add_stream(self, output: Output, path: Path) -> None:
        """Streams replace nothing, so they may be shared. But a shell may have led one to another output's file."""
        check_writable(path)
        identity = _identity(path)
        if path.is_file() and identity in self._files:
            raise _clash(output, f"is also {self._files[identity]}")
        self._streams[identity] = f"the output of {output.name}"

    def _add_file(self, output: Output, file: Path) -> None:
        identity = _identity(file)
        if other := self._files.get(identity) or self._streams.get(identity):
            raise _clash(output, f"is also {other}")
        if writer := self._folders.get(file):
            raise _clash(output, f"is also a folder for {writer.name}")
        writer = self._folders.get(file.parent)
        if writer and writer.kind.members and writer.kind.members.fullmatch(file.name):
            raise _clash(output, f"is also an output of {writer.name}")
        self._require_folder(file.parent, output)
        self._files[identity] = f"the output of {output.name}"
        # A sweep has thousands of files in one folder, and one trial there speaks for all that are new.
        if file.exists() or file.parent not in self._tried:
            check_writable(Path(output.path))
            self._tried.add(file.parent)
        if file.exists() and not _is_blank(file) and not output.kind.describes(file):
            raise UnwritableFileError(
                f"{output.name}: {output.path} exists and is not {output.kind.name} of sim_nodes; "
                "choose another file, or delete it"
            )

    def _add_folder(self, output: Output, folder: Path) -> None:
        writer = self._folders.get(folder)
        if writer and writer.kind.members:
            raise _clash(output, f"is also the folder of another run's {writer.name}")
        self._require_folder(folder, output)
        check_writable(Path(output.path), is_folder=True)
        for member in _members(output, folder):
            self._add_file(member, _real(expanded(member.path)))
        self._folders[folder] = output

    def _require_folder(self, folder: Path, output: Output) -> None:
        for outer in (folder, *folder.parents):
            if outer in self._folders:
                return
            if outer in self._input_folders:
                raise _clash(output, f"is a part of the input {self._input_folders[outer]}")
            other = self._files.get(_identity(outer))
            if other and not outer.exists():  # For one that exists, the trial says that it is no folder.
                raise _clash(output, f"needs a folder in place of {other}")
            self._folders[outer] = output._replace(kind=output.kind._replace(members=None))


def _members(output: Output, folder: Path) -> Iterator[Output]:
    """Yield the files already in an output's folder that it may come to replace."""
    names = output.kind.members
    if names is None or not folder.is_dir():
        return
    for file in sorted(folder.iterdir()):
        if names.fullmatch(file.name):
            yield output._replace(path=Path(output.path, file.name))


def _clash(output: Output, problem: str) -> UnwritableFileError:
    return UnwritableFileError(f"{output.name}: {output.path} {problem}; choose another")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> _Identity:
    """Return what all the names of one file share, or the path itself for a file that is yet to be made."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


def _is_blank(file: Path) -> bool:
    """`echo > FILE` leaves a line end."""
    return file.is_file() and file.stat().st_size <= 2 and not file.read_bytes().strip()
