"""`sim-nodes view FILE`: a saved view, in the page that shows a live one."""

import argparse
import math
from typing import Any


def add_to(commands: Any) -> None:
    parser = commands.add_parser("view", help="show a file of `run --view-file` in a browser")
    parser.add_argument("file", metavar="RRD", help="the file to show")
    parser.set_defaults(command=_view)


def _view(arguments: argparse.Namespace) -> int:
    from sim_nodes.core.errors import UnreadableFileError
    from sim_nodes.core.file_kinds import VIEW
    from sim_nodes.core.files import expanded, read_bytes
    from sim_nodes.recording.view.address import announce, listen
    from sim_nodes.recording.view.server import LARGEST_PIECE, ViewServer
    from sim_nodes.recording.writers import ViewFileWriter

    ViewFileWriter.check_installed()
    content = read_bytes(expanded(arguments.file), LARGEST_PIECE)
    if not VIEW.marks(content):
        raise UnreadableFileError(f"{arguments.file}: not {VIEW.name}; `sim-nodes run --view-file` writes one")
    if not content.endswith(b"RRF2FOOT", 0, -4):
        raise UnreadableFileError(f"{arguments.file}: the file is cut short")
    with listen() as listener:
        announce(listener)
        server = ViewServer(listener)
        server.history.add(content, opens_a_run=True)
        server.finish(patience=math.inf)
    return 0
