"""The search itself: index the probes and stream the genome, so that a genome needs no index and little memory.

The work is split by the first bases of a seed, which keeps each table small. Partitions run side by side in fixed
waves, and probes that reach their limit sit out the later waves. The first waves read only samples of the genome,
which disposes of the commonest repeats cheaply. The number of threads changes nothing.

For a long genome a partition is split again, by the next bases. Its anchors wait in a queue for each part, so that
many are looked up in a row in filters that fit the processor's cache.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Flags
from wherefrom.probes.search import scan_kernels
from wherefrom.probes.search.align_kernels import NO_SITE
from wherefrom.probes.search.anchor_kernels import START_BITS, empty_queues, queue_anchors
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.scan_kernels import Job, Scratch, Table
from wherefrom.probes.search.seeds import PREFIX, Seeds, seeds_for, unbroken_bases

_PARTITIONS = 4**PREFIX
_WAVES = 4
_SAMPLE_STRIDES = (256, 16)
_STRETCH_WORDS = 1 << 15
_RETIRED = 255
_SPLIT = 2  # bases after the prefix
_SPLIT_FROM_WORDS = 1 << 23  # a shorter genome does not repay so many tables
_QUEUE = 1 << 17  # anchors that are looked up in a row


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
        hits = packed[: scan_kernels.admit(packed, np.full(len(complete), limit, np.int32))]
        hits.sort()
        return cls(hits >> START_BITS + 1, hits & 1 << START_BITS > 0, hits & (1 << START_BITS) - 1, complete)

    def packed(self) -> Positions:
        return (2 * self.probe + self.reverse) << START_BITS | self.start

    def of(self, first: int, stop: int) -> "Hits":
        """The hits of a run of probes, numbered from 0."""
        rows = slice(*np.searchsorted(self.probe, [first, stop]))
        return Hits(self.probe[rows] - first, self.reverse[rows], self.start[rows], self.complete[first:stop])


class _Workspace(threading.local):
    """Each thread keeps its buffers from one partition to the next, since fresh memory is slow to touch."""

    def __init__(self, words: int, seeds: Seeds) -> None:
        self.split = min(_SPLIT, unbroken_bases(seeds) - PREFIX) if words >= _SPLIT_FROM_WORDS else 0
        # The odd excess keeps the ends of the queues from competing for the same cache lines.
        capacity = _QUEUE + 32 * min(_STRETCH_WORDS, words) + 72
        self.queues, self.scratch = empty_queues(self.split, capacity), _scratch(capacity)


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
    seeds = seeds_for(length, exact=exact)
    queries = np.column_stack([probes, reverse_complement_words(probes, length)]).ravel() << np.uint64(64 - 2 * length)
    prefixes = {anchor: _bases(queries, anchor, PREFIX) for anchor in set(seeds.probe_anchor.tolist())}
    edges = np.column_stack([genome.starts, genome.starts + genome.lengths]).ravel()
    room = np.full(len(probes), limit + 1, np.int32)
    search, found = partial(_search_partition, _Workspace(len(genome.words), seeds)), []
    for stretches, partitions, share in _waves(genome):
        job = Job(genome.words, genome.unknown, edges, length, 0 if exact else NO_SITE - 1, seeds, room.copy())
        for hits in thread_imap(partial(search, job, queries, prefixes, stretches), partitions):
            found.append(hits[: scan_kernels.admit(hits, room)].copy())
            advance(share)
        retired = np.repeat(room == 0, 2)
        for values in prefixes.values():
            values[retired] = _RETIRED
    hits = np.concatenate(found)
    found.clear()
    return Hits.from_packed(hits, limit, room > 0)


def _bases(queries: Words, first: int, count: int) -> NDArray[np.uint8]:
    return (queries >> np.uint64(64 - 2 * (first + count))).astype(np.uint8) & np.uint8(4**count - 1)


def _waves(genome: Genome) -> Iterator[tuple[Positions, range, float]]:
    """The stretches and partitions of each wave, and the share of the work that one of its partitions is."""
    stretches = np.arange(1, len(genome.words) - 2, _STRETCH_WORDS)
    waiting, samples = np.ones(len(stretches), bool), []
    for stride in _SAMPLE_STRIDES:
        if len(stretches) > stride:
            sample = waiting & (np.arange(len(stretches)) % stride == 0)
            waiting &= ~sample
            samples.append(stretches[sample])
    for chosen in (*samples, stretches[waiting]):
        for wave in range(_WAVES):
            yield chosen, range(wave, _PARTITIONS, _WAVES), len(chosen) / len(stretches) / _PARTITIONS


def _search_partition(
    workspace: _Workspace,
    job: Job,
    queries: Words,
    prefixes: dict[int, NDArray[np.uint8]],
    stretches: Positions,
    prefix: int,
) -> Positions:
    found = [np.empty(0, np.int64)]
    members = {anchor: np.flatnonzero(values == prefix) for anchor, values in prefixes.items()}
    if not any(map(len, members.values())):
        return found[0]
    queues, scratch = workspace.queues, workspace.scratch
    tables = [_build_table(queries, part, job.seeds) for part in _split_members(queries, members, workspace.split)]
    job = job._replace(room=job.room.copy())
    scratch.fruitless[:] = 0
    while len(stretches):
        stretches = stretches[queue_anchors(job.words, stretches, _STRETCH_WORDS, prefix, queues, _QUEUE) :]
        for row in np.flatnonzero(queues.sizes >= (_QUEUE if len(stretches) else 1)):
            anchors = np.s_[row, : queues.sizes[row]]
            found.append(scan_kernels.scan(job, tables[row], queues.windows[anchors], queues.places[anchors], scratch))
            queues.sizes[row] = 0
    return np.concatenate(found)


def _split_members(queries: Words, members: dict[int, Positions], split: int) -> list[dict[int, Positions]]:
    """The members of each queue's table, by the `split` bases after the prefix."""
    parts = {}
    for anchor, owners in members.items():
        rows = _bases(queries[owners], anchor + PREFIX, split)
        ends = np.cumsum(np.bincount(rows, minlength=4**split))
        parts[anchor] = np.split(owners[np.argsort(rows, kind="stable")], ends[:-1])
    return [{anchor: owners[row] for anchor, owners in parts.items()} for row in range(4**split)]


def _build_table(queries: Words, members: dict[int, Positions], seeds: Seeds) -> Table:
    """`members` lists the queries that have the partition's prefix at each anchor."""
    owners, bounds = np.concatenate(list(members.values())), np.cumsum([0, *map(len, members.values())])
    order = np.argsort(seeds.shape, kind="stable")
    groups = np.array([list(members).index(anchor) for anchor in seeds.probe_anchor[order]])
    sizes = np.diff(bounds)[groups]
    plan = np.column_stack([order, bounds[groups], bounds[groups + 1], np.cumsum(sizes) - sizes])
    table = _empty_table(int(sizes.sum()), len(seeds.shapes), len(seeds.cores))
    scan_kernels.fill_table(queries[owners], owners, plan, seeds, table, np.empty((2, sizes.sum()), np.uint32))
    return table


def _empty_table(size: int, shapes: int, cores: int) -> Table:
    bucket_bits = max((size // shapes).bit_length(), 4)
    filter_bits = min(max(bucket_bits + 5, 16), 24)
    return Table(
        first_filter=np.zeros((cores, 1 << filter_bits - 6), np.uint64),
        second_filter=np.zeros((shapes, 1 << filter_bits - 6), np.uint64),
        filter_shift=np.uint64(64 - filter_bits),
        buckets=np.zeros((shapes, 2 << bucket_bits), np.uint32),
        bucket_shift=np.uint64(64 - bucket_bits),
        entries=np.empty(2 * size, np.uint64),
    )


def _scratch(anchors: int) -> Scratch:
    return Scratch(
        passed=np.empty(anchors, np.uint32),
        passed_windows=np.empty(anchors, np.uint64),
        chosen=np.empty(anchors, np.uint32),
        chosen_places=np.empty(anchors, np.uint64),
        slots=np.empty(anchors, np.uint32),
        fruitless=np.empty((1 << scan_kernels.MEMO_BITS, 3), np.uint64),
    )
