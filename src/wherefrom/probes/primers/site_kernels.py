"""How well a primer binds a site. Both are read from the primer's 3' end, in a word's highest bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Words
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.primers.rules import CLEAR, EXACT_END, LONGEST_PRODUCT, MISMATCHES, SHORTEST_PRODUCT
from wherefrom.probes.search.align_kernels import GAP_MARGIN, count_up_to
from wherefrom.probes.search.bit_kernels import HEAD, TWO, Bits, differences, popcount, prefetch, window
from wherefrom.probes.search.genome import START_BITS, Positions

# A place is a position on the genome's axis with its record's number above it, so that records lie far apart.
RECORD_SHIFT = START_BITS + 1
POSITION = (1 << RECORD_SHIFT) - 1
FAR = 99  # more than any distance
SLACK = 2  # sites this near each other are one, aligned in two ways
_GAP, _END, _NEAR_END = 2, HEAD[EXACT_END], HEAD[GAP_MARGIN]
_SWAPS = np.array([[width, (2**64 - 1) // (2**width + 1)] for width in (2, 4, 8, 16, 32)], np.uint64)

PRIMER = np.dtype(
    [
        ("word", np.uint64),  # 5' to 3'
        ("length", np.int64),
        ("edge", np.int64),  # the 5' end on the genome's axis: where an amplicon starts, or ends
        ("tip", np.int64),  # the 3' end
        ("right", np.bool_),  # it reads as the minus strand, and so ends an amplicon
        ("tm", np.float64),
        ("penalty", np.float64),
    ],
    align=True,
)
Primers = NDArray[Any]


class PrimerSites(NamedTuple):
    """List 2i has the sites where primer i could start a product, and 2i + 1 those where it could end one."""

    turned: Words  # each primer's reverse complement
    lengths: Integers
    complete: Flags  # all of the primer's sites are listed
    bounds: Positions  # list k runs from bounds[k] to bounds[k + 1]
    places: Positions  # of each site's 5' end, in order
    distances: NDArray[np.int8]
    binds: Flags


@subroutine(_nrt=False, forceinline=True)
def _site(words: Words, edge: int, length: int, right: bool) -> Bits:
    """What faces the primer whose 5' end is at `edge`, as it compares with the primer's reverse complement."""
    start = edge - length if right else edge + length - 32
    text = window(words, np.uint64(start >> 5), np.uint64(2 * (start & 31)))
    if right:
        return text
    for level in range(len(_SWAPS)):
        width, low = _SWAPS[level, 0], _SWAPS[level, 1]
        text = (text & low) << width | text >> width & low
    return ~text


@subroutine(_nrt=False)
def _align(turned: Bits, length: int, site: Bits) -> tuple[int, int, int]:
    """The fewest mismatches, and if that takes a gap, the bases before it and 1 or -1 for a longer or shorter site."""
    level = differences(turned, site) & HEAD[length]
    fewest, gap, shift = popcount(level), 0, 0
    for option, shifted in ((1, site << TWO), (-1, site >> TWO)):
        beyond, skipped = differences(turned, shifted) & HEAD[length], option < 0
        if _GAP + max(popcount(level & beyond) - skipped, 0) < fewest:
            for before in range(GAP_MARGIN, length - GAP_MARGIN - skipped + 1):
                here = _GAP + popcount(level & HEAD[before] | beyond & ~HEAD[before + skipped])
                if here < fewest:
                    fewest, gap, shift = here, before, option
    return fewest, gap, shift


@subroutine(_nrt=False)
def _end_weight(mismatches: Bits) -> int:
    """What mismatches near the 3' end add to a distance, beyond one each."""
    return int(popcount(mismatches & _NEAR_END) + 2 * popcount(mismatches & _END))


@subroutine(_nrt=False, forceinline=True)
def _judge(turned: Bits, length: int, site: Bits, beyond: int) -> tuple[int, bool]:
    """The site's distance, and whether the primer binds it. A distance of `beyond` or more may be given as FAR."""
    level = differences(turned, site)
    extra = _end_weight(level)
    if extra + popcount(level & _NEAR_END) >= beyond:
        return FAR, False
    mismatches = _align(turned, length, site)[0]
    return mismatches + extra, mismatches <= MISMATCHES and not level & _END


@kernel(_nrt=False)
def judge_hits(words: Words, starts: Positions, sites: PrimerSites) -> None:
    """Make sites of the search's hits, which `places` holds at first. A gap may have moved a hit's 3' end by one."""
    places, position = sites.places, (1 << START_BITS) - 1
    for number in range(len(sites.bounds) - 1):
        turned, length, right = sites.turned[number >> 1], sites.lengths[number >> 1], bool(number & 1)
        for row in range(sites.bounds[number], sites.bounds[number + 1]):
            prefetch(words, (places[min(row + 8, len(places) - 1)] & position) >> 5)
            start = places[row] & position
            record = count_up_to(starts, start) - 1
            edge = nominal = start + length * right
            distance, binds = _judge(turned, length, _site(words, edge, length, right), FAR)
            for moved in range(nominal - 1, nominal - 1 if binds else nominal + 2, 2):
                other, other_binds = _judge(turned, length, _site(words, moved, length, right), max(distance, CLEAR))
                if (other_binds, -other) > (binds, -distance):
                    edge, distance, binds = moved, other, other_binds
            places[row], sites.distances[row], sites.binds[row] = record << RECORD_SHIFT | edge, distance, binds


@kernel(_nrt=False)
def follow_diagonals(
    words: Words, edges: Positions, diagonals: Positions, spans: Integers, shifts: Integers, sites: PrimerSites
) -> None:
    """Fill each list with the sites without a gap that lie at its span of the diagonals, moved by its shift."""
    size = 0
    for number in range(len(spans)):
        turned, length, right = sites.turned[number >> 1], sites.lengths[number >> 1], bool(number & 1)
        for row in range(spans[number, 0], spans[number, 1]):
            record, edge = diagonals[row] >> RECORD_SHIFT, (diagonals[row] & POSITION) + shifts[number]
            if edges[2 * record] <= edge - length * right <= edges[2 * record + 1] - length:
                level = differences(turned, _site(words, edge, length, right)) & HEAD[length]
                sites.places[size], sites.binds[size] = record << RECORD_SHIFT | edge, not level & _END
                sites.distances[size] = popcount(level) + _end_weight(level)
                size += popcount(level) <= MISMATCHES
        sites.bounds[number + 1] = size


@kernel
def scan_for_misses(
    words: Words, edges: Positions, sites: PrimerSites, pair: tuple[int, int], own: tuple[int, int]
) -> Integers:
    """Look beside each site of either primer for either primer, passing over the `own` start and end.

    Gives the nearest place and all those under CLEAR, as rows of distance, start, end, left primer and right primer.
    """
    found, size, bound = np.empty((16, 5), np.int64), 0, FAR
    for number in (2 * pair[0], 2 * pair[1] + 1, 2 * pair[0] + 1, 2 * pair[1]):
        right = bool(number & 1)
        for row in range(sites.bounds[number], sites.bounds[number + 1]):
            record, edge, spent = sites.places[row] >> RECORD_SHIFT, sites.places[row] & POSITION, sites.distances[row]
            low = max(edge - LONGEST_PRODUCT, edges[2 * record]) if right else edge + SHORTEST_PRODUCT
            high = edge - SHORTEST_PRODUCT if right else min(edge + LONGEST_PRODUCT, edges[2 * record + 1])
            at_own = abs(edge - own[number & 1]) <= SLACK
            for partner in pair:
                turned, length, least, best = sites.turned[partner], sites.lengths[partner], bound - spent, -1
                for other in range(low, high + 1 if least > 0 else low):
                    distance = _judge(turned, length, _site(words, other, length, not right), least)[0]
                    if distance < least and not (at_own and abs(other - own[1 - (number & 1)]) <= SLACK):
                        least, best = distance, other
                if best >= 0:
                    found = found if size < len(found) else np.concatenate((found, found))
                    ends = (best, edge, partner, number >> 1) if right else (edge, best, number >> 1, partner)
                    found[size, 0], found[size, 1], found[size, 2] = spent + least, ends[0], ends[1]
                    found[size, 3], found[size, 4] = ends[2], ends[3]
                    size, bound = size + 1, max(min(bound, spent + least), CLEAR)
    return found[:size]


@kernel(_nrt=False)
def align_at(words: Words, turned: Bits, length: int, edge: int, right: bool) -> tuple[int, int, int]:
    return _align(turned, length, _site(words, edge, length, right))
