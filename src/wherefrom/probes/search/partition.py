"""The search of one partition: the places in the genome, and the variants of seeds, that begin with the same bases."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search.align_kernels import Text
from wherefrom.probes.search.bit_kernels import HEAD, LANES
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.index_kernels import PREFIX, SCRATCH, STRETCH_WORDS, Index, collect, sort_by_key
from wherefrom.probes.search.scan_kernels import Queries, Room, Sweep, look_up, mark_wanted
from wherefrom.probes.search.seeds import BLOCK, Tolerance, seeds_for

_NARROWEST_KEY, _WIDEST_KEY = 7, 12
# A larger index takes more memory and longer to sort, but a long genome then needs fewer rounds of look-ups.
_PLACES_AT_ONCE, _LARGER, _LARGER_FROM_LOOK_UPS = 1 << 22, 4, 1 << 26
_HITS_AT_ONCE, _ALIGNED_AT_ONCE = 1 << 18, 32
_LOOK_UPS_PER_KEY = 2  # with more, nearly every key is wanted


class Search:
    """What is looked for, and where."""

    def __init__(self, genome: Genome, probes: Words, lengths: Integers, tolerance: Tolerance) -> None:
        self.text, self.lengths = Text(genome.words, genome.unknown, genome.edges), lengths
        # Keys are just wide enough for a bucket to be compared in one step, since a wider one has more variants.
        fitting = ((genome.size // LANES).bit_length() + 1) // 2
        self.width = min(max(fitting, _NARROWEST_KEY), _WIDEST_KEY, int(lengths.min()) // 2)
        spare = (64 - 2 * lengths).astype(np.uint64)
        words = np.column_stack([probes << spare, reverse_complement_words(probes, 32) & HEAD[lengths]]).ravel()
        end = tolerance.exact_end
        fixed = np.column_stack([~HEAD[lengths - end], np.full(len(lengths), HEAD[end])]).ravel()
        self.seeds = seeds_for(words, np.repeat(lengths, 2), tolerance, self.width)
        self.seeds_per_probe = len(self.seeds)
        rule = tolerance.mismatches, tolerance.stretch, tolerance.gaps
        self.queries = Queries(words, fixed, lengths, *rule, self.seeds_per_probe)
        # Set once, since it decides the order in which sites are found.
        self.capacity = _PLACES_AT_ONCE * (_LARGER if self.look_ups > _LARGER_FROM_LOOK_UPS else 1)

    @property
    def look_ups(self) -> int:
        return sum(len(seeds.rows) * len(seeds.variants) for seeds in self.seeds)

    def retire(self, probes: Flags) -> None:
        if probes.any():
            self.seeds = thread_map(lambda seeds: seeds.without(probes), self.seeds)


class Workspace:
    """The buffers for one partition at a time."""

    def __init__(self, search: Search, most_hits: int) -> None:
        size = search.capacity + 32 * STRETCH_WORDS
        keys = 4 ** (search.width - PREFIX)
        entries = np.empty((3, size + 2 * LANES), np.uint32)
        found = entries[1:].ravel().view(np.uint64)[:size]
        self.index = Index(found, np.empty(2 * size, np.uint64), np.empty(keys + 2, np.uint32), *entries)
        self.wanted, self.scratch = np.empty(keys, np.uint8), np.empty(SCRATCH, np.uint64)
        # The last seed may use up all its room, and each place that waits may give three more.
        self.hits = np.empty(_HITS_AT_ONCE + min(most_hits, 3 * size) + 3 * _ALIGNED_AT_ONCE, np.int64)


class Workspaces:
    """Hands buffers on from one partition to the next, since fresh memory is slow to touch."""

    def __init__(self, search: Search, most_hits: int) -> None:
        self.search, self.most_hits, self.idle = search, most_hits, list[Workspace]()

    @contextmanager
    def borrowed(self) -> Iterator[Workspace]:
        try:
            workspace = self.idle.pop()
        except IndexError:
            workspace = Workspace(self.search, self.most_hits)
        yield workspace
        self.idle.append(workspace)


def search_partition(search: Search, workspace: Workspace, room: Room, prefix: int) -> Positions:
    """The hits that `room` allows, each under the number of its probe's seed."""
    found, room, words = [np.empty(0, np.int64)], room.copy(), search.text.words
    index, wanted = workspace.index, workspace.wanted
    cursor, waiting = np.zeros(2, np.int64), np.empty((_ALIGNED_AT_ONCE, 3), np.int64)
    sweep = Sweep(prefix, 2 * (search.width - BLOCK), cursor, workspace.hits, _HITS_AT_ONCE, waiting)
    wanted[:] = crowded = search.look_ups > _LOOK_UPS_PER_KEY * 4**search.width
    for seeds in () if crowded else search.seeds:
        mark_wanted(seeds, sweep, wanted)
    word, choice = 1, (np.uint64(prefix), np.uint64(search.width), wanted)
    while wanted.any() and word < len(words) - 2:
        word, size = collect(words, np.uint64(word), *choice, index, workspace.scratch)
        index.bounds[:] = 0
        sort_by_key(words, np.uint64(search.width), index, np.uint64(size), workspace.scratch)
        for seeds in search.seeds if size else ():
            sweep.cursor[:] = 0
            while sweep.cursor[0] >= 0:
                found.append(sweep.hits[: look_up(search.text, search.queries, seeds, sweep, index, room)].copy())
    return np.concatenate(found)
