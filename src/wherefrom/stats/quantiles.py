"""Ranks and quantile normalisation."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats, Integers


@dataclass(frozen=True)
class Ranked:
    """One array's distinct values in order, how often each occurs, and every value's rank.

    Ranks count from zero and are doubled, so that they stay whole when ties average.
    """

    distinct: Floats
    counts: Integers
    double_ranks: Integers

    @property
    def ordered(self) -> Floats:
        return np.repeat(self.distinct, self.counts)


def rank(values: Floats) -> Ranked:
    order = _rough_order(values)
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        order = order[np.argsort(ordered, kind="stable")]  # Quick on what is nearly sorted.
        ordered = values.take(order)
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(firsts, append=len(values))
    double_ranks = np.empty(len(values), np.uint32)
    double_ranks[order] = np.repeat((2 * firsts + counts - 1).astype(np.uint32), counts)
    return Ranked(ordered[firsts], counts, double_ranks)


def _rough_order(values: Floats) -> Integers:
    """Exact unless values are negative or all but equal. Sorting them with their positions in place of their last
    bits is several times faster than `argsort`."""
    position_bits = (1 << len(values).bit_length()) - 1
    keys = values.astype(np.float64, copy=False).view(np.int64) & ~position_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= position_bits
    return keys


def by_double_rank(ordered: Floats) -> Floats:
    doubled = np.repeat(ordered, 2)
    return (doubled[:-1] + doubled[1:]) / 2


def quantile_normalise(values: Floats) -> Floats:
    """Give every column of a complete table the same distribution."""
    total, double_ranks = np.zeros(len(values)), np.empty(values.T.shape, np.uint32)
    for sample, ranked in enumerate(map(rank, values.T)):
        total += ranked.ordered
        double_ranks[sample] = ranked.double_ranks
    return by_double_rank(total / values.shape[1]).take(double_ranks).T
