"""A sample sheet's text columns as the variables of a model: numbers, or labels with a reference level."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import names_a_batch, natural_order, one_spelling

_BLANK = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A")
_REFERENCE = re.compile(
    r"controls?|ctrl|ctl|wt|wild.?type|untreated|unstimulated|uninfected|vehicle|dmso|pbs|saline|placebo|sham|mock"
    r"|none|scrambled?|normal|healthy|baseline|before|pre"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")


def without_blanks(sheet: pd.DataFrame) -> pd.DataFrame:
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


def as_variable(labels: pd.Series, *, as_label: bool, as_number: bool, named: Collection[str]) -> pd.Series:
    name = labels.name
    if labels.nunique() == 1:
        raise InputError(f"Every sample has {name} {labels.iloc[0]}, so its effect cannot be estimated.")
    if as_label:
        return _as_levels(labels, named)
    if (commas := [label for label in labels if "," in label]) and all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"In the column {name}, '{commas[0]}' could be a decimal or a number of thousands. "
            "Save it with decimal points and no thousands separators."
        )
    numbers = as_numbers(labels)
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
