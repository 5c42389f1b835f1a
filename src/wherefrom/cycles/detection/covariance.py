"""How a gene's noise covaries between samples, learned from all the genes by two regressions.

Hidden factors shape a gene's course and its asynchronous residuals alike, and so can pass for a cycle. The arguments
are genes × orthonormal coordinates, in units of the noise that is usual at each gene's level.
"""

import numpy as np

from wherefrom.core.types import Floats

# Regressions are drawn towards zero as if by this many genes with no effect.
PRIOR_GENES = 10
# The degrees of freedom of the t weights that keep outlying genes from deciding a covariance.
TAILS = 8
# Hidden factors are sought along this many principal axes of the synchronous residuals.
MOST_AXES = 20
# Factors that move few genes are learnt from this many with the largest residuals, and there is one for so many genes.
FACTOR_GENES, GENES_PER_FACTOR = 1000, 50
# The prior odds that a gene has no such factor.
ODDS_OF_NONE = 3


def squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("gs,gs->g", matrix, matrix))


def _slopes(responses: Floats, predictors: Floats, weights: Floats) -> Floats:
    weighted = predictors.T * weights
    return np.linalg.solve(weighted @ predictors + PRIOR_GENES * np.eye(len(weighted)), weighted @ responses)


def _loadings(early: Floats, factors: Floats) -> Floats:
    """Genes × factors: the component along each unit vector, times the probability that it is the gene's factor."""
    along = early @ factors.T
    ratios = (1 - along**2 / (squares(early)[:, None] + TAILS)) ** (-(early.shape[1] + TAILS) / 2)
    return np.asarray(along * ratios / (ratios.sum(axis=1, keepdims=True) + ODDS_OF_NONE * len(factors)))


def _sparse_loadings(early: Floats) -> Floats:
    """Fit a mixture in which a gene's residuals are Student t noise, plus any multiple of one factor or of none."""
    largest = early[np.argsort(-squares(early))[:FACTOR_GENES]]
    votes = largest / (squares(largest)[:, None] + TAILS)
    factors = largest[: min(2 * early.shape[1], len(early) // GENES_PER_FACTOR)]
    for _ in range(15):
        unit = factors / np.sqrt(squares(factors) + 1e-300)[:, None]
        factors = _loadings(largest, unit).T @ votes
    return _loadings(early, unit)


def without_factors(values: Floats, early: Floats, *, sparse: bool = False) -> Floats:
    """Subtract what a gene's own synchronous residuals predict, by a Cauchy regression across genes.

    Large residuals are more factor and less noise than small ones, so the slopes may grow with their size. Factors
    that each move a few genes may be too many for one set of slopes, so `sparse` adds their loadings as predictors.
    """
    if early.shape[1] > MOST_AXES:
        early = early @ np.linalg.eigh(early.T @ early)[1][:, -MOST_AXES:]
    size = squares(early)[:, None] / max(early.shape[1], 1)
    loadings = [_sparse_loadings(early)] if sparse else []
    predictors, residuals = np.hstack([early, early * size / (size + 2), *loadings]), values
    for _ in range(4):
        misfit = squares(residuals) + 1e-12
        weights = 2 / (1 + misfit / np.median(misfit))
        residuals = values - predictors @ _slopes(values, predictors, weights)
    return residuals


def without_own_factor(cleaned: list[Floats], removed: list[Floats], early: Floats) -> tuple[Floats, Floats]:
    """Make each gene's course and late residuals independent of what is left of its own factors.

    Its loading is known with an error, which leaves d dᵀ / |early|² in its covariance, where d is what was removed.
    """
    (course, late), (of_course, of_late) = cleaned, removed
    total = squares(early) + squares(of_late) + 1e-300
    along = np.einsum("gs,gs->g", of_late, late)[:, None] / total[:, None]
    return course - of_course * along, late - of_late * along / (1 + np.sqrt(squares(early) / total))[:, None]


def evened(residuals: Floats, covariance: Floats) -> Floats:
    """Whiten, but keep the total variance. With few genes the covariance is drawn towards the identity."""
    variances, axes = np.linalg.eigh(covariance)
    prior = PRIOR_GENES * len(variances) / len(residuals)
    variances = (variances / max(variances.mean(), 1e-300) + prior) / (1 + prior)
    return np.asarray(residuals @ (axes / np.sqrt(variances) @ axes.T))


def decorrelated(course: Floats, late: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The course less the noise that the late residuals reveal in it, and those residuals whitened.

    Under the null hypothesis the two are then independent, however the gene drifts. The covariance comes from flat
    genes, by Gaussian weights on the course, which narrow its own block by a known amount and leave the slopes alone.
    """
    narrowing = 2 / course.shape[1]
    flatness = np.exp(-narrowing / 2 * squares(course) / variance) / variance
    weights = flatness
    for _ in range(3):
        slopes = _slopes(late, course, weights)
        rest = late - course @ slopes
        weights = flatness * (TAILS + late.shape[1]) / (TAILS + squares(rest) / variance)
    total = weights @ variance + 1e-300
    narrowed, axes = np.linalg.eigh((course.T * weights) @ course / total)
    of_course = axes * (narrowed / np.maximum(1 - narrowing * narrowed, 0.25)) @ axes.T
    of_late = (rest.T * weights) @ rest / total + slopes.T @ of_course @ slopes
    return course - late @ np.linalg.pinv(of_late, hermitian=True) @ slopes.T @ of_course, evened(late, of_late)
