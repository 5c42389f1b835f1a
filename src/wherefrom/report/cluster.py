"""The report of `cluster`."""

import numpy as np

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.cycles.clustering.search import FOLDS
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.study import TimeCourse
from wherefrom.plots import cluster as plots
from wherefrom.plots.time_courses import heat_map
from wherefrom.report.cycle import preparation, replicates_chart
from wherefrom.report.page import Facts, Link, Page, Table, Tables

_KEY = {
    "mean_correlation": "Of the members with their cluster's mean. Near 1 is a tight cluster; a low one shares little.",
    "correlation": "Of the gene's course with its cluster's mean. Near 1 is good.",
    "probability": "That the gene belongs to this cluster and not to another. Near 0.5, it lies between two.",
}
_PANELS = (
    f"Genes as thin lines (at most {plots.MOST_LINES} a panel) and their mean in yellow. Bars are one standard "
    "deviation, and dashes the minimum and maximum."
)
_EXAMPLES = (
    "The examples are the sure members that change most. For the categories that each cluster is rich in, give this "
    "output folder to wherefrom enrich."
)
_CONTINUUM = (
    "Where courses shade into one another, as phases around a clock do, clusters are slices of that continuum, and "
    "their number is a resolution and not a finding. Probabilities hold within this fit, and do not say that a cluster "
    "would recur in another experiment."
)


def _choice(summary: Facts) -> str:
    clusters, components = counted(summary["k"], "cluster"), counted(summary["components"], "component")
    if summary["components"] > summary["k"]:
        rule = "kept apart only where that fitted better or the shapes differed" if summary["k_chosen"] else "joined"
        return (
            f"BIC chose {components}. As one stretched or skewed cluster takes several components, neighbours "
            f"were {rule}, leaving {'' if summary['k_chosen'] else 'the requested '}{clusters}."
        )
    return f"BIC chose {clusters}." if summary["k_chosen"] else f"The number of clusters was set to {summary['k']}."


def cluster_page(study: TimeCourse, tables: Tables, summary: Facts) -> Page:
    clusters, overview, profiles = tables["clusters"], tables["overview"], tables["profiles"]
    member, design = clusters["cluster"].reindex(study.genes).to_numpy(), study.design
    given = summarize_courses(study.values, design.group)
    courses = (given.standardized() if summary["standardized"] else given).observed
    y_label = "Standardised expression" if summary["standardized"] else study.scale_label
    shading = " The asynchronous period is shaded." if design.late.any() else ""
    page = Page("Clusters of time courses")
    page.section("Clusters")
    drawn = overview, profiles, design, y_label
    page.plot("clusters", _PANELS + shading, plots.cluster_panels, courses, member, *drawn, table="clusters")
    page.add(_EXAMPLES, Table(overview, "overview.tsv", links=[Link("clusters", "cluster")], key=_KEY))
    page.section("Genes by time")
    ordered = clusters.sort_values(["cluster", "correlation"], ascending=[True, False])["cluster"]
    rows = (courses - np.nanmean(courses, axis=1, keepdims=True))[study.genes.get_indexer(ordered.index)]
    caption = "Each gene's mean at each time, by cluster and with the closest members first. Grey is missing."
    page.plot("heatmap", caption, heat_map, rows, ordered.index, design, f"{y_label}, about the gene's mean", ordered)
    page.section("Broad classes")
    caption = f"The clusters' mean courses, grouped by how well they correlate.{shading}"
    page.plot("classes", caption, plots.class_panels, *drawn)
    page.section("Number of clusters", f"{_choice(summary)} {_CONTINUUM}")
    caption = f"The paper's two scores for each number of components; cross-validation is {FOLDS}-fold, over genes."
    page.plot("selection", caption, plots.selection_curves, tables["selection"], summary["k"])
    page.section("Genes", "Choose a gene to see its replicates.")
    page.add(Table(clusters, "clusters.tsv", replicates_chart(study, clusters.index), key=_KEY))
    _methods(page, study, summary)
    return page


def _methods(page: Page, study: TimeCourse, summary: Facts) -> None:
    page.describe(
        f"{len(study):,} genes at {len(study.design.labels)} time points ({len(study.samples)} samples) were clustered "
        f"with wherefrom {VERSION}. {preparation(study)}"
    )
    if summary["standardized"]:
        page.describe("Each gene was centred and divided by the standard deviation of its time-point means.")
    tails = f", with Student t tails ({summary['tails']:g} degrees of freedom)" if summary["tails"] else ""
    page.describe(
        f"The mixture model of Lin et al. (2004), which separates within-cluster from replicate variance{tails}, was "
        f"fitted by EM from {counted(summary['restarts'], 'random start')} with extra components, merged down to each "
        f"K. {_choice(summary)}"
    )
    if summary["standardized"] and summary["method"] == "robust":
        page.describe(
            "Within-cluster variances were capped at their mean, and genes that were nearer to a flat line than to "
            f"their cluster's mean, or in a component with no shape, were left unassigned ({summary['unassigned']:,})."
        )
    page.describe("Each subject's own level was removed first.", when=study.design.blocked is not study.design)
    page.describe("The conditions' courses were clustered side by side.", when=len(summary["conditions"]) > 1)
    page.describe(
        "Clusters were ordered by peak time, and grouped into broad classes by average linkage on the correlation of "
        "their mean courses."
    )
