"""MAS5 signals and detection calls, with the constants of Affymetrix's Statistical Algorithms Description Document."""

import math

import numpy as np
import pandas as pd

from wherefrom.arrays.probesets import medians, stacks
from wherefrom.core.chips import NO_CELL, Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers

ZONES_PER_SIDE, LOWEST_SHARE, SMOOTHING = 4, 0.02, 100.0
NOISE_SHARE, LEAST_INTENSITY = 0.5, 0.5
BIWEIGHT_REACH, BIWEIGHT_EPSILON = 5.0, 1e-4
CONTRAST_TAU, SCALE_TAU, LEAST_SIGNAL = 0.03, 10.0, 2.0**-20
TRIMMED_SHARE, TARGET = 0.02, 500.0
DETECTION_TAU, SATURATION = 0.015, 46000.0
PRESENT_BELOW, MARGINAL_BELOW = 0.04, 0.06
_BLOCK_PROBES = 1 << 15
_MIRRORS = [np.s_[::down, ::across] for down in (1, -1) for across in (1, -1)]


class Mas5:
    """Treats each array on its own, with the probes of the layout that have a mismatch partner."""

    def __init__(self, layout: Layout, arrays: int, target: float) -> None:
        paired = layout.mm != NO_CELL
        if paired.mean() < 0.5:
            raise InputError(
                f"MAS5 needs a mismatch partner for each probe, and {1 - paired.mean():.0%} of this chip's probes have "
                "none. Use the method rma."
            )
        if not paired.all():
            note(f"Left out {counted(int((~paired).sum()), 'probe')} without the mismatch partner that MAS5 needs.")
            layout = layout.only(paired)
        self.layout, self._zones, self._target = layout, Zones(layout), target
        self._stacks = [(rows, layout.pm[probes], layout.mm[probes]) for rows, probes in stacks(layout, _BLOCK_PROBES)]
        self._signals, self.scale_factors = np.empty((arrays, len(layout.probesets))), np.empty(arrays)
        self.p_values = np.empty(self._signals.shape, np.float32).T

    def add(self, array: int, cells: Floats) -> None:
        corrected, signal = self._zones.subtract(cells), self._signals[array]
        for probesets, pm, mm in self._stacks:
            signal[probesets] = signals(corrected.take(pm), corrected.take(mm))
            self.p_values[probesets, array] = detection_p_values(cells.take(pm), cells.take(mm))
        trimmed = math.floor(TRIMMED_SHARE * len(signal))
        self.scale_factors[array] = self._target / np.sort(signal)[trimmed : len(signal) - trimmed].mean()
        signal *= self.scale_factors[array]

    def expression(self) -> Floats:
        return self._signals.T


class Zones:
    """A chip's background: that of each zone, blended by nearness."""

    def __init__(self, layout: Layout) -> None:
        self._shape = rows, columns = layout.rows, layout.columns
        used = np.zeros(rows * columns, bool)
        used[layout.pm] = used[layout.mm] = True
        down, across = (((np.arange(side) + 1) * ZONES_PER_SIDE - 1) // side for side in self._shape)
        zones = np.where(used, np.add.outer(ZONES_PER_SIDE * down, across).ravel(), -1)
        members = [np.flatnonzero(zones == zone) for zone in range(ZONES_PER_SIDE**2)]
        # A custom layout may leave part of the chip unused.
        self._members = {number: cells for number, cells in enumerate(members) if len(cells) >= 2}
        if not self._members:
            raise InputError("The layout has too few probes for MAS5 to estimate a background.")
        # The zones lie symmetrically, so the distances in one quarter of the chip serve for the other three.
        distances = (_squared_distances(rows) + SMOOTHING)[:, None, :, None] + _squared_distances(columns)[:, None]
        self._nearness = np.reciprocal(distances, out=distances)
        self._total = self._blend(np.array([len(cells) >= 2 for cells in members], float))

    def subtract(self, cells: Floats) -> Floats:
        """The cells less their background, kept above its noise."""
        levels, noise = np.zeros((2, ZONES_PER_SIDE**2))
        for zone, members in self._members.items():
            count = max(2, int(LOWEST_SHARE * len(members)))
            lowest = np.partition(cells.take(members), count - 1)[:count]
            levels[zone], noise[zone] = lowest.mean(), lowest.std(ddof=1)
        above = np.maximum(cells, LEAST_INTENSITY) - self._blend(levels) / self._total
        return np.asarray(np.maximum(above, (self._blend(NOISE_SHARE * noise) / self._total).clip(min=LEAST_SIGNAL)))

    def _blend(self, by_zone: Floats) -> Floats:
        grid, image = by_zone.reshape(ZONES_PER_SIDE, ZONES_PER_SIDE), np.empty(self._shape)
        quarters = np.tensordot([grid[mirror] for mirror in _MIRRORS], self._nearness)
        for mirror, quarter in zip(_MIRRORS, quarters, strict=True):
            image[mirror][: quarter.shape[0], : quarter.shape[1]] = quarter
        return image.ravel()


def _squared_distances(length: int) -> Floats:
    """From the middle of each strip of zones to each coordinate in the first half of a side."""
    middles = (np.arange(ZONES_PER_SIDE) + 0.5) / ZONES_PER_SIDE * length - 0.5
    return np.asarray((np.arange(math.ceil(length / 2)) - middles[:, None]) ** 2)


def signals(pm: Floats, mm: Floats) -> Floats:
    """From probesets × pairs: the robust mean of PM less an ideal mismatch, which is never above the PM."""
    contrast = _biweight(np.log2(pm / mm))
    low = contrast <= CONTRAST_TAU
    contrast[low] = CONTRAST_TAU / (1 + (CONTRAST_TAU - contrast[low]) / SCALE_TAU)
    ideal = np.where(mm < pm, mm, pm * np.exp2(-contrast)[:, None])
    return np.exp2(_biweight(np.log2(np.maximum(pm - ideal, LEAST_SIGNAL))))


def _biweight(values: Floats) -> Floats:
    distances = np.abs(values - medians(values))
    distances /= BIWEIGHT_REACH * medians(distances) + BIWEIGHT_EPSILON
    weights = np.maximum(1 - distances**2, 0) ** 2
    return np.asarray(np.vecdot(weights, values) / np.einsum("ij->i", weights))


def detection_p_values(pm: Floats, mm: Floats) -> Floats:
    """A one-sided signed-rank test that each probeset's discrimination scores exceed a small threshold."""
    with np.errstate(invalid="ignore"):
        scores = (pm - mm) / (pm + mm) - DETECTION_TAU
    saturated = mm > SATURATION
    scores[np.isnan(scores) | (saturated & ~saturated.all(axis=1, keepdims=True))] = 0
    count = np.count_nonzero(scores, axis=1)
    positive_ranks, ties = _signed_ranks(scores, count)
    variance = count * (count + 1) * (2 * count + 1) / 24 - ties / 48
    z = (positive_ranks - count * (count + 1) / 4) / np.sqrt(np.where(count, 2 * variance, 1))
    return np.where(count, np.fromiter(map(math.erfc, z.tolist()), float) / 2, 1.0)


def _signed_ranks(scores: Floats, count: Integers) -> tuple[Floats, Floats]:
    """Among each row's `count` scores that are not zero: the sum of the positive ones' ranks, and the term for ties."""
    # Read as integers, floats sort by size. The sign moves from the first bit to the last.
    keys = np.sort(scores.view(np.uint64) << 1 | (scores > 0))
    positive, sizes = keys & 1, keys >> 1
    ranks = np.arange(1.0, scores.shape[1] + 1) - (scores.shape[1] - count)[:, None]
    ties = np.zeros(len(scores))
    rows = np.unique(np.flatnonzero(sizes[:, 1:] == sizes[:, :-1]) // max(scores.shape[1] - 1, 1))
    opens = np.ones(sizes[rows].shape, bool)
    opens[:, 1:] = sizes[rows, 1:] != sizes[rows, :-1]
    tied = np.diff(np.flatnonzero(opens), append=opens.size)
    first, tied = (np.repeat(by_run, tied).reshape(opens.shape) for by_run in (ranks[rows][opens], tied))
    ranks[rows] = first + (tied - 1) / 2
    # Bioconductor corrects for one tie fewer than the textbook does, and not at the top rank.
    ties[rows] = np.sum((tied - 1) * (tied - 2), axis=1, where=(first > 0) & (first + tied <= count[rows, None]))
    return np.vecdot(ranks, positive), ties


def detection_calls(p_values: pd.DataFrame) -> pd.DataFrame:
    """Categories take a byte a call, where strings would take more than the signals do."""
    codes = (p_values >= PRESENT_BELOW).astype(np.int8) + (p_values >= MARGINAL_BELOW)
    return codes.apply(pd.Categorical.from_codes, categories=["P", "M", "A"])
