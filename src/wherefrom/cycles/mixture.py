"""The replicate mixture of Lin et al. 2004, optionally with heavy tails.

In cluster k a gene's true level at time t is N(centre, spread) and each replicate is N(true level, noise). With finite
`tails`, all of a gene's variances share one inverse-gamma factor, which makes its values multivariate Student t.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.courses import Courses

if TYPE_CHECKING:
    from wherefrom.cycles.mixture_kernels import Data, Model

# With this many degrees of freedom Student's t is the paper's Gaussian to about six digits.
GAUSSIAN = 1e8
# Real genes each have their own pattern of noise over time. With many replicates it would outweigh their course, so
# with heavy tails a time point's sum of squares counts for no more than that of the paper's triplicates.
MOST_NOISE_DF = 2
# No variance falls below this share of the variance of all the values.
VARIANCE_FLOOR = 1e-8


@dataclass(frozen=True)
class Mixture:
    """`centre`, `spread` and `noise` are clusters × time points; the last two are variances."""

    weights: Floats
    centre: Floats
    spread: Floats
    noise: Floats
    tails: float
    likelihood: float = -np.inf

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, clusters: Integers) -> "Mixture":
        weights = self.weights[clusters] / self.weights[clusters].sum()
        return Mixture(weights, self.centre[clusters], self.spread[clusters], self.noise[clusters], self.tails)

    def parameters(self, courses: Courses) -> int:
        """The number of free parameters; noise counts only at time points with replicates."""
        _, times, replicates = courses.cells
        replicated = len(set(times[replicates > 1]))
        return len(self) * (2 * len(self.centre.T) + replicated + 1) - 1

    def bic(self, courses: Courses) -> float:
        """Lower is better. `courses` are those that `likelihood` was measured on."""
        return float(self.parameters(courses) * np.log(len(courses)) - 2 * self.likelihood)


def _data(courses: Courses, tails: float) -> "Data":
    cells, times, replicates = courses.cells
    df = _noise_df(replicates, tails)
    damping = df / np.maximum(replicates - 1, 1)
    squares = courses.squares * damping[cells] if (df < replicates - 1).any() else courses.squares
    return courses.means, squares, cells, times, replicates, df


def _noise_df(replicates: Integers | Floats, tails: float) -> Floats:
    return np.clip(replicates - 1, 0, np.inf if tails == GAUSSIAN else MOST_NOISE_DF).astype(float)


def _model(mixture: Mixture) -> "Model":
    return mixture.weights.copy(), mixture.centre.T.copy(), mixture.spread.T.copy(), mixture.noise.T.copy()


def refine(mixture: Mixture, courses: Courses, *, rounds: int = 100, tolerance: float = 5e-4) -> Mixture:
    """Improve a mixture by EM. With no rounds this only measures its log-likelihood."""
    from wherefrom.cycles.mixture_kernels import improve

    weights, centre, spread, noise = model = _model(mixture)
    floor = VARIANCE_FLOOR * courses.variance
    likelihood = improve(_data(courses, mixture.tails), model, float(mixture.tails), floor, rounds, tolerance)
    return Mixture(weights, centre.T, spread.T, noise.T, mixture.tails, likelihood)


def memberships(mixture: Mixture, courses: Courses) -> Floats:
    """Genes × clusters probabilities."""
    from wherefrom.cycles.mixture_kernels import expect

    shares = np.zeros((len(courses), len(mixture)))
    totals = np.empty((len(mixture), len(courses.cells[1]), 5))
    expect(_data(courses, mixture.tails), _model(mixture), float(mixture.tails), totals, shares)
    return shares


def denoise(mixture: Mixture, courses: Courses, shares: Floats) -> Floats:
    """Each gene's expected true course: its means drawn towards its clusters' centres, with gaps filled."""
    result = np.zeros_like(courses.means)
    for share, centre, spread, noise in zip(shares.T, mixture.centre, mixture.spread, mixture.noise, strict=True):
        genes = np.flatnonzero(share)
        evidence = spread * courses.replicates[genes]
        result[genes] += share[genes, None] * (centre + evidence / (evidence + noise) * (courses.means[genes] - centre))
    return result


def join_closest(mixture: Mixture, courses: Courses) -> Mixture:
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
    return Mixture(
        np.append(weights[kept], total[pair]),
        np.vstack([mixture.centre[kept], pooled(mixture.centre)[pair]]),
        np.vstack([mixture.spread[kept], spread[pair]]),
        np.vstack([mixture.noise[kept], noise[pair]]),
        mixture.tails,
    )


def with_best_tails(mixture: Mixture, courses: Courses) -> Mixture:
    """Refit with ever lighter or ever heavier tails for as long as the likelihood rises."""
    mixture = refine(mixture, courses, rounds=3)
    for factor in (3, 1 / 2):
        while 2 < (tails := mixture.tails * factor) < 200:
            trial = refine(replace(mixture, tails=tails), courses, rounds=3)
            if trial.likelihood <= mixture.likelihood:
                break
            mixture = trial
    return mixture
