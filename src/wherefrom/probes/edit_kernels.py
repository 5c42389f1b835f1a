"""What mismatches and a gap leave of a probe's affinity. The arguments are the columns of `Duplexes`."""

import math

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.search.bit_kernels import popcount
from wherefrom.probes.weights import (
    BASE_STRETCH,
    DOUBLE_VARIANTS,
    FRAME,
    GAP_VARIANTS,
    KINDS,
    LEAST_COST,
    LEAST_SHARE,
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

ADDITIVE, PER_BASE, EXPOSURE = STARTS["additive"], STARTS["per_base"], STARTS["exposure"]
EDITS, INTERACTIONS, VARIANT_CELLS = STARTS["edits"], STARTS["interactions"], STARTS["variants"]
LOW_BITS = 0x5555555555555555


@subroutine
def _lowest_bit(bits: int) -> int:
    return int(popcount(np.uint64((bits & -bits) - 1)))


@subroutine
def _bases(word: int, length: int, start: int, count: int) -> int:
    return (word >> 2 * (length - start - count)) & ((1 << 2 * count) - 1)


@subroutine
def _differing(first: int, second: int) -> int:
    """The low bit of each base at which two words differ."""
    return ((first ^ second) | (first ^ second) >> 1) & LOW_BITS


@subroutine
def _leftmost_gap(probe: int, site: int, length: int, gap: int, extra: int) -> int:
    """Slide a gap along its run of equal bases, so that every way of writing a duplex scores the same."""
    while gap > 0:
        looped = _bases(probe, length, gap, 1) if extra == UNPAIRED else extra
        if _bases(probe, length, gap - 1, 1) != looped or _bases(site, length, gap - 1, 1) != looped:
            break
        gap -= 1
    return gap


@subroutine
def _edit_bits(probe: int, site: int, length: int, gap: int) -> int:
    """Two bits a base: the low one for a mismatch, the high one for the gap."""
    return _differing(probe, site) | (2 << 2 * (length - 1 - gap) if gap >= 0 else 0)


@subroutine
def _last_edit(bits: int, probe: int, site: int, length: int, extra: int) -> tuple[int, int]:
    """The position of the most 3' edit in `bits`, and its cell of the `edits` table."""
    bit = _lowest_bit(bits)
    position = length - 1 - (bit >> 1)
    kind = _bases(site, length, position, 1)
    if bit & 1:
        kind = PROBE_BULGE if extra == UNPAIRED else TARGET_BULGE + extra
    before = _bases(probe, length, position - 1, 1) if position else 0
    after = _bases(probe, length, position + 1, 1) if position < length - 1 else 0
    context = before * 16 + _bases(probe, length, position, 1) * 4 + after
    return position, EDITS + (BASE_STRETCH[length, position] * 64 + context) * KINDS + kind


@subroutine
def _interaction_cell(length: int, position: int, following: int) -> int:
    return int(INTERACTIONS + BASE_STRETCH[length, position] * LONGEST + following - position)


@subroutine
def _variant_cells(probe: int, site: int, length: int, gap: int, extra: int, start: int) -> tuple[int, int]:
    """The cells of a pentamer's mismatched and gapped variants, or -1."""
    pentamer = _bases(probe, length, start, 5)
    region = WINDOW_STRETCH[length - 4, start] * REGIONS // WINDOWS
    row = VARIANT_CELLS + (region * 1024 + pentamer) * VARIANTS
    gapped = row + GAP_VARIANTS + 5 * (extra == UNPAIRED) + gap - start if start <= gap < start + 5 else -1
    changes = pentamer ^ _bases(site, length, start, 5)
    bits = _differing(changes, 0)
    if not 0 < popcount(np.uint64(bits)) <= 2:
        return -1, gapped
    low = _lowest_bit(bits) >> 1
    change = ((changes >> 2 * low) & 3) - 1
    bits &= bits - 1
    if not bits:
        return row + 3 * low + change, gapped
    high = _lowest_bit(bits) >> 1
    return row + DOUBLE_VARIANTS + 9 * (high * (high - 1) // 2 + low) + 3 * change + (changes >> 2 * high) - 1, gapped


@kernel
def score_sites(
    weights: Weights,
    perfect: Floats,
    tolerances: Floats,
    probes: Integers,
    sites: Integers,
    lengths: Integers,
    gaps: Integers,
    extras: Integers,
) -> Floats:
    """No site binds better than the probe's own target."""
    scores = np.empty(len(probes), np.float32)
    for row in range(len(probes)):
        probe, site, length, extra = probes[row], sites[row], lengths[row], extras[row]
        gap = _leftmost_gap(probe, site, length, gaps[row], extra)
        bits = _edit_bits(probe, site, length, gap)
        change, exposure, following = 0.0, 0.0, -1
        # Tolerance was measured on one edit. Carried past two, it would let some probes bind anything.
        tolerance = tolerances[row] * 2 / max(popcount(np.uint64(bits)), 2)
        while bits:
            position, cell = _last_edit(bits, probe, site, length, extra)
            change += weights[cell]
            exposure += weights[EXPOSURE + BASE_STRETCH[length, position]]
            if following >= 0:
                change += weights[_interaction_cell(length, position, following)]
            following = position
            bits &= bits - 1
        if not weights[ADDITIVE]:
            scores[row] = perfect[row] * math.exp(
                min(change + tolerance * exposure, -LEAST_COST * exposure) * FRAME / length
            )
            continue
        for start in range(length - 4):
            for cell in _variant_cells(probe, site, length, gap, extra, start):
                change += weights[cell] if cell >= 0 else 0.0
        loss = min(change, 0.0) * math.exp(weights[PER_BASE] * (length - FRAME))
        scores[row] = max(perfect[row] + loss, LEAST_SHARE * perfect[row])
    return scores


@kernel
def edit_features(probes: Integers, sites: Integers, lengths: Integers, gaps: Integers, extras: Integers) -> Integers:
    """For training: the cells of the flat weights that each duplex's edits add up, padded with -1."""
    cells = np.full((len(probes), 3 * LONGEST + 5), -1, np.int32)
    for row in range(len(probes)):
        probe, site, length, extra = probes[row], sites[row], lengths[row], extras[row]
        gap = _leftmost_gap(probe, site, length, gaps[row], extra)
        bits = _edit_bits(probe, site, length, gap)
        used, following = 0, -1
        while bits:
            position, cells[row, used] = _last_edit(bits, probe, site, length, extra)
            used += 1
            if following >= 0:
                cells[row, used] = _interaction_cell(length, position, following)
                used += 1
            following = position
            bits &= bits - 1
        for start in range(length - 4):
            for cell in _variant_cells(probe, site, length, gap, extra, start):
                cells[row, used] = cell
                used += cell >= 0
    return cells
