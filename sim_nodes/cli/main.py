"""`sim-nodes`. Subcommands import what they need only when they run, so that --help is instant."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from sim_nodes.cli import completion, demo, env, imu, maps, plant, run, up, warm
from sim_nodes.core.errors import is_full_disk, message_of
from sim_nodes.core.start_up import own_process


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_argument("--debug", action="store_true", default=argparse.SUPPRESS, help="show an error's traceback")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see '{self.prog} --help')\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sim-nodes", description="A repeatable, physically consistent ROS 2 driving simulator.")
    parser.set_defaults(debug=False, interrupted=130)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, up, run, maps, imu, plant, warm, env, completion):
        module.add_to(commands)
    return parser


def _drop_output() -> None:
    """Or Python would try what is left of it again on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        completion.answer_shell(parser)
    arguments = parser.parse_args([word for word in words if word != "--debug"])
    arguments.debug |= "--debug" in words  # It may stand anywhere, even between two paths.
    if argv is None:
        own_process()
    try:
        status = arguments.command(arguments)
        sys.stdout.flush()  # here, where a failure can still be reported
        return status
    except KeyboardInterrupt:
        return arguments.interrupted
    except BrokenPipeError:  # as in `sim-nodes ... | head`
        _drop_output()
        return 141
    except Exception as error:
        if arguments.debug:
            raise
        if is_full_disk(error):
            _drop_output()
        print("error:", " ".join(message_of(error).split()), file=sys.stderr)
        return 2
    finally:
        if argv is None:
            gc.freeze()  # or Python would take a fifth of a second to pick numba apart
