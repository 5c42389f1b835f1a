"""Sets from tables: the values in a column of a gene table, or a row for each gene and term."""

import re
from collections import Counter

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.gene_sets import Catalogue, GeneSets, term_table
from wherefrom.core.samples import name_key, natural_order, one_spelling
from wherefrom.formats.files import PathLike, open_text, plain_name
from wherefrom.formats.genes.id_tables import has_a_list_in_each_column, names_ids
from wherefrom.formats.tables.table import MISSING, TableSource, is_text_file, read_headerless, read_table, source_of

# Headings of the column that names a row's set, the surest first, and of one that describes it.
_TERM = ("gsname", "term", "termid", "goid", "gotermaccession", "geneset", "setname", "set", "pathwayid", "pathway",
         "source", "go", "goterm", "ont", "category", "signature", "celltype", "module", "cluster", "list")  # fmt: skip
_TERM_NAME = ("termname", "gotermname", "pathwayname", "description", "name")
_ACCESSIONS = re.compile(r"[A-Za-z]+:\w+( +[A-Za-z]+:\w+)+")


def column_sets(table: pd.DataFrame, id_column: str, column: str) -> GeneSets:
    """A set for each value of a column, named like `biotype=lncRNA`. A cell may hold several."""
    rows = table[~table[id_column].isin(MISSING)]
    if rows.empty:
        raise InputError(f"{source_of(table)} has no gene ids in its column {id_column}.")
    gene_rows, genes = pd.factorize(rows[id_column])
    values = one_spelling(_one_a_row(pd.Series(rows[column].to_numpy(), gene_rows, dtype=object)))
    labels = natural_order(values.unique())
    terms = term_table([f"{column}={label}" for label in labels], [f"{column} {label}" for label in labels], column)
    catalogue = Catalogue(source_of(table), list(genes))
    return GeneSets.from_pairs(
        catalogue, terms, pd.Index(labels).get_indexer(values), values.index.to_numpy(), "column"
    )


def _one_a_row(cells: pd.Series) -> pd.Series:
    """The values that cells hold between ; or | or ///, or between commas or spaces where those only separate."""
    distinct = cells.unique().tolist()
    pieces = {cell: re.split(r"\s*(?:[;|]|///)\s*", cell) for cell in distinct if re.search(r"[;|, ]|///", cell)}
    values = {value for cell in distinct for value in pieces.get(cell, [cell])}
    parts = {value: value.split() for value in values if _ACCESSIONS.fullmatch(value)}
    listed = {value: re.split(r"\s*,\s*", value) for value in values if "," in value}
    # The parts of a list are single words, or turn up again. Those of a name like "transcription, DNA-templated" don't.
    uses = Counter(part for value in values for part in set(listed.get(value, [value])))
    between = {part for own in listed.values() for part in own}
    if not any(" " in part for part in between) or 2 * sum(uses[part] > 1 for part in between) > len(between):
        parts |= listed
    pieces = {cell: [part for value in own for part in parts.get(value, [value])] for cell, own in pieces.items()}
    if any(len(own) > 1 for own in pieces.values()):
        cells = cells.map(lambda cell: pieces.get(cell, cell)).explode()
    return cells[~cells.isin(MISSING - {"-"} if "+" in values or values == {"-"} else MISSING)]


def is_term_table(source: TableSource) -> bool:
    """Whether sets are given as rows of gene and term, and not as a GMT file with a set on each line."""
    if not is_text_file(source):
        return True
    cells = [re.split(r"\t" if "\t" in line else r"[,;]", line.replace('"', "")) for line in top_lines(source)]
    rows = [list(map(name_key, row)) for row in cells]
    if any(set(row) & set(_TERM) and any(map(names_ids, row)) for row in rows[:3]):
        return True
    widths = {sum(map(bool, row)) for row in rows}
    is_gmt = plain_name(source).lower().endswith((".gmt", ".gmx"))
    if is_gmt or len(rows) < 3 or max(widths) == 2:
        return max(widths, default=0) == 2
    if len(widths) == 1 and all(re.fullmatch(r"(?!go0)\w* go\d{7}", " ".join(row[:2])) for row in rows[1:]):
        return True
    body = pd.DataFrame(cells[1:], dtype=object).fillna("")
    return len(body) > body.shape[1] == len(rows[0]) and has_a_list_in_each_column(body)


def top_lines(path: PathLike) -> list[str]:
    with open_text(path, errors="replace") as stream:
        lines = stream.read(1 << 16).split("\n")
    return [line for line in lines[:-1] or lines if line.strip() and not line.startswith("#")][:200]


def read_term_table(source: TableSource) -> tuple[pd.DataFrame, str | None]:
    """The table, and its column of terms if a header names one."""
    table = read_table(source, name="the table of sets")
    keys = {name_key(column): column for column in table.columns}
    term = next((keys[key] for key in _TERM if key in keys), None)
    if term or isinstance(source, pd.DataFrame) or any(map(names_ids, table.columns)):
        return table.loc[:, ~table.columns.duplicated()], term
    if has_a_list_in_each_column(table):
        return table.melt(var_name="set", value_name="gene"), "set"
    # In pairs the terms recur, and so a first row of words that never do is a header.
    recurs = any(2 * cells.nunique() < len(cells) for _, cells in table.items())
    if recurs and not table.isin(list(table.columns)).any(axis=None) and not re.search(r"\d", "".join(table.columns)):
        return table, None
    return read_headerless(source), None


def paired_sets(table: pd.DataFrame, gene: str, term: str) -> GeneSets:
    """A set for each term. A cell may hold several terms, or several genes."""
    table = table.reset_index(drop=True)
    pairs = _one_a_row(table[term]).to_frame("term").join(_one_a_row(table[gene]).rename("gene"), how="inner")
    if pairs.empty:
        raise InputError(f"{source_of(table)} has no row with both a gene and a term.")
    members = pairs.groupby("term", sort=False)["gene"].agg(list)
    keys = {name_key(column): column for column in table.columns.drop([gene, term])}
    names = members.index.to_series()
    if described := next((keys[key] for key in _TERM_NAME if key in keys), None):
        stated = table.drop_duplicates([term, described]).set_index(term)[described]
        # One that differs within a term describes the gene.
        names = stated.reindex(members.index).replace("", None).fillna(names) if stated.index.is_unique else names
    return GeneSets.from_members(source_of(table), term_table(members.index, names), members)
