"""Control probes: spiked ones, those that give a background, and detection above the antigenomic ones."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from itertools import chain

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers

# Each series in order of the amount spiked: into the hybridisation cocktail, and into the RNA before amplification.
SERIES = {"hybridisation": ("BioB", "BioC", "BioD", "Cre"), "amplification": ("Lys", "Phe", "Thr", "Dap")}
TRYPTOPHAN, CONTROL_PERCENTILE = "AFFX*trp*", 15.0
# Between the scores of two probes of an absent probeset. It is 0.1 on HG-U95A arrays, and designed probes overlap more.
CORRELATION = 0.2


def spiked_controls(layout: Layout) -> dict[str, list[Integers]]:
    """The cells of each spiked gene, by strand. A chip may carry both strands, of which the labelled one binds."""
    layout, controls = layout.parts or layout, {}
    vendor = [(index, name) for index, name in enumerate(layout.aliases) if name[:4].upper() == "AFFX"]
    for gene in chain(*SERIES.values()):
        if named := [(index, name) for index, name in vendor if re.search(rf"(?i)[-_]{gene}[nx]?(?![a-z])", name)]:
            strands = [[index for index, name in named if name.endswith("_st") == sense] for sense in (False, True)]
            controls[gene] = [layout.pm[layout.probes_of(members)] for members in strands if members]
    return controls


def control_background(layout: Layout, patterns: Sequence[str], percentile: float) -> Callable[[Floats], Floats]:
    """One level for a whole array: a percentile of the probesets with these names or wildcards, or of tryptophan's."""
    layout, chosen = layout.parts or layout, set()
    names = [(index, name.lower()) for names in (layout.probesets, layout.aliases) for index, name in enumerate(names)]
    for pattern in patterns or [TRYPTOPHAN]:
        found = {index for index, name in names if name == pattern.lower() or fnmatchcase(name, pattern.lower())}
        if not found and patterns:
            raise InputError(f"The layout has no probeset named {pattern} to take the background from.")
        chosen |= found
    if not chosen:
        raise InputError(
            "The layout has no tryptophan probesets (AFFX-TrpnX) to take the background from. "
            "Name probesets that nothing in your samples binds with --controls, or use the method rma."
        )
    controls, probesets = layout.pm[layout.probes_of(chosen)], [layout.aliases[index] for index in sorted(chosen)]
    note(f"The background is percentile {percentile:g} of {counted(len(controls), 'probe')} in {listing(probesets)}.")
    return lambda cells: np.percentile(cells[controls], [percentile])


def gc_background(layout: Layout) -> Callable[[Floats], Floats]:
    """A level for each probe: the median of the antigenomic probes that match its GC count."""
    bins, nearest = _gc_matched(layout)
    return lambda cells: np.array([np.median(cells[members]) for members in bins])[nearest]


def _gc_matched(layout: Layout) -> tuple[list[Integers], Integers]:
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


class AboveBackground:
    """Ranks each probe among the antigenomic ones of its GC count, and joins a probeset's by Stouffer's method."""

    def __init__(self, layout: Layout, arrays: int) -> None:
        self._layout, (self._controls, nearest) = layout, _gc_matched(layout)
        self._members = [np.flatnonzero(nearest == number) for number in range(len(self._controls))]
        self.p_values = np.empty((len(layout.probesets), arrays), np.float32)

    def add(self, array: int, cells: Floats) -> None:
        from scipy.special import ndtr, ndtri

        intensities, scores, sizes = cells[self._layout.pm], np.empty(len(self._layout.pm)), self._layout.sizes
        for controls, members in zip(self._controls, self._members, strict=True):
            null, own = np.sort(cells[controls]), intensities[members]
            by_double_rank = ndtri(np.arange(1, 2 * len(null) + 2) / (2 * len(null) + 2))
            scores[members] = by_double_rank[null.searchsorted(own) + null.searchsorted(own, "right")]
        totals = np.bincount(np.repeat(np.arange(len(sizes)), sizes), scores, len(sizes))
        self.p_values[:, array] = ndtr(-totals / np.sqrt(sizes * (1 + (sizes - 1) * CORRELATION)))
