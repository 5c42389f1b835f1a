"""A passing index of the places in the genome where a partition's three bases begin, by the rest of their key."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import EACH_BASE, ONE, THREE, TWO, ZERO, Bits, prefetch, trailing_zeros

Counts = NDArray[np.uint32]

PREFIX = 3  # `collect` is written for three
START_BITS = 36  # of a position. A hit is its query's number, then the site's start
STRETCH_WORDS = 512
POSITION, _KEY_SHIFT = np.uint64((1 << START_BITS) - 1), np.uint64(START_BITS)
_FOUR, _FIVE, _IN_WORD, _HALF, _SECOND_LAST_BASE, _LAST_BASE, _WORD = map(np.uint64, (4, 5, 31, 32, 60, 62, 64))
_STRETCH, AHEAD = np.uint64(STRETCH_WORDS), np.uint64(32)


class Index(NamedTuple):
    """Bucket k has the entries from bounds[k] to bounds[k + 1]."""

    places: Words  # the rest of a key, then its position; in the order found
    flanks: Words  # the 16 bases before each of those keys, and the 16 after
    bounds: Counts
    rows: Counts  # of each entry in `places`
    before: Counts
    after: Counts


@kernel(_nrt=False)
def collect(
    words: Words, first: Bits, prefix: Bits, width: Bits, wanted: NDArray[np.uint8], index: Index, scratch: Words
) -> tuple[Bits, Bits]:
    """Note the places with wanted keys from word `first` on, until the index is full: the next word, and how many."""
    one, two, three = (prefix >> _FOUR) * EACH_BASE, (prefix >> TWO & THREE) * EACH_BASE, (prefix & THREE) * EACH_BASE
    places, flanks, matches, numbers = index.places, index.flanks, scratch[0], scratch[1]
    end, size, last_key = np.uint64(len(words) - 2), ZERO, np.uint64(len(wanted) - 1)
    while first < end and size + _HALF * _STRETCH < np.uint64(len(places)):
        words_left, known = min(end - first, _STRETCH), size
        for row in range(words_left):
            here, following = words[first + row], words[first + row + ONE]
            wrong = here ^ one | (here << TWO | following >> _LAST_BASE) ^ two
            wrong |= (here << _FOUR | following >> _SECOND_LAST_BASE) ^ three
            matches[row], numbers[row] = ~(wrong | wrong >> ONE) & EACH_BASE, first + row
        first += words_left
        # Each round takes one match from every word that has any left, which spares a branch that cannot be predicted.
        while words_left:
            kept = ZERO
            for row in range(words_left):
                bits = matches[row]
                matches[kept], numbers[kept] = bits, numbers[row]
                kept += np.uint64(bits != ZERO)
            for row in range(kept):
                bits, word = matches[row], numbers[row]
                behind = trailing_zeros(bits)
                text = words[word] << _LAST_BASE - behind | words[word + ONE] >> TWO >> behind
                key = text >> _WORD - TWO * width & last_key
                places[size], matches[row] = (
                    key << _KEY_SHIFT | word << _FIVE | _IN_WORD - (behind >> ONE),
                    bits & (bits - ONE),
                )
                size += np.uint64(wanted[key])
            words_left = kept
        for row in range(known, size):
            word, ahead = (places[row] & POSITION) >> _FIVE, TWO * (places[row] & _IN_WORD)
            before = words[word - ONE] << ahead | words[word] >> TWO >> _LAST_BASE - ahead
            text = words[word] << ahead | words[word + ONE] >> TWO >> _LAST_BASE - ahead
            flanks[row] = before << _HALF | text << TWO * width >> _HALF
    return first, size


@kernel(_nrt=False)
def sort_by_key(index: Index, size: Bits) -> None:
    """A counting sort. `bounds` starts as zeros, and `rows` has `AHEAD` entries to spare."""
    places, flanks, bounds, rows, before, after = index
    for row in range(size):
        bounds[(places[row] >> _KEY_SHIFT) + TWO] += ONE
    for key in range(ONE, np.uint64(len(bounds))):
        bounds[key] += bounds[key - ONE]
    for row in range(size):
        prefetch(rows, bounds[(places[min(row + AHEAD, size - ONE)] >> _KEY_SHIFT) + ONE])
        slot = (places[row] >> _KEY_SHIFT) + ONE
        rows[bounds[slot]] = row
        bounds[slot] += ONE
    for entry in range(size):
        prefetch(flanks, rows[entry + AHEAD])
        both = flanks[rows[entry]]
        before[entry], after[entry] = both >> _HALF, both
