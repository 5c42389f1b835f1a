"""What is known of each probeset: `design`'s tables, or a chip's table as the vendor (NetAffx) or GEO writes it."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.numbers import MISSING
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, one_spelling
from wherefrom.formats.tables.columns import find_column, parse_numbers, require_column
from wherefrom.formats.tables.geo import read_platform
from wherefrom.formats.tables.table import TableSource, read_table, source_of

# The surest first: at GEO, GENE may hold Entrez numbers and GENE_NAME a description.
_SYMBOL_COLUMNS = (
    "symbol", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol", "geneassignment", "ilmngene", "gene", "genename",
    "externalgenename", "geneid", "orf",
)  # fmt: skip
_PROBESET = ("probeset", "probeset_id", "probe", "probe_id", "id")
_LABELS = ("family", "structure", "repertoire")
_KNOWN = {
    "locus": ("locus",),
    "probes": ("probes", "probeset_size", "size"),
    "chrom": ("chrom", "chromosome", "chr"),
    **{name: (name,) for name in ("start", "end", "strand", *_LABELS)},
}


@dataclass(frozen=True)
class ProbesetAnnotation:
    """Text columns, with '' for what is unknown. Known columns go by their usual names."""

    rows: pd.DataFrame  # led by `probeset`, which repeats if the rows are probes
    locus_rows: pd.DataFrame

    @property
    def only_names_genes(self) -> bool:
        """As a vendor's or GEO's table of a chip does."""
        return "locus" not in self.locus_rows

    def symbols(self, measured: pd.Index) -> pd.Series:
        """The symbols of each id. A chip's table has several kinds of id, so take the column with the most of these."""
        table, symbols = self.rows, _gene_symbols(self.rows)
        columns = ["probeset", *table.columns.drop("probeset")]
        ids = table[max(columns, key=lambda column: table[column][table[column].isin(measured)].nunique())]
        named = pd.DataFrame({"id": ids, "symbol": symbols}).drop_duplicates()
        named = named[(named["symbol"] != "") | ~named["id"].duplicated(keep=False)]
        repeated = named["id"].duplicated(keep=False)
        several = named[repeated].groupby("id")["symbol"].agg(" /// ".join)
        return pd.concat([named[~repeated].set_index("id")["symbol"], several])

    def probesets(self) -> pd.DataFrame:
        """One row per probeset, with its locus's labels, and its size if the rows were probes."""
        table = self.rows.drop_duplicates("probeset").set_index("probeset")
        if "locus" in table:
            pairs = self.rows[["probeset", "locus"]].drop_duplicates()["probeset"]
            if pairs.duplicated().any():
                raise InputError(f"{source_of(self.rows)} puts {listing(pairs[pairs.duplicated()])} in several loci.")
            loci = self.locus_rows.drop_duplicates("locus").set_index("locus")
            table = table.join(loci[[name for name in _LABELS if name in loci and name not in table]], on="locus")
        if "probes" not in table and len(table) < len(self.rows):
            table["probes"] = self.rows["probeset"].value_counts().astype(str)
        return table.fillna("")

    def loci(self) -> pd.DataFrame:
        """One row per locus, spanning all its rows."""
        table = self.locus_rows
        for name in ("locus", "chrom", "start", "end"):
            require_column(table, name)
        table = table[table["locus"] != ""]
        spans = parse_numbers(table[["start", "end"]])
        placed = (table["chrom"] != "") & (spans[:, 0] >= 0) & (spans[:, 1] >= spans[:, 0])
        placed &= table["chrom"] == table.groupby("locus")["chrom"].transform("first")
        if not placed.all():
            raise InputError(
                f"{source_of(self.locus_rows)}, row {table.index[~placed][0]}: "
                "a locus needs one chrom, a start of 0 or more, and an end after it."
            )
        table = table.assign(start=spans[:, 0].astype(np.int64), end=spans[:, 1].astype(np.int64))
        labels = {name: "first" for name in ("strand", *_LABELS) if name in table}
        return table.groupby("locus", sort=False).agg({"chrom": "first", "start": "min", "end": "max", **labels})


def read_probeset_annotation(source: TableSource, loci: TableSource | None = None) -> ProbesetAnnotation:
    """From a table with a row for each probeset or probe, and perhaps one of their loci; or from a folder of both."""
    if isinstance(source, str | os.PathLike) and (folder := Path(source)).is_dir():
        name = "probesets.tsv" if (folder / "probesets.tsv").exists() else "probes.tsv"
        source, loci = folder / name, folder / "loci.tsv"
    rows = _read(source)
    rows = rows.assign(probeset=rows[find_column(rows, *_PROBESET) or rows.columns[0]])
    rows = rows[rows["probeset"] != ""]
    return ProbesetAnnotation(rows, rows if loci is None else _read(loci))


def annotation_of_loci(loci: TableSource) -> ProbesetAnnotation:
    """For reads that were counted by locus: each locus is its own probeset."""
    table = _read(loci)
    return ProbesetAnnotation(table[[require_column(table, "locus")]].assign(probeset=table["locus"]), table)


def _read(source: TableSource) -> pd.DataFrame:
    table = read_chip_table(source, "the annotation")
    table = table.loc[:, ~table.columns.duplicated()]
    table = table.rename(columns={find_column(table, *names): name for name, names in _KNOWN.items()})
    for name in table.columns.intersection(["locus", *_LABELS]):
        table[name] = table[name].mask(table[name].isin(MISSING | {".", "---"}), "")
    for name in table.columns.intersection(_LABELS):
        typed, table[name] = table[name], one_spelling(table[name])
        if (changed := typed != table[name]).any():
            note(f"In {name}, took '{typed[changed].iloc[0]}' to be '{table[name][changed].iloc[0]}'.")
    return table


def _gene_symbols(table: pd.DataFrame) -> pd.Series:
    """Each row's symbols, '' for none. A number is never a symbol, and nor is a sentence."""
    columns = {name_key(name): cells for name, cells in table.items()}
    for key in filter(columns.__contains__, _SYMBOL_COLUMNS):
        cells = columns[key].mask(columns[key].isin([*MISSING, "---"]), "")
        is_number = cells.str.fullmatch(r"\d[\d.\s/;,|]*")
        is_wrong = is_number | cells.str.contains(r"\w \w")
        if 2 * is_wrong.sum() < (cells != "").sum():
            return cells.mask(is_number, "")
    raise InputError(
        f"{source_of(table)} needs a column named locus, or one of gene symbols (numbers are none). "
        f"It has {listing(table.columns.drop('probeset'), 12)}."
    )


def read_chip_table(source: TableSource, name: str) -> pd.DataFrame:
    """Any table, or the platform's in a SOFT file of GEO. Of a gene_assignment only the symbols are kept."""
    table = read_table(source, name=name) if (platform := read_platform(source)) is None else platform
    if column := find_column(table, "gene_assignment"):
        table[column] = table[column].map(_assigned)
    return table


def _assigned(cell: str) -> str:
    """An ST chip lists `accession // symbol // title // band // Entrez id` for each transcript, between ///."""
    fields = (transcript.split("//") for transcript in cell.split("///"))
    symbols = (own[1].strip() for own in fields if len(own) > 1)
    return " /// ".join(dict.fromkeys(symbol for symbol in symbols if symbol not in ("", "---")))
