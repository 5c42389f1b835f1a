"""Hidden factors, such as an unrecorded batch, found among the synchronous replicates.

Left in, a factor shapes a gene's course and its asynchronous residuals alike, and so passes for a cycle.
"""

import numpy as np

from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.design import Design, beyond
from wherefrom.cycles.detection.quality import Quality

# A factor's variance must be this many times that of the median direction; with 20 genes per
# degree of freedom, chance gives up to 1.5.
STRENGTH = 1.7
# Factors may take this share of either period's degrees of freedom.
MOST_DF_SHARE, MOST_FACTORS = 0.6, 5
GENES_PER_DF = 20
# A gene's loading counts only as far as its square exceeds this many times the gene's noise.
LEAST_LOADING = 2
# That noise is drawn towards the usual one as if by this many degrees of freedom.
PRIOR_DF = 4
# The echo is learnt from this share of the genes. Chance can give a course about so many times the variance of noise.
FLATTEST_SHARE, CHANCE_COURSE = 0.3, 3


def _directions(residuals: Floats, most: int, *, many: bool = False) -> tuple[Floats, Floats]:
    """Orthonormal columns: up to `most` directions in which the genes' residuals vary together, and all the others.

    With `many`, even the median direction may be a factor's, so the weakest two stand for noise.
    """
    genes, df = residuals.shape
    if genes < GENES_PER_DF * df:
        return np.empty((df, 0)), np.eye(df)
    votes = residuals / np.sqrt(np.mean(residuals**2, axis=1, keepdims=True) + np.mean(residuals**2) + 1e-300)
    variances, directions = np.linalg.eigh(votes.T @ votes)
    others = df - min(most, int(np.sum(variances > STRENGTH * np.median(variances[:2] if many else variances))))
    return directions[:, others:], directions[:, :others]


def hidden_factors(values: Floats, design: Design, quality: Quality) -> Floats:
    """Samples × factors scores of what steady genes share, to be used as covariates. `values` has no gaps."""
    early, root = design.take(~design.late), quality.root_weights[~design.late, None]
    basis = beyond(np.eye(len(root)), early.full * root)
    df = min(design.take(period).replicate_df for period in design.periods)
    most = min(MOST_FACTORS, int(MOST_DF_SHARE * df) if df > 2 else 0)
    shared, others = _directions(values[quality.controls][:, ~design.late] @ (root * basis), most)
    if not shared.size:
        return np.empty((len(design.time), 0))

    residuals = values[:, ~design.late] @ (root * basis)
    loadings, noise = residuals @ shared, np.mean((residuals @ others) ** 2, axis=1)
    weights = 1 / (noise + np.median(noise) + values.var(axis=1))
    # The loadings carry noise, which would shrink the scores; it is taken out of both sides of the regression.
    error = weights @ noise
    moments = (loadings.T * weights) @ (values - values.mean(axis=1, keepdims=True))
    moments[:, ~design.late] -= error * (basis / root @ shared).T
    gram = (loadings.T * weights) @ loadings - error * np.eye(shared.shape[1])
    return np.asarray(np.linalg.solve(gram, moments).T)


def leftover_loadings(residuals: Floats, changing: Flags, usual_variance: float, *, many: bool) -> Floats:
    """Genes × factors, for what the `changing` genes' synchronous residuals still share.

    A factor that moves only a few genes, as sex or a trace of muscle does, leaves none of them among the steady ones.
    With `many`, all but two directions may be factors, and a gene's loadings are judged together.
    """
    shared, others = _directions(
        residuals[changing], max(residuals.shape[1] - 2, 0) if many else MOST_FACTORS, many=many
    )
    if not shared.size:
        return np.empty((len(residuals), 0))
    loadings = residuals @ shared
    noise = (np.sum((residuals @ others) ** 2, axis=1) + PRIOR_DF * usual_variance) / (others.shape[1] + PRIOR_DF)
    evidence = np.mean(loadings**2, axis=1, keepdims=True) if many else loadings**2 / LEAST_LOADING
    return np.asarray(loadings * np.maximum(1 - noise[:, None] / (evidence + 1e-100), 0))


def _slopes(responses: Floats, predictors: Floats, weights: Floats) -> Floats:
    weighted = predictors.T * weights
    return np.linalg.solve(weighted @ predictors + np.eye(predictors.shape[1]), weighted @ responses)


def without_loadings(values: Floats, loadings: Floats, weights: Floats) -> Floats:
    """Subtract from each column its regression, across genes, on the loadings."""
    return np.asarray(values - loadings @ _slopes(values, loadings, weights))


def without_echo(course: Floats, late: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Late residuals less the echo of the course's noise, and the variance that the echo may still add to a test.

    Factors too many or too weak to be found still tie the noise in a course to the late residuals. The flattest genes
    show that tie, whatever the number of factors, and choosing them by the predictor does not bias its slopes.
    """
    clearness = np.mean(course**2, axis=1) / noise
    flat = clearness <= np.quantile(clearness, FLATTEST_SHARE)
    echo = course @ _slopes(late[flat], course[flat], 1 / noise[flat])
    expected, possible = (times / np.maximum(clearness, times) for times in (1, CHANCE_COURSE))
    return late - echo * expected[:, None], np.sum(echo**2, axis=1) * possible**2
