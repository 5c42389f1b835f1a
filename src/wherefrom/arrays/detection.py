"""Detection above background, for chips that have antigenomic probes in place of mismatch partners."""

import numpy as np

from wherefrom.arrays.background import gc_matched
from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats

# Between the scores of two probes of an absent probeset. It is 0.1 on HG-U95A arrays, and designed probes overlap more.
CORRELATION = 0.2


class AboveBackground:
    """Ranks each probe among the antigenomic ones of its GC count, and joins a probeset's by Stouffer's method."""

    def __init__(self, layout: Layout, arrays: int) -> None:
        self._layout, (self._controls, nearest) = layout, gc_matched(layout)
        self._members = [np.flatnonzero(nearest == number) for number in range(len(self._controls))]
        self.p_values = np.empty((len(layout.probesets), arrays), np.float32)

    def prepare(self, cells: Floats) -> Floats:
        from scipy.special import ndtr, ndtri

        intensities, scores, sizes = cells[self._layout.pm], np.empty(len(self._layout.pm)), self._layout.sizes
        for controls, members in zip(self._controls, self._members, strict=True):
            null, own = np.sort(cells[controls]), intensities[members]
            by_double_rank = ndtri(np.arange(1, 2 * len(null) + 2) / (2 * len(null) + 2))
            scores[members] = by_double_rank[null.searchsorted(own) + null.searchsorted(own, "right")]
        totals = np.bincount(np.repeat(np.arange(len(sizes)), sizes), scores, len(sizes))
        return np.asarray(ndtr(-totals / np.sqrt(sizes * (1 + (sizes - 1) * CORRELATION))))

    def add(self, array: int, prepared: Floats) -> None:
        self.p_values[:, array] = prepared
