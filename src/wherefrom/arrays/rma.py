"""RMA: a background correction, quantile normalisation, and Tukey's median polish of each probeset."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from wherefrom.arrays.probesets import ProbeMatrix, medians
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.quantiles import by_double_rank, rank

POLISH_ROUNDS, POLISH_TOLERANCE = 10, 0.01
DENSITY_POINTS = 16384
# What a probe exactly at a subtracted background is given, as a share of that background.
FLOOR = 0.1


class Rma:
    """Keeps only the ranks of each array; their values are looked up once all are in.

    `background` gives the level to subtract from an array's probes. Without it, the correction is the standard one.
    """

    def __init__(self, layout: Layout, arrays: int, background: Callable[[Floats], Floats] | None = None) -> None:
        self.layout, self._background = layout, background
        self.ranks = ProbeMatrix(layout, arrays, np.uint32)
        self._total, self._summed, self._lock = np.zeros(len(layout.pm)), 0, threading.Lock()
        self._waiting: dict[int, Floats] = {}

    def add(self, array: int, cells: Floats) -> None:
        if self._background:
            ranked = rank(subtracted(cells[self.layout.pm], self._background(cells)))
        else:  # This correction keeps the order, so one sort serves its fit and the normalisation.
            raw = rank(cells[self.layout.pm])
            ranked = replace(raw, distinct=expected_signal(raw.distinct, *fit_convolution(raw.distinct, raw.counts)))
        self.ranks.write(array, ranked.double_ranks)
        with self._lock:  # Arrays are summed in their own order, so that threads do not change the rounding.
            self._waiting[array] = ranked.ordered
            while self._summed in self._waiting:
                self._total += self._waiting.pop(self._summed)
                self._summed += 1

    @cached_property
    def log2_target(self) -> Floats:
        """The normalised value for each double rank."""
        return np.log2(by_double_rank(self._total / self.ranks.arrays))

    def expression(self) -> Floats:
        return self.ranks.fit(lambda ranks, _: polish(self.log2_target.take(ranks)), "Median polish")


def subtracted(intensities: Floats, background: Floats) -> Floats:
    """With a smooth floor. A hard one would tie half the probes, and leave their probesets no variance."""
    signal, least = intensities - background, FLOOR * max(float(np.median(background)), 1)
    return np.asarray((signal + np.hypot(signal, 2 * least)) / 2)


def expected_signal(intensities: Floats, mean: float, deviation: float, rate: float) -> Floats:
    """The mean signal behind each intensity, when that is an exponential signal plus normal noise."""
    z = (intensities - mean - rate * deviation**2) / deviation
    # The normal tail underflows far below the background, where its series takes over; far above, it adds nothing.
    far, near = z < -30, (z >= -30) & (z < 9)
    tails = np.fromiter(map(math.erfc, (-z[near] / math.sqrt(2)).tolist()), float)
    z[near] += math.sqrt(2 / math.pi) * np.exp(-(z[near] ** 2) / 2) / tails
    z[far] = -(1 - 2 / z[far] ** 2 + 10 / z[far] ** 4) / z[far]
    return deviation * z


def fit_convolution(distinct: Floats, counts: Integers) -> tuple[float, float, float]:
    """The noise's mean and standard deviation and the signal's rate, from the distinct intensities in order."""
    dim = distinct < density_mode(distinct, counts)
    mean = density_mode(distinct[dim], counts[dim])
    below, above = distinct < mean, distinct > mean
    signal_mode = density_mode(distinct[above] - mean, counts[above])
    if counts[below].sum() < 2 or not signal_mode > 0:
        raise InputError("its intensities are too few or too uniform to tell background from signal")
    variance = 2 * counts[below] @ (distinct[below] - mean) ** 2 / (counts[below].sum() - 1)
    return mean, math.sqrt(variance), 1 / signal_mode


def density_mode(distinct: Floats, counts: Integers) -> float:
    """The peak of a binned Epanechnikov density, on the grid that RMA uses. NaN if the values do not vary."""
    if len(distinct) < 2:
        return math.nan
    bandwidth = _bandwidth(distinct, counts)
    low, high = distinct[0] - 7 * bandwidth, distinct[-1] + 7 * bandwidth
    # Each value is shared between the two grid points beside it.
    position = (distinct - low) / ((high - low) / (DENSITY_POINTS - 1))
    left = np.minimum(position.astype(np.intp), DENSITY_POINTS - 2)
    to_right = counts * (position - left)
    bins = np.bincount(left, counts - to_right, DENSITY_POINTS) + np.bincount(left + 1, to_right, DENSITY_POINTS)
    step, reach = 2 * (high - low) / (2 * DENSITY_POINTS - 1), bandwidth * math.sqrt(5)
    lags = np.arange(-int(reach / step), int(reach / step) + 1) * step
    density = np.convolve(bins, 1 - (lags / reach) ** 2, "same")
    points = np.linspace(low + 4 * bandwidth, high - 4 * bandwidth, DENSITY_POINTS)
    return float(points[np.interp(points, np.linspace(low, high, DENSITY_POINTS), density).argmax()])


def _bandwidth(distinct: Floats, counts: Integers) -> float:
    """Silverman's rule of thumb."""
    reached = np.cumsum(counts)
    total = int(reached[-1])
    deviation = math.sqrt(counts @ (distinct - counts @ distinct / total) ** 2 / (total - 1))
    whole, fraction = np.divmod(np.array([0.25, 0.75]) * (total - 1), 1)
    before, after = distinct[np.searchsorted(reached, [whole, whole + 1], "right")]
    lower, upper = before + fraction * (after - before)
    return float(0.9 * (min(deviation, (upper - lower) / 1.34) or deviation) * total**-0.2)


def polish(residuals: Floats) -> Floats:
    """Each probeset's level on each array, from probesets × arrays × probes, which are overwritten."""
    count, arrays, probes = residuals.shape
    array_effects, probe_effects = np.zeros((count, arrays)), np.zeros((count, probes))
    unsettled, previous = np.arange(count), np.zeros(count)
    for _ in range(POLISH_ROUNDS):
        for axis, effects in ((1, probe_effects), (2, array_effects)):
            shift = medians(residuals, axis)
            residuals -= shift
            effects[unsettled] += shift.squeeze(axis)
        total = np.abs(residuals).sum(axis=(1, 2))
        moving = (total > 0) & (np.abs(total - previous) >= POLISH_TOLERANCE * total)
        unsettled, residuals, previous = unsettled[moving], residuals[moving], total[moving]
        if not len(unsettled):
            break
    return array_effects + medians(probe_effects)
