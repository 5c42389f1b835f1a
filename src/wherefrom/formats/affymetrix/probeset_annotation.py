"""What is known of each probeset: `design`'s output folder, or one table with a row per probeset or probe."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.numbers import MISSING
from wherefrom.core.output import read_record
from wherefrom.core.run import note
from wherefrom.core.samples import one_spelling
from wherefrom.formats.affymetrix.symbols import gene_symbols, read_chip_table
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import TableSource, find_column, require_column, source_of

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
        table, symbols = self.rows, gene_symbols(self.rows)
        if symbols is None:
            raise InputError(
                f"{source_of(table)} needs a column named locus, or one of gene symbols (numbers are none). "
                f"It has {listing(table.columns.drop('probeset'), 12)}."
            )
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


def design_folder(source: TableSource) -> Path | None:
    """Any table in `design`'s folder stands for the folder."""
    if not isinstance(source, str | os.PathLike):
        return None
    if (path := Path(source)).is_dir():
        return path
    ours = (read_record(path.parent) or {}).get("command") == "design"
    return path.parent if ours and path.name in ("probes.tsv", "probesets.tsv", "loci.tsv") else None


def read_probeset_annotation(source: TableSource) -> ProbesetAnnotation:
    if folder := design_folder(source):
        name = "probesets.tsv" if (folder / "probesets.tsv").exists() else "probes.tsv"
        return annotation_of(folder / name, folder / "loci.tsv")
    rows = _with_probesets(_read(source))
    return ProbesetAnnotation(rows, rows)


def annotation_of(probesets: TableSource, loci: TableSource) -> ProbesetAnnotation:
    return ProbesetAnnotation(_with_probesets(_read(probesets)), _read(loci))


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


def _with_probesets(table: pd.DataFrame) -> pd.DataFrame:
    column = find_column(table, *_PROBESET) or table.columns[0]
    named = table.assign(probeset=table[column])
    return named[named["probeset"] != ""]
