"""Messages for the user. They go to stderr, since stdout is for a command's results."""

import sys


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"warning: {text}")
