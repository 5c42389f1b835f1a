"""The report of `assign`."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.expression import symbol_column
from wherefrom.core.options import as_list
from wherefrom.core.version import VERSION
from wherefrom.plots import assign as plots
from wherefrom.populations.assign.analysis import SIGNIFICANCE
from wherefrom.populations.lists import DIRECTIONS
from wherefrom.populations.study import MixedStudy
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Facts, Link, Measure, Page, Table, Tables

_HEAT_MAP_GENES = 80


def assign_page(study: MixedStudy, lists: Tables, groups: pd.Series | None, summary: Facts, options: Facts) -> Page:
    page, published, shares = Page("Genes by cell population"), summary["method"] == "pmca", study.composition.shares
    origin = "measured" if study.composition.estimated_from is None else "estimated"
    excluded = f" after excluding {listing(as_list(options['exclude']), 20)}" if options["exclude"] else ""
    page.describe(
        f"Bulk expression of {summary['genes_tested']:,} expressed genes in {summary['samples']} samples{excluded} was "
        f"related to the {origin} shares of {shares.shape[1]} cell populations with wherefrom {VERSION}."
    )
    if published:
        _pmca(page, lists, summary, options, study.levels.log2_unit)
    else:
        _mixture_lists(page, lists["populations"], summary, options)
        _mixture_methods(page, study, summary, options)
    page.section("Composition")
    caption = f"Each sample's {origin} composition."
    page.plot("composition", caption, plots.composition_plot, shares, groups, study.composition.of)
    _concordance(page, study, groups)
    if len(lists["calls"]):
        _heat_maps_and_overlaps(page, study, lists, groups)
    text = "Search for a gene, or click a row, to plot it against a population's share."
    page.section("Genes", text, _gene_table(study, lists, groups, published))
    return page


def _mixture_lists(page: Page, table: pd.DataFrame, summary: Facts, options: Facts) -> None:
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
    good = f"Small is good. Above {SIGNIFICANCE:g}, the shares do not explain the expression and nothing is called."
    page.section(
        "Lists",
        f"A call names high and low populations, each high one at least {options['min_fold']:g}-fold above each low "
        "one, and leaves the rest undecided. A gene with no call may be evenly expressed, or the data may be too weak "
        f"to place it. {reading.format(100 * options['fdr'])}",
        Table(shown, links=[Link("genes", column, on=column) for column in (*DIRECTIONS, "undecided")], key=key),
        Measure("Shares against shuffled shares", f"p = {summary['permutation_p']:.2g}", good),
    )


def _mixture_methods(page: Page, study: MixedStudy, summary: Facts, options: Facts) -> None:
    page.describe("Samples were scaled so that the typical gene was level.", when=study.levels.normalised)
    if (left := summary["independent_samples"]) < summary["samples"]:
        page.describe(f"Averaging replicates and leaving out discordant samples left {left}.")
    covariates = f", allowing for {listing(summary['covariates'], 20)}" if summary["covariates"] else ""
    page.describe(
        "Each gene was modelled as a linear mixture of its levels in the populations, with multiplicative noise whose "
        f"covariance between samples was learned from all genes{covariates}."
    )
    page.describe("The shares were corrected for counting noise by the same model.", when=summary["shares_refitted"])
    if circular := summary["circular_genes"]:
        page.describe(
            f"The shares came from {circular:,} of these genes, which were not called, and the variance along the "
            "shares was inflated."
        )
    p = summary["permutation_p"]
    page.describe(f"A permutation test over samples compared the shares with shuffled ones (p = {p:.2g}).")
    if summary["cannot_tell"]:
        page.describe("No gene was called, because that test was not significant.")
        return
    page.describe(
        "An empirical Bayes prior over expression profiles gave the posterior probability that every population called "
        f"high was at least {options['min_fold']:g}-fold above every population called low.",
        f"Genes were called at a false discovery rate of {options['fdr']:g}, the mean posterior error among the calls."
        if summary["shares_refitted"]
        else f"Each call had a posterior error of at most {options['fdr']:g}.",
    )


def _pmca(page: Page, lists: Tables, summary: Facts, options: Facts, unit: str) -> None:
    readable = {"expected_false_each": "expected false in each list"}
    populations, depths = (lists[name].round().rename(columns=readable) for name in ("populations", "depths"))
    page.section(
        "Lists",
        "PMCA bounds the share of unrelated genes that match, not the share of a list that is wrong. The expected "
        "false matches are that rate times the genes tested. They leave out real markers that are matched to the wrong "
        "population; the default method controls those too.",
        Table(populations, links=[Link("genes", column, on=column) for column in DIRECTIONS]),
        f"The lists at every depth, with windows of 1/{summary['tau']:g} standard deviations:",
        Table(depths, "depths.tsv"),
    )
    null = "each gene's values across samples" if options["null"] == "each" else "the populations within each sample"
    page.describe(
        "Permutation-based maximum covariance analysis (Ball et al. 2016, BMC Genomics 17:628) was applied to "
        f"{unit}. Windows were narrowed (tau = {summary['tau']:g}) until the false-positive rate, from "
        f"{options['permutations']:,} permutations of {null}, was at most {options['fpr']:g} by component "
        f"{summary['by']}. Genes were listed if they matched a population's pattern, or its negative, in the first "
        f"{counted(summary['components'], 'component')}."
    )


def _concordance(page: Page, study: MixedStudy, groups: pd.Series | None) -> None:
    table, predicted = study.concordance.table, study.concordance.from_expression
    samples = table.sort_values(["problem", "discordance"], ascending=False)
    agreement = f"r = {table['composition_pc1'].corr(table['expression_pc1']):.2f}"
    good = "Above 0.8 is usual in mixtures and developing tissue. In donors a low value is usual, and no fault."
    page.section("Concordance", Measure("Concordance of the first principal components", agreement, good))
    flagged = samples.index[samples["problem"] != ""]
    if study.composition.estimated_from is not None and flagged.empty:
        page.add("The shares came from this expression, so their agreement with it is no check of either.")
    elif predicted is None:
        page.add("No broad pattern in expression follows the composition, so single samples could not be checked.")
    elif flagged.empty:
        page.add("No sample's expression disagrees with its composition.")
    else:
        page.add(f"{counted(len(flagged), 'sample')} to check: {listing(flagged)}.")
    caption = (
        "Separate principal components of composition and of expression, scaled to the same range. "
        "A line joins each sample's two points; samples whose tables disagree are named in red."
    )
    page.plot("concordance", caption, plots.concordance_plot, table, groups)
    if predicted is not None:
        caption = (
            "Each sample's given shares against those that the other samples predict from its expression. "
            "Crosses are discordant samples."
        )
        page.plot(
            "refitted-shares", caption, plots.refit_plot, study.composition.shares, predicted, table["discordant"]
        )
    key = {
        "discordance": "How far a sample's expression is from its composition. A typical sample scores 1.",
        "relative_noise": "Its scatter over that of a typical sample. Near 1 is good.",
    }
    page.add(Table(samples[["problem", "discordance", "relative_noise"]], "samples.tsv", key=key))


def _heat_maps_and_overlaps(page: Page, study: MixedStudy, lists: Tables, groups: pd.Series | None) -> None:
    shares = study.composition.shares
    page.section("Heat maps")
    for direction, calls in lists["calls"].groupby("direction"):
        best = calls.groupby("population", sort=False).head(_HEAT_MAP_GENES)
        logs, rows = study.levels.log2(pd.Index(best["gene"])), best["population"].rename(direction)
        caption = f"Up to {_HEAT_MAP_GENES} {direction} genes of each population, best first, each scaled on its own."
        page.plot(f"{direction}-genes", caption, plots.heat_map, logs, rows, shares, groups, table="genes")
    page.section("Overlaps")
    caption = "Genes in common between each two lists; the diagonal is a list's size."
    page.plot("overlaps", caption, plots.overlap_plot, lists["overlaps"])
    if len(lists["shared"]):
        page.add("Genes that are listed for several populations:", Table(lists["shared"], "shared.tsv"))


def _gene_table(study: MixedStudy, lists: Tables, groups: pd.Series | None, published: bool) -> Table:
    genes, levels, shares = lists["genes"], study.levels, study.composition.shares
    listed = lists["calls"].groupby(["gene", "direction"])["population"].agg("; ".join).unstack()
    described = genes.iloc[:, genes.columns.get_loc("score" if published else "reason") + 1 :]
    described = described[[symbols]] if (symbols := symbol_column(described)) else described.iloc[:, :1]
    figures = genes[["score"] if published else ["high", "low", "undecided", "log2_fold", "q", "reason"]]
    table = pd.concat([described, listed.reindex(index=genes.index, columns=DIRECTIONS), figures], axis=1)
    if published:
        table["reason"] = np.where(genes.index.isin(listed.index), "", "matches no population's pattern")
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
    return Table(table, "genes.tsv", chart)
