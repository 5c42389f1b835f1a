"""The Gene Ontology's files: the ontology (OBO) and a species' annotations (GAF, or a table of genes and terms)."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, open_text, refuse_larger
from wherefrom.formats.genes.term_tables import top_lines
from wherefrom.formats.tables.table import (
    MISSING,
    TableSource,
    find_column,
    is_text_file,
    read_headerless,
    read_table,
    source_of,
)

LARGEST_OBO_MB, LARGEST_GAF_MB = 300, 1000
_ROOTS = ("GO:0008150", "GO:0003674", "GO:0005575")
_TERM = re.compile(r"\bGO:\d+")
_GENE_THEN_TERMS = re.compile(r'[^\s,;"]+([\s,;"]+GO:\d+)*[\s,;"]*')
# Starting at the newline, not at ^, lets the search skip the long definitions quickly.
_OBO_LINE = re.compile(
    r"\n((?:id|name|namespace|is_a|alt_id|is_obsolete|replaced_by):|relationship: +part_of )[ \t]*(\S+)(.*)"
)
_GAF_COLUMNS = {0: "db", 1: "id", 2: "symbol", 3: "qualifier", 4: "term", 6: "evidence", 10: "synonyms", 11: "type",
                12: "taxon"}  # fmt: skip


@dataclass(frozen=True)
class Ontology:
    terms: pd.DataFrame  # the live ones: term, name, namespace, parents (over is_a and part_of)
    renamed: dict[str, str]  # alternative and replaced ids
    release: str


@dataclass(frozen=True)
class Annotations:
    pairs: pd.DataFrame  # term, and gene as a row of the catalogue
    catalogue: Catalogue


def read_obo(path: PathLike) -> Ontology:
    refuse_larger(path, LARGEST_OBO_MB, "An ontology")
    with open_text(path) as stream:
        text = "\n" + stream.read()
    rows, renamed = [], {}
    for single, parents, alternatives in _terms(text):
        term = live = single["id:"]
        if single.get("is_obsolete:") == "true":
            live = renamed[term] = single.get("replaced_by:", "")
        else:
            rows.append((term, single.get("name:", term), single.get("namespace:", ""), tuple(parents)))
        for alternative in alternatives:
            renamed[alternative] = live
    if not rows:
        raise InputError(f"{path} is not an OBO file: it has no [Term] entries.")
    release = re.search(r"\ndata-version: *(?:releases/)?(\S+)", text[:5000])
    terms = pd.DataFrame(rows, columns=["term", "name", "namespace", "parents"], dtype=object)
    return Ontology(terms, renamed, release[1] if release else "")


def _terms(text: str) -> Iterator[tuple[dict[str, str], list[str], list[str]]]:
    """Each [Term] with an id: the first value of each other tag, its parents, and its alternative ids."""
    for stanza in text.split("\n["):
        single: dict[str, str] = {}
        parents, alternatives = [], []
        for tag, word, rest in _OBO_LINE.findall(stanza) if stanza.startswith("Term]") else ():
            if tag == "alt_id:":
                alternatives.append(word)
            elif tag == "is_a:" or tag.startswith("relationship:"):
                parents.append(word)
            elif tag not in single:
                single[tag] = word + rest.rstrip() if tag == "name:" else word
        if "id:" in single:
            yield single, parents, alternatives


def read_gaf(path: PathLike, *, without_evidence: Sequence[str] = ()) -> Annotations:
    """Genes go by their symbols, so that one with several protein accessions counts once."""
    return annotations_of(_gaf_rows(path), str(path), without_evidence)


def annotations_of(table: pd.DataFrame, path: str, without_evidence: Sequence[str]) -> Annotations:
    """`table` has a GAF's columns."""
    codes = {code.upper() for code in without_evidence}
    negated = [value for value in table["qualifier"].unique() if "NOT" in re.split(r"[|\s]", value.upper())]
    for unwanted, reason in (
        (table["qualifier"].isin(negated), "qualified NOT"),
        ((table["id"] == "") & (table["symbol"] == ""), "with neither id nor symbol"),
        (table["type"].isin([kind for kind in table["type"].unique() if "complex" in kind]), "of complexes, not genes"),
        (table["evidence"].isin(codes & {"ND"}), "that say only that nothing is known (ND)"),
        (table["evidence"].isin(codes), "with excluded evidence codes"),
    ):
        if dropped := int(unwanted.loc[table.index].sum()):
            note(f"Left out {counted(dropped, 'annotation')} {reason}.")
            table = table[~unwanted.loc[table.index]]
    if table.empty:
        raise InputError(f"{path} holds no annotations that can be used.")
    if (unnamed := table["symbol"] == "").any():
        symbols = table[~unnamed].drop_duplicates("id").set_index("id")["symbol"]
        table = table.assign(symbol=table["symbol"].where(~unnamed, table["id"].map(symbols).fillna(table["id"])))
    gene_rows, genes = pd.factorize(table["symbol"])
    pairs = pd.DataFrame({"term": table["term"].to_numpy(), "gene": gene_rows})
    return Annotations(pairs, _catalogue(path, table.drop_duplicates(["id", "symbol"]), list(genes)))


def is_gaf(source: TableSource) -> bool:
    if not is_text_file(source):
        return False
    rows = [line.split("\t") for line in top_lines(source)]
    return not rows or rows[0][0].startswith(("!", '"!')) or any(len(row) > 12 and _is_gaf_row(row) for row in rows)


def _is_gaf_row(cells: list[str]) -> bool:
    return bool(re.fullmatch(r'"?\w+:\w+"?', cells[4])) and cells[8].strip('"') in ("P", "F", "C")


def read_gene_terms(source: TableSource) -> tuple[pd.DataFrame, pd.Series]:
    """A table of genes and GO ids, as from BioMart, NCBI, UniProt or topGO: its other columns, and the ids by row."""
    if is_text_file(source) and (lines := top_lines(source)) and all(map(_GENE_THEN_TERMS.fullmatch, lines)):
        # Each line is as long as its gene has terms, so this is no table.
        refuse_larger(source, LARGEST_GAF_MB, "A file of annotations")
        with open_text(source) as stream:
            rows = [[*re.split(r"[\s,;]", line, maxsplit=1), ""][:2] for line in stream]
        table, name = pd.DataFrame(rows, columns=["gene", "terms"], dtype=object), str(source)
    else:
        table = read_table(source, name="the annotations")
        name = source_of(table)
        if not isinstance(source, pd.DataFrame) and any(map(_TERM.search, table.columns)):
            table = read_headerless(source)
    table = table.loc[:, ~table.columns.duplicated()].reset_index(drop=True)
    filled = {column: cells[~cells.isin(MISSING)].iloc[:1000] for column, cells in table.items()}
    columns = [column for column, cells in filled.items() if len(cells) and cells.str.contains(_TERM).mean() > 0.5]
    if not columns or len(columns) == table.shape[1]:
        raise InputError(f"{name} is neither a GAF file nor a table with a column of genes and one of GO ids.")
    if (taxon := find_column(table, "tax_id", "taxon")) and table[taxon].nunique() > 1:
        raise InputError(f"{name} has the genes of {table[taxon].nunique():,} species. Keep the rows of one {taxon}.")
    others = table.drop(columns=columns)
    others.attrs["source"] = name
    return others, pd.concat([table[column].map(_TERM.findall).explode().dropna() for column in columns])


def gene_term_rows(table: pd.DataFrame, terms: pd.Series, gene: str) -> pd.DataFrame:
    """What `read_gene_terms` gave, in a GAF's columns."""
    named = {
        "symbol": gene,
        "evidence": find_column(table, "evidence", "evidence_code", "go_term_evidence_code", "go_linkage_type"),
        "qualifier": find_column(table, "qualifier"),
        "taxon": find_column(table, "tax_id", "taxon"),
    }
    stated = {field: table[column].to_numpy()[terms.index] for field, column in named.items() if column}
    rows = pd.DataFrame({**dict.fromkeys(_GAF_COLUMNS.values(), ""), **stated, "term": terms.to_numpy()}, dtype=object)
    rows.loc[rows["term"].isin(_ROOTS), "evidence"] = "ND"  # which is all that an annotation to a root can mean
    return rows.assign(symbol=rows["symbol"].mask(rows["symbol"].isin(MISSING), ""))


def _gaf_rows(path: PathLike) -> pd.DataFrame:
    refuse_larger(path, LARGEST_GAF_MB, "A GAF file", "Use the file of one species.")
    problem = f"{path} is not a GAF file: it needs 15 to 17 columns between tabs, with a term in the fifth."
    with open_text(path, errors="replace") as stream:
        skipped = 0
        while (line := stream.readline()) and (line.startswith("!") or not line.strip()):
            skipped += 1
        if line.count("\t") < max(_GAF_COLUMNS):
            raise InputError(problem)
        # The format has no quoting, and names hold stray quotes; but R quotes every text when it saves a filtered copy.
        quoting = csv.QUOTE_MINIMAL if line.startswith('"') else csv.QUOTE_NONE
        stream.seek(0)
        try:
            table = pd.read_csv(
                stream, sep="\t", header=None, skiprows=skipped, usecols=list(_GAF_COLUMNS), dtype=object,
                na_filter=False, quoting=quoting,
            ).rename(columns=_GAF_COLUMNS)  # fmt: skip
        except pd.errors.ParserError as error:
            raise InputError(problem) from error
    comments = [db for db in table["db"].unique() if db.startswith("!")]
    return table[(table["term"] != "") & ~table["db"].isin(comments)]


def _catalogue(source: str, products: pd.DataFrame, genes: list[str]) -> Catalogue:
    ids: dict[str, str] = {}
    claims: dict[str, set[str]] = {}
    for db, accession, symbol, synonyms in products[["db", "id", "symbol", "synonyms"]].to_numpy().tolist():
        if accession:
            ids[accession] = ids[f"{db}:{accession}"] = symbol
        for synonym in filter(None, synonyms.split("|")):
            claims.setdefault(synonym, set()).add(symbol)
    taxa = products["taxon"].str.extract(r"(\d+)")[0].value_counts(normalize=True)
    taxon = int(taxa.index[0]) if len(taxa) and taxa.iloc[0] > 0.9 else None
    return Catalogue(source, genes, ids, {name: min(of) for name, of in claims.items() if len(of) == 1}, taxon)
