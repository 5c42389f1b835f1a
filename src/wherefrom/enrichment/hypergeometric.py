"""Tail probabilities of the overlap between a set and a list, or the top of a ranking.

SciPy's `hypergeom.sf` takes some 35 times as long for the 8,000 sets of one list, and a run may have 2,000 lists.
"""

import math
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers

SMALLEST_P = float(np.finfo(np.float64).tiny)
_SETS_PER_TASK = 256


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


def ranked_test(order: Floats, members: Integers, sizes: Integers, top: int | None = None) -> pd.DataFrame:
    """Test each set against a ranking (small `order` first); `members` holds the sets' gene rows end to end.

    Returns statistic, p, and the best prefix as `list_size` genes holding `hits` members.
    """
    from wherefrom.enrichment.ranked_kernels import minimum_hypergeometric

    # The length of the shortest prefix that holds each gene. A prefix never splits tied genes.
    prefixes = np.searchsorted(np.sort(order), order, side="right")
    cuts = np.unique(prefixes[prefixes <= (top or len(order))])
    offsets = np.repeat(np.arange(len(sizes)) * (len(order) + 1), sizes)
    entries = np.sort(offsets + prefixes[members]) - offsets
    starts, table, out = np.append(0, np.cumsum(sizes)), log_factorials(len(order)), np.zeros((len(sizes), 4))

    def run(first: int) -> None:
        last = first + _SETS_PER_TASK
        minimum_hypergeometric(table, cuts, entries, starts[first : last + 1], out[first:last])

    if len(cuts):
        thread_map(run, range(0, len(sizes), _SETS_PER_TASK), label="Testing sets")
    statistic, p = np.maximum(np.exp(out[:, :2]), SMALLEST_P).T
    drawn, hits = out[:, 2:].astype(int).T
    return pd.DataFrame({"p": p, "statistic": statistic, "hits": hits, "list_size": drawn})
