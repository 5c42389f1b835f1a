"""The report of `titration`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.version import VERSION
from wherefrom.differential.hypotheses import file_label
from wherefrom.differential.titration.performance import CV_LIMIT
from wherefrom.plots.titration import agreement_panels, evaluation_panels
from wherefrom.report.page import Facts, Link, Page, Table, Tables

_CURVE_TABLES = ("performance", "repeatability", "response")
_SHOWN = ["probesets", "median_cv", "ratio_75", "95% interval", "differential", "beta_C", "beta_D"]
_CAPTION = (
    "Left: scatter between replicates. Middle: the share of probesets whose means run A, C, D, B in order; a narrow "
    "dip is good. Right: median and quartiles over the differential probesets; dashed lines show what was mixed."
)


def titration_page(tables: Tables, summary: Facts, methods: Mapping[str, str]) -> Page:
    page = Page("Titration")
    _overall(page, tables, summary)
    if "agreement" in tables:
        _agreement(page, tables["agreement"], tables["fold_changes"])
    for split in tables["performance"]["split"].unique():
        if split != "all":
            _split(page, tables, split, summary["mixtures"])
    text = "The share of B in each sample, as the median over the differential probesets."
    page.section("Samples", text, Table(tables["samples"], "samples.tsv"))
    probesets = tables["probesets"].drop(columns=[f"{kind}_{rna}" for kind in ("log2", "cv") for rna in "ABCD"])
    page.section("Probesets", Table(probesets, "probesets.tsv"))
    distinct = dict.fromkeys(methods.values())
    prepared = list(distinct) if len(distinct) == 1 else [f"{name}: {text}" for name, text in methods.items()]
    page.describe(
        f"Performance was evaluated with wherefrom {VERSION}, following Becker et al. (2017). {' '.join(prepared)} "
        "CVs were computed between replicates on the linear scale. A probeset titrated if its mean log2 values "
        "ran strictly A, C, D, B in either direction; the ratio at which 75% do so was read from an isotonic "
        "regression on the absolute fold change. The share of B in C was estimated as (C − A)/(B − A) on the "
        "linear scale, and likewise in D, over the probesets that differed between A and B by more than "
        f"{summary['min_fold']:g}-fold, at a moderated p < {summary['max_p']:g} (Smyth 2004) given replicates."
    )
    return page


def _where(tables: Tables, **values: str) -> list[pd.DataFrame]:
    curves = (tables[name] for name in _CURVE_TABLES)
    return [table[(table[list(values)] == list(values.values())).all(axis=1)] for table in curves]


def _overall(page: Page, tables: Tables, summary: Facts) -> None:
    page.section("Repeatability and accuracy")
    curves = _where(tables, split="all")
    page.plot("evaluation", _CAPTION, evaluation_panels, curves, "platform", summary["mixtures"])
    key = {
        "median_cv": f"Variation between replicates. Under {CV_LIMIT:g} is good.",
        "ratio_75": "The ratio between A and B from which 75% of probesets are in order. Lower is better, though a "
        "method that compresses fold changes also lowers it.",
        "beta_C": f"The estimated share of B in C. Near {summary['mixtures'][0]:g} is good.",
        "beta_D": f"The same in D. Near {summary['mixtures'][1]:g} is good.",
    }
    shown, links = _measures(curves[0], "platform"), [Link("performance", "platform")]
    page.add(Table(shown, "performance.tsv", name="overall", links=links, key=key))
    ratios = {name: measures["mrna_A_over_B"] for name, measures in summary["platforms"].items()}
    if uneven := [f"{ratio:.2f} ({name})" for name, ratio in ratios.items() if abs(np.log(ratio)) > 0.1]:
        page.add(
            "RNAs are mixed by total mass, but measured by their mRNA. The estimates are what an accurate platform "
            f"would give if the mRNA content of A over that of B were {listing(uneven, 6)}."
        )


def _split(page: Page, tables: Tables, split: str, mixtures: list[float]) -> None:
    rows, title = _where(tables, split=split)[0], {"probes": "probeset size"}.get(split, split)
    key = "mean log2 intensity" if split == "intensity" else title
    page.section(f"By {title}")
    for number, platform in enumerate(rows["platform"].unique(), 1):
        name = f"by_{file_label(split)}" + (f"_{number}" if number > 1 else "")
        curves = _where(tables, split=split, platform=platform)
        page.plot(name, f"{platform}, by {key}.", evaluation_panels, curves, "stratum", mixtures, key)
    page.add(Table(_measures(rows, "platform", "stratum"), "performance.tsv"))


def _measures(performance: pd.DataFrame, *keys: str) -> pd.DataFrame:
    intervals = [
        "" if np.isnan(lower) else f"{lower:.2f} or more" if np.isnan(upper) else f"{lower:.2f} to {upper:.2f}"
        for lower, upper in performance[["ratio_75_lower", "ratio_75_upper"]].to_numpy()
    ]
    return performance.assign(**{"95% interval": intervals})[[*keys, *_SHOWN]]


def _agreement(page: Page, agreement: pd.DataFrame, fold_changes: pd.DataFrame) -> None:
    page.section("Agreement")
    folds = {name: genes.drop(columns="platform") for name, genes in fold_changes.groupby("platform")}
    caption = "Fold changes of the genes that both measure, coloured by whether they are differential."
    page.plot("agreement", caption, agreement_panels, agreement, folds)
    key = {
        "r2": "Of the fold changes; 1 is full agreement. Genes that do not change lower it.",
        "slope": "Near 1 is good. Under 1, the second compresses fold changes more than the first.",
        "in_both": "A gene is in both lists only if it moves the same way in both.",
    }
    shown = agreement.drop(columns="r").rename(columns=lambda name: name.replace("differential", "in"))
    page.add(Table(shown, "agreement.tsv", key=key))
