"""Working in a way that survives Ctrl-C and kills: what a training run and a lifetime share."""

import math
import random
import sys
import threading
import time
from collections.abc import Callable, Mapping

import numpy as np

from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays


def run_with_checkpoints(
    advance: Callable[[], None],
    over: Callable[[], bool],
    save: Callable[[], None],
    seconds: float,
    stop: threading.Event,
) -> None:
    """Call `advance` until the work is over or stopped, and `save` every so many seconds and at the end.

    The first save follows the first `advance`, so that state that cannot be saved is refused at the start.
    """
    saved_at = -math.inf
    while not over() and not stop.is_set():
        advance()
        if time.monotonic() - saved_at >= seconds and not over():
            save()
            saved_at = time.monotonic()
    save()


def seed_global_generators(seed: int, purpose: int) -> None:
    """Users' code may draw from `random`, `np.random` and torch."""
    derived = training_seed(seed, purpose)
    random.seed(derived)
    np.random.seed(derived % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(derived)


def global_generators() -> Arrays:
    """Their state, to go into a checkpoint."""
    _, words, spare = random.getstate()
    _, keys, *cursor = np.random.get_state()
    saved = {
        "random.python": np.array(words, np.uint32),
        "random.python_spare": np.array([] if spare is None else [spare]),
        "random.numpy": np.array([*keys, *cursor], np.float64),
    }
    torch = sys.modules.get("torch")
    return saved | ({"random.torch": torch.get_rng_state().numpy()} if torch else {})


def restore_global_generators(saved: Mapping[str, np.ndarray]) -> None:
    """From a checkpoint, if it has them."""
    if "random.python" in saved:
        spare = next(iter(saved["random.python_spare"].tolist()), None)
        random.setstate((3, tuple(saved["random.python"].tolist()), spare))
        *keys, position, has_spare, spare = saved["random.numpy"]
        np.random.set_state(("MT19937", np.array(keys, np.uint32), int(position), int(has_spare), spare))
    if "random.torch" in saved and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.tensor(saved["random.torch"]))
