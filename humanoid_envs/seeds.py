"""Env seeds for training and for scoring, which never overlap.

Robot i of a vector env is seeded `seed + i`, so runs 0 and 1 would share all their streams but one.
"""

import numpy as np

from humanoid_envs.errors import InputError


def _derive(seed: int, purpose: int) -> int:
    if seed < 0:
        raise InputError(f"A seed is a whole number from 0 up, got {seed}.")
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)[0]) >> 4


def training_seed(seed: int, purpose: int = 0) -> int:
    """The seed of one part of a run. Always below 2**60."""
    return _derive(seed, purpose)


def evaluation_seed(seed: int, purpose: int = 0) -> int:
    """The seed of one part of a score. Seeds from 2**62 up are reserved for this."""
    return 2**62 + _derive(seed, purpose)
