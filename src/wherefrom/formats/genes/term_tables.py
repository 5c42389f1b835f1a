"""Sets from tables: the values in a column of a gene table, or a row for each gene and term."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.gene_sets import Catalogue, GeneSets, term_table
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, natural_order, one_spelling
from wherefrom.formats.files import plain_name
from wherefrom.formats.genes.id_tables import has_a_list_in_each_column, names_ids
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import (
    MISSING,
    TableSource,
    is_text_file,
    read_headerless,
    read_table,
    source_of,
    start_of,
)

IdFinder = Callable[[pd.DataFrame], str]  # which of a table's columns holds the gene ids
# Headings of the column that names a row's set, the surest first.
_TERM = ("gsname", "term", "termid", "goid", "gotermaccession", "geneset", "setname", "set", "pathwayid", "pathway",
         "source", "go", "goterm", "ont", "category", "signature", "celltype", "module", "cluster", "list")  # fmt: skip
_ACCESSIONS = re.compile(r"[A-Za-z]+:\w+( +[A-Za-z]+:\w+)+")


def column_sets(table: pd.DataFrame, id_column: str, column: str) -> GeneSets:
    """A set for each value of a column, named like `biotype=lncRNA`. A cell may hold several."""
    rows, source = table[~table[id_column].isin(MISSING)], source_of(table)
    if rows.empty:
        raise InputError(f"{source} has no gene ids in its column {id_column}.")
    gene_rows, genes = pd.factorize(rows[id_column])
    values = one_spelling(_one_a_row(pd.Series(rows[column].to_numpy(), gene_rows, dtype=object)))
    labels = natural_order(values.unique())
    terms = term_table([f"{column}={label}" for label in labels], [f"{column} {label}" for label in labels], column)
    pairs = pd.Index(labels).get_indexer(values), values.index.to_numpy()
    return replace(GeneSets.from_pairs(Catalogue(source, list(genes)), terms, *pairs), column=column)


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
    body = pd.DataFrame(zip_longest(*cells[1:], fillvalue=""), dtype=object).T
    return len(body) > body.shape[1] == len(rows[0]) and has_a_list_in_each_column(body)


def top_lines(source: TableSource) -> list[str]:
    return [line for line in start_of(source).split("\n") if line.strip() and not line.startswith("#")][:200]


def read_term_table(source: TableSource, name: str, find_ids: IdFinder) -> GeneSets:
    """A set for each term, or for each column. A cell may hold several terms, or several genes."""
    table = read_table(source, name=name)
    named = table.loc[:, ~table.columns.duplicated()]
    # In pairs the terms recur, and so a first row of words that never do is a header.
    recurs = any(2 * cells.nunique() < len(cells) for _, cells in table.items())
    if find_column(named, *_TERM) or isinstance(source, pd.DataFrame) or any(map(names_ids, table.columns)):
        table = named
    elif has_a_list_in_each_column(table):
        table = table.melt(var_name="set", value_name="gene")
    elif not recurs or table.isin(list(table.columns)).any(axis=None) or re.search(r"\d", "".join(table.columns)):
        table = read_headerless(source)
    table, term = table.reset_index(drop=True), find_column(table, *_TERM)
    if table.shape[1] < 2 or (term is None and table.shape[1] > 3):
        raise InputError(f"{name} is neither a GMT file nor a table with the columns gene and term.")
    gene = find_ids(table.drop(columns=term or []))
    term = term or table.columns.drop(gene)[0]
    note(f"Read {name} as pairs of a gene ({gene}) and a set ({term}).")
    pairs = _one_a_row(table[term]).to_frame("term").join(_one_a_row(table[gene]).rename("gene"), how="inner")
    if pairs.empty:
        raise InputError(f"{name} has no row with both a gene and a term.")
    members = pairs.groupby("term", sort=False)["gene"].agg(list)
    names, others = members.index.to_series(), table.drop(columns=[gene, term])
    if described := find_column(others, "term_name", "go_term_name", "pathway_name", "description", "name"):
        stated = table.drop_duplicates([term, described]).set_index(term)[described]
        # One that differs within a term describes the gene.
        names = stated.reindex(members.index).replace("", None).fillna(names) if stated.index.is_unique else names
    return GeneSets.from_members(name, term_table(members.index, names), members)
