"""What the user asks of a sample sheet, by the options given or left out: a design, and contrasts of its coefficients.

Each contrast is a difference between the fitted values of imagined samples, so it does not depend on how the formula
codes its factors or on which level comes first.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, names_a_batch, resolve_names
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Flags, Floats
from wherefrom.differential.design import Design, build_design

CURVE_POINTS = 25
_GROUP_COLUMNS = ("group", "condition", "treatment")
_ONE_GROUP = "all samples"  # in a test of a number alone


@dataclass(frozen=True)
class Hypothesis:
    """That all `rows` (contrasts x coefficients) are zero."""

    name: str
    rows: Floats
    variables: tuple[str, ...]  # those whose effect is tested
    groups: Mapping[str, Flags]  # the samples of each combination of labels that the contrasts rest on
    weights: Sequence[Mapping[Any, float]] = ()  # if it is about one variable alone: each row's, by that one's value


def pose(
    sheet: Sheet, formula: str | None, contrast: Any, combine: Any, term: Any, within: Any
) -> tuple[Design, list[Hypothesis]]:
    """From the options of `compare`. The main hypothesis comes first: with several, their joint test."""

    def column(name: str) -> str:
        return resolve_names([name.strip("` ")], sheet.labels.columns, "sample-sheet column")[0]

    def tuples(given: Any, length: int, form: str) -> list[list[str]]:
        """One tuple, several, or a mapping. Each starts with a column."""
        given = list(given.items()) if isinstance(given, Mapping) else given or ()
        listed = [given] if given and isinstance(given[0], str) else list(given)
        if any(isinstance(one, str) or len(one) != length for one in listed):
            raise OptionError(form)
        return [[column(name), *map(str, rest)] for name, *rest in listed]

    pairs = tuples(contrast, 3, 'A contrast is a column, a level and its reference: ("group", "B", "A").')
    sums = tuples(combine, 2, 'A combination is a column and a sum of levels: ("group", "B - (A + C)/2").')
    held = dict(tuples(within, 2, '`within` gives the level of each other factor, such as {"genotype": "KO"}.'))
    terms = [[one] if one in sheet.labels else list(map(column, one.split(":"))) for one in as_list(term) if one]
    named: dict[str, list[str]] = {name: [] for name in [*held, *(name for name, _ in sums)]}
    for name, *levels in pairs:
        named.setdefault(name, []).extend(levels)
    mentioned = list(dict.fromkeys(itertools.chain(named, *terms)))
    if not formula:
        names = mentioned + ([_group_column(sheet, mentioned)] if mentioned == list(held) else [])
        joiner = " * " if held or any(len(one) > 1 for one in terms) else " + "
        formula = "~ " + joiner.join(name if name.isidentifier() else f"`{name}`" for name in names)
        note(f'Used the design "{formula}".')
    design = build_design(formula, sheet, named)
    if absent := [name for name in mentioned if name not in design.variables]:
        raise OptionError(f'{absent[0]} is not in the design "{formula}". Add it there.')

    asked = [_contrast(design, name, levels, held) for name, *levels in pairs]
    asked += [_combination(design, name, arithmetic, held) for name, arithmetic in sums]
    asked += [_term(design, names, held) for names in terms]
    asked = asked or [_term(design, _last_term(design, held), held)]
    asked = list({hypothesis.name: hypothesis for hypothesis in asked}.values())
    return design, [_joint(asked), *asked] if len(asked) > 1 else asked


def file_label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "_", name).strip("_.")[:60]


def _group_column(sheet: Sheet, held: list[str]) -> str:
    free = sheet.labels.drop(columns=held)
    free = free.drop(columns=[sheet.roles.get("subject")] * (free.shape[1] > 1), errors="ignore")
    usual = [name for name in free if name_key(name) in _GROUP_COLUMNS]
    grouping = [name for name in free if 1 < free[name].nunique() < len(free) and not names_a_batch(name)]
    for candidates in (usual, grouping, list(free)):
        if len(candidates) == 1:
            return str(candidates[0])
    if free.columns.empty:
        raise InputError("The sample sheet holds only sample names. Add a column that gives each sample's group.")
    raise OptionError(
        f"Say what to compare, with --contrast COLUMN LEVEL REFERENCE. The sample sheet has {listing(free, 8)}."
    )


def _last_term(design: Design, within: Mapping[str, str]) -> list[str]:
    """As in limma and DESeq2, the last term is the one of interest; a batch or a donor never is."""
    terms = list(filter(None, ([name for name in names if name not in within] for names in design.terms)))
    if not terms:
        raise OptionError(f'The design "{design.formula}" has nothing to test within {listing(within)}.')
    tested = max(reversed(terms), key=lambda names: not any(map(names_a_batch, names)))
    note(f"Tested {':'.join(tested)}. To test something else give --contrast or --term.")
    return tested


def _contrast(design: Design, factor: str, labels: Sequence[str], within: Mapping[str, str]) -> Hypothesis:
    level, reference = (_level(design, factor, label) for label in labels)
    if level == reference:
        raise OptionError(f"The contrast compares {factor} {level} with itself. Give two different levels.")
    return _hypothesis(design, f"{level} vs {reference}", {factor: [level, reference]}, np.array([[1, -1]]), within)


def _combination(design: Design, factor: str, arithmetic: str, within: Mapping[str, str]) -> Hypothesis:
    """A weighted difference of levels, such as `B - (A + C)/2`."""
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


def _term(design: Design, variables: Sequence[str], within: Mapping[str, str]) -> Hypothesis:
    """That a variable has no effect, or that several do not interact."""
    if not any(set(variables) <= set(other) for other in design.terms):
        raise OptionError(f'The design "{design.formula}" has no interaction. Put {"*".join(variables)} in it.')
    names, values = zip(*(_effect(design, name) for name in variables), strict=True)
    weights = reduce(np.kron, [np.eye(len(own))[1:] - np.eye(len(own))[0] for own in values])
    return _hypothesis(design, " × ".join(names), dict(zip(variables, values, strict=True)), weights, within)


def _joint(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    groups = {name: flags for one in hypotheses for name, flags in one.groups.items() if name != _ONE_GROUP}
    return Hypothesis(
        "any of " + listing(hypothesis.name for hypothesis in hypotheses),
        np.vstack([hypothesis.rows for hypothesis in hypotheses]),
        tuple(dict.fromkeys(name for hypothesis in hypotheses for name in hypothesis.variables)),
        groups or hypotheses[0].groups,
    )


def _level(design: Design, factor: str, label: str) -> str:
    return resolve_names([label], design.levels(factor), f"level of {factor}")[0]


def _effect(design: Design, name: str) -> tuple[str, list[Any]]:
    """Its name, and the values to set against the first: a factor's levels, one unit of a line, or a curve's points."""
    if design.is_label(name):
        levels = design.levels(name)
        return f"{name} {levels[1]} vs {levels[0]}" if len(levels) == 2 else name, levels
    column = design.variables[name]
    rows = design.rows_at({name: np.linspace(column.min(), column.max(), CURVE_POINTS).tolist()})
    if np.abs(np.diff(rows, 2, axis=0)).max() <= 1e-9 * np.abs(rows).max():
        return f"{name} (per unit)", [column.mean(), column.mean() + 1]
    points = np.unique(np.quantile(column.unique(), np.linspace(0, 1, CURVE_POINTS), method="nearest"))
    rows = design.rows_at({name: points.tolist()})
    # A step or a symmetric curve is back at its first height at some points, where there is nothing to test.
    moved = points[np.abs(rows - rows[0]).max(axis=1) > 1e-9 * np.abs(rows).max()][::-1]
    if not len(moved):
        raise InputError(f'The design "{design.formula}" gives every sample the same {name}.')
    return f"{name} from {points[0]:g} to {moved[0]:g}", [points[0], *moved]


def _hypothesis(
    design: Design, name: str, values: Mapping[str, Sequence[Any]], weights: Floats, within: Mapping[str, str]
) -> Hypothesis:
    """Apply `weights` to the combinations of `values`, averaging over the factors that interact with them."""
    effect, settings = ":".join(values), dict(values)
    partners = [other for names in design.terms if set(values) <= set(names) for other in names if other not in values]
    for other, label in within.items():
        if other not in partners:
            raise OptionError(
                f'In the design "{design.formula}" the effect of {effect} does not depend on {other}, so '
                f"--within would change nothing. Put {other}*{'*'.join(values)} in the design."
            )
        settings[other] = [_level(design, other, label)]
        name += f" in {other} {settings[other][0]}"
    for other in partners:
        if not design.is_label(other):
            note(f"The effect of {effect} is that at the mean {other}.")
        elif other not in settings:
            settings[other] = design.levels(other)
            note(f"The effect of {effect} is averaged over the levels of {other} (--within picks one).")
    means = design.rows_at(settings).reshape(weights.shape[1], -1, design.matrix.shape[1]).mean(axis=1)
    labels, groups = design.variables[list(filter(design.is_label, settings))], {}
    cells = labels.to_numpy(object)
    for cell in itertools.product(*(settings[factor] for factor in labels)):
        groups[" and ".join(map("{} {}".format, labels, cell)) or _ONE_GROUP] = (cells == cell).all(axis=1)
    by_value = [dict(zip(values[effect], row, strict=True)) for row in weights] if len(values) == 1 else ()
    return Hypothesis(name, weights @ means, tuple(values), groups, by_value)
