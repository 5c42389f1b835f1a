"""The hypotheses of a plan as contrasts with two sides, which is what a change within a population needs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.sides import Sides
from wherefrom.differential.comparison import Plan
from wherefrom.differential.hypotheses import Hypothesis


def two_sided(plan: Plan) -> list[Sides]:
    """One for each contrast. A factor of several levels gives each level against the first."""
    return [
        _levels(plan, hypothesis, row) if plan.design.is_label(hypothesis.variables[0]) else _slope(plan, hypothesis)
        for hypothesis in map(_of_one_variable, plan.hypotheses[1:] or plan.hypotheses)
        for row in range(len(hypothesis.rows) if plan.design.is_label(hypothesis.variables[0]) else 1)
    ]


def _of_one_variable(hypothesis: Hypothesis) -> Hypothesis:
    if len(hypothesis.variables) > 1:
        first, second, *_ = hypothesis.variables
        raise OptionError(
            f"--composition compares groups or follows a number, and {hypothesis.name} is an interaction. "
            f"Test it at each level in turn, as in --term {second} --within {first} LEVEL."
        )
    return hypothesis


def _levels(plan: Plan, hypothesis: Hypothesis, row: int) -> Sides:
    variables, factor = plan.design.variables, hypothesis.variables[0]
    position, weights = pd.Series(np.nan, variables.index), hypothesis.cell_weights[row]
    for cell, weight in zip(hypothesis.cells, weights, strict=True):
        if weight:
            position[np.all([variables[name] == label for name, label in cell.items()], axis=0)] = float(weight > 0)
    name = hypothesis.name
    if len(hypothesis.rows) > 1:
        level, reference = (hypothesis.cells[cell][factor] for cell in (weights.argmax(), weights.argmin()))
        name = f"{factor} {level} vs {reference}{name.removeprefix(factor)}"
    return replace(_sides(plan, hypothesis, row, position, variables[factor].astype(str)), name=name)


def _slope(plan: Plan, hypothesis: Hypothesis) -> Sides:
    design, name = plan.design, hypothesis.variables[0]
    if np.linalg.matrix_rank(hypothesis.rows) > 1:
        raise OptionError(
            f"--composition compares groups or follows a line, and the design gives {name} a curve. "
            f"Use {name} or log({name}) alone, or --contrast between two of its values."
        )
    values, cells = design.variables[name], hypothesis.cells
    held = {other: label for other, label in cells[0].items() if all(cell[other] == label for cell in cells)}
    step = np.diff(design.rows_at([{name: value} for value in hypothesis.compared[:2]]), axis=0)[0]
    position = pd.Series(design.rows_at([{name: value} for value in values]) @ step / (step @ step), values.index)
    for other, label in held.items():
        position[design.variables[other] != label] = np.nan
    middle = values[position.notna()].median()
    labels = (values > middle).map({False: f"{name} ≤ {middle:.3g}", True: f"{name} > {middle:.3g}"})
    return _sides(plan, hypothesis, 0, position, labels)


def _sides(plan: Plan, hypothesis: Hypothesis, row: int, position: pd.Series, labels: pd.Series) -> Sides:
    """The covariates span the fits in which the contrast is zero."""
    kept, matrix = position.notna().to_numpy(), plan.design.matrix
    subjects = plan.subjects.codes[kept] if plan.subjects else None
    covariates = matrix[kept] @ np.linalg.svd(hypothesis.rows[[row]])[2][1:].T
    return Sides(hypothesis.name, hypothesis.name, position[kept], labels[kept], covariates, subjects)
