"""POSIX extended regular expressions, by the C library's regcomp and regexec.

A short pattern can make those take any amount of time, memory or stack, and nothing can interrupt them. So they run in
a process of their own, under limits. That process runs this file as a script, which is why it imports nothing of ours.
"""

import ctypes
import errno
import functools
import json
import locale
import re
import resource
import subprocess
import sys

_CPU_LIMIT = 1  # s
_MEMORY_LIMIT = 500_000_000  # bytes
_REG_EXTENDED = 1
_REG_NOSUB = 8
_REG_NOMATCH = 1
_REGEX_T_SIZE = 256  # glibc's regex_t takes 64 bytes.
_GNU_ESCAPES = "bBsSwW"
_BRACKETS_OR_ESCAPED_LETTER = r"\[\^?\]?(?:\[[:.=].+?[:.=]\]|[^]])*\]|\\(?:([A-Za-z])|.)"


class PatternError(Exception):
    """A pattern is not valid, or costs too much."""


@functools.lru_cache(maxsize=32)
def matching(pattern: str, texts: tuple[str, ...]) -> frozenset[str]:
    """Return the texts in which the pattern is found. A client that repeats its question starts no new process."""
    if not pattern:
        return frozenset(texts)
    command = [sys.executable, "-I", "-S", __file__]
    done = subprocess.run(command, input=json.dumps([pattern, texts]), capture_output=True, text=True)
    if done.returncode != 0:
        raise PatternError(f"it needs more than {_CPU_LIMIT} s or {_MEMORY_LIMIT / 1e6:.0f} MB")
    answer = json.loads(done.stdout)
    if "error" in answer:
        raise PatternError(answer["error"])
    return frozenset(answer["found"])


def _search(pattern: str, texts: list[str]) -> list[str]:
    libc = ctypes.CDLL(None, use_errno=True)
    compiled = ctypes.create_string_buffer(_REGEX_T_SIZE)

    def check(status: int) -> None:
        if status != 0:
            message = ctypes.create_string_buffer(200)
            libc.regerror(status, compiled, message, ctypes.c_size_t(len(message)))
            raise PatternError(message.value.decode())

    check(libc.regcomp(compiled, pattern.encode(), _REG_EXTENDED | _REG_NOSUB))
    # POSIX leaves an escaped letter undefined. glibc would take Python's \d for a plain d, and find the wrong texts.
    for letter in re.findall(_BRACKETS_OR_ESCAPED_LETTER, pattern):
        if letter and letter not in _GNU_ESCAPES:
            raise PatternError(f"POSIX has no \\{letter}; use a class such as [[:digit:]]")
    found = []
    for text in texts:
        status = libc.regexec(compiled, text.encode(errors="replace"), ctypes.c_size_t(0), None, 0)
        if ctypes.get_errno() == errno.ENOMEM:  # glibc reports that as no match.
            raise MemoryError
        if status != _REG_NOMATCH:
            check(status)
            found.append(text)
    return found


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_LIMIT, _CPU_LIMIT))
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    locale.setlocale(locale.LC_CTYPE, "C.UTF-8")  # A dot then stands for a character, and not for a byte.
    try:
        print(json.dumps({"found": _search(*json.load(sys.stdin))}))
    except PatternError as error:
        print(json.dumps({"error": str(error)}))


if __name__ == "__main__":
    _main()
