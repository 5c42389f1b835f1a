"""Gene sets from GMT files, from the columns of a gene table, and from tables of factors' known targets."""

import csv
import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import Catalogue, GeneSets, merge_cases, term_table
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, one_spelling
from wherefrom.formats.files import PathLike, open_text
from wherefrom.formats.sizes import refuse_larger
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import MISSING, TableSource, find_column, read_table, require_column, source_of

LARGEST_GMT_MB = 300
GO_NAMESPACES = ("biological_process", "molecular_function", "cellular_component")
_ENRICHR_WEIGHT = re.compile(r",[\d.]+(?=\t|$)")


def read_gmt(path: PathLike) -> GeneSets:
    """One set a line: id, description, then genes."""
    refuse_larger(path, LARGEST_GMT_MB, "A GMT file")
    with open_text(path) as stream:
        lines = [line for line in stream.read().split("\n") if line.strip(' \t,;"') and not line.startswith("#")]
    if lines and lines[0].startswith("!gaf"):
        raise InputError(f"{path} is a GAF file. Give it as --annotations, with --ontology.")
    separator = next((mark for mark in "\t;," if any(line.count(mark) > 1 for line in lines[:20])), None)
    if separator is None:
        raise InputError(f"{path} is not a GMT file: each line needs a name, a description and genes, between tabs.")
    members: dict[str, list[str]] = {}
    descriptions: dict[str, str] = {}
    repeated = []
    for line in lines:
        term, description, *genes = [*_cells(line, separator), ""]
        if not any(genes):
            continue
        if term in members:
            repeated.append(term)
        descriptions.setdefault(term, description)
        members.setdefault(term, []).extend(filter(None, genes))
    if not members:
        raise InputError(f"{path} holds no genes. In a GMT file they start in the third column.")
    if repeated:
        note(f"Merged the lines of {path} that share a name: {listing(dict.fromkeys(repeated))}.")
    names, namespaces = zip(*(_name_and_namespace(*pair) for pair in descriptions.items()), strict=True)
    return GeneSets.from_members(str(path), term_table(members, names, namespaces), members.values())


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t" and "," in line.rstrip()[-8:]:
        line = _ENRICHR_WEIGHT.sub("", line)
    if '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    # A large file has millions of genes, and nearly always only the first two cells need trimming.
    term, description, genes = [*line.split(separator, 2), "", ""][:3]
    cells = genes.split(separator)
    return [term.strip(), description.strip(), *(map(str.strip, cells) if " " in genes else cells)]


def _name_and_namespace(term: str, description: str) -> tuple[str, str]:
    name, _, namespace = description.rpartition("|")
    if namespace in GO_NAMESPACES:
        return name, namespace
    return term if description in MISSING or description.startswith("http") else description, ""


def column_sets(table: pd.DataFrame, id_column: str, column: str) -> GeneSets:
    """A set for each value of a column, named like `biotype=lncRNA`. A cell may hold several, between ; or |."""
    rows = table[~table[id_column].isin(MISSING)]
    if rows.empty:
        raise InputError(f"{source_of(table)} has no gene ids in its column {id_column}.")
    gene_rows, genes = pd.factorize(rows[id_column])
    values = pd.Series(rows[column].to_numpy(), gene_rows)
    if any(mark in value for value in values.unique() for mark in ";|"):
        values = values.str.split(r"\s*[;|]\s*").explode()
    values = one_spelling(values[~values.isin([mark for mark in MISSING if mark != "-"])])
    labels = natural_order(values.unique())
    terms = term_table([f"{column}={label}" for label in labels], [f"{column} {label}" for label in labels], column)
    catalogue = Catalogue(source_of(table), list(genes))
    return GeneSets.from_pairs(
        catalogue, terms, pd.Index(labels).get_indexer(values), values.index.to_numpy(), "column"
    )


def read_known_targets(source: TableSource, confidence: str) -> pd.DataFrame:
    """Rows of factor, gene and known_sign (1, −1 or missing), as DoRothEA and CollecTRI publish them."""
    table = read_table(source, name="the table of targets")
    factor = require_column(table, "tf", "factor", "source_genesymbol", "source", "regulator")
    target = require_column(table, "target_genesymbol" if factor == "source_genesymbol" else "target", "gene")
    name = source_of(table)
    table = table[(table[factor] != "") & (table[target] != "")]
    grade = find_column(table, "confidence")
    if grade and table[grade].str.fullmatch("[A-Ea-e]").mean() > 0.5:
        trusted = table[grade].str.upper().isin(list(confidence.upper()))
        if not trusted.all():
            note(f"Left out {counted(int((~trusted).sum()), 'link')} of {name} with a confidence outside {confidence}.")
        table = table[trusted]
    if table.empty:
        raise InputError(f"{name} holds no factor-to-target links that can be used.")
    mode = find_column(table, "mor", "weight")
    signs = np.sign(parse_numbers(table[[mode]])[:, 0]) if mode else np.nan
    names = merge_cases([*table[factor], *table[target]], name)
    links = pd.DataFrame({"factor": names[: len(table)], "gene": names[len(table) :], "known_sign": signs})
    links = links.drop_duplicates(["factor", "gene"])
    links.attrs["source"] = name
    return links
