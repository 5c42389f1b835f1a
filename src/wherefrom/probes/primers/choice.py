"""The best pairs of one stretch of genome, or what stands in their way."""

from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import reverse_complement_codes
from wherefrom.core.types import Integers
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.choice_kernels import Pool, best_lengths, best_pair, judge_alone, most_selective
from wherefrom.probes.primers.site_kernels import PRIMER, SLACK, Primers, PrimerSites
from wherefrom.probes.primers.sites import binding_counts, nearest_miss, primer_bases, products
from wherefrom.probes.search.genome import Genome

# Fields of two have the left primer first. `miss` is what `nearest_miss` gives.
PAIR = np.dtype(
    [
        ("words", "u8", 2),
        ("lengths", "i8", 2),
        ("edges", "i8", 2),
        ("sites", "i8", 2),
        ("miss", "i8", 6),
        ("penalty", "f8"),
    ]
)
Pairs = NDArray[Any]
Chosen = list[tuple[int, int, float]]  # left primer, right primer and penalty


class Obstacle(IntEnum):
    """The later, the nearer a locus came to having a pair."""

    TOO_SHORT, NO_PRIMERS, TOO_MANY_SITES, PARALOGS, STRUCTURE, NONE = range(6)


class Attempt(NamedTuple):
    obstacle: Obstacle
    pairs: Pairs = np.empty(0, PAIR)
    blockers: Integers = np.empty((0, 2), np.int64)  # start and end of each other product of the most selective pair


def find_candidates(genome: Genome, start: int, end: int, rules: r.PrimerRules) -> Primers:
    """The best length for each 3' end: the left primers, then the right ones, each in order of `edge`."""
    plus, sides = genome.codes(start, end), []
    for right, codes in enumerate((plus, reverse_complement_codes(plus))):
        codes, found = np.array(codes, np.uint8), np.zeros(len(codes), PRIMER)
        steps = rules.reaction.steps(codes & np.uint8(3))
        found = found[: best_lengths(codes, steps, rules.reaction.dilution, rules.tm, found)]
        for field in ("edge", "tip"):
            found[field] = end - found[field] if right else start + found[field]
        found["right"] = right
        sides.append(found.take(np.argsort(found["edge"], kind="stable")))
    return np.concatenate(sides)


def margins_of(pairs: Pairs) -> Integers:
    """The distance of each nearest miss, up to a clear one."""
    return np.where(pairs["miss"][:, 0] < 0, r.CLEAR, pairs["miss"][:, 0].clip(max=r.CLEAR))


def shortlist(sites: PrimerSites, primers: Primers, rules: r.PrimerRules, count: int) -> tuple[Chosen, Attempt]:
    """The best pairs, and if there is none, why."""
    lefts, edges = np.count_nonzero(~primers["right"]), primers["edge"]
    spans = lefts + np.searchsorted(edges[lefts:], edges[:lefts, None] + [rules.amplicon[0], rules.amplicon[1] + 1])
    pool = Pool(primers, spans, np.arange(lefts), np.empty((len(primers), 3), np.int64), np.empty(len(primers)))
    judge_alone(sites, pool)
    bounds = pool.penalties[:lefts] + r.PER_DISTANCE * (r.CLEAR - pool.alone[:lefts, 2])
    pool.order[:] = np.argsort(bounds, kind="stable")
    chosen: Chosen = []
    barred: list[tuple[int, int]] = []
    left, right, penalty = best_pair(sites, pool, bounds, _rows([]), _rows([]))
    if left < 0:
        return chosen, _blocked(sites, pool)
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
    return chosen, Attempt(Obstacle.NONE if chosen else Obstacle.STRUCTURE)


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
        crowded = np.diff(pool.spans).any() and not sites.complete.all()
        return Attempt(Obstacle.TOO_MANY_SITES if crowded else Obstacle.NO_PRIMERS)
    places, own = products(sites, (left, right))[:, 1:3], pool.primers["edge"][[left, right]]
    return Attempt(Obstacle.PARALOGS, blockers=places[(np.abs(places - own) > SLACK).any(axis=1)])


def choose_pairs(genome: Genome, sites: PrimerSites, primers: Primers, rules: r.PrimerRules) -> Attempt:
    """The shortlist, each pair with its nearest miss."""
    chosen, attempt = shortlist(sites, primers, rules, rules.pairs)
    rows = [
        (*pair_facts(genome, sites, (left, right), primers[[left, right]]), penalty) for left, right, penalty in chosen
    ]
    return attempt._replace(pairs=np.array(rows, PAIR))


def pair_facts(genome: Genome, sites: PrimerSites, pair: tuple[int, int], both: Primers) -> tuple[Any, ...]:
    """A row of `PAIR` up to its penalty."""
    miss = nearest_miss(genome, sites, pair, tuple(both["edge"].tolist()))
    return both["word"], both["length"], both["edge"], binding_counts(sites, pair), miss
