"""What `compare` and `titration` learn of the measured rows from `--annotation`, and from `summarize`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.findings import Findings, Outputs, find_outputs
from wherefrom.core.run import note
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
from wherefrom.formats.tables.table import TableSource, read_table

_PROBE_COLUMNS = ["probeset", "locus", "strand", "sequence", "affinity", "worst_locus", "worst_ratio"]
# The files that stand for a command's whole folder.
_MAIN_FILES = {
    "design": ("probes.tsv", "probesets.tsv", "loci.tsv"),
    "loci": ("loci.tsv", "loci.gtf", "loci.bed"),
    "summarize": ("expression.tsv",),
}


def outputs_of(command: str, source: object) -> Outputs | None:
    found = find_outputs(source, *_MAIN_FILES[command])
    return found if found and found.command == command else None


def summary_method(expression: object) -> str | None:
    """The method of `summarize` that made the expression, if that is where it comes from."""
    made = outputs_of("summarize", expression)
    return made.record["summary"].get("method") if made else None


def normalization_for(expression: object, asked: Normalization) -> Normalization:
    """What `summarize` wrote has had the normalisation of the method that the user chose."""
    return "none" if asked == "auto" and summary_method(expression) else asked


def load_annotation(source: TableSource | Findings) -> ProbesetAnnotation:
    if of_loci := outputs_of("loci", source):
        return annotation_of_loci(of_loci.tables["loci"])
    if design := outputs_of("design", source):
        return read_probeset_annotation(design.folder or design.tables["probesets"], design.tables.get("loci"))
    if isinstance(source, Findings):
        raise OptionError(f"The annotation must be the result of `design`, not of `{source.run.command}`.")
    return read_probeset_annotation(source)


class DesignedArray:
    def __init__(self, design: Outputs, loci: pd.DataFrame, genome: PathLike | None) -> None:
        tables = design.tables["probes"], design.tables["controls"]
        probes, controls = (table if isinstance(table, pd.DataFrame) else read_table(table) for table in tables)
        self.probes = probes[_PROBE_COLUMNS].assign(
            family=probes["locus"].map(loci["family"]),
            affinity=pd.to_numeric(probes["affinity"]),
            worst_ratio=pd.to_numeric(probes["worst_ratio"], errors="coerce"),
        )
        self.controls = pd.Index(controls["probeset"][controls["role"] == "antigenomic"].unique())
        self.loci, self.genome = loci, _recorded_genome(design) if genome is None else Path(genome)
        self.cautions = [
            "The design's genome was not found, so every locus was taken to be a close paralog of its whole family, "
            "and only each family's strongest changes are called. Give it with --genome."
        ] * (self.genome is None)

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
        if own.empty or not all(_holds(sequences[probe.locus], probe.sequence) for probe in own.itertuples()):
            raise InputError(f"{self.genome} lacks the design's probes. Give --genome the one that it was made on.")
        return sequences


def _holds(sequence: str, probe: str) -> bool:
    return probe in sequence.upper() or reverse_complement(probe) in sequence.upper()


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


@dataclass(frozen=True)
class RowAnnotation:
    columns: Mapping[str, pd.Series]  # the `symbol` or the `locus` of each measured row, or "" where it has none
    row: str = "gene"  # what a measured row is: a gene, a probeset or a locus
    loci: pd.DataFrame | None = None
    named: Sequence[str] = ()  # loci to draw
    array: DesignedArray | None = None


def annotate_rows(
    measured: pd.Index,
    source: TableSource | Findings | None,
    genome: PathLike | None,
    named: Sequence[str],
    regions: bool,
) -> RowAnnotation:
    design = outputs_of("design", source)
    if genome is not None and design is None:
        raise OptionError("--genome is used only when --annotation is the output folder of `design`.")
    if source is None:
        if named or regions:
            raise OptionError(f"--{'locus' if named else 'regions'} needs --annotation, which gives the loci.")
        return RowAnnotation({})
    known = load_annotation(source)
    if known.only_names_genes and not (named or regions):
        return RowAnnotation({"symbol": _by_row(known.symbols(measured), measured, "probeset")})
    loci, (row, noun) = known.loci(), ("locus", "feature") if outputs_of("loci", source) else ("probeset", "probeset")
    array, places = DesignedArray(design, loci, genome) if design else None, known.probesets()["locus"]
    locus = _by_row(places[places.isin(loci.index)], measured, noun)
    if len(unplaced := measured[locus == ""].drop(array.controls if array else [], errors="ignore")):
        note(f"The annotation has no locus for {counted(len(unplaced), noun)}: {listing(unplaced, 3)}.")
    return RowAnnotation({"locus": locus}, row, loci, resolve_names(named, loci.index, "locus") if named else (), array)


def _by_row(known: pd.Series, measured: pd.Index, noun: str) -> pd.Series:
    if not measured.isin(known.index).any():
        raise InputError(
            f"No {noun} is in the annotation. The expression has {listing(measured, 3)}; "
            f"the annotation has {listing(known.index, 3) or 'none that can be used'}."
        )
    return known.reindex(measured).fillna("")
