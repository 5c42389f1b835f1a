"""A hash table of the seeds that begin with a prefix, and its search for a queue of anchors that begin likewise.

The anchors go through short loops that are free of branches where they can be: ask two bit filters, then compare the
table's entries with the text.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.probes.search.align_kernels import is_site
from wherefrom.probes.search.anchor_kernels import LEAD, SPARE, START_BITS, unpack_anchor
from wherefrom.probes.search.bit_kernels import (
    ONE,
    TWO,
    ZERO,
    Bits,
    differences,
    head,
    may_be_gapped,
    popcount,
    prefetch,
    window,
)
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.seeds import SPAN, Seeds

Counts = NDArray[np.uint32]

_MIX, _REMIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_SIX, _LOW_SIX, _TWELVE = np.uint64(6), np.uint64(63), np.uint64(12)
_NONE: Bits = np.int64(0)  # a literal 0 would have numba compile its callee twice
MEMO_BITS = 10
_MEMO_SHIFT = np.uint64(64 - MEMO_BITS)
_AHEAD = 12
_CROWDED = 8


class Job(NamedTuple):
    """What is looked for, and where. Queries 2i and 2i + 1 are probe i and its reverse complement."""

    words: Words
    unknown: Positions
    edges: Positions  # start, end, start, end, ... of the records
    length: int
    worst: int  # the worst rank of alignment that counts
    seeds: Seeds
    room: NDArray[np.int32]  # how many more sites each probe may collect


class Table(NamedTuple):
    """The first filter has a row for each core, the rest for each shape. The highest bits of a hash index them."""

    first_filter: Words
    second_filter: Words
    filter_shift: Bits
    buckets: Counts  # start, end, start, end, ... in `entries`
    bucket_shift: Bits
    entries: Words  # in pairs: a query; then its number, its seed's number, and the shift from `LEAD` to its site


class Scratch(NamedTuple):
    """Room for one queue of anchors."""

    passed: Counts
    passed_windows: Words
    chosen: Counts
    chosen_places: Words
    slots: Counts
    fruitless: Words  # rows of a text and the end of a bucket in which it found nothing close


@subroutine(_nrt=False)
def _key(query: Bits, seeds: Seeds, seed: int) -> Bits:
    """What the site must hold under the seed."""
    return query & seeds.level[seed] | (query & seeds.later[seed]) >> TWO | (query & seeds.earlier[seed]) << TWO


@subroutine(_nrt=False)
def _count_keys(queries: Words, seeds: Seeds, seed: int, table: Table, slots: Counts, ranks: Counts) -> None:
    """Enter one seed of each query in the filters, and note its bucket and its turn there."""
    shape, anchor = seeds.shape[seed], np.uint64(2 * seeds.site_anchor[seed])
    first, second, buckets = table.first_filter[seeds.core[shape]], table.second_filter[shape], table.buckets[shape]
    core = seeds.cores[seeds.core[shape]] >> SPARE
    for index, query in enumerate(queries):
        key = _key(query, seeds, seed) << anchor >> SPARE
        bit, other = (key & core) * _MIX >> table.filter_shift, key * _REMIX >> table.filter_shift
        first[bit >> _SIX] |= ONE << (bit & _LOW_SIX)
        second[other >> _SIX] |= ONE << (other & _LOW_SIX)
        slots[index] = key * _MIX >> table.bucket_shift << ONE
    for index, slot in enumerate(slots):
        ranks[index] = buckets[slot]
        buckets[slot] += 2


@subroutine(_nrt=False)
def _lay_out_buckets(buckets: Counts) -> None:
    """Turn sizes into starts and ends."""
    total = ZERO
    for row in buckets:
        for index in range(0, len(row), 2):
            row[index], row[index + 1], total = total, total + row[index], total + row[index]


@subroutine(_nrt=False)
def _enter_keys(
    queries: Words, owners: Positions, seeds: Seeds, seed: int, table: Table, slots: Counts, ranks: Counts
) -> None:
    buckets, tag = table.buckets[seeds.shape[seed]], seed << 6 | 2 * (LEAD - 1 - seeds.site_anchor[seed])
    for index, slot in enumerate(slots):
        ranks[index] += buckets[slot]
    for index, place in enumerate(ranks):
        prefetch(table.entries, ranks[min(index + 2 * _AHEAD, len(ranks) - 1)])
        table.entries[place], table.entries[place + ONE] = queries[index], owners[index] << 12 | tag


@kernel(_nrt=False)
def fill_table(queries: Words, owners: Positions, plan: Positions, seeds: Seeds, table: Table, notes: Counts) -> None:
    """A row of `plan` has a seed, the first and last of its queries, and where its columns of `notes` begin."""
    for entering in (False, True):
        for row in range(len(plan)):
            seed, first, last, column = plan[row, 0], plan[row, 1], plan[row, 2], plan[row, 3]
            slots, ranks = notes[0][column : column + last - first], notes[1][column : column + last - first]
            if entering:
                _enter_keys(queries[first:last], owners[first:last], seeds, seed, table, slots, ranks)
            else:
                _count_keys(queries[first:last], seeds, seed, table, slots, ranks)
        if not entering:
            _lay_out_buckets(table.buckets)


@subroutine(_nrt=False)
def _filter(windows: Words, mask: Bits, mix: Bits, bits: Words, shift: Bits, passed: Counts) -> int:
    """List the windows whose key under the mask has its bit set."""
    count = ZERO
    for first in range(0, len(windows), 64):
        # Answers are gathered in a register: a store for each would hold up the loads that follow it.
        found, run = ZERO, windows[first : first + 64]
        for index in range(np.uint64(len(run))):
            bit = (run[index] & mask) * mix >> shift
            found |= (bits[bit >> _SIX] >> (bit & _LOW_SIX) & ONE) << index
        while found:
            passed[count] = first + popcount(~found & (found - ONE))
            found &= found - ONE
            count += ONE
    return int(np.int64(count))


@subroutine(_nrt=False)
def _sift(table: Table, core: int, mask: Bits, windows: Words, scratch: Scratch) -> int:
    """List the anchors whose core may be in the table, and their windows."""
    count = _filter(windows, mask, _MIX, table.first_filter[core], table.filter_shift, scratch.passed)
    for index in range(count):
        scratch.passed_windows[index] = windows[scratch.passed[index]]
    return count


@subroutine(_nrt=False)
def _choose(table: Table, shape: int, mask: Bits, passed: int, places: Words, scratch: Scratch) -> int:
    """Of those, list the anchors whose whole key may be in the table, with their buckets and places."""
    windows, chosen = scratch.passed_windows[:passed], scratch.chosen
    count = _filter(windows, mask, _REMIX, table.second_filter[shape], table.filter_shift, chosen)
    for index in range(count):
        scratch.slots[index] = (windows[chosen[index]] & mask) * _MIX >> table.bucket_shift << ONE
        scratch.chosen_places[index] = places[scratch.passed[chosen[index]]]
    for index in range(count, count + 2 * _AHEAD):  # `_check` reads ahead
        scratch.slots[index] = 0
    return count


@subroutine
def _is_close(query: Bits, text: Bits, span: Bits) -> Bits:
    """A quick test that every site passes. `text` begins one base before the site."""
    level = differences(query, text << TWO) & span
    shorter, longer = differences(query, text) & span, differences(query, text << TWO << TWO) & span
    return (popcount(level) <= 2) | may_be_gapped(level, shorter) | may_be_gapped(level, longer)


@subroutine(_nrt=False)
def _next_close(entries: Words, place: Bits, end: Bits, lead: Bits, rest: Bits, span: Bits) -> Bits:
    """The next entry that passes the quick test, or `end`. The text around the anchor is `lead`, then `rest`."""
    while place < end:
        shift = entries[place + ONE] & _LOW_SIX
        if _is_close(entries[place], lead << shift | rest >> ONE >> (_LOW_SIX - shift), span):
            break
        place += TWO
    return place


@subroutine(_nrt=False)
def _is_first_seed(query: Bits, text: Bits, seeds: Seeds, seed: Bits) -> Bits:
    """Several seeds may lead to one site; only the first of them reports it."""
    for other in range(seed + 1):
        if text & seeds.site[other] == _key(query, seeds, other):
            return other == seed
    return False


@subroutine(_nrt=False)
def _sweep(entries: Words, buckets: Counts, slot: Bits, room: NDArray[np.int32]) -> None:
    """Drop the entries of probes that have no room left, or repeats would take quadratic time."""
    end = np.int64(buckets[slot])
    for place in range(end, buckets[slot + ONE], 2):
        entries[end], entries[end + 1] = entries[place], entries[place + 1]
        end += 2 * (room[entries[end + 1] >> _TWELVE >> ONE] > 0)
    buckets[slot + ONE] = end


@subroutine(_nrt=False)
def _check(
    job: Job, table: Table, shape: int, scratch: Scratch, first: int, last: int, hits: Positions, count: int
) -> tuple[int, int]:
    """Add the hits of some chosen anchors. Return where it stopped for lack of space, and the new count of hits."""
    words, seeds, room, span = job.words, job.seeds, job.room, head(min(job.length, SPAN))
    buckets, entries, slots = table.buckets[shape], table.entries, scratch.slots
    for index in range(first, last):
        prefetch(buckets, slots[index + 2 * _AHEAD])
        prefetch(entries, buckets[slots[index + _AHEAD]])
        slot = slots[index]
        place, end = np.uint64(buckets[slot]), np.uint64(buckets[slot + ONE])
        size, stale = np.int64(end - place) // 2, False
        if count + size > len(hits):
            return index, count
        anchor, lead, rest = unpack_anchor(scratch.passed_windows[scratch.chosen[index]], scratch.chosen_places[index])
        # Exact copies of a text that just misses many probes would otherwise be compared with them all, each time.
        memo = scratch.fruitless[((lead ^ rest) + end) * _MIX >> _MEMO_SHIFT]
        if size > _CROWDED and memo[0] == lead and memo[1] == rest and memo[2] == end:
            continue
        place = _next_close(entries, place, end, lead, rest, span)
        if size > _CROWDED and place == end:
            memo[0], memo[1], memo[2] = lead, rest, end
        while place < end:
            query, tag = entries[place], np.int64(entries[place + ONE])
            owner, seed = tag >> 12, tag >> 6 & 63
            start = anchor - seeds.site_anchor[seed]
            new = _is_first_seed(query, window(words, start), seeds, seed)
            if (new or size > _CROWDED) and room[owner >> 1] <= 0:
                stale = True
            elif new and is_site(words, job.unknown, job.edges, query, job.length, start, job.worst):
                hits[count] = owner << START_BITS | start
                room[owner >> 1] -= 1
                count += 1
            place = _next_close(entries, place + TWO, end, lead, rest, span)
        if stale:
            _sweep(entries, buckets, slot, room)
    return last, count


@kernel
def scan(job: Job, table: Table, windows: Words, places: Words, scratch: Scratch) -> Positions:
    """The hits at a queue's anchors. A probe's come in an order that no other probe affects."""
    hits, count, seeds = np.empty(1 << 12, np.int64), _NONE, job.seeds
    for core, shared in enumerate(seeds.cores):
        passed = _sift(table, core, shared >> SPARE, windows, scratch)
        for shape, mask in enumerate(seeds.shapes):
            if seeds.core[shape] != core:
                continue
            done, chosen = _NONE, _choose(table, shape, mask >> SPARE, passed, places, scratch)
            while done < chosen:
                done, count = _check(job, table, shape, scratch, done, chosen, hits, count)
                if done < chosen:
                    hits = _doubled(hits)
    return hits[:count]


@subroutine
def _doubled(values: Positions) -> Positions:
    longer = np.empty(2 * len(values), np.int64)
    for index, value in enumerate(values):
        longer[index] = value
    return longer


@kernel(_nrt=False)
def admit(hits: Positions, room: NDArray[np.int32]) -> int:
    """Move to the front, and count, the hits that their probes still have room for. The room is used up."""
    count = 0
    for hit in hits:
        if room[hit >> START_BITS + 1] > 0:
            room[hit >> START_BITS + 1] -= 1
            hits[count] = hit
            count += 1
    return count
