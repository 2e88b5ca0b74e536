"""Stopping at a point where the work can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that Ctrl-C or SIGTERM sets. A second signal has its usual effect at once."""
    requested = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def put_back() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def note(*_: Any) -> None:
        requested.set()
        put_back()

    for number in usual:
        signal.signal(number, note)
    try:
        yield requested
    finally:
        put_back()
