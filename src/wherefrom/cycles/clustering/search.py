"""Fit the mixture for every number of clusters in a range, and score the fits."""

from dataclasses import replace

import numpy as np

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats
from wherefrom.cycles.clustering.mixture import MixtureFit, refine
from wherefrom.cycles.courses import Courses

# Mixtures are sought among this many genes, and then refined on all.
SEARCH_GENES, FOLDS = 4000, 3


def _random_start(courses: Courses, size: int, tails: float, rng: np.random.Generator) -> MixtureFit:
    """Far-apart genes, as in k-means++, but drawn by distance and not its square, which would favour outliers."""
    nearest, seeds = np.full(len(courses), np.inf), [int(rng.integers(len(courses)))]
    while len(seeds) < size:
        np.minimum(nearest, np.linalg.norm(courses.filled - courses.filled[seeds[-1]], axis=1), out=nearest)
        reach = np.cumsum(nearest)
        seeds.append(int(np.searchsorted(reach, rng.random() * reach[-1])))
    variance = np.full_like(courses.filled[seeds], courses.variance / 8)
    return MixtureFit(np.full(size, 1 / size), courses.filled[seeds], variance, variance, tails)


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


def _descend(courses: Courses, sizes: range, tails: float, seed: list[int]) -> dict[int, MixtureFit]:
    """Start with too many clusters and join two at a time, which escapes the local optima that trap EM."""
    surplus = min(len(courses), sizes[-1] + max(6, (sizes[0] + sizes[-1]) // 4))
    start, fits = _random_start(courses, surplus, tails, np.random.default_rng(seed)), {}
    for size in range(surplus, sizes[0] - 1, -1):
        fits[size] = refine(start, courses, rounds=30, tolerance=2e-3)
        start = join_closest(fits[size], courses) if size > sizes[0] else start
    return fits


def _subsample(courses: Courses, seed: int) -> Courses:
    return courses.take(np.random.default_rng(seed).permutation(len(courses))[:SEARCH_GENES])


def fit_range(courses: Courses, sizes: range, *, tails: float, restarts: int, seed: int) -> list[MixtureFit]:
    """The best mixture of each size that any of the random restarts passes through."""
    sample = _subsample(courses, seed)
    runs = thread_map(
        lambda run: _descend(sample, sizes, tails, [seed, run]), range(restarts), label="Fitting mixtures"
    )
    fits = [max((run[size] for run in runs), key=lambda fit: fit.likelihood) for size in sizes]
    if len(sample) == len(courses):
        return fits
    return thread_map(lambda fit: refine(fit, courses, rounds=2), fits, label="Refining on all genes")


def cross_validate(courses: Courses, sizes: range, *, tails: float, seed: int) -> Floats:
    """The log-likelihood per gene of held-out genes at each size; NaN where too few are left to fit it."""
    sample = _subsample(courses, seed)
    folds = np.arange(len(sample)) % FOLDS

    def held_out(fold: int) -> list[float]:
        fits, test = _descend(sample.take(folds != fold), sizes, tails, [seed, fold]), sample.take(folds == fold)
        return [refine(fits[size], test, rounds=0).likelihood if size in fits else np.nan for size in sizes]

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
