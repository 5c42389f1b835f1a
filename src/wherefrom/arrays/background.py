"""Background corrections. Each takes one array's cells and returns its corrected perfect matches, ranked."""

import math
from collections.abc import Callable

import numpy as np

from wherefrom.arrays.rma import Ranked, rank
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers

Background = Callable[[Floats], Ranked]
DENSITY_POINTS = 16384
CONTROL_PERCENTILE = 15.0
# What a probe exactly at the background is given, as a share of that background.
FLOOR = 0.1


def convolution_background(layout: Layout) -> Background:
    """RMA's: the expected signal, when intensity is an exponential signal plus normal noise."""

    def correct(cells: Floats) -> Ranked:
        from wherefrom.arrays.rma_kernels import expected_signal

        # The correction keeps the order, so one sort serves the fit and the normalisation.
        raw = rank(cells[layout.pm])
        return Ranked(expected_signal(raw.ordered, *fit_convolution(raw.ordered)), raw.double_ranks)

    return correct


def control_background(layout: Layout, controls: Integers, percentile: float) -> Background:
    """Subtract one level from a whole array: a percentile of the cells of its negative controls."""

    def correct(cells: Floats) -> Ranked:
        level = float(np.percentile(cells[controls], percentile))
        return rank(_floored(cells[layout.pm] - level, level))

    return correct


def gc_background(layout: Layout) -> Background:
    """Subtract the median of the antigenomic probes that have a probe's GC count, or else the nearest count."""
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

    def correct(cells: Floats) -> Ranked:
        levels = np.array([np.median(cells[members]) for members in bins])[nearest]
        return rank(_floored(cells[layout.pm] - levels, float(np.median(levels))))

    return correct


def _floored(signal: Floats, level: float) -> Floats:
    """A smooth maximum with zero. A hard floor would tie half the probes, and leave their probesets no variance."""
    least = FLOOR * max(level, 1.0)
    return np.asarray((signal + np.hypot(signal, 2 * least)) / 2)


def fit_convolution(ordered: Floats) -> tuple[float, float, float]:
    """The noise's mean and standard deviation and the signal's rate, from sorted intensities."""
    mean = density_mode(ordered[: np.searchsorted(ordered, density_mode(ordered))])
    below = ordered[: np.searchsorted(ordered, mean)] - mean
    signal_mode = density_mode(ordered[np.searchsorted(ordered, mean, "right") :] - mean)
    if len(below) < 2 or not signal_mode > 0:
        raise InputError("its intensities are too few or too uniform to tell background from signal")
    return mean, math.sqrt(2 * float(below @ below) / (len(below) - 1)), 1 / signal_mode


def density_mode(ordered: Floats) -> float:
    """The peak of a binned Epanechnikov density, on the grid that RMA uses. NaN if the values do not vary."""
    from wherefrom.arrays.rma_kernels import linear_bins

    if len(ordered) < 2 or ordered[0] == ordered[-1]:
        return math.nan
    deviation = float(ordered.std(ddof=1))
    spread = min(deviation, (_quantile(ordered, 0.75) - _quantile(ordered, 0.25)) / 1.34) or deviation
    bandwidth = 0.9 * spread * len(ordered) ** -0.2
    low, high = ordered[0] - 7 * bandwidth, ordered[-1] + 7 * bandwidth
    step, reach = 2 * (high - low) / (2 * DENSITY_POINTS - 1), bandwidth * math.sqrt(5)
    lags = np.arange(-int(reach / step), int(reach / step) + 1) * step
    density = np.convolve(linear_bins(ordered, low, high, DENSITY_POINTS), 1 - (lags / reach) ** 2, "same")
    points = np.linspace(low + 4 * bandwidth, high - 4 * bandwidth, DENSITY_POINTS)
    return float(points[np.interp(points, np.linspace(low, high, DENSITY_POINTS), density).argmax()])


def _quantile(ordered: Floats, share: float) -> float:
    whole, fraction = divmod(share * (len(ordered) - 1), 1)
    return float(ordered[int(whole)] + fraction * (ordered[int(whole) + 1] - ordered[int(whole)]))
