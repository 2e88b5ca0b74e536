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


class Mean(NamedTuple):
    value: float
    variance: float  # Of the mean, not of one sample.
    freedom: float  # Degrees of freedom.

    @classmethod
    def of(cls, samples: Sequence[float]) -> Mean:
        """One sample has no variance: NaN."""
        return cls(
            fmean(samples), variance(samples) / len(samples) if samples[1:] else math.nan, len(samples) - 1
        )

    def estimate(self) -> Estimate:
        """With its 95% t-interval."""
        half = float(stdtrit(self.freedom, 0.975)) * math.sqrt(self.variance)
        return Estimate(self.value, self.value - half, self.value + half)

    def minus(self, other: Mean) -> Mean:
        """Welch's."""
        total = self.variance + other.variance
        freedom = (
            1 / sum((each.variance / total) ** 2 / each.freedom for each in (self, other)) if total else 1
        )
        return Mean(self.value - other.value, total, freedom)


def mean_of(seeds: Sequence[float]) -> Estimate:
    """The mean, with an interval if there are two seeds or more."""
    return Mean.of(seeds).estimate() if seeds else Estimate()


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
    top, bottom = (
        Mean(0.0, side.variance / side.value**2, side.freedom) for side in map(Mean.of, (seeds, baseline))
    )
    factor = math.exp(min(top.minus(bottom).estimate().high, 700))
    return Estimate(ratio, ratio / factor, ratio * factor)
