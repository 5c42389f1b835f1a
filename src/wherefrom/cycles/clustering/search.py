"""Fit the mixture for every number of clusters in a range, and score the fits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.mixture import MixtureFit, refine
from wherefrom.cycles.courses import Courses

# Starting points are sought among this many genes, and then refined on all.
SEARCH_GENES = 4000
# Restarts are compared after a few rounds on fewer genes still.
TRIAL_ROUNDS, TRIAL_GENES, TRIAL_GENES_PER_CLUSTER = 4, 400, 15
# A restart is run to convergence only if it comes this close to the best fit, in log-likelihood per gene.
CLOSE = 0.05
FOLDS = 3


def _seed_genes(courses: Courses, sizes: range, rng: np.random.Generator) -> Integers:
    """Far-apart genes, as in k-means++, but drawn by distance and not its square, which would favour outliers.

    There are more than `sizes` need, as joining clusters escapes the local optima that trap EM.
    """
    nearest, seeds = np.full(len(courses), np.inf), [int(rng.integers(len(courses)))]
    while len(seeds) < min(len(courses), sizes[-1] + max(6, sizes[-1] // 2)):
        np.minimum(nearest, np.linalg.norm(courses.filled - courses.filled[seeds[-1]], axis=1), out=nearest)
        reach = np.cumsum(nearest)
        seeds.append(int(np.searchsorted(reach, rng.random() * reach[-1])))
    return np.array(seeds)


def _start(courses: Courses, seeds: Integers, tails: float) -> MixtureFit:
    variance = np.full_like(courses.filled[seeds], courses.variance / 8)
    return MixtureFit(np.full(len(seeds), 1 / len(seeds)), courses.filled[seeds], variance, variance, tails)


def _best(*mixtures: MixtureFit) -> MixtureFit:
    return max(mixtures, key=lambda mixture: mixture.likelihood)


def join_closest(mixture: MixtureFit, courses: Courses) -> MixtureFit:
    """Replace by one the two clusters whose pooling loses the least likelihood."""
    replicates, (first, second) = np.maximum(courses.replicates.mean(axis=0), 1), np.triu_indices(len(mixture), 1)
    apart = mixture.weights, mixture.centre, mixture.spread, mixture.noise

    def cost(weights: Floats, _centre: Floats, spread: Floats, noise: Floats) -> Floats:
        log_volume = np.log(spread + noise / replicates).sum(axis=1) + np.log(noise) @ mixture.noise_df(replicates)
        return np.asarray(weights * (log_volume / 2 - np.log(weights)))

    weights = mixture.weights[first] + mixture.weights[second]
    share = (mixture.weights[first] / weights)[:, None]
    centre, spread, noise = (share * part[first] + (1 - share) * part[second] for part in apart[1:])
    spread += share * (1 - share) * (mixture.centre[first] - mixture.centre[second]) ** 2
    pooled, alone = (weights, centre, spread, noise), cost(*apart)
    pair = np.argmin(cost(*pooled) - alone[first] - alone[second])
    kept = np.delete(np.arange(len(mixture)), [first[pair], second[pair]])
    joined = [np.concatenate([old[kept], new[[pair]]]) for old, new in zip(apart, pooled, strict=True)]
    return MixtureFit(joined[0], joined[1], joined[2], joined[3], mixture.tails)


def _descend(
    courses: Courses, mixture: MixtureFit, sizes: range, rivals: dict[int, MixtureFit]
) -> Iterator[MixtureFit]:
    """Join two clusters at a time, yielding the fit at each of `sizes`, or its rival where that is better."""
    while True:
        mixture, rival = refine(mixture, courses, rounds=30, tolerance=2e-3), rivals.get(len(mixture))
        if rival and rival.likelihood > mixture.likelihood - CLOSE * len(courses):
            mixture = _best(mixture, refine(rival, courses, rounds=30, tolerance=2e-3))
        if len(mixture) in sizes:
            yield mixture
        if len(mixture) <= sizes[0]:
            return
        mixture = join_closest(mixture, courses)


def _subsample(courses: Courses, size: int, rng: np.random.Generator) -> Courses:
    return courses.take(np.sort(rng.choice(len(courses), size, replace=False))) if len(courses) > size else courses


def fit_range(courses: Courses, sizes: range, *, tails: float, restarts: int, seed: int) -> list[MixtureFit]:
    """The best mixture found for each size: from random restarts, or by joining two clusters of the next larger."""
    rng = np.random.default_rng(seed)
    sample = _subsample(courses, SEARCH_GENES, rng)
    seeds = [_seed_genes(sample, sizes, rng) for _ in range(restarts)]

    def restarted(size: int) -> MixtureFit:
        few = _subsample(sample, TRIAL_GENES + TRIAL_GENES_PER_CLUSTER * size, np.random.default_rng([seed, size]))
        trials = [refine(_start(sample, genes[:size], tails), few, rounds=TRIAL_ROUNDS) for genes in seeds]
        return refine(_best(*trials), sample, rounds=30, tolerance=2e-2)

    largest, *rivals = thread_map(restarted, [len(seeds[0]), *sizes], label="Fitting mixtures")
    fits = list(_descend(sample, largest, sizes, {len(rival): rival for rival in rivals}))[::-1]
    if sample is courses:
        return fits
    return thread_map(lambda fit: refine(fit, courses, rounds=2), fits, label="Refining on all genes")


def cross_validate(courses: Courses, sizes: range, *, tails: float, seed: int) -> Floats:
    """The log-likelihood per gene of held-out genes at each size; NaN where too few are left to fit it."""
    rng = np.random.default_rng(seed)
    sample = _subsample(courses, SEARCH_GENES, rng)
    folds = rng.permutation(len(sample)) % FOLDS

    def held_out(fold: int) -> list[float]:
        training, test = sample.take(folds != fold), sample.take(folds == fold)
        start = _start(training, _seed_genes(training, sizes, np.random.default_rng([seed, fold])), tails)
        scores = {len(fit): refine(fit, test, rounds=0).likelihood for fit in _descend(training, start, sizes, {})}
        return [scores.get(size, np.nan) for size in sizes]

    return np.asarray(np.sum(thread_map(held_out, np.unique(folds), label="Cross-validating"), axis=0) / len(sample))


def with_best_tails(mixture: MixtureFit, courses: Courses) -> MixtureFit:
    """Refit with ever lighter or ever heavier tails for as long as the likelihood rises."""
    mixture = refine(mixture, courses, rounds=3)
    for factor in (3, 1 / 2):
        while 2 < (tails := mixture.tails * factor) < 200:
            trial = refine(replace(mixture, tails=tails), courses, rounds=3)
            if trial.likelihood <= mixture.likelihood:
                break
            mixture = trial
    return mixture
