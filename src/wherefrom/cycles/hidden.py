"""Hidden factors, such as an unrecorded batch, found among the synchronous replicates of steady genes.

Left in, a factor shapes a gene's course and its asynchronous residuals alike, and so passes for a cycle.
"""

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.cycles.design import Design, beyond
from wherefrom.cycles.quality import Quality

# A factor's variance must be this many times that of the median direction; with 20 controls per
# degree of freedom, chance gives up to 1.5.
STRENGTH = 1.7
# Factors may take one in this many of either period's degrees of freedom.
DF_PER_FACTOR, MOST_FACTORS = 2, 5
CONTROLS_PER_DF = 20


def hidden_factors(values: Floats, design: Design, quality: Quality) -> Floats:
    """Samples × factors scores, to be used as covariates. `values` has no gaps."""
    early, root = design.take(~design.late), quality.root_weights[~design.late, None]
    basis = beyond(np.eye(len(root)), early.full * root)
    residuals = values[:, ~design.late] @ (root * basis)
    steady = residuals[quality.controls]
    most = min(MOST_FACTORS, *((design.take(period).replicate_df - 1) // DF_PER_FACTOR for period in design.periods))
    if len(steady) < CONTROLS_PER_DF * early.replicate_df:
        most = 0
    votes = steady / np.sqrt(np.mean(steady**2, axis=1, keepdims=True) + np.mean(steady**2) + 1e-300)
    variances, directions = np.linalg.eigh(votes.T @ votes)
    count = min(most, int(np.sum(variances > STRENGTH * np.median(variances))))
    if not count:
        return np.empty((len(design.time), 0))

    loadings, rest = residuals @ directions[:, -count:], residuals @ directions[:, :-count]
    noise = np.mean(rest**2, axis=1)
    weights = 1 / (noise + np.median(noise) + values.var(axis=1))
    # The loadings carry noise, which would shrink the scores; it is taken out of both sides of the regression.
    error = weights @ noise
    moments = (loadings.T * weights) @ (values - values.mean(axis=1, keepdims=True))
    moments[:, ~design.late] -= error * (basis / root @ directions[:, -count:]).T
    return np.asarray(np.linalg.solve((loadings.T * weights) @ loadings - error * np.eye(count), moments).T)
