"""Choosing the best probesets, while searching as few tiles as possible.

The result is the one that searching every tile would give. A first pass over the genome tries the best candidate of
each stretch, which gives most tracks a good set. Later ones try whatever might beat that set. All but the last stop at
a few sites for each tile, which is enough to reject most repeats.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design import choice_kernels
from wherefrom.probes.design import rules as r
from wherefrom.probes.design.candidates import Candidates, State
from wherefrom.probes.design.choice_kernels import NOTHING, Shortlist
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.hits import search_groups
from wherefrom.probes.search.seeds import Tolerance

# What picks the candidates to search, the most sites to find for each, and what counts as a site.
_Pass = tuple[Callable[[Candidates], Flags], int, Tolerance]

_FEW_SITES, _SAMPLED_SITES, _MORE_SITES = 8, 16, 32
# From this many bases on, a full search of a tile costs so much more than a sample that samples choose the tiles.
_LONG_GENOME = 500_000_000
_MARGIN = 0.2  # of a set's score, within which tiles are searched as reserves
_HITS_AT_ONCE = 300_000_000
# With fewer tiles than these, searching them all is as quick as starting from the peaks, and gives fuller maps.
_PEAKS_FROM_TILES, _GENOME_BASES_PER_TILE = 100_000, 10_000
# A tile with all the sites that it may have costs as much as reading this many bases.
_GENOME_BASES_PER_REPEAT = 100_000


def decide(chunks: list[Candidates], advance: Advance) -> None:
    """Search until no undecided candidate could improve its track's set. `advance` adds up to 1."""
    genome, rules = chunks[0].genome, chunks[0].rules
    passes = _passes(sum(len(chunk.tile_starts) for chunk in chunks), genome.size, rules)
    for pick, limit, tolerance in passes:
        groups = []
        for chunk, picked in zip(chunks, thread_map(pick, chunks), strict=True):
            tiles = np.bincount(chunk.tiles[picked], minlength=len(chunk.tile_starts)) > 0
            words = genome.windows(chunk.tile_starts[tiles], rules.length)
            groups.append((words, np.full(len(words), rules.length, np.int8), partial(chunk.learn, tiles, limit)))
        search_groups(genome, groups, limit, tolerance, _HITS_AT_ONCE, lambda share: advance(share / len(passes)))


def _passes(tiles: int, genome_bases: int, rules: r.ProbeRules) -> list[_Pass]:
    """Each pass reads the genome, so the fewer the tiles, the fewer passes pay."""
    full, wider, chance = r.OFF_TARGET, replace(r.OFF_TARGET, sample=1), rules.chance_sites(genome_bases)
    sample: _Pass = _promising, _FEW_SITES, replace(full, sample=0)
    last: _Pass = _promising, rules.most_sites(genome_bases), full
    if tiles <= max(_PEAKS_FROM_TILES, genome_bases / _GENOME_BASES_PER_TILE):
        return [sample, last] if tiles > genome_bases / _GENOME_BASES_PER_REPEAT else [last]
    peaks, more = attrgetter("peaks"), _MORE_SITES + chance
    if genome_bases < _LONG_GENOME:
        return [(peaks, _FEW_SITES + chance, full), sample, (_promising, more, full), last]
    new, known = partial(_likely, margin=_MARGIN / 2, searched=False), partial(_likely, margin=_MARGIN, searched=True)
    return [(peaks, _SAMPLED_SITES, wider), (new, _SAMPLED_SITES, wider), (known, more, full), last]


def _likely(own: Candidates, margin: float, searched: bool) -> Flags:
    """The open candidates that come within a margin of their track's set, were the sites found so far all there are.

    Either those that have been searched in part, or the others.
    """
    usable = (own.state <= State.OPEN) & (own.tally["cross"] == 0)
    scores, _ = best_specific(shortlist(own, usable & own.searched), own.rules)
    likely = usable & own.searched if searched else usable
    likely[likely] = may_reach(shortlist(own, likely), scores - margin, own.rules)
    return np.asarray(likely & (own.state == State.OPEN) & (own.searched == searched))


def _promising(own: Candidates) -> Flags:
    """Close the candidates that cannot improve on their track's set, and flag those still open."""
    scores, _ = best_sets(own)
    hopeless = (own.state <= State.OPEN) & own.spread((own.count(own.state == State.OPEN) > 0) & (scores > NOTHING))
    hopeless[hopeless] = ~may_reach(shortlist(own, hopeless), scores, own.rules)
    own.state[hopeless & (own.state == State.OPEN)] = State.OUTCLASSED
    return np.asarray(own.state == State.OPEN)


def shortlist(own: Candidates, flags: Flags) -> Shortlist:
    rows = np.flatnonzero(flags)
    return Shortlist(own.places[rows], own.value[rows], np.searchsorted(rows, own.bounds))


def best_sets(own: Candidates) -> tuple[Floats, Positions]:
    """Each track's best score among the decided candidates, and the candidates of that set, padded with -1."""
    specific = own.state == State.SPECIFIC
    scores, plain = best_specific(shortlist(own, specific), own.rules)
    # A set with a cross-hybridising probe scores less than 0.
    usable = (own.state <= State.CROSS_HYBRIDIZING) & own.spread(scores < 0)
    tally = own.tally[usable]
    sites, real = tally["worst"] >> 1, np.arange(r.MOST_CROSS_REACTIONS) < tally["cross"][:, None]
    places = np.where(real, sites + r.SAME_LOCUS * own.genome.locate(sites)[0], -1)  # records are never close
    paralogs = np.stack([places, own.targets.locus_at(sites + own.rules.length // 2)], axis=2)
    mixed = better_mixed(shortlist(own, usable), paralogs, scores, own.rules)
    mixed, plain = np.append(np.flatnonzero(usable), -1)[mixed], np.append(np.flatnonzero(specific), -1)[plain]
    return scores, np.where(mixed[:, :1] >= 0, mixed, plain)


def best_specific(listed: Shortlist, rules: r.ProbeRules) -> tuple[Floats, Positions]:
    """Each track's best score and set, padded with -1, where any candidates may be combined."""
    scores, sets = np.full(len(listed.bounds) - 1, NOTHING), np.full((len(listed.bounds) - 1, r.MOST_PROBES), -1)
    before, members = _count_before(listed.places, rules), np.empty(r.MOST_PROBES, np.int64)
    choice_kernels.choose_specific(listed, before, rules.reach, choice_kernels.blank_tables(), members, scores, sets)
    return scores, sets


def better_mixed(listed: Shortlist, paralogs: Positions, scores: Floats, rules: r.ProbeRules) -> Positions:
    """The sets with a cross-hybridising probe that beat `scores`, which are raised to theirs. The rest is -1."""
    sets, leaders = np.full((len(scores), r.MOST_PROBES), -1), np.flatnonzero(paralogs[:, 0, 0] < 0)
    if 0 < len(leaders) < len(paralogs):  # most designs need not compile the kernel
        leaders = leaders[np.argsort(-listed.values[leaders], kind="stable")]
        crowding = np.append(np.inf, r.CROWDING)[np.searchsorted(rules.gaps, np.arange(rules.reach + 1), side="right")]
        exact = listed._replace(values=listed.values.astype(float))
        choice_kernels.choose_mixed(exact, paralogs, leaders, crowding, scores, sets)
        sets[:, : r.FEWEST_PROBES].sort()
    return sets


def may_reach(listed: Shortlist, scores: Floats, rules: r.ProbeRules) -> Flags:
    """Whether each candidate might be in a set as good as its track's score."""
    promising = np.zeros(len(listed.places), bool)
    if len(promising):
        before, tables = _count_before(listed.places, rules), choice_kernels.blank_tables()
        mirrored = listed.values[::-1].copy(), _count_before(-listed.places[::-1], rules)
        choice_kernels.mark_promising(listed, before, mirrored, rules.reach, tables, scores, promising)
    return promising


def _count_before(places: Integers, rules: r.ProbeRules) -> Integers:
    before = np.empty((len(rules.gaps), len(places)), np.int32)
    choice_kernels.count_before(places, rules.gaps, before)
    return before
