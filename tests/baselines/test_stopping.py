"""Workers and signal handlers never leave anyone waiting."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from humanoid_baselines.training.interrupts import stop_requests
from humanoid_baselines.workers import Worker

PATIENCE = 60  # s
SERVER = """import os, time
from humanoid_baselines.workers import serve

def handle(job, progress):
    if job == "sleep":
        try:
            progress("asleep")
            time.sleep(600)
        finally:  # Also if an interrupt came before the sleep began.
            time.sleep(600)
    pipe = open(job)
    if not os.fork():
        pipe.read()  # Until the test closes its end.
    os._exit(1)

serve(handle)
"""


def test_worker_whose_parent_is_gone_exits_even_from_a_sleep():
    with ThreadPoolExecutor() as pool, closing(Worker("-c", SERVER)) as worker:
        assert pool.submit(worker.ask, "sleep", lambda _: worker.interrupt()).result(PATIENCE) is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_death_of_a_worker_is_noticed_while_a_process_that_it_forked_is_left(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool, closing(Worker("-c", SERVER)) as worker, pipe.open("r+b", buffering=0):
        assert pool.submit(worker.ask, str(pipe)).result(PATIENCE) is None


def test_signal_that_arrives_while_another_is_handled_does_not_take_the_events_lock_again(monkeypatch):
    calls, set_event = [], threading.Event.set

    def interrupted_set(event):
        calls.append(event)
        if len(calls) == 1:
            signal.raise_signal(signal.SIGTERM)
        set_event(event)

    with stop_requests() as stop:
        monkeypatch.setattr(stop, "set", lambda: interrupted_set(stop))
        signal.raise_signal(signal.SIGINT)
    assert stop.is_set() and len(calls) == 1
