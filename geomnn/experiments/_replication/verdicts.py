"""The rules that turn test scores into verdicts. All figures are in percent."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
INCONCLUSIVE = "inconclusive"
NOT_RUN = "not run"

# These three are conventions, fixed before any run.
DEVIATIONS = 2
"""The margin, in combined standard deviations."""
ORDINARY_DEVIATION = 1.0
"""Our own deviation widens the margin of a score only up to this, or up to the printed deviation if that is larger."""
LEAST_DIFFERENCE = 0.5
"""A smaller difference is a few test cases, and decides no comparison however well the seeds agree."""


class Score(NamedTuple):
    """A mean over seeds, and the sample standard deviation."""

    mean: float
    deviation: float

    @classmethod
    def of(cls, fractions: Sequence[float]) -> "Score":
        """From the scores of at least two seeds, each from 0 to 1."""
        return cls(100 * statistics.fmean(fractions), 100 * statistics.stdev(fractions))

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.deviation:.1f}"


def _margin(first: float, second: float) -> float:
    return DEVIATIONS * math.hypot(first, second)


def least_mean(ours: Score, printed: Score) -> float:
    """The lowest mean of ours that reproduces the printed score."""
    counted = min(ours.deviation, max(printed.deviation, ORDINARY_DEVIATION))
    return printed.mean - _margin(printed.deviation, counted)


def judge_score(ours: Score | None, printed: Score) -> str:
    """Reproduced if our mean is at most two combined standard deviations below the printed one.

    Erratic runs must not pass by their spread alone, so a mean that is within the margin only because our deviation is
    more than ordinary is inconclusive.
    """
    if ours is None:
        return NOT_RUN
    if ours.mean >= least_mean(ours, printed):
        return REPRODUCED
    if ours.mean >= printed.mean - _margin(printed.deviation, ours.deviation):
        return INCONCLUSIVE
    return NOT_REPRODUCED


def least_difference(first: Score, second: Score) -> float:
    """The difference of two means that decides a comparison."""
    return max(_margin(first.deviation, second.deviation), LEAST_DIFFERENCE)


def judge_comparison(winner: Score | None, loser: Score | None) -> str:
    """Reproduced if the paper's winner clearly leads in our runs, and not reproduced if it clearly trails."""
    if winner is None or loser is None:
        return NOT_RUN
    if abs(winner.mean - loser.mean) <= least_difference(winner, loser):
        return INCONCLUSIVE
    return REPRODUCED if winner.mean > loser.mean else NOT_REPRODUCED
