"""The search of one partition: the places in the genome, and the variants of seeds, that begin with the same bases."""

import threading

import numpy as np

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search.align_kernels import Text
from wherefrom.probes.search.bit_kernels import HEAD, LANES
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.index_kernels import AHEAD, PREFIX, STRETCH_WORDS, Index, collect, sort_by_key
from wherefrom.probes.search.scan_kernels import Queries, Room, look_up, mark_wanted
from wherefrom.probes.search.seeds import Seeds, Tolerance, seeds_for

_NARROWEST_KEY, _WIDEST_KEY = 7, 12
_PLACES_AT_ONCE = 1 << 22
_HITS_AT_ONCE = 1 << 18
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
        self._find_prefixes()

    def retire(self, probes: Flags) -> None:
        if probes.any():
            self.seeds = [seeds._replace(rows=seeds.rows[~probes[seeds.rows["query"] >> 1]]) for seeds in self.seeds]
            self._find_prefixes()

    def runs(self, seeds: Seeds, prefix: int) -> Integers:
        """For each variant, the first and the end of the seeds whose keys it gives this prefix."""
        own = (seeds.variants >> 2 * (self.width - PREFIX)) ^ prefix
        return np.asarray(self._bounds[seeds.number][own[:, None] + [0, 1]])

    def _find_prefixes(self) -> None:
        firsts = np.arange(4**PREFIX + 1, dtype=np.uint32) << np.uint32(2 * (self.width - PREFIX))
        self._bounds = [np.searchsorted(seeds.rows["key"], firsts) for seeds in self.seeds]


class Workspace(threading.local):
    """Each thread keeps its buffers from one partition to the next, since fresh memory is slow to touch."""

    def __init__(self, search: Search, most_hits: int) -> None:
        size, keys = _PLACES_AT_ONCE + 32 * STRETCH_WORDS, 4 ** (search.width - PREFIX)
        places, flanks = np.empty((2, size), np.uint64)
        entries = np.empty((3, size + max(int(AHEAD), 2 * LANES)), np.uint32)
        self.index = Index(places, flanks, np.empty(keys + 2, np.uint32), *entries)
        self.wanted, self.scratch = np.empty(keys, np.uint8), np.empty((2, STRETCH_WORDS), np.uint64)
        # The last seed may use up all its room, and its last place may give two more.
        self.hits = np.empty(_HITS_AT_ONCE + min(most_hits, 3 * size) + 2, np.int64)


def search_partition(search: Search, workspace: Workspace, room: Room, prefix: int) -> Positions:
    """The hits that `room` allows, each under the number of its probe's seed."""
    found, room, words = [np.empty(0, np.int64)], room.copy(), search.text.words
    index, wanted, hits = workspace.index, workspace.wanted, workspace.hits
    work = [(seeds, search.runs(seeds, prefix)) for seeds in search.seeds]
    look_ups = sum(int(np.diff(runs).sum()) for _, runs in work)
    wanted[:] = crowded = look_ups > _LOOK_UPS_PER_KEY * len(wanted)
    for seeds, runs in () if crowded else work:
        mark_wanted(seeds, runs, wanted)
    word, choice = 1, (np.uint64(prefix), np.uint64(search.width), wanted)
    while look_ups and word < len(words) - 2:
        word, size = collect(words, np.uint64(word), *choice, index, workspace.scratch)
        index.bounds[:] = 0
        sort_by_key(index, np.uint64(size))
        for seeds, runs in work if size else ():
            waiting = runs.copy()
            while np.diff(waiting).any():
                count = look_up(search.text, search.queries, seeds, waiting, index, room, hits, _HITS_AT_ONCE)
                found.append(hits[:count].copy())
    return np.concatenate(found)
