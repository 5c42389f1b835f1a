"""Looking seeds up in the index of one partition, and aligning the places where a flank fits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.align_kernels import DISTANT, Text, longest_stretch, near_alignment, ungapped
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
from wherefrom.probes.search.index_kernels import POSITION, PREFIX, START_BITS, Index
from wherefrom.probes.search.seeds import BLOCK, Seeds

Room = NDArray[np.int32]  # how many more sites each seed of each probe may collect

_LANES, _AT_ONCE, _BLOCKS = np.uint64(LANES), np.uint64(2 * LANES), 4 ** (BLOCK - PREFIX)


class Queries(NamedTuple):
    """Queries 2i and 2i + 1 are probe i and its reverse complement."""

    words: Words  # beginning in the highest bits
    fixed: Words  # the bases that must match
    lengths: Integers  # of each probe
    mismatches: int
    stretch: int
    gaps: bool
    seeds: int  # for each probe


class Sweep(NamedTuple):
    """One partition's work. The seeds are taken block by block of the index, so that it stays in the cache."""

    prefix: int
    block_shift: int  # brings a key to the number of its block
    cursor: Integers  # the step (a block and a variant) at which to go on, and the seed
    hits: Positions
    enough: int  # a call stops at the first seed after this many hits
    waiting: Positions  # rows of an entry, a seed, and whether it may have a gap


@subroutine(_nrt=False)
def _step(seeds: Seeds, work: Sweep, step: int) -> tuple[Bits, Bits, Bits]:
    """A step's variant, and the first and end of the seeds whose keys it brings into the step's block."""
    block, variant = divmod(np.uint64(step), np.uint64(len(seeds.variants)))
    own = (work.prefix * _BLOCKS + np.int64(block)) ^ seeds.variants[variant] >> work.block_shift
    return np.uint64(seeds.variants[variant]), np.uint64(seeds.blocks[own]), np.uint64(seeds.blocks[own + 1])


@kernel(_nrt=False)
def mark_wanted(seeds: Seeds, work: Sweep, wanted: NDArray[np.uint8]) -> None:
    """Flag the keys that the seeds will look up."""
    for step in range(_BLOCKS * len(seeds.variants)):
        change, first, end = _step(seeds, work, step)
        for row in range(first, end):
            wanted[(seeds.rows[row]["key"] ^ change) & np.uint64(len(wanted) - 1)] = 1


@subroutine(_nrt=False)
def _is_site(text: Text, queries: Queries, query: int, start: int, shift: int, from_end: bool) -> bool:
    """Whether a site begins at `start`. `from_end` says that it must be `shift` bases longer than the query."""
    word, length = queries.words[query], queries.lengths[query >> 1]
    if start < MARGIN:
        return False
    bits, gapped = ungapped(text, word, length, start)
    gapped &= queries.gaps
    if gapped:
        rank, own_shift, _ = near_alignment(text, word, length, start)
        if rank < DISTANT:
            return own_shift == shift or not from_end
    if shift:
        return False
    found = popcount(bits) <= queries.mismatches or 0 < queries.stretch <= longest_stretch(bits, length)
    found &= bits & queries.fixed[query] == ZERO
    for option in (-1, 1):
        if found and gapped:  # it may be the end of a gapped site
            found = near_alignment(text, word, length, start - option)[1] != option
    return found


@subroutine(_nrt=False)
def _align_waiting(
    text: Text, queries: Queries, seeds: Seeds, work: Sweep, index: Index, room: Room, count: int, found: int
) -> int:
    """Add the sites among the waiting entries to the hits. Taken together, their cache misses overlap."""
    waiting = work.waiting
    for turn in range(count):
        waiting[turn, 0] = index.rows[waiting[turn, 0]]
        prefetch(index.places, waiting[turn, 0])
    for turn in range(count):
        seed = seeds.rows[waiting[turn, 1]]
        waiting[turn, 0] = np.int64(index.places[waiting[turn, 0]] & POSITION) - seed["offset"]
        prefetch(text.words, waiting[turn, 0] >> 5)
        prefetch(queries.words, seed["query"])
    for turn in range(count):
        query: Bits = np.int64(seeds.rows[waiting[turn, 1]]["query"])
        owner, slack = (query >> 1) * queries.seeds + seeds.number, waiting[turn, 2] * seeds.leftward
        for shift in range(-slack, slack + 1):
            start = waiting[turn, 0] - shift
            if room[owner] > 0 and _is_site(text, queries, query, start, shift, seeds.leftward):
                work.hits[found] = (2 * owner + (query & 1)) << START_BITS | start
                found, room[owner] = found + 1, room[owner] - 1
    return found


@kernel(_nrt=False)
def look_up(text: Text, queries: Queries, seeds: Seeds, work: Sweep, index: Index, room: Room) -> int:
    """Write hits from the cursor on, and count them. The cursor is left at -1 when all is done."""
    rows, bounds, last_key, found = seeds.rows, index.bounds, np.uint64(len(index.bounds) - 3), 0
    flanks, cursor, count = index.before if seeds.leftward else index.after, work.cursor, 0
    for step in range(cursor[0], _BLOCKS * len(seeds.variants)):
        change, first_row, last_row = _step(seeds, work, step)
        if change == ZERO:  # a new block
            block = step // len(seeds.variants)
            for ahead in range(bounds[block << work.block_shift], bounds[block + 1 << work.block_shift], LANES):
                prefetch(flanks, ahead)
        spent = popcount(differences(change, ZERO))
        most, gapped = seeds.mismatches - spent, seeds.gaps and spent <= 1
        for row in range(np.uint64(cursor[1]) if step == cursor[0] and cursor[1] else first_row, last_row):
            if found >= work.enough:
                cursor[0], cursor[1] = step, row
                return _align_waiting(text, queries, seeds, work, index, room, count, found)
            seed = rows[row]
            key, flank, mask = (seed["key"] ^ change) & last_key, seed["flank"], seed["mask"]
            entry, end = np.uint64(bounds[key]), np.uint64(bounds[key + ONE])
            owner = (np.int64(seed["query"]) >> 1) * queries.seeds + seeds.number
            while True:
                close = ZERO
                for lane in (ZERO, _LANES):
                    bits = close_lanes(flanks, entry + lane, flank, flank, mask, most)
                    if gapped:  # a base matches on one side of the gap or on the other
                        bits |= close_lanes(flanks, entry + lane, flank, seed["longer"], mask, 2 - spent)
                        bits |= close_lanes(flanks, entry + lane, flank, seed["shorter"], seed["gap_mask"], 1 - spent)
                    close |= bits << lane
                close &= (ONE << min(end - entry, _AT_ONCE)) - ONE
                while close and room[owner] > 0:
                    fitting = entry + trailing_zeros(close)
                    work.waiting[count, 0], work.waiting[count, 1], work.waiting[count, 2] = fitting, row, gapped
                    prefetch(index.rows, fitting)
                    close, count = close & close - ONE, count + 1
                    if count == len(work.waiting):
                        found, count = _align_waiting(text, queries, seeds, work, index, room, count, found), 0
                entry += _AT_ONCE
                if entry >= end or room[owner] <= 0:
                    break
    cursor[0] = -1
    return _align_waiting(text, queries, seeds, work, index, room, count, found)


@kernel(_nrt=False)
def admit(hits: Integers, room: Room, group: int) -> int:
    """Move to the front, and count, the hits that their owners still have room for.

    The room is used up. Owners come in groups, which all run out with the first that does.
    """
    count = 0
    for index in range(len(hits)):
        owner = hits[index] >> START_BITS + 1
        if room[owner] > 0:
            room[owner] -= 1
            hits[count] = hits[index]
            count += 1
            for member in range(group if room[owner] == 0 else 0):
                room[owner - owner % group + member] = 0
    return count
