"""Reading users' files with clear errors, and writing ours whole or not at all."""

import contextlib
import errno
import glob
import hashlib
import itertools
import os
import re
import stat
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sim_nodes.core import limits
from sim_nodes.core.errors import MissingFileError, UnreadableFileError, UnwritableFileError
from sim_nodes.core.inputs import note_inputs

_CHUNK_SIZE = 1 << 20  # bytes
_DRAFTS = itertools.count()
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def is_lfs_pointer(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():  # Opening a pipe would block.
            with path.open("rb") as file:
                return file.read(len(_LFS_POINTER)) == _LFS_POINTER
    return False


def read_bytes(path: Path, most_bytes: int = limits.FILE_BYTES) -> bytes:
    with _reading(path):
        check_size(path, most_bytes)
        content = path.read_bytes()
    _check_start(path, content)
    return content


def chunks_of(path: Path, start: int = 0) -> Iterator[bytes]:
    """Yield a file of any size in pieces, from this byte on."""
    with _reading(path), path.open("rb") as file:
        _check_start(path, file.read(_CHUNK_SIZE))
        file.seek(start)
        yield from iter(lambda: file.read(_CHUNK_SIZE), b"")


def sha256_of(path: Path) -> str:
    total = hashlib.sha256()
    for chunk in chunks_of(path):
        total.update(chunk)
    return total.hexdigest()


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    note_inputs(path)
    try:
        if path.exists() and not path.is_file():
            raise UnreadableFileError(f"{path}: not a regular file")
        yield
    except OSError as error:
        if isinstance(error, FileNotFoundError) and path.is_symlink():
            raise MissingFileError(f"{path}: a link to {path.readlink()}, which does not exist") from error
        kind = MissingFileError if isinstance(error, FileNotFoundError) else UnreadableFileError
        raise kind(f"{path}: {str(error.strerror).lower()}") from error
    except ValueError as error:  # The name has a NUL, or a letter that this locale lacks.
        raise MissingFileError(f"{str(path)!r}: no file can have this name here") from error


def _check_start(path: Path, content: bytes) -> None:
    if not content or content.isspace():
        raise UnreadableFileError(f"{path}: the file is empty")
    if content.startswith(_LFS_POINTER):
        raise UnreadableFileError(f"{path}: a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'")


def check_size(path: Path, most_bytes: int) -> None:
    size = path.stat().st_size
    if size > most_bytes:
        raise UnreadableFileError(f"{path}: the file has {size} bytes; one of its kind may have {most_bytes}")


def change_stamp(path: Path) -> tuple[int, ...] | None:
    """Return what differs once a file has been edited or replaced."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def locate(folder: Path, reference: str) -> Path:
    """Return what a file in `folder` refers to. Windows has backslashes, and it and macOS overlook case."""
    try:
        return _located(folder, reference)
    except ValueError:  # No file can have this name, which reading it will say.
        return folder / reference


def expanded(path: str | Path) -> Path:
    """Replace a leading ~ where it stands for a home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for a name such as ~draft.csv)


def _located(folder: Path, reference: str) -> Path:
    path = folder / expanded(reference)
    if os.access(path, os.F_OK):
        return path
    path = folder / expanded(reference.replace("\\", "/"))
    found = Path()
    for part in path.parts:
        alike = [part]
        if not os.access(found / part, os.F_OK):
            with contextlib.suppress(OSError):
                alike = [entry.name for entry in found.iterdir() if _folded(entry.name) == _folded(part)]
        if len(alike) != 1:
            return path
        found /= alike[0]
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def unwritable(path: Path | str, error: OSError) -> UnwritableFileError:
    return UnwritableFileError(f"{path}: cannot write ({str(error.strerror or error).lower()})")


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor such as /dev/stdout cannot be replaced, and is written directly."""
    try:
        return _descriptor(path) is not None or stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except (OSError, ValueError):
        return False


def open_stream(path: Path) -> IO[bytes]:
    """A descriptor is shared, not opened anew, so that a file to which the shell has led it loses nothing."""
    descriptor = _descriptor(path)
    return path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


def _descriptor(path: Path) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(str(path))


def check_writable(path: Path, is_folder: bool = False) -> None:
    """Raise now what writing would raise after the work, a full disk included. It leaves nothing behind."""
    try:
        path = expanded(path)
        target = Path(os.path.realpath(path))
        descriptor = _descriptor(path)
        if descriptor is not None and not is_folder:
            os.fstat(descriptor)
            return
        if path.exists():
            if path.is_dir() != is_folder:
                raise _os_error(errno.ENOTDIR if is_folder else errno.EISDIR)
            if not os.access(path, os.W_OK):  # Replacing a file would get round its being read-only.
                raise _os_error(errno.EACCES)
            if not (is_folder or path.is_file()):
                return
        folders = (target, *target.parents) if is_folder else target.parents
        nearest_folder = next(folder for folder in folders if folder.exists())
        with tempfile.TemporaryFile(buffering=0, dir=nearest_folder) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise unwritable(path, error) from error


def _os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class OutputFile:
    """A file that appears under its name only at `commit`. Opening it checks that the name can be written."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        path = expanded(path)
        self._path = path
        self._direct = is_stream(path)
        self._target = Path(os.path.realpath(path))
        self._draft = path if self._direct else Path(f"{_draft_stem(path, os.getpid())}{next(_DRAFTS)}.part")
        with self._reported():
            self._draft.parent.mkdir(parents=True, exist_ok=True)
            self._stream: IO[bytes] = open_stream(path) if self._direct else self._draft.open("wb")

    def write(self, content: bytes) -> None:
        with self._reported():
            self._stream.write(content)

    def commit(self) -> None:
        if self._stream.closed:
            return
        with self._reported():
            self._stream.close()
            if not self._direct:
                self._draft.replace(self._target)

    def discard(self) -> None:
        with contextlib.suppress(OSError, AttributeError):
            self._stream.close()
        if not self._direct:
            with contextlib.suppress(OSError):
                self._draft.unlink()

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.discard()
            raise unwritable(self._path, error) from error


def _draft_stem(path: Path, pid: int) -> Path:
    target = Path(os.path.realpath(expanded(path)))
    return target.with_name(f".{target.name[:50]}.{pid}.")  # The name may already be as long as a name can be.


def remove_drafts(path: Path, pid: int) -> None:
    """Remove what a process that was killed had written of a file."""
    with contextlib.suppress(OSError):
        stem = _draft_stem(path, pid)
        for draft in stem.parent.glob(f"{glob.escape(stem.name)}*.part"):
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that it appears whole or not at all."""
    file = OutputFile(path)
    try:
        file.write(content)
        file.commit()
    finally:
        file.discard()
