"""SIGINT, SIGTERM and SIGHUP, handled so that a command can say in its files that it did not finish."""

import contextlib
import signal
from collections.abc import Callable, Iterator

from sim_nodes.ros.nodes.process import STOP_SIGNALS


@contextlib.contextmanager
def stop_signals_held() -> Iterator[Callable[[], object]]:
    """Hold stop signals back until the function that this gives is called. Then they raise KeyboardInterrupt."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    # A signal that is ignored, as under nohup, stays so.
    fatal = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    finally:
        for number in fatal:
            if signal.getsignal(number) is signal.default_int_handler:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect stop signals where they would raise, so that a second Ctrl-C cannot break off the clean-up."""
    requests: list[int] = []
    before = {number: signal.signal(number, lambda got, _: requests.append(got)) for number in STOP_SIGNALS}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if requests else handler)
