"""The minimum-hypergeometric statistic and its exact p-value (Eden et al. 2007).

The usual lattice walk costs list length × set size. Here the cost is the square of the set size. For each number
of hits k, let n_k be the longest prefix in which k hits are as extreme as the statistic. A ranking is as extreme as
the observed one exactly when, for some k, its first n_k genes hold exactly k hits. The chance that k is the first
such number follows from those of the smaller numbers, and the p-value is their sum.
"""

import math

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers

# Tails that are equal on paper differ in their last digits; they must count as equally extreme.
TIE = 1e-9


@kernel(inline="always")
def _log_choose(table: Floats, n: int, k: int) -> float:
    return float(table[n] - table[k] - table[n - k])


@subroutine
def _log_tail(table: Floats, total: int, size: int, prefix: int, hits: int) -> float:
    if hits > prefix:
        return -np.inf
    rest = total - size - prefix
    if hits + rest <= 0:
        return 0.0
    upper = hits * total > size * prefix
    k = hits if upper else hits - 1
    first = _log_choose(table, size, k) + _log_choose(table, total - size, prefix - k)
    first -= _log_choose(table, total, prefix)
    term = series = 1.0
    while term > 1e-13 * series:
        if upper:
            term *= (size - k) * (prefix - k) / ((k + 1) * (rest + k + 1))
            k += 1
        else:
            term *= k * (rest + k) / ((size - k + 1) * (prefix - k + 1))
            k -= 1
        series += term
    return first + math.log(series) if upper else math.log1p(-math.exp(first) * series)


@subroutine
def _boundary(table: Floats, total: int, size: int, cuts: Integers, log_statistic: float) -> Integers:
    """For each number of hits, the longest allowed prefix that is as extreme as the statistic (0 if none)."""
    boundary = np.zeros(size + 1, np.int64)
    low, stride = -1, 1
    for hits in range(1, size + 1):
        # The boundary moves by about the same stride each time, so gallop from there before bisecting.
        start, high, probe, step = low, len(cuts), low + stride, 1
        while high - low > 1:
            if not low < probe < high:
                probe = (low + high) // 2
            if _log_tail(table, total, size, cuts[probe], hits) <= log_statistic + TIE:
                low, probe = probe, probe + step
            else:
                high, probe = probe, probe - step
            step *= 2
        stride = max(low - start, 1)
        if low >= 0 and cuts[low] >= hits:
            boundary[hits] = cuts[low]
    return boundary


@subroutine
def _log_crossing(table: Floats, total: int, size: int, boundary: Integers, log_statistic: float) -> float:
    log_all = _log_choose(table, total, size)
    # For each k: the ways to be first at the boundary there, as a share of all the ways to be there.
    first = np.zeros(size + 1)
    log_ways = np.zeros(size + 1)
    relative = 0.0
    for k in range(1, size + 1):
        if boundary[k] == 0:
            continue
        log_ways[k] = _log_choose(table, boundary[k], k)
        earlier = 0.0
        for j in range(1, k):
            gap = boundary[k] - boundary[j]
            if boundary[j] and gap >= k - j:
                earlier += first[j] * math.exp(log_ways[j] + _log_choose(table, gap, k - j) - log_ways[k])
        first[k] = 1 - earlier
        log_onward = _log_choose(table, total - boundary[k], size - k)
        relative += first[k] * math.exp(log_ways[k] + log_onward - log_all - log_statistic)
    return log_statistic + math.log(max(relative, 1.0))


@kernel
def minimum_hypergeometric(table: Floats, cuts: Integers, entries: Integers, starts: Integers, out: Floats) -> None:
    """Fill each set's row of `out` with (log statistic, log p, best prefix, hits in it).

    `cuts` are the allowed prefix lengths. `entries[starts[i]:starts[i + 1]]` holds, in order, the shortest prefix
    that includes each member of set i. `table` holds the log factorials up to the length of the list.
    """
    total = len(table) - 1
    for row in range(len(starts) - 1):
        size = starts[row + 1] - starts[row]
        best = 0.0
        for hits in range(1, size + 1):
            prefix = entries[starts[row] + hits - 1]
            if prefix > cuts[-1]:
                break
            if hits < size and entries[starts[row] + hits] == prefix:
                continue
            log_tail = _log_tail(table, total, size, prefix, hits)
            if log_tail < best - TIE:
                best = log_tail
                out[row, 2], out[row, 3] = prefix, hits
        if best < -2 * TIE:
            out[row, 0] = best
            out[row, 1] = min(_log_crossing(table, total, size, _boundary(table, total, size, cuts, best), best), 0.0)
