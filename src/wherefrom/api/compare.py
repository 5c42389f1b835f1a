"""`wherefrom.compare`: differential expression by gene, and by locus and repeat family."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wherefrom.api.models import load_model
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression, Scale
from wherefrom.core.run import note, recording
from wherefrom.core.tsv import write_tsv
from wherefrom.differential.artefacts import NORMALISATION, PARALOG, drift_cautions, without_artefacts
from wherefrom.differential.calls import Thresholds
from wherefrom.differential.comparison import Comparison, compare_genes, shift_cautions, trend_helps
from wherefrom.differential.diagnosis import check_design, copy_cautions, ignored_batches
from wherefrom.differential.hypotheses import file_label
from wherefrom.differential.loci import Overlap, as_bed, collapse_to_loci, overlap_regions, tally_families
from wherefrom.differential.preparation import Normalization, prepare
from wherefrom.differential.questions import pose
from wherefrom.formats.affymetrix.probeset_annotation import ProbesetAnnotation
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.designed_arrays import DesignedArray, load_annotation, load_designed_array, normalization_for
from wherefrom.inputs.expression import load_study
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

DESIGNED_MIN_FOLD = 2  # as in Becker et al. 2017


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CompareResult(Result):
    """`differential` holds the main test. With several contrasts that is their joint F, and `contrasts` has each."""

    differential: pd.DataFrame
    contrasts: Mapping[str, pd.DataFrame]
    samples: pd.DataFrame
    loci: pd.DataFrame | None
    families: pd.DataFrame | None
    overlap: Overlap | None
    comparison: Comparison
    cautions: Sequence[str]

    @property
    def answer(self) -> str:
        summary, thresholds = self.summary, self.comparison.thresholds
        genes = counted(summary["tested"], "gene" if self.loci is None else "probeset")
        text = f"For {summary['test']}, {summary['called']:,} of {genes} differ ({thresholds})"
        if summary["called"] and "up" in summary:
            text += f", {summary['up']:,} up and {summary['down']:,} down"
        if self.loci is not None and summary["called"]:
            text += f". So do {summary['called_loci']:,} of {counted(len(self.loci), 'locus', 'loci')}"
        if summary.get("enriched_families"):
            text += f", with an excess in {listing(summary['enriched_families'], 3)}"
        if (overlap := self.overlap) and overlap.called_loci:
            text += f"; {overlap.shared_loci:,} overlap the other study's regions, "
            text += f"against {overlap.expected:,.1f} by chance (p = {overlap.p:.2g})"
        causes = {PARALOG: "a paralog's signal", NORMALISATION: "normalisation"}
        if explained := [f"{causes[cause]} ({loci:,})" for cause, loci in summary.get("explained_loci", {}).items()]:
            text += f". Other loci are not called because {' or '.join(explained)} could explain their change"
        return text + (". Read the notes before relying on this." if self.cautions else ".")

    def tables(self) -> dict[str, pd.DataFrame]:
        numbered = enumerate(self.contrasts.items(), 1)
        return super().tables() | {f"contrast{number}_{file_label(name)}": table for number, (name, table) in numbered}

    def files(self) -> dict[str, Callable[[Path], object]]:
        return {} if self.loci is None else {"loci.bed": partial(write_tsv, as_bed(self.loci), header=False)}

    def page(self) -> Page:
        from wherefrom.report.compare import compare_page

        return compare_page(self.comparison, self.tables(), self.overlap, self.cautions)


def compare(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    design: str | None = None,
    contrast: Sequence[str] | Sequence[Sequence[str]] = (),
    combine: Sequence[str] | Sequence[Sequence[str]] = (),
    term: str | None = None,
    within: Mapping[str, str] | Sequence[str] | None = None,
    trend: bool | None = None,
    robust: bool = True,
    fdr: float = 0.05,
    min_fold: float | None = None,
    min_intensity: float = 0,
    min_count: float = 10,
    normalize: Normalization = "auto",
    annotation: TableSource | Result | None = None,
    genome: PathLike | None = None,
    regions: PathLike | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> CompareResult:
    """Test each gene with a linear model and moderated variances.

    Args:
        expression: Counts, linear or log2 values by gene and sample, or the result or folder of `summarize`.
        samples: The sample sheet, with a column for each variable.
        design: A formula over the sheet, such as "~ batch + group". By default, the tested columns alone.
        contrast: A column, a level and its reference, such as ("group", "B", "A"); or a list of those.
        combine: A column and a sum of its levels, such as ("group", "B - (A + C)/2"); or a list of those.
        term: A column or interaction to test as a whole, such as "dose" or "genotype:drug".
        within: The level at which to hold each interacting factor.
        trend: Let the prior variance follow intensity. By default on, except for counts and for under 100 genes.
        robust: Shield the prior from outlying variances.
        fdr: The false discovery rate of the calls.
        min_fold: The smallest ratio to call, either way. By default none, or 2 between groups on a designed array.
        min_intensity: The smallest median of the brightest group to call, unlogged.
        min_count: For counts, the reads that a gene needs in as many samples as a group has.
        normalize: "auto", "none" or "quantile".
        annotation: The result or folder of `design`, or a table of probesets and their loci. Adds results by locus
            and family. With a design, changes that a paralog or normalisation could explain are not called.
            A table of probesets and their genes alone adds the column `symbol`.
        genome: The design's genome, if it is no longer where `design` read it.
        regions: A BED or GTF file of another study, to test the called loci for overlap.
        scale: "counts", "linear" or "log2". By default it is inferred.
        transcripts: A table or GTF that gives each transcript's gene, for quantifier files.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Unused: nothing here is random.
        threads: By default, all cores.
    """
    with recording("compare", locals()) as run:
        thresholds = Thresholds(fdr, 1 if min_fold is None else min_fold, min_intensity)
        if regions is not None and annotation is None:
            raise OptionError("--regions needs --annotation, which says where each probeset lies.")
        known = None if annotation is None else load_annotation(annotation)
        located = known is not None and (regions is not None or not known.only_names_genes)
        array = load_designed_array(annotation, known.loci(), genome, expression) if known and located else None
        if genome is not None and array is None:
            raise OptionError("--genome is used only when --annotation is the output folder of `design`.")
        other_study = None if regions is None else _read_regions(regions)
        data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
        model, hypotheses = pose(sheet, design, _listed(contrast), _listed(combine), term, _listed(within))
        cautions = [text for hypothesis in hypotheses[::-1] for text in check_design(model, hypothesis)]
        cautions += ignored_batches(model, hypotheses[0], sheet)
        if known and not located:
            data = replace(data, annotation=data.annotation.assign(symbol=_symbols(data.values.index, known)))
        if len(model.variables) < len(sheet):
            data = replace(data, values=data.values[model.variables.index])
        prepared = prepare(data, model.matrix, normalize=normalization_for(expression, normalize), min_count=min_count)
        trend = trend_helps(prepared) if trend is None else trend
        if array and min_fold is None and all(map(model.is_label, hypotheses[0].variables)):
            thresholds = replace(thresholds, min_fold=DESIGNED_MIN_FOLD)
        comparison = compare_genes(prepared, model, hypotheses, thresholds, trend=trend, robust=robust)
        if array:
            comparison = _screened(comparison, array)
            cautions += _array_cautions(comparison, array)
        cautions = list(dict.fromkeys(cautions + copy_cautions(data.values) + shift_cautions(comparison)))
        for caution in cautions:
            note(caution)
        tables = {name: _described(table, data) for name, table in comparison.tables.items()}
        differential = tables.pop(hypotheses[0].name)
        loci = overlap = None
        if known and located:
            differential, loci = _by_locus(differential, known, array, fdr)
        if loci is not None and other_study is not None:
            loci["shared_bases"], overlap = overlap_regions(loci, other_study)
        families = None if loci is None else tally_families(loci)
        return CompareResult(
            run=run,
            summary=_summary(comparison, data, loci, families, overlap),
            differential=differential,
            contrasts=tables,
            samples=sheet.loc[model.variables.index].rename_axis("sample"),
            loci=loci,
            families=families,
            overlap=overlap,
            comparison=comparison,
            cautions=cautions,
        )


def _read_regions(path: PathLike) -> pd.DataFrame:
    from wherefrom.formats.genomic.regions import read_regions

    return read_regions(path)


def _screened(comparison: Comparison, array: DesignedArray) -> Comparison:
    tables = {
        name: without_artefacts(table, array.controls, partial(array.leaked_signal, load_model()))
        for name, table in comparison.tables.items()
    }
    return replace(comparison, tables=tables)


def _array_cautions(comparison: Comparison, array: DesignedArray) -> list[str]:
    cautions = drift_cautions(next(iter(comparison.tables.values())), array.controls, comparison.thresholds.fdr)
    if array.genome is None:
        cautions.append(
            "The design's genome was not found, so every locus was taken to be a close paralog of its whole family, "
            "and only each family's strongest changes are called. Give it with --genome."
        )
    return cautions


def _listed(given: Mapping[str, str] | Sequence[Any] | None) -> list[Sequence[str]]:
    """One tuple, several, or a mapping, as a list of tuples."""
    if isinstance(given, Mapping):
        return list(given.items())
    return [given] if given and isinstance(given[0], str) else list(given or ())


def _described(table: pd.DataFrame, data: Expression) -> pd.DataFrame:
    """Add the expression table's own columns, such as gene symbols."""
    if data.annotation.columns.empty:
        return table
    extra = data.annotation.loc[:, ~data.annotation.columns.duplicated()]
    return table.join(extra.drop(columns=[*table.columns, "gene", "locus", "explained_by", "paralog"], errors="ignore"))


def _require_shared(measured: pd.Index, annotated: pd.Index) -> None:
    if not measured.isin(annotated).any():
        raise InputError(
            f"No probeset is in the annotation. The expression has {listing(measured, 3)}; "
            f"the annotation has {listing(annotated, 3) or 'none that can be used'}."
        )


def _symbols(probesets: pd.Index, known: ProbesetAnnotation) -> pd.Series:
    genes = known.symbols(probesets)
    _require_shared(probesets, genes.index)
    return genes.reindex(probesets).fillna("")


def _by_locus(
    tests: pd.DataFrame, known: ProbesetAnnotation, array: DesignedArray | None, fdr: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    loci, probesets = known.loci(), known.probesets()
    tests = tests.assign(locus=probesets["locus"].reindex(tests.index).fillna(""))
    unplaced = tests.index[~tests["locus"].isin(loci.index)]
    _require_shared(tests.index, probesets.index[probesets["locus"].isin(loci.index)])
    if len(unplaced := unplaced.drop(array.controls if array else [], errors="ignore")):
        note(f"The annotation has no locus for {counted(len(unplaced), 'probeset')}: {listing(unplaced, 3)}.")
    return tests, collapse_to_loci(tests, loci, fdr)


def _summary(
    comparison: Comparison,
    data: Expression,
    loci: pd.DataFrame | None,
    families: pd.DataFrame | None,
    overlap: Overlap | None,
) -> dict[str, Any]:
    (name, main), *others = comparison.tables.items()
    summary = {
        "test": name,
        "design": comparison.design.formula,
        "scale": data.scale,
        "samples": len(comparison.design.matrix),
        "trend": comparison.trend,
        "robust": comparison.robust,
        "residual_df": comparison.tests.residual_df.max(),
        "prior_df": comparison.tests.moderation.prior_df.max(),
        **_tally(main),
    }
    if others:
        summary["contrasts"] = {name: _tally(table) for name, table in others}
    if loci is not None:
        summary |= {"loci": len(loci), "called_loci": int(loci["called"].sum())}
    if loci is not None and "explained_by" in loci:
        summary["explained_loci"] = loci["explained_by"][loci["explained_by"] != ""].value_counts().to_dict()
    if families is not None:
        summary["enriched_families"] = list(families.index[families["q"] <= comparison.thresholds.fdr])
    if overlap is not None:
        summary["overlap"] = asdict(overlap)
    return summary


def _tally(table: pd.DataFrame) -> dict[str, int]:
    tally = {"tested": len(table), "called": int(table["called"].sum())}
    if "log2_fold" in table:
        signs = np.sign(table["log2_fold"].to_numpy()[table["called"].to_numpy()])
        tally |= {"up": int(np.sum(signs > 0)), "down": int(np.sum(signs < 0))}
    return tally
