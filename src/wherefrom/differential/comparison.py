"""A whole comparison of one expression table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.expression import Expression
from wherefrom.core.run import left_out, note
from wherefrom.core.sheet import Sheet
from wherefrom.differential.calls import Thresholds, brightest_median, with_calls
from wherefrom.differential.design import Design
from wherefrom.differential.diagnosis import check_design, copy_cautions, ignored_batches, members
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.differential.moderated import ModeratedTests, moderated_tests
from wherefrom.differential.preparation import Normalization, Prepared, prepare
from wherefrom.differential.questions import Question, pose
from wherefrom.differential.subjects import Subjects, plan_subjects

ONE_SIDED_SHIFT = 0.3  # log2
MANY_GENES, FEWEST_FOR_TREND = 1000, 100


@dataclass(frozen=True)
class ModelOptions:
    normalize: Normalization = "auto"
    min_count: float = 10
    trend: bool | None = None
    robust: bool = True


@dataclass(frozen=True)
class Plan:
    """What is to be tested, once the samples are known to support it. The main hypothesis comes first."""

    design: Design
    hypotheses: Sequence[Hypothesis]
    subjects: Subjects | None
    cautions: Sequence[str]


@dataclass(frozen=True)
class Comparison:
    """`tables` holds each hypothesis's results by its name, the main one first."""

    tables: dict[str, pd.DataFrame]
    prepared: Prepared
    design: Design
    hypotheses: Sequence[Hypothesis]
    subjects: Subjects | None
    tests: ModeratedTests
    thresholds: Thresholds
    trend: bool
    robust: bool
    cautions: Sequence[str]

    def summary(self) -> dict[str, Any]:
        (name, main), *others = self.tables.items()
        summary = {
            "test": name,
            "design": self.design.formula,
            "samples": len(self.design.matrix),
            "trend": self.trend,
            "robust": self.robust,
            "residual_df": self.tests.residual_df.max(),
            "prior_df": self.tests.moderation.prior_df.max(),
            **_tally(main),
        }
        if subjects := self.subjects:
            summary["subject"] = {
                "column": subjects.column,
                "subjects": int(subjects.codes.max() + 1),
                "model": "block" if subjects.as_block else "random",
                "averaged": subjects.averaged,
                "correlation": self.tests.correlation,
            }
        return summary | ({"contrasts": {name: _tally(table) for name, table in others}} if others else {})


def plan_comparison(sheet: Sheet, question: Question) -> Plan:
    design, hypotheses = pose(sheet, question)
    cautions = [text for hypothesis in hypotheses[::-1] for text in check_design(design, hypothesis)]
    subjects = plan_subjects(design, hypotheses, sheet)
    others = sheet.labels.drop(columns=[subjects.column] if subjects else [])
    return Plan(design, hypotheses, subjects, cautions + ignored_batches(design, hypotheses[0], others))


def compare_genes(expression: Expression, plan: Plan, options: ModelOptions, thresholds: Thresholds) -> Comparison:
    design, hypotheses, subjects = plan.design, plan.hypotheses, plan.subjects
    if not expression.values.columns.equals(design.variables.index):
        expression = replace(expression, values=expression.values[design.variables.index])
    matrix = subjects.widened(design.matrix) if subjects else design.matrix
    prepared = prepare(expression, matrix, normalize=options.normalize, min_count=options.min_count)
    trend, robust = _trend_helps(prepared) if options.trend is None else options.trend, options.robust
    tests = moderated_tests(prepared, design.matrix, hypotheses, subjects, trend=trend, robust=robust)
    if subjects:
        asked = design.parsed.subject or subjects.column in design.variables
        note(subjects.describe(tests.correlation) + ("" if asked else " --subject none takes samples as independent."))
    values, genes, tables = prepared.values.to_numpy(), prepared.values.index.rename("gene"), {}
    for hypothesis, columns in zip(hypotheses, tests.columns, strict=True):
        levels = {"mean": tests.mean, "intensity": brightest_median(values, members(design, hypothesis).values())}
        tables[hypothesis.name] = tested = with_calls(columns | levels, genes, thresholds)
        if tested.empty:
            raise InputError(f"No gene has values in all the groups of {hypothesis.name}.")
        if untested := len(values) - len(tested):
            note(f"Left out {counted(untested, 'gene')} with too many missing values to test {hypothesis.name}.")
            left_out(genes.difference(tested.index), f"too many missing values to test {hypothesis.name}")
    cautions = [*plan.cautions, *copy_cautions(expression.values), *_shift_cautions(tables)]
    return Comparison(tables, prepared, design, hypotheses, subjects, tests, thresholds, trend, robust, cautions)


def _trend_helps(prepared: Prepared) -> bool:
    """Weights already follow intensity, and a curve through few genes follows their noise and shrinks the p-values."""
    if prepared.weights is None and len(prepared.values) < FEWEST_FOR_TREND:
        note(f"With under {FEWEST_FOR_TREND} genes, variability was not fitted to intensity (--trend does that).")
        return False
    return prepared.weights is None


def _tally(table: pd.DataFrame) -> dict[str, int]:
    tally = {"tested": len(table), "called": int(table["called"].sum())}
    if "log2_fold" in table:
        folds = table["log2_fold"][table["called"]]
        tally |= {"up": int(np.sum(folds > 0)), "down": int(np.sum(folds < 0))}
    return tally


def _shift_cautions(tables: dict[str, pd.DataFrame]) -> list[str]:
    """A difference in brightness between groups does not show among replicates, but moves every gene."""
    shifts = {
        name: table["log2_fold"].median()
        for name, table in tables.items()
        if "log2_fold" in table and len(table) >= MANY_GENES
    }
    return [
        f"In {name} the typical gene moves {2 ** abs(shift):.2f}-fold {'up' if shift > 0 else 'down'}. Unless most "
        "genes really change, the samples are not normalised and most calls are false: try --normalize quantile."
        for name, shift in shifts.items()
        if np.abs(shift) > ONE_SIDED_SHIFT
    ]
