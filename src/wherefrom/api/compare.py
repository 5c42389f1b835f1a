"""`wherefrom.compare`: differential expression by gene, and by locus and repeat family."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wherefrom.api.inputs import load_study
from wherefrom.api.result import Result
from wherefrom.arrays.differential.calls import Thresholds
from wherefrom.arrays.differential.comparison import Comparison, compare_genes, shift_cautions
from wherefrom.arrays.differential.diagnosis import check_design, ignored_batches
from wherefrom.arrays.differential.hypotheses import file_label
from wherefrom.arrays.differential.loci import Overlap, as_bed, collapse_to_loci, overlap_regions, tally_families
from wherefrom.arrays.differential.preparation import Normalization, prepare
from wherefrom.arrays.differential.questions import pose
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression, Scale
from wherefrom.core.output import read_record
from wherefrom.core.run import note, recording
from wherefrom.core.tsv import write_tsv
from wherefrom.formats.expression import ExpressionSource
from wherefrom.formats.files import PathLike
from wherefrom.formats.probeset_annotation import ProbesetAnnotation, annotation_of, read_probeset_annotation
from wherefrom.formats.regions import read_regions
from wherefrom.formats.tables import TableSource

if TYPE_CHECKING:
    from wherefrom.report.page import Page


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
    within: Mapping[str, str] | None = None,
    trend: bool | None = None,
    robust: bool = True,
    fdr: float = 0.05,
    min_fold: float = 1,
    min_intensity: float = 0,
    min_count: float = 10,
    normalize: Normalization = "auto",
    annotation: TableSource | Result | None = None,
    regions: PathLike | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> CompareResult:
    """Test each gene with a linear model and moderated variances.

    `design` is a formula over the sample sheet, such as "~ batch + group". Say what to test with `contrast`
    ("group", "B", "A"), with `combine` ("group", "B - (A + C)/2"), with a list of either, or with `term` ("dose",
    "genotype:drug"). `within` fixes the level of an interacting factor. `trend` is on by default except for counts,
    whose voom weights already follow it. `annotation`, the output of `design`, adds results by locus and repeat
    family, and `regions` (BED or GTF) tests the called loci for overlap with another study.
    """
    with recording("compare", locals()) as run:
        thresholds = Thresholds(fdr, min_fold, min_intensity)
        if regions is not None and annotation is None:
            raise OptionError("--regions needs --annotation, which says where each probeset lies.")
        known = None if annotation is None else load_annotation(annotation)
        other_study = None if regions is None else read_regions(regions)
        data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts)
        model, hypotheses = pose(sheet, design, _listed(contrast), _listed(combine), term, within or {})
        cautions = [text for hypothesis in hypotheses[::-1] for text in check_design(model, hypothesis)]
        cautions += ignored_batches(model, hypotheses[0], sheet)
        data = replace(data, values=data.values[model.variables.index])
        prepared = prepare(data, model.matrix, normalize=normalization_for(expression, normalize), min_count=min_count)
        trend = data.scale != "counts" if trend is None else trend
        comparison = compare_genes(prepared, model, hypotheses, thresholds, trend=trend, robust=robust)
        cautions = list(dict.fromkeys(cautions + shift_cautions(comparison)))
        for caution in cautions:
            note(caution)
        tables = {name: _described(table, data) for name, table in comparison.tables.items()}
        differential = tables.pop(hypotheses[0].name)
        loci = overlap = None
        if known is not None:
            differential, loci = _by_locus(differential, known, fdr)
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


def load_annotation(annotation: TableSource | Result) -> ProbesetAnnotation:
    if not isinstance(annotation, Result):
        return read_probeset_annotation(annotation)
    if annotation.run.command != "design":
        raise OptionError(f"The annotation must be the result of `design`, not of `{annotation.run.command}`.")
    return annotation_of(annotation.tables()["probesets"], annotation.tables()["loci"])


def summarize_folder(expression: ExpressionSource) -> Path | None:
    """The output folder of `summarize` that the expression comes from, if it does."""
    if not isinstance(expression, str | os.PathLike):
        return None
    folder = Path(expression).parent if Path(expression).name == "expression.tsv" else Path(expression)
    return folder if (read_record(folder) or {}).get("command") == "summarize" else None


def normalization_for(expression: ExpressionSource, asked: Normalization) -> Normalization:
    """What `summarize` wrote has had the normalisation of the method that the user chose."""
    return "none" if asked == "auto" and summarize_folder(expression) else asked


def _listed(given: Sequence[Any]) -> list[Sequence[str]]:
    return [given] if given and isinstance(given[0], str) else list(given)


def _described(table: pd.DataFrame, data: Expression) -> pd.DataFrame:
    """Add the expression table's own columns, such as gene symbols."""
    extra = data.annotation.loc[:, ~data.annotation.columns.duplicated()]
    return table.join(extra.drop(columns=[*table.columns, "gene", "locus"], errors="ignore"))


def _by_locus(tests: pd.DataFrame, known: ProbesetAnnotation, fdr: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    loci, probesets = known.loci(), known.probesets()
    tests = tests.assign(locus=probesets["locus"].reindex(tests.index).fillna(""))
    unplaced = tests.index[~tests["locus"].isin(loci.index)]
    if len(unplaced) == len(tests):
        raise InputError(
            f"No probeset is in the annotation. The expression has {listing(tests.index, 3)}; "
            f"the annotation has {listing(probesets.index, 3)}."
        )
    if len(unplaced):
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
    if families is not None:
        summary["enriched_families"] = list(families.index[families["q"] <= comparison.thresholds.fdr])
    if overlap is not None:
        summary["overlap"] = asdict(overlap)
    return summary


def _tally(table: pd.DataFrame) -> dict[str, int]:
    tally = {"tested": len(table), "called": int(table["called"].sum())}
    if "log2_fold" in table:
        signs = np.sign(table["log2_fold"][table["called"]])
        tally |= {"up": int(np.sum(signs > 0)), "down": int(np.sum(signs < 0))}
    return tally
