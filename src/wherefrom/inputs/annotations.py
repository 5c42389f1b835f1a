"""What `compare` and `titration` learn of the measured rows from `--annotation`, and from `summarize`."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression, symbol_column
from wherefrom.core.findings import Findings, Outputs, outputs_of
from wherefrom.core.options import as_list
from wherefrom.core.run import caution, note
from wherefrom.core.samples import resolve_names
from wherefrom.core.sequences import reverse_complement
from wherefrom.differential.preparation import Normalization
from wherefrom.formats.affymetrix.probeset_annotation import (
    ProbesetAnnotation,
    annotation_of_loci,
    read_probeset_annotation,
)
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, checksum
from wherefrom.formats.genomic.regions import read_regions
from wherefrom.formats.tables.table import TableSource, read_table

_PROBE_COLUMNS = ["probeset", "locus", "strand", "sequence", "affinity", "worst_locus", "worst_ratio"]
_OURS = ["gene", "locus", "explained_by", "paralog"]  # not taken from the expression table's own columns


def summary_method(expression: object) -> str | None:
    """The method of `summarize` that made the expression, if that is where it comes from."""
    made = outputs_of("summarize", expression)
    return made.record["summary"].get("method") if made else None


def normalization_for(expression: object, asked: Normalization) -> Normalization:
    """What `summarize` wrote has had the normalisation of the method that the user chose."""
    return "none" if asked == "auto" and summary_method(expression) else asked


def load_annotation(source: TableSource | Findings) -> ProbesetAnnotation:
    if of_loci := outputs_of("loci", source):
        return annotation_of_loci(of_loci.table("loci"))
    if design := outputs_of("design", source):
        return read_probeset_annotation(design.folder or design.tables["probesets"], design.tables.get("loci"))
    if isinstance(source, Findings):
        raise OptionError(f"The annotation must be the result of `design`, not of `{source.run.command}`.")
    return read_probeset_annotation(source)


class DesignedArray:
    def __init__(self, design: Outputs, loci: pd.DataFrame, genome: PathLike | None) -> None:
        tables = design.table("probes"), design.table("controls")
        probes, controls = (table if isinstance(table, pd.DataFrame) else read_table(table) for table in tables)
        self.probes = probes[_PROBE_COLUMNS].assign(
            family=probes["locus"].map(loci["family"]),
            affinity=pd.to_numeric(probes["affinity"]),
            worst_ratio=pd.to_numeric(probes["worst_ratio"], errors="coerce"),
        )
        self.controls = pd.Index(controls["probeset"][controls["role"] == "antigenomic"].unique())
        self.loci, self.genome = loci, _recorded_genome(design) if genome is None else Path(genome)
        if self.genome is None:
            caution(
                "The design's genome was not found, so every locus was taken to be a close paralog of its whole "
                "family, and only each family's strongest changes are called. Give it with --genome."
            )

    @cached_property
    def sequences(self) -> dict[str, str]:
        """The plus strand of each locus that is in the genome."""
        if self.genome is None:
            return {}
        by_chrom = dict(list(self.loci.groupby("chrom")))
        sequences: dict[str, str] = {}
        for record in read_fasta(self.genome):
            if record.name in by_chrom:
                spans = by_chrom[record.name][["start", "end"]].itertuples()
                sequences |= {locus: record.letters[start:end].decode() for locus, start, end in spans}
        own = self.probes[self.probes["locus"].isin(sequences.keys())].drop_duplicates("locus")
        pairs = zip(own["sequence"], (sequences[locus].upper() for locus in own["locus"]), strict=True)
        if own.empty or not all(probe in bases or reverse_complement(probe) in bases for probe, bases in pairs):
            raise InputError(f"{self.genome} lacks the design's probes. Give --genome the one that it was made on.")
        return sequences

    def leaked_signal(self, model: Any, method: str | None, gains: pd.Series, probesets: pd.Index) -> pd.DataFrame:
        """By this hybridisation model, in signals from this method of `summarize`."""
        from wherefrom.probes.design.paralogs import leaked_signal  # loads numba

        average = "mean" if method == "li-wong" else "median"
        return leaked_signal(self.probes, gains, probesets, self.sequences, model, average)


def _recorded_genome(design: Outputs) -> Path | None:
    """The file that the design read, if it still has the same checksum.

    Releases before 0.3.0 recorded its path only as it was given, most likely from a folder above the design's.
    """
    record, folder = design.record, design.folder or Path()
    given, absolute = Path(record["options"]["genome"]), record["summary"].get("genome")
    places = [Path(absolute), given] if absolute else [base / given for base in (Path(), *folder.absolute().parents)]
    read = [file for file in record["inputs"] if Path(file["path"]).name == given.name]
    sizes, checksums = ({file[fact] for file in read} for fact in ("bytes", "sha256"))
    alike = (place for place in places if place.is_file() and place.stat().st_size in sizes)
    return next((place for place in alike if checksum(place) in checksums), None)


class RowAnnotation:
    """What is known of the measured rows. `named` are loci to draw, and `regions` are another study's."""

    def __init__(
        self, data: Expression, source: Any, genome: PathLike | None, named: Sequence[str], regions: PathLike | None
    ) -> None:
        design, measured, needs_loci = outputs_of("design", source), data.values.index, named or regions is not None
        if genome is not None and design is None:
            raise OptionError("--genome is used only when --annotation is the output folder of `design`.")
        if source is None and needs_loci:
            raise OptionError(f"--{'locus' if named else 'regions'} needs --annotation, which gives the loci.")
        if design is None and isinstance(source, str | os.PathLike) and Path(source, "controls.tsv").is_file():
            raise InputError(
                f"{source} looks like the folder of `design` but has no run.json, without which a paralog's signal "
                "would be called too. Put its run.json back."
            )
        known = None if source is None else load_annotation(source)
        self.loci = known.loci() if known and (needs_loci or not known.only_names_genes) else None
        self.array = DesignedArray(design, self.loci, genome) if design and self.loci is not None else None
        self.regions = None if regions is None else read_regions(regions)
        self.named = resolve_names(named, self.loci.index, "locus") if named and self.loci is not None else []
        self.row, own = "gene", data.annotation
        self.columns = own.loc[:, ~own.columns.duplicated()].drop(columns=_OURS, errors="ignore")
        if known and self.loci is not None:
            self.row, noun = ("locus", "feature") if outputs_of("loci", source) else ("probeset", "probeset")
            places = known.probesets()["locus"]
            self.columns["locus"] = locus = _by_row(places[places.isin(self.loci.index)], measured, noun)
            if len(unplaced := measured[locus == ""].drop(self.array.controls if self.array else [], errors="ignore")):
                note(f"The annotation has no locus for {counted(len(unplaced), noun)}: {listing(unplaced, 3)}.")
        elif known:
            self.columns["symbol"] = _by_row(known.symbols(measured), measured, "probeset")

    def described(self, table: pd.DataFrame, *, symbols_only: bool = False) -> pd.DataFrame:
        columns = self.columns[as_list(symbol_column(self.columns))] if symbols_only else self.columns
        columns = columns.drop(columns=table.columns, errors="ignore")
        return pd.concat([table, columns.reindex(table.index)], axis=1) if len(columns.columns) else table


def _by_row(known: pd.Series, measured: pd.Index, noun: str) -> pd.Series:
    if not measured.isin(known.index).any():
        raise InputError(
            f"No {noun} is in the annotation. The expression has {listing(measured, 3)}; "
            f"the annotation has {listing(known.index, 3) or 'none that can be used'}."
        )
    return known.reindex(measured).fillna("")
