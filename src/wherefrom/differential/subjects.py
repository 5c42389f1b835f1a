"""How a comparison allows for subjects that gave several samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.samples import names_a_batch, one_spelling
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Floats, Integers
from wherefrom.differential.design import Design
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.stats.linear import LinearFit, estimable, fit_linear, fit_repeated, orthonormal_basis, with_blocks


@dataclass(frozen=True)
class Subjects:
    """A block is a fixed effect for each subject; otherwise theirs is a random effect.

    Where subjects are seen under several conditions, their repeats under one say nothing of how subjects differ in
    their response. So those are averaged first, and `units` numbers what is left.
    """

    column: str
    codes: Integers  # by sample
    units: Integers
    as_block: bool
    correlation: float | None = None  # within a subject, once a random effect is fitted

    def fit(self, values: Floats, design: Floats, contrasts: Floats, weights: Floats | None) -> LinearFit:
        codes = self.codes
        if self.averaged:
            codes = codes[np.unique(self.units, return_index=True)[1]]
            values, design = _unit_means(values.T, self.units).T, _unit_means(design, self.units)
            weights = None if weights is None else 1 / _unit_means(1 / weights.T, self.units).T
        if self.as_block:
            return fit_linear(values, design, contrasts, weights, subjects=codes)
        return fit_repeated(values, design, contrasts, codes, weights)

    @property
    def averaged(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    def summary(self) -> dict[str, Any]:
        model = "block" if self.as_block else "random"
        summary = {"column": self.column, "subjects": int(self.codes.max() + 1), "model": model}
        return summary | {"averaged": self.averaged, "correlation": self.correlation}

    def __str__(self) -> str:
        name, count = self.column, f"{counted(len(self.codes), 'sample')} from {self.codes.max() + 1:,} subjects"
        text = f"Samples of one {name} under the same conditions were averaged. " * self.averaged
        if self.as_block:
            return text + f"Comparisons were made within each {name}, as a block ({count})."
        estimate = "" if self.correlation is None else f"; typical correlation within one {self.correlation:.2f}"
        return text + f"Each {name} was given a random effect ({count}{estimate})."


def plan_subjects(design: Design, hypothesis: Hypothesis, sheet: Sheet) -> Subjects | None:
    """The formula's random effect, or else the sheet's subject: a block if every test lies within every subject."""
    column, tested = design.parsed.subject or sheet.roles.get("subject"), list(hypothesis.variables)
    if design.parsed.subject in design.variables:
        raise OptionError(f"The design has {column} both as a term and as a random effect. Keep one of them.")
    if column is None or column in tested or any(column in term and len(term) > 1 for term in design.terms):
        return None
    labels = sheet.labels[column][design.variables.index]
    # A sample whose subject is not given is taken to be its only one.
    codes = pd.factorize(one_spelling(labels).where(labels != "", "\0" + labels.index.astype(str)))[0]
    if codes.max() + 1 == len(codes):
        return None
    conditions = [name for name in design.variables if design.is_label(name) and not names_a_batch(name)]
    units = _numbered(design.variables[list(dict.fromkeys(tested + conditions))], codes)
    if units.max() == codes.max() or column != sheet.roles.get("subject"):  # a batch's samples are true replicates
        units = np.arange(len(codes))
    matrix, blocked = _unit_means(design.matrix, units), _unit_means(with_blocks(design.matrix, codes), units)
    within = estimable(blocked, hypothesis.rows).all()
    rank, blocked_rank = (orthonormal_basis(columns)[1].shape[1] for columns in (matrix, blocked))
    if not estimable(matrix, hypothesis.rows).all() or rank == len(matrix) or (rank == blocked_rank and not within):
        raise InputError(
            f"Each compared group rests on a single {column}, whose samples are repeats and not replicates, so "
            f"{hypothesis.name} cannot be told from a difference between one {column} and another. To ask only "
            "about these very subjects, give --subject none and no random effect."
        )
    cells = pd.Series(_numbered(design.variables[tested], codes)).groupby(codes).nunique()
    paired = within and blocked_rank < len(matrix) and cells.min() > 1
    return Subjects(column, codes, units, column in design.variables or bool(paired and not design.parsed.subject))


def _numbered(variables: pd.DataFrame, codes: Integers) -> Integers:
    """A number for each combination of a subject and the variables' values."""
    return np.asarray(variables.groupby([codes, *variables.columns], observed=True, sort=False).ngroup())


def _unit_means(by_sample: Floats, units: Integers) -> Floats:
    return np.asarray(pd.DataFrame(by_sample, copy=False).groupby(units).mean())
