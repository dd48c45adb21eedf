"""The process that draws a spool's runs, for a browser or into a file. `feed` starts it."""

import argparse
import contextlib
import os
import select
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rerun

from sim_nodes.core.errors import message_of
from sim_nodes.core.files import OutputFile
from sim_nodes.recording.view.drawing import Drawing, new_recording
from sim_nodes.recording.view.records import PACKER, Moment, Start
from sim_nodes.recording.view.server import ViewServer
from sim_nodes.recording.view.spool import read_spool

_NAP = 0.02  # With nothing to read, it looks again after this many seconds.
_PIECE = 0.1  # While it catches up, a page gets a piece after this many seconds.
_LAG = 1.0  # If it is this many seconds behind a run that keeps a pace, it leaves out scans and images.
_PATIENCE = 60.0  # Once the command has ended, it waits this many seconds for a page.
_NICENESS = 10


class _LiveView:
    def __init__(self, listener: socket.socket) -> None:
        self._server = ViewServer(listener)
        self._drawing: Drawing | None = None
        self._sent = time.monotonic()

    def follow(self, folder: Path) -> None:
        for record in map(PACKER.unpack, read_spool(folder, self._rest)):
            if isinstance(record, Start):
                self._begin(record)
            elif self._drawing and isinstance(record, Moment):
                is_late = self._drawing.is_paced and time.monotonic() > record.wall_time + _LAG
                self._drawing.draw(record, with_sensors=not is_late)
                if time.monotonic() > self._sent + _PIECE:
                    self._send()
            elif self._drawing:
                self._drawing.conclude(record)
        self._send()

    def linger(self) -> None:
        self._server.finish(_PATIENCE)

    def _begin(self, start: Start) -> None:
        self._send()
        recording = new_recording()
        self._stream = rerun.binary_stream(recording)
        self._drawing = Drawing(recording, start)
        self._send(opens_a_run=True)
        # From here on, the run and its stack get the cores first. A browser that we opened keeps its priority.
        os.nice(max(_NICENESS - os.nice(0), 0))

    def _rest(self) -> bool:
        self._send()
        return _has_ended()

    def _send(self, opens_a_run: bool = False) -> None:
        if self._drawing:
            self._drawing.flush()
            if piece := self._stream.read():
                self._server.history.add(piece, opens_a_run)
        self._sent = time.monotonic()


def _write(folder: Path, path: Path) -> None:
    records = map(PACKER.unpack, read_spool(folder, _has_ended))
    start = next(records, None)
    if start is None:
        return
    with _recording_into(path) as recording:
        drawing = Drawing(recording, start)
        for record in records:
            if isinstance(record, Moment):
                drawing.draw(record)
            else:
                drawing.conclude(record)
        drawing.flush()


@contextlib.contextmanager
def _recording_into(path: Path) -> Iterator[rerun.RecordingStream]:
    """Rerun writes into a pipe, so that the file appears whole or not at all, and a full disk is an error."""
    file = OutputFile(path)
    reading, writing = os.pipe()

    def copy() -> None:
        with os.fdopen(reading, "rb") as pipe:
            while content := pipe.read(1 << 20):
                file.write(content)

    try:
        with ThreadPoolExecutor(1) as threads:
            copied = threads.submit(copy)
            recording = new_recording()
            try:
                recording.save(f"/dev/fd/{writing}")
                yield recording
            finally:
                os.close(writing)
                recording.disconnect()
                copied.result()
        file.commit()
    finally:
        file.discard()


def _has_ended() -> bool:
    has_closed, _, _ = select.select([sys.stdin], [], [], _NAP)
    return bool(has_closed)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("spool", type=Path)
    parser.add_argument("--file", type=Path)
    parser.add_argument("--socket", type=int)
    arguments = parser.parse_args()
    try:
        if arguments.file:
            _write(arguments.spool, arguments.file)
            return
        view = _LiveView(socket.socket(fileno=arguments.socket))
        view.follow(arguments.spool)
    except Exception as error:
        sys.exit(" ".join(message_of(error).split()))  # The run quotes this line.
    finally:
        shutil.rmtree(arguments.spool, ignore_errors=True)
    view.linger()


if __name__ == "__main__":
    main()
