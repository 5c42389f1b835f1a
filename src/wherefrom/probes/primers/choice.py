"""The best pairs of one stretch of genome, or what stands in their way."""

import heapq
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import Codes
from wherefrom.core.types import Integers
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.candidates import Candidates, primer_bases
from wherefrom.probes.primers.pair_kernels import Pool, best_of_each, judge_alone, penalties_with
from wherefrom.probes.primers.site_kernels import SLACK, PrimerSites
from wherefrom.probes.primers.sites import binding_counts, nearest_miss, products
from wherefrom.probes.search.genome import Genome

MOST_BLOCKERS = 10
# Fields of two have the left primer first. `miss` is what `nearest_miss` gives.
PAIR = np.dtype(
    [
        ("locus", np.int64),
        ("words", np.uint64, 2),
        ("lengths", np.int64, 2),
        ("edges", np.int64, 2),
        ("sites", np.int64, 2),
        ("miss", np.int64, 6),
        ("penalty", np.float64),
    ]
)
Pairs = NDArray[Any]
Chosen = list[tuple[int, int, float]]  # left primer, right primer and penalty


class Obstacle(IntEnum):
    """The later, the nearer a locus came to having a pair."""

    TOO_SHORT, NO_PRIMERS, TOO_MANY_SITES, PARALOGS, STRUCTURE, NONE = range(6)


@dataclass(frozen=True)
class Attempt:
    obstacle: Obstacle
    pairs: Pairs
    blockers: Integers  # start and end of each other product of the most selective pair


def no_pairs(obstacle: Obstacle, blockers: Integers | None = None) -> Attempt:
    return Attempt(obstacle, np.empty(0, PAIR), np.empty((0, 2), np.int64) if blockers is None else blockers)


def margins_of(pairs: Pairs) -> Integers:
    """The distance of each nearest miss, up to a clear one."""
    return np.where(pairs["miss"][:, 0] < 0, r.CLEAR, pairs["miss"][:, 0].clip(max=r.CLEAR))


def shortlist(
    sites: PrimerSites, primers: Candidates, first: int, rules: r.PrimerRules, count: int
) -> Chosen | Attempt:
    """The best pairs, or why there is none. `primers` are those of `sites` from `first` on."""
    lefts, edges = int(np.count_nonzero(~primers["right"])), primers["edge"]
    pool = Pool(primers, first, lefts, np.empty((len(primers), 3), np.int64), np.empty(len(primers)))
    spans = lefts + np.searchsorted(edges[lefts:], edges[:lefts, None] + [rules.amplicon[0], rules.amplicon[1] + 1])
    judge_alone(sites, pool)
    fewest, left, right = best_of_each(sites, pool, spans, best := np.empty(lefts))
    if left < 0:
        crowded = np.diff(spans).any() and not sites.complete[first : first + len(primers)].all()
        return no_pairs(Obstacle.TOO_MANY_SITES if crowded else Obstacle.NO_PRIMERS)
    if fewest:
        places = products(sites, (first + left, first + right))[:, 1:3]
        return no_pairs(Obstacle.PARALOGS, places[(np.abs(places - edges[[left, right]]) > SLACK).any(axis=1)])
    return _Chooser(sites, pool, spans, rules).take(best, count) or no_pairs(Obstacle.STRUCTURE)


def choose_pairs(genome: Genome, sites: PrimerSites, primers: Candidates, first: int, rules: r.PrimerRules) -> Attempt:
    """The shortlist, each pair with its nearest miss."""
    chosen, rows = shortlist(sites, primers, first, rules, rules.pairs), []
    if isinstance(chosen, Attempt):
        return chosen
    for left, right, penalty in chosen:
        both, numbers = primers[[left, right]], (first + left, first + right)
        miss = nearest_miss(genome, sites, numbers, tuple(both["edge"].tolist()))
        rows.append((0, both["word"], both["length"], both["edge"], binding_counts(sites, numbers), miss, penalty))
    return Attempt(Obstacle.NONE, np.array(rows, PAIR), np.empty((0, 2), np.int64))


class _Chooser:
    """Takes pairs best first. Hairpins and dimers are slow to find, so only a pair about to be taken is folded."""

    def __init__(self, sites: PrimerSites, pool: Pool, spans: Integers, rules: r.PrimerRules) -> None:
        self.sites, self.pool, self.spans, self.rules = sites, pool, spans, rules
        primers = pool.primers
        self.ends = primers["edge"] + np.where(primers["right"], -primers["length"], primers["length"])
        self.chosen: Chosen = []
        self.sound: dict[tuple[int, ...], bool] = {}

    def take(self, bounds: NDArray[np.float64], count: int) -> Chosen:
        """`bounds` has, for each left primer, a penalty that none of its pairs is under."""
        usable = np.flatnonzero(bounds < np.inf)
        waiting = sorted(zip(bounds[usable].tolist(), usable.tolist(), strict=True))
        while waiting and len(self.chosen) < count:
            bound, left = heapq.heappop(waiting)
            if self._folds_little(left) and (found := self._partner(left, bound)):
                if found[1] <= bound:
                    self.chosen.append((left, *found))
                heapq.heappush(waiting, (found[1], left))
        return self.chosen

    def _partner(self, left: int, bound: float) -> tuple[int, float] | None:
        """The best right primer that is sound, or else the first whose penalty is past the bound."""
        first, stop = self.spans[left].tolist()
        penalties_with(self.sites, self.pool, left, first, penalties := np.empty(stop - first))
        for one, other, _ in self.chosen:
            shared = np.abs(self.ends[first:stop] - self.ends[other]) < r.SAME_PLACE
            if abs(self.ends[left] - self.ends[one]) < r.SAME_PLACE:
                penalties += np.where(shared, np.inf, r.PER_SHARED_PLACE)
            else:
                penalties += r.PER_SHARED_PLACE * shared
        for index in np.argsort(penalties, kind="stable")[: np.count_nonzero(penalties < np.inf)].tolist():
            right = first + index
            if penalties[index] > bound or (self._folds_little(right) and self._folds_little(left, right)):
                return right, float(penalties[index])
        return None

    def _folds_little(self, *primers: int) -> bool:
        """One primer alone, or two with each other."""
        if primers not in self.sound:
            bases = [primer_bases(*self.pool.primers[["word", "length"]][primer].item()) for primer in primers]
            self.sound[primers] = self._passes(bases)
            if not self.sound[primers] and len(primers) == 1:
                self.pool.penalties[primers[0]] = np.inf
        return self.sound[primers]

    def _passes(self, bases: list[Codes]) -> bool:
        if len(bases) == 1 and self.rules.reaction.hairpin(bases[0]) > self.rules.hairpin:
            return False
        anywhere, at_end = self.rules.reaction.dimer(bases[0], bases[-1])
        return anywhere >= r.DIMER and at_end >= r.END_DIMER
