"""A process that does jobs for its parent, one line of JSON each way. Its death harms no other."""

import _thread
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Progress = Callable[[Any], None]


class Worker:
    """The parent's side. `arguments` are Python's, and name a module that calls `serve`; `options` are Popen's."""

    def __init__(self, *arguments: str, **options: Any) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            # Ctrl-C reaches the parent alone, which passes it on once. Each system ignores the other's way.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            **options,
        )

    def ask(self, job: Any, progress: Progress = lambda _: None) -> Any:
        """The reply to a job, or None if the process ended without one."""
        with suppress(OSError, ValueError):  # It has died, or has been told to stop.
            self.process.stdin.write(_line(job))
            self.process.stdin.flush()
        for line in self.process.stdout:
            if line.endswith(b"\n"):
                is_reply, content = json.loads(line)
                if is_reply:
                    return content
                progress(content)
        self.close()
        return None

    def interrupt(self) -> None:
        """Have it act as on Ctrl-C, and then end. A signal would kill it at once on Windows."""
        with suppress(OSError):
            self.process.stdin.close()

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # Leaving the block closes the pipes, and waits.
            pass


def serve(handle: Callable[[Any, Progress], Any], saves_work: bool = False) -> None:
    """The worker's side: reply with `handle(job, progress)` until the parent interrupts it, or dies.

    It then exits at once, even from a sleep or from native code. One that `saves_work` acts as on Ctrl-C instead.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(null := os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(2, 1)  # What a user's code prints must not pass for a reply.
    # The parent learns of a death when the pipe closes, so no process that a user's code forks may hold it open.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(os.dup2, null, replies.fileno()))
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            jobs.put(line)
        if not saves_work:
            os._exit(0)
        _thread.interrupt_main()
        jobs.put(b"")

    def send(content: Any, is_reply: bool = False) -> None:
        with suppress(OSError):  # With the parent gone, a run still saves its checkpoint.
            replies.write(_line([is_reply, content]))
            replies.flush()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    with suppress(KeyboardInterrupt):
        threading.Thread(target=listen, daemon=True).start()
        for line in iter(jobs.get, b""):
            send(handle(json.loads(line), send), is_reply=True)


def _line(message: Any) -> bytes:
    return f"{json.dumps(message)}\n".encode()
