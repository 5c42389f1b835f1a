"""`wherefrom.cluster`: groups of genes with the same replicated time course."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.run import note, recording
from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.clustering.classes import broad_classes, unit_shapes
from wherefrom.cycles.clustering.clusters import USUAL_MOST_COMPONENTS, Clustering, cluster_courses
from wherefrom.cycles.clustering.mixture import denoise, memberships
from wherefrom.cycles.courses import Courses, summarize_courses
from wherefrom.cycles.design import Design, without_covariates
from wherefrom.cycles.study import Study
from wherefrom.formats.genes.gene_lists import called_rows
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource, find_column, source_of
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.gene_sources import GeneSource, id_table
from wherefrom.inputs.time_courses import as_study, rows_named, single_sample_times
from wherefrom.inputs.upstream_lists import find_upstream
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

SURE = 0.9
EXAMPLES = 6
# A table this long, with no list of genes, is taken to be a whole transcriptome.
UNFILTERED_GENES = 2000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ClusterResult(Result):
    """Clusters are numbered from 1 in order of peak time. `courses` holds each gene's denoised course."""

    clusters: pd.DataFrame
    overview: pd.DataFrame
    profiles: pd.DataFrame
    selection: pd.DataFrame
    memberships: pd.DataFrame
    courses: pd.DataFrame
    unclustered: pd.DataFrame
    background: pd.DataFrame
    study: Study
    modelled: Floats  # genes × time points as they were clustered, in the order of `study`

    @property
    def answer(self) -> str:
        found = self.summary
        genes = counted(found["genes"], "gene")
        if found["k"] == 1 and found["k_chosen"]:
            return f"The {genes} form one cluster: no distinct groups were found among their courses."
        asked = " (as asked)" if found["k"] == self.run.options["k"] else ""
        return (
            f"{genes} fall into {counted(found['k'], 'cluster')}{asked}, in "
            f"{counted(found['classes'], 'broad class', 'broad classes')}. {found['share_sure']:.0%} of them belong to "
            f"their cluster with probability {SURE} or more."
        )

    def page(self) -> Page:
        from wherefrom.report.cluster import cluster_page

        return cluster_page(self.study, self.modelled, self.tables(), self.summary)


def cluster(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    genes: GeneSource | None = None,
    k: int | None = None,
    k_range: tuple[int, int] | None = None,
    standardize: bool = True,
    method: str = "robust",
    restarts: int = 3,
    classes: int | None = None,
    time: str | None = None,
    covariates: Sequence[str] | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> ClusterResult:
    """Cluster genes by their replicated time course (Lin et al. 2004).

    Args:
        expression: Genes × samples: a file, the output of `summarize`, quantifier results, a DataFrame or an AnnData.
        samples: A sheet with the columns sample and time.
        genes: The result or output of `cycle`, `compare` or `assign`, whose calls are used, or a list; by default all.
        k: The number of clusters; by default it is chosen.
        k_range: The fewest and most clusters to try.
        standardize: Cluster shapes, whatever their level and amplitude.
        method: "robust", or "gaussian" for the published model with K by BIC.
        restarts: Random starts for each K.
        classes: The number of broad classes; by default it is chosen, and at most 6.
        time: The sheet's column of times; by default one like time or age.
        covariates: Columns of the sheet to remove first; by default one named batch, and with [] none.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Fixes the random starts.
        threads: By default all cores.
    """
    with recording("cluster", locals()) as run:
        if classes is not None and not 1 <= classes <= len(ascii_uppercase):
            raise OptionError(f"The number of broad classes must be from 1 to {len(ascii_uppercase)}.")
        data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
        study = as_study(data, sheet, time=time, covariates=covariates, strict=False)
        design = study.design
        _explain_single_samples(design)
        chosen, background = _choose_genes(genes, study)
        study = study.take(chosen)
        study = replace(study, values=without_covariates(study.values, design))
        given = summarize_courses(study.values, design.time)
        unexpressed = ~study.expressed & (genes is None and len(study) >= UNFILTERED_GENES)
        unclustered = _set_aside(given, ~study.varying, unexpressed, standardize).set_axis(study.genes)
        usable = (unclustered["reason"] == "").to_numpy()
        study, given = study.take(usable), given.take(usable)
        courses = given.standardized() if standardize else given
        if genes is None and standardize and (noisy := int(given.noisy.sum())) > len(given) / 3:
            note(
                f"{noisy:,} genes change little more than their replicates differ. cycle can pick those that do change."
            )

        early = ~design.late_times if (~design.late_times).sum() > 1 else np.ones(len(design.labels), dtype=bool)
        fit = cluster_courses(
            courses, k=k, k_range=k_range, method=method, restarts=restarts, ordering_times=early, seed=seed
        )
        _explain_search(fit, k, k_range)
        shares = memberships(fit.mixture, courses)
        probabilities, denoised = fit.combine(shares), denoise(fit.mixture, courses, shares)
        overview = _overview(fit, list(compress(design.labels, early)), early, classes)
        clusters = study.by_gene(_assignments(probabilities, fit.centre, overview, given))
        clusters = clusters.sort_values(["cluster", "probability", "gene"], ascending=[True, False, True])
        summary = {
            "genes": len(study),
            "k": len(fit),
            "k_chosen": k is None,
            "components": len(fit.mixture),
            "classes": overview["class"].nunique(),
            "share_sure": float(np.mean(clusters["probability"] >= SURE)),
            "method": method,
            "tails": fit.mixture.tails if method == "robust" else None,
            "standardized": standardize,
            "restarts": restarts,
            "scale": data.scale,
        }
        denoised = given.unstandardize(denoised) if standardize else denoised
        return ClusterResult(
            run=run,
            summary=summary,
            clusters=clusters,
            overview=_with_members(overview, clusters),
            profiles=_profiles(fit, courses, probabilities, design.labels),
            selection=fit.selection,
            memberships=pd.DataFrame(probabilities, study.genes, overview.index.rename(None)).loc[clusters.index],
            courses=pd.DataFrame(denoised, study.genes, design.labels).loc[clusters.index],
            unclustered=unclustered[~usable],
            background=pd.DataFrame({"gene": background}),
            study=study,
            modelled=courses.observed,
        )


def _explain_single_samples(design: Design) -> None:
    if design.replicates.max() == 1:
        note("No time point has replicates, so noise cannot be told from true differences, or removed.")
    elif single := single_sample_times(design, design.replicates > 0):
        note(f"Only one sample at time {listing(single)}: its noise is taken to be that of the other time points.")


def _choose_genes(genes: GeneSource | None, study: Study) -> tuple[Flags, list[str]]:
    """The genes to cluster, and those that they were chosen from."""
    if genes is None:
        return np.ones(len(study), dtype=bool), list(study.genes)
    upstream = find_upstream(genes)
    table = upstream.calls() if upstream else id_table(genes)
    names, called = table.iloc[:, 0].unique().tolist(), called_rows(table)
    background = list(study.genes) if upstream is None else upstream.tested().iloc[:, 0].tolist()
    if called is not None:
        names, background = table.iloc[:, 0][called].tolist(), names
        note(f"Took the {counted(len(names), 'called gene')} of the {len(table):,} in {source_of(table)}.")
    elif not (upstream or find_column(table, "called")) and find_column(table, "q", "p"):
        note(f"{source_of(table)} has no column named called, so all its genes were taken, whatever their p or q.")
    if not names:
        raise InputError(f"No gene is called in {source_of(table)}, so there is nothing to cluster.")
    rows = rows_named(names, study.annotation)
    if not rows:
        raise InputError(
            f"None of the genes ({listing(names, 3)}) is in the expression table ({listing(study.genes, 3)})."
        )
    if absent := [name for name in names if name not in rows]:
        note(f"Left out {counted(len(absent), 'listed gene')} not in the expression table: {listing(absent)}.")
    return np.isin(np.arange(len(study)), np.concatenate(list(rows.values()))), background


def _set_aside(courses: Courses, constant: Flags, unexpressed: Flags, standardize: bool) -> pd.DataFrame:
    """Why each gene cannot be clustered; '' if it can. A shape needs a change, and three time points if possible."""
    reason = np.full(len(courses), "", dtype=object)
    times = (courses.replicates > 0).sum(axis=1)
    reason[unexpressed] = "too little expression"
    if standardize:
        reason[constant | ~courses.varying] = "no change over time"
    reason[times < (min(3, courses.means.shape[1]) if standardize else 1)] = "too few values"
    for text, count in pd.Series(reason[reason != ""]).value_counts().items():
        note(f"Set aside {counted(count, 'gene')} with {text}; see unclustered.tsv.")
    return pd.DataFrame({"reason": reason})


def _explain_search(fit: Clustering, k: int | None, k_range: tuple[int, int] | None) -> None:
    if k is not None and len(fit) < k:
        note(f"Only {len(fit)} of the {k} clusters asked for hold any gene.")
    largest = fit.selection.iloc[-1]
    if (
        k is None
        and largest["fitted"]
        and len(fit.selection) > 1
        and (k_range or largest["k"] == USUAL_MOST_COMPONENTS)
    ):
        note(f"BIC was still improving at {largest['k']} components, the most tried. --k-range can go higher.")


def _overview(fit: Clustering, labels: Sequence[str], early: Flags, classes: int | None) -> pd.DataFrame:
    centre = fit.centre[:, early]
    columns = {
        "class": [ascii_uppercase[at] for at in broad_classes(centre, fit.combine(fit.mixture.weights), classes)],
        "peak": [labels[at] for at in centre.argmax(axis=1)],
        "trough": [labels[at] for at in centre.argmin(axis=1)],
        "components": np.bincount(fit.cluster_of),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(fit) + 1, name="cluster"))


def _assignments(probabilities: Floats, centres: Floats, overview: pd.DataFrame, courses: Courses) -> pd.DataFrame:
    best = probabilities.argmax(axis=1)
    without_gaps = np.where(courses.replicates > 0, courses.means, courses.level_and_amplitude[0])
    columns = {
        "cluster": best + 1,
        "probability": np.minimum(probabilities.max(axis=1), 1).round(7),
        "class": overview["class"].to_numpy()[best],
        "peak": overview["peak"].to_numpy()[best],
        "correlation": np.sum(unit_shapes(without_gaps) * unit_shapes(centres)[best], axis=1),
        "log2_range": np.nanmax(courses.observed, axis=1) - np.nanmin(courses.observed, axis=1),
    }
    return pd.DataFrame(columns)


def _with_members(overview: pd.DataFrame, clusters: pd.DataFrame) -> pd.DataFrame:
    """Add each cluster's size and examples: its sure members that change most, by symbol where there is one."""
    symbol = find_column(clusters, "symbol", "gene_symbol", "gene_name")
    names = clusters.index.to_series()
    ranked = clusters.assign(sure=clusters["probability"] >= SURE, example=names)
    if symbol:
        ranked["example"] = clusters[symbol].where(clusters[symbol].astype(bool), names)
    members = ranked.sort_values(["sure", "log2_range"], ascending=False, kind="stable").groupby("cluster")
    return overview.assign(
        genes=members.size().reindex(overview.index, fill_value=0),
        mean_probability=members["probability"].mean(),
        mean_correlation=members["correlation"].mean(),
        examples=members["example"].agg(lambda column: ", ".join(map(str, column.unique()[:EXAMPLES]))),
    )


def _profiles(fit: Clustering, courses: Courses, probabilities: Floats, labels: Sequence[str]) -> pd.DataFrame:
    """The model's parameters, beside the scatter of the members' time-point means."""
    members = pd.DataFrame(courses.observed).groupby(probabilities.argmax(axis=1))
    observed = {"sd": members.std(), "min": members.min(), "max": members.max()}
    columns = {
        "mean": fit.centre,
        **{name: table.reindex(range(len(fit))).to_numpy() for name, table in observed.items()},
        "cluster_variance": fit.spread,
        "replicate_variance": fit.noise,
    }
    index = pd.MultiIndex.from_product([range(1, len(fit) + 1), labels], names=["cluster", "time"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()
