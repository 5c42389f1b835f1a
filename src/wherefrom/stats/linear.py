"""One linear model per gene, all with the same design, with optional weights and missing values."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers

RANK_TOLERANCE = 1e-9
CACHED_VALUES = 1 << 16
BLOCK_CELLS = 1_000_000  # genes x samples x coefficients held at once by a weighted fit


@dataclass(frozen=True)
class Stratum:
    """The residuals between subjects, and the part of each gene's `covariance` that their variance multiplies."""

    covariance: Floats
    variance: Floats
    df: Floats
    correlation: float  # between samples of one subject, in the typical gene


@dataclass(frozen=True)
class LinearFit:
    """Contrasts estimated for each gene; NaN where its missing values leave one undetermined.

    `covariance` (genes x contrasts x contrasts) is still to be multiplied by the variance. Its first axis has length
    one when all genes share it. With a random effect, `variance` and `df` are those within subjects.
    """

    estimates: Floats
    covariance: Floats
    variance: Floats
    df: Floats
    between: Stratum | None = None


def gene_blocks(values: Floats) -> list[slice]:
    """Rows few enough for the processor's cache to hold, which is far quicker than passes over a whole table."""
    return blocks(len(values), max(256, CACHED_VALUES // values.shape[1]))


def _column_lengths(design: Floats) -> Floats:
    """Dividing by these keeps a covariate's units out of decisions about rank."""
    lengths = np.linalg.norm(design, axis=0)
    return np.where(lengths > 0, lengths, 1)


def orthonormal_basis(design: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the design's columns, and the matrix that maps the design onto it."""
    lengths = _column_lengths(design)
    left, singular, right = np.linalg.svd(design / lengths, full_matrices=False)
    kept = singular > RANK_TOLERANCE * singular.max(initial=0)
    return left[:, kept], right[kept].T / singular[kept] / lengths[:, None]


def estimable(design: Floats, contrasts: Floats) -> Flags:
    """Whether the design determines each row of `contrasts`."""
    basis, to_basis = orthonormal_basis(design)
    lengths = _column_lengths(design)
    missed = (contrasts - contrasts @ to_basis @ basis.T @ design) / lengths
    return np.asarray(np.linalg.norm(missed, axis=1) < 1e-6 * np.linalg.norm(contrasts / lengths, axis=1))


def fit_linear(values: Floats, design: Floats, contrasts: Floats, weights: Floats | None = None) -> LinearFit:
    """Least squares for genes x samples `values`. The design may be redundant if the contrasts are estimable."""
    basis, to_basis = orthonormal_basis(design)
    contrasts = contrasts @ to_basis
    complete = np.isfinite(values @ np.ones(values.shape[1]))
    shared = contrasts @ contrasts.T
    if weights is None and complete.all():
        estimates, squares, df = _fit_ordinary(values, basis, contrasts)
        return LinearFit(estimates, shared[None], mean_square(squares, df), df)

    estimates, covariance = np.empty((len(values), len(contrasts))), np.empty((len(values), *shared.shape))
    squares, df = np.empty((2, len(values)))
    ordinary = complete & (weights is None)
    estimates[ordinary], squares[ordinary], df[ordinary] = _fit_ordinary(values[ordinary], basis, contrasts)
    covariance[ordinary] = shared

    def fit_block(rows: Integers) -> None:
        block = _fit_weighted(values[rows], basis, contrasts, 1.0 if weights is None else weights[rows])
        estimates[rows], covariance[rows], squares[rows], df[rows] = block

    size = max(1, BLOCK_CELLS // basis.size)
    groups = np.flatnonzero(complete & ~ordinary), np.flatnonzero(~complete)
    pieces = [rows[piece] for rows in groups for piece in blocks(len(rows), size)]
    thread_map(fit_block, pieces, label="Fitting genes")
    return LinearFit(estimates, covariance, mean_square(squares, df), df)


def mean_square(squares: Floats, df: Floats) -> Floats:
    return squares / np.where(df > 0, df, np.nan)


def _fit_ordinary(values: Floats, basis: Floats, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
    coefficients, squares = np.empty((len(values), basis.shape[1])), np.empty(len(values))
    for rows in gene_blocks(values):
        coefficients[rows] = values[rows] @ basis
        residuals = np.matmul(coefficients[rows], basis.T, out=np.empty_like(values[rows], float))
        residuals -= values[rows]
        squares[rows] = np.einsum("gs,gs->g", residuals, residuals)
    df = np.full(len(values), float(basis.shape[0] - basis.shape[1]))
    return coefficients @ contrasts.T, squares, df


def _fit_weighted(
    values: Floats, basis: Floats, contrasts: Floats, weights: Floats | float
) -> tuple[Floats, Floats, Floats, Floats]:
    present = np.isfinite(values)
    values, weights = np.where(present, values, 0), present * weights
    information = (basis.T * weights[:, None, :]) @ basis
    targets = np.empty((len(values), basis.shape[1], 1 + len(contrasts)))
    targets[:, :, 0], targets[:, :, 1:] = (values * weights) @ basis, contrasts.T
    if present.all():
        solved, rank = np.linalg.solve(information, targets), basis.shape[1]
    else:
        solved, rank = _solve_singular(information, targets)
    residuals = values - solved[:, :, 0] @ basis.T
    covariance = contrasts @ solved[:, :, 1:]
    estimates = solved[:, :, 0] @ contrasts.T
    if not present.all():
        missed = np.linalg.norm(information @ solved[:, :, 1:] - contrasts.T, axis=1)
        estimates[missed > 1e-6 * np.linalg.norm(contrasts, axis=1)] = np.nan
    return estimates, covariance, np.einsum("gs,gs,gs->g", weights, residuals, residuals), present.sum(axis=1) - rank


def _solve_singular(information: Floats, targets: Floats) -> tuple[Floats, Floats]:
    eigenvalues, vectors = np.linalg.eigh(information)
    kept = eigenvalues > RANK_TOLERANCE * eigenvalues[:, -1:]
    inverse = np.divide(1, eigenvalues, out=np.zeros_like(eigenvalues), where=kept)
    return vectors @ (inverse[:, :, None] * (vectors.mT @ targets)), kept.sum(axis=1)
