"""Which time point, condition and subject each sample belongs to, and least squares within that design."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.linear import orthonormal_basis

PERIODS = ("synchronous", "asynchronous")
GAP_FILLING_ROUNDS = 60
# The weight of an asynchronous sample when covariates are estimated: its mixture of phases must not pass for one.
LATE_WEIGHT = 0.01


@dataclass(frozen=True)
class TimeDesign:
    """The arrays go by sample. A group is the replicates at one time in one condition, numbered by condition first."""

    time: Integers  # indexes `labels`
    labels: tuple[str, ...]
    late: Flags  # asynchronous
    condition: Integers  # indexes `conditions`, whose first is the reference
    conditions: tuple[str, ...]
    subject: Integers  # followed within a condition
    donor: Integers  # the same in every condition
    covariates: Floats
    curve: Floats | None = None  # functions of time that make up a course; by default each time has its own mean
    place: Floats | None = None  # the time as a number, if there is a curve
    cycle_length: float | None = None  # if `curve` is a cosine and a sine

    def take(self, samples: Flags | Integers) -> "TimeDesign":
        """Times and conditions keep their numbers; groups are numbered anew."""
        arrays = ("time", "late", "condition", "subject", "donor", "covariates", "place", "curve")
        return replace(self, **{name: rows[samples] for name in arrays if (rows := getattr(self, name)) is not None})

    @cached_property
    def group(self) -> Integers:
        return np.unique(self.condition * len(self.labels) + self.time, return_inverse=True)[1]

    @cached_property
    def groups(self) -> "TimeDesign":
        """The design of one sample from each group."""
        return self.take(np.unique(self.group, return_index=True)[1])

    @property
    def time_labels(self) -> list[str]:
        return [self.labels[time] for time in self.time]

    @property
    def condition_labels(self) -> list[str]:
        return [self.conditions[condition] for condition in self.condition]

    @property
    def group_labels(self) -> list[str]:
        pairs = zip(self.groups.condition_labels, self.groups.time_labels, strict=True)
        return [f"{condition}: {time}" if len(self.conditions) > 1 else time for condition, time in pairs]

    @property
    def periods(self) -> list[Flags]:
        """The synchronous samples, then the asynchronous ones if there are any."""
        return [period for period in (~self.late, self.late) if period.any()]

    @cached_property
    def early(self) -> "TimeDesign":
        return self.take(~self.late)

    @property
    def replicates(self) -> Integers:
        return np.bincount(self.group)

    @property
    def repeated(self) -> bool:
        """Whether some subject gave more than one sample."""
        return len(np.unique(self.subject)) < len(self.subject)

    @property
    def visit(self) -> Integers:
        return self.donor * len(self.labels) + self.time

    @property
    def crossed(self) -> bool:
        """Whether enough donors are in several conditions to compare those within them."""
        subjects = len(np.unique(self.subject))
        return subjects > max(len(np.unique(self.donor)) + 1, len(self.conditions))

    @property
    def subjects(self) -> Floats:
        """A column for each subject, or none if no subject is repeated."""
        return indicators(self.subject) if self.repeated else np.empty((len(self.subject), 0))

    @cached_property
    def blocked(self) -> "TimeDesign":
        """With a covariate for each subject, unless that would leave no course or no replicates."""
        if not self.repeated:
            return self
        blocked = self.adjusted_for(self.subjects)
        usable = blocked.early.time_df and all(blocked.take(period).replicate_df for period in self.periods)
        return blocked if usable else self

    def adjusted_for(self, covariates: Floats) -> "TimeDesign":
        return replace(self, covariates=np.hstack([self.covariates, covariates]))

    @property
    def shared_start(self) -> bool:
        """Whether the first time is a condition of its own, such as untreated, from which the others set out."""
        first = self.time == self.time.min()
        own = np.isin(self.condition, self.condition[first])
        alone = len(set(self.condition[first])) == 1 and bool(np.all(own == first))
        return alone and self.curve is None and len(self.replicates) > len(self.conditions)

    @property
    def courses(self) -> Floats:
        """A course for each condition: its groups' means, or its level and then the columns of `curve`."""
        if self.curve is None:
            return indicators(self.group)
        terms = np.column_stack([np.ones(len(self.time)), self.curve])
        return (indicators(self.condition)[:, :, None] * terms[:, None]).reshape(len(terms), -1)

    def _with_covariates(self, *columns: Floats) -> Floats:
        return np.column_stack([*columns, self.covariates - self.covariates.mean(axis=0)])

    @cached_property
    def full(self) -> Floats:
        """The design matrix of a gene with its own course in each condition."""
        return self._with_covariates(self.courses)

    @cached_property
    def flat(self) -> Floats:
        """That of a gene that does not change over time."""
        return self._with_covariates(np.ones(len(self.time)) if self.shared_start else indicators(self.condition))

    @property
    def common(self) -> Floats:
        """That of a gene with one course and one level in all conditions."""
        course = indicators(self.time) if self.curve is None else self.curve
        return self._with_covariates(np.ones(len(self.time)), course)

    @property
    def unreplicated(self) -> Flags:
        """The samples that the design fits exactly."""
        return np.asarray(np.sum(span(self.full) ** 2, axis=1) > 1 - 1e-8)

    @cached_property
    def replicate_df(self) -> int:
        return len(self.time) - len(span(self.full).T)

    @cached_property
    def time_df(self) -> int:
        return len(self.time) - self.replicate_df - len(span(self.flat).T)


def indicators(codes: Integers) -> Floats:
    return np.asarray(codes[:, None] == np.unique(codes), dtype=float)


def span(matrix: Floats) -> Floats:
    return orthonormal_basis(matrix)[0]


def beyond(matrix: Floats, inner: Floats) -> Floats:
    """An orthonormal basis of the part of `matrix`'s column space that is orthogonal to `inner`'s, which it holds."""
    outer, inner = span(matrix), span(inner)
    return np.asarray(np.linalg.svd(outer - inner @ (inner.T @ outer))[0][:, : outer.shape[1] - inner.shape[1]])


def residuals(values: Floats, matrix: Floats) -> Floats:
    """Of genes × samples with no gaps."""
    basis = span(matrix)
    return np.asarray(values - values @ basis @ basis.T)


def residual_basis(matrix: Floats, root: Floats | None = None) -> Floats:
    """Takes genes × samples to their residuals in orthonormal coordinates. `root` is √weight by sample."""
    weigh = np.ones((len(matrix), 1)) if root is None else root[:, None]
    return weigh * beyond(np.eye(len(matrix)), matrix * weigh)


def fill_gaps(values: Floats, design: TimeDesign) -> Floats:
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


def without_covariates(values: Floats, design: TimeDesign) -> Floats:
    """Subtract what the covariates explain between replicates; differences between time points are not used."""
    if not design.covariates.size:
        return values
    root = np.sqrt(np.where(design.late, LATE_WEIGHT, 1.0))[:, None]
    centred = design.covariates - design.covariates.mean(axis=0)
    centred = centred / np.maximum(np.abs(centred).max(axis=0), 1e-300)
    within = residuals((centred * root).T, design.courses * root).T
    # The ridge only silences a covariate that does not vary within any time point.
    solver = np.linalg.solve(within.T @ within + 1e-8 * np.eye(within.shape[1]), within.T)
    return np.asarray(values - fill_gaps(values, design) * root.T @ solver.T @ centred.T)
