"""The report of `cycle`, and what that of `cluster` shares with it."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import PERIODS, without_covariates
from wherefrom.cycles.detection.quality import POOR_NOISE
from wherefrom.cycles.study import TimeCourse
from wherefrom.plots import cycle as plots
from wherefrom.plots.time_courses import heat_map
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Block, Chart, Link, Measure, Page, Plot, Section, Table
from wherefrom.report.reasons import with_reasons

_GENE_TEXT = {
    "phases": "A cycle gene changes over the synchronous time points, and its asynchronous replicates scatter as that "
    "course predicts. variance_ratio is asynchronous over synchronous replicate variance. A gene with no clear course "
    "is not a candidate, and has p = 1.",
    "f-test": "variance_ratio is the variance between asynchronous replicates over that between synchronous ones.",
    "change-over-time": "variance_ratio is the variance between time points over that between replicates.",
    "rhythm": "variance_ratio is the variance that the rhythm explains over that of the residuals.",
}
_TITLES = {"change-over-time": "Genes that change over time", "rhythm": "Genes with a rhythm"}
EXAMPLES, MOST_POINTS = 6, 6000
_METHOD_TEXT = {
    "phases": "Genes whose synchronous course had p < 0.1 and spanned at least {min_fold:.2g}-fold were candidates. "
    "Noise that genes share was removed by regression across genes. Residuals between asynchronous replicates were "
    "then regressed on the synchronous courses, and each candidate was tested in the direction so predicted for it, by "
    "a one-sided moderated t test with a weight for each array. This extends the test of Lin et al. (2004).",
    "f-test": "Replicate variance in the asynchronous period was compared with that in the synchronous period by a "
    "one-sided F test (Lin et al. 2004).",
    "change-over-time": "Genes were tested for change over time by a moderated F test with a weight for each array.",
    "rhythm": "A cosine of length {cycle_length:g} was fitted to each gene (cosinor regression), and tested by a "
    "moderated F test with a weight for each array.",
}


def replicates_chart(study: TimeCourse, genes: pd.Index) -> Chart:
    """Plots the replicates of the gene chosen in a table. The first of `genes` are the surest to get a plot."""
    design = study.design
    periods = [PERIODS[int(late)] for late in design.late] if design.late.any() else None
    return scatter_chart(
        study.values[study.genes.get_indexer(genes)],
        samples=list(study.samples),
        x={"Time": (design.time if design.place is None else design.place).tolist()},
        x_ticks=design.labels if design.place is None else None,
        y_label=study.scale_label,
        groups=design.condition_labels if len(design.conditions) > 1 else periods,
        join_means=True,
        rows=list(genes),
    )


def preparation(study: TimeCourse) -> str:
    averaged = "" if study.merged.is_unique else "Samples of one subject at one time were averaged. "
    if study.transform is None:
        return f"{averaged}Log2 values were analysed with no further transform."
    return f"{averaged}The variance was stabilised with {study.transform}."


def _explained(table: pd.DataFrame, summary: Mapping[str, Any]) -> pd.DataFrame:
    reasons = {"no clear course, or too small a one": ~table["candidate"]} if "candidate" in table else {}
    if "candidate" in table and not summary.get("asynchronous", True):
        reasons["the replicates are not clearly out of step"] = table["candidate"]
    return with_reasons(table, reasons, f"short of {summary['cutoff']}")


def _variance_figure(study: TimeCourse) -> Figure:
    early, time = ~study.design.late, study.design.early.group
    study = study.take(np.arange(len(study)) % (len(study) // MOST_POINTS + 1) == 0)
    scales = {"As given (log2)": study.values}
    if study.transform:
        logs = np.log2(np.where(study.raw > 0, study.raw, np.nan))
        scales = {"Before the transform": study.raw, "With a plain log2": logs, "After the transform": study.values}
    return plots.variance_against_mean({title: summarize_courses(own[:, early], time) for title, own in scales.items()})


def _evidence(study: TimeCourse, genes: pd.DataFrame, summary: Mapping[str, Any]) -> list[Block]:
    blocks: list[Block] = []
    p, whose = genes["p"].to_numpy(), "all tested genes"
    if summary["test"] == "phases":
        p, whose = genes["p_replicates"][genes["candidate"]].to_numpy(), f"the {summary['candidates']:,} candidates"
        ratio = f"{summary['asynchrony']:.3g} times (p = {summary['asynchrony_p']:.2g})"
        good = "Well above 1 is good. No gene is called unless this is significant."
        blocks += [Measure("Variation in phase, asynchronous over synchronous replicates", ratio, good)]
    caption = f"p-values of {whose}. Chance alone gives the dashed line."
    blocks += [Plot("p-values", lambda: plots.p_histogram(p), caption)]
    if study.design.replicates.max() > 1:
        caption = "Variance between replicates against each gene's mean; the red median should end up level."
        blocks += [Plot("variance", lambda: _variance_figure(study), caption)]
    return blocks


def _arrays(samples: pd.DataFrame, test: str) -> list[Block]:
    use = "The F test corrects for neither." if test == "f-test" else "The test removes the offset and uses the weight."
    caption = "Each array's scatter about its replicates, among genes with a flat course."
    return [
        Plot("arrays", lambda: plots.array_noise(samples, POOR_NOISE), f"{caption} One with no replicate has no bar."),
        f"An array may be shifted against the others (offset, in log2) or noisier. {use} A "
        "sample that is far closer to another time point than to its replicates has that one under resembles.",
        Table(samples, "samples.tsv", key={"noise": f"The median array scores 1. Under {POOR_NOISE:g} is good."}),
    ]


def _heat_map(study: TimeCourse, genes: pd.Index) -> Figure:
    """In order of peak: that of the first condition's cosine, or else the highest time."""
    design = study.design
    values = study.values[study.genes.get_indexer(genes)]
    courses = summarize_courses(without_covariates(values, design.blocked), design.group).standardized()
    if design.cycle_length and design.groups.curve is not None:
        first = design.groups.condition == 0
        terms = np.column_stack([np.ones(first.sum()), design.groups.curve[first]])
        _, cosine, sine = np.linalg.lstsq(terms, courses.means[:, first].T)[0]
        order = np.argsort(np.arctan2(sine, cosine) % (2 * np.pi))
    else:
        order = np.lexsort([courses.means.argmin(axis=1), courses.means.argmax(axis=1)])
    return heat_map(courses.observed[order], genes[order], design, "Standardised expression", None)


def _examples(study: TimeCourse, table: pd.DataFrame, name: str) -> list[Plot]:
    best = table.index[table["called"]][:EXAMPLES]
    values = study.values[study.genes.get_indexer(best)]
    caption = "The surest calls: each sample, and the course fitted in its condition."
    plot = Plot(name, lambda: plots.gene_courses(values, best, study.design, study.scale_label), caption)
    return [plot] if len(best) else []


def _rhythms(study: TimeCourse, rhythms: pd.DataFrame, summary: Mapping[str, Any], chart: Chart) -> list[Block]:
    caption = "When the genes with a rhythm peak, in the sheet's unit of time."
    blocks: list[Block] = [
        Plot("peaks", lambda: plots.peak_histograms(rhythms, summary["cycle_length"]), caption),
        "amplitude is half the height from trough to peak, in log2. Intervals are 95%; that of a peak may wrap round "
        "the cycle, and is empty where the peak could be at any time.",
        Table(_explained(rhythms, summary), "rhythms.tsv", chart),
    ]
    if changes := summary["changes"]:
        blocks += [
            f"Genes by how their rhythm compares with that in {study.design.conditions[0]}. A change is named only "
            "where the test of the difference is significant. same means that both have a rhythm and the difference "
            "has p ≥ 0.05. Any other gene with a rhythm, such as one called in one condition alone, is unclear.",
            Table(pd.DataFrame(changes).rename_axis("change"), links=[Link("rhythms", "change")]),
        ]
    return blocks


def _model_text(study: TimeCourse, summary: Mapping[str, Any]) -> str:
    design, linear = study.design, summary["test"] in _TITLES
    sentences = {
        "Each course was a natural cubic spline.": design.curve is not None and not design.cycle_length,
        f"Each condition ({', '.join(design.conditions)}) had its own course.": len(design.conditions) > 1,
        "Differences were tested as the interaction of condition and time.": summary["differing"] is not None,
        "Subjects were a random effect.": design.repeated and linear,
        "Conditions were compared within subjects where that was more precise.": design.crossed,
        "Each subject had its own level.": design.blocked is not design and not linear,
        "Covariates were fitted by least squares.": design.covariates.size,
        f"Each gene was given the geometric mean of its p-values with and without "
        f"{counted(hidden := summary.get('hidden_factors', 0), 'hidden factor')}.": hidden,
    }
    return " ".join([_METHOD_TEXT[summary["test"]].format(**summary), *filter(sentences.get, sentences)])


def cycle_page(study: TimeCourse, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]) -> Page:
    test, genes = summary["test"], tables["genes"]
    text = f"{_GENE_TEXT[test]} Choose a gene to see its replicates."
    differences, called = tables.get("differences"), genes.index[genes["called"]]
    ranks = genes["p"] if differences is None else np.fmin(genes["p"], differences["p"].reindex(genes.index))
    chart = replicates_chart(study, genes.index[np.argsort(ranks, kind="stable")])
    sections: dict[str, Sequence[Block]] = {"Genes": [text, Table(_explained(genes, summary), "genes.tsv", chart)]}
    if "rhythms" in tables:
        sections["Rhythms"] = _rhythms(study, tables["rhythms"], summary, chart)
    if differences is not None:
        sections["Differences between conditions"] = [
            *_examples(study, differences, "differences"),
            "A gene is called if its course has another shape in some condition. One that is only higher throughout is "
            "not; q_level tests for that.",
            Table(_explained(differences, summary), "differences.tsv", chart),
        ]
    sections["Evidence"] = _evidence(study, genes, summary)
    if len(called):
        heat = Plot("heatmap", lambda: _heat_map(study, called), "The called genes' means, in order of their peak.")
        sections["Genes by time"] = [heat, *_examples(study, genes, "examples")]
    if (phases := tables.get("phases")) is not None:
        caption = (
            "Each asynchronous sample as a mixture of the synchronous time points, fitted to the called genes. "
            "Time points that look alike trade shares; misfit is the median error in log2."
        )
        figure = Plot("phases", lambda: plots.phase_shares(phases.iloc[:, 1:-1]), caption)
        sections["Mixture of phases"] = [figure, Table(phases, "phases.tsv")]
    if (recall := tables.get("recall")) is not None:
        caption = "Known genes should be found far more often than genes at large."
        figure = Plot("recall", lambda: plots.recall_curve(recall), caption)
        sections["Known genes"] = [figure, Table(recall, "recall.tsv")]
    sections["Quality of each array"] = _arrays(tables["samples"], test)
    rates = "Benjamini and Hochberg's" if test in _TITLES else "Storey's q-values"
    methods = (
        f"{len(study):,} genes in {len(study.samples)} samples at {len(study.design.labels)} time points were analysed "
        f"with wherefrom {VERSION}. {preparation(study)} {_model_text(study, summary)} "
        f"False discovery rates are {rates}, and genes were called at {summary['cutoff']}."
    )
    return Page(_TITLES.get(test, "Genes that follow the cycle"), list(starmap(Section, sections.items())), methods)
