"""Tail probabilities of the overlap between a list and a set.

SciPy's `hypergeom.sf` takes some 35 times as long for the 8,000 sets of one list, and a run may have 2,000 lists.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats, Integers

SMALLEST_P = float(np.finfo(np.float64).tiny)


@lru_cache(maxsize=4)
def log_factorials(largest: int) -> Floats:
    """Every list of a run asks for the same table, so it is shared and must not be changed."""
    return np.array([math.lgamma(n + 1) for n in range(largest + 1)])


def log_probability(hits: Integers, universe: int, size: Integers | int, drawn: int) -> Floats:
    """The log chance of exactly `hits`, which must be a possible overlap."""
    table = log_factorials(universe)
    margins = table[size] + table[universe - size] + table[drawn] + table[universe - drawn] - table[universe]
    cells = table[hits] + table[size - hits] + table[drawn - hits] + table[universe - size - drawn + hits]
    return np.asarray(margins - cells)


def upper_tail(hits: ArrayLike, universe: int, size: ArrayLike, drawn: int) -> Floats:
    """The chance of at least `hits` members of a set of `size` among `drawn` genes of the universe."""
    hits, size = np.broadcast_arrays(np.atleast_1d(hits), np.atleast_1d(size))
    # Thousands of sets share a size and a number of hits.
    distinct, rows = np.unique(hits * (universe + 1) + size, return_inverse=True)
    hits, size = np.divmod(distinct, universe + 1)
    tail = np.ones(hits.shape)
    # Sum the side that leads away from the mean: its terms fall quickly, and small tails keep their precision.
    above = hits * universe > size * drawn
    tail[above] = _falling_sum(hits[above], universe, size[above], drawn)
    below = ~above
    tail[below] -= _falling_sum(drawn - hits[below] + 1, universe, universe - size[below], drawn)
    return np.clip(tail, SMALLEST_P, 1)[rows]


def lower_tail(hits: ArrayLike, universe: int, size: ArrayLike, drawn: int) -> Floats:
    """The chance of at most `hits` members."""
    return upper_tail(drawn - np.asarray(hits), universe, universe - np.asarray(size), drawn)


def ease_score(hits: ArrayLike, universe: int, size: ArrayLike, drawn: int) -> Floats:
    """The upper tail after one hit is taken out of the list, so that a single gene never makes a finding."""
    return upper_tail(np.asarray(hits) - 1, universe, size, max(drawn - 1, 0))


def _falling_sum(hits: Integers, universe: int, size: Integers, drawn: int) -> Floats:
    total = np.zeros(hits.shape)
    live = np.flatnonzero(hits <= np.minimum(size, drawn))
    term = np.exp(log_probability(hits[live], universe, size[live], drawn))
    k, members = hits[live].astype(float), size[live].astype(float)
    while len(live):
        total[live] += term
        term = term * (members - k) * (drawn - k) / ((k + 1) * (universe - members - drawn + k + 1))
        going = term > 1e-17 * total[live]
        live, term, k, members = live[going], term[going], k[going] + 1, members[going]
    return total
