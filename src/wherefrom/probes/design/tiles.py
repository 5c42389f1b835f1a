"""The candidate probes of some regions, and what the search has shown of each.

A tile is a stretch of the genome. It stands for two candidates, which are judged apart: row 0 of each array is the
probe that reads as the genome does, and row 1 its reverse complement.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags, Floats
from wherefrom.probes.design.rules import (
    MOST_CROSS_REACTIONS,
    NEAR_EDITS,
    OFF_TARGET,
    PEAK_BONUS,
    PEAK_RADIUS,
    WINDOW,
    ProbeRules,
    off_target_cost,
    severity,
)
from wherefrom.probes.design.targets import Targets
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import Hits
from wherefrom.probes.search.sites import AlignedSites, align


class State(IntEnum):
    """From the most to the least useful."""

    SPECIFIC = 0
    CROSS_HYBRIDIZING = 1
    OPEN = 2  # the search has yet to decide
    OUTCLASSED = 3  # left undecided, since it cannot be in the best set
    REJECTED = 4
    WEAK = 5
    UNKNOWN_BASES = 6
    UNWANTED = 7  # on the strand that was not asked for


# What a candidate's off-targets come to. A site is twice its start, plus 1 on the minus strand; `worst` is in order.
TALLY = np.dtype(
    [
        ("worst", np.int64, MOST_CROSS_REACTIONS),
        ("total", np.float32),  # the sum of their affinities over the candidate's own
        ("near_total", np.float32),  # the same within `NEAR_EDITS`
        ("near_worst", np.float32),  # and the largest of those
        ("sites", np.uint16),
        ("cross", np.uint16),
        ("edits", np.uint8),  # to the closest
    ]
)


class Tiles:
    def __init__(self, genome: Genome, targets: Targets, rules: ProbeRules) -> None:
        self.genome, self.targets, self.rules = genome, targets, rules
        self.starts, self.places, self.bounds = _lay_tiles(targets, rules)
        forward = self.words(slice(None))
        probes = forward, reverse_complement_words(forward, rules.length)
        self.state = np.full((2, len(forward)), State.OPEN, np.int8)
        self.state[:, self._hold_unknown_bases()] = State.UNKNOWN_BASES
        self.state[~self.spread(wanted_strands(targets, rules))] = State.UNWANTED
        self.affinity, self.clean_value = np.zeros((2, 2, len(forward)), np.float32)
        for strand, words in enumerate(probes):
            rows = self.state[strand] == State.OPEN
            self.affinity[strand, rows] = rules.model.perfect(words[rows], rules.length)
            self.clean_value[strand] = rules.clean_value(words, self.affinity[strand])
        self.state[(self.state == State.OPEN) & (self.affinity < rules.model.threshold)] = State.WEAK
        self.peaks = _peaks(self.places, self.clean_value * (self.state == State.OPEN), rules.step)
        self.clean_value += np.float32(PEAK_BONUS) * self.peaks
        self.value = self.clean_value.copy()  # an upper bound until the candidate is decided
        self.tally = np.zeros(self.state.shape, TALLY)
        self.searched = np.zeros(len(forward), bool)  # if only for a sample of its sites

    def words(self, tiles: Any) -> Words:
        return self.genome.windows(self.starts[tiles], self.rules.length)

    def region_of(self, tiles: Positions) -> Positions:
        return np.searchsorted(self.bounds, tiles, side="right") - 1

    def count(self, tiles: Flags) -> Positions:
        """How many of each region's tiles are flagged."""
        return np.diff(np.searchsorted(np.flatnonzero(tiles), self.bounds))

    def spread(self, regions: Flags) -> Flags:
        """Give each tile its region's flag."""
        return np.repeat(regions, np.diff(self.bounds), axis=-1)

    def _hold_unknown_bases(self) -> Flags:
        edge = np.searchsorted(self.genome.unknown, self.starts, side="right")
        return np.asarray((edge & 1 == 1) | (self.genome.unknown[edge] < self.starts + self.rules.length))

    def learn(self, searched: Positions, hits: Hits, limit: int) -> None:
        """Judge the searched tiles by their hits. One with more than `limit` sites may have to stay open."""
        owners, self.searched[searched] = searched[hits.probe], True
        elsewhere = hits.reverse | (hits.start != self.starts[owners])
        owners, starts, reverse = owners[elsewhere], hits.start[elsewhere], hits.reverse[elsewhere]
        aligned = align(self.genome, self.words(owners), self.rules.length, starts, reverse, OFF_TARGET)
        last_pass = limit == self.rules.most_sites(self.genome.size)
        for strand, bound in enumerate((aligned, aligned.turned())):
            state = self.state[strand]
            undecided = (state[searched] == State.OPEN) | (state[searched] == State.OUTCLASSED)
            rows = (state[owners] == State.OPEN) | (state[owners] == State.OUTCLASSED)
            if rows.any():
                self._tally(strand, owners[rows], 2 * starts[rows] + (reverse[rows] ^ bool(strand)), bound[rows])
            tiles, complete = searched[undecided], hits.complete[undecided]
            cross = self.tally["cross"][strand, tiles]
            state[tiles] = np.select(
                [(cross > MOST_CROSS_REACTIONS) | ~complete & last_pass, ~complete, cross > 0],
                [State.REJECTED, state[tiles], State.CROSS_HYBRIDIZING],
                State.SPECIFIC,
            )

    def _tally(self, strand: int, owners: Positions, sites: Positions, aligned: AlignedSites) -> None:
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        tiles, counts = owners[firsts], np.diff(firsts, append=len(owners))
        affinity, edits = aligned.affinity(self.rules.model), aligned.edits
        ratio = affinity / self.affinity[strand, owners]
        crossing, near = self.rules.cross_reacts(affinity, ratio, aligned.stretches), ratio * (edits <= NEAR_EDITS)
        tally: NDArray[Any] = np.zeros(len(tiles), TALLY)
        tally["sites"], tally["cross"] = counts, np.add.reduceat(crossing, firsts)
        tally["total"], tally["edits"] = np.add.reduceat(ratio, firsts), np.minimum.reduceat(edits, firsts)
        tally["near_total"], tally["near_worst"] = np.add.reduceat(near, firsts), np.maximum.reduceat(near, firsts)
        order = severity(ratio, crossing)
        for rank in range(MOST_CROSS_REACTIONS):
            leaders = np.flatnonzero(order == np.repeat(np.maximum.reduceat(order, firsts), counts))
            leaders = leaders[np.diff(owners[leaders], prepend=-1) > 0]
            tally["worst"][:, rank], order[leaders] = sites[leaders], -1
        self.tally[strand, tiles] = tally
        self.value[strand, tiles] = self.clean_value[strand, tiles] - off_target_cost(tally)


def wanted_strands(targets: Targets, rules: ProbeRules) -> Flags:
    """Strands × regions. A sense probe reads as its region's own strand."""
    sense = np.array([~targets.reverse, targets.reverse])
    return {"both": sense | ~sense, "sense": sense, "antisense": ~sense}[rules.strand]


def _peaks(places: Positions, values: Floats, step: int) -> Flags:
    """The candidates that have a positive value, and the best on their strand within `PEAK_RADIUS`."""
    peaks = values > 0
    for offset in range(1, PEAK_RADIUS // step + 1):
        earlier, later, far = values[:, :-offset], values[:, offset:], places[offset:] - places[:-offset] > PEAK_RADIUS
        peaks[:, :-offset] &= far | (later <= earlier)
        peaks[:, offset:] &= far | (earlier <= later)
    return peaks


def _lay_tiles(targets: Targets, rules: ProbeRules) -> tuple[Positions, Positions, Positions]:
    """Each tile's start, its place on a line where regions lie a window apart, and each region's first tile."""
    counts = np.maximum((targets.ends - targets.starts - rules.length) // rules.step + 1, 0)
    firsts = np.concatenate([[0], np.cumsum(counts)])
    starts = np.repeat(targets.starts - firsts[:-1] * rules.step, counts) + np.arange(firsts[-1]) * rules.step
    bounds = firsts[targets.bounds]
    spans = targets.ends[targets.bounds[1:] - 1] - targets.starts[targets.bounds[:-1]] + WINDOW
    shifts = np.cumsum(spans) - spans - targets.starts[targets.bounds[:-1]]
    return starts, starts + np.repeat(shifts, np.diff(bounds)), bounds
