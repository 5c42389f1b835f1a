"""The search: every site of some short queries in a genome, which needs no stored index and little memory.

The work is split by the first bases of a seed. Partitions run side by side in fixed waves, and probes that reach their
limit sit out the later waves. The number of threads changes nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from wherefrom.core.intervals import ranges, run_starts
from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.threads import blocks, thread_imap, thread_map
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search import scan_kernels as scan
from wherefrom.probes.search.bit_kernels import HEAD, LANES
from wherefrom.probes.search.genome import START_BITS, Genome, Positions
from wherefrom.probes.search.seeds import BLOCK, TWO_EDITS, Seeds, Tolerance, seeds_for

Learnt = TypeVar("Learnt")

_PARTITIONS, _WAVES = 4**scan.PREFIX, 4
_PROBE_SHIFT, _SITE = START_BITS + 1, (1 << START_BITS + 1) - 1
_NARROWEST_KEY, _WIDEST_KEY = 7, 12
# A larger index takes more memory and longer to sort, but a long genome then needs fewer rounds of look-ups.
_PLACES_AT_ONCE, _LARGER, _LARGER_FROM_LOOK_UPS = 1 << 22, 4, 1 << 26
_PROBES_AT_ONCE, _HITS_AT_ONCE, _ALIGNED_AT_ONCE = 1 << 23, 1 << 18, 32
_LOOK_UPS_PER_KEY = 2  # with more, nearly every key is wanted


@dataclass(frozen=True)
class Hits:
    """Where probes have sites, sorted by probe, strand and place."""

    packed: Positions  # those three, from the highest bits down
    complete: Flags  # for each probe: all its sites are here

    @cached_property
    def probe(self) -> Positions:
        return self.packed >> _PROBE_SHIFT

    @property
    def reverse(self) -> Flags:
        """Whether the probe reads as the reverse complement of the genome."""
        return self.packed & 1 << START_BITS > 0

    @property
    def start(self) -> Positions:
        """On the genome's axis."""
        return self.packed & (1 << START_BITS) - 1

    def counts(self) -> Positions:
        return np.diff(np.searchsorted(self.packed, np.arange(len(self.complete) + 1) << _PROBE_SHIFT))

    def of(self, probes: Integers) -> "Hits":
        """The hits of some probes, numbered from 0 as they are given."""
        numbers, rows = ranges(*np.searchsorted(self.packed, [probes << _PROBE_SHIFT, probes + 1 << _PROBE_SHIFT]))
        return Hits(numbers << _PROBE_SHIFT | self.packed[rows] & _SITE, self.complete[probes])

    def plus(self, more: "Hits", probes: Positions) -> "Hits":
        """With what another search found for some of the probes."""
        return Hits(_distinct([self.packed, probes[more.probe] << _PROBE_SHIFT | more.packed & _SITE]), self.complete)


def find_hits(
    genome: Genome,
    probes: Words,
    length: int | Integers,
    *,
    limit: int,
    tolerance: Tolerance = TWO_EDITS,
    advance: Advance = lambda _: None,
) -> Hits:
    """Every site of each probe that has at most `limit`; of the others, the first `limit` found.

    Probes have 18 to 32 bases: `length` is that of all, or of each. A call reads the whole genome however few they
    are, so give it as many as possible. `advance` receives fractions that add up to 1.
    """
    lengths, parts = np.broadcast_to(length, len(probes)).astype(np.int64), blocks(len(probes), _PROBES_AT_ONCE)
    found = [np.empty(0, np.int64)]
    for part in parts:
        search = _Search(genome, probes[part], lengths[part], tolerance, limit + 1)
        found.append(search.run(lambda share: advance(share / len(parts))) + (part.start << _PROBE_SHIFT))
    packed, room = np.concatenate(found), np.full(len(probes), limit, np.int32)
    complete = (Hits(packed, room > 0).counts() <= limit) & (tolerance.sample is None)
    return Hits(packed[: scan.admit(packed, room, 1)], complete)


def search_groups(
    genome: Genome,
    groups: Sequence[tuple[Words, Integers, Callable[[Hits], Learnt]]],
    limit: int,
    tolerance: Tolerance,
    most_hits: int,
    advance: Advance,
) -> list[Learnt]:
    """Search groups of probes, with their lengths, and give what each group's function makes of its hits.

    The genome is read as seldom as possible, given that the hits of one reading may come to about `most_hits`.
    """
    readings = runs_within([len(probes) * limit for probes, _, _ in groups], most_hits)

    def read(members: Integers) -> list[Learnt]:
        probes, lengths, learners = zip(*(groups[member] for member in members), strict=True)
        words, share = np.concatenate(probes), lambda done: advance(done / len(readings))
        hits = find_hits(genome, words, np.concatenate(lengths), limit=limit, tolerance=tolerance, advance=share)
        rows = np.split(np.arange(len(words)), np.cumsum(list(map(len, probes))))
        return thread_map(lambda group: learners[group](hits.of(rows[group])), range(len(members)))

    advance(not groups)
    return [learnt for members in readings for learnt in read(members)]


def runs_within(sizes: Sequence[int] | Integers, total: int) -> Sequence[Integers]:
    """The numbers of some items, in runs whose sizes add up to about `total`."""
    return np.split(np.arange(len(sizes)), np.flatnonzero(run_starts(np.cumsum(sizes) // total)))[1:]


class _Search:
    """One reading of the genome. Several seeds may find one site, but none finds it twice, so a probe has `enough`
    sites once any of its seeds has."""

    def __init__(self, genome: Genome, probes: Words, lengths: Integers, tolerance: Tolerance, enough: int) -> None:
        # Keys are just wide enough for a bucket to be compared in one step, since a wider one has more variants.
        fitting = ((genome.size // LANES).bit_length() + 1) // 2
        self.width = min(max(fitting, _NARROWEST_KEY), _WIDEST_KEY, int(lengths.min()) // 2)
        spare = (64 - 2 * lengths).astype(np.uint64)
        words = np.column_stack([probes << spare, reverse_complement_words(probes, 32) & HEAD[lengths]]).ravel()
        self.text, self.seeds = genome.text, seeds_for(words, np.repeat(lengths, 2), tolerance, self.width)
        rule = tolerance.mismatches, tolerance.stretch, tolerance.gaps
        self.queries = scan.Queries(words, lengths, *rule, len(self.seeds))
        self.room = np.full(len(probes) * len(self.seeds), enough, np.int32)
        # Set once, since it decides the order in which sites are found.
        larger = _LARGER if self._look_ups() > _LARGER_FROM_LOOK_UPS else 1
        self.capacity = _PLACES_AT_ONCE * larger + 32 * scan.STRETCH_WORDS
        # The last seed may use up all its room, and each place that waits may give three more.
        self.most_hits = _HITS_AT_ONCE + min(enough, 3 * self.capacity) + 3 * _ALIGNED_AT_ONCE
        self.idle: list[scan.Index] = []  # handed on from one partition to the next: fresh memory is slow to touch

    def run(self, advance: Advance) -> Positions:
        found, seeds = [], len(self.seeds)
        for wave in range(_WAVES):
            if (full := self.room[::seeds] == 0).any():
                self.seeds = thread_map(partial(Seeds.without, probes=full), self.seeds)
            # A partition may see more room than its turn will leave it. That only adds hits after those admitted.
            for hits in thread_imap(self._partition, range(wave, _PARTITIONS, _WAVES)):
                kept = hits[: scan.admit(hits, self.room, seeds)]
                found.append((kept >> _PROBE_SHIFT) // seeds << _PROBE_SHIFT | kept & _SITE)
                advance(1 / _PARTITIONS)
        self.idle, self.seeds = [], []
        return _distinct(found)

    def _look_ups(self) -> int:
        return sum(len(seeds.rows) * len(seeds.variants) for seeds in self.seeds)

    def _index(self) -> scan.Index:
        try:
            return self.idle.pop()
        except IndexError:
            entries = np.empty((3, self.capacity + 2 * LANES), np.uint32)
            found, places = entries[1:].ravel().view(np.uint64)[: self.capacity], np.empty(2 * self.capacity, np.uint64)
            return scan.Index(found, places, np.empty(4 ** (self.width - scan.PREFIX) + 2, np.uint32), *entries)

    def _partition(self, prefix: int) -> Positions:
        """The hits that there is room for, each under the number of its probe's seed."""
        found, room, index, words = [np.empty(0, np.int64)], self.room.copy(), self._index(), self.text.words
        buffers = (np.empty(shape, np.int64) for shape in (2, self.most_hits, (_ALIGNED_AT_ONCE, 3)))
        sweep = scan.Sweep(prefix, 2 * (self.width - BLOCK), _HITS_AT_ONCE, *buffers)
        crowded = self._look_ups() > _LOOK_UPS_PER_KEY * 4**self.width
        wanted = np.full(4 ** (self.width - scan.PREFIX), crowded, np.uint8)
        for seeds in () if crowded else self.seeds:
            scan.mark_wanted(seeds, sweep, wanted)
        word, width, scratch = 1, np.uint64(self.width), np.empty((2, scan.STRETCH_WORDS + 8), np.uint64)
        while wanted.any() and word < len(words) - 2:
            word, size = scan.collect(words, np.uint64(word), np.uint64(prefix), width, wanted, index.found, scratch)
            index.bounds[:] = 0
            scan.sort_by_key(words, width, index, np.uint64(size), scratch)
            for seeds in self.seeds if size else ():
                sweep.cursor[:] = 0
                while sweep.cursor[0] >= 0:
                    found.append(sweep.hits[: scan.look_up(self.text, self.queries, seeds, sweep, index, room)].copy())
        self.idle.append(index)
        return np.concatenate(found)


def _distinct(parts: list[Positions]) -> Positions:
    """Their hits in order, each once. The list is emptied to save memory."""
    hits = np.concatenate(parts)
    parts.clear()
    hits.sort()
    return hits[run_starts(hits)]
