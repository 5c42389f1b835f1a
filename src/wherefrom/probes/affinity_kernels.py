"""Affinity of probes for their perfect targets. Probes go in blocks, so that each step runs across vector lanes."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Codes, Words
from wherefrom.core.types import Flags, Floats
from wherefrom.probes.thermodynamics import STACKS
from wherefrom.probes.weights import DIMER_STRETCH, FRAME, LONGEST, UNITS, WINDOW_STRETCH, WINDOWS

BLOCK = 128

# Folding, as Boltzmann factors. Its costs (kcal/mol) are those that best explain perfect matches on real arrays.
FOLDING_TEMPERATURE, TYPICAL_FOLDING, MOST_FOLDING = 1.3, 1.4, 6.0
_sizes = np.arange(LONGEST)
# A loop of under three bases cannot close, but such a stem pairs two copies of the sequence.
_loop_costs = 3.7 + 1.05 * np.log(np.maximum(_sizes, 4) / 4) + 0.25 * (_sizes == 3) + 0.65 * (_sizes < 3)
STEM_STACKS, LOOPS, OFF_CENTRE, (BREAK, TARGET_WOBBLE, PROBE_WOBBLE) = (
    np.exp(-np.asarray(costs) / FOLDING_TEMPERATURE).astype(np.float32)
    for costs in (STACKS["DNA"].ravel(), _loop_costs, 0.065 * _sizes, [1.2, 0.25, 0.7])
)
ONE = np.float32(1)


@kernel
def tile_words(codes: Codes, length: int) -> tuple[Words, Flags]:
    """Every window of a sequence, and whether all its bases are known."""
    count = max(len(codes) - length + 1, 0)
    words, clean = np.empty(count, np.uint64), np.empty(count, np.bool_)
    word, known = np.uint64(0), 0
    mask = np.uint64(0xFFFFFFFFFFFFFFFF) >> np.uint64(2 * (LONGEST - length))
    for end in range(len(codes)):
        word = (word << np.uint64(2) | np.uint64(codes[end] & 3)) & mask
        known = known + 1 if codes[end] < 4 else 0
        if end >= length - 1:
            words[end - length + 1], clean[end - length + 1] = word, known >= length
    return words, clean


@kernel(fastmath=True)
def hairpins(probes: Words, length: int) -> Floats:
    """The free energy that folding takes from each probe and its target, beyond what is typical.

    It sums the best stem around every axis, which pairs base i with base axis - i.
    """
    folded = np.empty(len(probes), np.float32)
    bases, stacks = np.zeros((length, BLOCK), np.float32), np.ones((length, BLOCK), np.float32)
    stem, stacked, total = np.ones(BLOCK, np.float32), np.ones(BLOCK, np.float32), np.ones(BLOCK, np.float32)
    # A row for each step: a maximum kept in place compiles to a masked store, which is slow on some processors.
    best = np.empty((length, BLOCK), np.float32)
    for first in range(0, len(probes), BLOCK):
        block = probes[first : first + BLOCK]
        for place in range(length):
            for lane in range(len(block)):
                dimer = block[lane] >> np.uint64(2 * (length - 1 - place)) & np.uint64(15)
                bases[place, lane], stacks[place, lane] = np.int32(dimer & np.uint64(3)), STEM_STACKS[dimer]
        total[:] = 0
        for axis in range(4, 2 * length - 5):
            inner, outer = (axis - 1) // 2, max(0, axis - length + 1)
            for lane in range(BLOCK):
                stem[lane] = best[inner + 1, lane] = 0
            for left in range(inner, outer - 1, -1):
                loop, right = LOOPS[axis - 2 * left - 1], axis - left
                for lane in range(BLOCK):
                    # Codes add up to 3 in a pair, 5 in G·T, and 1 in A·C, which is G·U in the target.
                    pair, grown, stack = bases[left, lane] + bases[right, lane], stem[lane], stacks[left, lane]
                    broken = grown * (TARGET_WOBBLE if pair == 1 else PROBE_WOBBLE if pair == 5 else BREAK)
                    extended = max(grown * stacked[lane], loop)
                    stem[lane] = grown = extended if pair == 3 else broken
                    stacked[lane] = stack if pair == 3 else ONE
                    best[left, lane] = max(best[left + 1, lane], grown)
            share = OFF_CENTRE[abs(axis - length + 1)]
            for lane in range(BLOCK):
                total[lane] += best[outer, lane] * share
        for lane in range(len(block)):
            energy = FOLDING_TEMPERATURE * np.log(ONE + total[lane] * np.float32(FRAME / length))
            folded[first + lane] = min(energy, MOST_FOLDING) - TYPICAL_FOLDING
    return folded


@kernel(fastmath=True)
def table_sums(pentamers: Floats, dimers: Floats, probes: Words, length: int) -> tuple[Floats, Floats]:
    """Each probe's sum over the `pentamers` table, and over `unit_dimers` for each unit, as if it filled the frame."""
    sums, drives = np.empty(len(probes), np.float32), np.empty((UNITS, len(probes)), np.float32)
    stretch = np.float32((FRAME - 1) / (length - 1))
    for row, probe in enumerate(probes):
        total, word = np.float32(0), probe
        for start in range(length - 5, -1, -1):
            total += pentamers[WINDOW_STRETCH[length - 4, np.uint64(start)], word & np.uint64(1023)]
            word >>= np.uint64(2)
        sums[row] = total * np.float32(WINDOWS / (length - 4))
        # A scalar for each unit, so that the sums stay in registers.
        a = b = c = d = e = f = g = h = np.float32(0)
        word = probe
        for start in range(length - 2, -1, -1):
            at, dimer = DIMER_STRETCH[length - 1, np.uint64(start)], word & np.uint64(15)
            a, b = a + dimers[at, dimer, 0], b + dimers[at, dimer, 1]
            c, d = c + dimers[at, dimer, 2], d + dimers[at, dimer, 3]
            e, f = e + dimers[at, dimer, 4], f + dimers[at, dimer, 5]
            g, h = g + dimers[at, dimer, 6], h + dimers[at, dimer, 7]
            word >>= np.uint64(2)
        for unit, drive in enumerate((a, b, c, d, e, f, g, h)):
            drives[unit, row] = drive * stretch
    return sums, drives
