"""Tab completion by argcomplete, which `ros2` uses too. On Tab, the shell starts us to ask what may follow."""

import argparse
from collections.abc import Sequence
from typing import Any

_FILE_TYPES = {"YAML", "CSV", "MCAP", "XML", "HTML", "JSONL", "PY", "MD"}
_PATH_METAVARS = {"PATH", "FILE", "DIR", "IN", "OUT", "OLD", "NEW", "LOG", "MODEL", "IMAGE", "MESH", *_FILE_TYPES}
_SETTING_OF_FLAG = {"filter": "lowpass_filter"}


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "completion",
        help="print a script that completes commands in bash or zsh",
        description='Try it with eval "$(sim-nodes completion bash)". docs/reference/command.md says how to keep it.',
    )
    parser.add_argument("shell", choices=("bash", "zsh"))
    parser.set_defaults(command=_print_script)


def answer_shell(parser: argparse.ArgumentParser) -> None:
    """Give the shell its completions, and exit."""
    import argcomplete

    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=_values)


def _print_script(arguments: argparse.Namespace) -> int:
    import argcomplete

    print(argcomplete.shellcode(["sim-nodes"], use_defaults=False, shell=arguments.shell))
    return 0


def _values(prefix: str, action: argparse.Action, **_: Any) -> Sequence[str]:
    """Return the values of an argument for which the parser lists no choices."""
    if action.metavar in _PATH_METAVARS:
        return _paths(prefix)
    if "|" in str(action.metavar):
        return str(action.metavar).split("|")
    from sim_nodes.ros.graph import argument_specs

    settings = argument_specs()
    if action.metavar != "NAME:=VALUE":
        setting = settings.get(_SETTING_OF_FLAG.get(action.dest, action.dest))
        return setting.choices if setting else ()
    name, separator, typed = prefix.partition(":=")
    if not separator or name not in settings:
        return [f"{known}:=" for known in settings]
    values: Sequence[str] = settings[name].choices
    if isinstance(settings[name].default, bool):
        values = ("true", "false")
    elif isinstance(settings[name].default, str) and not values:
        values = _paths(typed)
    return [f"{name}:={value}" for value in values]


def _paths(prefix: str) -> list[str]:
    from argcomplete.completers import FilesCompleter

    return FilesCompleter()(prefix)
