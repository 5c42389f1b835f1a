"""Finding the header and the ids in a table of genes, which may have no header or a list in each column."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.numbers import is_gap, is_number
from wherefrom.core.run import note, note_left_out
from wherefrom.core.samples import name_key
from wherefrom.formats.tables.columns import find_column, looks_numeric
from wherefrom.formats.tables.table import MISSING, TableSource, read_headerless, read_table, source_of, with_source

LIST_COLUMNS = ("list", "population", "cluster", "module")
_LEADING_LIST_COLUMNS = ("group", "celltype", "contrast", "comparison")  # after the ids, these may describe a gene
INFINITE = re.compile(r"([+\-−]?)(?:inf|infinity|∞)", re.IGNORECASE)
_ID_HEADER = re.compile(
    r"(ensembl|ens|entrez|ncbi|hgnc|mgi|external|official|feature|human|mouse)?(genes?|probes?|probesets?|transcripts?)?"
    r"(stable)?(ids?|symbols?|names?|identifiers?|list)?(version)?|idref|rownames|v1"
)
_DIGITS = re.compile(r"\d+")
_FRACTION = re.compile(r"-[\d.,]+|\d+[.,]\d*[1-9]\d*")
_TOTALS = {"Total", "TOTAL", "Grand Total"}
_SAMPLED = 200


def names_ids(heading: object) -> bool:
    """Whether a word is a heading of ids. IDS is a gene."""
    return heading != "IDS" and bool((key := name_key(heading)) and _ID_HEADER.fullmatch(key))


def holds_ids(heading: object, cells: pd.Series) -> bool:
    """Whether a column is named like ids and could be. `geneList` may hold scores."""
    top = cells.iloc[:_SAMPLED].tolist()
    return names_ids(heading) and 2 * sum(map(bool, map(_FRACTION.fullmatch, top))) <= len(top)


def holds_scores(cells: pd.Series) -> bool:
    """Whether a column has numbers, of which some may be infinite."""
    top = [cell for cell in cells.iloc[:2000].tolist() if not (is_gap(cell) or INFINITE.fullmatch(cell))]
    return looks_numeric(pd.Series(top, dtype=object) if top else cells) and not cells.isin(MISSING).all()


def kind_of_ids(cells: list[str]) -> str | None:
    """`ENSG0` if nearly all cells are alike but for their digits, else the case of symbols. None for other text."""
    if not cells or sum(" " in cell for cell in cells) > len(cells) / 10:
        return None
    form, count = Counter(_DIGITS.sub("0", cell) for cell in cells).most_common(1)[0]
    if "0" in form and count >= 0.8 * len(cells):
        return form
    return "capitals" if 2 * sum(map(str.isupper, cells)) > len(cells) else "mixed case"


def read_id_table(source: TableSource) -> pd.DataFrame:
    """A table whose first column is its gene ids. It may have no header, or be one line of ids."""
    table = read_table(source, name="the gene list")
    name = source_of(table)
    is_headed = isinstance(source, pd.DataFrame) or any(map(names_ids, table.columns))
    table = _stacked(table if is_headed else _with_header(table, source))
    first = _id_position(table)
    if groups := [name for name in table.columns[:first] if name_key(name) in _LEADING_LIST_COLUMNS]:
        table = table if find_column(table, *LIST_COLUMNS) else table.rename(columns={groups[0]: "list"})
    if first:
        table = table.iloc[:, [first, *(at for at, cell in enumerate(table.columns) if cell and at != first)]]
    ids = table.iloc[:, 0]
    no_id = ids.isin(MISSING | _TOTALS)
    keep = ~(no_id | ids.str.startswith(("#", "```"))).to_numpy(dtype=bool)
    note_left_out(no_id.sum(), "row", f"of {name} with no gene id")
    if table.shape[1] == 1 and (headings := _heading_rows(ids.tolist())):
        keep[:headings] = False
        note(f"Took {listing(ids.iloc[:headings], 3)} to be the heading of {name}.")
    if not keep.any():
        raise InputError(f"{name} holds no gene ids.")
    return with_source(table[keep], name)


def _stacked(table: pd.DataFrame) -> pd.DataFrame:
    """Tables side by side, as in `Up gene`, `Up logFC`, `Down gene`, `Down logFC`, are a list each."""
    labels, _, endings = zip(*(name.rpartition(" ") for name in table.columns), strict=True)
    starts = [at for at, ending in enumerate(endings) if ending == endings[0]]
    width = len(endings) // len(starts)
    if not (1 < width < len(endings) and names_ids(endings[0]) and endings == endings[:width] * len(starts)):
        return table
    if not holds_scores(table.iloc[:, width - 1]) or holds_ids(endings[-1], table.iloc[:, width - 1]):
        return table
    blocks = [table.iloc[:, at : at + width].set_axis(endings[:width], axis=1) for at in starts]
    return pd.concat(own.assign(list=labels[at] or f"column {at + 1}") for at, own in zip(starts, blocks, strict=True))


def _with_header(table: pd.DataFrame, source: TableSource) -> pd.DataFrame:
    """A file whose first row names no column of ids. That row is genes too, unless something marks it as a header."""
    name, first_row = source_of(table), table.columns.tolist()
    if table.empty and not any(map(_is_score, first_row[1:])):
        return pd.DataFrame({"gene": first_row}, dtype=object)
    if table.empty or table.shape[1] == 1:
        return read_headerless(source)
    # A word like `gene` that recurs in its column is a value, and Ids is a gene.
    headed = [cells for _, cells in table.items() if names_ids(cells.iloc[0]) and cells.iloc[0] != "Ids"]
    if len(table) > 2 and any((cells == cells.iloc[0]).sum() == 1 for cells in headed):
        note(f"Took the row under {listing(filter(None, first_row), 3)} to be the header of {name}.")
        return table.iloc[1:].set_axis(table.iloc[0].tolist(), axis=1)
    lists = table.iloc[:, 1:] if not first_row[0] and _numbers_rows(table.iloc[:, 0]) else table
    if has_a_list_in_each_column(lists):
        if "" in lists.columns:
            raise InputError(f"{name} seems to have a list in each column, but its first row does not name all.")
        melted = lists.melt(var_name="list", value_name="gene")[["gene", "list"]]
        return melted[melted["gene"] != ""]
    if not first_row[0] or any(_is_heading(word, cells) for word, cells in table.items()):
        note(f"Took the gene ids of {name} from its column '{first_row[_id_position(table)]}'.")
        return table
    note(f"{name} has no header, so its first row, {first_row[0]}, is taken as a gene.")
    return read_headerless(source)


def _is_heading(word: str, cells: pd.Series) -> bool:
    """A word above numbers or accessions is a heading, and so is a column name that we know."""
    if is_gap(word) or _is_score(word):
        return False
    top = [cell for cell in cells.iloc[:_SAMPLED] if cell not in MISSING]
    above_accessions = len(top) > 2 and all(re.search(r"\d{4}", cell) for cell in top) and not _DIGITS.search(word)
    above_scores = holds_scores(cells) and word.upper() not in ("X", "Y", "MT")  # which are chromosomes
    return above_scores or above_accessions or name_key(word) in (*LIST_COLUMNS, "called", "direction")


def _is_score(cell: str) -> bool:
    return is_number(cell) or bool(INFINITE.fullmatch(cell))


def has_a_list_in_each_column(table: pd.DataFrame) -> bool:
    """Lists side by side hold one kind of id, with no gaps and few repeats, and differ from each other."""
    filled = ~table.isin(MISSING).to_numpy()
    if table.shape[1] < 2 or (filled[1:] & ~filled[:-1]).any() or table.columns.has_duplicates:
        return False
    columns = [cells[~cells.isin(MISSING)].tolist() for _, cells in table.items()]
    if not all(len(set(cells)) > 0.9 * len(cells) for cells in columns):
        return False
    if any(map(holds_scores, (cells for _, cells in table.items()))):
        return not filled.all() and all(cell.isdigit() for cells in columns for cell in cells)  # Entrez ids
    kinds = {kind_of_ids(cells[:_SAMPLED]) for cells in columns}
    if not filled.all():  # a list of a few genes may seem to be of its own kind
        return len({kind_of_ids(cells[:_SAMPLED]) for cells in columns if len(cells) >= 10} | {None}) <= 2
    return len(kinds) == 1 and None not in kinds and bool((table.iloc[:, 0] == table.iloc[:, 1]).mean() < 0.5)


def _numbers_rows(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float)
    return bool(len(numbers) and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _id_position(table: pd.DataFrame) -> int:
    """The first column named like ids, or else simply the first; but not one of row numbers or of the lists' names."""
    headings, columns = list(map(name_key, table.columns)), [cells for _, cells in table.items()]
    first, has_corner = columns[0], headings[0] in ("", "x")  # X is R's name for an empty corner

    def is_usable(at: int) -> bool:
        return headings[at] not in LIST_COLUMNS and not (at < len(columns) - 1 and _numbers_rows(columns[at]))

    named = next((at for at, cells in enumerate(columns) if holds_ids(headings[at], cells) and is_usable(at)), None)
    if named is not None:
        # R's row names are the ids, unless they are row numbers or a copy that it made unique, as in Seurat's markers.
        return 0 if has_corner and not looks_numeric(first) and (first == columns[named]).mean() <= 0.1 else named
    text = next((at for at, cells in enumerate(columns) if is_usable(at) and not holds_scores(cells)), 0)
    # Leading numbers are Entrez ids, unless they are fractions, or row numbers with gaps and ids beside them.
    top = columns[text].iloc[:_SAMPLED].tolist()
    are_row_numbers = has_corner and 2 * len(set(top)) > len(top) and kind_of_ids(top)
    return 0 if is_usable(0) and holds_ids("id", first) and not are_row_numbers else text


def _heading_rows(cells: list[str]) -> int:
    """In one column, a title and a header look like any other row, except that no gene is called so."""
    for row, cell in enumerate(cells):
        if not (cell == "x" or names_ids(cell) or re.search(r"\w [A-Za-z]", cell)):
            return row
    return 0 if len(cells) > 2 else len(cells)
