"""The search of one partition: the places in the genome, and the variants of seeds, that begin with the same bases.

The places are collected and sorted into a passing index. The seeds are looked up in it, and aligned where a flank fits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import EACH_BASE, Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.align_kernels import DISTANT, longest_stretch, near_alignment, ungapped
from wherefrom.probes.search.bit_kernels import (
    LANES,
    LAST_BASE,
    ONE,
    THREE,
    TWO,
    ZERO,
    Bits,
    close_lanes,
    differences,
    popcount,
    prefetch,
    trailing_zeros,
    window,
)
from wherefrom.probes.search.genome import MARGIN, START_BITS, Positions, Text
from wherefrom.probes.search.seeds import BLOCK, Seeds

Counts = NDArray[np.uint32]
Room = NDArray[np.int32]  # how many more sites each seed of each probe may collect

PREFIX = 3  # bases that name a partition; `collect` is written for three
STRETCH_WORDS, _BINS, _BLOCKS = 512, 256, 4 ** (BLOCK - PREFIX)
_POSITION, _KEY_SHIFT = np.uint64((1 << START_BITS) - 1), np.uint64(START_BITS)
_FOUR, _FIVE, _IN_WORD, _HALF, _WORD = map(np.uint64, (4, 5, 31, 32, 64))
_STRETCH, _AHEAD, _CACHE_LINE, _LANES, _AT_ONCE = map(np.uint64, (STRETCH_WORDS, 32, 8, LANES, 2 * LANES))


class Index(NamedTuple):
    """Bucket k has the entries from bounds[k] to bounds[k + 1]."""

    found: Words  # the rest of a key, then its position. `before` and `after` may share its memory
    places: Words  # each of those, followed by its flanks: the 16 bases before the key, and the 16 after
    bounds: Counts
    rows: Counts  # of each entry in `places`
    before: Counts
    after: Counts


class Queries(NamedTuple):
    """Queries 2i and 2i + 1 are probe i and its reverse complement."""

    words: Words  # beginning in the highest bits
    lengths: Integers  # of each probe
    mismatches: int
    stretch: int
    gaps: bool
    seeds: int  # for each probe


class Sweep(NamedTuple):
    """One partition's work. The seeds are taken block by block of the index, so that it stays in the cache."""

    prefix: int
    block_shift: int  # brings a key to the number of its block
    enough: int  # a call stops at the first seed after this many hits
    cursor: Integers  # the step (a block and a variant) at which to go on, and the seed
    hits: Positions
    waiting: Positions  # rows of an entry, a seed, and whether it may have a gap


@kernel(_nrt=False)
def collect(
    words: Words, first: Bits, prefix: Bits, width: Bits, wanted: NDArray[np.uint8], found: Words, scratch: Words
) -> tuple[Bits, Bits]:
    """Note the places with wanted keys from word `first` on, until `found` is full: the next word, and how many."""
    one, two, three = (prefix >> _FOUR) * EACH_BASE, (prefix >> TWO & THREE) * EACH_BASE, (prefix & THREE) * EACH_BASE
    matches, numbers, last_key = scratch[0], scratch[1], np.uint64(len(wanted) - 1)
    end, size = np.uint64(len(words) - 2), ZERO
    while first < end and size + _HALF * _STRETCH < np.uint64(len(found)):
        stretch, count = min(end - first, _STRETCH), ZERO
        for row in range(stretch):  # on its own, so that the compiler vectorises it
            word = first + row
            wrong = words[word] ^ one | window(words, word, TWO) ^ two | window(words, word, _FOUR) ^ three
            matches[row] = ~(wrong | wrong >> ONE) & EACH_BASE
        # Here and below, every row is written and only some are counted. A branch could not be predicted.
        for row in range(stretch):
            bits = matches[row]
            matches[count], numbers[count], count = bits, first + row, count + np.uint64(bits != ZERO)
        while count:  # each round takes one match from every word that has any left
            left = ZERO
            for row in range(count):
                word, rest = numbers[row], matches[row] & matches[row] - ONE
                prefetch(words, word + _STRETCH)
                ahead = LAST_BASE - trailing_zeros(matches[row])
                key = window(words, word, ahead) >> _WORD - TWO * width & last_key
                found[size], size = key << _KEY_SHIFT | word << _FIVE | ahead >> ONE, size + np.uint64(wanted[key])
                matches[left], numbers[left], left = rest, word, left + np.uint64(rest != ZERO)
            count = left
        first += stretch
    return first, size


@kernel(_nrt=False)
def sort_by_key(words: Words, width: Bits, index: Index, size: Bits, scratch: Words) -> None:
    """A stable counting sort in two steps, each of which writes to few enough places for the cache to hold them.

    The first sorts into bins by four bases, and adds the flanks. `bounds` starts as zeros.
    """
    found, places, bounds, rows, before, after = index
    ends, bin_shift = scratch[0], _KEY_SHIFT + TWO * (width - THREE - _FOUR)
    ends[: _BINS + 1] = 0
    for row in range(size):
        ends[(found[row] >> bin_shift) + ONE] += TWO
    for number in range(_BINS):
        ends[number + 1] += ends[number]
    for row in range(size):
        prefetch(words, (found[min(row + _AHEAD, size - ONE)] & _POSITION) >> _FIVE)
        place = found[row]
        word, ahead, slot = (place & _POSITION) >> _FIVE, TWO * (place & _IN_WORD), ends[place >> bin_shift]
        earlier, text = window(words, word - ONE, ahead), window(words, word, ahead)
        prefetch(places, slot + _CACHE_LINE)
        places[slot], places[slot + ONE] = place, earlier << _HALF | text << TWO * width >> _HALF
        ends[place >> bin_shift] = slot + TWO
    start, keys = ZERO, ONE << bin_shift - _KEY_SHIFT
    for number in range(np.uint64(_BINS)):
        for slot in range(start, ends[number], TWO):
            bounds[(places[slot] >> _KEY_SHIFT) + ONE] += ONE
            for entries in (rows, before, after):
                prefetch(entries, np.uint64(slot) >> ONE)
        entry = start >> ONE
        for key in range(number * keys + ONE, (number + ONE) * keys + ONE):
            bounds[key], entry = entry, entry + bounds[key]
        for slot in range(start, ends[number], TWO):
            key, flanks = (places[slot] >> _KEY_SHIFT) + ONE, places[slot + ONE]
            entry = np.uint64(bounds[key])
            rows[entry], before[entry], after[entry], bounds[key] = slot, flanks >> _HALF, flanks, entry + ONE
        start = ends[number]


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
        waiting[turn, 0] = np.int64(index.places[waiting[turn, 0]] & _POSITION) - seed["offset"]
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
