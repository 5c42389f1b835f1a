"""The best probeset of each track, by dynamic programming within branch and bound.

A set's score is the sum of its probes' values, less a cost for each pair of neighbours that lie close together.
"""

from typing import NamedTuple

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design.rules import CROWDING, FEWEST_PROBES, MOST_PROBES, SAME_LOCUS, WINDOW
from wherefrom.probes.search.align_kernels import count_up_to

_Tables = tuple[Floats, Floats, Floats]

NOTHING = -1e30
_FIRST_PLACES = 160  # a branch holds the sets whose first probe starts in a stretch this long
_TOLERANCE = 1e-9
_NEAREST, _NEAR, _FAR, _FARTHEST = CROWDING.tolist()
_ONE = np.uint64(1)


class Shortlist(NamedTuple):
    places: Integers  # of some candidates, in order. Those of two tracks are over a window apart
    values: Floats
    bounds: Integers  # track i has those from bounds[i] to bounds[i + 1]


def blank_tables() -> _Tables:
    """For `_fill`: the best scores, and what earlier and later probes add to a candidate."""
    shape = _FIRST_PLACES + WINDOW, MOST_PROBES
    return np.full(shape, NOTHING), np.zeros(shape), np.zeros(shape)


@kernel(_nrt=False)
def count_before(places: Integers, gaps: Integers, before: Integers) -> None:
    """Fill a row for each gap: how many candidates start at least that far before each."""
    for tier in range(len(gaps)):
        count = np.uint64(0)
        for index in range(np.uint64(len(places))):
            while places[count] <= places[index] - gaps[tier]:
                count += _ONE
            before[tier, index] = count


@subroutine(_nrt=False)
def _fill(values: Floats, before: Integers, first: int, stop: int, end: int, best: Floats, leads: Floats) -> None:
    """Tabulate the sets of the candidates from `first` to `end` whose first probe is before `stop`.

    best[j, k] becomes the best score of k + 1 probes among the first j, and leads[j, k] the most that k probes before
    candidate j add to it.
    """
    for row in range(np.uint64(end - first)):
        index = np.uint64(first) + row
        value, following = np.float64(values[index]), row + _ONE
        nearest, near = np.uint64(max(before[0, index] - first, 0)), np.uint64(max(before[1, index] - first, 0))
        far, farthest = np.uint64(max(before[2, index] - first, 0)), np.uint64(max(before[3, index] - first, 0))
        best[following, 0] = max(best[row, 0], value if index < np.uint64(stop) else NOTHING)
        for size in range(np.uint64(MOST_PROBES - 1)):
            crowded = max(best[nearest, size] - _NEAREST, best[near, size] - _NEAR)
            lead = max(crowded, max(best[far, size] - _FAR, best[farthest, size] - _FARTHEST))
            leads[row, size + _ONE], best[following, size + _ONE] = lead, max(best[row, size + _ONE], lead + value)


@kernel(_nrt=False)
def choose_specific(
    listed: Shortlist, before: Integers, reach: int, tables: _Tables, members: Integers, scores: Floats, sets: Integers
) -> None:
    """Improve each track's score and set with the best set of these candidates, which may all be combined."""
    (places, values, bounds), (best, leads, _) = listed, tables
    for track in range(len(scores)):
        first, last, width = bounds[track], bounds[track + 1], _FIRST_PLACES
        while first < last:
            stop = count_up_to(places, places[first] + width - 1)
            end = count_up_to(places, places[stop - 1] + reach)
            _fill(values, before, first, stop, end, best, leads)
            size = _trace(before, first, end - first, max(scores[track], NOTHING / 2), best, leads, members)
            # A branch's sets may be a little too wide. Only if its best is both too wide and a gain is it narrowed.
            if size and places[members[size - 1]] - places[members[0]] > reach:
                width = (places[stop - 1] - places[first] + 1) >> 1
                continue
            if size:
                scores[track] = best[end - first, size - 1]
                for slot in range(MOST_PROBES):
                    sets[track, slot] = members[slot] if slot < size else -1
            first, width = stop, min(2 * width, _FIRST_PLACES)


@subroutine(_nrt=False)
def _trace(before: Integers, first: int, row: int, score: float, best: Floats, leads: Floats, members: Integers) -> int:
    """Read back the best set in a row of `_fill`'s table, and return its size: 0 if it does not beat `score`."""
    size = 0
    for option in range(FEWEST_PROBES, MOST_PROBES + 1):
        if best[row, option - 1] > score:
            size, score = option, best[row, option - 1]
    slot = size - 1
    while slot >= 0:
        while best[row - 1, slot] == best[row, slot]:
            row -= 1
        members[slot], lead, tier = first + row - 1, leads[row - 1, slot], 0
        while slot and tier < len(CROWDING):
            row = max(before[tier, members[slot]] - first, 0)
            if best[row, slot - 1] - CROWDING[tier] == lead:
                break
            tier += 1
        slot -= 1
    return size


@kernel(_nrt=False)
def mark_promising(
    listed: Shortlist,
    before: Integers,
    mirrored: tuple[Floats, Integers],
    reach: int,
    tables: _Tables,
    scores: Floats,
    promising: Flags,
) -> None:
    """Flag every candidate that might be in a set as good as its track's score, were all values borne out.

    `mirrored` has the values and `before` of the same candidates from last to first.
    """
    (places, values, bounds), (best, leads, trails) = listed, tables
    mirrored_values, mirrored_before = mirrored
    for track in range(len(scores)):
        first, last, wanted = bounds[track], bounds[track + 1], scores[track] - _TOLERANCE
        while first < last:
            stop = count_up_to(places, places[first] + _FIRST_PLACES - 1)
            end = count_up_to(places, places[stop - 1] + reach)
            _fill(values, before, first, end, end, best, leads)
            whole = others = NOTHING
            for size in range(FEWEST_PROBES, MOST_PROBES + 1):
                whole, others = max(whole, best[end - first, size - 1]), max(others, best[end - first, size - 2])
            if whole >= wanted:
                mirror_first, mirror_end = len(places) - end, len(places) - first
                _fill(mirrored_values, mirrored_before, mirror_first, mirror_end, mirror_end, best, trails)
                for index in range(first, end):
                    if not promising[index] and values[index] + others >= wanted:
                        around = _around(leads, trails, index - first, end - 1 - index)
                        promising[index] = values[index] + around >= wanted
            first = stop


@subroutine(_nrt=False)
def _around(leads: Floats, trails: Floats, lead: int, trail: int) -> float:
    """The most that the probes before and after a candidate can add to it."""
    score = NOTHING
    for earlier in range(MOST_PROBES):
        for later in range(max(FEWEST_PROBES - 1 - earlier, 0), MOST_PROBES - earlier):
            score = max(score, leads[lead, earlier] + trails[trail, later])
    return score


@kernel(_nrt=False)
def choose_mixed(
    listed: Shortlist, paralogs: Integers, leaders: Integers, crowding: Floats, scores: Floats, sets: Integers
) -> None:
    """Improve each track's score and set with the best three probes that include both kinds.

    A cross-hybridising probe has a negative value, so no larger set that holds one can be best. `leaders` are the
    specific candidates. paralogs[i, j] has the place and the locus of candidate i's j-th cross-reaction, each -1 for
    none. `crowding` is the cost of each distance within reach.
    """
    (places, values, bounds), reach = listed, len(crowding) - 1
    for one in leaders:
        track = count_up_to(bounds, one) - 1
        first, end = count_up_to(places, places[one] - reach - 1), count_up_to(places, places[one] + reach)
        for two in range(first, end):
            # These two are taken to be the best of their kinds, so the third is no better than both.
            pair, most = values[one] + values[two], max(values[one], values[two])
            if paralogs[two, 0, 0] < 0 or pair + most <= scores[track]:
                continue
            low, high = min(places[one], places[two]), max(places[one], places[two])
            for three in range(first, end):
                place = places[three]
                left, middle, right = min(low, place), max(low, min(high, place)), max(high, place)
                if right - left > reach or values[three] > most:
                    continue
                score = pair + values[three] - crowding[middle - left] - crowding[right - middle]
                if score > scores[track] and not _share_a_locus(paralogs, two, three):
                    scores[track], sets[track, 0], sets[track, 1], sets[track, 2] = score, one, two, three


@subroutine(_nrt=False)
def _share_a_locus(paralogs: Integers, one: int, other: int) -> bool:
    shared = False
    for pairing in range(4):
        mine, theirs = pairing >> 1, pairing & 1
        place, other_place, locus = paralogs[one, mine, 0], paralogs[other, theirs, 0], paralogs[one, mine, 1]
        same = (abs(place - other_place) < SAME_LOCUS) | (locus >= 0) & (locus == paralogs[other, theirs, 1])
        shared |= same & (place >= 0) & (other_place >= 0)
    return shared
