"""The search of one partition: the seeds, and the anchors in the genome, that begin with the same bases.

For a long genome a partition is split again, by the next bases. Its anchors wait in a queue for each part, so that
many are looked up in a row in filters that fit the processor's cache.
"""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags
from wherefrom.probes.search.align_kernels import NO_SITE
from wherefrom.probes.search.anchor_kernels import SPARE, START_BITS, queue_anchors
from wherefrom.probes.search.bit_kernels import HEAD
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.scan_kernels import MEMO_BITS, MIX, READ_AHEAD, REMIX, Room, admit, compare, sift
from wherefrom.probes.search.seeds import PREFIX, SPAN, seeds_for, unbroken_bases
from wherefrom.probes.search.sites import align_forward
from wherefrom.probes.search.table import Table, build_table

STRETCH_WORDS = 1024
_SPLIT = 2  # bases after the prefix
_SPLIT_FROM_WORDS = 1 << 23  # a shorter genome does not repay so many tables
_QUEUE = 1 << 17  # anchors that are looked up in a row
_ALIGNED_AT_ONCE = 4096  # with more, a probe would be slow to run out of room
_RETIRED = 255


class Search:
    """What is looked for, and where. Queries 2i and 2i + 1 are probe i and its reverse complement."""

    def __init__(self, genome: Genome, probes: Words, length: int, exact: bool) -> None:
        self.genome, self.length, self.seeds = genome, length, seeds_for(length, exact=exact)
        self.worst_rank = 0 if exact else NO_SITE - 1
        self.queries = np.column_stack([probes, reverse_complement_words(probes, length)]).ravel()
        self.queries <<= np.uint64(64 - 2 * length)
        anchors = set(self.seeds["probe_anchor"].tolist())
        self.prefixes = {anchor: _bases(self.queries, anchor, PREFIX) for anchor in anchors}
        self.split = min(_SPLIT, unbroken_bases(self.seeds) - PREFIX) if len(genome.words) >= _SPLIT_FROM_WORDS else 0
        # For each core's number and mask, the masks of its shapes by their numbers.
        self.cores: dict[tuple[int, np.uint64], dict[int, np.uint64]] = {}
        for seed in self.seeds:
            shapes = self.cores.setdefault((seed["core_number"], seed["core"] >> SPARE), {})
            shapes[seed["shape_number"]] = seed["shape"] >> SPARE

    def retire(self, probes: Flags) -> None:
        queries = np.repeat(probes, 2)
        for prefixes in self.prefixes.values():
            prefixes[queries] = _RETIRED

    def tables(self, prefix: int) -> list[Table]:
        """One for each queue, or none if no query is left in the partition."""
        members = {anchor: np.flatnonzero(prefixes == prefix) for anchor, prefixes in self.prefixes.items()}
        if not any(map(len, members.values())):
            return []
        parts = {}
        for anchor, numbers in members.items():
            queues = _bases(self.queries[numbers], anchor + PREFIX, self.split)
            ends = np.cumsum(np.bincount(queues, minlength=4**self.split))
            parts[anchor] = np.split(numbers[np.argsort(queues, kind="stable")], ends[:-1])
        by_queue = ({anchor: part[queue] for anchor, part in parts.items()} for queue in range(4**self.split))
        return [build_table(self.queries, own, self.seeds) for own in by_queue]

    def sites_among(self, likely: Positions) -> Positions:
        queries = self.queries[likely >> START_BITS] >> np.uint64(64 - 2 * self.length)
        _, (ranks, _, _) = align_forward(self.genome, queries, self.length, likely & (1 << START_BITS) - 1)
        return np.asarray(likely[ranks <= self.worst_rank])


class Workspace(threading.local):
    """Each thread keeps its buffers from one partition to the next, since fresh memory is slow to touch."""

    def __init__(self, search: Search) -> None:
        # The odd excess keeps the ends of the queues from competing for the same cache lines.
        capacity = _QUEUE + 32 * STRETCH_WORDS + 3 * int(READ_AHEAD)
        self.queues = np.empty((4**search.split, 2, capacity), np.uint64)
        self.with_core, self.with_shape = np.empty((2, 2, capacity), np.uint64)
        self.matches, self.numbers = np.empty((2, STRETCH_WORDS), np.uint64)
        self.fruitless = np.empty((1 << MEMO_BITS, 3), np.uint64)


def search_partition(search: Search, workspace: Workspace, room: Room, stretches: Words, prefix: int) -> Positions:
    """The hits that `room` allows. A probe's come in an order that no other probe affects."""
    found = [np.empty(0, np.int64)]
    if tables := search.tables(prefix):
        room, workspace.fruitless[:] = room.copy(), 0
        # The last anchor may add a whole bucket.
        buffer = np.empty(_ALIGNED_AT_ONCE + max(len(table.entries) for table in tables), np.int64)
        for queue, size in _filled_queues(search, workspace, stretches, prefix):
            for likely in _look_up(search, workspace, tables[queue], workspace.queues[queue], size, room, buffer):
                hits = search.sites_among(likely)
                found.append(hits[: admit(hits, room)])
    return np.concatenate(found)


def _filled_queues(search: Search, workspace: Workspace, stretches: Words, prefix: int) -> Iterator[tuple[int, int]]:
    """The number and size of each queue as it fills, and at the end of those that have any anchors."""
    (firsts, lasts), sizes = stretches, np.zeros(len(workspace.queues), np.uint64)
    choice = np.uint64(prefix), np.uint64(64 - 2 * (PREFIX + search.split)), np.uint64(_QUEUE)
    buffers = workspace.queues.ravel(), sizes, workspace.matches, workspace.numbers
    while len(firsts):
        read = queue_anchors(search.genome.words, firsts, lasts, *choice, *buffers)
        firsts, lasts = firsts[read:], lasts[read:]
        for queue in np.flatnonzero(sizes >= (_QUEUE if len(firsts) else 1)).tolist():
            yield queue, int(sizes[queue])
            sizes[queue] = 0


def _look_up(
    search: Search, workspace: Workspace, table: Table, anchors: Words, size: int, room: Room, buffer: Positions
) -> Iterator[Positions]:
    """The likely hits at a queue's anchors, some at a time. `room` may shrink in between."""
    with_core, with_shape, shift, found = workspace.with_core, workspace.with_shape, table.filter_shift, 0
    span = HEAD[min(search.length, SPAN)]
    for (core, core_mask), shapes in search.cores.items():
        passed = sift(anchors, size, core_mask, MIX, table.core_filters[core], shift, with_core)
        for shape, mask in shapes.items() if passed else ():
            done, chosen = 0, sift(with_core, passed, mask, REMIX, table.shape_filters[shape], shift, with_shape)
            while done < chosen:
                done, found = compare(
                    with_shape, done, chosen, mask, table.bucket_shift, table.buckets[shape], table.entries,
                    table.owners, search.seeds, span, room, workspace.fruitless, buffer, found, _ALIGNED_AT_ONCE,
                )  # fmt: skip
                if found >= _ALIGNED_AT_ONCE:
                    yield buffer[:found]
                    found = 0
    if found:
        yield buffer[:found]


def _bases(queries: Words, first: int, count: int) -> NDArray[np.uint8]:
    return (queries >> np.uint64(64 - 2 * (first + count))).astype(np.uint8) & np.uint8(4**count - 1)
