"""Fit the mixture for every number of clusters in a range, and score the fits."""

from collections.abc import Iterator

import numpy as np

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.mixture import MixtureFit, join_closest, refine
from wherefrom.cycles.courses import Courses

# Starting points are sought among this many genes, and then refined on all.
SEARCH_GENES = 4000
# Restarts are compared after a few rounds on fewer genes still.
TRIAL_ROUNDS, TRIAL_GENES, TRIAL_GENES_PER_CLUSTER = 4, 400, 15
# A restart is run to convergence only if it comes this close to the best fit, in log-likelihood per gene.
CLOSE = 0.05
FOLDS = 3


def _seed_genes(courses: Courses, count: int, rng: np.random.Generator) -> Integers:
    """Far-apart genes, as in k-means++, but drawn by distance and not its square, which would favour outliers."""
    nearest, seeds = np.full(len(courses), np.inf), [int(rng.integers(len(courses)))]
    while len(seeds) < count:
        np.minimum(nearest, np.linalg.norm(courses.filled - courses.filled[seeds[-1]], axis=1), out=nearest)
        reach = np.cumsum(nearest)
        seeds.append(int(np.searchsorted(reach, rng.random() * reach[-1])))
    return np.array(seeds)


def _start(courses: Courses, seeds: Integers, tails: float) -> MixtureFit:
    centre = courses.filled[seeds]
    variance = np.full_like(centre, courses.variance / 8)
    return MixtureFit(np.full(len(seeds), 1 / len(seeds)), centre, variance, variance, tails)


def _best(mixtures: list[MixtureFit]) -> MixtureFit:
    return max(mixtures, key=lambda mixture: mixture.likelihood)


def _surplus(courses: Courses, sizes: range) -> int:
    """Joining clusters escapes the local optima that trap EM, so the search begins with too many."""
    return min(len(courses), sizes[-1] + max(6, sizes[-1] // 2))


def _descend(
    courses: Courses, mixture: MixtureFit, sizes: range, rivals: dict[int, MixtureFit]
) -> Iterator[MixtureFit]:
    """Join two clusters at a time, yielding the fit at each of `sizes`, or its rival where that is better."""
    while True:
        mixture = refine(mixture, courses, rounds=30, tolerance=2e-3)
        if len(mixture) in sizes:
            rival = rivals.get(len(mixture), mixture)
            if rival is not mixture and rival.likelihood > mixture.likelihood - CLOSE * len(courses):
                mixture = _best([mixture, refine(rival, courses, rounds=30, tolerance=2e-3)])
            yield mixture
        if len(mixture) <= sizes[0]:
            return
        mixture = join_closest(mixture, courses)


def _subsample(courses: Courses, size: int, rng: np.random.Generator) -> Courses:
    if len(courses) <= size:
        return courses
    return courses.take(np.sort(rng.choice(len(courses), size, replace=False)))


def fit_range(courses: Courses, sizes: range, *, tails: float, restarts: int, seed: int) -> list[MixtureFit]:
    """The best mixture found for each size: from random restarts, or by joining two clusters of the next larger."""
    rng = np.random.default_rng(seed)
    sample = _subsample(courses, SEARCH_GENES, rng)
    surplus = _surplus(sample, sizes)
    seeds = [_seed_genes(sample, surplus, rng) for _ in range(restarts)]

    def restarted(size: int) -> MixtureFit:
        few = _subsample(sample, TRIAL_GENES + TRIAL_GENES_PER_CLUSTER * size, np.random.default_rng([seed, size]))
        trials = [refine(_start(sample, genes[:size], tails), few, rounds=TRIAL_ROUNDS) for genes in seeds]
        return refine(_best(trials), sample, rounds=30, tolerance=2e-2)

    largest, *rivals = thread_map(restarted, [surplus, *sizes], label="Fitting mixtures")
    fits = list(_descend(sample, largest, sizes, {len(rival): rival for rival in rivals}))[::-1]
    if sample is courses:
        return fits
    return thread_map(lambda fit: refine(fit, courses, rounds=2), fits, label="Refining on all genes")


def cross_validate(courses: Courses, sizes: range, *, tails: float, seed: int) -> Floats:
    """The log-likelihood per gene of held-out genes at each size; NaN where too few are left to fit it."""
    rng = np.random.default_rng(seed)
    sample = _subsample(courses, SEARCH_GENES, rng)
    folds = rng.permutation(len(sample)) % FOLDS

    def held_out(fold: int) -> Floats:
        training, test = sample.take(folds != fold), sample.take(folds == fold)
        seeds = _seed_genes(training, _surplus(training, sizes), np.random.default_rng([seed, fold]))
        scores = np.full(len(sizes), np.nan)
        for fit in _descend(training, _start(training, seeds, tails), sizes, {}):
            scores[sizes.index(len(fit))] = refine(fit, test, rounds=0).likelihood
        return scores

    if len(sample) < FOLDS:
        return np.full(len(sizes), np.nan)
    return np.asarray(np.sum(thread_map(held_out, range(FOLDS), label="Cross-validating"), axis=0) / len(sample))
