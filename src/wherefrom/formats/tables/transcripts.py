"""Which gene each transcript belongs to, from a table, a GTF or a GFF3 file."""

import os
import re

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import left_out, note, note_left_out
from wherefrom.core.samples import name_key
from wherefrom.formats.files import PathLike, plain_name
from wherefrom.formats.genomic.gff import feature_attributes
from wherefrom.formats.genomic.regions import regions_file
from wherefrom.formats.tables.table import TableSource, read_table, source_of, start_of, with_source

_FEATURE = re.compile(r"##?gff-version|#gtf-version|#!genome-build|([^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[.012]\t")
# Headings of the genes' column, the surest first. Two genes may share a symbol, and a `gene_biotype` is no gene.
_SYMBOL = r".*(genename|symbol)"
_GENE = (r".*gene(stable)?id(version)?", r".*genes?", _SYMBOL)
_TRANSCRIPT_ID = re.compile(r'transcript_id "([^"]+)"')


def genes_of(transcripts: pd.Index, source: TableSource) -> tuple[pd.Series, pd.DataFrame]:
    """Each transcript's gene or NaN, and the genes' symbols. Ids match with or without versions and `|` fields."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and (re.search(r"\.g[tf]f3?$", plain_name(source).lower()) or _FEATURE.match(start_of(source))):
        table = _annotated(source)
    else:
        table = read_table(source, name="the transcript-to-gene table", header=False)
    if table.shape[1] < 2:
        raise InputError(f"{source_of(table)} needs two columns: transcript and gene.")
    ids = pd.Series(transcripts)
    spelled = {exact: _spelled(ids, exact) for exact in (True, False)}
    matches = {
        (column, exact): spelled[exact].isin(_spelled(table.iloc[:, column], exact)).sum()
        for exact in spelled
        for column in range(table.shape[1])
    }
    column, exact = max(matches, key=lambda key: matches[key])
    if matches[column, exact] < 0.5 * len(ids):
        raise InputError(
            f"{source_of(table)} lists only {matches[column, exact]:,} of the {len(ids):,} transcripts "
            f"(such as {listing(ids, 3)}). Make it from the annotation that was used to quantify."
        )
    headings = list(map(name_key, table.iloc[0] if table.columns.dtype.kind == "i" else table.columns))
    others = [other for other in range(table.shape[1]) if other != column and table.iloc[:, other].ne("").any()]
    if not others:
        raise InputError(f"{source_of(table)} gives no gene for any of the transcripts.")
    headed = [] if re.search(r"\d", headings[column]) else others  # a first row with a transcript's id is no header
    gene_column = next((other for name in _GENE for other in headed if re.fullmatch(name, headings[other])), others[0])
    pairs = pd.DataFrame({"id": _spelled(table.iloc[:, column], exact), "gene": table.iloc[:, gene_column]})
    pairs = pairs[(pairs["gene"] != "") & pairs["id"].isin(spelled[exact])].drop_duplicates()
    if (repeated := pairs["id"].duplicated()).any():
        raise InputError(f"{source_of(table)} gives more than one gene for {listing(pairs['id'][repeated])}.")
    genes = spelled[exact].map(pairs.set_index("id")["gene"])
    if genes.isna().all():
        raise InputError(f"{source_of(table)} gives no gene for any of the transcripts.")
    note_left_out(genes.isna().sum(), "transcript", f"that {source_of(table)} gives no gene for")
    left_out(ids[genes.isna()], "a transcript of no known gene")
    note(f"Summed {counted(int(genes.notna().sum()), 'transcript')} into {counted(genes.nunique(), 'gene')}.")
    named = [other for other in headed if other != gene_column and re.match(_SYMBOL, headings[other])]
    symbols = table.iloc[:, named[:1]].set_axis(["symbol"][: len(named)], axis=1).set_axis(table.iloc[:, gene_column])
    return genes.set_axis(transcripts), symbols[~symbols.index.duplicated()].reindex(genes.dropna().unique())


def _spelled(ids: pd.Series, exact: bool) -> pd.Series:
    first_field = ids.str.replace(r"\|.*", "", regex=True)
    return first_field if exact else first_field.str.replace(r"^(transcript:|rna-)|\.\d+(?=$|_PAR_Y)", "", regex=True)


def _annotated(path: PathLike) -> pd.DataFrame:
    """A GTF's lines name their gene. In GFF3 it is the transcript's parent."""
    transcripts: dict[str, tuple[str, str]] = {}  # the gene or parent, and its symbol
    parents: dict[str, tuple[str, str]] = {}
    with regions_file(path).open() as stream:
        for line in stream:
            fields = line.split("\t", 8)
            if len(fields) < 9 or ((usual := _TRANSCRIPT_ID.search(fields[8])) and usual[1] in transcripts):
                continue
            if fields[2] in ("exon", "CDS") and not usual and "Parent=" in fields[8]:
                continue
            get = feature_attributes(fields[8]).get
            gene = get("gene_id") or get("geneID") or get("Parent", "")
            if not get("Parent") and get("ID") and not get("transcript_id"):
                parents[get("ID", "")] = get("gene_id") or get("ID", ""), get("gene_name") or get("Name", "")
            elif transcript := get("transcript_id") or get("ID"):
                transcripts.setdefault(transcript, (gene, get("gene_name") or get("gene", "")))
    rows = [(transcript, *parents.get(gene[0], gene)) for transcript, gene in transcripts.items()]
    return with_source(pd.DataFrame(rows, columns=["transcript", "gene", "symbol"], dtype=object), path)
