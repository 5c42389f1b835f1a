"""The hypotheses of a comparison as contrasts with two sides, which is what a change within a population needs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wherefrom.core.contrasts import Sides
from wherefrom.core.errors import OptionError
from wherefrom.differential.comparison import Comparison
from wherefrom.differential.design import Design
from wherefrom.differential.hypotheses import Hypothesis


def two_sided(comparison: Comparison) -> Iterator[Sides]:
    """One for each contrast. A factor of several levels gives each level against the first."""
    design, subjects = comparison.design, comparison.subjects
    for hypothesis in comparison.hypotheses[1:] or comparison.hypotheses:
        test, (variable, *others) = hypothesis.name, hypothesis.variables
        if others:
            raise OptionError(
                f"--composition compares groups or follows a number, and {test} is an interaction. "
                f"Test it at each level in turn, as in --term {others[0]} --within {variable} LEVEL."
            )
        column = design.variables[variable].where(np.any(list(hypothesis.groups.values()), axis=0))
        placed = _levels(hypothesis, column) if design.is_label(variable) else [_slope(design, hypothesis, column)]
        for row, (name, position, labels) in zip(hypothesis.rows, placed, strict=False):
            kept = position.notna().to_numpy()
            covariates = design.matrix[kept] @ np.linalg.svd(row[None])[2][1:].T  # span the fits where it is zero
            codes = subjects.codes[kept] if subjects else None
            yield Sides(name, test, comparison.tables[test], position[kept], labels[kept], covariates, codes)


def _levels(hypothesis: Hypothesis, column: pd.Series) -> Iterator[tuple[str, pd.Series, pd.Series]]:
    for weights in hypothesis.weights:
        sides, name = {level: float(weight > 0) for level, weight in weights.items() if weight}, hypothesis.name
        if len(hypothesis.rows) > 1:
            reference, level = sides
            name = name.replace(str(column.name), f"{column.name} {level} vs {reference}", 1)
        yield name, column.astype(object).map(sides), column.astype(str)


def _slope(design: Design, hypothesis: Hypothesis, column: pd.Series) -> tuple[str, pd.Series, pd.Series]:
    name, middle = str(column.name), column.median()
    if np.linalg.matrix_rank(hypothesis.rows) > 1:
        raise OptionError(
            f"--composition compares groups or follows a line, and the design gives {name} a curve. "
            f"Use {name} or log({name}) alone, or --contrast between two of its values."
        )
    rows = design.rows_at({name: [*list(hypothesis.weights[0])[:2], *design.variables[name]]})
    step = rows[1] - rows[0]
    position = pd.Series(rows[2:] @ step / (step @ step), column.index).where(column.notna())
    labels = (column > middle).map({False: f"{name} ≤ {middle:.3g}", True: f"{name} > {middle:.3g}"})
    return hypothesis.name, position, labels
