"""Stopping at a point where the work can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or a terminal that closes sets. A second Ctrl-C has its usual effect at once."""
    requested, first = threading.Event(), iter([True])
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def put_back() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request() -> None:
        """One signal's handler can run inside another's, and would wait for ever for the lock that `set` holds."""
        if next(first, False):
            requested.set()

    def note(*_: Any) -> None:
        request()
        put_back()

    def note_hangup(*_: Any) -> None:
        request()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # It can come twice, and the save must outlast that.

    for number in usual:
        signal.signal(number, note)
    # Under nohup it is ignored, and stays so.
    hangup = (
        in_main_thread and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL
    )
    if hangup:
        signal.signal(signal.SIGHUP, note_hangup)
    try:
        yield requested
    finally:
        put_back()
        if hangup and signal.getsignal(signal.SIGHUP) is note_hangup:
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
