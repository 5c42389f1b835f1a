"""Linear models for samples that share a subject: y = Xβ + (the subject's effect) + noise, for each gene.

Contrasts are estimated by generalised least squares at one within-subject correlation for all genes (Smyth 2005).
Genes do differ in that correlation, so the residuals are split into two strata, within and between subjects, as in a
split-plot analysis of variance, and `stats.moderated` judges each contrast by the strata that it rests on.

Weights are the precisions of the noise. `subjects` holds a label or number for each sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.linear import BLOCK_CELLS, RANK_TOLERANCE, LinearFit, Stratum, mean_square, orthonormal_basis

LARGEST_CORRELATION, TRIM = 0.99, 0.15


@dataclass(frozen=True)
class _Moments:
    """All that the model needs of some genes: weighted sums over the columns [X, y], with weights of mean 1."""

    products: Floats  # genes x columns x columns
    sums: Floats  # genes x subjects x columns
    sizes: Floats  # genes x subjects: their total weight
    samples: Integers
    mean_weight: Floats
    offsets: Floats  # coefficients taken out of y beforehand, so that sums of squares lose no digits

    def over_subjects(self, factors: Floats, genes: Integers | slice = slice(None)) -> Floats:
        return np.asarray((self.sums[genes].mT * factors[:, None, :]) @ self.sums[genes])

    def within_subjects(self) -> tuple[Floats, Integers]:
        """The products about each subject's mean, and the dimensions that those span."""
        seen = self.sizes > 0
        return self.products - self.over_subjects(seen / np.where(seen, self.sizes, 1)), self.samples - seen.sum(axis=1)


@dataclass(frozen=True)
class _Solution:
    coefficients: Floats
    inverse: Floats
    undetermined: Floats  # projects onto the coefficients that the samples leave open
    squares: Floats
    df: Floats


def consensus_correlation(values: Floats, design: Floats, subjects: Any, weights: Floats | None = None) -> float:
    """The trimmed mean, on Fisher's z scale, of each gene's REML correlation. 0 if no gene has one."""
    z = np.concatenate(_map_genes(_reml_z, values, orthonormal_basis(design)[0], subjects, weights))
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
    """As `fit_linear`, with a random effect of the subject. `consensus` is the correlation, if it is known."""
    basis, to_basis = orthonormal_basis(design)
    contrasts = contrasts @ to_basis
    correlation = max(consensus_correlation(values, design, subjects, weights) if consensus is None else consensus, 0.0)
    ratio = correlation / (1 - correlation)  # the subjects' variance over that of the noise

    def fit(moments: _Moments) -> list[Floats]:
        kept = 1 / (1 + ratio * moments.sizes)
        whole = _solve(moments.products - moments.over_subjects(ratio * kept), moments.samples)
        within = _solve(*moments.within_subjects())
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
            *_contrasts(whole, moments, contrasts),
            mean_square(within.squares * moments.mean_weight, within.df),
            within.df,
            contrasts @ spread @ whole.inverse @ contrasts.T / scale,
            mean_square(np.maximum(whole.squares - within.squares, 0) * moments.mean_weight, between_df),
            between_df,
        ]

    estimates, covariance, variance, df, *between = _joined(_map_genes(fit, values, basis, subjects, weights))
    if not df.any():  # nothing is repeated
        return LinearFit(estimates, covariance, between[1], between[2])
    stratum = Stratum(between[0], between[1], between[2], correlation) if between[2].any() else None
    return LinearFit(estimates, covariance, variance, df, stratum)


def fit_blocked(
    values: Floats, design: Floats, contrasts: Floats, subjects: Any, weights: Floats | None = None
) -> LinearFit:
    """As `fit_linear` with a column for each subject, but as quick for a thousand subjects as without them."""
    basis, to_basis = orthonormal_basis(design)

    def fit(moments: _Moments) -> list[Floats]:
        within = _solve(*moments.within_subjects())
        variance = mean_square(within.squares * moments.mean_weight, within.df)
        return [*_contrasts(within, moments, contrasts @ to_basis), variance, within.df]

    estimates, covariance, variance, df = _joined(_map_genes(fit, values, basis, subjects, weights))
    return LinearFit(estimates, covariance, variance, df)


def _map_genes(
    function: Callable[[_Moments], Any], values: Floats, basis: Floats, subjects: Any, weights: Floats | None
) -> list[Any]:
    _, codes = np.unique(subjects, return_inverse=True)
    order = np.argsort(codes, kind="stable")
    firsts, basis = np.flatnonzero(np.diff(codes[order], prepend=-1)), basis[order]

    def work(rows: slice) -> Any:
        own = values[rows][:, order]
        present = np.isfinite(own)
        samples = present.sum(axis=1)
        own, weight = np.where(present, own, 0), present * (1.0 if weights is None else weights[rows][:, order])
        mean_weight = np.where(samples > 0, weight.sum(axis=1), 1) / np.maximum(samples, 1)
        weight /= mean_weight[:, None]
        offsets = np.where(present, own, (own.sum(axis=1) / np.maximum(samples, 1))[:, None]) @ basis
        columns = np.empty((len(own), basis.shape[1] + 1, len(basis)))
        columns[:, :-1], columns[:, -1] = basis.T, own - offsets @ basis.T
        weighted = columns * weight[:, None, :]
        sums, sizes = np.add.reduceat(weighted, firsts, axis=2).mT, np.add.reduceat(weight, firsts, axis=1)
        return function(_Moments(weighted @ columns.mT, sums, sizes, samples, mean_weight, offsets))

    return thread_map(work, blocks(len(values), max(1, BLOCK_CELLS // basis.size)), label="Fitting genes")


def _joined(pieces: list[list[Floats]]) -> list[Floats]:
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _solve(products: Floats, dimensions: Integers) -> _Solution:
    """The basis is orthonormal and the weights average 1, so one tolerance suits every gene."""
    strengths, vectors = np.linalg.eigh(products[:, :-1, :-1])
    kept = strengths > RANK_TOLERANCE
    inverse = (vectors * (kept / np.where(kept, strengths, 1))[:, None, :]) @ vectors.mT
    coefficients = (inverse @ products[:, :-1, -1:])[:, :, 0]
    squares = np.maximum(products[:, -1, -1] - (coefficients * products[:, :-1, -1]).sum(axis=1), 0)
    undetermined = (vectors * ~kept[:, None, :]) @ vectors.mT
    return _Solution(coefficients, inverse, undetermined, squares, (dimensions - kept.sum(axis=1)).astype(float))


def _contrasts(solution: _Solution, moments: _Moments, contrasts: Floats) -> tuple[Floats, Floats]:
    estimates = (solution.coefficients + moments.offsets) @ contrasts.T
    missed = np.linalg.norm(contrasts @ solution.undetermined, axis=2)
    estimates[missed > 1e-6 * np.linalg.norm(contrasts, axis=1)] = np.nan
    return estimates, contrasts @ solution.inverse @ contrasts.T / moments.mean_weight[:, None, None]


def _reml_z(moments: _Moments) -> Floats:
    """Fisher's z of the correlation at which each gene's restricted likelihood peaks; NaN if it cannot tell."""
    from scipy.optimize.elementwise import find_root

    plain, within = _solve(moments.products, moments.samples), _solve(*moments.within_subjects())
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
    return z
