"""The report of `compare`."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wherefrom.core.contrasts import Thresholds
from wherefrom.core.expression import symbol_column
from wherefrom.core.version import VERSION
from wherefrom.differential.comparison import Comparison, fold_column
from wherefrom.differential.loci import Overlap
from wherefrom.plots import compare as plots
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Block, Chart, Link, Page, Plot, Section, Table
from wherefrom.report.reasons import with_reasons

_PLOTTED_CONTRASTS = 8
_MAPPED_LOCI = 50
_ROW_TITLES = {"gene": "Genes", "probeset": "Probesets", "locus": "Features"}
_LOCUS_DETAILS = ["p", "called_probesets", "best_probeset", "chrom", "start", "end", "strand", "repertoire"]


def compare_page(
    comparison: Comparison, tables: Mapping[str, pd.DataFrame], row: str, overlap: Overlap | None, named: Sequence[str]
) -> Page:
    """`row` says what was measured: a gene, a probeset or a locus. `named` are the loci to draw."""
    files = ["differential", *(name for name in tables if re.match(r"contrast\d+_", name))]
    chart, thresholds = _chart(comparison, [tables[file] for file in files]), comparison.thresholds
    sections = []
    for number, (name, file) in enumerate(zip(comparison.tables, files, strict=True)):
        table, title = tables[file], name if number else _ROW_TITLES[row]
        sizes = f"Size against significance of each change. {_ROW_TITLES[row]} are called at {thresholds}."
        levels = "Change against mean expression." + " In normalised data most genes lie along zero." * ("t" in table)
        figures = [
            Plot(f"volcano{number or ''}", partial(plots.volcano, table, name, thresholds), sizes),
            Plot(f"ma{number or ''}", partial(plots.ma_plot, table, name, comparison.prepared.unit), levels),
        ] * (number <= _PLOTTED_CONTRASTS)
        genes = _gene_table(table, file, thresholds, chart)
        sections.append(Section(title, [*figures, "Choose a row to see its samples.", genes]))
    if len(files) > 1:
        calls = pd.DataFrame(
            {"contrast": list(comparison.tables), "called": [tables[f]["called"].sum() for f in files]}
        )
        text = "The false discovery rate is held within each contrast."
        sections.insert(1, Section("Each contrast", [text, Table(calls[1:])]))
    if "loci" in tables:
        sections.insert(1, _loci(tables["loci"], row, _heat_map(comparison, tables["loci"], row, named)))
    if "families" in tables:
        sections.append(_families(tables["families"], thresholds.fdr))
    if overlap and overlap.called_loci:
        sections.append(_overlap(overlap))
    sections.append(_checks(comparison, tables["samples"]))
    return Page("Differential expression", sections, _methods(comparison, tables, row, overlap))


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


def _heat_map(comparison: Comparison, loci: pd.DataFrame, row: str, named: Sequence[str]) -> list[Block]:
    chosen = loci.loc[[name for name in named if name in loci.index]] if named else loci[loci["called"]]
    if (shown := chosen.head(_MAPPED_LOCI)).empty:
        return []
    shown = shown if named else shown.sort_values(fold_column(shown), ascending=False)
    values = comparison.prepared.values.loc[shown["best_probeset"]].set_axis(shown.index)
    main = comparison.hypotheses[0]
    tested = comparison.design.variables[main.variables[0]]
    groups = pd.Series(np.select(list(main.groups.values()), list(main.groups), "others"), tested.index)
    groups = groups[tested.sort_values(kind="stable").index]
    groups = groups.iloc[np.argsort(pd.factorize(groups)[0], kind="stable")]
    caption = f"The {'named' if named else 'called'} loci in each sample"
    caption += f" (the first {len(shown)} of {len(chosen):,})" * (len(shown) < len(chosen))
    caption += ", each by its best probeset" * (row == "probeset") + ". The strip at the left is each one's mean level."
    draw = partial(plots.locus_heat_map, values[groups.index], groups, comparison.prepared.unit)
    return [Plot("heatmap", draw, caption)]


def _loci(loci: pd.DataFrame, row: str, heat_map: list[Block]) -> Section:
    text = "The called loci are also in loci.bed."
    if row == "probeset":
        text = f"A locus's p-value combines those of its probesets; its fold change is that of the best one. {text}"
    if "explained_by" in loci:
        text += (
            " A locus with an entry under explained_by passes the thresholds but is not called: its change is no more "
            "than normalisation, or cross-hybridisation from the paralog named, could give. It may yet be expressed."
        )
    hidden = _LOCUS_DETAILS + ["probesets"] * (row == "locus")
    return Section("Loci", [*heat_map, text, Table(loci.drop(columns=hidden, errors="ignore"), "loci.tsv")])


def _families(families: pd.DataFrame, fdr: float) -> Section:
    caption = (
        f"Coloured families have more than their share of the called loci (binomial test, q ≤ {fdr:g}). "
        "Black marks show what is expected by chance."
    )
    plot = Plot("families", partial(plots.family_calls, families, fdr), caption, table="loci")
    table = Table(families, "families.tsv", links=[Link("loci", "family")])
    return Section("Repeat families", [plot] * bool(families["called_loci"].any()) + [table])


def _overlap(overlap: Overlap) -> Section:
    text = (
        f"{overlap.shared_loci:,} of the {overlap.called_loci:,} called loci overlap a region of the other study. "
        f"Tested loci of similar lengths would give {overlap.expected:,.1f} (binomial test, p = {overlap.p:.2g})."
    )
    plot = Plot("overlap", partial(plots.overlap_bars, overlap), "The black mark shows what is expected by chance.")
    return Section("Overlap with another study", [text, plot])


def _checks(comparison: Comparison, samples: pd.DataFrame) -> Section:
    caption = (
        "Left: expect a flat histogram, with a peak near 0 if genes differ. One that rises towards 1 suggests that "
    )
    caption += "the design lacks a batch or a pairing. Right: each gene's variance is drawn towards the prior."
    model = Plot("model", partial(plots.model_checks, comparison), caption)
    caption = (
        "Principal components of the most variable genes. A sample that sits with another group may be mislabelled."
    )
    draw = partial(plots.sample_map, comparison.prepared.values, comparison.hypotheses[0].groups)
    return Section("Does the model fit?", [model, Plot("samples", draw, caption), Table(samples, "samples.tsv")])


def _methods(comparison: Comparison, tables: Mapping[str, pd.DataFrame], row: str, overlap: Overlap | None) -> str:
    design, model, subjects = comparison.design, comparison.model, comparison.subjects
    prior = "unlimited" if np.isinf(model["prior_df"]) else f"{model['prior_df']:.1f}"
    prior += " degrees of freedom" + ", following a trend in mean expression" * model["trend"]
    prior += ", fitted robustly (Phipson et al. 2016)" * model["robust"]
    sentences = [
        f"{comparison.prepared.method} With wherefrom {VERSION}, a linear model ({design.formula}) was fitted to each "
        f"gene over {len(design.matrix)} samples, and {comparison.hypotheses[0].name} was tested by moderated "
        f"{'t' if 't' in tables['differential'] else 'F'} (Smyth 2004). The prior variance had {prior}.",
        *([str(subjects)] if subjects else []),
    ]
    if subjects and subjects.correlation is not None:
        sentences.append(
            "Effects were estimated by generalised least squares at that correlation (Smyth et al. 2005), and each "
            "gene's variances within and between subjects were moderated separately."
        )
    sentences.append(f"Genes were called at {comparison.thresholds}, with q from the Benjamini-Hochberg procedure.")
    if "explained_by" in tables["differential"]:
        sentences.append(
            "A call was withdrawn if its change could be due to the drift of antigenomic controls together with "
            "cross-hybridisation from other loci, predicted from each probe's closest site in them."
        )
    if row == "probeset":
        sentences.append("The p-values of a locus's probesets were combined by Simes's rule and adjusted over loci.")
    if "families" in tables:
        sentences.append(
            "Each repeat family's share of the called loci was tested against its share of the tested loci by a "
            "one-sided binomial test (after Becker et al. 2017)."
        )
    if overlap:
        sentences.append("Overlap was tested by a binomial test against tested loci of similar length.")
    return " ".join(sentences)
