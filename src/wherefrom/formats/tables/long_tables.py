"""Tables with millions of rows of numbers and repeated labels: the same text as `write_tsv`'s, on all threads."""

from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.digits import DIGITS
from wherefrom.core.threads import blocks, thread_imap
from wherefrom.core.tsv import cell_texts, write_tsv
from wherefrom.core.types import Floats, Integers

_ROWS_PER_BLOCK = 50_000
_LONGEST_NUMBER = 21
_SMALLEST, _LARGEST = 1e-4, 1e7  # floats between them are written without an exponent
_POWERS_OF_TEN = 10.0 ** np.arange(2 * DIGITS)


def write_long_table(table: pd.DataFrame, path: Path) -> None:
    if len(table) <= _ROWS_PER_BLOCK:  # too few to repay a kernel
        write_tsv(table, path)
        return
    write_tsv(table.head(0), path)
    with path.open("ab") as stream:
        for text in thread_imap(lambda rows: _text(table.iloc[rows]), blocks(len(table), _ROWS_PER_BLOCK)):
            stream.write(text.data)


def _text(table: pd.DataFrame) -> Integers:
    from wherefrom.formats.tables.long_table_kernels import LABEL, write_rows

    values, decimals = np.empty(table.shape[::-1], np.uint64), np.zeros(table.shape[::-1], np.int8)
    labels: list[bytes] = []
    widest_row = 0
    for position, (_, column) in enumerate(table.items()):
        cells, width = column.to_numpy(), _LONGEST_NUMBER
        if cells.dtype.kind in "iu" and cells.min() >= 0:
            values[position] = cells
        elif cells.dtype.kind == "f" and _SMALLEST <= float(cells.min()) <= float(cells.max()) <= _LARGEST:
            values[position], decimals[position] = _fixed_point(cells.astype(float))
        else:
            codes, texts = cell_texts(column)
            values[position], decimals[position] = len(labels) + np.where(codes < 0, len(texts) - 1, codes), LABEL
            labels += map(str.encode, texts)
            width = max(map(len, labels[-len(texts) :]))
        widest_row += width + 1
    bounds, text = np.cumsum([0, *map(len, labels)], dtype=np.uint64), np.empty(widest_row * len(table), np.uint8)
    return text[write_rows(values, decimals, np.frombuffer(b"".join(labels), np.uint8), bounds, text) :]


def _fixed_point(numbers: Floats) -> tuple[Floats, Integers]:
    """The significant digits as a whole number, and how many of them follow the point."""
    decimals = DIGITS - 1 - np.floor(np.log10(numbers)).astype(int)
    return np.rint(numbers * _POWERS_OF_TEN[decimals]), decimals
