"""Where primers bind in a genome, what a pair of them amplifies, and what it comes nearest to amplifying."""

from itertools import product

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words, decode, reverse_complement, reverse_complement_words
from wherefrom.core.types import Integers
from wherefrom.probes.primers.candidates import primer_bases
from wherefrom.probes.primers.rules import CLEAR, LONGEST_PRODUCT, MISMATCHES, SHORTEST_PRODUCT
from wherefrom.probes.primers.site_kernels import (
    POSITION,
    SLACK,
    PrimerSites,
    align_at,
    judge_hits,
    scan_for_misses,
)
from wherefrom.probes.search.bit_kernels import HEAD
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import find_hits
from wherefrom.probes.search.index_kernels import START_BITS
from wherefrom.probes.search.seeds import Tolerance

HITS_AT_ONCE = 100_000_000  # if every primer had as many as it may
# Sites that fail only at the 3' end are listed too: they are the near misses.
_TOLERANCE = Tolerance(MISMATCHES, gaps=True)


def blank_sites(words: Words, lengths: Integers, places: Positions) -> PrimerSites:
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


def find_sites(genome: Genome, words: Words, lengths: Integers, limit: int, advance: Advance) -> PrimerSites:
    hits = find_hits(genome, words, lengths, limit=limit, tolerance=_TOLERANCE, advance=advance)
    bounds = np.searchsorted(hits.packed, np.arange(2 * len(words) + 1) << START_BITS)
    sites = blank_sites(words, lengths, hits.packed)._replace(complete=hits.complete, bounds=bounds)
    judge_hits(genome.words, genome.starts, sites)
    return sites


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
        count = stop - first
        starts, ends = np.repeat(lefts, count), rights[np.arange(count.sum()) + np.repeat(stop - count.cumsum(), count)]
        columns = sites.distances[starts] + sites.distances[ends], *(sites.places[[starts, ends]] & POSITION)
        found.append(np.column_stack(np.broadcast_arrays(*columns, left, right)))
    return _distinct(np.concatenate(found))


def nearest_miss(genome: Genome, sites: PrimerSites, pair: tuple[int, int], own: tuple[int, int]) -> list[int]:
    """The place nearest to being amplified, apart from `own`, and how many are under CLEAR.

    That is its distance, start and end (-1 if there is none), its left and right primer as 0 or 1, and the count.
    """
    misses = _distinct(scan_for_misses(genome.words, genome.edges, sites, pair, own))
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
    _, gap, shift = align_at(genome.words, turned, length, edge, right)
    start = edge - length if right else edge - shift
    text = decode(genome.codes(start, start + length + shift))
    site, primer = list(reverse_complement(text) if right else text), decode(primer_bases(word, length))
    extra = f"({site.pop(-gap - 1).lower()})" if shift > 0 else ""
    site[len(site) - gap : len(site) - gap] = "-" * (shift < 0)
    marked = [base if base == own else base.lower() for base, own in zip(site, primer, strict=True)]
    return "".join([*marked[: length - gap], extra, *marked[length - gap :]])
