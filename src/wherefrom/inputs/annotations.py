"""What `compare --annotation` tells of the measured rows: their genes, or their loci and the array that they are on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.findings import Findings
from wherefrom.core.output import read_record
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.formats.affymetrix.probeset_annotation import ProbesetAnnotation, annotation_of_loci
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.designed_arrays import DesignedArray, load_annotation, load_designed_array


@dataclass(frozen=True)
class AnnotationOptions:
    annotation: TableSource | Findings | None
    genome: PathLike | None
    regions: PathLike | None
    named: Sequence[str]  # loci to draw


@dataclass(frozen=True)
class RowAnnotation:
    known: ProbesetAnnotation | None = None
    loci: pd.DataFrame | None = None  # None if the probesets only have genes
    array: DesignedArray | None = None
    regions: pd.DataFrame | None = None  # of another study
    named: Sequence[str] = ()
    row: str = "gene"  # what a measured row is: a gene, a probeset or a locus

    def columns(self, measured: pd.Index) -> dict[str, pd.Series]:
        """The `symbol` or the `locus` of each measured row, or "" where it has none."""
        if self.known is None:
            return {}
        known = self.known.symbols(measured) if self.loci is None else self.known.probesets()["locus"]
        known = known if self.loci is None else known[known.isin(self.loci.index)]
        noun = "feature" if self.row == "locus" else "probeset"
        if not measured.isin(known.index).any():
            raise InputError(
                f"No {noun} is in the annotation. The expression has {listing(measured, 3)}; "
                f"the annotation has {listing(known.index, 3) or 'none that can be used'}."
            )
        if self.loci is None:
            return {"symbol": known.reindex(measured).fillna("")}
        unplaced = measured[~measured.isin(known.index)].drop(
            self.array.controls if self.array else [], errors="ignore"
        )
        if len(unplaced):
            note(f"The annotation has no locus for {counted(len(unplaced), noun)}: {listing(unplaced, 3)}.")
        return {"locus": known.reindex(measured).fillna("")}


def load_row_annotation(options: AnnotationOptions, expression: ExpressionSource) -> RowAnnotation:
    source, needs_loci = options.annotation, options.regions is not None or bool(options.named)
    if source is None and needs_loci:
        raise OptionError(f"--{'locus' if options.named else 'regions'} needs --annotation, which gives the loci.")
    of_loci = _of_loci(source)
    known = of_loci or (None if source is None else load_annotation(source))
    loci = known.loci() if known and (needs_loci or not known.only_names_genes) else None
    array = None if loci is None or of_loci else load_designed_array(source, loci, options.genome, expression)
    if options.genome is not None and array is None:
        raise OptionError("--genome is used only when --annotation is the output folder of `design`.")
    if known is None or loci is None:
        return RowAnnotation(known)
    named = resolve_names(options.named, loci.index, "locus") if options.named else []
    return RowAnnotation(known, loci, array, _regions(options.regions), named, "locus" if of_loci else "probeset")


def _of_loci(source: TableSource | Findings | None) -> ProbesetAnnotation | None:
    """The result or folder of `loci`, for which any of its files of loci may stand."""
    if isinstance(source, Findings):
        return annotation_of_loci(source.tables()["loci"]) if source.run.command == "loci" else None
    if not isinstance(source, str | os.PathLike):
        return None
    folder = Path(source).parent if Path(source).name in ("loci.tsv", "loci.gtf", "loci.bed") else Path(source)
    return annotation_of_loci(folder / "loci.tsv") if (read_record(folder) or {}).get("command") == "loci" else None


def _regions(path: PathLike | None) -> pd.DataFrame | None:
    if path is None:
        return None
    from wherefrom.formats.genomic.regions import read_regions

    return read_regions(path)
