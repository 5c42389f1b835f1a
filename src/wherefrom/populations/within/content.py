"""RNA per cell, which decides what part of a gene's RNA each population supplies."""

from dataclasses import replace

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.mixing.fit import CAUTIOUS, MixingModel, converged
from wherefrom.populations.mixing.posterior import Posterior

EFFECTIVE_GENES = 50  # genes move together, so thousands of them are worth only so many observations
# A learned covariance would absorb the misfit along the shares, which is all the evidence that there is.
_INDEPENDENT = replace(CAUTIOUS, covariance=1)
_DRAWS = 16
_LONGEST_STEP, _TOLERANCE, _MOST_STEPS = 0.4, 0.08, 10  # on the log scale


def with_content(mixture: MixingModel, logs: Floats) -> MixingModel:
    """The converged mixture with each population's RNA per cell at its mode. Samples keep their measured shares.

    EM creeps here, because content and profiles trade off. So these are scoring steps on the marginal likelihood,
    with the information taken from the genes' scores (Berndt et al. 1974).
    """
    for _ in range(_MOST_STEPS):
        mixture = converged(replace(mixture, rounds=0), logs, _INDEPENDENT)
        shares, scores = mixture.shares, _scores(mixture, logs)
        prior = np.eye(scores.shape[1]) / shares.content_sd**2 * max(len(logs) / EFFECTIVE_GENES, 1)
        step = np.linalg.solve(scores.T @ scores + prior, scores.sum(axis=0) - prior @ shares.log_content)
        if (longest := np.abs(step).max()) < _TOLERANCE:
            break
        content = shares.log_content + step * min(1, _LONGEST_STEP / longest)
        mixture = replace(mixture, shares=replace(shares, log_content=content))
    return converged(replace(mixture, rounds=0), logs, CAUTIOUS)


def _scores(mixture: MixingModel, logs: Floats) -> Floats:
    """Genes × populations: the slope of the log likelihood in log content, averaged over the posterior."""
    shares, whitening = mixture.shares.of_rna.astype(np.float32), mixture.whitening.astype(np.float32)

    def score(posterior: Posterior, rows: slice) -> Floats:
        profiles, block = posterior.profiles.mT, logs[rows]
        mixed = profiles @ shares.T
        white = ((block - block.mean(axis=1, keepdims=True)).astype(np.float32)[:, None] - np.log(mixed)) @ whitening
        squares = mixture.prior_df * mixture.variance[mixture.bands(block), None] + np.vecdot(white, white)
        pull = white @ whitening.T
        slopes = pull / mixed @ shares * profiles - pull @ shares
        return np.asarray((slopes * ((mixture.prior_df + white.shape[2]) / squares)[..., None]).mean(axis=1))

    return np.vstack(mixture.map_posterior(score, logs, _DRAWS))
