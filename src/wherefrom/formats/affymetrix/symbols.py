"""The gene symbols in a chip's table, as the vendor (NetAffx) and GEO write it."""

import io
from itertools import takewhile

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.samples import name_key
from wherefrom.formats.files import PathLike, open_text
from wherefrom.formats.tables.table import (
    MISSING,
    TableSource,
    find_column,
    is_text_file,
    parse_table,
    read_table,
)

_LARGEST_PLATFORM_MB = 600
# The surest first: at GEO, GENE may hold Entrez numbers and GENE_NAME a description.
_SYMBOL_COLUMNS = (
    "symbol", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol", "geneassignment", "ilmngene", "gene", "genename",
    "externalgenename", "geneid", "orf",
)  # fmt: skip


def gene_symbols(table: pd.DataFrame) -> pd.Series | None:
    """Each row's symbols, '' for none. A number is never a symbol, and nor is a sentence."""
    columns = {name_key(name): cells for name, cells in table.items()}
    for key in filter(columns.__contains__, _SYMBOL_COLUMNS):
        cells = columns[key].mask(columns[key].isin([*MISSING, "---"]), "")
        is_number = cells.str.fullmatch(r"\d[\d.\s/;,|]*")
        is_wrong = is_number | cells.str.contains(r"\w \w")
        if 2 * is_wrong.sum() < (cells != "").sum():
            return cells.mask(is_number, "")
    return None


def read_chip_table(source: TableSource, name: str) -> pd.DataFrame:
    """Any table, or the platform's in a SOFT file of GEO. Of a gene_assignment only the symbols are kept."""
    table = _soft_table(source) if is_text_file(source) else None
    table = read_table(source, name=name) if table is None else table
    if column := find_column(table, "gene_assignment"):
        table[column] = table[column].map(_assigned)
    return table


def _soft_table(path: PathLike) -> pd.DataFrame | None:
    """Thousands of lines about the platform may come before it, and every sample's table after it."""
    with open_text(path) as stream:
        lines = enumerate(stream, 1)
        preamble = takewhile(lambda numbered: numbered[1].startswith(("^", "!", "#")), lines)
        start = next((number for number, line in preamble if line.startswith("!platform_table_begin")), 0)
        if not start:
            return None
        text = io.StringIO("\n" * start)
        text.seek(start)
        for _, line in takewhile(lambda numbered: not numbered[1].startswith("!platform_table_end"), lines):
            if text.write(line) and text.tell() > _LARGEST_PLATFORM_MB * 10**6:
                raise InputError(f"{path} is too large. A platform's table may hold {_LARGEST_PLATFORM_MB} MB.")
    return parse_table(text, str(path), lines_before=start)


def _assigned(cell: str) -> str:
    """An ST chip lists `accession // symbol // title // band // Entrez id` for each transcript, between ///."""
    fields = (transcript.split("//") for transcript in cell.split("///"))
    symbols = (own[1].strip() for own in fields if len(own) > 1)
    return " /// ".join(dict.fromkeys(symbol for symbol in symbols if symbol not in ("", "---")))
