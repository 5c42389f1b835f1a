"""Spaced seeds with ungapped extension: a quick first look for the places where a profile is worth aligning."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import UNKNOWN, Codes
from wherefrom.core.types import Integers

PATTERN = "1110100110010111"
SPAN = len(PATTERN)
BUCKET_BITS = 22
_MASK = int("".join(bit * 2 for bit in PATTERN), 2)
# Old repeats differ from their consensus mostly by transitions (codes that differ by 2), so those cost least.
SCORES = np.array([[2, -3, -1, -3, -99], [-3, 2, -3, -1, -99], [-1, -3, 2, -3, -99], [-3, -1, -3, 2, -99], [-99] * 5])
DROP = 14
LEAST_SCORE = 34


@kernel
def buckets(codes: Codes) -> Integers:
    """The bucket of the seed that ends at each base, or -1 where it holds an unknown base."""
    found = np.full(len(codes), -1, dtype=np.int32)
    word, known = 0, 0
    for place in range(len(codes)):
        word = (word << 2 | codes[place] & 3) & 0xFFFFFFFF
        known = known + 1 if codes[place] < UNKNOWN else 0
        if known >= SPAN:
            found[place] = ((word & _MASK) * 0x61C88647 & 0xFFFFFFFF) >> (32 - BUCKET_BITS)
    return found


@kernel
def matches(codes: Codes, library: Codes, bounds: Integers, places: Integers, owner: Integers) -> Integers:
    """Rows of (place in `codes`, place in `library`) where a seed extends to `LEAST_SCORE`.

    `places[bounds[b]:bounds[b + 1]]` are the library's seeds in bucket b. One match stands for the next 32 bases
    against the same `owner`.
    """
    seeds = buckets(codes)
    quiet_until = np.zeros(owner[-1] + 1, dtype=np.int64)
    found = []
    for place in range(len(codes)):
        if seeds[place] < 0:
            continue
        for entry in range(bounds[seeds[place]], bounds[seeds[place] + 1]):
            other = int(places[entry])
            if place < quiet_until[owner[other]]:
                continue
            score = _extend(codes, library, place - 8, other - 8, -1) + _extend(codes, library, place - 7, other - 7, 1)
            if score >= LEAST_SCORE:
                quiet_until[owner[other]] = place + 32
                found.append(place)
                found.append(other)
    return np.array(found, dtype=np.int64).reshape(-1, 2)


@kernel(inline="always")
def _extend(codes: Codes, library: Codes, place: int, other: int, step: int) -> int:
    """The best score reached in one direction. The library's pieces end in unknown bases, which stop it."""
    score = best = 0
    while 0 <= place < len(codes) and best - DROP < score < LEAST_SCORE:
        score += SCORES[codes[place], library[other]]
        best = max(best, score)
        place += step
        other += step
    return best
