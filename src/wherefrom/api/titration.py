"""`wherefrom.titration`: how well a platform or method measures RNAs A and B and their known mixtures."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression, Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import note, recording
from wherefrom.differential.preparation import Normalization, prepare
from wherefrom.differential.titration import evaluation
from wherefrom.differential.titration.agreement import agreements, fold_changes
from wherefrom.differential.titration.evaluation import Measured
from wherefrom.differential.titration.samples import label_cautions, rna_labels
from wherefrom.differential.titration.strata import by_stratum, choose_splits
from wherefrom.formats.affymetrix.probeset_annotation import read_probeset_annotation
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.designed_arrays import load_annotation, normalization_for, summarize_folder, summary_method
from wherefrom.inputs.expression import load_study
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TitrationResult(Result):
    """`performance`, `repeatability` and `response` have rows for each platform, whole and in each stratum."""

    performance: pd.DataFrame
    repeatability: pd.DataFrame
    response: pd.DataFrame
    probesets: pd.DataFrame
    samples: pd.DataFrame
    agreement: pd.DataFrame | None
    fold_changes: pd.DataFrame | None
    cautions: Sequence[str]
    methods: Mapping[str, str]

    @property
    def answer(self) -> str:
        platforms, (mixed_c, mixed_d) = self.summary["platforms"], self.summary["mixtures"]
        if len(platforms) == 1:
            text = _verdict(next(iter(platforms.values())), mixed_c, mixed_d)
        else:
            ratios = (f"{_ratio(measures['ratio_75'])} in {name}" for name, measures in platforms.items())
            text = f"75% of probesets titrate in order once A and B differ {listing(ratios, 6)}."
        if self.agreement is not None:
            low, high = (f"{r2:.2f}" for r2 in self.agreement["r2"].agg(["min", "max"]))
            text += f" Fold changes agree with R² = {low if low == high else f'{low} to {high}'}."
        return text + (" Check the sample labels: see the notes." if self.cautions else "")

    def page(self) -> Page:
        from wherefrom.report.titration import titration_page

        return titration_page(self.tables(), self.summary, self.methods, self.cautions)


def _ratio(ratio: float) -> str:
    return "beyond the measured range" if np.isnan(ratio) else f"{ratio:.2f}-fold"


def _verdict(measures: Mapping[str, float], mixed_c: float, mixed_d: float) -> str:
    text = "" if np.isnan(measures["median_cv"]) else f"The median CV of replicates is {measures['median_cv']:.1%}. "
    if measures["probesets"] < evaluation.FEWEST_PROBESETS:
        text += f"It takes {evaluation.FEWEST_PROBESETS} probesets to measure the titration response."
    elif np.isnan(measures["ratio_75"]):
        text += "At no difference between A and B do 75% of probesets titrate in order."
    else:
        text += f"75% of probesets titrate in order once A and B differ {_ratio(measures['ratio_75'])}."
    if measures["differential"]:
        text += f" C and D measure as {measures['beta_C']:.0%} and {measures['beta_D']:.0%} B"
        text += f" (mixed as {mixed_c:.0%} and {mixed_d:.0%})."
    return text


def titration(
    expression: ExpressionSource | Mapping[str, ExpressionSource],
    samples: TableSource,
    *,
    versus: ExpressionSource | Sequence[ExpressionSource] = (),
    versus_samples: TableSource | None = None,
    versus_scale: Scale | None = None,
    names: Sequence[str] = (),
    column: str | None = None,
    mixtures: tuple[float, float] = (0.25, 0.75),
    annotation: TableSource | Result | None = None,
    by: Sequence[str] = (),
    max_p: float = 0.01,
    min_fold: float = 2,
    min_intensity: float = 0,
    min_count: float = 10,
    normalize: Normalization = "auto",
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> TitrationResult:
    """Measure repeatability, titration response and mixture estimates from samples labelled A, B, C and D.

    Args:
        expression: A table, the result or folder of `summarize`, or several with one sheet and scale in a dict.
        samples: The sample sheet, with a column that labels each sample A, B, C or D.
        versus: Expression from other platforms or methods, to set beside the first.
        versus_samples: Their sample sheet, if it is not `samples`.
        versus_scale: Their scale. By default it is inferred.
        names: A name for `expression` and for each of `versus`. By default, their file names.
        column: The sheet's column of labels, if several could be.
        mixtures: The share of B in C and in D.
        annotation: The result or folder of `design`, or a table by probeset. A `gene` column matches platforms' ids.
        by: The annotation's columns to split by. By default, repertoire and probeset size.
        max_p: Differential probesets have a p under this for B against A.
        min_fold: They also differ by more than this ratio.
        min_intensity: Leave out probesets with a lower mean, unlogged.
        min_count: For counts, the reads that a gene needs in as many samples as one RNA has.
        normalize: "auto", "none" or "quantile".
        scale: "counts", "linear" or "log2". By default it is inferred.
        transcripts: A table or GTF that gives each transcript's gene, for quantifier files.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Unused: nothing here is random.
        threads: By default, all cores.
    """
    with recording("titration", locals()) as run:
        if len(mixtures) != 2 or not 0 < mixtures[0] < mixtures[1] < 1:
            raise OptionError("--mixtures is the share of B in C and then in D, the smaller first, such as 0.25 0.75.")
        if not (0 < max_p < 1 and min_fold >= 1 and min_intensity >= 0):
            raise OptionError(
                "--max-p must lie between 0 and 1, --min-fold be 1 or more and --min-intensity 0 or more."
            )
        known = pd.DataFrame() if annotation is None else load_annotation(annotation).probesets()
        other_samples = samples if versus_samples is None else versus_samples
        platforms: dict[str, Measured] = {}
        methods = {}
        for name, source in _named_sources(expression, versus, as_list(names)).items():
            if platforms and not isinstance(expression, Mapping):
                data, sheet = _load_other(source, other_samples, versus_scale, transcripts)
            else:
                data, sheet = load_study(source, samples, scale=scale, transcripts=transcripts, layer=layer)
            rnas = rna_labels(sheet, column)
            prepared = prepare(
                replace(data, values=evaluation.seen_in_all(data.values[rnas.index], rnas)),
                evaluation.rna_design(rnas),
                normalize=normalization_for(source, normalize),
                min_count=min_count,
            )
            measured = evaluation.measure(prepared, rnas, max_p=max_p, min_fold=min_fold)
            probesets = _annotated(_bright(measured.probesets, min_intensity), known, source)
            platforms[name], methods[name] = replace(measured, probesets=probesets), prepared.method
        if annotation is not None and not any(p.probesets.index.isin(known.index).any() for p in platforms.values()):
            raise InputError(f"No probeset is in the annotation, which has {listing(known.index, 3)}.")
        _note_differences(platforms, methods)
        splits = choose_splits(platforms, as_list(by))
        performance = by_stratum(platforms, splits, lambda rows: pd.DataFrame([evaluation.performance(rows)]))
        folds = fold_changes({name: measured.probesets for name, measured in platforms.items()})
        agreement = agreements(folds)
        cautions = [text for name, measured in platforms.items() for text in label_cautions(name, measured.samples)]
        for caution in cautions:
            note(caution)
        settings = {"mixtures": list(mixtures), "max_p": max_p, "min_fold": min_fold}
        return TitrationResult(
            run=run,
            summary={**settings, "platforms": _overall(performance, mixtures)},
            performance=performance,
            repeatability=by_stratum(platforms, splits, evaluation.cv_curve),
            response=by_stratum(platforms, splits, evaluation.response_curve),
            probesets=_stacked({name: measured.probesets for name, measured in platforms.items()}, "probeset"),
            samples=_stacked({name: measured.samples for name, measured in platforms.items()}, "sample"),
            agreement=agreement,
            fold_changes=None if agreement is None else _stacked(folds, "gene"),
            cautions=cautions,
            methods=methods,
        )


def _named_sources(expression: Any, versus: Any, names: Sequence[str]) -> dict[str, ExpressionSource]:
    others = list(versus) if isinstance(versus, list | tuple) else [versus]
    if isinstance(expression, Mapping):
        if others or names or not expression:
            raise OptionError(
                "Give either a dict of expression tables by name, or one table with `versus` and `names`."
            )
        return {str(name): source for name, source in expression.items()}
    sources = [expression, *others]
    if names and not len(set(names)) == len(names) == len(sources):
        raise OptionError(f"--names needs {counted(len(sources), 'different name')}, one for each expression table.")
    labels = list(names) or [_file_name(source) for source in sources]
    if "" in labels or len(set(labels)) < len(labels):
        labels = [f"{label or 'platform'} {number}" for number, label in enumerate(labels, 1)]
    return dict(zip(labels, sources, strict=True))


def _load_other(
    source: ExpressionSource, samples: TableSource, scale: Scale | None, transcripts: TableSource | None
) -> tuple[Expression, pd.DataFrame]:
    try:
        return load_study(source, samples, scale=scale, transcripts=transcripts)
    except InputError as error:
        raise InputError(str(error).replace("--scale", "--versus-scale")) from error


def _file_name(source: ExpressionSource) -> str:
    if not isinstance(source, str | os.PathLike):
        return summary_method(source) or ""
    return re.sub(r"(\.[a-z]\w{1,3})+$", "", (summarize_folder(source) or Path(source)).absolute().name)


def _note_differences(platforms: Mapping[str, Measured], methods: Mapping[str, str]) -> None:
    if len(set(methods.values())) > 1:
        for name, method in methods.items():
            note(f"{name}: {method}")
    sizes = {name: len(measured.samples) for name, measured in platforms.items()}
    if len(set(sizes.values())) > 1:
        note(
            f"The platforms have different numbers of samples ({listing(sizes.values())}). More replicates lower "
            "the 75% ratio and raise the median CV, so choose equal numbers to rank platforms."
        )


def _bright(probesets: pd.DataFrame, min_intensity: float) -> pd.DataFrame:
    kept = 2 ** probesets["intensity"] >= min_intensity
    if not kept.any():
        raise InputError(f"No probeset has a mean intensity of {min_intensity:g} or more.")
    if kept.all():
        return probesets
    note(f"Left out {counted(int((~kept).sum()), 'probeset')} with a mean intensity under {min_intensity:g}.")
    return probesets[kept]


def _annotated(probesets: pd.DataFrame, known: pd.DataFrame, source: ExpressionSource) -> pd.DataFrame:
    """Add the annotation's columns; the sizes that `summarize` recorded are those really measured."""
    labels = known.drop(columns=[*probesets.columns, "platform"], errors="ignore").reindex(probesets.index)
    if isinstance(source, Result):
        labels["probes"] = source.tables()["probesets"]["probes"].astype(str)
    elif (folder := summarize_folder(source)) and (folder / "probesets.tsv").exists():
        labels["probes"] = read_probeset_annotation(folder / "probesets.tsv").probesets()["probes"]
    return probesets.join(labels.fillna("").astype(str)) if len(labels.columns) else probesets


def _stacked(tables: Mapping[str, pd.DataFrame], id_name: str) -> pd.DataFrame:
    return pd.concat(tables, names=["platform", id_name]).reset_index("platform")


def _overall(performance: pd.DataFrame, mixtures: tuple[float, float]) -> dict[str, dict[str, float]]:
    whole = performance[performance["split"] == "all"].drop(columns=["split", "stratum"]).set_index("platform")
    ratios = [evaluation.mrna_ratio(betas, np.array(mixtures)) for betas in whole[["beta_C", "beta_D"]].to_numpy()]
    return dict(whole.assign(mrna_A_over_B=ratios).to_dict("index"))
