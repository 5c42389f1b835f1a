"""A whole comparison of one expression table: moderated tests of each hypothesis, gene by gene, and their calls."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.contrasts import Thresholds
from wherefrom.core.errors import InputError, counted
from wherefrom.core.expression import Expression
from wherefrom.core.run import left_out, note
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Flags, Floats
from wherefrom.differential.design import Design
from wherefrom.differential.diagnosis import check_design, check_samples, check_shift
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.differential.preparation import Normalization, Prepared, prepare
from wherefrom.differential.subjects import Subjects, plan_subjects
from wherefrom.stats.linear import RANK_TOLERANCE, fit_linear, gene_blocks, with_blocks
from wherefrom.stats.moderation import Columns, ModeratedFit, moderate

FEWEST_FOR_TREND = 100


@dataclass(frozen=True)
class Comparison:
    design: Design
    hypotheses: Sequence[Hypothesis]  # the main one first
    subjects: Subjects | None
    prepared: Prepared
    thresholds: Thresholds
    tables: dict[str, pd.DataFrame]  # by hypothesis
    variances: Columns  # each gene's `mean`, and its `residual` and `prior` variance
    model: dict[str, Any]  # how it was fitted, for the summary

    def summary(self) -> dict[str, Any]:
        (name, main), *others = self.tables.items()
        summary = {"test": name, "design": self.design.formula, "samples": len(self.design.matrix)}
        contrasts = {"contrasts": {name: _tally(table) for name, table in others}} if others else {}
        return summary | self.model | _tally(main) | contrasts


def compare_genes(
    expression: Expression,
    sheet: Sheet,
    design: Design,
    hypotheses: Sequence[Hypothesis],
    thresholds: Thresholds,
    normalize: Normalization,
    min_count: float,
    trend: bool | None,
    robust: bool,
) -> Comparison:
    for hypothesis in reversed(hypotheses):  # a single contrast's fault is easier to explain than the joint test's
        check_design(design, hypothesis)
    subjects = plan_subjects(design, hypotheses[0], sheet)
    if not expression.values.columns.equals(design.variables.index):
        expression = replace(expression, values=expression.values[design.variables.index])
    others = sheet.labels.drop(columns=subjects.column if subjects else [])
    check_samples(design, hypotheses[0], others, expression.values)
    matrix = with_blocks(design.matrix, subjects.codes) if subjects and subjects.as_block else design.matrix
    prepared = prepare(expression, matrix, normalize=normalize, min_count=min_count)
    values, genes = prepared.values.to_numpy(), prepared.values.index.rename("gene")
    if trend is None:
        # Weights already follow intensity, and a curve through few genes follows their noise and shrinks the p-values.
        trend = prepared.weights is None and len(genes) >= FEWEST_FOR_TREND
        if prepared.weights is None and not trend:
            note(f"With under {FEWEST_FOR_TREND} genes, variability was not fitted to intensity (--trend does that).")

    bases, mean = [_independent_rows(hypothesis.rows) for hypothesis in hypotheses], values.mean(axis=1)
    mean[np.isnan(mean)] = np.nanmean(values[np.isnan(mean)], axis=1)
    fit = (subjects.fit if subjects else fit_linear)(values, design.matrix, np.vstack(bases), prepared.weights)
    tests = moderate(fit, trend=mean if trend else None, robust=robust)
    # With a random effect, the variances shown are those of the stratum that the main test leans on most.
    residuals, prior = (fit.variance, fit.df), tests.moderation
    if fit.between and tests.between and np.median(fit.between.covariance[:, 0, 0] - fit.covariance[:, 0, 0] / 2) > 0:
        residuals, prior = (fit.between.variance, fit.between.df), tests.between
    variances = {"mean": mean, "residual": residuals[0], "prior": prior.prior_variance}
    model = {"trend": trend, "robust": robust, "residual_df": residuals[1].max(), "prior_df": prior.prior_df.max()}
    if subjects:
        subjects = replace(subjects, correlation=fit.between.correlation if fit.between else None)
        model["subject"], asked = subjects.summary(), design.parsed.subject or subjects.column in design.variables
        note(str(subjects) + ("" if asked else " --subject none takes samples as independent."))

    tables, start = {}, 0
    for hypothesis, basis in zip(hypotheses, bases, strict=True):
        columns, start = _test(tests, hypothesis, basis, start), start + len(basis)
        columns |= {"mean": mean, "intensity": _brightest_median(values, hypothesis.groups.values())}
        tables[hypothesis.name] = tested = _with_calls(columns, genes, thresholds)
        if tested.empty:
            raise InputError(f"No gene has values in all the groups of {hypothesis.name}.")
        if untested := len(values) - len(tested):
            note(f"Left out {counted(untested, 'gene')} with too many missing values to test {hypothesis.name}.")
            left_out(genes.difference(tested.index), f"too many missing values to test {hypothesis.name}")
        check_shift(hypothesis.name, tested)
    return Comparison(design, hypotheses, subjects, prepared, thresholds, tables, variances, model)


def fold_column(table: Container[str]) -> str:
    """An F test has no one fold change, so its largest stands in."""
    return "log2_fold" if "log2_fold" in table else "largest_log2_fold"


def _independent_rows(rows: Floats) -> Floats:
    """The first row where that spans them all, else an orthonormal basis."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    rank = np.sum(singular > RANK_TOLERANCE * singular[0])
    return rows[:1] if rank == 1 else directions[:rank]


def _test(tests: ModeratedFit, hypothesis: Hypothesis, basis: Floats, start: int) -> Columns:
    """One degree of freedom gets a fold change and t, and more get an F. The fit has the `basis` from `start` on."""
    if len(basis) == 1:
        return tests.t_test(start)
    own = slice(start, start + len(basis))
    folds = tests.fit.estimates[:, own] @ basis @ hypothesis.rows.T
    # The values of one variable are all set against the first, so their differences count too.
    largest = folds.max(axis=1, initial=0) - folds.min(axis=1, initial=0) if hypothesis.weights else abs(folds).max(1)
    return {"largest_log2_fold": largest} | tests.f_test(own)


def _brightest_median(values: Floats, groups: Iterable[Flags]) -> Floats:
    """The median of each group's replicates, in the group where it is highest: a gene may be off in the others."""
    brightest = np.full(len(values), np.nan)
    for samples in filter(len, map(np.flatnonzero, groups)):
        for rows in gene_blocks(values):
            ordered = np.sort(np.ascontiguousarray(values[rows][:, samples]))  # gaps sort last
            genes, present = np.arange(len(ordered)), len(samples) - np.isnan(ordered).sum(axis=1)
            median = (ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2
            brightest[rows] = np.fmax(brightest[rows], median)
    return brightest


def _with_calls(tests: Columns, genes: pd.Index, thresholds: Thresholds) -> pd.DataFrame:
    """The genes that could be tested, most significant first. `tests` has an `intensity` column in log2."""
    called = (tests["q"] <= thresholds.fdr) & (np.abs(tests[fold_column(tests)]) >= np.log2(thresholds.min_fold))
    if thresholds.min_intensity:
        called &= tests["intensity"] >= np.log2(thresholds.min_intensity)
    order = np.argsort(p := tests["p"])
    if (np.diff(p[order]) == 0).any():
        order = np.lexsort([-np.abs(tests["t" if "t" in tests else "f"]), p])
    order = order[: np.count_nonzero(~np.isnan(p))]
    table = pd.DataFrame({name: column[order] for name, column in tests.items()}, genes[order], copy=False)
    table.insert(table.columns.get_loc("q") + 1, "called", called[order])
    return table


def _tally(table: pd.DataFrame) -> dict[str, int]:
    tally = {"tested": len(table), "called": int(table["called"].sum())}
    if "log2_fold" in table:
        folds = table["log2_fold"][table["called"]]
        tally |= {"up": int(np.sum(folds > 0)), "down": int(np.sum(folds < 0))}
    return tally
