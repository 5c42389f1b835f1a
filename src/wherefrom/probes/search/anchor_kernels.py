"""Anchors: the places in the genome where a partition's prefix begins, queued by the bases that follow it.

An anchor carries all the text that the search reads before it has a likely site, in two words. Its window has `SPAN`
bases from the anchor on. Its place has the `LEAD` bases before those, the two after them, and its position.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import ALL, EACH_BASE, ONE, THREE, TWO, ZERO, Bits, popcount, prefetch
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.seeds import PREFIX, SPAN

START_BITS = 36  # of a position. A hit is its query's number, then the site's start
LEAD = 12  # more bases than lie before any seed's anchor
SPARE = np.uint64(64 - 2 * SPAN)  # windows and keys are shifted down by this, since a product only mixes bits upwards
_POSITION = np.uint64((1 << START_BITS) - 1)
_BEFORE = ~(ALL >> np.uint64(2 * LEAD))
_AFTER = ~(_BEFORE | _POSITION)
_OVERHANG = np.uint64(2 * (LEAD + SPAN - 32))  # the bits of a window that do not fit in one word with the lead
_LEAD_SHIFT, _AFTER_SHIFT = np.uint64(64 - 2 * LEAD), np.uint64(2 * (SPAN - LEAD))
_FIVE, _LAST_BASE, _AHEAD = np.uint64(5), np.uint64(62), np.uint64(24)
_WORDS_AT_ONCE = 1024


class Queues(NamedTuple):
    """A row for each value of the bases after the prefix; their number is a power of four."""

    windows: Words
    places: Words
    sizes: Words
    shift: Bits  # brings those bases to the end of a word
    matches: Words
    numbers: NDArray[np.uint32]


def empty_queues(split: int, capacity: int) -> Queues:
    """Queues by `split` bases."""
    windows, places = np.empty((2, 4**split, capacity), np.uint64)
    sizes, shift = np.zeros(4**split, np.uint64), np.uint64(64 - 2 * (PREFIX + split))
    return Queues(
        windows, places, sizes, shift, np.empty(_WORDS_AT_ONCE, np.uint64), np.empty(_WORDS_AT_ONCE, np.uint32)
    )


@kernel
def unpack_anchor(bases: Bits, place: Bits) -> tuple[int, Bits, Bits]:
    """The anchor's position, and the two words of text that begin `LEAD` bases before it."""
    rest = bases << np.uint64(64) - _OVERHANG | (place & _AFTER) << np.uint64(2 * LEAD) - _OVERHANG
    return int(np.int64(place & _POSITION)), place & _BEFORE | bases >> _OVERHANG, rest


@subroutine(_nrt=False)
def _mark_prefix(here: Words, following: Words, prefix: int, matches: Words) -> None:
    for index in range(len(here)):
        wrong = ZERO
        for base in range(PREFIX):
            text = here[index] << np.uint64(2 * base) | following[index] >> ONE >> np.uint64(63 - 2 * base)
            wrong |= text ^ (np.uint64(prefix >> 2 * (PREFIX - 1 - base)) & THREE) * EACH_BASE
        matches[index] = ~(wrong | wrong >> ONE) & EACH_BASE


@subroutine(_nrt=False)
def _queue_words(words: Words, first: int, last: int, prefix: int, queues: Queues) -> None:
    windows, places, sizes, shift, matches, numbers = queues
    _mark_prefix(words[first:last], words[first + 1 : last + 1], prefix, matches)
    for index in range(last - first):
        numbers[index] = index
    # Each round takes one match from every word that has any left.
    words_left, last_queue = np.uint64(last - first), np.uint64(len(sizes) - 1)
    while words_left:
        kept = ZERO
        for index in range(words_left):
            bits = matches[index]
            matches[kept], numbers[kept] = bits, numbers[index]
            kept += np.uint64(bits != ZERO)
        for index in range(kept):
            bits, word = matches[index], np.uint64(first) + numbers[index]
            behind = np.uint64(popcount(~bits & (bits - ONE)))
            ahead, here = _LAST_BASE - behind, words[word]
            text = here << ahead | words[word + ONE] >> TWO >> behind
            before = (words[word - ONE] << ahead | here >> TWO >> behind) << _LEAD_SHIFT
            queue = text >> shift & last_queue
            size = sizes[queue]
            prefetch(windows[queue], size + _AHEAD)
            prefetch(places[queue], size + _AHEAD)
            windows[queue, size] = text >> SPARE
            places[queue, size] = before | text << _AFTER_SHIFT & _AFTER | word << _FIVE | ahead >> ONE
            sizes[queue], matches[index] = size + ONE, bits & (bits - ONE)
        words_left = kept


@kernel(_nrt=False)
def queue_anchors(words: Words, stretches: Positions, width: int, prefix: int, queues: Queues, full: int) -> int:
    """Read stretches of `width` words until a queue has `full` anchors. Return how many were read."""
    for index, start in enumerate(stretches):
        end = min(start + width, len(words) - 2)
        for first in range(start, end, _WORDS_AT_ONCE):
            _queue_words(words, first, min(first + _WORDS_AT_ONCE, end), prefix, queues)
        for size in queues.sizes:
            if size >= full:
                return index + 1
    return len(stretches)
