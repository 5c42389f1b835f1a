"""Choosing probesets, and the tiles that must be searched before the choice is sure to be the best."""

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design import choice_kernels
from wherefrom.probes.design.choice_kernels import NOTHING
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, MOST_PROBES, SAME_LOCUS
from wherefrom.probes.design.targets import LocusIndex
from wherefrom.probes.design.tiles import State, Tiles
from wherefrom.probes.search.genome import Positions


def best_sets(tiles: Tiles, strand: int, loci: LocusIndex) -> tuple[Floats, Positions]:
    """Each region's best score among the decided candidates, and the tiles of that set, padded with -1."""
    state, rules = tiles.state[strand], tiles.rules
    scores = np.full(len(tiles.targets), NOTHING)
    specific = np.flatnonzero(state == State.SPECIFIC)
    sets = np.full((len(scores), MOST_PROBES), -1)
    choice_kernels.choose_specific(*_chain_inputs(tiles, strand, specific), rules.reach, scores, sets)
    sets = np.append(specific, -1)[sets]

    # A set with a cross-hybridising probe scores less than 0.
    usable = np.flatnonzero((state <= State.CROSS_HYBRIDIZING) & _spread(tiles, scores < 0))
    values, mixed = tiles.value[strand, usable], np.full_like(sets, -1)
    ranking = np.lexsort((-values, tiles.region_of(usable)))
    paralogs, bounds = _paralogs(tiles, strand, usable, loci), np.searchsorted(usable, tiles.bounds)
    choice_kernels.choose_mixed(
        tiles.places[usable], values, paralogs, ranking, bounds, rules.gaps, rules.reach, scores, mixed
    )
    return scores, np.where(mixed[:, :1] >= 0, np.append(usable, -1)[mixed], sets)


def peak_tiles(tiles: Tiles) -> Positions:
    return np.flatnonzero(tiles.peaks.any(axis=0))


def open_tiles(tiles: Tiles) -> Positions:
    return np.flatnonzero((tiles.state == State.OPEN).any(axis=0))


def promising_tiles(tiles: Tiles, loci: LocusIndex) -> Positions:
    """Close the candidates that cannot improve on their region's set, and list the tiles still open."""
    for strand, state in enumerate(tiles.state):
        scores, _ = best_sets(tiles, strand, loci)
        unsettled = np.diff(np.searchsorted(np.flatnonzero(state == State.OPEN), tiles.bounds)) > 0
        candidates = np.flatnonzero((state <= State.OPEN) & _spread(tiles, unsettled & (scores > NOTHING)))
        promising = np.zeros(len(candidates), bool)
        places, values, before, bounds = _chain_inputs(tiles, strand, candidates)
        mirrored = values[::-1].copy(), _count_before(-places[::-1], tiles.rules.gaps)
        choice_kernels.mark_promising(places, values, before, bounds, *mirrored, tiles.rules.reach, scores, promising)
        state[candidates[~promising & (state[candidates] == State.OPEN)]] = State.OUTCLASSED
    return open_tiles(tiles)


def _spread(tiles: Tiles, regions: Flags) -> Flags:
    return np.repeat(regions, np.diff(tiles.bounds))


def _chain_inputs(tiles: Tiles, strand: int, candidates: Positions) -> tuple[Integers, Floats, Integers, Integers]:
    places, bounds = tiles.places[candidates], np.searchsorted(candidates, tiles.bounds)
    return places, tiles.value[strand, candidates], _count_before(places, tiles.rules.gaps), bounds


def _count_before(places: Integers, gaps: Integers) -> Integers:
    before = np.empty((len(places), len(gaps)), np.int32)
    choice_kernels.count_before(places, gaps, before)
    return before


def _paralogs(tiles: Tiles, strand: int, candidates: Positions, loci: LocusIndex) -> Positions:
    """The place and locus of each cross-reaction. Places in different records are never close."""
    tally = tiles.tally[strand, candidates]
    starts = tally["worst"] >> 1
    places = starts + SAME_LOCUS * tiles.genome.locate(starts)[0]
    real = np.arange(MOST_CROSS_REACTIONS) < tally["cross"][:, None]
    return np.stack([np.where(real, places, -1), loci.at(starts + tiles.rules.length // 2)], axis=2)
