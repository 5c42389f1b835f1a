"""What mismatches and a gap leave of a probe's affinity. The arguments are the columns of `Duplexes`."""

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.model.weights import (
    BASE_STRETCH,
    DOUBLE_VARIANTS,
    GAP_VARIANTS,
    KINDS,
    LONGEST,
    PROBE_BULGE,
    REGIONS,
    STARTS,
    TARGET_BULGE,
    UNPAIRED,
    VARIANTS,
    WINDOW_STRETCH,
    WINDOWS,
    Weights,
)
from wherefrom.probes.search.bit_kernels import popcount

EXPOSURE, EDITS, INTERACTIONS, VARIANT_CELLS = (
    STARTS[name] for name in ("exposure", "edits", "interactions", "variants")
)
CELLS_PER_EDIT = 7  # its own, an interaction, and a variant of each pentamer over it
LOW_BITS = 0x5555555555555555


@subroutine
def _edits(probe: int, site: int, length: int, gap: int, extra: int) -> tuple[int, int]:
    """Two bits a base, the low one for a mismatch and the high one for the gap; and the gap's position.

    A gap slides to the 5' end of its run of equal bases, so that every way of writing a duplex scores the same.
    """
    bits = ((probe ^ site) | (probe ^ site) >> 1) & LOW_BITS
    if gap < 0:
        return bits, gap
    shift = 2 * (length - gap)  # to the base before the gap
    looped = probe >> shift - 2 & 3 if extra == UNPAIRED else extra
    while gap > 0 and probe >> shift & 3 == looped and site >> shift & 3 == looped:
        gap, shift = gap - 1, shift + 2
    return bits | 2 << shift - 2, gap


@subroutine
def _last_edit(bits: int, probe: int, site: int, length: int, extra: int, following: int) -> tuple[int, int, int]:
    """The most 3' edit in `bits`: its position, its cell, and that of its interaction with the `following` one."""
    bit = popcount(np.uint64((bits & -bits) - 1))
    position, shift = length - 1 - (bit >> 1), bit & ~1
    kind = site >> shift & 3
    if bit & 1:
        kind = PROBE_BULGE if extra == UNPAIRED else TARGET_BULGE + extra
    # A neighbour beyond either end reads as 0.
    context = probe >> shift - 2 & 63 if shift else probe << 2 & 63
    if not position:
        context &= 15
    place = BASE_STRETCH[length, position]
    return (
        position,
        EDITS + (place * 64 + context) * KINDS + kind,
        INTERACTIONS + place * LONGEST + following - position,
    )


@subroutine
def _variant_cells(probe: int, site: int, length: int, gap: int, extra: int, start: int) -> tuple[int, int]:
    """The cells of a pentamer's mismatched and gapped variants, or -1."""
    shift = 2 * (length - start - 5)
    pentamer = probe >> shift & 1023
    region = WINDOW_STRETCH[length - 4, start] * REGIONS // WINDOWS
    row = VARIANT_CELLS + (region * 1024 + pentamer) * VARIANTS
    gapped = row + GAP_VARIANTS + 5 * (extra == UNPAIRED) + gap - start if start <= gap < start + 5 else -1
    changes = pentamer ^ (site >> shift & 1023)
    bits = (changes | changes >> 1) & LOW_BITS
    if not 0 < popcount(np.uint64(bits)) <= 2:
        return -1, gapped
    low = popcount(np.uint64((bits & -bits) - 1)) >> 1
    change = ((changes >> 2 * low) & 3) - 1
    bits &= bits - 1
    if not bits:
        return row + 3 * low + change, gapped
    high = popcount(np.uint64(bits - 1)) >> 1
    return row + DOUBLE_VARIANTS + 9 * (high * (high - 1) // 2 + low) + 3 * change + (changes >> 2 * high) - 1, gapped


@kernel
def sum_edits(
    probes: Integers,
    sites: Integers,
    lengths: Integers,
    gaps: Integers,
    extras: Integers,
    weights: Weights,
    sums: Floats,
) -> None:
    """Fill four rows: the sum of a duplex's edits and interactions, their exposure, their number, a gap's exposure."""
    for row in range(len(probes)):
        probe, site, length, extra = probes[row], sites[row], lengths[row], extras[row]
        bits, gap = _edits(probe, site, length, gaps[row], extra)
        sums[3, row] = weights[EXPOSURE + BASE_STRETCH[length, gap]] if gap >= 0 else 0
        sums[2, row] = popcount(np.uint64(bits))
        change, exposure, position = 0.0, 0.0, length
        while bits:
            is_pair = position < length
            position, cell, interaction = _last_edit(bits, probe, site, length, extra, position)
            change += weights[cell]
            exposure += weights[EXPOSURE + BASE_STRETCH[length, position]]
            if is_pair:
                change += weights[interaction]
            bits &= bits - 1
        sums[0, row], sums[1, row] = change, exposure


@kernel
def add_variants(
    probes: Integers,
    sites: Integers,
    lengths: Integers,
    gaps: Integers,
    extras: Integers,
    weights: Weights,
    sums: Floats,
) -> None:
    """For the published form: add the effects of each duplex's mismatched and gapped pentamers."""
    for row in range(len(probes)):
        probe, site, length, extra = probes[row], sites[row], lengths[row], extras[row]
        _, gap = _edits(probe, site, length, gaps[row], extra)
        for start in range(length - 4):
            for cell in _variant_cells(probe, site, length, gap, extra, start):
                if cell >= 0:
                    sums[row] += weights[cell]


@kernel
def list_cells(
    probes: Integers, sites: Integers, lengths: Integers, gaps: Integers, extras: Integers, cells: Integers
) -> None:
    """For training: write the cells of the flat weights that each duplex's edits add up over a longer row of -1."""
    for row in range(len(probes)):
        probe, site, length, extra = probes[row], sites[row], lengths[row], extras[row]
        bits, gap = _edits(probe, site, length, gaps[row], extra)
        used, position = 0, length
        while bits:
            is_pair = position < length
            position, cells[row, used], interaction = _last_edit(bits, probe, site, length, extra, position)
            cells[row, used + 1] = interaction if is_pair else -1
            used += 1 + is_pair
            bits &= bits - 1
        for start in range(length - 4):
            for cell in _variant_cells(probe, site, length, gap, extra, start):
                cells[row, used] = cell
                used += cell >= 0
