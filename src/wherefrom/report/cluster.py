"""The report of `cluster`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.types import Floats
from wherefrom.core.version import VERSION
from wherefrom.cycles.clustering.search import FOLDS
from wherefrom.cycles.study import Study
from wherefrom.plots import cluster as plots
from wherefrom.report.page import Page, Plot, Section, Table
from wherefrom.report.time_courses import replicates_table, transform_sentence


def _choice(summary: Mapping[str, Any]) -> str:
    clusters, components = counted(summary["k"], "cluster"), counted(summary["components"], "component")
    if summary["components"] > summary["k"]:
        rule = "kept apart only where that fitted better or the shapes differed" if summary["k_chosen"] else "joined"
        return (
            f"BIC chose {components}. As one stretched or skewed cluster takes several components, neighbours "
            f"were {rule}, leaving {'' if summary['k_chosen'] else 'the requested '}{clusters}."
        )
    return f"BIC chose {clusters}." if summary["k_chosen"] else f"The number of clusters was set to {summary['k']}."


def _methods(study: Study, summary: Mapping[str, Any]) -> str:
    standardised = " Each gene was centred and divided by the standard deviation of its time-point means."
    tails = summary["tails"] and f", with Student t tails ({summary['tails']:g} degrees of freedom)"
    return (
        f"{len(study):,} genes at {len(study.design.labels)} time points ({len(study.samples)} samples) were clustered "
        f"with wherefrom {VERSION}. {transform_sentence(study)}{standardised if summary['standardized'] else ''} The "
        f"mixture model of Lin et al. (2004), which separates within-cluster from replicate variance{tails or ''}, was "
        f"fitted by EM from {counted(summary['restarts'], 'random start')} for each K and by merging larger fits. "
        f"{_choice(summary)} Clusters were ordered by peak time, and grouped into broad classes by average linkage "
        "on the correlation of their mean courses."
    )


def cluster_page(study: Study, courses: Floats, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]) -> Page:
    clusters, overview, profiles, selection = (
        tables[name] for name in ("clusters", "overview", "profiles", "selection")
    )
    member, late = clusters["cluster"].reindex(study.genes).to_numpy(), int(study.design.late_times.sum())
    y_label = "Standardised expression" if summary["standardized"] else study.scale_label
    shading = " The asynchronous period is shaded." if late else ""
    panels = Plot(
        "clusters",
        lambda: plots.cluster_panels(courses, member, overview, profiles, late, y_label),
        f"Genes in blue (at most {plots.MOST_LINES} a panel) and their mean in yellow. Bars are one standard "
        f"deviation, and dashes the minimum and maximum.{shading}",
    )
    classes = Plot(
        "classes",
        lambda: plots.class_panels(overview, profiles, late, y_label),
        f"The clusters' mean courses, grouped by how well they correlate.{shading}",
    )
    curves = Plot(
        "selection",
        lambda: plots.selection_curves(selection, summary["k"]),
        f"The paper's two scores for each number of components; cross-validation is {FOLDS}-fold, over genes.",
    )
    sections = [
        Section(
            "Clusters",
            [
                panels,
                "A low mean_correlation between members and their mean marks leftovers with no common shape. "
                "The examples are the sure members that change most. For the categories that each cluster is rich in, "
                "give this output folder to wherefrom enrich.",
                Table(overview, "overview.tsv"),
            ],
        ),
        Section("Broad classes", [classes]),
        Section(
            "Number of clusters",
            [
                f"{_choice(summary)} Where courses shade into one another, as phases around a clock do, clusters are "
                "slices of that continuum, and their number is a resolution and not a finding. Probabilities hold "
                "within this fit, and do not say that a cluster would recur in another experiment.",
                curves,
            ],
        ),
        Section("Genes", ["Choose a gene to see its replicates.", replicates_table(study, clusters, "clusters.tsv")]),
    ]
    return Page("Clusters of time courses", sections, _methods(study, summary))
