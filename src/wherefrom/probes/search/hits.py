"""The search itself: index the probes and stream the genome, so that a genome needs no index and little memory.

The work is split by the first bases of a seed, which keeps each table small. Partitions run side by side in fixed
waves, and probes that reach their limit sit out the later waves. The first waves read only samples of the genome,
which disposes of the commonest repeats cheaply. The number of threads changes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Flags
from wherefrom.probes.search.anchor_kernels import START_BITS
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.partition import STRETCH_WORDS, Search, Workspace, search_partition
from wherefrom.probes.search.scan_kernels import admit
from wherefrom.probes.search.seeds import PREFIX

_PARTITIONS = 4**PREFIX
_PROBE_SHIFT = START_BITS + 1
_WAVES = 4
_SAMPLE_STRIDES = (256, 16)
_LEAST_SAMPLE_WORDS = 1 << 15  # a smaller sample does not repay its tables


@dataclass(frozen=True)
class Hits:
    """Where probes have sites, sorted by probe, strand and place."""

    packed: Positions  # those three, from the highest bits down
    complete: Flags  # for each probe: all its sites are here

    @classmethod
    def first_of(cls, packed: Positions, limit: int, complete: Flags) -> "Hits":
        """Keep each probe's first `limit` hits. `packed` is used up."""
        kept = packed[: admit(packed, np.full(len(complete), limit, np.int32))]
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
        places = np.searchsorted(self.packed, first).clip(max=len(self.packed) - 1)
        others = np.delete(self.packed, places[self.packed[places] == first])
        return Hits.first_of(np.concatenate([first, others]), limit, self.complete)


def find_hits(
    genome: Genome,
    probes: Words,
    length: int,
    *,
    limit: int,
    exact: bool = False,
    advance: Advance = lambda _: None,
) -> Hits:
    """Every site of each probe that has at most `limit`; of the others, the first `limit` found.

    `advance` receives fractions that add up to 1.
    """
    search = Search(genome, probes, length, exact)
    workspace, room, found = Workspace(search), np.full(len(probes), limit + 1, np.int32), []
    for stretches, prefixes, share in _waves(genome):
        for hits in thread_imap(partial(search_partition, search, workspace, room.copy(), stretches), prefixes):
            found.append(hits[: admit(hits, room)].copy())
            advance(share)
        search.retire(room == 0)
    hits = np.concatenate(found)
    found.clear()
    return Hits.first_of(hits, limit, room > 0)


def _waves(genome: Genome) -> Iterator[tuple[Words, range, float]]:
    """Each wave's stretches (rows of first and last words) and prefixes, and the share of the work in one prefix."""
    end = len(genome.words) - 2
    firsts = np.arange(1, end, STRETCH_WORDS, dtype=np.uint64)
    stretches = np.array([firsts, np.minimum(firsts + STRETCH_WORDS, end)])
    strides = [stride for stride in _SAMPLE_STRIDES if end > stride * _LEAST_SAMPLE_WORDS]
    waiting = np.ones(len(firsts), bool)
    for stride in (*strides, 1):
        chosen = waiting & (np.arange(len(firsts)) % stride == 0)
        waiting &= ~chosen
        for wave in range(_WAVES):
            yield stretches.compress(chosen, axis=1), range(wave, _PARTITIONS, _WAVES), chosen.mean() / _PARTITIONS
