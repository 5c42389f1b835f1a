"""A whole comparison of one expression table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.differential.calls import Thresholds, brightest_median, with_calls
from wherefrom.differential.design import Design
from wherefrom.differential.diagnosis import members
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.differential.moderated import ModeratedTests, moderated_tests
from wherefrom.differential.preparation import Prepared

ONE_SIDED_SHIFT = 0.3  # log2
MANY_GENES, FEWEST_FOR_TREND = 1000, 100


@dataclass(frozen=True)
class Comparison:
    """`tables` holds each hypothesis's results by its name, the main one first."""

    tables: dict[str, pd.DataFrame]
    prepared: Prepared
    design: Design
    hypotheses: Sequence[Hypothesis]
    tests: ModeratedTests
    thresholds: Thresholds
    trend: bool
    robust: bool


def trend_helps(prepared: Prepared) -> bool:
    """Weights already follow intensity, and a curve through few genes follows their noise and shrinks the p-values."""
    if prepared.weights is None and len(prepared.values) < FEWEST_FOR_TREND:
        note(f"With under {FEWEST_FOR_TREND} genes, variability was not fitted to intensity (--trend does that).")
        return False
    return prepared.weights is None


def compare_genes(
    prepared: Prepared,
    design: Design,
    hypotheses: Sequence[Hypothesis],
    thresholds: Thresholds,
    *,
    trend: bool,
    robust: bool,
) -> Comparison:
    values = prepared.values.to_numpy()
    tests = moderated_tests(values, design.matrix, hypotheses, weights=prepared.weights, trend=trend, robust=robust)
    tables = {}
    for hypothesis, columns in zip(hypotheses, tests.columns, strict=True):
        levels = {"mean": tests.mean, "intensity": brightest_median(values, members(design, hypothesis).values())}
        tables[hypothesis.name] = tested = with_calls(
            columns | levels, prepared.values.index.rename("gene"), thresholds
        )
        if tested.empty:
            raise InputError(f"No gene has values in all the groups of {hypothesis.name}.")
        if untested := len(values) - len(tested):
            note(f"Left out {counted(untested, 'gene')} with too many missing values to test {hypothesis.name}.")
    return Comparison(tables, prepared, design, hypotheses, tests, thresholds, trend, robust)


def shift_cautions(comparison: Comparison) -> list[str]:
    """A difference in brightness between groups does not show among replicates, but moves every gene."""
    shifts = {
        name: table["log2_fold"].median()
        for name, table in comparison.tables.items()
        if "log2_fold" in table and len(table) >= MANY_GENES
    }
    return [
        f"In {name} the typical gene moves {2 ** abs(shift):.2f}-fold {'up' if shift > 0 else 'down'}. Unless most "
        "genes really change, the samples are not normalised and most calls are false: try --normalize quantile."
        for name, shift in shifts.items()
        if np.abs(shift) > ONE_SIDED_SHIFT
    ]
