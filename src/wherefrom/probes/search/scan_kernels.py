"""The steps of looking anchors up in a hash table of seeds: ask two bit filters, then compare entries with the text.

The highest bits of a hash index a filter or the buckets. An entry has a query's first `SPAN` bases, then the number of
its seed, then the shift that brings an anchor's text to one base before the site.
"""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.anchor_kernels import AFTER, BEFORE, LEAD, POSITION, SPARE, START_BITS
from wherefrom.probes.search.bit_kernels import HEAD, ONE, TWO, ZERO, Bits, differences, popcount, prefetch
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.seeds import GAP_MARGIN, SPAN, Seeds

Counts = NDArray[np.uint32]
Room = NDArray[np.int32]  # how many more sites each probe may collect

MIX, REMIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
MEMO_BITS = 12
READ_AHEAD = np.uint64(24)
_HALF_AHEAD, _CROWDED = READ_AHEAD // TWO, np.uint64(8)
_SIX, _LOW_SIX, _WORD = np.uint64(6), np.uint64(63), np.uint64(64)
_BASES, _LONGEST_LEAD, _START_BITS = HEAD[SPAN], np.uint64(LEAD - 1), np.uint64(START_BITS)
_BEFORE_ANY_GAP, _MEMO_SHIFT = HEAD[GAP_MARGIN], np.uint64(64 - MEMO_BITS)
_OVERHANG = np.uint64(2 * (LEAD + SPAN - 32))  # the bits of a window that do not fit in one word with the lead
_OVERHANG_SHIFT, _AFTER_SHIFT = _WORD - _OVERHANG, np.uint64(2 * LEAD) - _OVERHANG


@kernel(_nrt=False)
def hash_seeds(
    queries: Words,
    seeds: Seeds,
    ends: Words,
    core_filters: Words,
    shape_filters: Words,
    filter_shift: Bits,
    bucket_shift: Bits,
    buckets: Words,
) -> None:
    """Each seed has the queries up to its end. Enter them in the filters, note their buckets, and make them entries."""
    first = ZERO
    for number in range(np.uint64(len(seeds))):
        seed = seeds[number]
        level, later, earlier, anchor = seed["level"], seed["later"], seed["earlier"], seed["site_anchor"]
        core, core_number, shape_number = seed["core"] >> SPARE, seed["core_number"], seed["shape_number"]
        first_bucket, tag = shape_number << _WORD - bucket_shift, number << _SIX | TWO * (_LONGEST_LEAD - anchor)
        for index in range(first, ends[number]):
            query = queries[index]
            key = (query & level | (query & later) >> TWO | (query & earlier) << TWO) << TWO * anchor >> SPARE
            core_bit, shape_bit = (key & core) * MIX >> filter_shift, key * REMIX >> filter_shift
            core_filters[core_number, core_bit >> _SIX] |= ONE << (core_bit & _LOW_SIX)
            shape_filters[shape_number, shape_bit >> _SIX] |= ONE << (shape_bit & _LOW_SIX)
            queries[index], buckets[index] = query & _BASES | tag, first_bucket | key * MIX >> bucket_shift
        first = ends[number]


@kernel(_nrt=False)
def take_turns(groups: Words, sizes: Counts, turns: Counts) -> None:
    """Count the items into their groups, and note how many came before each."""
    for index in range(np.uint64(len(groups))):
        turns[index] = sizes[groups[index]]
        sizes[groups[index]] += ONE


@kernel(_nrt=False)
def sift(anchors: Words, count: int, mask: Bits, mix: Bits, bits: Words, shift: Bits, passed: Words) -> int:
    """Copy to `passed`, and count, the anchors whose key under the mask has its bit set. Row 0 has the windows."""
    kept, first, end = ZERO, ZERO, np.uint64(count)
    while first < end:
        # Answers are gathered in a register: a store for each would hold up the loads that follow it.
        found = ZERO
        for index in range(end - first if end - first < _WORD else _WORD):
            bit = (anchors[0, first + index] & mask) * mix >> shift
            found |= (bits[bit >> _SIX] >> (bit & _LOW_SIX) & ONE) << index
        while found:
            chosen = first + np.uint64(popcount(~found & (found - ONE)))
            passed[0, kept], passed[1, kept] = anchors[0, chosen], anchors[1, chosen]
            found &= found - ONE
            kept += ONE
        first += _WORD
    return int(kept)


@subroutine
def _may_be_gapped(level: Bits, shifted: Bits) -> Bits:
    """Whether one step from a diagonal with these differences to another could leave at most one mismatch."""
    rest = shifted & (shifted - ONE)
    return (popcount(level & (shifted ^ (ZERO - shifted))) <= 1) | (level & (rest ^ (ZERO - rest)) == ZERO)


@kernel(_nrt=False)
def compare(
    anchors: Words,
    done: int,
    count: int,
    mask: Bits,
    bucket_shift: Bits,
    buckets: Counts,
    entries: Words,
    owners: Counts,
    seeds: Seeds,
    span: Bits,
    room: Room,
    fruitless: Words,
    likely: Positions,
    found: int,
    enough: int,
) -> tuple[int, int]:
    """Add the likely hits of the anchors after those `done`, until `enough` are `found`. Return both counts.

    `buckets` has starts and ends in turn. `fruitless` has rows of a text and the end of a bucket that gave it nothing.
    """
    while done < count and found < enough:
        index = np.uint64(done)
        done += 1
        prefetch(buckets, (anchors[0, index + READ_AHEAD] & mask) * MIX >> bucket_shift << ONE)
        prefetch(entries, buckets[(anchors[0, index + _HALF_AHEAD] & mask) * MIX >> bucket_shift << ONE])
        window, place = anchors[0, index], anchors[1, index]
        slot = (window & mask) * MIX >> bucket_shift << ONE
        first, end = np.uint64(buckets[slot]), np.uint64(buckets[slot + ONE])
        lead, rest = place & BEFORE | window >> _OVERHANG, window << _OVERHANG_SHIFT | (place & AFTER) << _AFTER_SHIFT
        # The copies of a satellite would otherwise each be compared with all its probes.
        memo, crowded = ((lead ^ rest) + end) * MIX >> _MEMO_SHIFT, end - first > _CROWDED
        if crowded and fruitless[memo, 0] == lead and fruitless[memo, 1] == rest and fruitless[memo, 2] == end:
            continue
        found_before, stale = found, False
        for row in range(first, end):
            entry = entries[row]
            shift = entry & _LOW_SIX
            text = lead << shift | rest >> ONE >> (_LOW_SIX - shift)
            level = differences(entry, text << TWO) & span
            earlier, later = differences(entry, text) & span, differences(entry, text << TWO << TWO) & span
            gapped = _may_be_gapped(level, earlier) | _may_be_gapped(level, later)
            if not ((popcount(level) <= 2) | gapped & (popcount(level & _BEFORE_ANY_GAP) <= 1)):
                continue
            # Several seeds may lead to one site; only the first of them reports it.
            own, number = entry >> _SIX & _LOW_SIX, ZERO
            while number <= own:
                seed = seeds[number]
                if not level & seed["level"] | later & seed["later"] | earlier & seed["earlier"]:
                    break
                number += ONE
            if (number == own or crowded) and room[owners[row] >> ONE] <= 0:
                stale = True
            elif number == own:
                likely[found] = owners[row] << _START_BITS | (place & POSITION) + (shift >> ONE) - _LONGEST_LEAD
                found += 1
        if stale:  # drop the entries of probes that have no room left, or repeats would take quadratic time
            kept = first
            for row in range(first, end):
                entries[kept], owners[kept] = entries[row], owners[row]
                kept += np.uint64(room[owners[kept] >> ONE] > 0)
            buckets[slot + ONE] = kept
        elif crowded and found == found_before:
            fruitless[memo, 0], fruitless[memo, 1], fruitless[memo, 2] = lead, rest, end
    return done, found


@kernel(_nrt=False)
def admit(hits: Integers, room: Room) -> int:
    """Move to the front, and count, the hits that their probes still have room for. The room is used up."""
    count = ZERO
    for index in range(np.uint64(len(hits))):
        probe = np.uint64(hits[index] >> START_BITS + 1)
        if room[probe] > 0:
            room[probe] -= 1
            hits[count] = hits[index]
            count += ONE
    return int(count)
