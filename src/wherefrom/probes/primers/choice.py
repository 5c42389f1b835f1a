"""The best pairs of each locus in a batch, or what stands in their way.

A small job searches every candidate at once. A large one searches a sample, which reveals the paralogs of each locus.
Its best pairs against those are searched next, and only where too few prove specific is every candidate searched.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.intervals import STRIDE, run_starts
from wherefrom.core.progress import Advance
from wherefrom.core.sequences import reverse_complement_codes
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Integers
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.choice_kernels import Pool, best_lengths, best_pair, judge_alone, most_selective
from wherefrom.probes.primers.site_kernels import PRIMER, SLACK, Primers, PrimerSites
from wherefrom.probes.primers.sites import (
    HITS_AT_ONCE,
    TOLERANCE,
    binding_counts,
    inferred_sites,
    nearest_miss,
    primer_bases,
    products,
    sites_of,
)
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.hits import Hits, search_groups
from wherefrom.probes.targets import Targets

BATCH_BASES, MOST_BLOCKERS = 4_000_000, 10
_STRETCH = 20_000  # bases whose pairs are compared at once
_FEW_SITES = 300  # for the sample
_SAMPLED_EVERY, _GUESSES_PER_PAIR = 32, 2
# Up to this many bases of targets, one reading of the genome tries everything.
SMALL_JOB = 30_000
# Fields of two have the left primer first. `miss` is what `nearest_miss` gives.
_BOTH = [("words", np.uint64, 2), ("lengths", np.int64, 2), ("edges", np.int64, 2), ("sites", np.int64, 2)]
PAIR = np.dtype([*_BOTH, ("miss", np.int64, 6), ("penalty", np.float64)])
Pairs = NDArray[Any]
Chosen = list[tuple[int, int, float]]  # left primer, right primer and penalty


class Obstacle(IntEnum):
    """The later, the nearer a locus came to having a pair."""

    TOO_SHORT, NO_PRIMERS, TOO_MANY_SITES, PARALOGS, STRUCTURE, NONE = range(6)


class Attempt(NamedTuple):
    obstacle: Obstacle
    pairs: Pairs = np.empty(0, PAIR)
    blockers: Integers = np.empty((0, 2), np.int64)  # start and end of each other product of the most selective pair


@dataclass
class _Stretch:
    genome: Genome
    rules: r.PrimerRules
    locus: int
    primers: Primers
    upcoming: Primers  # to search next
    attempt: Attempt
    guesses: int = 0  # pairs that its known paralogs leave

    def guess(self, hits: Hits) -> None:
        """From the sample's hits, decide which primers to search next."""
        sites = sites_of(self.genome, self.upcoming["word"], self.upcoming["length"], hits)
        known = inferred_sites(self.genome, sites, self.upcoming, self.primers)
        pairs, self.attempt = _shortlist(known, self.primers, self.rules, _GUESSES_PER_PAIR * self.rules.pairs)
        self.upcoming, self.guesses = self.primers[sorted({one for pair in pairs for one in pair[:2]})], len(pairs)

    def choose(self, hits: Hits) -> None:
        """Take the best pairs of the searched primers. If guesses proved wrong, all primers are searched next."""
        sites = sites_of(self.genome, self.upcoming["word"], self.upcoming["length"], hits)
        pairs, attempt = _shortlist(sites, self.upcoming, self.rules, self.rules.pairs)
        rows = [pair_row(self.genome, sites, self.upcoming, *pair) for pair in pairs]
        self.attempt = attempt._replace(pairs=np.array(rows, PAIR))
        exhausted = self.upcoming is self.primers or len(pairs) >= self.guesses
        self.upcoming = self.primers[:0] if exhausted else self.primers


def design_pairs(
    rules: r.PrimerRules, loci: Targets, genome: Genome, batch: slice, advance: Advance
) -> list[dict[str, NDArray[Any]]]:
    """For each locus: its `pairs`, best first; some `blockers`; and in `loci` its obstacle and the counts of both."""
    small, loci = loci.bases.sum() <= SMALL_JOB, loci[batch]

    def begin(span: tuple[int, int, int]) -> _Stretch:
        own = find_candidates(genome, *span[1:], rules)
        return _Stretch(genome, rules, span[0], own, own if small else _sample(own), Attempt(Obstacle.NO_PRIMERS))

    stretches, full = thread_map(begin, _spans(loci, *rules.amplicon)), (_Stretch.choose, r.MOST_SITES)
    rounds = [full] if small else [(_Stretch.guess, _FEW_SITES), full, full]
    for learn, limit in rounds:
        settled = {own.locus for own in stretches if len(own.attempt.pairs) == rules.pairs}
        waiting = [own for own in stretches if len(own.upcoming) and own.locus not in settled]
        groups = [(own.upcoming["word"], own.upcoming["length"], partial(learn, own)) for own in waiting]
        search_groups(genome, groups, limit, TOLERANCE, HITS_AT_ONCE, lambda share: advance(share / len(rounds)))
    attempts = {locus: [Attempt(Obstacle.TOO_SHORT)] for locus in loci.loci.tolist()}
    for own in stretches:
        attempts[own.locus].append(own.attempt)
    return [_outcome(own, rules.pairs) for own in attempts.values()]


def _spans(loci: Targets, shortest: int, longest: int) -> Iterator[tuple[int, int, int]]:
    """Locus, start and end. They overlap, so that every amplicon lies within one."""
    for locus, start, end in zip(loci.piece_loci.tolist(), loci.starts.tolist(), loci.ends.tolist(), strict=True):
        for first in range(start, max(end - longest, start + 1), _STRETCH) if end - start >= shortest else ():
            yield locus, first, min(first + _STRETCH + longest, end)


def _sample(primers: Primers) -> Primers:
    """The best of each bin, in which the candidates already lie together."""
    firsts = run_starts(primers["edge"] // _SAMPLED_EVERY + STRIDE * primers["right"])
    bins, penalties = np.cumsum(firsts) - 1, primers["penalty"]
    best = np.flatnonzero(penalties == np.minimum.reduceat(penalties, np.flatnonzero(firsts))[bins])
    return primers.take(best[run_starts(bins[best])])


def _outcome(attempts: list[Attempt], most: int) -> dict[str, NDArray[Any]]:
    """From the attempts on one locus's stretches. Pairs go by their margin, now exact, then by penalty."""
    best = max(attempts, key=lambda attempt: (attempt.obstacle, -len(attempt.blockers)))
    pairs, kept = np.concatenate([attempt.pairs for attempt in attempts]), list[int]()
    ends = pairs["edges"] + pairs["lengths"] * [1, -1]
    for row in np.lexsort((pairs["penalty"], -margins_of(pairs))).tolist():
        if len(kept) < most and (np.abs(ends[kept] - ends[row]) >= r.SAME_PLACE).any(axis=1).all():
            kept.append(row)
    counts = np.array([[best.obstacle, len(kept), len(best.blockers)]])
    return {"pairs": pairs[kept], "blockers": best.blockers[:MOST_BLOCKERS], "loci": counts}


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


def _shortlist(sites: PrimerSites, primers: Primers, rules: r.PrimerRules, count: int) -> tuple[Chosen, Attempt]:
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


def pair_row(genome: Genome, sites: PrimerSites, primers: Primers, left: int, right: int, penalty: float) -> Any:
    """Of `PAIR`."""
    both = primers[[left, right]]
    miss = nearest_miss(genome, sites, (left, right), tuple(both["edge"].tolist()))
    return both["word"], both["length"], both["edge"], binding_counts(sites, (left, right)), miss, penalty
