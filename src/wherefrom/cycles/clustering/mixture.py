"""The replicate mixture of Lin et al. 2004, optionally with heavy tails.

In cluster k a gene's true level at time t is N(centre, spread) and each replicate is N(true level, noise). With finite
`tails`, all of a gene's variances share one inverse-gamma factor, which makes its values multivariate Student t.
A gene's distance from a cluster is linear in `Courses.moments`, so each step of EM is a product of matrices.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.courses import Courses

# With this many degrees of freedom Student's t is the paper's Gaussian to about six digits.
GAUSSIAN = 1e8
# Real genes each have their own pattern of noise over time. With many replicates it would outweigh their course, so
# with heavy tails a time point's sum of squares counts for no more than that of the paper's triplicates.
MOST_NOISE_DF = 2
# No variance falls below this share of the variance of all the values.
VARIANCE_FLOOR = 1e-8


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

    def noise_df(self, replicates: Integers | Floats) -> Floats:
        return np.minimum(replicates - 1, np.inf if self.tails == GAUSSIAN else MOST_NOISE_DF).astype(float)

    def bic(self, courses: Courses) -> float:
        """Lower is better. `courses` are those that `likelihood` was measured on."""
        times, counts = courses.cells
        parameters = len(self) * (2 * len(self.centre.T) + len(set(times[counts > 1])) + 1) - 1
        return float(parameters * np.log(len(courses)) - 2 * self.likelihood)


def _expect(mixture: MixtureFit, courses: Courses) -> tuple[float, Floats, Floats]:
    """The log-likelihood; and as clusters × genes, the memberships and those times the gene's expected precision."""
    (times, counts), inside, tails = courses.cells, courses.moments[0], mixture.tails
    centre, noise, df = (mixture.centre - courses.average)[:, times], mixture.noise[:, times], mixture.noise_df(counts)
    precision = 1 / (mixture.spread[:, times] + noise / counts)
    terms = [centre**2 * precision, -2 * centre * precision, precision, df / np.maximum(counts - 1, 1) / noise]
    stretch = np.concatenate(terms, axis=1) / tails @ courses.moments.reshape(-1, len(courses))
    stretch += 1
    dimensions = (1 + df) @ inside
    # There is a number for every cluster and gene, so the work is done in place.
    shares = np.log(stretch)
    shares *= -(tails + dimensions) / 2
    shares += (np.log(precision / counts) - df * np.log(noise) - (1 + df) * np.log(tails * np.pi)) / 2 @ inside
    shares += np.log(mixture.weights)[:, None]
    shares -= (best := shares.max(axis=0))
    np.exp(shares.clip(-50, 0, out=shares), out=shares)  # numbers that underflow are slow
    shares *= (scale := 1 / shares.sum(axis=0))
    genes = np.bincount(dimensions.astype(int))
    constant = genes @ (gammaln((tails + np.arange(len(genes))) / 2) - gammaln(tails / 2))
    stretch *= tails / (tails + dimensions)
    return float(np.sum(best - np.log(scale)) + constant), shares, np.divide(shares, stretch, out=stretch)


def _maximise(mixture: MixtureFit, courses: Courses, shares: Floats, weighted: Floats) -> MixtureFit:
    (times, counts), sizes = courses.cells, shares.sum(axis=1)
    by_time, df = np.eye(len(courses.average))[times], mixture.noise_df(counts)
    precision = 1 / (mixture.spread[:, times] + mixture.noise[:, times] / counts)

    def ratio(above: Floats, below: Floats) -> Floats:
        return np.asarray(above @ by_time / (below @ by_time + 1e-300))

    # Dividing by the mean weight (Kent, Tyler and Vardi 1994) reaches the same fixed point sooner.
    totals = courses.moments.reshape(-1, len(courses)) @ weighted.T * sizes / weighted.sum(axis=1)
    mass, first, second, squares = totals.reshape(4, len(times), -1).mT
    centre = ratio(precision * first, precision * mass)
    scatter = second + centre[:, times] * (centre[:, times] * mass - 2 * first)
    totals = np.array([shares @ courses.moments[0].T, scatter, squares * df / np.maximum(counts - 1, 1)])
    # Every cluster holds one more, average, gene, so that none can collapse.
    genes, scatter, squares = totals + totals.sum(axis=1, keepdims=True) / len(courses)
    # A time point without replicates borrows the noise of the cluster's others.
    noise = np.where(df @ by_time, ratio(squares, genes * df), (squares.sum(axis=1) / (genes @ df + 1e-300))[:, None])
    spread = ratio(precision**2 * (scatter - genes * noise[:, times] / counts), precision**2 * genes)
    noise = np.where(spread < 0, ratio(squares + scatter * counts, genes * (df + 1)), noise)
    weights, spread = sizes / len(courses), np.maximum(spread, 0)
    if courses.shapes and mixture.tails != GAUSSIAN:
        # Left free, one cluster would widen until it held every gene that fits badly. A tight one may stay tight.
        spread = np.minimum(spread, weights @ spread)
    noise = np.maximum(noise, VARIANCE_FLOOR * courses.variance)
    return MixtureFit(weights, centre + courses.average, spread, noise, mixture.tails)


def refine(mixture: MixtureFit, courses: Courses, *, rounds: int = 100, tolerance: float = 5e-4) -> MixtureFit:
    """Run EM until a round gains less than `tolerance` per gene. With no rounds this only measures the likelihood."""
    previous = -np.inf
    for left in range(rounds, -1, -1):
        likelihood, shares, weighted = _expect(mixture, courses)
        if not left or abs(likelihood - previous) < tolerance * len(courses):
            break
        mixture, previous = _maximise(mixture, courses, shares, weighted), likelihood
    return replace(mixture, likelihood=likelihood)


def memberships(mixture: MixtureFit, courses: Courses) -> Floats:
    """Genes × clusters probabilities."""
    return _expect(mixture, courses)[1].T.round(9)


def denoise(mixture: MixtureFit, courses: Courses) -> Floats:
    """Each gene's expected true course: its means drawn towards its clusters' centres, with gaps filled."""
    result, shares = np.zeros_like(courses.means), memberships(mixture, courses)
    for share, centre, spread, noise in zip(shares.T, mixture.centre, mixture.spread, mixture.noise, strict=True):
        genes = np.flatnonzero(share)
        evidence = spread * courses.replicates[genes]
        result[genes] += share[genes, None] * (centre + evidence / (evidence + noise) * (courses.means[genes] - centre))
    return result
