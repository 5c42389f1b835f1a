"""PCR by brute force."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wherefrom.core.sequences import encode, reverse_complement


def distances(primer, text):
    """For each position of the primer's 3' end: the distance of the best alignment, and whether the primer binds."""
    size, bases = len(primer), encode(primer)[::-1]
    backwards = sliding_window_view(np.pad(encode(text), (size, 0), constant_values=9), size + 1)[:, ::-1]
    level, longer, shorter = bases != backwards[:, :-1], bases != backwards[:, 1:], bases[1:] != backwards[:, :-2]
    before = level.cumsum(axis=1, dtype=np.int8)
    after_longer, after_shorter = (wrong[:, ::-1].cumsum(axis=1, dtype=np.int8)[:, ::-1] for wrong in (longer, shorter))
    gapped = np.hstack([before[:, 4:-5] + after_longer[:, 5:-4], before[:, 4:-6] + after_shorter[:, 5:-4]])
    mismatches = np.minimum(before[:, -1], 2 + gapped.min(axis=1))
    inside = np.arange(len(text)) >= size - 1
    distance = np.where(inside, mismatches + before[:, 4] + 2 * before[:, 1], 99)
    return distance, inside & (mismatches <= 3) & (before[:, 1] == 0)


def places(records, forward, reverse, under=None):
    """(chrom, start, end, distance) of each product, or with `under`, of each place at a distance under that."""
    found = set()
    for chrom, text in records.items():
        lefts, rights = [], []
        for primer, (sites, strand) in product((forward, reverse), ((lefts, text), (rights, reverse_complement(text)))):
            distance, binds = distances(primer, strand)
            for end in np.flatnonzero(binds if under is None else distance < under).tolist():
                start = end + 1 - len(primer)
                sites.append((start if sites is lefts else len(text) - start, int(distance[end])))
        found |= {
            (chrom, start, end, one + other)
            for (start, one), (end, other) in product(lefts, rights)
            if 25 <= end - start <= 1000 and one + other < (under or 99)
        }
    return sorted(found)
