"""Affinity of probes for their perfect targets. Probes go in blocks, so that each step runs across vector lanes."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.core.types import Floats
from wherefrom.probes.model.thermodynamics import STACKS
from wherefrom.probes.model.weights import DIMER_STRETCH, FRAME, LONGEST, WINDOW_STRETCH, WINDOWS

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
ZERO, ONE = np.float32(0), np.float32(1)


def hairpins(probes: Words, length: int) -> Floats:
    """The free energy that folding takes from each probe and its target, beyond what is typical."""
    padded = np.append(probes, np.zeros(-len(probes) % BLOCK, np.uint64)).reshape(-1, BLOCK)
    totals = np.zeros(padded.shape, np.float32)
    _sum_stems(padded, length, totals)
    energies = FOLDING_TEMPERATURE * np.log(1 + totals.ravel()[: len(probes)] * (FRAME / length))
    return np.asarray(np.minimum(energies, MOST_FOLDING) - TYPICAL_FOLDING)


@kernel(fastmath=True)
def _sum_stems(probes: Words, length: int, totals: Floats) -> None:
    """Add up the best stem around every axis, which pairs base i with base axis - i. Arrays are blocks × lanes."""
    # Allocated here so that the compiler knows them to be apart, and all of one type so that it is quick to.
    bases, stacks = np.empty((length, BLOCK), np.float32), np.empty((length, BLOCK), np.float32)
    stem, stacked = np.empty((1, BLOCK), np.float32)[0], np.empty((1, BLOCK), np.float32)[0]
    # A row for each step: a maximum kept in place compiles to a masked store, which is slow on some processors.
    best = np.empty((length, BLOCK), np.float32)
    for block in range(len(probes)):
        for place in range(length):
            for lane in range(BLOCK):
                dimer = probes[block, lane] >> np.uint64(2 * (length - 1 - place)) & np.uint64(15)
                bases[place, lane], stacks[place, lane] = np.int32(dimer & np.uint64(3)), STEM_STACKS[dimer]
        for axis in range(4, 2 * length - 5):
            inner, outer = (axis - 1) // 2, max(0, axis - length + 1)
            for lane in range(BLOCK):
                stem[lane] = stacked[lane] = best[inner + 1, lane] = ZERO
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
                totals[block, lane] += best[outer, lane] * share


@kernel(fastmath=True)
def table_sums(pentamers: Floats, dimers: Floats, probes: Words, length: int, sums: Floats, drives: Floats) -> None:
    """Each probe's sum over the `pentamers` table, and over `unit_dimers` for each unit, stretched to the frame."""
    stretch = np.float32((FRAME - 1) / (length - 1))
    for row in range(len(probes)):
        total, word = ZERO, probes[row]
        for start in range(length - 5, -1, -1):
            total += pentamers[WINDOW_STRETCH[length - 4, np.uint64(start)], word & np.uint64(1023)]
            word >>= np.uint64(2)
        sums[row] = total * np.float32(WINDOWS / (length - 4))
        # A scalar for each unit, so that the sums stay in registers.
        a = b = c = d = e = f = g = h = ZERO
        word = probes[row]
        for start in range(length - 2, -1, -1):
            at, dimer = DIMER_STRETCH[length - 1, np.uint64(start)], word & np.uint64(15)
            a, b = a + dimers[at, dimer, 0], b + dimers[at, dimer, 1]
            c, d = c + dimers[at, dimer, 2], d + dimers[at, dimer, 3]
            e, f = e + dimers[at, dimer, 4], f + dimers[at, dimer, 5]
            g, h = g + dimers[at, dimer, 6], h + dimers[at, dimer, 7]
            word >>= np.uint64(2)
        totals = a, b, c, d, e, f, g, h
        for unit in range(len(totals)):
            drives[unit, row] = totals[unit] * stretch
