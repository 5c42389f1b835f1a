"""A design formula evaluated on a sample sheet."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.samples import resolve_names
from wherefrom.core.types import Floats
from wherefrom.differential.formula import Term, parse_terms
from wherefrom.differential.variables import as_variable, without_blanks

MAX_COEFFICIENTS = 2000
# Columns go by stand-in names inside a formula, so that any text can name one: `cell type`, `class`, `C`.
_STAND_IN = re.compile(r"column(\d+)_")
_AS_LABEL = re.compile(r"\b(?:C|factor|as\.factor)\(\s*(column\d+_)\s*\)")
_UNKNOWN_NAME = re.compile(r"`[^`]*`|(?<![\w.])(?!column\d+_|True\b|False\b)[^\W\d][\w.]*+(?!\s*[(=])")


@dataclass(frozen=True)
class _Factor:
    """One variable, or a function of some, that the terms multiply together."""

    names: Mapping[str, str]  # the stand-in of each of its variables
    levels: pd.Index | None = None
    function: Any = None  # formulaic's, which remembers a spline's knots

    def columns(self, values: Mapping[str, Any]) -> Floats:
        """A label has a column for each level but the first."""
        if self.function is not None:
            table = pd.DataFrame({stand_in: values[name] for name, stand_in in self.names.items()})
            return np.asarray(self.function.get_model_matrix(table), dtype=float)[:, 1:]
        (name,) = self.names
        column = np.asarray(values[name], dtype=float if self.levels is None else object)[:, None]
        return np.asarray(column if self.levels is None else column == self.levels.to_numpy()[1:], dtype=float)


@dataclass(frozen=True)
class Design:
    """`variables` holds the sheet columns that the formula uses, as categories or floats, by sample."""

    formula: str
    variables: pd.DataFrame
    matrix: Floats
    terms: Mapping[tuple[str, ...], list[int]]  # the variables of each term, and its columns in `matrix`
    transformed: Collection[str]  # variables that stand inside a function
    _factors: Mapping[str, _Factor]
    _products: Sequence[Term]

    def is_label(self, name: str) -> bool:
        return isinstance(self.variables[name].dtype, pd.CategoricalDtype)

    def levels(self, name: str) -> list[str]:
        return list(self.variables[name].cat.categories)

    def rows_at(self, samples: Sequence[Mapping[str, Any]]) -> Floats:
        """The design's rows for imagined samples. Variables that they lack take a typical value."""
        values = {}
        for name, column in self.variables.items():
            typical = self.levels(name)[0] if self.is_label(name) else column.mean()
            values[name] = [sample.get(name, typical) for sample in samples]
        return np.hstack(_blocks(self._products, self._factors, values, len(samples)))


def build_design(formula: str, sheet: pd.DataFrame, compared: Mapping[str, Collection[str]]) -> Design:
    """`sheet` is text. `compared` gives the columns whose levels a test names, and those levels."""
    columns = list(sheet.columns)
    text = _with_stand_ins(formula, columns)
    as_labels = {_column_of(name, columns) for name in _AS_LABEL.findall(text)} | set(compared)
    try:
        terms = parse_terms(_AS_LABEL.sub(r"\1", text))
    except SyntaxError as error:
        raise OptionError(
            f'The design "{formula}" cannot be read. Join sheet columns with +, * or :, as in "~ batch + group".'
        ) from error
    expressions = list(dict.fromkeys(factor for term in terms for factor in term))
    used = _columns_in(" ".join(expressions), columns)
    if not used:
        raise OptionError(f'The design "{formula}" names no column of the sample sheet. Try "~ group".')
    transformed = _columns_in(" ".join(text for text in expressions if not _STAND_IN.fullmatch(text)), columns)
    if clash := as_labels.intersection(transformed):
        raise OptionError(f"The design takes {listing(clash)} as a number, so it has no levels. Test it with --term.")
    variables = pd.DataFrame(
        {
            name: as_variable(
                labels, as_label=name in as_labels, as_number=name in transformed, named=compared.get(name, ())
            )
            for name, labels in without_blanks(sheet[used]).items()
        }
    )
    term_variables = {term: tuple(_columns_in(" ".join(term), columns)) for term in terms}
    _refuse_huge(variables, term_variables.values())
    factors = {text: _factor(text, variables, columns, formula) for text in expressions}
    products = _independent_products(terms, {text for text, factor in factors.items() if factor.levels is not None})
    blocks = _blocks(list(products), factors, variables, len(variables))
    if (bad := ~np.isfinite(matrix := np.hstack(blocks)).all(axis=1)).any():
        raise InputError(f'The design "{formula}" has no value for {listing(variables.index[bad])}, as with log(0).')
    owners = [term_variables[term] for term, block in zip(products.values(), blocks, strict=True) for _ in block.T]
    term_columns = {names: [i for i, owner in enumerate(owners) if owner == names] for names in term_variables.values()}
    return Design(formula, variables, matrix, term_columns, transformed, factors, list(products))


def _with_stand_ins(formula: str, columns: list[str]) -> str:
    if "|" in formula:
        raise OptionError('Random effects are not supported. Enter a block as a term: "~ patient + treatment".')
    response, _, text = formula.rpartition("~")
    if response.strip():
        raise OptionError(f'Start the design with ~, as in "~ {text.strip()}": the response is always expression.')
    longest_first = sorted(filter(None, columns), key=len, reverse=True)
    bare = "|".join(re.escape(name) for name in longest_first if not name.isdigit()) or "(?!)"
    mention = re.compile(rf"`([^`]*)`|(?<![\w.])({bare})(?![\w.]|\s*[(=])", re.IGNORECASE)

    def stand_in(name: str) -> str:
        return f"column{columns.index(resolve_names([name], columns, 'sample-sheet column')[0])}_"

    text = mention.sub(lambda found: stand_in(found[1] or found[2] or ""), text)
    return _UNKNOWN_NAME.sub(lambda found: stand_in(found[0]), text)


def _column_of(stand_in: str, columns: list[str]) -> str:
    return _columns_in(stand_in, columns)[0]


def _columns_in(text: str, columns: list[str]) -> list[str]:
    return [columns[int(number)] for number in dict.fromkeys(_STAND_IN.findall(text))]


def _factor(text: str, variables: pd.DataFrame, columns: list[str], formula: str) -> _Factor:
    names = {name: f"column{columns.index(name)}_" for name in _columns_in(text, columns)}
    if _STAND_IN.fullmatch(text):
        return _Factor(names, getattr(variables[_column_of(text, columns)].dtype, "categories", None))

    # Loading formulaic takes longer than a whole comparison, so only a function calls for it.
    from formulaic import model_matrix
    from formulaic.errors import FormulaicError

    table = variables[list(names)].rename(columns=names)
    text = re.sub(r"(?<![\w.])sqrt\(", "np.sqrt(", text.replace("^", "**"))  # as R spells them
    try:
        with np.errstate(all="ignore"):
            matrix = model_matrix(text, table, output="numpy", na_action="ignore", context={})
    except (FormulaicError, SyntaxError) as error:
        raise OptionError(
            f'A function in the design "{formula}" cannot be evaluated. Those on offer include log(x), log2(x), '
            "sqrt(x), I(x^2), poly(x, 2), bs(x, df=3) and cr(x, df=3)."
        ) from error
    return _Factor(names, function=matrix.model_spec)


def _independent_products(terms: list[Term], labels: Collection[str]) -> dict[Term, Term]:
    """Products of factors that span the terms, each with the first term to need it.

    A label leaves out its first level, so a term also needs its products with any of its labels left out.
    """
    products: dict[Term, Term] = {}
    for term in terms:
        own = [factor for factor in term if factor in labels]
        for count in range(len(own), -1, -1):
            for left_out in combinations(own, count):
                products.setdefault(tuple(sorted(set(term) - set(left_out))), term)
    return products


def _blocks(products: Sequence[Term], factors: Mapping[str, _Factor], values: Any, rows: int) -> list[Floats]:
    """The columns of each product."""
    blocks: list[Floats] = []
    with np.errstate(all="ignore"):
        columns = {text: factor.columns(values) for text, factor in factors.items()}
        for product in products:
            block = np.ones((rows, 1))
            for factor in product:
                block = (block[:, :, None] * columns[factor][:, None, :]).reshape(rows, -1)
            blocks.append(block)
    return blocks


def _refuse_huge(variables: pd.DataFrame, terms: Iterable[tuple[str, ...]]) -> None:
    levels = {name: len(column.cat.categories) for name, column in variables.items() if column.dtype == "category"}
    for term in terms:
        if math.prod(levels.get(name, 1) for name in term) > MAX_COEFFICIENTS:
            raise InputError(f"{':'.join(term)} has more than {MAX_COEFFICIENTS:,} levels, the most a term may have.")
