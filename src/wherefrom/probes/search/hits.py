"""The search: every site of some short queries in a genome, which needs no stored index and little memory.

The work is split by the first bases of a seed. Partitions run side by side in fixed waves, and probes that reach their
limit sit out the later waves. The number of threads changes nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words
from wherefrom.core.threads import blocks, thread_imap
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.index_kernels import PREFIX, START_BITS
from wherefrom.probes.search.partition import Search, Workspaces, search_partition
from wherefrom.probes.search.scan_kernels import admit
from wherefrom.probes.search.seeds import TWO_EDITS, Tolerance

_PARTITIONS = 4**PREFIX
_PROBE_SHIFT = START_BITS + 1
_WAVES = 4
_PROBES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Hits:
    """Where probes have sites, sorted by probe, strand and place."""

    packed: Positions  # those three, from the highest bits down
    complete: Flags  # for each probe: all its sites are here

    @classmethod
    def first_of(cls, packed: Positions, limit: int, complete: Flags) -> "Hits":
        """Keep each probe's first `limit` hits. `packed` is used up."""
        kept = packed[: admit(packed, np.full(len(complete), limit, np.int32), 1)]
        kept.sort()
        return cls(kept, complete)

    @cached_property
    def probe(self) -> Positions:
        return self.packed >> _PROBE_SHIFT

    @cached_property
    def reverse(self) -> Flags:
        """Whether the probe reads as the reverse complement of the genome."""
        return self.packed & 1 << START_BITS > 0

    @cached_property
    def start(self) -> Positions:
        """On the genome's axis."""
        return self.packed & (1 << START_BITS) - 1

    def counts(self) -> Positions:
        return np.diff(np.searchsorted(self.packed, np.arange(len(self.complete) + 1) << _PROBE_SHIFT))

    def of(self, first: int, stop: int) -> "Hits":
        """The hits of a run of probes, numbered from 0."""
        rows = slice(*np.searchsorted(self.packed, [first << _PROBE_SHIFT, stop << _PROBE_SHIFT]))
        return Hits(self.packed[rows] - (first << _PROBE_SHIFT), self.complete[first:stop])

    def led_by(self, leaders: "Hits", probes: Positions, limit: int) -> "Hits":
        """Add the hits of some of the probes, which take precedence where there are more than `limit`."""
        first = leaders.packed + ((probes[leaders.probe] - leaders.probe) << _PROBE_SHIFT)
        if not len(first):
            return self
        places = np.searchsorted(self.packed, first).clip(max=len(self.packed) - 1)
        others = np.delete(self.packed, places[self.packed[places] == first])
        return Hits.first_of(np.concatenate([first, others]), limit, self.complete)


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
    lengths = np.broadcast_to(length, len(probes)).astype(np.int64)
    found, complete, parts = [np.empty(0, np.int64)], np.ones(len(probes), bool), blocks(len(probes), _PROBES_AT_ONCE)
    for part in parts:
        search = Search(genome, probes[part], lengths[part], tolerance)
        hits = _distinct_hits(search, limit + 1, lambda share: advance(share / len(parts)))
        complete[part] = Hits(hits, complete[part]).counts() <= (limit if tolerance.sample is None else -1)
        found.append(hits + (part.start << _PROBE_SHIFT))
    return Hits.first_of(np.concatenate(found), limit, complete)


def _distinct_hits(search: Search, enough: int, advance: Advance) -> Positions:
    """Several seeds may find one site, but none finds it twice. So a probe has enough once any of its seeds has."""
    workspaces, found = Workspaces(search, enough), []
    seeds = search.seeds_per_probe
    room = np.full(len(search.lengths) * seeds, enough, np.int32)

    def partition(prefix: int) -> Positions:
        with workspaces.borrowed() as workspace:
            return search_partition(search, workspace, room, prefix)

    for wave in range(_WAVES):
        search.retire(room[::seeds] == 0)
        # A partition may see more room than its turn will leave it. That only adds hits after those admitted.
        for hits in thread_imap(partition, range(wave, _PARTITIONS, _WAVES)):
            kept = hits[: admit(hits, room, seeds)]
            found.append((kept >> _PROBE_SHIFT) // seeds << _PROBE_SHIFT | kept & (1 << _PROBE_SHIFT) - 1)
            advance(1 / _PARTITIONS)
    workspaces.idle.clear()
    hits = np.concatenate(found)
    found.clear()
    hits.sort()
    return np.delete(hits, np.flatnonzero(hits[1:] == hits[:-1]))
