"""Serves our page with Rerun's web viewer in it, and the recordings that the page asks for.

Rerun's own page loads fonts from Google, reports its use, and looks for updates. Ours switches that off, and its
content security policy has the browser refuse every other host. The page pulls its data, so a slow one holds up nobody.
"""

import contextlib
import http.client
import socket
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any, NamedTuple

from sim_nodes.recording.view.address import LOOPBACK, open_in_browser
from sim_nodes.recording.view.spool import LENGTH

LARGEST_PIECE = 1 << 30  # The viewer has 4 GB at most, and holds a piece twice while it reads it.
_KEPT = 1 << 29  # This many bytes are kept for a page that opens late.
_ANSWER = 1 << 23  # An answer takes no further piece once it has this many bytes.
_POLL = 10.0  # A request for pieces waits this many seconds for one.
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'"
)
_OUR_FILES = {"/": ("index.html", "text/html; charset=utf-8"), "/view.js": ("view.js", "text/javascript")}
_RERUNS_FILES = {"/re_viewer.js": "text/javascript", "/re_viewer_bg.wasm": "application/wasm"}
_PIECES = "/pieces/"


class _Piece(NamedTuple):
    number: int
    content: bytes  # It is a small recording in Rerun's format.
    opens_a_run: bool  # It has the map and the layout, without which the run's other pieces are of no use.


class History:
    """The pieces that a page can still get. They are numbered from 1."""

    def __init__(self, size: int = _KEPT) -> None:
        self._pieces: list[_Piece] = []
        self._room = size
        self._count = 0
        self._has_ended = False
        self._changed = threading.Condition()

    def add(self, content: bytes, opens_a_run: bool) -> None:
        with self._changed:
            self._count += 1
            self._pieces.append(_Piece(self._count, content, opens_a_run))
            self._room -= len(content)
            while self._room < 0 and len(self._pieces) > 2:
                # A run's opening is the last of its pieces to go.
                oldest = 0 if self._pieces[1].opens_a_run else 1
                self._room += len(self._pieces.pop(oldest).content)
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def after(self, number: int) -> list[_Piece] | None:
        """Return the next pieces, which may be none for now, or None if there will be no more."""
        with self._changed:
            self._changed.wait_for(lambda: self._count > number or self._has_ended, _POLL)
            if self._has_ended and self._count <= number:
                return None
            pieces: list[_Piece] = []
            size = 0
            for piece in self._pieces:
                if piece.number > number and size < _ANSWER:
                    pieces.append(piece)
                    size += len(piece.content)
            return pieces


class ViewServer(ThreadingHTTPServer):
    """It serves from threads of its own, from when it is made."""

    def __init__(self, listener: socket.socket) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.history = History()
        self.reruns_files = _web_viewer()
        self.last_request = time.monotonic()
        self.is_delivered = threading.Event()  # It is set once a page has had the last piece.
        threading.Thread(target=self.serve_forever, daemon=True).start()
        # A browser that the user names in BROWSER keeps its caller waiting.
        threading.Thread(target=open_in_browser, args=[listener], daemon=True).start()

    def finish(self, patience: float) -> None:
        """Wait until a page has everything, or until none has asked for anything in `patience` seconds."""
        self.history.end()
        self.last_request = time.monotonic()
        while not self.is_delivered.wait(0.5) and time.monotonic() < self.last_request + patience:
            pass


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        # A web site could give its own name the address of loopback, and would then be allowed to read the answers.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, f"The view answers only to {LOOPBACK} and localhost")
            return
        self.server.last_request = time.monotonic()
        with contextlib.suppress(ConnectionError):  # The page has been closed.
            if path in _OUR_FILES:
                name, kind = _OUR_FILES[path]
                self._answer((files("sim_nodes.recording.view") / "web" / name).read_bytes(), kind)
            elif path in _RERUNS_FILES:
                self._answer(self.server.reruns_files[path], _RERUNS_FILES[path])
            elif path.startswith(_PIECES) and path.removeprefix(_PIECES).isdecimal():
                self._send_pieces(int(path.removeprefix(_PIECES)))
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send_pieces(self, after: int) -> None:
        pieces = self.server.history.after(after)
        if pieces is None:
            self.send_response(HTTPStatus.NO_CONTENT)
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.server.is_delivered.set()
            return
        content = b"".join(LENGTH.pack(len(piece.content)) + piece.content for piece in pieces)
        self._answer(content, "application/octet-stream", Last=str(pieces[-1].number if pieces else after))

    def _answer(self, content: bytes, kind: str, **headers: str) -> None:
        self.send_response(HTTPStatus.OK)
        headers |= {"Content-Type": kind, "Content-Length": str(len(content)), "Cache-Control": "no-store"}
        headers |= {"Content-Security-Policy": _POLICY, "Cross-Origin-Resource-Policy": "same-origin"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _web_viewer() -> dict[str, bytes]:
    """Return the viewer's files. They are inside Rerun's library, which gives them out only through a server."""
    import rerun

    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    rerun.serve_web_viewer(bind_ip=LOOPBACK, web_port=port, open_browser=False)
    found = {}
    for path in _RERUNS_FILES:
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
            connection.request("GET", path)
            found[path] = connection.getresponse().read()
    return found
