"""An MCAP writer whose file is whole after every chunk, so that a killed run leaves one that any reader opens.

The `mcap` library writes the index and the footer only on closing, and without them neither rosbags nor its own default
reader opens the file; nor can it add to a file. We write them behind each chunk, and the next chunk overwrites them.
The format is described at https://mcap.dev/spec.
"""

import collections
import contextlib
import os
import struct
import time
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import zstandard

from sim_nodes.core.files import expanded, unwritable, write_whole

_MAGIC = b"\x89MCAP0\r\n"
_HEADER, _FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX, _CHUNK_INDEX = range(1, 9)
_STATISTICS = 0x0B
_DATA_END = 0x0F
_DATA_END_RECORD = struct.pack("<BQI", _DATA_END, 4, 0)
_FOOTER_FIELDS = struct.Struct("<QQI")
_TOTALS = struct.Struct("<QHIIIIQQ")
_LARGEST_CHUNK = 1 << 22  # bytes
_LONGEST_CHUNK = 0.5  # In seconds of wall time, this is the most that a killed run loses.


class McapWriter:
    def __init__(self, path: Path, go_on: bool = False) -> None:
        """With `go_on`, add to a file that this class has written. It takes messages for the channels that it has."""
        self._path = path
        self._schemas: dict[str, int] = {}
        self._schema_records = bytearray()
        self._channel_records = bytearray()
        self._chunk_indexes = bytearray()
        self._counts: dict[int, int] = {}
        self._chunks = 0
        self._first = 0
        self._last = 0
        self._compressor = zstandard.ZstdCompressor(1)
        self._index = collections.defaultdict[int, bytearray](bytearray)
        self._begin_chunk()
        start = _MAGIC + _record(_HEADER, _text("ros2") + _text("sim_nodes"))
        self._end = len(start)
        self._tail = self._tail_at(len(start))
        self._failed = False
        try:
            if go_on:
                self._read_summary()
            else:
                write_whole(path, start + self._tail)
            self._file = os.open(expanded(path), os.O_WRONLY)
        except OSError as error:
            raise unwritable(path, error) from error

    def add_channel(self, topic: str, type: str, definition: str, metadata: Mapping[str, str]) -> int:
        if type not in self._schemas:
            self._schemas[type] = len(self._schemas) + 1
            body = struct.pack("<H", self._schemas[type]) + _text(type) + _text("ros2msg") + _text(definition)
            self._schema_records += (record := _record(_SCHEMA, body))
            self._chunk += record
        channel = len(self._counts) + 1
        pairs = _sized(b"".join(_text(key) + _text(value) for key, value in metadata.items()))
        record = _record(
            _CHANNEL, struct.pack("<HH", channel, self._schemas[type]) + _text(topic) + _text("cdr") + pairs
        )
        self._channel_records += record
        self._chunk += record
        self._counts[channel] = 0
        return channel

    def write(self, channel: int, ns: int, message: bytes) -> None:
        """Times must not fall."""
        if not self._index:
            self._chunk_start = ns
            self._first = self._first if self._chunks else ns
        self._index[channel] += struct.pack("<QQ", ns, len(self._chunk))
        self._chunk += struct.pack("<BQHIQQ", _MESSAGE, 22 + len(message), channel, self._counts[channel], ns, ns)
        self._chunk += message
        self._counts[channel] += 1
        self._last = ns

    def flush_if_due(self) -> None:
        if len(self._chunk) > _LARGEST_CHUNK or time.monotonic() > self._due:
            self.flush()

    def flush(self) -> None:
        if self._failed or not self._index:
            return
        span = struct.pack("<QQ", self._chunk_start, self._last)
        packed = self._compressor.compress(self._chunk)
        sizes = struct.pack("<QI", len(self._chunk), zlib.crc32(self._chunk))
        chunk = _record(_CHUNK, span + sizes + _text("zstd") + struct.pack("<Q", len(packed)) + packed)
        indexes = b""
        places = b""
        for channel, entries in sorted(self._index.items()):
            places += struct.pack("<HQ", channel, self._end + len(chunk) + len(indexes))
            indexes += _record(_MESSAGE_INDEX, struct.pack("<H", channel) + _sized(entries))
        body = span + struct.pack("<QQ", self._end, len(chunk)) + _sized(places) + struct.pack("<Q", len(indexes))
        self._chunk_indexes += _record(
            _CHUNK_INDEX, body + _text("zstd") + struct.pack("<QQ", len(packed), len(self._chunk))
        )
        self._chunks += 1
        self._begin_chunk()
        self._append(chunk + indexes)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            os.close(self._file)

    def _read_summary(self) -> None:
        with expanded(self._path).open("rb") as file:
            file.seek(-len(_MAGIC) - _FOOTER_FIELDS.size, os.SEEK_END)
            summary_start = _FOOTER_FIELDS.unpack(file.read(_FOOTER_FIELDS.size))[0]
            self._end = file.seek(summary_start - len(_DATA_END_RECORD))
            self._tail = file.read()
        kept = {_SCHEMA: self._schema_records, _CHANNEL: self._channel_records, _CHUNK_INDEX: self._chunk_indexes}
        for opcode, body in _records(self._tail.removesuffix(_MAGIC)):
            if opcode in kept:
                kept[opcode] += _record(opcode, body)
            if opcode == _SCHEMA:
                number, length = struct.unpack_from("<HI", body)
                self._schemas[body[6 : 6 + length].decode()] = number
            if opcode == _STATISTICS:
                *_, self._chunks, self._first, self._last = _TOTALS.unpack_from(body)
                self._counts = dict(struct.iter_unpack("<HQ", body[_TOTALS.size + 4 :]))

    def _begin_chunk(self) -> None:
        self._chunk = bytearray()
        self._chunk_start = 0
        self._due = time.monotonic() + _LONGEST_CHUNK
        self._index.clear()

    def _append(self, data: bytes) -> None:
        tail = self._tail_at(self._end + len(data))
        try:
            self._put(data + tail, self._end)
        except OSError as error:
            with contextlib.suppress(OSError):  # The disk is full, but what was there still fits.
                os.ftruncate(self._file, self._end + len(self._tail))
                self._put(self._tail, self._end)
            self._failed = True  # The index now counts a chunk that is not there.
            raise unwritable(self._path, error) from error
        self._end = self._end + len(data)
        self._tail = tail

    def _put(self, data: bytes, at: int) -> None:
        while data:
            written = os.pwrite(self._file, data, at)
            data = data[written:]
            at = at + written

    def _tail_at(self, offset: int) -> bytes:
        counts = self._counts
        totals = sum(counts.values()), len(self._schemas), len(counts), 0, 0, self._chunks, self._first, self._last
        statistics = _TOTALS.pack(*totals) + _sized(b"".join(struct.pack("<HQ", *c) for c in counts.items()))
        summary = self._schema_records + self._channel_records + self._chunk_indexes + _record(_STATISTICS, statistics)
        footer = _record(_FOOTER, _FOOTER_FIELDS.pack(offset + len(_DATA_END_RECORD), 0, 0))
        return _DATA_END_RECORD + summary + footer + _MAGIC


def _record(opcode: int, body: bytes) -> bytes:
    return struct.pack("<BQ", opcode, len(body)) + body


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(data):
        opcode, length = struct.unpack_from("<BQ", data, end)
        end += 9 + length
        yield opcode, data[end - length : end]


def _sized(data: bytes | bytearray) -> bytes:
    return struct.pack("<I", len(data)) + data


def _text(text: str) -> bytes:
    return _sized(text.encode())
