"""Alignment of a query at one place. `shift` is the site's length less the query's: 0, or ±1 with a gap."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import (
    THREE,
    ZERO,
    Bits,
    differences,
    head,
    may_be_gapped,
    popcount,
    window,
)
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.seeds import GAP_MARGIN
from wherefrom.probes.weights import UNPAIRED

# Alignments rank by twice their edits, plus one for a gap.
NO_SITE = 6


@subroutine(_nrt=False)
def _count_up_to(values: Positions, limit: int) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] <= limit else (low, middle)
    return low


@kernel(_nrt=False)
def nearby_run(unknown: Positions, start: int) -> int:
    """The index in `unknown` of the first run that may touch an alignment at `start`, or -1."""
    run = _count_up_to(unknown, start - 2) & ~1
    return run if run < len(unknown) and unknown[run] < start + 35 else -1


@subroutine(_nrt=False)
def _facing(words: Words, unknown: Positions, run: int, query: Bits, start: int) -> Bits:
    """The window at `start`, with each unknown base turned into a mismatch."""
    text = window(words, start)
    while 0 <= run < len(unknown) and unknown[run] < start + 32:
        bases = head(min(max(unknown[run + 1] - start, 0), 32)) & ~head(max(unknown[run] - start, 0))
        text = text & ~bases | ~query & bases
        run += 2
    return text


@subroutine
def _place_gap(level: Bits, shifted: Bits, length: int, shift: int) -> tuple[int, int]:
    """The rank of the best gapped alignment, and its gap."""
    rank, place = NO_SITE, -1
    if may_be_gapped(level, shifted):
        skipped = 1 if shift < 0 else 0
        for gap in range(GAP_MARGIN, length - GAP_MARGIN + 1 - skipped):
            here = 3 + 2 * popcount(level & head(gap) | shifted & ~head(gap + skipped))
            if here < rank:
                rank, place = here, gap
    return rank, place


@subroutine(_nrt=False)
def _align(
    words: Words, unknown: Positions, run: int, query: Bits, length: int, start: int, shift: int
) -> tuple[int, int]:
    level = differences(query, _facing(words, unknown, run, query, start)) & head(length)
    if shift == 0:
        return min(2 * popcount(level), NO_SITE), -1
    shifted = differences(query, _facing(words, unknown, run, query, start + shift)) & head(length)
    return _place_gap(level, shifted, length, shift)


@subroutine(_nrt=False)
def _best_at(words: Words, unknown: Positions, run: int, query: Bits, length: int, start: int) -> tuple[int, int, int]:
    """The rank, shift and gap of the best alignment that begins at `start`."""
    best = NO_SITE, 0, -1
    for shift in (0, -1, 1):
        rank, gap = _align(words, unknown, run, query, length, start, shift)
        if rank < best[0]:
            best = rank, shift, gap
        if best[0] <= 3:
            break
    return best


@kernel(_nrt=False)
def is_site(
    words: Words, unknown: Positions, edges: Positions, query: Bits, length: int, start: int, worst: int
) -> bool:
    """Whether an alignment begins here, lies within a record (`edges`), and has no better one with the same end."""
    run = nearby_run(unknown, start)
    rank, shift, _ = _best_at(words, unknown, run, query, length, start)
    if rank > worst or (run >= 0 and not _within_record(edges, start, start + length + shift)):
        return False
    if rank > 2:
        for other in (0, -1, 1):
            rival = start + shift - other
            better = other != shift and _align(words, unknown, run, query, length, rival, other)[0] < rank
            if better and (run < 0 or _within_record(edges, rival, start + length + shift)):
                return False
    return True


@subroutine(_nrt=False)
def _within_record(edges: Positions, start: int, end: int) -> bool:
    edge = _count_up_to(edges, start)
    return bool(edge & 1 and end <= edges[edge])


@kernel(_nrt=False)
def align_sites(
    words: Words,
    unknown: Positions,
    queries: Words,
    length: int,
    starts: Positions,
    aligned: Words,
    gaps: NDArray[np.int8],
    extras: NDArray[np.int8],
) -> None:
    """Fill in each site's bases as they face its query's, its gap and its extra base (see `Duplexes`)."""
    spare = np.uint64(64 - 2 * length)
    for row, start in enumerate(starts):
        query, run = queries[row] << spare, nearby_run(unknown, start)
        _, shift, gap = _best_at(words, unknown, run, query, length, start)
        site, extra = _facing(words, unknown, run, query, start), ZERO
        if shift:
            extra = site >> np.uint64(62 - 2 * gap) & THREE if shift > 0 else np.uint64(UNPAIRED)
            tail = ~head(gap + 1) if shift < 0 else ~head(gap)
            shifted = _facing(words, unknown, run, query, start + shift)
            site = site & head(gap) | query & ~head(gap) & ~tail | shifted & tail
        aligned[row], gaps[row], extras[row] = site >> spare, gap, extra
