"""What came of each region: its probes or the reason it has none, the paralogs in the way, and a small map."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.sequences import reverse_complement_words
from wherefrom.core.types import Flags
from wherefrom.probes.design.choice import best_sets
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, OFF_TARGET, SPACING
from wherefrom.probes.design.targets import LocusIndex
from wherefrom.probes.design.tiles import State, Tiles, wanted_strands
from wherefrom.probes.model.background import background
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.sites import align

Records = NDArray[Any]

MAP_BINS = 80
MOST_BLOCKERS = 5
_ONE_PARALOG = 2000  # unannotated sites this close are reported as one paralog


class Reason(IntEnum):
    """In the order in which a region can fail."""

    TOO_SHORT = 0
    UNKNOWN_BASES = 1
    WEAK = 2
    NO_SPECIFIC_PROBE = 3
    TOO_FEW_PROBES = 4
    SHARED_PARALOG = 5
    DESIGNED = 6


class Outcomes(NamedTuple):
    """Record arrays, so that they are saved and sent as they are. Each row has its `region` and `strand`."""

    regions: Records
    probes: Records
    blockers: Records


def outcomes_of(tiles: Tiles, first_region: int, loci: LocusIndex) -> Outcomes:
    parts = []
    for strand, wanted in enumerate(wanted_strands(tiles.targets, tiles.rules)):
        sets = best_sets(tiles, strand, loci)[1]
        designed = sets[:, 0] >= 0
        regions = _region_columns(tiles, strand, designed)
        columns = (
            {name: values[wanted] for name, values in regions.items()},
            _probe_columns(tiles, strand, sets[sets >= 0], loci),
            _blocker_columns(tiles, strand, ~designed, loci),
        )
        parts.append(Outcomes(*(_records(table, first_region, strand) for table in columns)))
    return joined(parts)


def joined(parts: list[Outcomes]) -> Outcomes:
    return Outcomes(*(np.concatenate(tables) for tables in zip(*parts, strict=True)))


def _records(columns: dict[str, Any], first_region: int, strand: int) -> Records:
    count = len(columns["region"])
    columns = {**columns, "region": columns["region"] + first_region, "strand": np.full(count, strand, np.int8)}
    records = np.empty(count, [(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def _region_columns(tiles: Tiles, strand: int, designed: Flags) -> dict[str, Any]:
    state, failed = tiles.state[strand], tiles.spread(~designed)
    passed = [
        _three_fit(tiles, failed),
        _three_fit(tiles, failed & (state < State.UNKNOWN_BASES)),
        _three_fit(tiles, failed & (state < State.WEAK)),
        tiles.count(state == State.SPECIFIC) > 0,
        _three_fit(tiles, failed & (state <= State.CROSS_HYBRIDIZING), with_one_of=state == State.SPECIFIC),
    ]
    reason = np.where(designed, Reason.DESIGNED, np.logical_and.accumulate(passed).sum(axis=0))
    return {
        "region": np.arange(len(designed)),
        "reason": reason.astype(np.int8),
        "candidates": tiles.count(state < State.WEAK),
        "map": _maps(tiles, state),
    }


def _three_fit(tiles: Tiles, allowed: Flags, with_one_of: Flags | None = None) -> Flags:
    """For each region, whether three allowed tiles lie far enough apart, and close enough, to be a set."""
    candidates = np.flatnonzero(allowed)
    far = 1 << 60
    places = np.concatenate([[-far], tiles.places[candidates], [far]])
    centres = candidates if with_one_of is None else candidates[with_one_of[candidates]]
    line = [tiles.places[centres]]
    for _ in range(2):
        line.insert(0, places[np.maximum(np.searchsorted(places, line[0] - SPACING, side="right") - 1, 0)])
        line.append(places[np.minimum(np.searchsorted(places, line[-1] + SPACING), len(places) - 1)])
    fits = (np.array(line[2:]) - np.array(line[:3]) <= tiles.rules.reach).any(axis=0)
    return np.bincount(tiles.region_of(centres[fits]), minlength=len(tiles.targets)) > 0


def _maps(tiles: Tiles, state: NDArray[np.int8]) -> NDArray[np.int8]:
    """The most useful state in each of `MAP_BINS` equal parts of each region's span, by the tiles' middles."""
    targets = tiles.targets
    low, high = targets.starts[targets.bounds[:-1]], targets.ends[targets.bounds[1:] - 1]
    origins = np.append(tiles.places - tiles.starts, 0)[tiles.bounds[:-1]] + low - tiles.rules.length // 2
    edges = origins[:, None] + (high - low)[:, None] * np.arange(MAP_BINS + 1) // MAP_BINS
    cuts = np.clip(np.searchsorted(tiles.places, edges), tiles.bounds[:-1, None], tiles.bounds[1:, None])
    best = np.minimum.reduceat(np.append(state, np.int8(State.UNWANTED)), cuts.ravel()).reshape(cuts.shape)
    # In a short region a part may be narrower than the step; it then shows the next tile.
    empty = (np.diff(cuts) == 0) & (np.diff(edges) >= tiles.rules.step) | (cuts[:, :-1] == tiles.bounds[1:, None])
    return np.where(empty, np.int8(State.UNWANTED), best[:, :-1])


def _probe_columns(tiles: Tiles, strand: int, chosen: Positions, loci: LocusIndex) -> dict[str, Any]:
    length, tally = tiles.rules.length, tiles.tally[strand, chosen]
    words = reverse_complement_words(tiles.words(chosen), length) if strand else tiles.words(chosen)
    # A probe with no off-target is aligned to its own site, and that is left out of the tables.
    worst = np.where(tally["sites"] > 0, tally["worst"][:, 0], 2 * tiles.starts[chosen] + strand)
    aligned = align(tiles.genome, words, length, worst >> 1, worst & 1 == 1, OFF_TARGET)
    return {
        "region": tiles.region_of(chosen),
        "start": tiles.starts[chosen],
        "word": words,
        "affinity": tiles.affinity[strand, chosen],
        "background": background(words, length, tiles.rules.model.chemistry),
        **{name: tally[name] for name in ("sites", "cross", "total", "near_total", "edits")},
        "worst": worst,
        "worst_length": aligned.lengths.astype(np.int8),
        "worst_mismatches": aligned.duplexes.mismatches.astype(np.int8),
        "worst_stretch": aligned.stretches,
        "worst_affinity": aligned.affinity(tiles.rules.model),
        "worst_locus": loci.at((worst >> 1) + length // 2),
    }


def _blocker_columns(tiles: Tiles, strand: int, failed: Flags, loci: LocusIndex) -> dict[str, Any]:
    """The paralogs of each failed region, led by those that most often are a candidate's only obstacles."""
    state = tiles.state[strand]
    blocked = (state == State.CROSS_HYBRIDIZING) | (state == State.REJECTED)
    blocked = np.flatnonzero(blocked & tiles.spread(failed))
    tally = tiles.tally[strand, blocked]
    rows, ranks = np.nonzero(np.arange(MOST_CROSS_REACTIONS) < np.maximum(tally["cross"], 1)[:, None])
    regions, starts = tiles.region_of(blocked[rows]), tally["worst"][rows, ranks] >> 1
    owners = loci.at(starts + tiles.rules.length // 2)
    order = np.lexsort((starts, owners, regions))
    regions, owners, starts, rows = regions[order], owners[order], starts[order], rows[order]
    apart = (np.diff(starts, prepend=0) > _ONE_PARALOG) | (np.diff(tiles.genome.locate(starts)[0], prepend=0) != 0)
    new = (np.diff(regions, prepend=-1) != 0) | (np.diff(owners, prepend=0) != 0) | (owners < 0) & apart
    firsts, ends = np.flatnonzero(new), np.flatnonzero(np.append(new, True))[1:]
    decisive = np.concatenate([[0], np.cumsum(state[blocked[rows]] == State.CROSS_HYBRIDIZING)])
    ranking = np.lexsort((firsts - ends, decisive[firsts] - decisive[ends], regions[firsts]))
    ranking = ranking[pd.Series(ranking).groupby(regions[firsts[ranking]]).cumcount().to_numpy() < MOST_BLOCKERS]
    firsts, ends = firsts[ranking], ends[ranking]
    return {
        "region": regions[firsts],
        "locus": owners[firsts],
        "start": starts[firsts],
        "end": starts[ends - 1] + tiles.rules.length,
        "sites": ends - firsts,
    }
