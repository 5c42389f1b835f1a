"""The gene symbols in a chip's table, as the vendor (NetAffx) and GEO write it."""

import pandas as pd

from wherefrom.core.samples import name_key
from wherefrom.formats.tables.table import MISSING, find_column

# The surest first: at GEO, GENE may hold Entrez numbers and GENE_NAME a description.
_SYMBOL_COLUMNS = (
    "symbol", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol", "geneassignment", "ilmngene", "gene", "genename",
    "externalgenename", "geneid",
)  # fmt: skip


def gene_symbols(table: pd.DataFrame) -> pd.Series | None:
    """Each row's symbols, '' for none. A number is never a symbol, and nor is a sentence."""
    columns = {name_key(name): cells for name, cells in with_assigned_symbols(table).items()}
    for key in filter(columns.__contains__, _SYMBOL_COLUMNS):
        cells = columns[key].mask(columns[key].isin([*MISSING, "---"]), "")
        is_number = cells.str.fullmatch(r"\d[\d.\s/;,|]*")
        is_wrong = is_number | cells.str.contains(r"\w \w")
        if 2 * is_wrong.sum() < (cells != "").sum():
            return cells.mask(is_number, "")
    return None


def with_assigned_symbols(table: pd.DataFrame) -> pd.DataFrame:
    """The table with only the symbols left in its gene_assignment, if it has one."""
    column = find_column(table, "gene_assignment")
    return table.assign(**{column: table[column].map(_assigned)}) if column else table


def _assigned(cell: str) -> str:
    """An ST chip lists `accession // symbol // title // band // Entrez id` for each transcript, between ///."""
    fields = (transcript.split("//") for transcript in cell.split("///"))
    symbols = (own[1].strip() for own in fields if len(own) > 1)
    return " /// ".join(dict.fromkeys(symbol for symbol in symbols if symbol not in ("", "---")))
