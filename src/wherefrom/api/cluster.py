"""`wherefrom.cluster`: groups of genes with the same replicated time course."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.run import command
from wherefrom.cycles.clustering.analysis import SURE, cluster_study
from wherefrom.cycles.clustering.clusters import ClusterOptions
from wherefrom.cycles.study import TimeCourse
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.gene_lists import GeneSource
from wherefrom.inputs.time_courses import as_study, chosen_genes
from wherefrom.inputs.time_design import DesignOptions
from wherefrom.report.page import Page
from wherefrom.report.result import Result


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
    study: TimeCourse

    @property
    def answer(self) -> str:
        found = self.summary
        genes = counted(found["genes"], "gene")
        if found["k"] == 1 and found["k_chosen"]:
            return f"The {genes} form one cluster: no distinct groups were found among their courses."
        asked = " (as asked)" if found["k"] == self.run.options["k"] else ""
        left = f" Another {found['unassigned']:,} fit no cluster." if found["unassigned"] else ""
        return (
            f"{genes} fall into {counted(found['k'], 'cluster')}{asked}, in "
            f"{counted(found['classes'], 'broad class', 'broad classes')}. {found['share_sure']:.0%} of them belong to "
            f"their cluster with probability {SURE} or more.{left}"
        )

    def page(self) -> Page:
        from wherefrom.report.cluster import cluster_page

        return cluster_page(self.study, self.tables(), self.summary)


@command
def cluster(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    genes: GeneSource | None = None,
    k: int | None = None,
    k_range: tuple[int, int] | None = None,
    standardize: bool = True,
    method: Literal["robust", "gaussian"] = "robust",
    restarts: int = 3,
    classes: int | None = None,
    time: str | None = None,
    subject: str | None = None,
    condition: str | Sequence[str] | None = None,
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
        samples: A sheet with the columns sample and time, and perhaps subject, condition and batch.
        genes: The result or output of `cycle`, `compare` or `assign`, whose calls are used, or a list; by default all.
        k: The number of clusters; by default it is chosen.
        k_range: The fewest and most clusters to try.
        standardize: Cluster shapes, whatever their level and amplitude.
        method: "robust", or "gaussian" for the published model with K by BIC.
        restarts: Random starts, each of which gives a fit for every K.
        classes: The number of broad classes; by default it is chosen, and at most 6.
        time: The sheet's column of times; by default one like time or age.
        subject: The column of individuals that were sampled repeatedly; by default one like patient. Or "none".
        condition: The column or columns of conditions; by default those like treatment or genotype. Or "none".
        covariates: Columns of the sheet to remove first; by default one named batch. Or "none", or [].
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Fixes the random starts.
        threads: By default all cores.

    Returns:
        Each gene's cluster in `clusters`, each cluster's course in `profiles`, and the other genes in `unclustered`.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.courses import simulate_clusters
        >>> study = simulate_clusters(genes=200, clusters=3)
        >>> len(wherefrom.cluster(study.expression, study.samples, scale="log2").overview)
        3
    """
    options = ClusterOptions(k, k_range, standardize, method, restarts, seed)
    data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
    study = as_study(data, sheet, DesignOptions(time, subject, condition, covariates, tested=False))
    chosen, background = chosen_genes(genes, study)
    study, tables, summary = cluster_study(study.take(chosen), options, classes=classes, unfiltered=genes is None)
    tables["background"] = pd.DataFrame({"gene": background})
    return ClusterResult(summary=summary | {"scale": data.scale}, study=study, **tables)
