"""The best pairs of one stretch of genome, or what stands in their way."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.types import Floats, Integers
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.candidates import Candidates, primer_bases
from wherefrom.probes.primers.pair_kernels import Pool, best_pair, judge_alone, most_selective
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
    pool, bounds = _pool(sites, primers, first, rules)
    chosen: Chosen = []
    barred: list[tuple[int, int]] = []
    left, right, penalty = best = best_pair(sites, pool, bounds, _rows([]), _rows([]))
    # Hairpins and dimers are slow to find, so only a pair that is about to be taken is folded.
    while left >= 0:
        both = primers[["word", "length"]][[left, right]].tolist()
        if folding := [index for index, own in zip((left, right), both, strict=True) if _folds(rules, own)]:
            pool.penalties[folding] = np.inf
        elif _folds(rules, *both):
            barred.append((left, right))
        else:
            chosen.append((left, right, penalty))
            if len(chosen) == count:
                break
        left, right, penalty = best_pair(sites, pool, bounds, _rows([pair[:2] for pair in chosen]), _rows(barred))
    return chosen or (no_pairs(Obstacle.STRUCTURE) if best[0] >= 0 else _blocked(sites, pool))


def _pool(sites: PrimerSites, primers: Candidates, first: int, rules: r.PrimerRules) -> tuple[Pool, Floats]:
    """Also gives the first `bounds` for `best_pair`."""
    lefts, edges = np.count_nonzero(~primers["right"]), primers["edge"]
    spans = lefts + np.searchsorted(edges[lefts:], edges[:lefts, None] + [rules.amplicon[0], rules.amplicon[1] + 1])
    pool = Pool(primers, first, spans, np.arange(lefts), np.empty((len(primers), 3), np.int64), np.empty(len(primers)))
    judge_alone(sites, pool)
    bounds = pool.penalties[:lefts] + r.PER_DISTANCE * (r.CLEAR - pool.alone[:lefts, 2])
    return pool._replace(order=np.argsort(bounds, kind="stable")), bounds


def _rows(pairs: list[tuple[int, int]]) -> Integers:
    return np.array(pairs, np.int64).reshape(-1, 2)


@lru_cache(maxsize=1 << 16)
def _folds(rules: r.PrimerRules, *primers: tuple[int, int]) -> bool:
    """Whether one primer (a word and its length) folds or pairs with itself too well, or two with each other."""
    bases = [primer_bases(*primer) for primer in primers]
    if len(bases) == 1 and rules.reaction.hairpin(bases[0], rules.hairpin) > rules.hairpin:
        return True
    anywhere, at_end = rules.reaction.dimer(bases[0], bases[-1])
    return anywhere < r.DIMER or at_end < r.END_DIMER


def _blocked(sites: PrimerSites, pool: Pool) -> Attempt:
    left, right = most_selective(sites, pool)
    if left < 0:
        crowded = np.diff(pool.spans).any() and not sites.complete[pool.first : pool.first + len(pool.primers)].all()
        return no_pairs(Obstacle.TOO_MANY_SITES if crowded else Obstacle.NO_PRIMERS)
    places, own = products(sites, (pool.first + left, pool.first + right))[:, 1:3], pool.primers["edge"][[left, right]]
    return no_pairs(Obstacle.PARALOGS, places[(np.abs(places - own) > SLACK).any(axis=1)])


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
