"""What `compare` and `titration` learn from the outputs of `design` and `summarize`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, OptionError
from wherefrom.core.findings import Findings
from wherefrom.core.output import read_record
from wherefrom.core.sequences import reverse_complement
from wherefrom.differential.preparation import Normalization
from wherefrom.formats.affymetrix.probeset_annotation import (
    ProbesetAnnotation,
    annotation_of,
    design_folder,
    read_probeset_annotation,
)
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, checksum
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.probes.model.hybridisation import HybridisationModel

_PROBE_COLUMNS = ["probeset", "locus", "strand", "sequence", "affinity", "worst_locus", "worst_ratio"]


@dataclass(frozen=True)
class DesignedArray:
    probes: pd.DataFrame  # with their locus's family
    loci: pd.DataFrame
    controls: pd.Index  # the antigenomic probesets
    genome: Path | None
    average: str  # over the probes of a probeset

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

    def leaked_signal(self, model: HybridisationModel, gains: pd.Series, probesets: pd.Index) -> pd.DataFrame:
        from wherefrom.probes.design.paralogs import leaked_signal

        return leaked_signal(self.probes, gains, probesets, self.sequences, model, self.average)


def _holds(sequence: str, probe: str) -> bool:
    return probe in sequence.upper() or reverse_complement(probe) in sequence.upper()


def load_annotation(annotation: TableSource | Findings) -> ProbesetAnnotation:
    if not isinstance(annotation, Findings):
        return read_probeset_annotation(annotation)
    if annotation.run.command != "design":
        raise OptionError(f"The annotation must be the result of `design`, not of `{annotation.run.command}`.")
    return annotation_of(annotation.tables()["probesets"], annotation.tables()["loci"])


def load_designed_array(
    annotation: TableSource | Findings | None, loci: pd.DataFrame, genome: PathLike | None, expression: ExpressionSource
) -> DesignedArray | None:
    """None unless the annotation is the result or the folder of `design`."""
    if isinstance(annotation, Findings):
        tables, record, folder = annotation.tables(), annotation.run.as_json(annotation.summary), Path()
    elif annotation is not None and (found := design_folder(annotation)) and (record := read_record(found) or {}):
        tables, folder = {name: read_table(found / f"{name}.tsv") for name in ("probes", "controls")}, found
    else:
        return None
    probes, controls = tables["probes"][_PROBE_COLUMNS], tables["controls"]
    return DesignedArray(
        probes.assign(
            family=probes["locus"].map(loci["family"]),
            affinity=pd.to_numeric(probes["affinity"]),
            worst_ratio=pd.to_numeric(probes["worst_ratio"], errors="coerce"),
        ),
        loci,
        pd.Index(controls["probeset"][controls["role"] == "antigenomic"].unique()),
        _recorded_genome(record, folder) if genome is None else Path(genome),
        "mean" if summary_method(expression) == "li-wong" else "median",
    )


def _recorded_genome(record: Mapping[str, Any], folder: Path) -> Path | None:
    """The file that the design read, if it still has the same checksum.

    Releases before 0.3.0 recorded its path only as it was given, most likely from a folder above the design's.
    """
    given, absolute = Path(record["options"]["genome"]), record["summary"].get("genome")
    places = [Path(absolute), given] if absolute else [base / given for base in (Path(), *folder.absolute().parents)]
    read = [file for file in record["inputs"] if Path(file["path"]).name == given.name]
    sizes, checksums = ({file[fact] for file in read} for fact in ("bytes", "sha256"))
    alike = (place for place in places if place.is_file() and place.stat().st_size in sizes)
    return next((place for place in alike if checksum(place) in checksums), None)


def summarize_folder(expression: ExpressionSource) -> Path | None:
    """The output folder of `summarize` that the expression comes from, if it does."""
    if not isinstance(expression, str | os.PathLike):
        return None
    folder = Path(expression).parent if Path(expression).name == "expression.tsv" else Path(expression)
    return folder if (read_record(folder) or {}).get("command") == "summarize" else None


def summary_method(expression: ExpressionSource) -> str | None:
    """The method of `summarize` that made the expression, if that is where it comes from."""
    if isinstance(expression, Findings):
        return expression.summary["method"] if expression.run.command == "summarize" else None
    folder = summarize_folder(expression)
    return (read_record(folder) or {})["summary"].get("method") if folder else None


def normalization_for(expression: ExpressionSource, asked: Normalization) -> Normalization:
    """What `summarize` wrote has had the normalisation of the method that the user chose."""
    return "none" if asked == "auto" and summary_method(expression) else asked
