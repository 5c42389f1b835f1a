"""The search itself: index the probes and stream the genome, so that a genome needs no index and little memory.

The work is split by the first bases of a seed, which keeps each table small. Partitions run side by side in fixed
waves, and probes that reach their limit sit out the later waves. The first waves read only samples of the genome,
which disposes of the commonest repeats cheaply. The number of threads changes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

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
_WAVES = 4
_SAMPLE_STRIDES = (256, 16)
_LEAST_SAMPLE_WORDS = 1 << 15  # a smaller sample does not repay its tables


@dataclass(frozen=True)
class Hits:
    """Where probes have sites, sorted by probe, strand and place."""

    probe: Positions
    reverse: Flags  # the probe reads as the reverse complement of the genome
    start: Positions  # on the genome's axis
    complete: Flags  # for each probe: all its sites are here

    @classmethod
    def from_packed(cls, packed: Positions, limit: int, complete: Flags) -> "Hits":
        """Keep each probe's first `limit` hits. `packed` is used up."""
        hits = packed[: admit(packed, np.full(len(complete), limit, np.int32))]
        hits.sort()
        return cls(hits >> START_BITS + 1, hits & 1 << START_BITS > 0, hits & (1 << START_BITS) - 1, complete)

    def packed(self) -> Positions:
        return (2 * self.probe + self.reverse) << START_BITS | self.start

    def of(self, first: int, stop: int) -> "Hits":
        """The hits of a run of probes, numbered from 0."""
        rows = slice(*np.searchsorted(self.probe, [first, stop]))
        return Hits(self.probe[rows] - first, self.reverse[rows], self.start[rows], self.complete[first:stop])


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
    return Hits.from_packed(hits, limit, room > 0)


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
