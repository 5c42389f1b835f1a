"""Background corrections. Each takes one array's cells and returns its corrected perfect matches, ranked."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.quantiles import Ranked, rank

Background = Callable[[Floats], Ranked]
DENSITY_POINTS = 16384
CONTROL_PERCENTILE = 15.0
# What a probe exactly at the background is given, as a share of that background.
FLOOR = 0.1


def convolution_background(layout: Layout) -> Background:
    """RMA's: the expected signal, when intensity is an exponential signal plus normal noise."""

    def correct(cells: Floats) -> Ranked:
        # The correction keeps the order, so one sort serves the fit and the normalisation.
        raw = rank(cells[layout.pm])
        return replace(raw, distinct=expected_signal(raw.distinct, *fit_convolution(raw.distinct, raw.counts)))

    return correct


def control_background(layout: Layout, controls: Integers, percentile: float) -> Background:
    """Subtract one level from a whole array: a percentile of the cells of its negative controls."""

    def correct(cells: Floats) -> Ranked:
        level = float(np.percentile(cells[controls], percentile))
        return rank(_floored(cells[layout.pm] - level, level))

    return correct


def gc_matched(layout: Layout) -> tuple[list[Integers], Integers]:
    """The antigenomic cells of each GC count, and which of those lists has each probe's count, or else the nearest."""
    if layout.gc is None or layout.antigenomic is None or layout.antigenomic_gc is None:
        raise InputError(
            "The method rma-gc needs antigenomic probes and the GC count of every probe, and this layout lacks them. "
            "They come with a PGF layout and its BGP file; a CDF has neither. Use rma or rma-controls instead."
        )
    counts = np.unique(layout.antigenomic_gc)
    bins = [layout.antigenomic[layout.antigenomic_gc == count] for count in counts]
    nearest = np.abs(np.arange(layout.gc.max() + 1)[:, None] - counts).argmin(axis=1)[layout.gc]
    if unmatched := int((counts[nearest] != layout.gc).sum()):
        note(f"No antigenomic probe has the GC count of {counted(unmatched, 'probe')}; the nearest count was used.")
    return bins, nearest


def gc_background(layout: Layout) -> Background:
    """Subtract the median of the antigenomic probes that match a probe's GC count."""
    bins, nearest = gc_matched(layout)

    def correct(cells: Floats) -> Ranked:
        levels = np.array([np.median(cells[members]) for members in bins])[nearest]
        return rank(_floored(cells[layout.pm] - levels, float(np.median(levels))))

    return correct


def _floored(signal: Floats, level: float) -> Floats:
    """A smooth maximum with zero. A hard floor would tie half the probes, and leave their probesets no variance."""
    least = FLOOR * max(level, 1.0)
    return np.asarray((signal + np.hypot(signal, 2 * least)) / 2)


def expected_signal(intensities: Floats, mean: float, deviation: float, rate: float) -> Floats:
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
    step, reach = 2 * (high - low) / (2 * DENSITY_POINTS - 1), bandwidth * math.sqrt(5)
    lags = np.arange(-int(reach / step), int(reach / step) + 1) * step
    density = np.convolve(_linear_bins(distinct, counts, low, high), 1 - (lags / reach) ** 2, "same")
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


def _linear_bins(distinct: Floats, counts: Integers, low: float, high: float) -> Floats:
    """Share each value between the two grid points beside it."""
    position = (distinct - low) / ((high - low) / (DENSITY_POINTS - 1))
    left = np.minimum(position.astype(np.intp), DENSITY_POINTS - 2)
    to_right = counts * (position - left)
    bins = np.bincount(left, counts - to_right, DENSITY_POINTS) + np.bincount(left + 1, to_right, DENSITY_POINTS)
    return bins.astype(float, copy=False)
