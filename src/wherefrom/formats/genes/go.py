"""The Gene Ontology's files: the ontology (OBO) and a species' annotations (GAF, or a table of genes and terms)."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.run import note, note_left_out
from wherefrom.formats.files import PathLike, refusing, text_file
from wherefrom.formats.genes.term_tables import IdFinder, top_lines
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import MISSING, TableSource, is_text_file, read_headerless, read_table

LARGEST_OBO_MB, LARGEST_GAF_MB = 300, 1000
_ROOTS = ("GO:0008150", "GO:0003674", "GO:0005575")
_TERM = re.compile(r"\bGO:\d+")
_GENE_THEN_TERMS = re.compile(r'[^\s,;"]+([\s,;"]+GO:\d+)*[\s,;"]*')
_GAF_ROW = re.compile(r'([^\t]*\t){4}"?\w+:\w+"?\t([^\t]*\t){3}"?[PFC]"?(\t[^\t]*){4}')
# Starting at the newline, not at ^, lets the search skip the long definitions quickly.
_OBO_TAGS = "id|name|namespace|is_a|part_of|alt_id|is_obsolete|replaced_by"
_OBO_LINE = re.compile(rf"\n(?:relationship: +)?({_OBO_TAGS})[: ][ \t]*(\S+)(.*)")
_GAF_COLUMNS = {0: "db", 1: "id", 2: "symbol", 3: "qualifier", 4: "term", 6: "evidence", 10: "synonyms", 11: "type",
                12: "taxon"}  # fmt: skip


def read_obo(path: PathLike) -> tuple[pd.DataFrame, dict[str, str], str]:
    """The live terms (term, name, namespace, parents), what other ids now stand for, and the release."""
    text = "\n" + text_file(path, LARGEST_OBO_MB, "An ontology").read()
    rows, renamed = [], {}
    for stanza in text.split("\n["):
        tags = defaultdict(list)
        for tag, word, rest in _OBO_LINE.findall(stanza):
            tags[tag].append(word + rest.rstrip() if tag == "name" else word)
        if not stanza.startswith("Term]") or "id" not in tags:
            continue
        term = live = tags["id"][0]
        if "true" in tags["is_obsolete"]:
            live = renamed[term] = [*tags["replaced_by"], ""][0]
        else:
            parents = (*tags["is_a"], *tags["part_of"])
            rows.append((term, [*tags["name"], term][0], [*tags["namespace"], ""][0], parents))
        renamed |= dict.fromkeys(tags["alt_id"], live)
    if not rows:
        raise InputError(f"{path} is not an OBO file: it has no [Term] entries.")
    release = re.search(r"\ndata-version: *(?:releases/)?(\S+)", text[:5000])
    terms = pd.DataFrame(rows, columns=["term", "name", "namespace", "parents"], dtype=object)
    return terms, renamed, release[1] if release else ""


def read_annotations(
    source: TableSource, find_ids: IdFinder, without_evidence: Sequence[str] = ()
) -> tuple[pd.DataFrame, Catalogue]:
    """Rows of term and gene, the gene's row in the catalogue, from a GAF or a table of genes and GO ids."""
    top = top_lines(source)
    if is_text_file(source) and all(map(_GENE_THEN_TERMS.fullmatch, top)):
        # Each line is as long as its gene has terms, so this is no table.
        with text_file(source, LARGEST_GAF_MB, "A file of annotations").open() as stream:
            cells = [[*re.split(r"[\s,;]", line, maxsplit=1), ""][:2] for line in stream]
        table = pd.DataFrame(cells, columns=["gene", "terms"], dtype=object)
    elif is_text_file(source) and (top[0].startswith(("!", '"!')) or any(map(_GAF_ROW.match, top))):
        return read_gaf(source, without_evidence)
    else:
        table = read_table(source, name="the annotations")
        if not isinstance(source, pd.DataFrame) and any(map(_TERM.search, table.columns)):
            table = read_headerless(source)
    name = table.attrs.get("source", str(source))
    rows = _table_rows(table.loc[:, ~table.columns.duplicated()].reset_index(drop=True), name, find_ids)
    if set(without_evidence) - {"ND"} and rows["evidence"].isin(["", "ND"]).all():
        raise InputError(f"{name} has no column named evidence, which --exclude-evidence needs.")
    return _annotations(rows, name, without_evidence)


def _table_rows(table: pd.DataFrame, name: str, find_ids: IdFinder) -> pd.DataFrame:
    """A table of genes and GO ids, as from BioMart, NCBI, UniProt or topGO, in a GAF's columns."""
    filled = {column: cells[~cells.isin(MISSING)].iloc[:1000] for column, cells in table.items()}
    columns = [column for column, cells in filled.items() if len(cells) and cells.str.contains(_TERM).mean() > 0.5]
    if not columns or len(columns) == table.shape[1]:
        raise InputError(f"{name} is neither a GAF file nor a table with a column of genes and one of GO ids.")
    if (taxon := find_column(table, "tax_id", "taxon")) and table[taxon].nunique() > 1:
        raise InputError(f"{name} has the genes of {table[taxon].nunique():,} species. Keep the rows of one {taxon}.")
    gene, qualifier = find_ids(table.drop(columns=columns)), find_column(table, "qualifier")
    evidence = find_column(table, "evidence", "evidence_code", "go_term_evidence_code", "go_linkage_type")
    note(f"Read {name} as a table of genes ({gene}) and their GO terms.")
    terms = pd.concat([table[column].map(_TERM.findall).explode().dropna() for column in columns])
    named = {"symbol": gene, "evidence": evidence, "qualifier": qualifier, "taxon": taxon}
    stated = {field: table[column].to_numpy()[terms.index] for field, column in named.items() if column}
    rows = pd.DataFrame({**dict.fromkeys(_GAF_COLUMNS.values(), ""), **stated, "term": terms.to_numpy()}, dtype=object)
    rows.loc[rows["term"].isin(_ROOTS), "evidence"] = "ND"  # which is all that an annotation to a root can mean
    return rows.assign(symbol=rows["symbol"].mask(rows["symbol"].isin(MISSING), ""))


def read_gaf(path: PathLike, without_evidence: Sequence[str] = ()) -> tuple[pd.DataFrame, Catalogue]:
    file = text_file(path, LARGEST_GAF_MB, "A GAF file", "Use the file of one species.", errors="replace")
    problem = f"{path} is not a GAF file: it needs 15 to 17 columns between tabs, with a term in the fifth"
    with file.open() as stream, refusing(problem, pd.errors.ParserError):
        skipped = 0
        while (line := stream.readline()) and (line.startswith("!") or not line.strip()):
            skipped += 1
        if line.count("\t") < max(_GAF_COLUMNS):
            raise InputError(f"{problem}.")
        # The format has no quoting, and names hold stray quotes; but R quotes every text when it saves a filtered copy.
        quoting = csv.QUOTE_MINIMAL if line.startswith('"') else csv.QUOTE_NONE
        stream.seek(0)
        table = pd.read_csv(
            stream, sep="\t", header=None, skiprows=skipped, usecols=list(_GAF_COLUMNS), dtype=object,
            na_filter=False, quoting=quoting,
        ).rename(columns=_GAF_COLUMNS)  # fmt: skip
    comments = [db for db in table["db"].unique() if db.startswith("!")]
    return _annotations(table[(table["term"] != "") & ~table["db"].isin(comments)], str(path), without_evidence)


def _annotations(table: pd.DataFrame, source: str, without_evidence: Sequence[str]) -> tuple[pd.DataFrame, Catalogue]:
    """Genes go by their symbols, so that one with several protein accessions counts once."""
    codes = {code.upper() for code in without_evidence}
    negated = [value for value in table["qualifier"].unique() if "NOT" in re.split(r"[|\s]", value.upper())]
    kept = pd.Series(True, table.index)
    for unwanted, reason in (
        (table["qualifier"].isin(negated), "qualified NOT"),
        ((table["id"] == "") & (table["symbol"] == ""), "with neither id nor symbol"),
        (table["type"].isin([kind for kind in table["type"].unique() if "complex" in kind]), "of complexes, not genes"),
        (table["evidence"].isin(codes & {"ND"}), "that say only that nothing is known (ND)"),
        (table["evidence"].isin(codes), "with excluded evidence codes"),
    ):
        note_left_out((unwanted & kept).sum(), "annotation", reason)
        kept &= ~unwanted
    table = table[kept]
    if table.empty:
        raise InputError(f"{source} holds no annotations that can be used.")
    if (unnamed := table["symbol"] == "").any():
        symbols = table[~unnamed].drop_duplicates("id").set_index("id")["symbol"]
        table = table.assign(symbol=table["symbol"].where(~unnamed, table["id"].map(symbols).fillna(table["id"])))
    products, ids, claims = table.drop_duplicates(["id", "symbol"]), {}, defaultdict(set)
    for db, accession, symbol, synonyms in products[["db", "id", "symbol", "synonyms"]].to_numpy().tolist():
        if accession:
            ids[accession] = ids[f"{db}:{accession}"] = symbol
        for synonym in filter(None, synonyms.split("|")):
            claims[synonym].add(symbol)
    taxa = products["taxon"].str.extract(r"(\d+)")[0].value_counts(normalize=True)
    taxon = int(taxa.index[0]) if len(taxa) and taxa.iloc[0] > 0.9 else None
    gene_rows, genes = pd.factorize(table["symbol"])
    unambiguous = {name: min(symbols) for name, symbols in claims.items() if len(symbols) == 1}
    catalogue = Catalogue(source, list(genes), ids, unambiguous, taxon)
    return pd.DataFrame({"term": table["term"].to_numpy(), "gene": gene_rows}), catalogue
