"""What mismatches and a gap leave of a probe's affinity."""

from itertools import product

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.model import weights as tables
from wherefrom.probes.model.weights import BASE_STRETCH, STARTS, UNPAIRED, WINDOW_STRETCH, Weights
from wherefrom.probes.search.bit_kernels import popcount

EXPOSURE, EDITS, INTERACTIONS, VARIANTS = (STARTS[name] for name in ("exposure", "edits", "interactions", "variants"))
CELLS_PER_EDIT = 7  # its own, an interaction, and a variant of each pentamer over it

# The number of the variant that a pentamer's changed bits make, or -1 unless they make one or two mismatches.
_changes = [[change << 2 * place for change in (1, 2, 3)] for place in range(5)]
_doubles = [a | b for high in range(5) for low in range(high) for a, b in product(_changes[low], _changes[high])]
MISMATCH_VARIANT = np.full(1024, -1)
MISMATCH_VARIANT[np.append(_changes, _doubles)] = np.arange(tables.GAP_VARIANTS)


@kernel
def sum_edits(columns: tuple[Integers, ...], weights: Weights, variants: bool, cells: Integers, sums: Floats) -> None:
    """List and add up the cells of `weights` that the edits of some `Duplexes.columns` use.

    `cells` has a row of -1 for each duplex, or one row for all if only the sums are wanted. The four rows of `sums`
    get the total of a duplex's cells, its edits' exposure, their number, and its gap's exposure.
    """
    probes, sites, lengths, gaps, extras = columns
    for row in range(len(probes)):
        probe, site, length, gap, extra = probes[row], sites[row], lengths[row], gaps[row], extras[row]
        # Two bits a base: the low one for a mismatch, and the high one for the gap.
        bits = ((probe ^ site) | (probe ^ site) >> 1) & 0x5555555555555555
        if gap >= 0:  # It slides to the 5' end of its run of equal bases, so that every way to write it scores alike.
            shift = 2 * (length - gap)  # to the base before the gap
            looped = probe >> shift - 2 & 3 if extra == UNPAIRED else extra
            while gap > 0 and probe >> shift & 3 == looped and site >> shift & 3 == looped:
                gap, shift = gap - 1, shift + 2
            bits |= 2 << shift - 2
        sums[2, row] = popcount(np.uint64(bits))
        sums[3, row] = weights[EXPOSURE + BASE_STRETCH[length, gap]] if gap >= 0 else 0
        line, used, exposure, following = min(row, len(cells) - 1), 0, 0.0, length
        while bits:  # from the 3' end
            bit = popcount(np.uint64((bits & -bits) - 1))
            position, shift = length - 1 - (bit >> 1), bit & ~1
            place, kind = BASE_STRETCH[length, position], site >> shift & 3
            if bit & 1:
                kind = tables.PROBE_BULGE if extra == UNPAIRED else tables.TARGET_BULGE + extra
            # A neighbour beyond either end reads as 0.
            context = (probe >> shift - 2 if shift else probe << 2) & (63 if position else 15)
            cells[line, used] = EDITS + (place * 64 + context) * tables.KINDS + kind
            cells[line, used + 1] = INTERACTIONS + place * tables.LONGEST + following - position
            used += 1 + (following < length)
            exposure += weights[EXPOSURE + place]
            bits, following = bits & bits - 1, position
        for start in range(length - 4 if variants else 0):
            shift = 2 * (length - start - 5)
            region = WINDOW_STRETCH[length - 4, start] * tables.REGIONS // tables.WINDOWS
            gapped = tables.GAP_VARIANTS + 5 * (extra == UNPAIRED) + gap - start if start <= gap < start + 5 else -1
            for variant in (MISMATCH_VARIANT[(probe ^ site) >> shift & 1023], gapped):
                cells[line, used] = VARIANTS + (region * 1024 + (probe >> shift & 1023)) * tables.VARIANTS + variant
                used += variant >= 0
        cells[line, used], total = -1, 0.0
        for index in range(used):
            total += weights[cells[line, index]]
        sums[0, row], sums[1, row] = total, exposure
