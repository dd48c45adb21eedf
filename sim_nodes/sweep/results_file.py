"""A sweep's results file: a line of JSON that says what is swept, and then one for each run as it ends."""

import contextlib
import dataclasses
import fcntl
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError, UnwritableFileError
from sim_nodes.core.files import expanded, is_stream, open_stream, unwritable, write_whole
from sim_nodes.core.paths import cache_dir, digest
from sim_nodes.recording.exit_status import EXIT_STATUS
from sim_nodes.recording.provenance import release
from sim_nodes.recording.result import Result
from sim_nodes.sweep.input_digests import InputDigests
from sim_nodes.sweep.jobs import Job, Outcome, Sweep, files_read
from sim_nodes.sweep.runner import RunOptions

FORMAT = "sim_nodes results"
VERSION = 2  # Version 1 has no release or stack version, and its inputs are in the header, not in each row.
_CACHE_LIFETIME = 30 * 24 * 3600  # A file in the cache is deleted after this many seconds without use.
_SYNC_PERIOD = 1.0  # A power cut costs the results of this many seconds at most.


class ResultRow(NamedTuple):
    result: Result
    inputs: dict[str, str] | None  # This has a digest for each file that the run read.


class ResultsFile:
    """Without a `path` the file is kept in the cache, under a name that the same command finds again."""

    def __init__(self, sweep: Sweep, path: str | None, stack_version: str = "") -> None:
        self._sweep = sweep
        self._is_named = bool(path)
        self._header: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "release": release(),
            "stack_version": stack_version,
            "runs": sweep.total,
            "arguments": sweep.command_arguments,
        }
        self.path = expanded(path) if path else _in_cache(self._header["arguments"])
        self.results: dict[int, Result] = {}
        self.dropped = Counter[str]()  # This counts the earlier rows that no longer hold, by their reason.
        self._stream: IO[bytes] | None = None
        self._synced = time.monotonic()

    def begin(self) -> None:
        """Begin afresh, unless that would cost the rows of an unfinished sweep that the user has named."""
        if is_stream(self.path):
            with self._reported():
                self._stream = open_stream(self.path)
            self._append(self._header)
            return
        content = self._lock(may_move=not self._is_named)
        if content and self._is_named:
            header, rows = parse_results(self.path, content)
            if 0 < len(rows) < header["runs"]:
                raise InvalidSettingError(
                    f"results: {self.path} has {len(rows)} of an earlier sweep's {header['runs']} runs; "
                    "add --resume, or delete it"
                )
        with self._reported():
            os.truncate(self.path, 0)
        self._append(self._header)

    def resume(self) -> None:
        """Go on with those of the earlier rows that still hold."""
        if is_stream(self.path):
            raise InvalidSettingError(f"resume: {self.path} is no regular file, so it holds no earlier results")
        content = self._lock(may_move=False)
        header, rows = parse_results(self.path, content) if content else (self._header, {})
        self._check_earlier(header, rows)
        kept = {}
        for job in self._sweep.jobs():
            row = rows.get(job.number)
            if row is None:
                continue
            reason = self._why_all_stale(header) or _why_stale(row, job, self._sweep.options)
            if reason:
                self.dropped[reason] += 1
            else:
                kept[job.number] = row
        self._rewrite(kept)

    def add(self, outcome: Outcome) -> None:
        self.results[outcome.number] = outcome.result
        self._append(_entries(outcome.number, ResultRow(outcome.result, outcome.inputs)))

    def close(self) -> None:
        if self._stream:
            with contextlib.suppress(OSError), self._stream:
                os.fsync(self._stream.fileno())

    def _check_earlier(self, header: dict[str, Any], rows: dict[int, ResultRow]) -> None:
        """Refuse to go on with a file that another command began."""
        then = header["arguments"]
        now = self._header["arguments"]
        if changed := [name for name in {*then, *now} if then.get(name) != now.get(name)]:
            raise InvalidSettingError(
                f"resume: the argument {min(changed)} has changed since the sweep in {self.path} began; "
                "undo that, or start afresh"
            )

    def _why_all_stale(self, header: dict[str, Any]) -> str:
        """Say why none of a file's rows counts, if that is so."""
        if header.get("release") != self._header["release"]:
            return "another release of sim_nodes ran them"
        if self._sweep.options.stack and not self._header["stack_version"]:
            return "the stack may have changed, and there is no --stack-version"
        if header.get("stack_version") != self._header["stack_version"]:
            return "they ran under another --stack-version"
        return ""

    def _lock(self, may_move: bool) -> bytes:
        """Keep other sweeps from the file, and return what it holds."""
        with self._reported():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            stream = self.path.open("a+b")
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                stream.close()
                if not may_move:
                    raise UnwritableFileError(f"{self.path}: a sweep that is still running writes to it") from None
                # The same command is running twice at once, so this one takes a file of its own.
                self.path = self.path.with_suffix(f".{os.getpid()}.jsonl")
                return self._lock(may_move=False)
            self.close()
            self._stream = stream
            stream.seek(0)
            return stream.read().lstrip()

    def _rewrite(self, rows: dict[int, ResultRow]) -> None:
        """The file is replaced whole, so that a kill or a full disk now costs no row."""
        lines = [self._header, *(_entries(number, row) for number, row in rows.items())]
        write_whole(self.path, b"".join(map(_line, lines)))
        self._lock(may_move=False)
        self.results.update({number: row.result for number, row in rows.items()})

    def _append(self, entries: dict[str, Any]) -> None:
        assert self._stream
        with self._reported():
            self._stream.write(_line(entries))
            self._stream.flush()
            if time.monotonic() > self._synced + _SYNC_PERIOD and not is_stream(self.path):
                os.fsync(self._stream.fileno())
                self._synced = time.monotonic()

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(self.path, error) from error


def _why_stale(row: ResultRow, job: Job, options: RunOptions) -> str:
    """Say why a row does not stand for this job, if it does not."""
    if row.result.verdict == "interrupted":
        return "they were interrupted"
    # When a file gains or loses variants, the runs after it move to other numbers.
    is_same_file = job.source.is_map or row.result.scenario == str(job.source.path)
    if not is_same_file or row.result.variant != job.variant:
        return "the sweep's variants have changed"
    if row.inputs is None:
        return "it is not known what they read"
    files, _ = files_read(job._replace(outputs={}), options)
    now = InputDigests(files).now()
    changed = [path for path in {*now, *row.inputs} if now.get(path) != row.inputs.get(path)]
    return f"{min(changed)} has changed" if changed else ""


def parse_results(path: Path, content: bytes) -> tuple[dict[str, Any], dict[int, ResultRow]]:
    """Return the header and the rows of a file of any version. A last line that was cut short is left out."""
    header, lines = parse_lines(path, content)
    return header, {entries["run"]: row_of(entries) for entries in lines.values()}


def row_of(entries: dict[str, Any]) -> ResultRow:
    fields = {field.name for field in dataclasses.fields(Result)}
    result = Result(**{name: value for name, value in entries.items() if name in fields})
    return ResultRow(result, entries.get("inputs"))


def parse_lines(path: Path, content: bytes) -> tuple[dict[str, Any], dict[int, dict[str, Any]]]:
    """Return the header, and each row as it was written, by the number of its line."""
    first, *lines = content.splitlines(keepends=True)
    header = _object(first)
    if header.get("format") != FORMAT:
        raise UnreadableFileError(f"{path}: not a results file of sim_nodes, so it is left as it is; choose another")
    if header.get("version") not in range(1, VERSION + 1):
        raise UnreadableFileError(
            f"{path}: its version is {header.get('version')!r:.20}; this release reads 1 to {VERSION}"
        )
    if not isinstance(header.get("runs"), int) or not isinstance(header.get("arguments"), dict):
        raise UnreadableFileError(f"{path}:1: the line is damaged")
    if lines and not lines[-1].endswith(b"\n") and not _object(lines[-1]):
        lines.pop()
    rows = {}
    for n, line in enumerate(lines, 2):
        if not line.strip():
            continue
        row = _object(line)
        if not _is_whole(row, header["runs"]):
            raise UnreadableFileError(f"{path}:{n}: the line is damaged; delete it, and --resume repeats its run")
        rows[n] = row
    return header, rows


def _is_whole(row: dict[str, Any], runs: int) -> bool:
    return (
        {"run", "scenario", "variant", "verdict", "reason"} <= row.keys()
        and row["run"] in range(runs)
        and str(row["verdict"]) in EXIT_STATUS
        and isinstance(row.get("inputs"), dict | None)
    )


def _entries(number: int, row: ResultRow) -> dict[str, Any]:
    return {"run": number, **dataclasses.asdict(row.result), "inputs": row.inputs}


def _line(entries: dict[str, Any]) -> bytes:
    return json.dumps(entries).encode() + b"\n"


def _object(line: bytes) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _in_cache(arguments: dict[str, Any]) -> Path:
    folder = cache_dir() / "sweeps"
    for old in folder.glob("*.jsonl"):
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - _CACHE_LIFETIME:
                old.unlink()
    command = json.dumps([str(Path.cwd()), arguments], sort_keys=True)
    return folder / f"{digest([command.encode()])}.jsonl"
