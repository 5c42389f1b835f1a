"""The replicate mixture of Lin et al. 2004, optionally with heavy tails.

In cluster k a gene's true level at time t is N(centre, spread) and each replicate is N(true level, noise). With finite
`tails`, all of a gene's variances share one inverse-gamma factor, which makes its values multivariate Student t.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.courses import Courses

# With this many degrees of freedom Student's t is the paper's Gaussian to about six digits.
GAUSSIAN = 1e8
# Real genes each have their own pattern of noise over time. With many replicates it would outweigh their course, so
# with heavy tails a time point's sum of squares counts for no more than that of the paper's triplicates.
MOST_NOISE_DF = 2
# No variance falls below this share of the variance of all the values.
VARIANCE_FLOOR = 1e-8
_NO_SHARES = np.empty((0, 0))


@dataclass(frozen=True)
class MixtureFit:
    """`centre`, `spread` and `noise` are clusters × time points; the last two are variances."""

    weights: Floats
    centre: Floats
    spread: Floats
    noise: Floats
    tails: float
    likelihood: float = -np.inf

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, clusters: Integers) -> "MixtureFit":
        weights = self.weights[clusters] / self.weights[clusters].sum()
        return MixtureFit(weights, self.centre[clusters], self.spread[clusters], self.noise[clusters], self.tails)

    def parameters(self, courses: Courses) -> int:
        """The number of free parameters; noise counts only at time points with replicates."""
        _, times, replicates = courses.cells
        replicated = len(set(times[replicates > 1]))
        return len(self) * (2 * len(self.centre.T) + replicated + 1) - 1

    def bic(self, courses: Courses) -> float:
        """Lower is better. `courses` are those that `likelihood` was measured on."""
        return float(self.parameters(courses) * np.log(len(courses)) - 2 * self.likelihood)


def _noise_df(replicates: Integers | Floats, tails: float) -> Floats:
    return np.clip(replicates - 1, 0, np.inf if tails == GAUSSIAN else MOST_NOISE_DF).astype(float)


class _Fit:
    """A copy of a mixture that EM changes in place, in the layout of the kernels and with their working space."""

    def __init__(self, mixture: MixtureFit, courses: Courses) -> None:
        from wherefrom.cycles.clustering import mixture_kernels

        self.kernels, self.courses, self.tails = mixture_kernels, courses, float(mixture.tails)
        cells, times, self.replicates = courses.cells
        self.df, squares = _noise_df(self.replicates, self.tails), courses.squares
        if (self.df < self.replicates - 1).any():
            squares = squares * (self.df / np.maximum(self.replicates - 1, 1))[cells]
        self.data = courses.means, squares, cells, times, self.replicates, self.df
        self.model = mixture.weights.copy(), mixture.centre.T.copy(), mixture.spread.T.copy(), mixture.noise.T.copy()
        self.starts = np.searchsorted(times, np.arange(times[-1] + 2))
        self.totals = np.empty((len(mixture), len(times), len(mixture_kernels.FIELDS)))
        self.precision, *by_cell = np.zeros((3, len(times), len(mixture)))
        self.space: tuple[Any, ...] = *by_cell, *np.empty((3, len(mixture))), np.empty(len(mixture), np.int64)

    def expect(self, shares: Floats = _NO_SHARES) -> float:
        self.totals.fill(0)
        return self.kernels.expect(*self.data, *self.model, self.tails, self.precision, self.totals, shares, self.space)

    def maximise(self) -> None:
        weights, centre, spread, noise = self.model
        self.kernels.recentre(self.starts, self.precision, self.totals, weights, centre)
        weights /= len(self.courses)
        # Every cluster holds one more, average, gene, so that none can collapse.
        self.totals += self.totals.sum(axis=0) / len(self.courses)
        floor = VARIANCE_FLOOR * self.courses.variance
        self.kernels.split_scatter(
            self.starts, self.replicates, self.df, self.precision, self.totals, spread, noise, floor
        )
        if self.courses.shapes and self.tails != GAUSSIAN:
            # Left free, one cluster would widen until it held every gene that fits badly. A tight one may stay tight.
            np.minimum(spread, (spread @ weights)[:, None], out=spread)


def refine(mixture: MixtureFit, courses: Courses, *, rounds: int = 100, tolerance: float = 5e-4) -> MixtureFit:
    """Run EM until a round gains less than `tolerance` per gene. With no rounds this only measures the likelihood."""
    fit = _Fit(mixture, courses)
    likelihood = fit.expect()
    for _ in range(rounds):
        fit.maximise()
        previous, likelihood = likelihood, fit.expect()
        if abs(likelihood - previous) < tolerance * len(courses):
            break
    weights, centre, spread, noise = fit.model
    return MixtureFit(weights, centre.T, spread.T, noise.T, mixture.tails, likelihood)


def memberships(mixture: MixtureFit, courses: Courses) -> Floats:
    """Genes × clusters probabilities."""
    shares = np.zeros((len(courses), len(mixture)))
    _Fit(mixture, courses).expect(shares)
    return shares


def denoise(mixture: MixtureFit, courses: Courses, shares: Floats) -> Floats:
    """Each gene's expected true course: its means drawn towards its clusters' centres, with gaps filled."""
    result = np.zeros_like(courses.means)
    for share, centre, spread, noise in zip(shares.T, mixture.centre, mixture.spread, mixture.noise, strict=True):
        genes = np.flatnonzero(share)
        evidence = spread * courses.replicates[genes]
        result[genes] += share[genes, None] * (centre + evidence / (evidence + noise) * (courses.means[genes] - centre))
    return result


def join_closest(mixture: MixtureFit, courses: Courses) -> MixtureFit:
    """Replace by one the two clusters whose pooling loses the least likelihood."""
    weights, replicates = mixture.weights, np.maximum(courses.usual_replicates, 1)
    df = _noise_df(replicates, mixture.tails)
    first, second = np.triu_indices(len(mixture), 1)
    total = weights[first] + weights[second]
    share = (weights[first] / total)[:, None]

    def pooled(values: Floats) -> Floats:
        return np.asarray(share * values[first] + (1 - share) * values[second])

    def cost(weights: Floats, spread: Floats, noise: Floats) -> Floats:
        log_volume = np.log(spread + noise / replicates).sum(axis=1) + np.log(noise) @ df
        return np.asarray(weights * (log_volume / 2 - np.log(weights)))

    gap = mixture.centre[first] - mixture.centre[second]
    spread, noise = pooled(mixture.spread) + share * (1 - share) * gap**2, pooled(mixture.noise)
    apart = cost(weights, mixture.spread, mixture.noise)
    pair = np.argmin(cost(total, spread, noise) - apart[first] - apart[second])
    kept = np.delete(np.arange(len(mixture)), [first[pair], second[pair]])
    return MixtureFit(
        np.append(weights[kept], total[pair]),
        np.vstack([mixture.centre[kept], pooled(mixture.centre)[pair]]),
        np.vstack([mixture.spread[kept], spread[pair]]),
        np.vstack([mixture.noise[kept], noise[pair]]),
        mixture.tails,
    )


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
