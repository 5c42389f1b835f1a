"""The best probeset of each region, by dynamic programming within branch and bound.

Candidates come sorted by `places`; region i has those from bounds[i] to bounds[i + 1]. A set's score is the sum of
its probes' values, less a cost for each pair of neighbours that lie close together.
"""

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design.rules import CROWDING, FEWEST_PROBES, MOST_PROBES, SAME_LOCUS, SPACING

NOTHING = -1e30
_FIRST_PLACES = 160  # a branch holds the sets whose first probe starts in a stretch this long
_TOLERANCE = 1e-9


@kernel(_nrt=False)
def count_before(places: Integers, gaps: Integers, before: Integers) -> None:
    """before[i, g] is the number of candidates that start at least gaps[g] before candidate i."""
    for tier, gap in enumerate(gaps):
        count = 0
        for index, place in enumerate(places):
            while places[count] <= place - gap:
                count += 1
            before[index, tier] = count


@subroutine(_nrt=False)
def _past(places: Integers, index: int, end: int, limit: int) -> int:
    while index < end and places[index] <= limit:
        index += 1
    return index


@subroutine(_nrt=False)
def _fill(values: Floats, before: Integers, first: int, stop: int, end: int, best: Floats) -> None:
    """best[j, k] becomes the best score of k + 1 probes among the j from `first`, the first of them before `stop`."""
    for size in range(MOST_PROBES):
        best[0, size] = NOTHING
    for index in range(first, end):
        row, value = np.uint64(index - first), np.float64(values[index])
        a, b = np.uint64(max(before[index, 0] - first, 0)), np.uint64(max(before[index, 1] - first, 0))
        c, d = np.uint64(max(before[index, 2] - first, 0)), np.uint64(max(before[index, 3] - first, 0))
        following = row + np.uint64(1)
        best[following, 0] = max(best[row, 0], value if index < stop else NOTHING)
        for size in range(MOST_PROBES - 1):
            near = max(best[a, size] - CROWDING[0], best[b, size] - CROWDING[1])
            far = max(best[c, size] - CROWDING[2], best[d, size] - CROWDING[3])
            best[following, size + 1] = max(best[row, size + 1], max(near, far) + value)


@subroutine(_nrt=False)
def _best_size(scores: Floats, fewest: int, most: int) -> int:
    chosen = fewest
    for size in range(fewest + 1, most + 1):
        if scores[size - 1] > scores[chosen - 1]:
            chosen = size
    return chosen


@subroutine(_nrt=False)
def _trace(before: Integers, first: int, row: int, size: int, best: Floats, members: Integers) -> None:
    """Read back from `_fill`'s table the probes of its best set of this size."""
    for slot in range(MOST_PROBES - 1, -1, -1):
        members[slot] = -1
        if slot < size:
            while best[row - 1, slot] == best[row, slot]:
                row -= 1
            members[slot], score = first + row - 1, NOTHING
            for tier in range(len(CROWDING) if slot else 0):
                earlier = max(before[members[slot], tier] - first, 0)
                if best[earlier, slot - 1] - CROWDING[tier] > score:
                    row, score = earlier, best[earlier, slot - 1] - CROWDING[tier]


@kernel
def choose_specific(
    places: Integers, values: Floats, before: Integers, bounds: Integers, reach: int, scores: Floats, sets: Integers
) -> None:
    """Improve each region's score and set with the best set of these candidates, which may all be combined."""
    best, members = np.empty((_FIRST_PLACES + reach + 2, MOST_PROBES)), np.empty(MOST_PROBES, np.int64)
    for region in range(len(bounds) - 1):
        first, last, width = bounds[region], bounds[region + 1], _FIRST_PLACES
        while first < last:
            # A branch's sets may be a little too wide. Only if its best is both too wide and a gain is it narrowed.
            stop = _past(places, first, last, places[first] + width - 1)
            end = _past(places, stop, last, places[stop - 1] + reach)
            _fill(values, before, first, stop, end, best)
            size = _best_size(best[end - first], FEWEST_PROBES, MOST_PROBES)
            score = best[end - first, size - 1]
            if score > max(scores[region], NOTHING / 2):
                _trace(before, first, end - first, size, best, members)
                if places[members[size - 1]] - places[members[0]] > reach:
                    width = (places[stop - 1] - places[first] + 1) // 2
                    continue
                scores[region] = score
                for slot in range(MOST_PROBES):
                    sets[region, slot] = members[slot]
            first, width = stop, min(2 * width, _FIRST_PLACES)


@subroutine(_nrt=False)
def _lead_in(before: Integers, index: int, first: int, best: Floats, scores: Floats) -> None:
    """scores[k] becomes the most that k probes before a candidate can add to it, by `_fill`'s table."""
    scores[0] = 0
    for size in range(1, MOST_PROBES):
        scores[size] = NOTHING
        for tier in range(len(CROWDING)):
            scores[size] = max(scores[size], best[max(before[index, tier] - first, 0), size - 1] - CROWDING[tier])


@subroutine(_nrt=False)
def _best_around(left: Floats, right: Floats) -> float:
    score = NOTHING
    for earlier in range(MOST_PROBES):
        for later in range(max(FEWEST_PROBES - 1 - earlier, 0), MOST_PROBES - earlier):
            score = max(score, left[earlier] + right[later])
    return score


@kernel
def mark_promising(
    places: Integers,
    values: Floats,
    before: Integers,
    bounds: Integers,
    mirrored_values: Floats,
    mirrored_before: Integers,
    reach: int,
    scores: Floats,
    promising: Flags,
) -> None:
    """Flag every candidate that might be in a set as good as its region's score, were all values borne out.

    The mirrored arrays describe the same candidates from last to first.
    """
    forward, backward = np.empty((2, _FIRST_PLACES + reach + 2, MOST_PROBES))
    left, right = np.empty((2, MOST_PROBES))
    for region in range(len(bounds) - 1):
        first, last, wanted = bounds[region], bounds[region + 1], scores[region] - _TOLERANCE
        while first < last:
            stop = _past(places, first, last, places[first] + _FIRST_PLACES - 1)
            end = _past(places, stop, last, places[stop - 1] + reach)
            _fill(values, before, first, end, end, forward)
            totals = forward[end - first]
            if totals[_best_size(totals, FEWEST_PROBES, MOST_PROBES) - 1] >= wanted:
                others = totals[_best_size(totals, FEWEST_PROBES - 1, MOST_PROBES - 1) - 1]
                mirror_first, mirror_end = len(places) - end, len(places) - first
                _fill(mirrored_values, mirrored_before, mirror_first, mirror_end, mirror_end, backward)
                for index in range(first, end):
                    if not promising[index] and values[index] + others >= wanted:
                        _lead_in(before, index, first, forward, left)
                        _lead_in(mirrored_before, len(places) - 1 - index, mirror_first, backward, right)
                        promising[index] = values[index] + _best_around(left, right) >= wanted
            first = stop


@subroutine(_nrt=False)
def _share_a_locus(paralogs: Integers, one: int, other: int) -> bool:
    """paralogs[i, j] holds the place (-1 for none) and the locus (-1 for none) of candidate i's j-th cross-reaction."""
    for mine in range(paralogs.shape[1]):
        for theirs in range(paralogs.shape[1]):
            place, locus = paralogs[one, mine, 0], paralogs[one, mine, 1]
            if place < 0 or paralogs[other, theirs, 0] < 0:
                continue
            if abs(place - paralogs[other, theirs, 0]) < SAME_LOCUS or 0 <= locus == paralogs[other, theirs, 1]:
                return True
    return False


@subroutine(_nrt=False)
def _crowding(distance: int, gaps: Integers) -> float:
    cost = -NOTHING
    for tier, gap in enumerate(gaps):
        cost = CROWDING[tier] if distance >= gap else cost
    return cost


@kernel
def choose_mixed(
    places: Integers,
    values: Floats,
    paralogs: Integers,
    ranking: Integers,
    bounds: Integers,
    gaps: Integers,
    reach: int,
    scores: Floats,
    sets: Integers,
) -> None:
    """Improve each region's score and set with the best three probes that include a specific one.

    A cross-hybridising probe has a negative value, so no larger set that holds one can be best. `ranking` lists
    each region's candidates from the best value down.
    """
    near = np.empty(2 * reach + 1, np.int64)
    for region in range(len(bounds) - 1):
        ranked = ranking[bounds[region] : bounds[region + 1]]
        for one in ranked:
            if values[one] + 2.0 * values[ranked[0]] <= scores[region]:
                break
            if paralogs[one, 0, 0] >= 0:
                continue
            count = 0
            for other in ranked:
                if SPACING <= abs(places[other] - places[one]) <= reach:
                    near[count] = other
                    count += 1
            for second in range(count):
                for third in range(second + 1, count):
                    two, three = near[second], near[third]
                    score = np.float64(values[one]) + values[two] + values[three]
                    if score <= scores[region]:
                        break
                    low, high = min(one, two, three), max(one, two, three)
                    middle = one + two + three - low - high
                    score -= _crowding(places[middle] - places[low], gaps)
                    score -= _crowding(places[high] - places[middle], gaps)
                    fits = places[high] - places[low] <= reach and score > max(scores[region], NOTHING / 2)
                    if fits and not _share_a_locus(paralogs, two, three):
                        scores[region] = score
                        for slot in range(MOST_PROBES):
                            sets[region, slot] = (low, middle, high)[slot] if slot < FEWEST_PROBES else -1


@kernel(_nrt=False)
def mark_peaks(places: Integers, values: Floats, radius: int, peaks: Flags) -> None:
    """Flag the candidates that have a positive value, and the best within `radius`."""
    for index, place in enumerate(places):
        peak = values[index] > 0
        for step in (-1, 1):
            other = index + step
            while peak and 0 <= other < len(places) and abs(places[other] - place) <= radius:
                peak = values[other] <= values[index]
                other += step
        peaks[index] = peak
