"""A design formula evaluated on a sample sheet, whose columns become numbers, or labels with a reference level."""

import itertools
import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import FormulaicError

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.numbers import column_numbers, is_number
from wherefrom.core.run import note
from wherefrom.core.samples import names_a_control, natural_order, one_spelling
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Floats
from wherefrom.differential.formula import CONTEXT, FUNCTIONS, SheetFormula

MAX_COEFFICIENTS = 2000


@dataclass(frozen=True)
class Design:
    """`variables` holds the sheet columns that the formula uses, as categories or floats, by sample."""

    parsed: SheetFormula
    variables: pd.DataFrame
    matrix: Floats
    terms: Mapping[tuple[str, ...], list[int]]  # the variables of each term, and its columns in `matrix`
    _spec: ModelSpec  # remembers the coding of levels and a spline's knots

    @property
    def formula(self) -> str:
        return self.parsed.text

    def is_label(self, name: str) -> bool:
        return isinstance(self.variables[name].dtype, pd.CategoricalDtype)

    def levels(self, name: str) -> list[str]:
        return list(self.variables[name].cat.categories)

    def rows_at(self, values: Mapping[str, Sequence[Any]]) -> Floats:
        """The rows for imagined samples, one for each combination of `values`. Other variables take a typical value."""
        settings = dict(values)
        for name in self.variables:
            settings.setdefault(name, self.levels(name)[:1] if self.is_label(name) else [self.variables[name].mean()])
        grid = pd.DataFrame(itertools.product(*settings.values()), columns=list(settings))
        return np.asarray(_evaluate(self._spec, self.parsed, grid.astype(dict(self.variables.dtypes))), dtype=float)


def build_design(formula: str, sheet: Sheet, compared: Mapping[str, Collection[str]]) -> Design:
    """`compared` gives the columns whose levels a test names, and those levels."""
    parsed = SheetFormula(formula, list(sheet.labels.columns))
    if not parsed.used:
        raise OptionError(f'The design "{formula}" names no column of the sample sheet. Try "~ group".')
    if clash := {*parsed.labels, *compared}.intersection(parsed.transformed):
        raise OptionError(f"The design takes {listing(clash)} as a number, so it has no levels. Test it with --term.")
    for name in parsed.used:
        if (blank := sheet.labels[name] == "").all():
            raise InputError(f"The sample sheet's column {name} is empty.")
        if blank.any():
            note(f"Left out {counted(blank.sum(), 'sample')} with no {name}: {listing(blank.index[blank])}.")
            sheet = sheet.select(list(blank.index[~blank]))
    variables = pd.DataFrame({name: _variable(sheet, name, parsed, compared) for name in parsed.used})
    terms: dict[tuple[str, ...], list[int]] = {parsed.columns_in(term): [] for term in parsed.terms}
    for names in terms:
        if math.prod(variables[list(names)].select_dtypes("category").nunique().tolist()) > MAX_COEFFICIENTS:
            raise InputError(f"{':'.join(names)} has more than {MAX_COEFFICIENTS:,} levels, the most a term may have.")
    evaluated = _evaluate(ModelSpec(parsed.terms, output="numpy", na_action="ignore"), parsed, variables)
    if (bad := ~np.isfinite(matrix := np.array(evaluated, dtype=float)).all(axis=1)).any():
        raise InputError(f'The design "{formula}" has no value for {listing(variables.index[bad])}, as with log(0).')
    for term, columns in evaluated.model_spec.term_indices.items():
        terms[parsed.columns_in(term)] += columns
    return Design(parsed, variables, matrix, terms, evaluated.model_spec)


def _evaluate(spec: ModelSpec, parsed: SheetFormula, variables: pd.DataFrame) -> Any:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return spec.get_model_matrix(variables.rename(columns=parsed.stand_in), context=CONTEXT)
    except (FormulaicError, ValueError, TypeError) as error:
        raise OptionError(
            f'A function in the design "{parsed.text}" cannot be evaluated. Those on offer include {FUNCTIONS}.'
        ) from error


def _variable(sheet: Sheet, name: str, parsed: SheetFormula, compared: Mapping[str, Collection[str]]) -> pd.Series:
    """Labels or numbers, as the formula or the test has them, or else as the column's values suggest."""
    labels = sheet.labels[name]
    if labels.nunique() == 1:
        raise InputError(f"Every sample has {name} {labels.iloc[0]}, so its effect cannot be estimated.")
    if name in parsed.transformed:
        return column_numbers(labels)
    if name in parsed.labels or name in compared:
        return _as_levels(labels, compared.get(name, ()))
    numbers = sheet.quantity(name)
    if numbers is not None and not _numbers_groups(numbers):
        note(
            f"Took {name} as a number, with a straight-line effect. If it labels groups, write C({name}) in the design."
        )
        return numbers
    if labels.nunique() > 2 and all(map(is_number, labels)):
        note(f"Took the numbers in {name} as labels. For a straight-line effect write I({name}) in the design.")
    return _as_levels(labels, ())


def _numbers_groups(numbers: pd.Series) -> bool:
    """Two values, or 1, 2, 3 and so on with each used more than once."""
    values, uses = np.unique(numbers, return_counts=True)
    return len(values) == 2 or bool(values[0] in (0, 1) and (np.diff(values) == 1).all() and uses.min() > 1)


def _as_levels(labels: pd.Series, named: Collection[str]) -> pd.Series:
    """Categories, a control first. Case and spacing do not make another level, except in genotypes such as Aa."""
    merged = one_spelling(labels)
    case_matters = merged.nunique() == 1 or len(set(map(str.casefold, named))) < len(set(named))
    if not case_matters and (changed := merged != labels).any():
        note(f"In {labels.name}, took '{labels[changed].iloc[0]}' to be '{merged[changed].iloc[0]}'.")
        labels = merged
    levels = sorted(natural_order(labels), key=lambda level: not names_a_control(level))
    return pd.Series(pd.Categorical.from_codes(list(map(levels.index, labels)), levels), labels.index, name=labels.name)
