"""The covariance of the noise between samples, which all genes share.

Genes that move together, a hidden batch, a noisy sample and an uncounted population all show in it. Weighing by it
makes such a pattern count once, however many genes follow it.
"""

import numpy as np

from wherefrom.core.types import Floats


def contrasts(covariates: Floats) -> Floats:
    """An orthonormal basis, samples × dimensions, of what a gene's level and its covariates leave free."""
    known = np.column_stack([np.ones(len(covariates)), covariates])
    return np.linalg.svd(known)[0][:, np.linalg.matrix_rank(known) :]


def whitening(residuals: Floats, basis: Floats, shares: Floats, shrinkage: float, inflation: float = 1) -> Floats:
    """Samples × dimensions, from weighted `residuals` (rows × samples). The covariance has a determinant of one.

    Noise along the shares looks just like the signal, and left free it would swallow it. So it may be no larger than
    the strongest pattern beside them, and the whole is shrunk towards independent samples, whose
    variance along the shares is `inflation` times that in any other direction.
    """
    from scipy.linalg import solve_triangular

    covariance = basis.T @ (residuals.T @ residuals) @ basis
    along = np.linalg.svd(basis.T @ shares, full_matrices=False)[0][:, : min(shares.shape[1], len(covariance)) - 1]
    sizes, axes = np.linalg.eigh(along.T @ covariance @ along)
    along = along @ axes

    def scaled_along(factors: Floats | float) -> Floats:
        half = covariance + along * (factors - 1) @ (along.T @ covariance)
        return np.asarray(half + half @ along * (factors - 1) @ along.T)

    beside = np.linalg.eigvalsh(scaled_along(0.0))[len(sizes) :]
    target = beside.mean() * (np.eye(len(covariance)) + (inflation - 1) * along @ along.T)
    capped = scaled_along(np.sqrt(beside[-1] / np.maximum(sizes, beside[-1])))
    root = np.linalg.cholesky((1 - shrinkage) * capped + shrinkage * target)
    return np.asarray(solve_triangular(root, basis.T, lower=True).T * np.exp(np.log(np.diag(root)).mean()))
