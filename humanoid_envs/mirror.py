"""A left-right mirror image as data, which tasks give and learners use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Mirror(NamedTuple):
    """The left-right mirror image of a vector x is `sign * x[source]`."""

    source: np.ndarray
    sign: np.ndarray


def joined(mirrors: Sequence[Mirror]) -> Mirror:
    """The mirror map of vectors side by side."""
    starts = np.cumsum([0, *(len(mirror.source) for mirror in mirrors)])
    source = [start + mirror.source for start, mirror in zip(starts, mirrors, strict=False)]
    return Mirror(np.concatenate(source), np.concatenate([mirror.sign for mirror in mirrors]))
