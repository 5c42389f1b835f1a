"""Anchors: the places in the genome where a partition's three bases begin, queued by the bases that follow it.

An anchor carries all the text that the search reads before it has a likely site, in two words. Its window has `SPAN`
bases from the anchor on. Its place has the `LEAD` bases before those, the two after them, and its position.
"""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import EACH_BASE, HEAD, ONE, THREE, TWO, ZERO, Bits, popcount, prefetch
from wherefrom.probes.search.seeds import SPAN

START_BITS = 36  # of a position. A hit is its query's number, then the site's start
LEAD = 12  # more bases than lie before any seed's anchor
SPARE = np.uint64(64 - 2 * SPAN)  # windows and keys are shifted down by this, since a product only mixes bits upwards
POSITION, BEFORE = np.uint64((1 << START_BITS) - 1), HEAD[LEAD]
AFTER = ~(BEFORE | POSITION)
_LEAD_SHIFT, _AFTER_SHIFT = np.uint64(64 - 2 * LEAD), np.uint64(2 * (SPAN - LEAD))
_FOUR, _FIVE, _SECOND_LAST_BASE, _LAST_BASE, _AHEAD = (np.uint64(value) for value in (4, 5, 60, 62, 24))


@kernel(_nrt=False)
def queue_anchors(
    words: Words,
    first_words: Words,
    last_words: Words,
    prefix: Bits,
    queue_shift: Bits,
    full: Bits,
    queues: Words,
    sizes: Words,
    matches: Words,
    numbers: Words,
) -> Bits:
    """Read stretches of words until a queue has `full` anchors, and return how many were read.

    `queues` has, for each in turn, a row of windows and a row of places. `queue_shift` brings the bases that choose the
    queue to the end of a word. `matches` and `numbers` are scratch space, as long as a stretch.
    """
    one, two, three = (prefix >> _FOUR) * EACH_BASE, (prefix >> TWO & THREE) * EACH_BASE, (prefix & THREE) * EACH_BASE
    last_queue, capacity = np.uint64(len(sizes) - 1), np.uint64(len(queues)) // np.uint64(2 * len(sizes))
    stretch, filled = ZERO, False
    while stretch < len(first_words) and not filled:
        first, words_left = first_words[stretch], last_words[stretch] - first_words[stretch]
        stretch += ONE
        for index in range(words_left):
            here, following = words[first + index], words[first + index + ONE]
            wrong = here ^ one | (here << TWO | following >> _LAST_BASE) ^ two
            wrong |= (here << _FOUR | following >> _SECOND_LAST_BASE) ^ three
            matches[index], numbers[index] = ~(wrong | wrong >> ONE) & EACH_BASE, first + index
        # Each round takes one match from every word that has any left, which spares a branch that cannot be predicted.
        while words_left:
            kept = ZERO
            for index in range(words_left):
                bits = matches[index]
                matches[kept], numbers[kept] = bits, numbers[index]
                kept += np.uint64(bits != ZERO)
            for index in range(kept):
                bits, word = matches[index], numbers[index]
                behind = np.uint64(popcount(~bits & (bits - ONE)))
                ahead, here = _LAST_BASE - behind, words[word]
                text = here << ahead | words[word + ONE] >> TWO >> behind
                before = (words[word - ONE] << ahead | here >> TWO >> behind) << _LEAD_SHIFT
                queue = text >> queue_shift & last_queue
                size = sizes[queue]
                end = TWO * queue * capacity + size
                prefetch(queues, end + _AHEAD)
                prefetch(queues, end + capacity + _AHEAD)
                queues[end] = text >> SPARE
                queues[end + capacity] = before | text << _AFTER_SHIFT & AFTER | word << _FIVE | ahead >> ONE
                sizes[queue], matches[index] = size + ONE, bits & (bits - ONE)
                filled |= size >= full
            words_left = kept
    return stretch
