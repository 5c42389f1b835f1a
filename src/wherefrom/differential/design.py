"""A design formula evaluated on a sample sheet."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import FormulaicError

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Floats
from wherefrom.differential.formula import CONTEXT, FUNCTIONS, SheetFormula
from wherefrom.differential.variables import as_variable, without_blanks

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

    def rows_at(self, samples: Sequence[Mapping[str, Any]]) -> Floats:
        """The design's rows for imagined samples. Variables that they lack take a typical value."""
        imagined = {}
        for name, column in self.variables.items():
            typical = self.levels(name)[0] if self.is_label(name) else column.mean()
            imagined[name] = pd.Series([sample.get(name, typical) for sample in samples], dtype=column.dtype)
        return np.asarray(_evaluate(self._spec, self.parsed, pd.DataFrame(imagined)), dtype=float)


def build_design(formula: str, sheet: Sheet, compared: Mapping[str, Collection[str]]) -> Design:
    """`compared` gives the columns whose levels a test names, and those levels."""
    parsed = SheetFormula(formula, list(sheet.labels.columns))
    if not parsed.used:
        raise OptionError(f'The design "{formula}" names no column of the sample sheet. Try "~ group".')
    as_labels = {*parsed.labels, *compared}
    if clash := as_labels.intersection(parsed.transformed):
        raise OptionError(f"The design takes {listing(clash)} as a number, so it has no levels. Test it with --term.")
    kinds = dict.fromkeys(as_labels, "label") | dict.fromkeys(parsed.transformed, "number")
    sheet = without_blanks(sheet, parsed.used)
    variables = pd.DataFrame(
        {name: as_variable(sheet, name, kinds.get(name), compared.get(name, ())) for name in parsed.used}
    )
    terms: dict[tuple[str, ...], list[int]] = {parsed.columns_in(term): [] for term in parsed.terms}
    _refuse_huge(variables, terms)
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


def _refuse_huge(variables: pd.DataFrame, terms: Collection[tuple[str, ...]]) -> None:
    levels = {name: len(column.cat.categories) for name, column in variables.items() if column.dtype == "category"}
    for term in terms:
        if math.prod(levels.get(name, 1) for name in term) > MAX_COEFFICIENTS:
            raise InputError(f"{':'.join(term)} has more than {MAX_COEFFICIENTS:,} levels, the most a term may have.")
