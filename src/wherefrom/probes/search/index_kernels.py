"""A passing index of the places in the genome where a partition's three bases begin, by the rest of their key."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import (
    EACH_BASE,
    ONE,
    THREE,
    TWO,
    WORD_LANES,
    ZERO,
    Bits,
    keep_lanes,
    prefetch,
    trailing_zeros,
)

Counts = NDArray[np.uint32]

PREFIX = 3  # `collect` is written for three
START_BITS = 36  # of a position. A hit is its query's number, then the site's start
STRETCH_WORDS, _BINS = 512, 256
POSITION, _KEY_SHIFT = np.uint64((1 << START_BITS) - 1), np.uint64(START_BITS)
_FOUR, _FIVE, _IN_WORD, _HALF, _SECOND_LAST_BASE, _LAST_BASE, _WORD = map(np.uint64, (4, 5, 31, 32, 60, 62, 64))
_STRETCH, _AHEAD, _WORD_LANES, _SHIFTS = map(np.uint64, (STRETCH_WORDS, 32, WORD_LANES, 63))
SCRATCH = 5, 32 * STRETCH_WORDS + 13 * WORD_LANES  # the rows must not share their places in the cache


class Index(NamedTuple):
    """Bucket k has the entries from bounds[k] to bounds[k + 1]."""

    found: Words  # the rest of a key, then its position. `before` and `after` may share its memory
    places: Words  # each of those, followed by its flanks: the 16 bases before the key, and the 16 after
    bounds: Counts
    rows: Counts  # of each entry in `places`
    before: Counts
    after: Counts


@subroutine(_nrt=False, inline="always")
def _sift(columns: tuple[Words, ...], count: Bits) -> Bits:
    """Move to the front, and count, the rows whose first column is not 0. There must be `WORD_LANES` to spare."""
    for row in range(_WORD_LANES):
        columns[0][count + row] = ZERO
    kept = ZERO
    for row in range(ZERO, count, _WORD_LANES):
        kept += keep_lanes(columns, np.uint64(row), kept)
    return kept


@subroutine(_nrt=False)
def _list_places(words: Words, first: Bits, count: Bits, prefix: Bits, width: Bits, scratch: Words) -> Bits:
    """Fill the last row of `scratch` with the places of the prefix in `count` words, and count them."""
    one, two, three = (prefix >> _FOUR) * EACH_BASE, (prefix >> TWO & THREE) * EACH_BASE, (prefix & THREE) * EACH_BASE
    matches, numbers, texts, sequels, places = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for row in range(count):
        here, following = words[first + row], words[first + row + ONE]
        wrong = here ^ one | (here << TWO | following >> _LAST_BASE) ^ two
        wrong |= (here << _FOUR | following >> _SECOND_LAST_BASE) ^ three
        matches[row] = ~(wrong | wrong >> ONE) & EACH_BASE
    for row in range(count):  # a loop over few arrays is one that the compiler vectorises
        numbers[row], texts[row], sequels[row] = first + row, words[first + row], words[first + row + ONE]
    size, last_key = ZERO, (ONE << TWO * (width - THREE)) - ONE
    # Each round takes one match from every word that has any left, which spares a branch that cannot be predicted.
    while count:
        count = _sift((matches, numbers, texts, sequels), count)
        whole = (count + _WORD_LANES - ONE) // _WORD_LANES * _WORD_LANES
        for row in range(whole):
            behind = trailing_zeros(matches[row])
            text = texts[row] << (_LAST_BASE - behind & _SHIFTS) | sequels[row] >> TWO >> (behind & _SHIFTS)
            key = text >> _WORD - TWO * width & last_key
            places[size + row] = key << _KEY_SHIFT | numbers[row] << _FIVE | _IN_WORD - (behind >> ONE)
        for row in range(whole):
            matches[row] &= matches[row] - ONE
        size += count
    return size


@kernel(_nrt=False)
def collect(
    words: Words, first: Bits, prefix: Bits, width: Bits, wanted: NDArray[np.uint8], index: Index, scratch: Words
) -> tuple[Bits, Bits]:
    """Note the places with wanted keys from word `first` on, until the index is full: the next word, and how many."""
    found, flags, listed = index.found, scratch[0], scratch[4]
    end, size = np.uint64(len(words) - 2), ZERO
    while first < end and size + _HALF * _STRETCH < np.uint64(len(found)):
        stretch = min(end - first, _STRETCH)
        count = _list_places(words, first, stretch, prefix, width, scratch)
        first += stretch
        for row in range(count):
            prefetch(words, first + TWO * row)
            flags[row] = wanted[listed[row] >> _KEY_SHIFT]
        count = _sift((flags, listed), count)
        for row in range(count):
            found[size + row] = listed[row]
        size += count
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
        prefetch(words, (found[min(row + _AHEAD, size - ONE)] & POSITION) >> _FIVE)
        place = found[row]
        word, ahead, slot = (place & POSITION) >> _FIVE, TWO * (place & _IN_WORD), ends[place >> bin_shift]
        earlier = words[word - ONE] << ahead | words[word] >> TWO >> _LAST_BASE - ahead
        text = words[word] << ahead | words[word + ONE] >> TWO >> _LAST_BASE - ahead
        prefetch(places, slot + _WORD_LANES)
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
