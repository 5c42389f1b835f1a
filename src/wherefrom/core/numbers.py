"""Numbers as people write them: decimal commas, thousands separators, percent signs and marks for a gap."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!")
# A gap in any column.
MISSING = frozenset(("", "NA", "N/A", "n/a", "na", "<NA>", "NaN", "nan", "NaT", "NULL", "null", *_SPREADSHEET_ERRORS))
# A gap only among numbers: as a label, `-` is the untreated group and `ND` the normal diet.
_NO_NUMBER = re.compile(
    r"[-–—.?]+|n[./]?[ad]\.?|#[a-z/]+0?[!?]|nan|null|none|missing"
    r"|\[?(unknown|not (available|applicable|determined|measured|collected|evaluated|reported|done))\]?",
    re.IGNORECASE,
)
_NUMBER_LIKE = re.compile(r"[+\-−–]?\s?[.,]?\d[\d.,'’\s]*([eE][+\-−]?\d+)?\s*%?")
# The last keeps Python from reading 1_000 as a number.
_DECORATION = (*zip("−–\u00a0\u202f\u2009", "--   ", strict=True), ("%", ""), ("'", ""), ("’", ""), ("_", "?"))
_THOUSANDS_SPACE = re.compile(r"(?<=\d) (?=\d{3}(?!\d))|(?<=[+-]) ")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)? ?") for mark, other in (",.", ".,")}
_LOOKALIKES = str.maketrans("OolI", "0011")
_ENOUGH_TO_TELL = 8


class NumberError(InputError):
    """The cell at `position` cannot be read. The caller knows where that is, and says so."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def is_gap(cell: str) -> bool:
    """Whether a cell that stands among numbers says that there is none."""
    return cell in MISSING or bool(_NO_NUMBER.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, in any country's way."""
    return bool(_NUMBER_LIKE.fullmatch(cell))


def read_numbers(cells: Sequence[str]) -> Floats:
    """Cells that share one decimal mark, as floats with NaN for a gap. `12%` is 12."""
    # One operation on all the text is many times quicker than one on each cell.
    text = "\0".join(cell if cell[-1:].isdigit() or not is_gap(cell) else "nan" for cell in cells)
    for mark, plainly in _DECORATION:
        text = text.replace(mark, plainly)
    plain = (_THOUSANDS_SPACE.sub("", text) if " " in text else text).split("\0")[: len(cells)]
    decimal = _decimal_mark(plain)
    if decimal is None:
        ambiguous = next(index for index, cell in enumerate(plain) if "," in cell or "." in cell)
        raise NumberError(
            ambiguous, "could be a decimal or a number of thousands; save it without thousands separators"
        )
    grouping = "," if decimal == "." else "."
    if grouping in text:
        plain = [cell.replace(grouping, "") if _is_grouped(cell, grouping) else cell for cell in plain]
    numbers: list[float] = []
    for cell in plain if decimal == "." else (cell.replace(",", ".") for cell in plain):
        try:
            numbers.append(float(cell))
        except ValueError:
            raise NumberError(len(numbers), "is not a number") from None
    return np.array(numbers)


def column_numbers(labels: pd.Series) -> pd.Series:
    """A sheet's column as floats, with NaN for a gap, or an error that names the sample."""
    try:
        numbers = read_numbers(labels.tolist())
        if np.isinf(numbers).any():
            raise NumberError(int(np.isinf(numbers).argmax()), "is not a finite number")
    except NumberError as error:
        sample, cell = labels.index[error.position], labels.iloc[error.position]
        raise InputError(
            f"The column {labels.name} holds numbers, but sample {sample} has '{cell}', which {error}."
        ) from None
    return pd.Series(numbers, labels.index, name=labels.name)


def is_meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, or would be but for a letter typed for a digit, as in `1O`."""
    return is_number(cell.translate(_LOOKALIKES))


def holds_numbers(labels: Iterable[str]) -> bool:
    """Whether a sheet's column is meant as numbers, though some may be mistyped.

    A word that several samples share, among numbers that are shared too, makes groups: `vehicle`, `10`, `100`.
    """
    cells = [cell for cell in labels if cell.casefold() == "none" or not is_gap(cell)]
    words = pd.Series([cell for cell in cells if not is_number(cell)], dtype=object).value_counts()
    if 2 * words.sum() >= len(cells):
        return False
    slips = [uses == 1 or is_meant_as_number(word) for word, uses in words.items()]
    return all(slips) or 2 * len(set(cells)) > len(cells)


def _is_grouped(cell: str, mark: str) -> bool:
    return bool(_GROUPED[mark].fullmatch(cell))


def _decimal_mark(cells: list[str]) -> str | None:
    """The cells' decimal mark, or None where their marks could be either kind."""
    if not all(_is_grouped(cell, ".") for cell in cells if "." in cell):
        return "."
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if not all(_is_grouped(cell, ",") for cell in commas) or any(cell.count(".") > 1 for cell in points):
        return ","
    if any(cell.count(",") > 1 for cell in commas):
        return "."
    # Decimals would not all have three places, least of all a final zero, while other numbers have none.
    marked, whole = commas or points, max((float(cell) for cell in cells if cell.isdecimal()), default=0)
    thousands = whole > 0 and (len(marked) >= _ENOUGH_TO_TELL or (whole >= 100 and any(c[-1] == "0" for c in marked)))
    if commas:
        return "." if thousands or (whole >= 100 and not points) else None
    return None if thousands else "."
