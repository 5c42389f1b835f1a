"""Seeds that cannot miss a site.

A seed is a key of up to 12 bases of a query, and the flank beside it. Where a site has at most a + b + 1 mismatches,
the query's first key has at most a or its last at most b. So every variant of those two keys is looked up in the
genome, and the flanks sort out the few places worth aligning. A gap spoils one key and leaves the other at most one
mismatch. A long exact stretch holds one of a few inner keys.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import EACH_BASE, Words
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search.bit_kernels import HEAD

FLANK = 16
BLOCK = 6  # the keys that share this many first bases are looked up together
_STRETCH_SEED = 15  # bases in key and flank


@dataclass(frozen=True)
class Tolerance:
    """What counts as a site of a query."""

    mismatches: int  # without a gap: up to 5
    gaps: bool = False  # also one gap of one base, with up to one mismatch. It needs 2 or more `mismatches`
    stretch: int = 0  # also any place where this many bases in a row match: 16 or more, or 0 for none
    sample: int | None = None  # allow a key this many mismatches and no gap: quick, but it finds only some sites


EXACT, TWO_EDITS = Tolerance(0), Tolerance(2, gaps=True)

SEED = np.dtype(
    [
        ("key", np.uint32),
        ("flank", np.uint32),
        ("longer", np.uint32),  # the flank as it reads beyond an extra base of the site
        ("shorter", np.uint32),  # and beyond an extra base of the query
        ("mask", np.uint32),  # a bit for each base of the flank
        ("gap_mask", np.uint32),  # the same without the farthest
        ("query", np.uint32),
        ("offset", np.uint32),  # of the key in the query
    ]
)


class Seeds(NamedTuple):
    """One seed of every query."""

    rows: NDArray[Any]  # sorted by key
    blocks: Integers  # the first row of each block, and the end
    variants: Integers  # what each variant changes in a key, as an exclusive or; the closest first
    number: int
    leftward: bool  # the flank comes before the key
    mismatches: int  # in key and flank together
    gaps: bool

    def without(self, probes: Flags) -> "Seeds":
        kept = np.flatnonzero(~probes[self.rows["query"] >> 1])
        return self._replace(rows=self.rows.take(kept), blocks=np.searchsorted(kept, self.blocks))


def seeds_for(queries: Words, lengths: Integers, tolerance: Tolerance, width: int) -> list[Seeds]:
    """Queries begin in their highest bits. `width` is that of a key, and at most half of any query."""
    most, first, whole = tolerance.mismatches, np.zeros_like(lengths), tolerance.sample is None
    # The key's offset in each query, the bases beside it, the mismatches allowed in it and in both, and `leftward`.
    plans = [(first, lengths - width, most // 2, most, False)]
    if most:
        plans.append((lengths - width, lengths - width, max((most - 1) // 2, tolerance.gaps), most, True))
    if tolerance.stretch and lengths.max() - tolerance.stretch > most and whole:
        span, step = _STRETCH_SEED, tolerance.stretch - _STRETCH_SEED + 1
        for offset in range(step - 1, int(lengths.max()) - span + 1, step):
            plans.append((np.minimum(offset, lengths - span), first + span - width, 0, 0, False))

    def build(number: int) -> Seeds:
        offsets, flanks, radius, mismatches, leftward = plans[number]
        rows = _rows(queries, offsets, width, flanks, leftward)
        blocks = np.searchsorted(rows["key"], np.arange(4**BLOCK + 1, dtype=np.uint32) << 2 * (width - BLOCK))
        variants = _variants(width, radius if tolerance.sample is None else min(radius, tolerance.sample))
        return Seeds(rows, blocks, variants, number, leftward, mismatches, tolerance.gaps and mismatches > 0 and whole)

    return thread_map(build, range(len(plans)))


def _rows(queries: Words, offsets: Integers, width: int, flanks: Integers, leftward: bool) -> NDArray[Any]:
    keys = queries << (2 * offsets).astype(np.uint64) >> np.uint64(64 - 2 * width)
    order = np.sort(keys << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)).astype(np.uint32)
    queries, offsets, flanks = queries[order], offsets[order], np.minimum(flanks[order], FLANK)
    rows = np.empty(len(queries), SEED)
    rows["key"], rows["query"], rows["offset"] = keys[order], order, offsets
    for name, extra in (("flank", 0), ("longer", 1), ("shorter", -1)):
        if leftward:
            rows[name] = queries >> (64 - 2 * (offsets + extra)).astype(np.uint64)
        else:
            rows[name] = queries << (2 * (offsets + width - extra)).astype(np.uint64) >> np.uint64(32)
    for name, bases in (("mask", flanks), ("gap_mask", flanks - 1)):
        rows[name] = (~HEAD[32 - bases] if leftward else HEAD[bases] >> np.uint64(32)) & EACH_BASE
    return rows


@cache
def _variants(width: int, mismatches: int) -> Integers:
    changes = {0}
    for _ in range(mismatches):
        changes |= {change | base << 2 * place for change in changes for place in range(width) for base in (1, 2, 3)}
    return np.array(sorted(changes, key=lambda bits: (((bits | bits >> 1) & int(EACH_BASE)).bit_count(), bits)))
