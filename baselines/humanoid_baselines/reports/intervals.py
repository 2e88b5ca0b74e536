"""95% t-intervals over training seeds."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import stdtrit


class Estimate(NamedTuple):
    """NaN stands for what the seeds cannot tell."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def mean_of(seeds: Sequence[float]) -> Estimate:
    """The mean, with an interval if there are two seeds or more."""
    if len(seeds) < 2:
        return Estimate(*seeds)
    mean, half = fmean(seeds), float(stdtrit(len(seeds) - 1, 0.975)) * math.sqrt(variance(seeds) / len(seeds))
    return Estimate(mean, mean - half, mean + half)


def ratio_of(seeds: Sequence[float], baseline: Sequence[float]) -> Estimate:
    """The ratio of two means, if the baseline's is above 0 and the other is not below it.

    The interval is Welch's, on the ratio's logarithm by the delta method: so it counts the spread of both
    sides, never goes below 0, and allows a seed whose value is 0.
    """
    if not seeds or not baseline or fmean(seeds) < 0 or fmean(baseline) <= 0:
        return Estimate()
    ratio = fmean(seeds) / fmean(baseline)
    if min(len(seeds), len(baseline)) < 2 or not ratio:
        return Estimate(ratio)
    parts = [(variance(side) / len(side) / fmean(side) ** 2, len(side) - 1) for side in (seeds, baseline)]
    total = sum(part for part, _ in parts)
    if not total:
        return Estimate(ratio, ratio, ratio)
    freedom = 1 / sum((part / total) ** 2 / degrees for part, degrees in parts)
    factor = math.exp(min(stdtrit(freedom, 0.975) * math.sqrt(total), 700))
    return Estimate(ratio, ratio / factor, ratio * factor)
