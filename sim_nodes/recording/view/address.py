"""Where the view listens, which is always on loopback."""

import contextlib
import os
import socket
import sys
import webbrowser

LOOPBACK = "127.0.0.1"
_PORTS = range(9880, 9900)  # They are fixed, so that an SSH tunnel can be set up beforehand.


def listen() -> socket.socket:
    for port in _PORTS:
        with contextlib.suppress(OSError):
            return socket.create_server((LOOPBACK, port))
    return socket.create_server((LOOPBACK, 0))


def announce(listener: socket.socket) -> None:
    print(f"The view is at {_address(listener)}", file=sys.stderr, flush=True)


def open_in_browser(listener: socket.socket) -> None:
    """Without a screen, Python would start a text browser, which cannot show the page."""
    if any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")):
        webbrowser.open(_address(listener))


def _address(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"
