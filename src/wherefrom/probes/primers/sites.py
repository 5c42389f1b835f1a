"""Where primers bind in a genome, what a pair of them amplifies, and what it comes nearest to amplifying."""

from itertools import product
from typing import Any

import numpy as np

from wherefrom.core.intervals import ranges, run_starts
from wherefrom.core.sequences import Codes, Words, decode, reverse_complement, reverse_complement_words
from wherefrom.core.types import Integers
from wherefrom.probes.primers import site_kernels as kernels
from wherefrom.probes.primers.rules import CLEAR, LONGEST_PRODUCT, MISMATCHES, SHORTEST_PRODUCT
from wherefrom.probes.primers.site_kernels import POSITION, RECORD_SHIFT, SLACK, Primers, PrimerSites
from wherefrom.probes.search.bit_kernels import HEAD
from wherefrom.probes.search.genome import START_BITS, Genome, Positions
from wherefrom.probes.search.hits import Hits
from wherefrom.probes.search.seeds import Tolerance

HITS_AT_ONCE = 100_000_000  # if every primer had as many as it may
# Sites that fail only at the 3' end are listed too: they are the near misses.
TOLERANCE = Tolerance(MISMATCHES, gaps=True)
_BIN = 64  # the candidates in so many bases share the paralogs of the sampled primers in and around them
_INVERTED = RECORD_SHIFT + 1


def primer_bases(word: Any, length: int) -> Codes:
    return (np.uint64(word) >> np.arange(2 * length - 2, -1, -2, dtype=np.uint64) & np.uint64(3)).astype(np.uint8)


def _blank_sites(words: Words, lengths: Integers, places: Positions) -> PrimerSites:
    """For a kernel to fill in."""
    return PrimerSites(
        turned=reverse_complement_words(words, 32) & HEAD[lengths],
        lengths=np.ascontiguousarray(lengths),
        complete=np.ones(len(words), bool),
        bounds=np.zeros(2 * len(words) + 1, np.int64),
        places=places,
        distances=np.empty(len(places), np.int8),
        binds=np.empty(len(places), bool),
    )


def sites_of(genome: Genome, words: Words, lengths: Integers, hits: Hits) -> PrimerSites:
    """The hits are used up."""
    bounds = np.searchsorted(hits.packed, np.arange(2 * len(words) + 1) << START_BITS)
    sites = _blank_sites(words, lengths, hits.packed)._replace(complete=hits.complete, bounds=bounds)
    kernels.judge_hits(genome.words, genome.starts, sites)
    return sites


def inferred_sites(genome: Genome, sites: PrimerSites, sample: Primers, primers: Primers) -> PrimerSites:
    """Sites of a stretch's unsearched primers, read off the paralogs that the `sites` of a sample have revealed.

    They are true sites, though not all. So a pair that they show to amplify a paralog does, and needs no search.
    """
    lists, origin = np.repeat(np.arange(2 * len(sample)), np.diff(sites.bounds)), primers["edge"].min() - _BIN
    offsets, inverted = sample["edge"][lists >> 1] - origin, (lists & 1) ^ sample["right"][lists >> 1]
    places, keys = sites.places & POSITION, []
    for bins in ((offsets - _BIN // 2) // _BIN, (offsets + _BIN // 2) // _BIN):
        # A diagonal goes by the place that faces its bin's first base.
        facing = places + (offsets - bins * _BIN) * (2 * inverted - 1)
        keys.append((2 * bins + inverted) << _INVERTED | facing.clip(0))
    diagonals = np.sort(np.concatenate(keys))
    firsts = run_starts(diagonals)
    diagonals = diagonals[firsts & ~np.roll(firsts, -1)]  # those that only one primer shows are mostly chance
    bins, offsets = np.divmod(primers["edge"] - origin, _BIN)
    groups = 2 * bins[:, None] + (np.arange(2) ^ primers["right"][:, None])
    spans = np.searchsorted(diagonals, (groups.reshape(-1, 1) + np.arange(2)) << _INVERTED)
    shifts = (offsets[:, None] * (1 - 2 * (groups & 1))).ravel()
    diagonals &= POSITION
    diagonals |= (np.searchsorted(genome.starts, diagonals + _BIN // 2, side="right") - 1).clip(0) << RECORD_SHIFT
    found = _blank_sites(primers["word"], primers["length"], np.empty(np.diff(spans).sum(), np.int64))
    kernels.follow_diagonals(genome.words, genome.text.edges, diagonals, spans, shifts, found)
    return found


def binding_counts(sites: PrimerSites, primers: tuple[int, int]) -> list[int]:
    return [int(sites.binds[sites.bounds[2 * primer] : sites.bounds[2 * primer + 2]].sum()) for primer in primers]


def products(sites: PrimerSites, pair: tuple[int, int]) -> Integers:
    """What the two amplify, together or alone: rows of distance, start, end, left and right primer, nearest first."""
    found = []
    for left, right in product(pair, repeat=2):
        lefts, rights = (
            sites.bounds[number] + np.flatnonzero(sites.binds[sites.bounds[number] : sites.bounds[number + 1]])
            for number in (2 * left, 2 * right + 1)
        )
        first, stop = np.searchsorted(
            sites.places[rights], sites.places[lefts] + [[SHORTEST_PRODUCT], [LONGEST_PRODUCT + 1]]
        )
        rows, facing = ranges(first, stop)
        starts, ends = lefts[rows], rights[facing]
        columns = sites.distances[starts] + sites.distances[ends], *(sites.places[[starts, ends]] & POSITION)
        found.append(np.column_stack(np.broadcast_arrays(*columns, left, right)))
    return _distinct(np.concatenate(found))


def nearest_miss(genome: Genome, sites: PrimerSites, pair: tuple[int, int], own: tuple[int, int]) -> list[int]:
    """The place nearest to being amplified, apart from `own`, and how many are under CLEAR.

    That is its distance, start and end (-1 if there is none), its left and right primer as 0 or 1, and the count.
    """
    misses = _distinct(kernels.scan_for_misses(genome.words, genome.text.edges, sites, pair, own))
    misses[:, 3:] = misses[:, 3:] == pair[1]
    return [*(misses[0].tolist() if len(misses) else [-1, -1, -1, 0, 0]), int((misses[:, 0] < CLEAR).sum())]


def _distinct(places: Integers) -> Integers:
    places = places[np.lexsort((places[:, 2], places[:, 1]))]
    new = (np.abs(np.diff(places[:, 1:3], axis=0, prepend=-CLEAR)) > SLACK).any(axis=1)
    order = np.argsort(places[:, 0], kind="stable")
    return np.asarray(places[order[np.sort(np.unique(np.cumsum(new)[order], return_index=True)[1])]])


def site_text(genome: Genome, word: np.uint64, length: int, edge: int, right: bool) -> str:
    """The genome as it reads under a primer: mismatches in lower case, - for a missing base and (a) for an extra."""
    turned = reverse_complement_words(np.array([word]), 32)[0] & HEAD[length]
    _, gap, shift = kernels.align_at(genome.words, turned, length, edge, right)
    start = edge - length if right else edge - shift
    text = decode(genome.codes(start, start + length + shift))
    site, primer = list(reverse_complement(text) if right else text), decode(primer_bases(word, length))
    extra = f"({site.pop(-gap - 1).lower()})" if shift > 0 else ""
    site[len(site) - gap : len(site) - gap] = "-" * (shift < 0)
    marked = [base if base == own else base.lower() for base, own in zip(site, primer, strict=True)]
    return "".join([*marked[: length - gap], extra, *marked[length - gap :]])
