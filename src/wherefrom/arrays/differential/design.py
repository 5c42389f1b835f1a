"""A design formula evaluated on a sample sheet."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import names_a_batch, natural_order, one_spelling, resolve_names
from wherefrom.core.types import Floats

MAX_COEFFICIENTS = 2000
_BLANK = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A")
_REFERENCE = re.compile(
    r"controls?|ctrl|ctl|wt|wild.?type|untreated|unstimulated|uninfected|vehicle|dmso|pbs|saline|placebo|sham|mock"
    r"|none|scrambled?|normal|healthy|baseline|before|pre"
)
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
# Columns go by stand-in names inside formulaic, so that any text can name one: `cell type`, `class`, `C`.
_STAND_IN = re.compile(r"column(\d+)_")
_AS_LABEL = re.compile(r"\b(?:C|factor|as\.factor)\(\s*(column\d+_)\s*\)")
_UNKNOWN_NAME = re.compile(r"`[^`]*`|(?<![\w.])(?!column\d+_|True\b|False\b)[^\W\d][\w.]*+(?!\s*[(=])")


@dataclass(frozen=True)
class Design:
    """`variables` holds the sheet columns that the formula uses, as categories or floats, by sample."""

    formula: str
    variables: pd.DataFrame
    matrix: Floats
    terms: Mapping[tuple[str, ...], list[int]]  # the variables of each term, and its columns in `matrix`
    transformed: Collection[str]  # variables that stand inside a function
    _spec: Any
    _stand_ins: Mapping[str, str]

    def is_label(self, name: str) -> bool:
        return isinstance(self.variables[name].dtype, pd.CategoricalDtype)

    def levels(self, name: str) -> list[str]:
        return list(self.variables[name].cat.categories)

    def rows_at(self, settings: pd.DataFrame) -> Floats:
        """The design's rows for imagined samples. Variables that `settings` lacks take a typical value."""
        typical = {
            name: self.levels(name)[0] if self.is_label(name) else column.mean()
            for name, column in self.variables.items()
            if name not in settings
        }
        imagined = settings.join(pd.DataFrame(typical, settings.index))
        imagined = imagined.astype(self.variables.dtypes.to_dict()).rename(columns=self._stand_ins)
        return np.asarray(self._spec.get_model_matrix(imagined), dtype=float)


def build_design(formula: str, sheet: pd.DataFrame, compared: Mapping[str, Collection[str]]) -> Design:
    """`sheet` is text. `compared` gives the columns whose levels a test names, and those levels."""
    columns = list(sheet.columns)
    text = _with_stand_ins(formula, columns)
    as_labels = {_column_of(name, columns) for name in _AS_LABEL.findall(text)} | set(compared)
    parsed = _parse(_AS_LABEL.sub(r"\1", text), formula)
    factors = [factor.expr for term in parsed for factor in term.factors]
    used = _columns_in(" ".join(factors), columns)
    if not used:
        raise OptionError(f'The design "{formula}" names no column of the sample sheet. Try "~ group".')
    transformed = _columns_in(" ".join(factor for factor in factors if not _STAND_IN.fullmatch(factor)), columns)
    if clash := as_labels.intersection(transformed):
        raise OptionError(f"The design takes {listing(clash)} as a number, so it has no levels. Test it with --term.")
    sheet = _without_blanks(sheet[used])
    variables = pd.DataFrame(
        {name: _variable(sheet[name], name in as_labels, name in transformed, compared.get(name, ())) for name in used}
    )
    term_variables = [tuple(_columns_in(str(term), columns)) for term in parsed]
    _refuse_huge(variables, term_variables)
    stand_ins = {name: f"column{columns.index(name)}_" for name in used}
    matrix = _evaluate(parsed, variables.rename(columns=stand_ins), formula)
    terms: dict[tuple[str, ...], list[int]] = {}
    for term, names in zip(parsed, term_variables, strict=True):
        terms.setdefault(names, []).extend(matrix.model_spec.term_indices[term])
    return Design(formula, variables, np.asarray(matrix, dtype=float), terms, transformed, matrix.model_spec, stand_ins)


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


def _parse(text: str, formula: str) -> Any:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        return Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise OptionError(
            f'The design "{formula}" cannot be read. Join sheet columns with +, * or :, as in "~ batch + group".'
        ) from error


def _evaluate(parsed: Any, variables: pd.DataFrame, formula: str) -> Any:
    from formulaic.errors import FormulaicError

    try:
        with np.errstate(all="ignore"):
            matrix = parsed.get_model_matrix(variables, output="numpy", na_action="ignore", context={})
    except FormulaicError as error:
        raise OptionError(
            f'A function in the design "{formula}" cannot be evaluated. Those on offer include log(x), log2(x), '
            "I(x**2), poly(x, 2), bs(x, df=3) and cr(x, df=3)."
        ) from error
    if (bad := ~np.isfinite(matrix).all(axis=1)).any():
        raise InputError(f'The design "{formula}" has no value for {listing(variables.index[bad])}, as with log(0).')
    return matrix


def _refuse_huge(variables: pd.DataFrame, terms: list[tuple[str, ...]]) -> None:
    levels = variables.select_dtypes("category").nunique()
    for term in terms:
        if math.prod(int(levels.get(name, 1)) for name in term) > MAX_COEFFICIENTS:
            raise InputError(f"{':'.join(term)} has more than {MAX_COEFFICIENTS:,} levels, the most a term may have.")


def _without_blanks(sheet: pd.DataFrame) -> pd.DataFrame:
    for name in sheet.columns:
        blank = sheet[name].isin(_BLANK)
        if blank.all():
            raise InputError(f"The sample sheet's column {name} is empty.")
        if blank.any():
            note(f"Left out {counted(blank.sum(), 'sample')} with no {name}: {listing(sheet.index[blank])}.")
            sheet = sheet[~blank]
    return sheet


def as_numbers(labels: pd.Series) -> pd.Series:
    """NaN where a label is not a number."""
    numbers = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _variable(labels: pd.Series, as_label: bool, as_number: bool, named: Collection[str]) -> pd.Series:
    name, numbers = labels.name, as_numbers(labels)
    if labels.nunique() == 1:
        raise InputError(f"Every sample has {name} {labels.iloc[0]}, so its effect cannot be estimated.")
    if as_label:
        return _as_levels(labels, named)
    if len(commas := labels[labels.str.contains(",")]) and commas.str.fullmatch(_THOUSANDS).all():
        raise InputError(
            f"In the column {name}, '{commas.iloc[0]}' could be a decimal or a number of thousands. "
            "Save it with decimal points and no thousands separators."
        )
    if numbers.hasnans:
        # One typing slip in a column of ages must not turn it into dozens of groups.
        if as_number or (numbers.notna().mean() > 0.8 and labels.nunique() > len(labels) / 2):
            sample = numbers.index[numbers.isna()][0]
            raise InputError(f"The column {name} holds numbers, but sample {sample} has '{labels[sample]}'.")
        return _as_levels(labels, named)
    if as_number:
        return numbers
    if names_a_batch(name) or _numbers_groups(numbers):
        if numbers.nunique() > 2:
            note(f"Took the numbers in {name} as labels. For a straight-line effect write I({name}) in the design.")
        return _as_levels(labels, named)
    note(f"Took {name} as a number, with a straight-line effect. If it labels groups, write C({name}) in the design.")
    return numbers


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
    levels = sorted(natural_order(labels), key=lambda level: not _REFERENCE.fullmatch(level.casefold()))
    return labels.astype(pd.CategoricalDtype(levels))
