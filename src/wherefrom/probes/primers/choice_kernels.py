"""The best primer for each 3' end in a stretch, and every pair of those, judged by their lists of sites."""

from typing import NamedTuple

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import UNKNOWN, Codes
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.energies import DUPLEX_ENDS, KELVIN, Energies
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.site_kernels import FAR, POSITION, SLACK, Primers, PrimerSites

# A primer with no listed site opposite its partner's has four mismatches there, or more; this is their usual distance.
_UNLISTED = 6
_UNBOUNDED = 1 << 30


class Pool(NamedTuple):
    """The candidates of one stretch, which are the primers of `sites`."""

    primers: Primers
    spans: Integers  # for each left primer, the first and the end of the right ones at an amplicon's distance
    order: Integers  # of the left primers, the most promising first
    alone: Integers  # what `_meet` gives for each primer with itself
    penalties: Floats  # of each primer; infinite if it cannot be used


@kernel(_nrt=False)
def best_lengths(codes: Codes, steps: Energies, dilution: complex, target: float, found: Primers) -> int:
    """Fill in and count the candidates, with their places on this strand. `steps` lie between its bases."""
    size, earliest, run = 0, 0, 0
    for end in range(1, len(codes) + 1):
        run = run + 1 if end > 1 and codes[end - 1] == codes[end - 2] else 1
        if codes[end - 1] == UNKNOWN or run > r.LONGEST_RUN:
            earliest = end if codes[end - 1] == UNKNOWN else end - r.LONGEST_RUN
        energy, word, gc, sticky, least = dilution + DUPLEX_ENDS[codes[end - 1] & 3], 0, 0, False, np.inf
        for length in range(1, min(end - earliest, r.LONGEST) + 1):
            base = codes[end - length]
            energy += steps[end - length] if length > 1 else 0
            word, gc = word | base << 2 * (length - 1), gc + ((base ^ base >> 1) & 1)
            sticky |= length == 5 and gc >= 4
            if length >= r.SHORTEST and r.LEAST_GC <= gc / length <= r.MOST_GC:
                whole = energy + DUPLEX_ENDS[base]
                tm = 1000 * whole.real / whole.imag - KELVIN
                penalty = abs(tm - target) + r.PER_BASE * (length - r.SHORTEST) + r.PER_GC * abs(gc / length - 0.5)
                if abs(tm - target) <= r.TM_TOLERANCE and penalty < least:
                    least, row = penalty, found[size]
                    row["word"], row["length"], row["edge"], row["tip"] = word, length, end - length, end
                    row["tm"], row["penalty"] = tm, penalty + r.PER_STICKY_END * sticky
        size += least < np.inf
    return size


@subroutine(_nrt=False, forceinline=True)
def _meet(sites: PrimerSites, left: int, right: int, own: tuple[int, int], most: int) -> tuple[int, int, int]:
    """Other products that one primer starts and another ends, up to `most` + 1; near misses; their least distance."""
    places, products, misses, least = sites.places, 0, 0, r.CLEAR
    first, stop = sites.bounds[2 * right + 1], sites.bounds[2 * right + 2]
    for row in range(sites.bounds[2 * left], sites.bounds[2 * left + 1]):
        while first < stop and places[first] < places[row] + r.SHORTEST_PRODUCT:
            first += 1
        other = first
        while other < stop and places[other] <= places[row] + r.LONGEST_PRODUCT:
            if abs((places[row] & POSITION) - own[0]) > SLACK or abs((places[other] & POSITION) - own[1]) > SLACK:
                distance = sites.distances[row] + sites.distances[other]
                products += sites.binds[row] & sites.binds[other]
                misses, least = misses + (distance < r.CLEAR), min(least, distance)
                if products > most:
                    return products, misses, least
            other += 1
    return products, misses, least


@kernel(_nrt=False)
def judge_alone(sites: PrimerSites, pool: Pool) -> None:
    """Fill in `alone` and `penalties`."""
    for number in range(len(pool.primers)):
        primer, pool.penalties[number] = pool.primers[number], np.inf
        if sites.complete[number]:
            binding, nearest = 0, FAR
            for row in range(sites.bounds[2 * number], sites.bounds[2 * number + 2]):
                binding += sites.binds[row]
                if abs((sites.places[row] & POSITION) - primer["edge"]) > SLACK:
                    nearest = min(nearest, sites.distances[row])
            products, misses, least = _meet(sites, number, number, (-FAR, -FAR), r.MOST_SITES)
            pool.alone[number, 0], pool.alone[number, 1] = products, misses
            pool.alone[number, 2] = min(least, nearest + _UNLISTED)
            pool.penalties[number] = primer["penalty"] + r.PER_SITE_DOUBLING * np.log2(max(binding, 1))


@subroutine(_nrt=False, forceinline=True)
def _judge_pair(sites: PrimerSites, pool: Pool, left: int, right: int, most: int, bar: float) -> tuple[int, float]:
    """The pair's other products and its penalty. With no hope of fewer than `most` and under `bar`, it may give up."""
    one, other, alone = pool.primers[left], pool.primers[right], pool.alone
    unmatched, length = abs(one["tm"] - other["tm"]), other["edge"] - one["edge"]
    penalty = pool.penalties[left] + pool.penalties[right] + unmatched
    penalty += r.PER_AMPLICON_BASE * max(length - r.IDEAL_AMPLICON, 0)
    if unmatched > r.TM_TOLERANCE or penalty == np.inf:
        return _UNBOUNDED, np.inf
    products, misses = alone[left, 0] + alone[right, 0], alone[left, 1] + alone[right, 1]
    least = min(alone[left, 2], alone[right, 2])
    most -= penalty + r.PER_DISTANCE * (r.CLEAR - least) >= bar
    for starter, ender in ((left, right), (right, left)):
        if products > most:
            return _UNBOUNDED, np.inf
        more = _meet(sites, starter, ender, (one["edge"], other["edge"]), most - products)
        products, misses, least = products + more[0], misses + more[1], min(least, more[2])
    if products > most:
        return _UNBOUNDED, np.inf
    return products, penalty + r.PER_DISTANCE * (r.CLEAR - least) + r.PER_MISS_DOUBLING * np.log2(1 + misses)


@kernel(_nrt=False)
def most_selective(sites: PrimerSites, pool: Pool) -> tuple[int, int]:
    """The pair with the fewest other products; -1 if no two primers make a pair."""
    fewest, selective = _UNBOUNDED, (-1, -1)
    for left in range(len(pool.spans)):
        for right in range(pool.spans[left, 0], pool.spans[left, 1] if fewest > 1 else 0):
            products = _judge_pair(sites, pool, left, right, fewest - 1, np.inf)[0]
            if products < fewest:
                fewest, selective = products, (left, right)
    return selective


@subroutine(_nrt=False)
def _for_sameness(primers: Primers, left: int, right: int, taken: Integers, barred: Integers) -> float:
    penalty = 0.0
    for row in range(len(barred)):
        penalty += np.inf if barred[row, 0] == left and barred[row, 1] == right else 0
    for row in range(len(taken)):
        shared = int(abs(primers[left]["tip"] - primers[taken[row, 0]]["tip"]) < r.SAME_PLACE)
        shared += abs(primers[right]["tip"] - primers[taken[row, 1]]["tip"]) < r.SAME_PLACE
        penalty += np.inf if shared == 2 else r.PER_SHARED_PLACE * shared
    return penalty


@kernel(_nrt=False)
def best_pair(
    sites: PrimerSites, pool: Pool, bounds: Floats, taken: Integers, barred: Integers
) -> tuple[int, int, float]:
    """The best specific pair that is not `barred` and is an alternative to those `taken`; -1 if there is none.

    `bounds` has, for each left primer, a penalty that none of its pairs is under. Those that matter are raised.
    """
    best = (-1, -1, np.inf)
    for left in pool.order:
        if bounds[left] < best[2]:
            bounds[left] = np.inf
            for right in range(pool.spans[left, 0], pool.spans[left, 1] if pool.penalties[left] < np.inf else 0):
                penalty = _judge_pair(sites, pool, left, right, 0, bounds[left])[1]
                if penalty < bounds[left]:
                    penalty += _for_sameness(pool.primers, left, right, taken, barred)
                    bounds[left] = min(bounds[left], penalty)
                    best = (left, right, penalty) if penalty < best[2] else best
    return best
