"""From a CSV file to its lines and cells. charset-normalizer finds the encoding, and `csv.Sniffer` the separator."""

import contextlib
import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import charset_normalizer

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.files import check_size

NUMBER = re.compile(r"[+\u2212-]?((\d+([.,]\d*)?|[.,]\d+)(e[+\u2212-]?\d+)?|nan|inf|infinity)", re.I | re.A)
_QUOTED = re.compile(r'"[^"]*"')  # The sniffer would take the padding beside a quote for the separator.
_SAMPLE_BYTES = 1 << 16
_NOT_ASCII = bytes(range(128, 256))
# CSV cannot declare its encoding. These are what loggers, PowerShell and Excel write, each with the codec that reads
# it and drops its byte-order mark.
_CODECS = {"utf_8": "utf-8-sig", "utf_32": "utf-32", "utf_16": "utf-16", "cp1252": "cp1252"}
_SNIFFED_CHARACTERS = 2000  # The sniffer's time grows with the square of a line's length.


@contextlib.contextmanager
def opened(path: Path, most_bytes: int | None) -> Iterator[IO[str]]:
    """Open a file or a pipe as text whose lines end in LF. A byte that cannot be decoded becomes U+FFFD."""
    try:
        if most_bytes:
            check_size(path, most_bytes)
        with path.open("rb", buffering=_SAMPLE_BYTES) as raw:
            sample = raw.peek(_SAMPLE_BYTES)  # type: ignore[attr-defined]
            if sample.startswith(b"PK\3\4"):
                raise UnreadableFileError(f"{path}: a workbook or zip archive; save the table as CSV")
            yield io.TextIOWrapper(raw, _codec_of(path, sample), errors="replace")
    except OSError as error:
        raise UnreadableFileError(f"{path}: {str(error.strerror).lower()}") from error


def _codec_of(path: Path, sample: bytes) -> str:
    # The sample may end in half a character, which would rule UTF-8 out. The library has no option to allow that.
    sample = sample.rstrip(_NOT_ASCII).ljust(len(sample))
    # Rows of numbers are no prose, so the judging of text is cut to one character. The first encoding that fits wins.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=list(_CODECS), preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnreadableFileError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252; save the table as UTF-8 CSV")
    return _CODECS[match.encoding]


def separator_of(line: str, candidates: str) -> str:
    """Return the line's separator. If several of the candidates could be it, the earliest is taken."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(candidates)
    try:
        return sniffer.sniff(_QUOTED.sub("x", line)[:_SNIFFED_CHARACTERS].strip(), candidates).delimiter
    except csv.Error:  # The line has a single cell.
        return ","


def cells_of(line: str, separator: str) -> list[str]:
    """Return the cells without their padding, and without empty ones at the end."""
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # The line has a cell of megabytes, or a NUL.
        return [line]
    while cells and not cells[-1]:
        cells.pop()
    return cells
