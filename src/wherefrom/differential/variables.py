"""A sample sheet's text columns as the variables of a model: numbers, or labels with a reference level."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import is_number
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, one_spelling
from wherefrom.core.sheet import Sheet

_REFERENCE = re.compile(
    r"controls?|ctrl|ctl|wt|wild.?type|untreated|unstimulated|uninfected|vehicle|dmso|pbs|saline|placebo|sham|mock"
    r"|none|scrambled?|normal|healthy|baseline|before|pre"
)


def without_blanks(sheet: Sheet, columns: Collection[str]) -> Sheet:
    for name in columns:
        blank = sheet.labels[name] == ""
        if blank.all():
            raise InputError(f"The sample sheet's column {name} is empty.")
        if blank.any():
            note(f"Left out {counted(blank.sum(), 'sample')} with no {name}: {listing(blank.index[blank])}.")
            sheet = sheet.select(list(blank.index[~blank]))
    return sheet


def as_variable(sheet: Sheet, name: str, kind: str | None, named: Collection[str]) -> pd.Series:
    """`kind` is "label" or "number" where the question decides it. `named` are the levels that it mentions."""
    labels = sheet.labels[name]
    if labels.nunique() == 1:
        raise InputError(f"Every sample has {name} {labels.iloc[0]}, so its effect cannot be estimated.")
    if kind is not None:
        return sheet.as_numbers(name) if kind == "number" else _as_levels(labels, named)
    numbers = sheet.quantity(name)
    if numbers is not None and not _numbers_groups(numbers):
        note(
            f"Took {name} as a number, with a straight-line effect. If it labels groups, write C({name}) in the design."
        )
        return numbers
    if labels.nunique() > 2 and all(map(is_number, labels)):
        note(f"Took the numbers in {name} as labels. For a straight-line effect write I({name}) in the design.")
    return _as_levels(labels, named)


def _numbers_groups(numbers: pd.Series) -> bool:
    """Two values, or 1, 2, 3 and so on with each used more than once."""
    values, uses = np.unique(numbers, return_counts=True)
    return len(values) == 2 or bool(values[0] in (0, 1) and (np.diff(values) == 1).all() and uses.min() > 1)


def _names_a_control(level: str) -> bool:
    return bool(_REFERENCE.fullmatch(unicodedata.normalize("NFKC", level).casefold().rstrip(".")))


def _as_levels(labels: pd.Series, named: Collection[str]) -> pd.Series:
    """Categories, a control first. Case and spacing do not make another level, except in genotypes such as Aa."""
    merged = one_spelling(labels)
    case_matters = merged.nunique() == 1 or len(set(map(str.casefold, named))) < len(set(named))
    if not case_matters and (changed := merged != labels).any():
        note(f"In {labels.name}, took '{labels[changed].iloc[0]}' to be '{merged[changed].iloc[0]}'.")
        labels = merged
    levels = sorted(natural_order(labels), key=lambda level: not _names_a_control(level))
    return pd.Series(pd.Categorical.from_codes(list(map(levels.index, labels)), levels), labels.index, name=labels.name)
