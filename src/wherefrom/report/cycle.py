"""The report of `cycle`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.cycles.detection.quality import POOR_NOISE
from wherefrom.cycles.study import Study
from wherefrom.cycles.transform import mean_and_replicate_variance
from wherefrom.plots import cycle as plots
from wherefrom.report.page import Page, Plot, Section, Table
from wherefrom.report.time_courses import replicates_table, transform_sentence

_GENE_TEXT = {
    "phases": "A cycle gene changes over the synchronous time points, and its asynchronous replicates scatter as that "
    "course predicts. variance_ratio is asynchronous over synchronous replicate variance. A gene with no clear course "
    "is not a candidate, and has p = 1.",
    "f-test": "variance_ratio is the variance between asynchronous replicates over that between synchronous ones.",
    "change-over-time": "variance_ratio is the variance between time points over that between replicates.",
}
_METHOD_TEXT = {
    "phases": "Genes whose synchronous course was significant (p < 0.05) and spanned at least {min_fold:.2g}-fold were "
    "candidates. Residuals between asynchronous replicates were regressed on the synchronous courses across genes, and "
    "each candidate was tested in the direction so predicted for it, by a one-sided moderated t test with a weight for "
    "each array. This extends the replicate variance test of Lin et al. (2004).",
    "f-test": "Replicate variance in the asynchronous period was compared with that in the synchronous period by a "
    "one-sided F test (Lin et al. 2004).",
    "change-over-time": "With no asynchronous period, genes were tested for differences between time points by a "
    "moderated F test with a weight for each array.",
}


def _variance_figure(study: Study) -> Figure:
    early = ~study.design.late
    study = study.take(np.arange(len(study)) % (len(study) // plots.MOST_POINTS + 1) == 0)
    scales = {"As given (log2)": study.values}
    if study.transform:
        logs = np.log2(np.where(study.raw > 0, study.raw, np.nan))
        scales = {"Before the transform": study.raw, "With a plain log2": logs, "After the transform": study.values}
    time = study.design.take(early).time
    return plots.variance_against_mean(
        {title: mean_and_replicate_variance(values[:, early], time) for title, values in scales.items()}
    )


def _evidence(study: Study, genes: pd.DataFrame, summary: Mapping[str, Any]) -> Section:
    screened = summary["test"] == "phases"
    p = (genes["p_replicates"][genes["candidate"]] if screened else genes["p"]).to_numpy()
    whose = f"the {len(p):,} candidates" if screened else "all tested genes"
    variance = "Variance between synchronous replicates against each gene's mean; the red median should end up level."
    asynchrony = (
        [
            f"The asynchronous replicates vary {summary['asynchrony']:.3g} times as much in phase as the synchronous "
            f"ones do (p = {summary['asynchrony_p']:.2g}). No gene is called unless this is significant."
        ]
        if screened
        else []
    )
    return Section(
        "Evidence",
        [
            *asynchrony,
            Plot("p-values", lambda: plots.p_histogram(p), f"p-values of {whose}. Chance alone gives the dashed line."),
            Plot("variance", lambda: _variance_figure(study), variance),
        ],
    )


def _arrays(samples: pd.DataFrame, test: str) -> Section:
    use = "The F test corrects for neither." if test == "f-test" else "The test removes the offset and uses the weight."
    caption = (
        "Each array's scatter about its replicates, among genes with a flat course. One with no replicate has no bar."
    )
    return Section(
        "Quality of each array",
        [
            Plot("arrays", lambda: plots.array_noise(samples, POOR_NOISE), caption),
            f"An array may be shifted against the others (offset, in log2) or noisier. {use} A synchronous "
            "sample that is far closer to another time point than to its replicates has that one under resembles.",
            Table(samples, "samples.tsv"),
        ],
    )


def cycle_page(
    study: Study, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any], cautions: Sequence[str]
) -> Page:
    test, genes = summary["test"], tables["genes"]
    text = f"{_GENE_TEXT[test]} Choose a gene to see its replicates."
    sections = [Section("Genes", [text, replicates_table(study, genes, "genes.tsv")]), _evidence(study, genes, summary)]
    if (phases := tables.get("phases")) is not None:
        caption = (
            "Each asynchronous sample as a mixture of the synchronous time points, fitted to the called genes. "
            "Time points that look alike trade shares; misfit is the median error in log2."
        )
        figure = Plot("phases", lambda: plots.phase_shares(phases.iloc[:, 1:-1]), caption)
        sections.append(Section("Mixture of phases", [figure, Table(phases, "phases.tsv")]))
    if (recall := tables.get("recall")) is not None:
        caption = "Known genes should be found far more often than genes at large."
        figure = Plot("recall", lambda: plots.recall_curve(recall), caption)
        sections.append(Section("Known genes", [figure, Table(recall, "recall.tsv")]))
    sections.append(_arrays(tables["samples"], test))
    covariates = " Covariates were fitted by least squares." if study.design.covariates.size else ""
    if hidden := summary.get("hidden_factors"):
        covariates += f" They included {counted(hidden, 'hidden factor')}, estimated from the synchronous replicates."
        if test == "change-over-time":
            covariates += " Each gene was given the larger of its p-values with and without them."
    if summary.get("wary"):
        covariates += " As further hidden factors could explain over a tenth of the calls, the wary test was used."
    methods = (
        f"{len(study):,} genes in {len(study.samples)} samples at {len(study.design.labels)} time points were analysed "
        f"with wherefrom {VERSION}. {transform_sentence(study)} {_METHOD_TEXT[test].format(**summary)}{covariates} "
        f"False discovery rates are Storey's q-values, and genes were called at {summary['cutoff']}."
    )
    title = "Genes that change over time" if test == "change-over-time" else "Genes that follow the cycle"
    return Page(title, sections, methods, cautions)
