"""Which time point and period each sample belongs to, and least squares within that design."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.linear import fit_linear, orthonormal_basis

PERIODS = ("synchronous", "asynchronous")
GAP_FILLING_ROUNDS = 60
# A sum of squares below this is rounding error.
NO_VARIANCE = 1e-20
# The weight of an asynchronous sample when covariates are estimated: its mixture of phases must not pass for one.
LATE_WEIGHT = 0.01


@dataclass(frozen=True)
class Design:
    """`time`, `late` (asynchronous) and the rows of `covariates` go by sample; `time` indexes `labels`."""

    time: Integers
    late: Flags
    covariates: Floats
    labels: tuple[str, ...]

    def take(self, samples: Flags | Integers) -> "Design":
        kept, time = np.unique(self.time[samples], return_inverse=True)
        return Design(time, self.late[samples], self.covariates[samples], tuple(self.labels[at] for at in kept))

    @property
    def periods(self) -> list[Flags]:
        """The synchronous samples, then the asynchronous ones if there are any."""
        return [period for period in (~self.late, self.late) if period.any()]

    @property
    def membership(self) -> Floats:
        return np.eye(len(self.labels))[self.time]

    @property
    def replicates(self) -> Integers:
        return np.bincount(self.time)

    @property
    def late_times(self) -> Flags:
        return np.bincount(self.time, self.late) > 0

    @property
    def full(self) -> Floats:
        """The design matrix with a mean per time point."""
        return np.hstack([self.membership, self.covariates - self.covariates.mean(axis=0)])

    @property
    def flat(self) -> Floats:
        """The design matrix of a gene that does not change over time."""
        return np.column_stack([np.ones(len(self.time)), self.covariates - self.covariates.mean(axis=0)])

    @property
    def unreplicated(self) -> Flags:
        """The samples that the design fits exactly."""
        return np.asarray(np.sum(span(self.full) ** 2, axis=1) > 1 - 1e-8)

    @property
    def replicate_df(self) -> int:
        return len(self.time) - len(span(self.full).T)

    @property
    def time_df(self) -> int:
        return len(span(self.full).T) - len(span(self.flat).T)


def span(matrix: Floats) -> Floats:
    return orthonormal_basis(matrix)[0]


def beyond(matrix: Floats, inner: Floats) -> Floats:
    """An orthonormal basis of the part of `matrix`'s column space that is orthogonal to `inner`'s, which it holds."""
    outer, inner = span(matrix), span(inner)
    return np.asarray(np.linalg.svd(outer - inner @ (inner.T @ outer))[0][:, : outer.shape[1] - inner.shape[1]])


def residual_squares(values: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """Each gene's residual sum of squares and its degrees of freedom, with missing values left out."""
    fit = fit_linear(values, matrix, np.empty((0, matrix.shape[1])))
    return np.nan_to_num(fit.variance) * fit.df, fit.df


def fill_gaps(values: Floats, design: Design) -> Floats:
    """Put each missing value where it leaves no residual. A time point that is wholly missing gets the gene's mean."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    if not rows.size:
        return values
    filled = values.copy()
    overall = np.nansum(values[rows], axis=1) / np.maximum((~np.isnan(values[rows])).sum(axis=1), 1)
    for period in design.periods:
        part, basis = values[np.ix_(rows, period)], span(design.take(period).full)
        gaps = np.isnan(part)
        fitted = np.broadcast_to(overall[:, None], part.shape)
        for _ in range(GAP_FILLING_ROUNDS):
            fitted = np.where(gaps, fitted, part) @ basis @ basis.T
        filled[np.ix_(rows, period)] = np.where(gaps, fitted, part)
    return filled


def without_covariates(values: Floats, design: Design) -> Floats:
    """Subtract what the covariates explain between replicates; differences between time points are not used."""
    if not design.covariates.size:
        return values
    root = np.sqrt(np.where(design.late, LATE_WEIGHT, 1.0))[:, None]
    centred = design.full[:, len(design.labels) :]
    centred = centred / np.maximum(np.abs(centred).max(axis=0), 1e-300)
    times = span(design.membership * root)
    within = centred * root - times @ (times.T @ (centred * root))
    # The ridge only silences a covariate that does not vary within any time point.
    solver = np.linalg.solve(within.T @ within + 1e-8 * np.eye(within.shape[1]), within.T)
    return np.asarray(values - fill_gaps(values, design) * root.T @ solver.T @ centred.T)
