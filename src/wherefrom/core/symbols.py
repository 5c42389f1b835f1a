"""Which of a table's columns holds gene symbols."""

import re

import pandas as pd

_SYMBOLS = re.compile(r"(gene|hgnc|mgi)?symbols?|(external)?genename")


def symbol_column(table: pd.DataFrame) -> str | None:
    return next((name for name in table.columns if _SYMBOLS.fullmatch(re.sub(r"[\W_]", "", str(name).lower()))), None)
