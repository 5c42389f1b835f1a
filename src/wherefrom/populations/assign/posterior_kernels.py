"""Compiled loops of the posterior. A gene's likelihood is Gaussian in its profile, with `precision` and `centre`.

Arrays are made outside the kernels, which then compile in about half the time.
"""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

LANES = 64


def component_fits(precision: Floats, centre: Floats, levels: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Each gene's least misfit under each component, and the eighth root of its posterior precision's determinant.

    `levels` is groups × populations × LANES and `priors` groups × populations × populations × LANES: components
    lie side by side, so that one elimination runs on many of them in vector registers. The root keeps the
    determinant within single precision, whose logarithms are several times quicker.
    """
    genes, count = centre.shape
    misfits, volumes = np.empty((2, genes, len(levels) * LANES), dtype=np.float32)
    _eliminate(precision, centre, levels, priors, np.empty((count + 1, count + 1, LANES)), misfits, volumes)
    return misfits, volumes


@kernel(fastmath=True)
def _eliminate(
    precision: Floats, centre: Floats, levels: Floats, priors: Floats, work: Floats, misfits: Floats, volumes: Floats
) -> None:
    """The last row of `work` is the right-hand side, and its last entry the misfit."""
    (genes, count), groups = centre.shape, len(levels)
    pull, factor, inverse, determinant = np.empty(LANES), np.empty(LANES), np.empty(LANES), np.empty(LANES)
    for gene in range(genes):
        for group in range(groups):
            level, prior = levels[group], priors[group]
            for lane in range(LANES):
                work[count, count, lane] = 0
                determinant[lane] = 1
            for i in range(count):
                for lane in range(LANES):
                    pull[lane] = 0
                for j in range(count):
                    entry, target = precision[gene, i, j], centre[gene, j]
                    for lane in range(LANES):
                        pull[lane] += entry * (target - level[j, lane])
                    if j <= i:
                        for lane in range(LANES):
                            work[i, j, lane] = entry * level[i, lane] * level[j, lane] + prior[i, j, lane]
                target = centre[gene, i]
                for lane in range(LANES):
                    work[count, i, lane] = pull[lane] * level[i, lane]
                for lane in range(LANES):
                    factor[lane] = pull[lane] * (target - level[i, lane])
                for lane in range(LANES):
                    work[count, count, lane] += factor[lane]
            for pivot in range(count):
                for lane in range(LANES):
                    determinant[lane] *= work[pivot, pivot, lane]
                    inverse[lane] = 1 / work[pivot, pivot, lane]
                for j in range(pivot + 1, count + 1):
                    for lane in range(LANES):
                        factor[lane] = work[j, pivot, lane] * inverse[lane]
                    for i in range(j, count + 1):
                        for lane in range(LANES):
                            work[i, j, lane] -= factor[lane] * work[i, pivot, lane]
            for lane in range(LANES):
                misfits[gene, group * LANES + lane] = max(work[count, count, lane], 0)
                volumes[gene, group * LANES + lane] = np.sqrt(np.sqrt(np.sqrt(abs(determinant[lane]))))


def draw_profiles(
    precision: Floats, centre: Floats, levels: Floats, priors: Floats, chances: Floats, normals: Floats
) -> Floats:
    """Genes × populations × draws from the posterior. Components get draws in proportion to their `chances`."""
    (genes, count), draws = centre.shape, normals.shape[1]
    reached = chances.cumsum(axis=1)
    stops = (reached * (draws / reached[:, -1:]) + 0.5).astype(np.int32)
    profiles = np.empty((genes, count, draws), dtype=np.float32)
    scratch = np.empty((count, count)), np.empty(count), np.empty((count, draws))
    _draw(precision, centre, levels, priors, stops, normals, scratch, profiles)
    return profiles


@kernel(fastmath=True, _nrt=False)
def _draw(
    precision: Floats,
    centre: Floats,
    levels: Floats,
    priors: Floats,
    stops: Integers,
    normals: Floats,
    scratch: tuple[Floats, Floats, Floats],
    profiles: Floats,
) -> None:
    (genes, count), (root, middle, shift) = centre.shape, scratch
    for gene in range(genes):
        start = 0
        for component in range(len(levels)):
            stop = stops[gene, component]
            if stop == start:
                continue
            level = levels[component]
            for i in range(count):
                pull = 0.0
                for j in range(count):
                    pull += precision[gene, i, j] * (centre[gene, j] - level[j])
                pull *= level[i]
                for j in range(i + 1):
                    entry = precision[gene, i, j] * level[i] * level[j] + priors[component, i, j]
                    for k in range(j):
                        entry -= root[i, k] * root[j, k]
                    if j < i:
                        root[i, j] = entry * root[j, j]
                        pull -= root[i, j] * middle[j]
                    else:
                        root[i, i] = 1 / np.sqrt(max(entry, 1e-12))  # the Cholesky factor's diagonal, inverted
                middle[i] = pull * root[i, i]
            for i in range(count - 1, -1, -1):
                for draw in range(start, stop):
                    value = middle[i] + normals[i, draw]
                    for j in range(i + 1, count):
                        value -= root[j, i] * shift[j, draw]
                    shift[i, draw] = value * root[i, i]
                    profiles[gene, i, draw] = max(level[i] * (1 + shift[i, draw]), 0)
            start = stop


def surest_splits(profiles: Floats, orders: Integers, floor: float, min_fold: float) -> tuple[Integers, Floats]:
    """How many of each gene's populations, taken in its `orders` from the top, are high; and the draws that agree.

    A draw agrees when every high population is `min_fold` above every low one. Of splits that are about equally
    sure, the widest wins.
    """
    genes, count, draws = profiles.shape
    sizes, agreeing = np.ones(genes, dtype=np.int64), np.zeros(genes)
    lowest, highest = np.empty(draws, dtype=np.float32), np.empty((count, draws), dtype=np.float32)
    _vote(profiles, orders, floor, min_fold, lowest, highest, sizes, agreeing)
    return sizes, agreeing


@kernel(fastmath=True, _nrt=False)
def _vote(
    profiles: Floats,
    orders: Integers,
    floor: float,
    min_fold: float,
    lowest: Floats,
    highest: Floats,
    sizes: Integers,
    agreeing: Floats,
) -> None:
    genes, count, draws = profiles.shape
    for gene in range(genes):
        for rank in range(count - 1, -1, -1):
            row = profiles[gene, orders[gene, rank]]
            for draw in range(draws):
                highest[rank, draw] = row[draw] if rank == count - 1 else max(row[draw], highest[rank + 1, draw])
        best = -np.inf
        for size in range(1, count):
            row, agree, width = profiles[gene, orders[gene, size - 1]], 0.0, 0.0
            for draw in range(draws):
                lowest[draw] = row[draw] if size == 1 else min(row[draw], lowest[draw])
                agree += lowest[draw] + floor >= min_fold * (highest[size, draw] + floor)
                # A step among traces, far below the top level, is not wide however large its ratio.
                trace = floor + 0.15 * highest[0, draw]
                width += max(lowest[draw] - highest[size, draw], 0) / (lowest[draw] + trace)
            if agree + 0.1 * width > best:
                best, sizes[gene], agreeing[gene] = agree + 0.1 * width, size, agree
