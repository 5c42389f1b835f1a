"""The report of `assign`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.expression import symbol_column
from wherefrom.core.options import as_list
from wherefrom.core.version import VERSION
from wherefrom.plots.assign import composition_plot, concordance_plot, heat_map, overlap_plot, refit_plot
from wherefrom.populations.assign.analysis import SIGNIFICANCE
from wherefrom.populations.lists import DIRECTIONS
from wherefrom.populations.study import MixedStudy
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Block, Link, Measure, Page, Plot, Section, Table
from wherefrom.report.reasons import why_not_called

_HEAT_MAP_GENES = 80
_BALL = "Ball et al. 2016, BMC Genomics 17:628"
Tables = Mapping[str, pd.DataFrame]


def assign_page(
    study: MixedStudy, lists: Tables, groups: pd.Series | None, summary: Mapping[str, Any], options: Mapping[str, Any]
) -> Page:
    published = summary["method"] == "pmca"
    shares = study.composition.shares
    stacked = partial(composition_plot, shares, groups, study.composition.of)
    sections = [
        Section("Lists", _pmca_lists(lists, summary) if published else _mixture_lists(lists, summary, options)),
        Section("Composition", [Plot("composition", stacked, f"Each sample's {_origin(study)} composition.")]),
        Section("Concordance", _concordance(study, groups)),
    ]
    if len(lists["calls"]):
        sections += [Section("Heat maps", _heat_maps(study, lists, groups)), Section("Overlaps", _overlaps(lists))]
    sections.append(Section("Genes", _gene_table(study, lists, groups, published)))
    methods = (_pmca_methods if published else _mixture_methods)(study, summary, options)
    return Page("Genes by cell population", sections, methods)


def _origin(study: MixedStudy) -> str:
    return "measured" if study.composition.estimated_from is None else "estimated"


def _mixture_lists(lists: Tables, summary: Mapping[str, Any], options: Mapping[str, Any]) -> list[Block]:
    table = lists["populations"]
    shown = table[[*DIRECTIONS, "undecided"]].assign(expected_false=table["expected_false"].round(1))
    if summary["shares_refitted"] or options["rna_content"]:
        contents = table.filter(like="rna_").to_numpy()
        shown["RNA per cell"] = [f"{middle:.2g} ({low:.2g} to {high:.2g})" for middle, low, high in contents]
    key = {
        "concordant": "Genes that are high in this population, and in no more than half of all.",
        "negative": "Genes that are low in this population, and high in most others.",
        "undecided": "Called genes that the data cannot place in this population.",
        "expected_false": "The sum of the calls' errors. Where genes move together, more may be wrong.",
        "RNA per cell": "Relative to the average population, with a 95% interval.",
    }
    reading = (
        "Composition is what these samples mainly differ in, so the genes corrected the counted shares, and the calls "
        "are expected to be wrong in at most {:.3g}% of cases."
        if summary["shares_refitted"]
        else "The shares were taken as given. Genes that move together can be wrong together, so every call has at "
        "most a {:.3g}% chance of being wrong by itself."
    )
    return [
        f"A call names high and low populations, each high one at least {options['min_fold']:g}-fold above each low "
        "one, and leaves the rest undecided. A gene with no call may be evenly expressed, or the data may be too weak "
        f"to place it. {reading.format(100 * options['fdr'])}",
        Table(shown, links=[Link("genes", column, on=column) for column in (*DIRECTIONS, "undecided")], key=key),
        Measure(
            "Shares against shuffled shares",
            f"p = {summary['permutation_p']:.2g}",
            f"Small is good. Above {SIGNIFICANCE:g}, the shares do not explain the expression and nothing is called.",
        ),
    ]


def _pmca_lists(lists: Tables, summary: Mapping[str, Any]) -> list[Block]:
    def readable(table: pd.DataFrame) -> pd.DataFrame:
        return table.round().rename(columns={"expected_false_each": "expected false in each list"})

    return [
        "PMCA bounds the share of unrelated genes that match, not the share of a list that is wrong. The expected "
        "false matches are that rate times the genes tested. They leave out real markers that are matched to the wrong "
        "population; the default method controls those too.",
        Table(readable(lists["populations"]), links=[Link("genes", column, on=column) for column in DIRECTIONS]),
        f"The lists at every depth, with windows of 1/{summary['tau']:g} standard deviations:",
        Table(readable(lists["depths"]), "depths.tsv"),
    ]


def _concordance(study: MixedStudy, groups: pd.Series | None) -> list[Block]:
    table, predicted = study.concordance.table, study.concordance.from_expression
    agreement = table["composition_pc1"].corr(table["expression_pc1"])
    samples = table[["problem", "discordance", "relative_noise"]].sort_values(
        ["problem", "discordance"], ascending=False
    )
    flagged = samples[samples["problem"] != ""]
    if study.composition.estimated_from is not None and flagged.empty:
        verdict = "The shares came from this expression, so their agreement with it is no check of either."
    elif predicted is None:
        verdict = (
            "No broad pattern in expression follows the composition, so single samples could not be checked against it."
        )
    elif flagged.empty:
        verdict = "No sample's expression disagrees with its composition."
    else:
        verdict = f"{counted(len(flagged), 'sample')} to check: {listing(flagged.index)}."
    caption = (
        "Separate principal components of composition and of expression, scaled to the same range. "
        "A line joins each sample's two points; samples whose tables disagree are named in red."
    )
    blocks: list[Block] = [
        Measure(
            "Concordance of the first principal components",
            f"r = {agreement:.2f}",
            "Above 0.8 is usual in mixtures and developing tissue. In donors a low value is usual, and no fault.",
        ),
        verdict,
    ]
    blocks.append(Plot("concordance", partial(concordance_plot, table, groups), caption))
    if predicted is not None:
        plot = partial(refit_plot, study.composition.shares, predicted, table["discordant"].to_numpy())
        blocks.append(
            Plot(
                "refitted-shares",
                plot,
                "Each sample's given shares against those that the other samples predict from its expression. "
                "Crosses are discordant samples.",
            )
        )
    key = {
        "discordance": "How far a sample's expression is from its composition. A typical sample scores 1.",
        "relative_noise": "Its scatter over that of a typical sample. Near 1 is good.",
    }
    return [*blocks, Table(samples, "samples.tsv", key=key)]


def _heat_maps(study: MixedStudy, lists: Tables, groups: pd.Series | None) -> list[Block]:
    blocks: list[Block] = []
    for direction, calls in lists["calls"].groupby("direction"):
        best = calls.groupby("population", sort=False).head(_HEAT_MAP_GENES)
        logs = study.levels.log2(pd.Index(best["gene"]))
        plot = partial(heat_map, logs, best["population"].rename(direction), study.composition.shares, groups)
        caption = f"Up to {_HEAT_MAP_GENES} {direction} genes of each population, best first, each scaled on its own."
        blocks.append(Plot(f"{direction}-genes", plot, caption, table="genes"))
    return blocks


def _overlaps(lists: Tables) -> list[Block]:
    caption = "Genes in common between each two lists; the diagonal is a list's size."
    blocks: list[Block] = [Plot("overlaps", partial(overlap_plot, lists["overlaps"]), caption)]
    if len(lists["shared"]):
        blocks += ["Genes that are listed for several populations:", Table(lists["shared"], "shared.tsv")]
    return blocks


def _gene_table(study: MixedStudy, lists: Tables, groups: pd.Series | None, published: bool) -> list[Block]:
    genes, levels, shares = lists["genes"], study.levels, study.composition.shares
    listed = lists["calls"].groupby(["gene", "direction"])["population"].agg("; ".join).unstack()
    described = genes.iloc[:, genes.columns.get_loc("score" if published else "reason") + 1 :]
    described = described[[symbols]] if (symbols := symbol_column(described)) else described.iloc[:, :1]
    figures = genes[["score"] if published else ["high", "low", "undecided", "log2_fold", "q", "reason"]]
    table = pd.concat([described, listed.reindex(index=genes.index, columns=DIRECTIONS), figures], axis=1)
    if published:
        table["reason"] = why_not_called(genes.index.isin(listed.index), {}, "matches no population's pattern")
    first = lists["calls"].drop_duplicates("gene").set_index("gene")["population"].reindex(genes.index)
    chart = scatter_chart(
        levels.log2(genes.index).to_numpy(),
        samples=list(shares.index),
        x={f"{name} (% of {study.composition.of})": (100 * share).tolist() for name, share in shares.items()},
        x_choice=np.maximum(shares.columns.get_indexer(first), 0).tolist(),
        y_label=levels.log2_unit,
        groups=None if groups is None else groups.tolist(),
        ordered_groups=True,
    )
    return [
        "Search for a gene, or click a row, to plot it against a population's share.",
        Table(table, "genes.tsv", chart),
    ]


def _opening(study: MixedStudy, summary: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    excluded = f" after excluding {listing(as_list(options['exclude']), 20)}" if options["exclude"] else ""
    return (
        f"Bulk expression of {summary['genes_tested']:,} expressed genes in {summary['samples']} samples{excluded} was "
        f"related to the {_origin(study)} shares of {study.composition.shares.shape[1]} cell populations with "
        f"wherefrom {VERSION}."
    )


def _mixture_methods(study: MixedStudy, summary: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    merged = summary["independent_samples"] < summary["samples"]
    rate = f"{options['fdr']:g}"
    sentences = [
        _opening(study, summary, options),
        "Samples were scaled so that the typical gene was level." * study.levels.normalised,
        f"Averaging replicates and leaving out discordant samples left {summary['independent_samples']}." * merged,
        "Each gene was modelled as a linear mixture of its levels in the populations, with multiplicative noise whose "
        "covariance between samples was learned from all genes"
        + (f", allowing for {listing(summary['covariates'], 20)}." if summary["covariates"] else "."),
        "The shares were corrected for counting noise by the same model." * summary["shares_refitted"],
        (
            f"The shares came from {summary['circular_genes']:,} of these genes, which were not called, and the "
            "variance along the shares was inflated."
        )
        * bool(summary["circular_genes"]),
        f"A permutation test over samples compared the shares with shuffled ones (p = {summary['permutation_p']:.2g}).",
        "An empirical Bayes prior over expression profiles gave the posterior probability that every population called "
        f"high was at least {options['min_fold']:g}-fold above every population called low.",
        f"Genes were called at a false discovery rate of {rate}, the mean posterior error among the calls."
        if summary["shares_refitted"]
        else f"Each call had a posterior error of at most {rate}.",
    ]
    if summary["cannot_tell"]:
        sentences[-2:] = ["No gene was called, because that test was not significant."]
    return " ".join(filter(None, sentences))


def _pmca_methods(study: MixedStudy, summary: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    shuffled = (
        "each gene's values across samples" if options["null"] == "each" else "the populations within each sample"
    )
    return (
        f"{_opening(study, summary, options)} Permutation-based maximum covariance analysis ({_BALL}) was applied to "
        f"{study.levels.log2_unit}. Windows were narrowed (tau = {summary['tau']:g}) until the false-positive rate, "
        f"from {options['permutations']:,} permutations of {shuffled}, was at most {options['fpr']:g} by component "
        f"{summary['by']}. Genes were listed if they matched a population's pattern, or its negative, in the first "
        f"{counted(summary['components'], 'component')}."
    )
