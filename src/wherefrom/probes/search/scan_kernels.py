"""Looking seeds up in the index of one partition, and aligning the places where a flank fits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.align_kernels import DISTANT, Text, has_stretch, mismatched, near_alignment
from wherefrom.probes.search.bit_kernels import (
    LANES,
    ONE,
    ZERO,
    Bits,
    close_lanes,
    differences,
    popcount,
    prefetch,
    trailing_zeros,
)
from wherefrom.probes.search.genome import MARGIN, Positions
from wherefrom.probes.search.index_kernels import POSITION, START_BITS, Index
from wherefrom.probes.search.seeds import Seeds

Room = NDArray[np.int32]  # how many more sites each seed of each probe may collect

_LANES, _AT_ONCE, _AHEAD = np.uint64(LANES), np.uint64(2 * LANES), np.uint64(8)


class Queries(NamedTuple):
    """Queries 2i and 2i + 1 are probe i and its reverse complement."""

    words: Words  # beginning in the highest bits
    fixed: Words  # the bases that must match
    lengths: Integers  # of each probe
    mismatches: int
    stretch: int
    gaps: bool
    seeds: int  # for each probe


@kernel(_nrt=False)
def mark_wanted(seeds: Seeds, runs: Integers, wanted: NDArray[np.uint8]) -> None:
    """`runs` has, for each variant, the first and the end of the seeds that it brings into this partition."""
    last_key = np.uint64(len(wanted) - 1)
    for variant in range(len(runs)):
        for row in range(np.uint64(runs[variant, 0]), np.uint64(runs[variant, 1])):
            wanted[(seeds.rows[row]["key"] ^ np.uint64(seeds.variants[variant])) & last_key] = 1


@subroutine(_nrt=False)
def _is_site(text: Text, queries: Queries, query: int, start: int, shift: int, from_end: bool) -> bool:
    """Whether a site begins at `start`. `from_end` says that it must be `shift` bases longer than the query."""
    word, length = queries.words[query], queries.lengths[query >> 1]
    if start < MARGIN:
        return False
    if queries.gaps:
        rank, own_shift, _ = near_alignment(text, word, length, start)
        if rank < DISTANT or shift:
            return rank < DISTANT and (own_shift == shift or not from_end)
    bits = mismatched(text, word, length, start)
    found = popcount(bits) <= queries.mismatches or (queries.stretch > 0 and has_stretch(bits, length, queries.stretch))
    found &= bits & queries.fixed[query] == ZERO
    for option in (-1, 1):
        if found and queries.gaps:  # it may be the end of a gapped site
            found = near_alignment(text, word, length, start - option)[1] != option
    return found


@kernel(_nrt=False)
def look_up(
    text: Text, queries: Queries, seeds: Seeds, runs: Integers, index: Index, room: Room, hits: Positions, enough: int
) -> int:
    """Write hits until there are `enough`, and count them. `runs` (see `mark_wanted`) keeps the seeds still to do."""
    rows, bounds, last_key, found = seeds.rows, index.bounds, np.uint64(len(index.bounds) - 3), 0
    flanks = index.before if seeds.leftward else index.after
    for variant in range(len(runs)):
        change, last_row = np.uint64(seeds.variants[variant]), np.uint64(runs[variant, 1])
        spent = popcount(differences(change, ZERO))
        most, gapped = seeds.mismatches - spent, seeds.gaps and spent <= 1
        for row in range(np.uint64(runs[variant, 0]), last_row):
            if found >= enough:
                runs[variant, 0] = row
                return found
            ahead = bounds[(rows[min(row + _AHEAD, last_row - ONE)]["key"] ^ change) & last_key]
            prefetch(flanks, ahead)
            prefetch(flanks, ahead + _LANES)
            seed = rows[row]
            key, flank, mask = (seed["key"] ^ change) & last_key, seed["flank"], seed["mask"]
            entry, end = np.uint64(bounds[key]), np.uint64(bounds[key + ONE])
            while True:
                close = ZERO
                for lane in (ZERO, _LANES):
                    bits = close_lanes(flanks, entry + lane, flank, flank, mask, most)
                    if gapped:  # a base matches on one side of the gap or on the other
                        bits |= close_lanes(flanks, entry + lane, flank, seed["longer"], mask, 2 - spent)
                        bits |= close_lanes(flanks, entry + lane, flank, seed["shorter"], seed["gap_mask"], 1 - spent)
                    close |= bits << lane
                close &= (ONE << min(end - entry, _AT_ONCE)) - ONE
                while close:
                    query: Bits = np.int64(seed["query"])
                    owner = (query >> 1) * queries.seeds + seeds.number
                    if room[owner] <= 0:
                        entry = end
                        break
                    start = (
                        np.int64(index.places[index.rows[entry + trailing_zeros(close)]] & POSITION) - seed["offset"]
                    )
                    close &= close - ONE
                    slack = np.int64(gapped and seeds.leftward)
                    for shift in range(-slack, slack + 1):
                        if _is_site(text, queries, query, start - shift, shift, seeds.leftward):
                            hits[found] = (2 * owner + (query & 1)) << START_BITS | start - shift
                            found, room[owner] = found + 1, room[owner] - 1
                entry += _AT_ONCE
                if entry >= end:
                    break
        runs[variant, 0] = last_row
    return found


@kernel(_nrt=False)
def admit(hits: Integers, room: Room) -> int:
    """Move to the front, and count, the hits that their owners still have room for. The room is used up."""
    count = ZERO
    for index in range(np.uint64(len(hits))):
        owner = np.uint64(hits[index] >> START_BITS + 1)
        if room[owner] > 0:
            room[owner] -= 1
            hits[count] = hits[index]
            count += ONE
    return int(count)
