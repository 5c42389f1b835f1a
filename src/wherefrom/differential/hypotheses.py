"""Questions about a design, turned into contrasts of its coefficients.

Each contrast is a difference between the fitted values of imagined samples, so it does not depend on how the formula
codes its factors or on which level comes first.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from wherefrom.core.errors import OptionError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.core.types import Floats
from wherefrom.differential.design import Design

CURVE_POINTS = 25


@dataclass(frozen=True)
class Hypothesis:
    """That all `rows` (contrasts x coefficients) are zero."""

    name: str
    rows: Floats
    variables: tuple[str, ...]  # those whose effect is tested
    cells: Sequence[Mapping[str, str]]  # the combinations of labels that the contrasts rest on
    from_one_reference: bool = False  # the rows are all differences from one level, so their differences count too
    cell_weights: Floats = field(default_factory=lambda: np.empty((0, 0)))  # contrasts x cells; none in a joint test
    compared: Sequence[Any] = ()  # the values of the first variable


def contrast(design: Design, factor: str, level: str, reference: str, within: Mapping[str, str]) -> Hypothesis:
    level, reference = (_level(design, factor, label) for label in (level, reference))
    if level == reference:
        raise OptionError(f"The contrast compares {factor} {level} with itself. Give two different levels.")
    return _hypothesis(design, f"{level} vs {reference}", {factor: [level, reference]}, np.array([[1, -1]]), within)


def combination(design: Design, factor: str, arithmetic: str, within: Mapping[str, str]) -> Hypothesis:
    """A weighted difference of levels, such as `B - (A + C)/2`."""
    _require_variable(design, factor)
    levels = design.levels(factor)
    try:
        parsed = LinearConstraints.from_spec(arithmetic, variable_names=levels)
    except (FormulaicError, KeyError, RuntimeError, ValueError, SyntaxError, ZeroDivisionError) as error:
        raise OptionError(
            f'"{arithmetic}" is not a sum of the levels of {factor} ({listing(levels, 12)}). Write it like '
            '"B - (A + C)/2", with `backticks` round a level that is a number or has spaces or signs.'
        ) from error
    weights = np.asarray(parsed.constraint_matrix, dtype=float)
    if len(weights) != 1 or parsed.constraint_values.any() or not weights.any() or not abs(weights.sum()) < 1e-9:
        raise OptionError(f'The weights in "{arithmetic}" must add up to zero, as in "B - (A + C)/2".')
    used = np.flatnonzero(weights[0])
    return _hypothesis(design, arithmetic, {factor: [levels[i] for i in used]}, weights[:, used], within)


def term(design: Design, variables: Sequence[str], within: Mapping[str, str]) -> Hypothesis:
    """That a variable has no effect, or that several do not interact."""
    for name in variables:
        _require_variable(design, name)
    if not any(set(variables) <= set(other) for other in design.terms):
        raise OptionError(f'The design "{design.formula}" has no interaction. Put {"*".join(variables)} in it.')
    values = {name: _tested_values(design, name) for name in variables}
    steps = [np.column_stack([-np.ones(len(v) - 1), np.eye(len(v) - 1)]) for v in values.values()]
    name = " × ".join(_effect_name(design, name, tested) for name, tested in values.items())
    return _hypothesis(design, name, values, reduce(np.kron, steps), within, from_one_reference=len(variables) == 1)


def joint(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    return Hypothesis(
        "any of " + listing(hypothesis.name for hypothesis in hypotheses),
        np.vstack([hypothesis.rows for hypothesis in hypotheses]),
        tuple(dict.fromkeys(name for hypothesis in hypotheses for name in hypothesis.variables)),
        [cell for hypothesis in hypotheses for cell in hypothesis.cells],
    )


def file_label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "_", name).strip("_.")[:60]


def _require_variable(design: Design, name: str) -> None:
    if name not in design.variables:
        raise OptionError(f'{name} is not in the design "{design.formula}". Add it there.')


def _level(design: Design, factor: str, label: str) -> str:
    _require_variable(design, factor)
    return resolve_names([label], design.levels(factor), f"level of {factor}")[0]


def _tested_values(design: Design, name: str) -> list[Any]:
    """The first is the reference: a factor's levels, one unit of a line, or points along a curve."""
    if design.is_label(name):
        return design.levels(name)
    column = design.variables[name]
    if _is_straight(design, name):
        return [column.mean(), column.mean() + 1]
    points = np.unique(np.quantile(column.unique(), np.linspace(0, 1, CURVE_POINTS), method="nearest"))
    rows = design.rows_at([{name: point} for point in points])
    # A step or a symmetric curve is back at its first height at some points, where there is nothing to test.
    moved = np.abs(rows - rows[0]).max(axis=1) > 1e-9 * np.abs(rows).max()
    return [points[0], *points[moved][::-1]]


def _is_straight(design: Design, name: str) -> bool:
    if name not in design.parsed.transformed:
        return True
    column = design.variables[name]
    rows = design.rows_at([{name: value} for value in np.linspace(column.min(), column.max(), CURVE_POINTS)])
    return bool(np.abs(np.diff(rows, 2, axis=0)).max() <= 1e-9 * np.abs(rows).max())


def _effect_name(design: Design, name: str, values: list[Any]) -> str:
    if design.is_label(name):
        return f"{name} {values[1]} vs {values[0]}" if len(values) == 2 else name
    if _is_straight(design, name):
        return f"{name} (per unit)"
    return f"{name} from {values[0]:g} to {values[1]:g}"


def _hypothesis(
    design: Design,
    name: str,
    values: Mapping[str, Sequence[Any]],
    weights: Floats,
    within: Mapping[str, str],
    from_one_reference: bool = False,
) -> Hypothesis:
    """Apply `weights` to the combinations of `values`, averaging over the factors that interact with them."""
    partners = dict.fromkeys(
        other for names in design.terms if set(values) <= set(names) for other in names if other not in values
    )
    if idle := [other for other in within if other not in partners]:
        raise OptionError(
            f'In the design "{design.formula}" the effect of {":".join(values)} does not depend on {idle[0]}, so '
            f"--within would change nothing. Put {idle[0]}*{'*'.join(values)} in the design."
        )
    fixed = {other: [_level(design, other, label)] for other, label in within.items()}
    averaged = {other: design.levels(other) for other in partners if other not in within and design.is_label(other)}
    for other in partners:
        if other not in within:
            how = f"averaged over the levels of {other} (--within picks one)" if other in averaged else ""
            note(f"The effect of {':'.join(values)} is {how or f'that at the mean {other}'}.")
    settings = {**values, **fixed, **averaged}
    grid = [dict(zip(settings, cell, strict=True)) for cell in itertools.product(*settings.values())]
    means = design.rows_at(grid).reshape(weights.shape[1], -1, design.matrix.shape[1]).mean(axis=1)
    cells = [{column: label for column, label in cell.items() if isinstance(label, str)} for cell in grid]
    name += "".join(f" in {other} {label}" for other, (label,) in fixed.items())
    by_cell, compared = np.repeat(weights, len(cells) // weights.shape[1], axis=1), next(iter(values.values()))
    return Hypothesis(name, weights @ means, tuple(values), cells, from_one_reference, by_cell, compared)
