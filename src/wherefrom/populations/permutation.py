"""Whether the shares explain the expression at all."""

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.mixing.noise import contrasts

_PERMUTATIONS = 399
_BEST_GENES = 0.01


def permutation_p(logs: Floats, shares: Floats, covariates: Floats) -> float:
    """How often the best genes follow shuffled shares as closely as the real ones.

    Whole samples are shuffled, so genes that move together gain nothing. The strong patterns are damped first, so
    that a few markers can show beside them.
    """
    basis = contrasts(covariates)
    scores = _unit_rows(logs @ basis)
    sizes, axes = np.linalg.eigh(scores.T @ scores)
    damping = basis @ axes / np.sqrt(sizes + sizes.mean())
    scores = _unit_rows(logs @ damping).astype(np.float32)
    best, rng = max(int(_BEST_GENES * len(logs)), 1), np.random.default_rng(0)
    free = basis @ (basis.T @ shares)

    def statistic(patterns: Floats) -> float:
        along = np.linalg.svd(damping.T @ patterns, full_matrices=False)[0][:, : shares.shape[1] - 1]
        explained = ((scores @ along.astype(np.float32)) ** 2).sum(axis=1)
        return float(np.partition(explained, -best)[-best:].mean())

    real = statistic(free) - 1e-6
    return (1 + sum(statistic(rng.permutation(free)) >= real for _ in range(_PERMUTATIONS))) / (_PERMUTATIONS + 1)


def _unit_rows(values: Floats) -> Floats:
    return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-12))
