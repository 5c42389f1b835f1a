"""The report of `cycle`, and what that of `cluster` shares with it."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.cycles.design import PERIODS
from wherefrom.cycles.detection.quality import POOR_NOISE
from wherefrom.cycles.study import TimeCourse
from wherefrom.plots import cycle as plots
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Chart, Facts, Link, Measure, Page, Table, Tables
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
EXAMPLES = 6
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


def cycle_page(study: TimeCourse, tables: Tables, summary: Facts) -> Page:
    test, genes, differences = summary["test"], tables["genes"], tables.get("differences")
    ranks = genes["p"] if differences is None else np.fmin(genes["p"], differences["p"].reindex(genes.index))
    chart = replicates_chart(study, genes.index[np.argsort(ranks, kind="stable")])
    page = Page(_TITLES.get(test, "Genes that follow the cycle"))
    page.section("Genes", f"{_GENE_TEXT[test]} Choose a gene to see its replicates.")
    page.add(Table(_explained(genes, summary), "genes.tsv", chart))
    if "rhythms" in tables:
        _rhythms(page, study, tables["rhythms"], summary, chart)
    if differences is not None:
        page.section("Differences between conditions")
        _examples(page, study, differences, "differences")
        page.add(
            "A gene is called if its course has another shape in some condition. One that is only higher throughout is "
            "not; q_level tests for that.",
            Table(_explained(differences, summary), "differences.tsv", chart),
        )
    _evidence(page, study, genes, summary)
    if len(called := genes.index[genes["called"]]):
        page.section("Genes by time")
        page.plot("heatmap", "The called genes' means, in order of their peak.", plots.peak_heat_map, study, called)
        _examples(page, study, genes, "examples")
    if (phases := tables.get("phases")) is not None:
        page.section("Mixture of phases")
        caption = (
            "Each asynchronous sample as a mixture of the synchronous time points, fitted to the called genes. "
            "Time points that look alike trade shares; misfit is the median error in log2."
        )
        page.plot("phases", caption, plots.phase_shares, phases.iloc[:, 1:-1])
        page.add(Table(phases, "phases.tsv"))
    if (recall := tables.get("recall")) is not None:
        page.section("Known genes")
        caption = "Known genes should be found far more often than genes at large."
        page.plot("recall", caption, plots.recall_curve, recall)
        page.add(Table(recall, "recall.tsv"))
    _arrays(page, tables["samples"], test)
    _methods(page, study, summary)
    return page


def _explained(table: pd.DataFrame, summary: Facts) -> pd.DataFrame:
    reasons = {"no clear course, or too small a one": ~table["candidate"]} if "candidate" in table else {}
    if "candidate" in table and not summary.get("asynchronous", True):
        reasons["the replicates are not clearly out of step"] = table["candidate"]
    return with_reasons(table, reasons, f"short of {summary['cutoff']}")


def _examples(page: Page, study: TimeCourse, table: pd.DataFrame, name: str) -> None:
    if len(best := table.index[table["called"]][:EXAMPLES]):
        caption = "The surest calls: each sample, and the course fitted in its condition."
        page.plot(name, caption, plots.gene_courses, study, best)


def _rhythms(page: Page, study: TimeCourse, rhythms: pd.DataFrame, summary: Facts, chart: Chart) -> None:
    page.section("Rhythms")
    caption = "When the genes with a rhythm peak, in the sheet's unit of time."
    page.plot("peaks", caption, plots.peak_histograms, rhythms, summary["cycle_length"])
    page.add(
        "amplitude is half the height from trough to peak, in log2. Intervals are 95%; that of a peak may wrap round "
        "the cycle, and is empty where the peak could be at any time.",
        Table(_explained(rhythms, summary), "rhythms.tsv", chart),
    )
    if changes := summary["changes"]:
        page.add(
            f"Genes by how their rhythm compares with that in {study.design.conditions[0]}. A change is named only "
            "where the test of the difference is significant. same means that both have a rhythm and the difference "
            "has p ≥ 0.05. Any other gene with a rhythm, such as one called in one condition alone, is unclear.",
            Table(pd.DataFrame(changes).rename_axis("change"), links=[Link("rhythms", "change")]),
        )


def _evidence(page: Page, study: TimeCourse, genes: pd.DataFrame, summary: Facts) -> None:
    page.section("Evidence")
    p, whose = genes["p"], "all tested genes"
    if summary["test"] == "phases":
        p, whose = genes["p_replicates"][genes["candidate"]], f"the {summary['candidates']:,} candidates"
        ratio = f"{summary['asynchrony']:.3g} times (p = {summary['asynchrony_p']:.2g})"
        good = "Well above 1 is good. No gene is called unless this is significant."
        page.add(Measure("Variation in phase, asynchronous over synchronous replicates", ratio, good))
    page.plot("p-values", f"p-values of {whose}. Chance alone gives the dashed line.", plots.p_histogram, p)
    if study.design.replicates.max() > 1:
        caption = "Variance between replicates against each gene's mean; the red median should end up level."
        page.plot("variance", caption, plots.variance_against_mean, study)


def _arrays(page: Page, samples: pd.DataFrame, test: str) -> None:
    page.section("Quality of each array")
    caption = "Each array's scatter about its replicates, among genes with a flat course."
    page.plot("arrays", f"{caption} One with no replicate has no bar.", plots.array_noise, samples, POOR_NOISE)
    use = "The F test corrects for neither." if test == "f-test" else "The test removes the offset and uses the weight."
    page.add(
        f"An array may be shifted against the others (offset, in log2) or noisier. {use} A "
        "sample that is far closer to another time point than to its replicates has that one under resembles.",
        Table(samples, "samples.tsv", key={"noise": f"The median array scores 1. Under {POOR_NOISE:g} is good."}),
    )


def _methods(page: Page, study: TimeCourse, summary: Facts) -> None:
    design, linear, conditions = study.design, summary["test"] in _TITLES, study.design.conditions
    page.describe(
        f"{len(study):,} genes in {len(study.samples)} samples at {len(design.labels)} time points were analysed "
        f"with wherefrom {VERSION}. {preparation(study)} {_METHOD_TEXT[summary['test']].format(**summary)}"
    )
    page.describe("Each course was a natural cubic spline.", when=design.curve is not None and not design.cycle_length)
    page.describe(f"Each condition ({', '.join(conditions)}) had its own course.", when=len(conditions) > 1)
    if summary["differing"] is not None:
        page.describe("Differences were tested as the interaction of condition and time.")
    page.describe("Subjects were a random effect.", when=design.repeated and linear)
    page.describe("Conditions were compared within subjects where that was more precise.", when=design.crossed)
    page.describe("Each subject had its own level.", when=design.blocked is not design and not linear)
    page.describe("Covariates were fitted by least squares.", when=design.covariates.size)
    if hidden := summary.get("hidden_factors"):
        factors = counted(hidden, "hidden factor")
        page.describe(f"Each gene was given the geometric mean of its p-values with and without {factors}.")
    rates = "Benjamini and Hochberg's" if linear else "Storey's q-values"
    page.describe(f"False discovery rates are {rates}, and genes were called at {summary['cutoff']}.")
