"""Alignment of a query at one place. `shift` is the site's length less the query's: 0, or ±1 with a gap."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import EACH_BASE, Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.bit_kernels import HEAD, ONE, TWO, Bits, differences, popcount, prefetch, window
from wherefrom.probes.search.genome import Positions, Text

GAP_MARGIN = 5  # aligned bases on each side of a gap
# Alignments within two edits rank by twice their edits, plus one for a gap.
DISTANT = 6
_AHEAD = 8
_FARTHEST = 35  # no alignment or rival of it reaches this far past its start


@subroutine(_nrt=False)
def count_up_to(values: Integers, limit: int) -> int:
    """How many of some sorted values are at most `limit`."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] <= limit else (low, middle)
    return low


@subroutine(_nrt=False)
def _surroundings(unknown: Positions, edges: Positions, start: int) -> tuple[int, int, int]:
    """The first run in `unknown` that may touch an alignment at `start`, and the bounds that it must keep within."""
    run = count_up_to(unknown, start - 2) & ~1
    if unknown[run] >= start + _FARTHEST:  # records begin and end at unknown runs
        return run, start - 2, start + _FARTHEST
    edge = count_up_to(edges, start)
    return (run, edges[edge - 1], edges[edge]) if edge & 1 else (run, start, start)


@subroutine(_nrt=False)
def _facing(words: Words, unknown: Positions, run: int, query: Bits, start: int) -> Bits:
    """The 32 bases at `start`, with those in the unknown runs from `run` on turned into mismatches."""
    text = window(words, np.uint64(start >> 5), np.uint64(2 * (start & 31)))
    while run < len(unknown) and unknown[run] < start + 32:
        bases = HEAD[min(max(unknown[run + 1] - start, 0), 32)] & ~HEAD[max(unknown[run] - start, 0)]
        text = text & ~bases | ~query & bases
        run += 2
    return text


@subroutine
def _rank(level: Bits, shifted: Bits, length: int, shift: int) -> tuple[int, int]:
    """The rank and gap of the best alignment that has the differences `level` before its gap and `shifted` after."""
    if shift == 0:
        return 2 * popcount(level), -1
    rank, place, skipped = DISTANT, -1, shift < 0
    # The gap goes as far left as leaves one mismatch after it, or none.
    for rest in (shifted & (shifted - ONE), shifted):
        gap = max(32 - (popcount(~rest & (rest - ONE)) >> 1) - skipped, GAP_MARGIN)
        here = 3 + 2 * popcount(level & HEAD[gap] | shifted & ~HEAD[gap + skipped])
        if here < rank and gap + skipped <= length - GAP_MARGIN:
            rank, place = here, gap
    return rank, place


@subroutine(_nrt=False)
def near_alignment(text: Text, query: Bits, length: int, start: int) -> tuple[int, int, int]:
    """The rank, shift and gap of the best alignment at `start`; `DISTANT` if none, or a better one shares its end."""
    run, lowest, highest = _surroundings(text.unknown, text.edges, start)
    level = differences(query, _facing(text.words, text.unknown, run, query, start)) & HEAD[length]
    best, shift, gap, tail = DISTANT, 0, -1, level
    for option in (0, -1, 1):
        if best > 3 and start + length + option <= highest:
            shifted = differences(query, _facing(text.words, text.unknown, run, query, start + option)) & HEAD[length]
            rank, place = _rank(level, shifted, length, option)
            if rank < best:
                best, shift, gap, tail = rank, option, place, shifted
    for option in (0, -1, 1):
        rival = start + shift - option
        if 2 < best < DISTANT and option != shift and rival >= lowest:
            level = differences(query, _facing(text.words, text.unknown, run, query, rival)) & HEAD[length]
            if _rank(level, tail, length, option)[0] < best:
                return DISTANT, 0, -1
    return best, shift, gap


@subroutine(_nrt=False)
def ungapped(text: Text, query: Bits, length: int, start: int) -> tuple[Bits, bool]:
    """A bit for each base that differs (all, if the query overhangs the record), and whether a gap might do better."""
    run, _, highest = _surroundings(text.unknown, text.edges, start)
    whole, fits = HEAD[length], start + length <= highest
    bits = differences(query, _facing(text.words, text.unknown, run, query, start) if fits else ~query) & whole
    gapped = False
    for shift in (-1, 1):  # one end of a gapped site lies on a neighbouring diagonal
        shifted = differences(query, _facing(text.words, text.unknown, run, query, start + shift)) & whole
        gapped |= min(popcount(shifted & HEAD[GAP_MARGIN]), popcount(shifted & ~HEAD[length - GAP_MARGIN])) <= 1
    return bits, gapped and popcount(bits) > 1


@subroutine
def longest_stretch(mismatches: Bits, length: int) -> int:
    """The most bases in a row that match."""
    runs, longest = ~mismatches & EACH_BASE & HEAD[length], 0
    while runs:
        runs, longest = runs & runs << TWO, longest + 1
    return longest


@kernel(_nrt=False)
def align_sites(
    text: Text, queries: Words, length: int, starts: Positions, gaps: bool, aligned: Words, outcomes: NDArray[np.int8]
) -> None:
    """Align each query at its start, with a gap if that is allowed and gives a site within two edits.

    `aligned` gets the site's bases as they face the query's. The rows of `outcomes` get the shift, the gap,
    the site's base at the gap, and the longest stretch that matches without the gap.
    """
    spare = np.uint64(64 - 2 * length)
    for row in range(len(starts)):
        prefetch(text.words, starts[min(row + _AHEAD, len(starts) - 1)] >> 5)
        query, start = queries[row] << spare, starts[row]
        run = _surroundings(text.unknown, text.edges, start)[0]
        site = _facing(text.words, text.unknown, run, query, start)
        outcomes[3, row] = longest_stretch(differences(query, site), length)
        _, shift, gap = near_alignment(text, query, length, start) if gaps else (DISTANT, 0, -1)
        outcomes[0, row], outcomes[1, row], outcomes[2, row] = shift, gap, np.int64(site) >> 62 - 2 * max(gap, 0) & 3
        if shift:
            before, after = HEAD[gap], ~HEAD[gap + (shift < 0)]
            tail = _facing(text.words, text.unknown, run, query, start + shift)
            site = site & before | query & ~before & ~after | tail & after
        aligned[row] = site >> spare


@kernel(_nrt=False)
def find_closest(probes: Words, tiles: Words, closest: Positions) -> None:
    """For each probe, its fewest mismatches with any tile, and in the lower 32 bits the first such tile."""
    for row in range(len(probes)):
        least = 64 << 32  # one integer for both, so that the loop is a plain minimum and vectorises
        for column in range(len(tiles)):
            least = min(least, popcount(differences(probes[row], tiles[column])) << 32 | column)
        closest[row] = least
