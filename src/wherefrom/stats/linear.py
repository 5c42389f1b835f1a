"""One linear model per gene, all with the same design, with optional weights, missing values and repeated subjects.

Weights are the precisions of the noise. `subjects` holds a label or number for each sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers

RANK_TOLERANCE = 1e-9
CACHED_VALUES = 1 << 16
BLOCK_CELLS = 250_000  # genes x samples x coefficients held at once by a weighted fit
LARGEST_CORRELATION, TRIM = 0.99, 0.15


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


def with_blocks(design: Floats, labels: Any) -> Floats:
    """The design with a further column for each of the samples' labels."""
    return np.hstack([design, np.asarray(labels)[:, None] == np.unique(labels)])


def estimable(design: Floats, contrasts: Floats) -> Flags:
    """Whether the design determines each row of `contrasts`, which may stop short of its last columns."""
    contrasts = np.pad(contrasts, [(0, 0), (0, design.shape[1] - contrasts.shape[1])])
    basis, to_basis = orthonormal_basis(design)
    lengths = _column_lengths(design)
    missed = (contrasts - contrasts @ to_basis @ basis.T @ design) / lengths
    return np.asarray(np.linalg.norm(missed, axis=1) < 1e-6 * np.linalg.norm(contrasts / lengths, axis=1))


def mean_square(squares: Floats, df: Floats) -> Floats:
    return squares / np.where(df > 0, df, np.nan)


def fit_linear(
    values: Floats, design: Floats, contrasts: Floats, weights: Floats | None = None, *, subjects: Any = None
) -> LinearFit:
    """Least squares for genes x samples `values`. The design may be redundant if the contrasts are estimable.

    `subjects` are blocks, as if each had a column in the design, but a thousand of them take no longer.
    """
    basis, to_basis = orthonormal_basis(design)
    contrasts = contrasts @ to_basis

    def fit(moments: _Moments) -> list[Floats]:
        solution = moments.solved() if subjects is None else moments.solved_within_subjects()
        return [*moments.contrasts(solution, contrasts), mean_square(solution.squares, solution.df), solution.df]

    if weights is not None or subjects is not None:
        return LinearFit(*_by_gene(fit, values, basis, weights, subjects))  # type: ignore[arg-type]
    coefficients, squares = np.empty((len(values), basis.shape[1])), np.empty(len(values))
    for rows in gene_blocks(values):
        coefficients[rows] = values[rows] @ basis
        residuals = np.matmul(coefficients[rows], basis.T, out=np.empty_like(values[rows], float))
        residuals -= values[rows]
        squares[rows] = np.einsum("gs,gs->g", residuals, residuals)
    estimates, covariance = coefficients @ contrasts.T, (contrasts @ contrasts.T)[None]
    df = np.full(len(values), float(basis.shape[0] - basis.shape[1]))
    variance = mean_square(squares, df)
    if (gappy := ~np.isfinite(squares)).any():
        covariance = covariance.repeat(len(values), axis=0)
        estimates[gappy], covariance[gappy], variance[gappy], df[gappy] = _by_gene(fit, values[gappy], basis)
    return LinearFit(estimates, covariance, variance, df)


def consensus_correlation(values: Floats, design: Floats, subjects: Any, weights: Floats | None = None) -> float:
    """The trimmed mean, on Fisher's z scale, of each gene's REML correlation. 0 if no gene has one."""
    (z,) = _by_gene(_reml_z, values, orthonormal_basis(design)[0], weights, subjects)
    z = np.sort(z[~np.isnan(z)])
    trimmed = int(TRIM * len(z))
    return float(np.tanh(z[trimmed : len(z) - trimmed].mean())) if len(z) else 0.0


def fit_repeated(
    values: Floats,
    design: Floats,
    contrasts: Floats,
    subjects: Any,
    weights: Floats | None = None,
    *,
    consensus: float | None = None,
) -> LinearFit:
    """As `fit_linear`, with a random effect of the subject. `consensus` is the correlation, if it is known.

    Contrasts are estimated by generalised least squares at one correlation for all genes (Smyth 2005). Genes do differ
    in it, so the residuals are split into two strata, within and between subjects, as in a split-plot analysis of
    variance, and `stats.moderation` judges each contrast by the strata that it rests on.
    """
    basis, to_basis = orthonormal_basis(design)
    contrasts = contrasts @ to_basis
    correlation = max(consensus_correlation(values, design, subjects, weights) if consensus is None else consensus, 0.0)
    ratio = correlation / (1 - correlation)  # the subjects' variance over that of the noise

    def fit(moments: _Moments) -> list[Floats]:
        kept = 1 / (1 + ratio * moments.sizes)
        whole, within = moments.solved(moments.over_subjects(ratio * kept)), moments.solved_within_subjects()
        between_df = whole.df - within.df
        # How fast a contrast's variance, and the mean square between subjects, grow with the subjects' variance.
        spread = whole.inverse @ moments.over_subjects(kept**2)[:, :-1, :-1]
        total = (moments.sizes * kept).sum(axis=1)
        growth = np.where(
            between_df > 0,
            (total - np.trace(spread, axis1=1, axis2=2)) / np.maximum(between_df, 1),
            total / np.maximum((moments.sizes > 0).sum(axis=1), 1),
        )
        scale = np.maximum(growth * moments.mean_weight, 1e-300)[:, None, None]
        return [
            *moments.contrasts(whole, contrasts),
            mean_square(within.squares, within.df),
            within.df,
            contrasts @ spread @ whole.inverse @ contrasts.T / scale,
            mean_square(np.maximum(whole.squares - within.squares, 0), between_df),
            between_df,
        ]

    estimates, covariance, variance, df, *between = _by_gene(fit, values, basis, weights, subjects)
    if not df.any():  # nothing is repeated
        return LinearFit(estimates, covariance, between[1], between[2])
    stratum = Stratum(between[0], between[1], between[2], correlation) if between[2].any() else None
    return LinearFit(estimates, covariance, variance, df, stratum)


@dataclass(frozen=True)
class _Solution:
    coefficients: Floats
    inverse: Floats
    undetermined: Floats  # projects onto the coefficients that the samples leave open
    squares: Floats
    df: Floats


class _Moments:
    """All that a model needs of some genes: weighted sums over the columns [X, y].

    X is orthonormal and the weights are scaled to a mean of 1, so that one tolerance of rank suits every gene.
    """

    def __init__(self, values: Floats, basis: Floats, weights: Floats | float, firsts: Integers | None) -> None:
        """Each subject's samples lie together, from its place in `firsts`."""
        present, self._all_samples = np.isfinite(values), len(basis)
        values, weights, self.samples = np.where(present, values, 0), present * weights, present.sum(axis=1)
        self.mean_weight = np.where(self.samples > 0, weights.sum(axis=1), 1) / np.maximum(self.samples, 1)
        weights /= self.mean_weight[:, None]
        # A rough fit is taken out of y beforehand, so that sums of squares lose no digits.
        self._offsets = np.where(present, values, (values.sum(axis=1) / np.maximum(self.samples, 1))[:, None]) @ basis
        values -= self._offsets @ basis.T
        weighted = np.append(basis, np.ones((len(basis), 1)), axis=1).T.copy() * weights[:, None, :]
        weighted[:, -1] *= values
        self.products = np.dstack([weighted @ basis, np.vecdot(weighted, values[:, None])])
        if firsts is not None:
            self._sums = np.add.reduceat(weighted, firsts, axis=2).mT  # genes x subjects x columns
            self.sizes = np.add.reduceat(weights, firsts, axis=1)

    def over_subjects(self, factors: Floats, genes: Integers | slice = slice(None)) -> Floats:
        return np.asarray((self._sums[genes].mT * factors[:, None, :]) @ self._sums[genes])

    def solved(self, absorbed: Floats | float = 0, lost_df: Integers | int = 0) -> _Solution:
        """Least squares, once the subjects have `absorbed` their part of the products."""
        products, dimensions = self.products - absorbed, self.samples - lost_df
        information, score = products[:, :-1, :-1], products[:, :-1, -1]
        inverse, undetermined = np.zeros((2, *information.shape))
        regular = dimensions == self._all_samples  # these are many times quicker to invert
        inverse[regular] = np.linalg.inv(information[regular])
        strengths, vectors = np.linalg.eigh(information[~regular])
        kept = strengths[:, None, :] > RANK_TOLERANCE
        inverse[~regular] = vectors / np.where(kept, strengths[:, None, :], np.inf) @ vectors.mT
        undetermined[~regular] = vectors * ~kept @ vectors.mT
        coefficients = np.vecdot(inverse, score[:, None])
        squares = np.maximum(products[:, -1, -1] - np.vecdot(coefficients, score), 0) * self.mean_weight
        df = dimensions - score.shape[1] + np.trace(undetermined, axis1=1, axis2=2).round()
        return _Solution(coefficients + self._offsets, inverse, undetermined, squares, df)

    def solved_within_subjects(self) -> _Solution:
        seen = self.sizes > 0
        return self.solved(self.over_subjects(1 / np.where(seen, self.sizes, np.inf)), seen.sum(axis=1))

    def contrasts(self, solution: _Solution, rows: Floats) -> tuple[Floats, Floats]:
        """Their estimates, and their unscaled covariance."""
        estimates, missed = solution.coefficients @ rows.T, np.linalg.norm(rows @ solution.undetermined, axis=2)
        estimates[missed > 1e-6 * np.linalg.norm(rows, axis=1)] = np.nan
        return estimates, rows @ solution.inverse @ rows.T / self.mean_weight[:, None, None]


def _by_gene(
    function: Callable[[_Moments], list[Floats]],
    values: Floats,
    basis: Floats,
    weights: Floats | None = None,
    subjects: Any = None,
) -> list[Floats]:
    """The arrays that `function` gives for the moments of each block of genes, joined."""
    order: Any = slice(None) if subjects is None else np.argsort(subjects, kind="stable")
    firsts = None if subjects is None else np.unique(np.asarray(subjects)[order], return_index=True)[1]

    def work(rows: slice) -> list[Floats]:
        own_weights = 1.0 if weights is None else weights[rows][:, order]
        return function(_Moments(values[rows][:, order], basis[order], own_weights, firsts))

    pieces = thread_map(work, blocks(len(values), max(1, BLOCK_CELLS // basis.size)), label="Fitting genes")
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _reml_z(moments: _Moments) -> list[Floats]:
    """Fisher's z of the correlation at which each gene's restricted likelihood peaks; NaN if it cannot tell."""
    from scipy.optimize.elementwise import find_root

    plain, within = moments.solved(), moments.solved_within_subjects()
    genes = np.flatnonzero((within.df > 0) & (plain.df > within.df) & (plain.squares > 1e-16))
    products = moments.products.copy()
    products[:, :-1, :-1] += plain.undetermined
    products[:, -1, -1] *= 1 + 1e-12

    def slope(z: Floats, genes: Integers) -> Floats:
        """Of -2 log likelihood, in the ratio of the variances."""
        ratio, sizes = np.expm1(2 * z)[:, None] / 2, moments.sizes[genes]
        kept = 1 / (1 + ratio * sizes)
        inverse = np.linalg.inv(products[genes] - moments.over_subjects(ratio * kept, genes))
        change, residual = moments.over_subjects(kept**2, genes), inverse[:, -1]
        of_squares = np.einsum("gi,gij,gj->g", residual, change, residual) / residual[:, -1]
        of_determinants = (sizes * kept).sum(axis=1) - np.einsum("gij,gij->g", inverse, change)
        return np.asarray((of_determinants - (plain.df[genes] - 1) * of_squares) * (1 + ratio[:, 0]))

    largest = np.maximum(moments.sizes[genes].max(axis=1), 2)
    low = np.arctanh(np.minimum(1 / (1 - largest) + 1 - LARGEST_CORRELATION, 0))
    high = np.full(len(genes), np.arctanh(LARGEST_CORRELATION))
    # The likelihood can have a second peak at the lower bound, so go uphill from no correlation.
    positive = slope(np.zeros(len(genes)), genes) < 0
    bracket = np.where(positive, 0, low), np.where(positive, high, 0)
    found = find_root(slope, bracket, args=(genes,), tolerances={"xatol": 1e-6})
    z = np.full(len(products), np.nan)
    z[genes] = np.where(found.success, found.x, np.where(positive, high, low))
    return [z]
