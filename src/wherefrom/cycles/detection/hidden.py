"""Hidden factors, such as an unrecorded batch, found among the replicates. Left in, one can pass for a course."""

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.cycles.design import TimeDesign, beyond
from wherefrom.cycles.detection.quality import MOST_FACTORS, Quality

# A factor's variance must be this many times that of the median direction; with 20 genes per
# degree of freedom, chance gives up to 1.5.
STRENGTH = 1.7
# Factors may take this share of the replicates' degrees of freedom.
MOST_DF_SHARE = 0.6
GENES_PER_DF = 20


def _directions(residuals: Floats, most: int) -> tuple[Floats, Floats]:
    """Orthonormal columns: up to `most` directions in which the genes' residuals vary together, and all the others."""
    genes, df = residuals.shape
    if genes < GENES_PER_DF * df:
        return np.empty((df, 0)), np.eye(df)
    votes = residuals / np.sqrt(np.mean(residuals**2, axis=1, keepdims=True) + np.mean(residuals**2) + 1e-300)
    variances, directions = np.linalg.eigh(votes.T @ votes)
    others = df - min(most, int(np.sum(variances > STRENGTH * np.median(variances))))
    return directions[:, others:], directions[:, :others]


def hidden_factors(values: Floats, design: TimeDesign, quality: Quality) -> Floats:
    """Samples × factors scores of what steady genes share, to be used as covariates. `values` has no gaps."""
    root = quality.root_weights[:, None]
    basis = beyond(np.eye(len(root)), design.full * root)
    most = min(MOST_FACTORS, int(MOST_DF_SHARE * len(basis.T)) if len(basis.T) > 2 else 0)
    residuals = values @ (root * basis)
    shared, others = _directions(residuals[quality.controls], most)
    if not shared.size:
        return np.empty((len(root), 0))

    loadings, noise = residuals @ shared, np.mean((residuals @ others) ** 2, axis=1)
    weights = 1 / (noise + np.median(noise) + values.var(axis=1))
    # The loadings carry noise, which would shrink the scores; it is taken out of both sides of the regression.
    error = weights @ noise
    moments = (loadings.T * weights) @ (values - values.mean(axis=1, keepdims=True)) - error * (basis / root @ shared).T
    gram = (loadings.T * weights) @ loadings - error * np.eye(shared.shape[1])
    return np.asarray(np.linalg.solve(gram, moments).T)
