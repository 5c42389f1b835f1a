"""Choosing probesets, and the tiles that must be searched before the choice is sure to be the best."""

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design import choice_kernels
from wherefrom.probes.design.choice_kernels import FIRST_PLACES, NOTHING, Candidates, Scratch
from wherefrom.probes.design.rules import (
    CROWDING,
    FEWEST_PROBES,
    MOST_CROSS_REACTIONS,
    MOST_PROBES,
    SAME_LOCUS,
    ProbeRules,
)
from wherefrom.probes.design.targets import LocusIndex
from wherefrom.probes.design.tiles import State, Tiles
from wherefrom.probes.search.genome import Positions


def best_sets(tiles: Tiles, strand: int, loci: LocusIndex) -> tuple[Floats, Positions]:
    """Each region's best score among the decided candidates, and the tiles of that set, padded with -1."""
    state = tiles.state[strand]
    specific = np.flatnonzero(state == State.SPECIFIC)
    scores, plain = best_specific(_candidates(tiles, strand, specific), tiles.rules)
    # A set with a cross-hybridising probe scores less than 0.
    usable = np.flatnonzero((state <= State.CROSS_HYBRIDIZING) & tiles.spread(scores < 0))
    paralogs = _paralogs(tiles, strand, usable, loci)
    mixed = better_mixed(_candidates(tiles, strand, usable), paralogs, scores, tiles.rules)
    return scores, np.where(mixed[:, :1] >= 0, np.append(usable, -1)[mixed], np.append(specific, -1)[plain])


def peak_tiles(tiles: Tiles) -> Positions:
    return np.flatnonzero(tiles.peaks.any(axis=0))


def likely_tiles(tiles: Tiles, margin: float, searched: bool) -> Positions:
    """The open tiles that come within a margin of their region's set, were the sites found so far all there are.

    Either those that have been searched in part, or the others.
    """
    likely = np.zeros(len(tiles.starts), bool)
    for strand, state in enumerate(tiles.state):
        usable = (state <= State.OPEN) & (tiles.tally["cross"][strand] == 0)
        scores, _ = best_specific(_candidates(tiles, strand, np.flatnonzero(usable & tiles.searched)), tiles.rules)
        rows = np.flatnonzero(usable & tiles.searched if searched else usable)
        rows = rows[may_reach(_candidates(tiles, strand, rows), scores - margin, tiles.rules)]
        likely[rows[state[rows] == State.OPEN]] = True
    return np.flatnonzero(likely & (tiles.searched == searched))


def promising_tiles(tiles: Tiles, loci: LocusIndex) -> Positions:
    """Close the candidates that cannot improve on their region's set, and list the tiles still open."""
    for strand, state in enumerate(tiles.state):
        if not (unsettled := tiles.count(state == State.OPEN) > 0).any():
            continue
        scores, _ = best_sets(tiles, strand, loci)
        chosen = np.flatnonzero((state <= State.OPEN) & tiles.spread(unsettled & (scores > NOTHING)))
        promising = may_reach(_candidates(tiles, strand, chosen), scores, tiles.rules)
        state[chosen[~promising & (state[chosen] == State.OPEN)]] = State.OUTCLASSED
    return np.flatnonzero((tiles.state == State.OPEN).any(axis=0))


def best_specific(candidates: Candidates, rules: ProbeRules) -> tuple[Floats, Positions]:
    """Each region's best score and set, padded with -1, where any candidates may be combined."""
    places, _, bounds = candidates
    scores, sets = np.full(len(bounds) - 1, NOTHING), np.full((len(bounds) - 1, MOST_PROBES), -1)
    choice_kernels.choose_specific(candidates, _count_before(places, rules), rules.reach, _scratch(rules), scores, sets)
    return scores, sets


def better_mixed(candidates: Candidates, paralogs: Positions, scores: Floats, rules: ProbeRules) -> Positions:
    """The sets with a cross-hybridising probe that beat `scores`, which are raised to theirs. The rest is -1."""
    places, values, bounds = candidates
    sets, crossing = np.full((len(scores), MOST_PROBES), -1), paralogs[:, 0, 0] >= 0
    values, regions = values.astype(float), np.repeat(np.arange(len(scores)), np.diff(bounds))
    best_crossing = np.full(len(scores), -np.inf)
    np.maximum.at(best_crossing, regions[crossing], values[crossing])
    most = values + best_crossing[regions] + np.maximum(values, best_crossing[regions])
    leaders = np.flatnonzero(~crossing & (most > scores[regions]))
    if len(leaders):
        leaders = leaders[np.lexsort((-values[leaders], regions[leaders]))]
        in_reach = np.searchsorted(places, places[leaders, None] + [-rules.reach, rules.reach + 1])
        crowding = np.append(np.inf, CROWDING)[np.searchsorted(rules.gaps, np.arange(rules.reach + 1), side="right")]
        leaders = np.column_stack([leaders, regions[leaders], in_reach])
        choice_kernels.choose_mixed(places, values, paralogs, leaders, crowding, scores, sets)
        sets[:, :FEWEST_PROBES].sort()
    return sets


def may_reach(candidates: Candidates, scores: Floats, rules: ProbeRules) -> Flags:
    """Whether each candidate might be in a set as good as its region's score."""
    places, values, _ = candidates
    promising = np.zeros(len(places), bool)
    if len(places):
        before = _count_before(places, rules)
        mirrored = values[::-1].copy(), _count_before(-places[::-1], rules)
        choice_kernels.mark_promising(candidates, before, mirrored, rules.reach, _scratch(rules), scores, promising)
    return promising


def _candidates(tiles: Tiles, strand: int, chosen: Positions) -> Candidates:
    return Candidates(tiles.places[chosen], tiles.value[strand, chosen], np.searchsorted(chosen, tiles.bounds))


def _scratch(rules: ProbeRules) -> Scratch:
    shape = FIRST_PLACES + rules.reach + 2, MOST_PROBES
    return Scratch(np.full(shape, NOTHING), np.zeros(shape), np.zeros(shape), np.empty(MOST_PROBES, np.int64))


def _count_before(places: Integers, rules: ProbeRules) -> Integers:
    """A row for each of the rules' gaps."""
    before = np.empty((len(rules.gaps), len(places)), np.int32)
    for gap, counts in zip(rules.gaps.tolist(), before, strict=True):
        choice_kernels.count_before(places, gap, counts)
    return before


def _paralogs(tiles: Tiles, strand: int, candidates: Positions, loci: LocusIndex) -> Positions:
    """The place and locus of each cross-reaction. Places in different records are never close."""
    tally = tiles.tally[strand, candidates]
    starts = tally["worst"] >> 1
    places = starts + SAME_LOCUS * tiles.genome.locate(starts)[0]
    real = np.arange(MOST_CROSS_REACTIONS) < tally["cross"][:, None]
    return np.stack([np.where(real, places, -1), loci.at(starts + tiles.rules.length // 2)], axis=2)
