"""The candidate probes of some regions, and what the search has shown of each.

A track is one region in one orientation, and may get one probeset. A tile is a stretch of the genome. It is searched
once for the candidates of both tracks, which are judged apart.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from wherefrom.core.intervals import ranges, run_starts
from wherefrom.core.sequences import Words
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design import rules as r
from wherefrom.probes.design.sites import ScoredSites, score_sites
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import Hits
from wherefrom.probes.targets import Targets


class State(IntEnum):
    """From the most to the least useful."""

    SPECIFIC = 0
    CROSS_HYBRIDIZING = 1
    OPEN = 2  # the search has yet to decide
    OUTCLASSED = 3  # left undecided, since it cannot be in the best set
    REJECTED = 4
    WEAK = 5
    UNKNOWN_BASES = 6
    NO_CANDIDATE = 7  # in a part of a map


# What a candidate's off-targets come to. A site is twice its start, plus 1 on the minus strand; `worst` is in order.
TALLY = np.dtype(
    [
        ("worst", np.int64, r.MOST_CROSS_REACTIONS),
        ("total", np.float32),  # the sum of their affinities over the candidate's own
        ("near_total", np.float32),  # the same within `NEAR_EDITS`
        ("near_worst", np.float32),  # and the largest of those
        ("sites", np.uint16),
        ("cross", np.uint16),
        ("edits", np.uint8),  # to the closest
    ]
)


class Candidates:
    """Track i has those from bounds[i] to bounds[i + 1], in order of their `places`."""

    def __init__(self, genome: Genome, targets: Targets, part: slice, rules: r.ProbeRules) -> None:
        self.genome, self.targets, self.rules, own = genome, targets, rules, targets[part]
        counts = np.maximum((own.ends - own.starts - rules.length) // rules.step + 1, 0)
        pieces, steps = ranges(np.zeros_like(counts), counts)
        self.tile_starts = own.starts[pieces] + steps * rules.step

        regions, antisense = rules.tracks(len(own))
        self.lows, self.highs = own.spans[:, regions]
        first_tiles = np.append(0, np.cumsum(counts))[own.bounds]
        tracks, tiles = ranges(first_tiles[regions], first_tiles[regions + 1])
        self.tiles, self.bounds = tiles.astype(np.int32), np.searchsorted(tracks, np.arange(len(regions) + 1))
        # Places lie on one line, on which tracks are a window apart.
        self.shifts = np.cumsum(self.highs - self.lows + r.WINDOW) - self.highs
        self.places = self.tile_starts[tiles] + self.shifts[tracks]
        self.reverse = (own.reverse[regions] ^ antisense)[tracks]  # it reads as the minus strand

        words, edge = self.words(slice(None)), np.searchsorted(genome.unknown, self.tile_starts, side="right")
        unknown = ((edge & 1 == 1) | (genome.unknown[edge] < self.tile_starts + rules.length))[self.tiles]
        affinity = rules.model.perfect(words, rules.length)
        faults = [unknown, affinity < rules.model.threshold]
        self.state = np.select(faults, [State.UNKNOWN_BASES, State.WEAK], State.OPEN).astype(np.int8)
        self.clean_value = rules.clean_value(words, affinity)
        self.peaks = _peaks(self.places, self.clean_value * (self.state == State.OPEN), rules.step)
        self.clean_value += np.float32(r.PEAK_BONUS) * self.peaks
        self.value = self.clean_value.copy()  # an upper bound until the candidate is decided
        self.tally = np.zeros(len(words), TALLY)
        self.searched = np.zeros(len(words), bool)  # if only for a sample of its sites

    def starts(self, rows: Any) -> Positions:
        return np.asarray(self.tile_starts[self.tiles[rows]])

    def words(self, rows: Any) -> Words:
        return self.genome.windows(self.starts(rows), self.rules.length, self.reverse[rows])

    def count(self, flags: Flags) -> Positions:
        """How many of each track's candidates are flagged."""
        return np.diff(np.searchsorted(np.flatnonzero(flags), self.bounds))

    def spread(self, tracks: Flags) -> Flags:
        """Give each candidate its track's flag."""
        return np.repeat(tracks, np.diff(self.bounds))

    def learn(self, tiles: Flags, limit: int, hits: Hits) -> None:
        """Judge the candidates of the searched tiles. One with more than `limit` sites may have to stay undecided."""
        rows = np.flatnonzero(tiles[self.tiles] & ((self.state == State.OPEN) | (self.state == State.OUTCLASSED)))
        hits = hits.of(np.cumsum(tiles)[self.tiles[rows]] - 1)
        elsewhere = hits.reverse | (hits.start != self.starts(rows)[hits.probe])
        owners, starts = hits.probe[elsewhere], hits.start[elsewhere]
        reverse = hits.reverse[elsewhere] ^ self.reverse[rows][owners]
        scored = score_sites(self.genome, self.words(rows)[owners], starts, reverse, self.rules)
        self._tally(rows[owners], 2 * starts + reverse, scored)
        cross, last_pass = self.tally["cross"][rows], limit == self.rules.most_sites(self.genome.size)
        self.searched[rows] = True
        self.state[rows] = np.select(
            [(cross > r.MOST_CROSS_REACTIONS) | ~hits.complete & last_pass, ~hits.complete, cross > 0],
            [State.REJECTED, self.state[rows], State.CROSS_HYBRIDIZING],
            State.SPECIFIC,
        )

    def _tally(self, owners: Integers, sites: Integers, scored: ScoredSites) -> None:
        firsts = np.flatnonzero(run_starts(owners))
        rows, counts = owners[firsts], np.diff(firsts, append=len(owners))
        edits, severity, tally = scored.edits, scored.severity, np.zeros(len(rows), TALLY)
        near = scored.ratio * (edits <= r.NEAR_EDITS)
        tally["sites"], tally["cross"] = counts, np.add.reduceat(scored.crossing, firsts)
        tally["total"], tally["edits"] = np.add.reduceat(scored.ratio, firsts), np.minimum.reduceat(edits, firsts)
        tally["near_total"], tally["near_worst"] = np.add.reduceat(near, firsts), np.maximum.reduceat(near, firsts)
        for rank in range(r.MOST_CROSS_REACTIONS):
            leaders = np.flatnonzero(severity == np.repeat(np.maximum.reduceat(severity, firsts), counts))
            leaders = leaders[run_starts(owners[leaders])]
            tally["worst"][:, rank], severity[leaders] = sites[leaders], -1
        self.tally[rows], self.value[rows] = tally, self.clean_value[rows] - r.off_target_cost(tally)


def _peaks(places: Integers, values: Floats, step: int) -> Flags:
    """The candidates that have a positive value, and the best within `PEAK_RADIUS`."""
    peaks = values > 0
    for offset in range(1, r.PEAK_RADIUS // step + 1):
        earlier, later, far = values[:-offset], values[offset:], places[offset:] - places[:-offset] > r.PEAK_RADIUS
        peaks[:-offset] &= far | (later <= earlier)
        peaks[offset:] &= far | (earlier <= later)
    return peaks
