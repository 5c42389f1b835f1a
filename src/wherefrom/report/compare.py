"""The report of `compare`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.contrasts import Thresholds
from wherefrom.core.expression import symbol_column
from wherefrom.core.version import VERSION
from wherefrom.differential.comparison import Comparison, fold_column
from wherefrom.differential.loci import Overlap
from wherefrom.plots import compare as plots
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Chart, Link, Page, Table, Tables
from wherefrom.report.reasons import with_reasons

_PLOTTED_CONTRASTS, _MAPPED_LOCI = 8, 50
_ROW_TITLES = {"gene": "Genes", "probeset": "Probesets", "locus": "Features"}
_LOCUS_DETAILS = ["p", "called_probesets", "best_probeset", "chrom", "start", "end", "strand", "repertoire"]


def compare_page(
    comparison: Comparison, tables: Tables, row: str, overlap: Overlap | None, named: Sequence[str]
) -> Page:
    """`row` says what was measured: a gene, a probeset or a locus. `named` are the loci to draw."""
    files = ["differential", *(name for name in tables if re.match(r"contrast\d+_", name))]
    chart, thresholds = _chart(comparison, [tables[file] for file in files]), comparison.thresholds
    page = Page("Differential expression")
    for number, (name, file) in enumerate(zip(comparison.tables, files, strict=True)):
        page.section(name if number else _ROW_TITLES[row])
        if number <= _PLOTTED_CONTRASTS:
            caption = f"Size against significance of each change. {_ROW_TITLES[row]} are called at {thresholds}."
            page.plot(f"volcano{number or ''}", caption, plots.volcano, tables[file], name, thresholds)
            level = " In normalised data most genes lie along zero." if "t" in tables[file] else ""
            caption = f"Change against mean expression.{level}"
            page.plot(f"ma{number or ''}", caption, plots.ma_plot, tables[file], name, comparison.prepared.unit)
        page.add("Choose a row to see its samples.", _gene_table(tables[file], file, thresholds, chart))
        if number == 0 and "loci" in tables:
            _loci(page, comparison, tables["loci"], row, named)
        if number == 0 and len(files) > 1:
            calls = {"contrast": list(comparison.tables), "called": [tables[each]["called"].sum() for each in files]}
            text = "The false discovery rate is held within each contrast."
            page.section("Each contrast", text, Table(pd.DataFrame(calls)[1:]))
    _methods(page, comparison, tables["differential"], row)
    if "families" in tables:
        _families(page, tables["families"], thresholds.fdr)
    if overlap:
        _overlap(page, overlap)
    _checks(page, comparison, tables["samples"])
    return page


def _gene_table(table: pd.DataFrame, file: str, thresholds: Thresholds, chart: Chart) -> Table:
    reasons = {
        f"q above {thresholds.fdr:g}": ~(table["q"] <= thresholds.fdr),
        f"under {thresholds.min_fold:g}-fold": table[fold_column(table)].abs() < np.log2(thresholds.min_fold),
        f"intensity under {thresholds.min_intensity:g}": 2 ** table["intensity"] < thresholds.min_intensity,
    }
    shown = table.drop(columns=["df", "intensity"])
    if symbols := symbol_column(shown):
        shown.insert(0, symbols, shown.pop(symbols))
    shown = with_reasons(shown, reasons, "could be an artefact")
    key = {"lower": "With upper, the 95% confidence interval of the log2 fold change."}
    return Table(shown.sort_values("called", ascending=False, kind="stable"), f"{file}.tsv", chart, key=key)


def _chart(comparison: Comparison, tables: Sequence[pd.DataFrame]) -> Chart:
    """One for all the tables. Genes that any of them calls come first, in case the page cannot hold all."""
    main, *others = tables
    genes = main.index[main["called"]].append([table.index[table["called"]] for table in others])
    genes = genes.append(main.index[~main["called"]])
    if others:
        genes = genes.append(comparison.prepared.values.index).unique()
    design, tested = comparison.design, comparison.hypotheses[0].variables[0]
    other = next((name for name in design.variables if name != tested and design.is_label(name)), None)
    column, labelled = design.variables[tested], design.is_label(tested)
    return scatter_chart(
        comparison.prepared.values.loc[genes].to_numpy(),
        samples=list(design.variables.index),
        x={tested: list(column.cat.codes if labelled else column)},
        x_ticks=design.levels(tested) if labelled else None,
        y_label=comparison.prepared.unit,
        groups=[f"{other} {level}" for level in design.variables[other]] if other else None,
        rows=genes.tolist() if others else None,
    )


def _loci(page: Page, comparison: Comparison, loci: pd.DataFrame, row: str, named: Sequence[str]) -> None:
    page.section("Loci")
    chosen = loci.loc[[name for name in named if name in loci.index]] if named else loci[loci["called"]]
    if len(shown := chosen.head(_MAPPED_LOCI)):
        shown = shown if named else shown.sort_values(fold_column(shown), ascending=False)
        values = comparison.prepared.values.loc[shown["best_probeset"]].set_axis(shown.index)
        caption = f"The {'named' if named else 'called'} loci in each sample"
        caption += f" (the first {len(shown)} of {len(chosen):,})" * (len(shown) < len(chosen))
        caption += ", each by its best probeset" * (row == "probeset")
        caption += ". The strip at the left is each one's mean level."
        page.plot("heatmap", caption, plots.locus_heat_map, values, comparison)
    text = "The called loci are also in loci.bed."
    if row == "probeset":
        text = f"A locus's p-value combines those of its probesets; its fold change is that of the best one. {text}"
    if "explained_by" in loci:
        text += (
            " A locus with an entry under explained_by passes the thresholds but is not called: its change is no more "
            "than normalisation, or cross-hybridisation from the paralog named, could give. It may yet be expressed."
        )
    hidden = _LOCUS_DETAILS + ["probesets"] * (row == "locus")
    page.add(text, Table(loci.drop(columns=hidden, errors="ignore"), "loci.tsv"))


def _families(page: Page, families: pd.DataFrame, fdr: float) -> None:
    page.section("Repeat families")
    if families["called_loci"].any():
        caption = (
            f"Coloured families have more than their share of the called loci (binomial test, q ≤ {fdr:g}). "
            "Black marks show what is expected by chance."
        )
        page.plot("families", caption, plots.family_calls, families, fdr, table="loci")
    page.add(Table(families, "families.tsv", links=[Link("loci", "family")]))
    page.describe(
        "Each repeat family's share of the called loci was tested against its share of the tested loci by a "
        "one-sided binomial test (after Becker et al. 2017)."
    )


def _overlap(page: Page, overlap: Overlap) -> None:
    if overlap.called_loci:
        page.section(
            "Overlap with another study",
            f"{overlap.shared_loci:,} of the {overlap.called_loci:,} called loci overlap a region of the other study. "
            f"Tested loci of similar lengths would give {overlap.expected:,.1f} (binomial test, p = {overlap.p:.2g}).",
        )
        page.plot("overlap", "The black mark shows what is expected by chance.", plots.overlap_bars, overlap)
    page.describe("Overlap was tested by a binomial test against tested loci of similar length.")


def _checks(page: Page, comparison: Comparison, samples: pd.DataFrame) -> None:
    page.section("Does the model fit?")
    caption = (
        "Left: expect a flat histogram, with a peak near 0 if genes differ. One that rises towards 1 suggests that "
        "the design lacks a batch or a pairing. Right: each gene's variance is drawn towards the prior."
    )
    page.plot("model", caption, plots.model_checks, comparison)
    caption = "Principal components of the most variable genes. A sample among another group may be mislabelled."
    page.plot("samples", caption, plots.sample_map, comparison.prepared.values, comparison.hypotheses[0].groups)
    page.add(Table(samples, "samples.tsv"))


def _methods(page: Page, comparison: Comparison, genes: pd.DataFrame, row: str) -> None:
    design, model, subjects = comparison.design, comparison.model, comparison.subjects
    prior = "unlimited" if np.isinf(model["prior_df"]) else f"{model['prior_df']:.1f}"
    prior += " degrees of freedom" + ", following a trend in mean expression" * model["trend"]
    prior += ", fitted robustly (Phipson et al. 2016)" * model["robust"]
    page.describe(
        f"{comparison.prepared.method} With wherefrom {VERSION}, a linear model ({design.formula}) was fitted to each "
        f"gene over {len(design.matrix)} samples, and {comparison.hypotheses[0].name} was tested by moderated "
        f"{'t' if 't' in genes else 'F'} (Smyth 2004). The prior variance had {prior}."
    )
    page.describe(str(subjects), when=subjects)
    if subjects and subjects.correlation is not None:
        page.describe(
            "Effects were estimated by generalised least squares at that correlation (Smyth et al. 2005), and each "
            "gene's variances within and between subjects were moderated separately."
        )
    page.describe(f"Genes were called at {comparison.thresholds}, with q from the Benjamini-Hochberg procedure.")
    if "explained_by" in genes:
        page.describe(
            "A call was withdrawn if its change could be due to the drift of antigenomic controls together with "
            "cross-hybridisation from other loci, predicted from each probe's closest site in them."
        )
    if row == "probeset":
        page.describe("The p-values of a locus's probesets were combined by Simes's rule and adjusted over loci.")
