"""Affinity of a probe for its perfect target and for a site with mismatches or a gap.

A probe is a word. A site is a word of the same length, aligned to it and written as its perfect probe would be.
`gap` is the probe base at which the duplex bulges, or NO_GAP. `extra` is the code of a target base looped out just
before it, or UNPAIRED if that probe base is the one looped out; the site then repeats it.
"""

import math
from typing import Any

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Codes, Words
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.thermodynamics import STACKS
from wherefrom.probes.weights import (
    DOUBLE_VARIANTS,
    FRAME,
    GAP_VARIANTS,
    KINDS,
    LONGEST,
    PROBE_BULGE,
    REGIONS,
    STARTS,
    TARGET_BULGE,
    UNITS,
    UNPAIRED,
    VARIANTS,
    WINDOWS,
    Weights,
)

ADDITIVE, INTERCEPT, PER_BASE = STARTS["additive"], STARTS["intercept"], STARTS["per_base"]
HAIRPIN, PENTAMERS, UNIT_DIMERS = STARTS["hairpin"], STARTS["pentamers"], STARTS["unit_dimers"]
UNIT_HAIRPIN, UNIT_BIAS, UNIT_OUTPUT = STARTS["unit_hairpin"], STARTS["unit_bias"], STARTS["unit_output"]
EXPOSURE, COMPOSITION, EDITS = STARTS["exposure"], STARTS["composition"], STARTS["edits"]
INTERACTIONS, VARIANT_CELLS = STARTS["interactions"], STARTS["variants"]

LOW_BITS = 0x5555555555555555
# An additive model can sum to less than nothing.
LEAST_SHARE = 0.01
# STRETCH[n, i] is where item i of n lies in the frame.
_items = np.arange(LONGEST + 1)
_fractions = np.minimum(_items / np.maximum(_items[:, None] - 1, 1), 1)
BASE_STRETCH, DIMER_STRETCH, WINDOW_STRETCH = (
    np.floor(_fractions * (size - 1) + 0.5).astype(np.uint8) for size in (FRAME, FRAME - 1, WINDOWS)
)

# Hairpins, as Boltzmann factors. The costs (kcal/mol) are those that best explain perfect-match intensities on arrays.
FOLDING_TEMPERATURE = 1.2
MOST_FOLDED = 6.0
_stacks = np.exp(-STACKS["DNA"].ravel() / FOLDING_TEMPERATURE)
# By the sum of two codes: A·C is a wobble pair in the target, G·T in the probe.
_breaks = np.exp(-np.array([1.3, 0.1, 1.3, 0, 1.3, 0.6, 1.3]) / FOLDING_TEMPERATURE)
_loops = np.exp(-(4.05 + 1.35 * np.log(np.maximum(_items, 3) / 4) + 0.7 * (_items == 3)) / FOLDING_TEMPERATURE)
_off_centre = np.exp(-0.064 * _items / FOLDING_TEMPERATURE)
STEM_STACKS, STEM_BREAKS, STEM_LOOPS, STEM_OFF_CENTRE = (
    factors.astype(np.float32) for factors in (_stacks, _breaks, _loops, _off_centre)
)


@kernel
def _count_bits(word: int) -> int:
    bits = np.uint64(word)
    bits -= (bits >> np.uint64(1)) & np.uint64(LOW_BITS)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@kernel
def _bases(word: int, length: int, start: int, count: int) -> int:
    return (word >> 2 * (length - start - count)) & ((1 << 2 * count) - 1)


@kernel
def _differing(first: int, second: int) -> int:
    """The low bit of each base at which two words differ."""
    return ((first ^ second) | (first ^ second) >> 1) & LOW_BITS


@kernel
def _reversed_bases(word: int, length: int) -> int:
    """Base i of the probe in bits 2i and 2i + 1."""
    for width, mask in ((2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F), (8, 0x00FF00FF00FF00FF)):
        word = (word >> width) & mask | (word & mask) << width
    word = (word >> 16) & 0x0000FFFF0000FFFF | (word & 0x0000FFFF0000FFFF) << 16
    return ((word >> 32) & 0xFFFFFFFF | word << 32) >> 2 * (LONGEST - length)


@kernel(fastmath=True)
def _best_stem(forward: int, axis: int, outermost: int, innermost: int) -> Any:
    """The best stem of pairs (i, axis - i), grown outwards from its loop."""
    best = stem = np.float32(0)
    paired = False
    for left in range(innermost, outermost - 1, -1):
        dimer = (forward >> 2 * left) & 15
        total = (dimer & 3) + ((forward >> 2 * (axis - left)) & 3)
        stacked = STEM_STACKS[(dimer & 3) * 4 + (dimer >> 2)] if paired else np.float32(1)
        paired = total == 3
        stem = max(stem * stacked, STEM_LOOPS[axis - 2 * left - 1]) if paired else stem * STEM_BREAKS[total]
        best = max(best, stem)
    return best


@kernel(fastmath=True)
def hairpin(probe: int, length: int) -> float:
    """The free energy that folding on itself takes from a probe or its target, over stems with three pairs in a row."""
    forward = _reversed_bases(probe, length)
    folded = np.float32(1)
    for axis in range(8, 2 * length - 9):
        outermost, innermost = max(0, axis - length + 1), (axis - 4) >> 1
        shift = 2 * (length - 1 - axis)
        partners = ~probe >> shift if shift >= 0 else ~probe << -shift
        pairs = ~_differing(forward, partners) & LOW_BITS & ((4 << 2 * innermost) - (1 << 2 * outermost))
        if pairs & pairs >> 2 & pairs >> 4:
            folded += _best_stem(forward, axis, outermost, innermost) * STEM_OFF_CENTRE[abs(shift) >> 1]
    return min(FOLDING_TEMPERATURE * math.log(folded), MOST_FOLDED)


@kernel
def _pentamer_cell(probe: int, length: int, start: int) -> int:
    return int(WINDOW_STRETCH[length - 4, start] * 1024 + _bases(probe, length, start, 5))


@kernel
def _dimer_cell(probe: int, length: int, start: int) -> int:
    return int(DIMER_STRETCH[length - 1, start] * 16 + _bases(probe, length, start, 2))


@kernel(fastmath=True)
def _unit_terms(weights: Weights, probe: int, length: int, folding: float) -> float:
    # Eight scalars, so that the sums stay in one vector register and nothing is allocated.
    a = b = c = d = e = f = g = h = np.float32(0)
    for start in range(length - 1):
        row = UNIT_DIMERS + UNITS * _dimer_cell(probe, length, start)
        a, b, c, d = a + weights[row], b + weights[row + 1], c + weights[row + 2], d + weights[row + 3]
        e, f, g, h = e + weights[row + 4], f + weights[row + 5], g + weights[row + 6], h + weights[row + 7]
    stretch, total = np.float32((FRAME - 1) / (length - 1)), np.float32(0)
    for unit, summed in enumerate((a, b, c, d, e, f, g, h)):
        drive = summed * stretch + weights[UNIT_HAIRPIN + unit] * np.float32(folding) + weights[UNIT_BIAS + unit]
        total += weights[UNIT_OUTPUT + unit] * drive / np.sqrt(np.float32(1) + drive * drive)
    return float(total)


@kernel(fastmath=True)
def perfect_affinity(weights: Weights, probe: Any, length: int) -> float:
    word: Any = np.int64(probe)
    summed = np.float32(0)
    for start in range(length - 4):
        summed += weights[PENTAMERS + _pentamer_cell(word, length, start)]
    score = weights[INTERCEPT] + summed * WINDOWS / (length - 4)
    longer = weights[PER_BASE] * (length - FRAME)
    if weights[ADDITIVE]:
        return float(max(score, LEAST_SHARE * weights[INTERCEPT]) * math.exp(longer))
    folding = hairpin(word, length)
    score += folding * (weights[HAIRPIN] + folding * weights[HAIRPIN + 1]) + _unit_terms(weights, word, length, folding)
    return math.exp(score + longer)


@kernel
def _leftmost_gap(probe: int, site: int, length: int, gap: int, extra: int) -> int:
    """Slide a gap along its run of equal bases, so that every way of writing a duplex scores the same."""
    while gap > 0:
        looped = _bases(probe, length, gap, 1) if extra == UNPAIRED else extra
        if _bases(probe, length, gap - 1, 1) != looped or _bases(site, length, gap - 1, 1) != looped:
            break
        gap -= 1
    return gap


@kernel
def _edit_bits(probe: int, site: int, length: int, gap: int) -> int:
    """Two bits a base: the low one for a mismatch, the high one for the gap."""
    return _differing(probe, site) | (2 << 2 * (length - 1 - gap) if gap >= 0 else 0)


@kernel
def _last_edit(bits: int, probe: int, site: int, length: int, extra: int) -> tuple[int, int]:
    """The position of the most 3' edit in `bits`, and its cell of the `edits` table."""
    bit = _count_bits((bits & -bits) - 1)
    position = length - 1 - (bit >> 1)
    kind = _bases(site, length, position, 1)
    if bit & 1:
        kind = PROBE_BULGE if extra == UNPAIRED else TARGET_BULGE + extra
    before = _bases(probe, length, position - 1, 1) if position else 0
    after = _bases(probe, length, position + 1, 1) if position < length - 1 else 0
    context = before * 16 + _bases(probe, length, position, 1) * 4 + after
    return position, EDITS + (BASE_STRETCH[length, position] * 64 + context) * KINDS + kind


@kernel
def _interaction_cell(length: int, position: int, following: int) -> int:
    return int(INTERACTIONS + BASE_STRETCH[length, position] * LONGEST + following - position)


@kernel
def _variant_cells(probe: int, site: int, length: int, gap: int, extra: int, start: int) -> tuple[int, int]:
    """The cells of a pentamer's mismatched and gapped variants, or -1."""
    pentamer = _bases(probe, length, start, 5)
    region = WINDOW_STRETCH[length - 4, start] * REGIONS // WINDOWS
    row = VARIANT_CELLS + (region * 1024 + pentamer) * VARIANTS
    gapped = row + GAP_VARIANTS + 5 * (extra == UNPAIRED) + gap - start if start <= gap < start + 5 else -1
    changes = pentamer ^ _bases(site, length, start, 5)
    bits = _differing(changes, 0)
    if not 0 < _count_bits(bits) <= 2:
        return -1, gapped
    low = _count_bits((bits & -bits) - 1) >> 1
    change = ((changes >> 2 * low) & 3) - 1
    bits &= bits - 1
    if not bits:
        return row + 3 * low + change, gapped
    high = _count_bits(bits - 1) >> 1
    return row + DOUBLE_VARIANTS + 9 * (high * (high - 1) // 2 + low) + 3 * change + (changes >> 2 * high) - 1, gapped


@kernel
def _base_excess(probe: int, length: int, base: int) -> float:
    others = _count_bits(_differing(probe, base * LOW_BITS) & (LOW_BITS >> 2 * (LONGEST - length)))
    return 0.75 - others / length


@kernel
def site_affinity(weights: Weights, perfect: float, probe: Any, site: Any, length: int, gap: int, extra: int) -> float:
    """`perfect` is the probe's `perfect_affinity`, which no site exceeds."""
    word: Any = np.int64(probe)
    other: Any = np.int64(site)
    gap = _leftmost_gap(word, other, length, gap, extra)
    bits = _edit_bits(word, other, length, gap)
    change, exposure, following = 0.0, 0.0, -1
    while bits:
        position, cell = _last_edit(bits, word, other, length, extra)
        change += weights[cell]
        exposure += weights[EXPOSURE + BASE_STRETCH[length, position]]
        if following >= 0:
            change += weights[_interaction_cell(length, position, following)]
        following = position
        bits &= bits - 1
    if weights[ADDITIVE]:
        for start in range(length - 4):
            for cell in _variant_cells(word, other, length, gap, extra, start):
                change += weights[cell] if cell >= 0 else 0.0
        return max(perfect + min(change, 0.0) * math.exp(weights[PER_BASE] * (length - FRAME)), LEAST_SHARE * perfect)
    for base in range(4):
        change += exposure * weights[COMPOSITION + base] * _base_excess(word, length, base)
    return perfect * math.exp(min(change, 0.0) * FRAME / length)


@kernel
def score_probes(weights: Weights, probes: Words, length: int) -> Floats:
    scores = np.empty(len(probes), np.float32)
    for row in range(len(probes)):
        scores[row] = perfect_affinity(weights, probes[row], length)
    return scores


@kernel
def score_tiles(weights: Weights, codes: Codes, length: int) -> Floats:
    scores = np.zeros(max(len(codes) - length + 1, 0), np.float32)
    word, known = np.uint64(0), 0
    mask = np.uint64(0xFFFFFFFFFFFFFFFF) >> np.uint64(2 * (LONGEST - length))
    for end in range(len(codes)):
        word = (word << np.uint64(2) | np.uint64(codes[end] & 3)) & mask
        known = known + 1 if codes[end] < 4 else 0
        if known >= length:
            scores[end - length + 1] = perfect_affinity(weights, word, length)
    return scores


@kernel
def score_sites(
    weights: Weights, probes: Words, sites: Words, lengths: Integers, gaps: Integers, extras: Integers
) -> Floats:
    scores = np.empty(len(probes), np.float32)
    perfect = 0.0
    for row in range(len(probes)):
        if row == 0 or probes[row] != probes[row - 1] or lengths[row] != lengths[row - 1]:
            perfect = perfect_affinity(weights, probes[row], lengths[row])
        scores[row] = site_affinity(weights, perfect, probes[row], sites[row], lengths[row], gaps[row], extras[row])
    return scores


@kernel
def probe_features(probes: Integers, lengths: Integers) -> tuple[Integers, Integers, Floats, Floats]:
    """For training: each probe's pentamer and dimer cells (padded with -1), hairpin energy and base composition."""
    pentamers = np.full((len(probes), LONGEST), -1, np.int32)
    dimers = np.full((len(probes), LONGEST), -1, np.int32)
    hairpins, excess = np.empty(len(probes)), np.empty((len(probes), 4))
    for row in range(len(probes)):
        probe, length = probes[row], lengths[row]
        for start in range(length - 4):
            pentamers[row, start] = _pentamer_cell(probe, length, start)
        for start in range(length - 1):
            dimers[row, start] = _dimer_cell(probe, length, start)
        for base in range(4):
            excess[row, base] = _base_excess(probe, length, base)
        hairpins[row] = hairpin(probe, length)
    return pentamers, dimers, hairpins, excess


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
