"""Where a chance of success that rises with x passes a level, by isotonic regression."""

import bisect
from functools import cached_property

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers

FEWEST_POINTS = 20
_CUTOFF = 2.29  # the 95th percentile of the test's limit


class Crossing:
    """Points with the same x are pooled, so their order does not matter."""

    def __init__(self, x: Floats, success: Flags, level: float) -> None:
        self._x, self._counts = np.unique(x, return_counts=True)
        successes = np.bincount(self._x.searchsorted(np.sort(x[success])), minlength=len(self._x))
        self._excess, self._level = successes - level * self._counts, level
        # The best rising curve crosses where the running sum of (success - level) is least.
        self._best = int(np.append(0, np.cumsum(self._excess)).argmin())
        self._reached = len(x) >= FEWEST_POINTS and self._counts[self._best :].sum() >= FEWEST_POINTS / 2

    @property
    def estimate(self) -> float:
        """NaN if the data do not get there."""
        return float(self._x[self._best]) if self._reached else np.nan

    def interval(self) -> tuple[float, float]:
        """The 95% interval: the places where forcing the curve to cross costs little fit. An open end is NaN.

        The cost has a known limit whatever the curve (Banerjee and Wellner 2001), where the bootstrap fails.
        """
        if not self._reached:
            return np.nan, np.nan
        x, best = self._x, self._best
        least = self._explained(best) - _CUTOFF * self._level * (1 - self._level)
        first = bisect.bisect(range(best), False, key=lambda cut: self._explained(cut) >= least)
        last = bisect.bisect(range(len(x) + 1), False, lo=best, key=lambda cut: self._explained(cut) < least) - 1
        return float(x[max(first - 1, 0)]), float(x[last]) if last < len(x) else np.nan

    @cached_property
    def _steps(self) -> tuple[Floats, Integers, Integers]:
        return _rising_steps(self._excess, self._counts)

    def _explained(self, cut: int) -> float:
        """The sum of squares that a curve explains if it is under the level before `cut`, and over it from there.

        Only the step of the free curve that is cut needs fitting again.
        """
        sums, counts, starts = self._steps
        step = int(starts.searchsorted(cut, "right")) - 1
        before, after = slice(starts[step], cut), slice(cut, np.append(starts, len(self._x))[step + 1])
        left, right = (_rising_steps(self._excess[part], self._counts[part])[:2] for part in (before, after))
        under = [(sums[:step], counts[:step]), left]
        over = [right, (sums[step + 1 :], counts[step + 1 :])]
        return float(
            sum(np.sum(np.minimum(sums, 0) ** 2 / counts) for sums, counts in under)
            + sum(np.sum(np.maximum(sums, 0) ** 2 / counts) for sums, counts in over)
        )


def _rising_steps(sums: Floats, counts: Integers) -> tuple[Floats, Integers, Integers]:
    """Pool neighbours until their means rise. Returns each step's sum, count and first position."""
    from scipy.optimize import isotonic_regression

    if not len(sums):
        return sums, counts, counts
    starts = isotonic_regression(sums / counts, weights=counts).blocks[:-1]
    return np.add.reduceat(sums, starts), np.add.reduceat(counts, starts), starts
