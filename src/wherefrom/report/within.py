"""What a composition adds to the report of `compare`: three answers, ahead of the whole tissue's tests."""

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import counted
from wherefrom.differential.preparation import Prepared
from wherefrom.plots import within as plots
from wherefrom.populations.within.analysis import ContrastCauses, MixedComparison
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Caution, Chart, Link, Page, Plot, Table

_PLOTTED_CONTRASTS, _PLOTTED_GENES = 4, 6
_MEANINGS = {
    "composition": "The cells' shares differ, and that explains the gene.",
    "regulation": "The gene changed inside the cells.",
    "both": "It changed inside the cells, and the shares move it too, perhaps the other way.",
    "unclear": "It differs in the tissue, but these data cannot say why.",
}
_SHARES_KEY = {"log2_odds_ratio": "The change in share / (1 − share), with its 95% interval in lower and upper."}
_CAUSES_KEY = {"composition_log2_fold": "The part of the tissue's log2 fold change that the shares alone would make."}
_WITHIN_KEY = {
    "log2_fold": "The change inside the population, with its 95% interval in lower and upper. Where the population is "
    "unclear, it is the tissue's change less the part that the shares make.",
    "supply": "The part of the gene's RNA that this population supplies.",
}


def with_composition(tissue: Page, mixed: MixedComparison, prepared: Prepared, fdr: float) -> Page:
    page, several = Page("Composition and regulation", methods=tissue.methods), len(mixed.contrasts) > 1
    for number, (name, found) in enumerate(mixed.contrasts.items(), 1):
        for section in _answers(found, mixed.composition, prepared, str(number) * several).sections:
            shown = [block for block in section.blocks if number <= _PLOTTED_CONTRASTS or not isinstance(block, Plot)]
            page.section(section.title + f" ({name})" * several, *shown)
    page.sections += tissue.sections
    page.describe(
        f"The shares of {counted(mixed.composition.shares.shape[1], 'population')} were compared by a linear model of "
        "their logits, with heteroscedasticity-consistent errors and Benjamini-Hochberg adjustment."
    )
    if not all(each.obstacle for each in mixed.contrasts.values()):
        page.describe(
            "Each gene was modelled as a mixture of the populations' levels, with noise correlated between samples. "
            "No change was weighed against changes in one, several or all populations, under priors learned from all "
            f"genes (empirical Bayes), and calls were made at a posterior false sign rate of {fdr:g}. A change of the "
            "whole gene was placed only in populations in which the gene is enriched."
        )
        if mixed.composition.estimated_from:
            page.describe("The genes from which the shares were estimated were left out.")
    return page


def _answers(found: ContrastCauses, composition: Composition, prepared: Prepared, suffix: str) -> Page:
    """Of one contrast. `suffix` tells its figures and tables from another's."""
    position, answers = found.sides.position, [f"{answer}." for answer in found.answers()]
    samples = position[position.index.isin(composition.shares.index)].sort_values(kind="stable").index
    shares, labels = composition.shares.loc[samples], found.sides.labels[samples]

    def chart(rows: pd.DataFrame) -> Chart:
        """A row opens on its own population, or else on the one that supplies most of the gene."""
        main = found.within.sort_values("supply", ascending=False, kind="stable")["population"]
        main = main[~main.index.duplicated()].reindex(rows.index)
        chosen = np.where(rows["population"].isin(shares.columns), rows["population"], main)
        return scatter_chart(
            prepared.values.loc[rows.index, samples].to_numpy(),
            samples=list(samples),
            x={f"{name}, %": list(100 * shares[name]) for name in shares},
            x_choice=list(shares.columns.get_indexer(pd.Index(chosen)).clip(0)),
            y_label=prepared.unit,
            groups=list(labels),
        )

    page, causes, within = Page(""), f"causes{suffix}", f"within{suffix}"
    page.section("Did the cells change?", answers[0])
    caption = "Each sample's shares, with a black mark at the group's mean. A star marks a share that differs. "
    caption += "Shares add up to one, so more of one population makes the others' shares fall."
    page.plot(f"shares{suffix}", caption, plots.shares_by_group, shares, labels, found.shares["called"], composition.of)
    links = [Link(causes, "population")]
    page.add(Table(found.shares, "shares.tsv", name=f"shares{suffix}", links=links, key=_SHARES_KEY))

    if found.obstacle:
        page.section("Why do genes differ?", Caution(f"{answers[1][:-1]}: {found.obstacle}."))
        return page
    page.section("Why do genes differ?", answers[1])
    caption = "Composition explains the genes along the dashed line. Those far from it changed inside the cells."
    page.plot(causes, caption, plots.cause_map, found.genes, table=causes)
    tally = pd.DataFrame({"genes": found.summary()["causes"], "meaning": _MEANINGS}).rename_axis("cause")
    page.add(Table(tally, links=[Link(causes, "cause")]))
    if len(shown := found.genes[found.genes["cause"] != ""].sort_values("regulation_q", kind="stable")):
        shown = shown.rename(columns={"observed": "log2_fold"}).drop(columns="likely_unchanged")
        page.add(Table(shown, chart=chart(shown), name=causes, key=_CAUSES_KEY))

    page.section("In which population?", answers[2])
    if (called := found.within[found.within["called"]].drop(columns="called")).empty:
        return page
    placed = called["population"][called["population"].isin(shares.columns)]
    best = placed[~placed.index.duplicated(keep=False)]
    in_turn = np.argsort(best.groupby(best).cumcount().to_numpy(), kind="stable")  # each population's best first
    if pairs := list(best.iloc[in_turn[:_PLOTTED_GENES]].items()):
        caption = "The surest changes in one population. The groups draw apart as that population's share grows."
        page.plot(within, caption, plots.genes_against_shares, prepared.values, shares, labels, pairs, table=within)
    rising = called["log2_fold"] > 0
    tally = pd.DataFrame({"up": rising, "down": ~rising}).groupby(called["population"].to_numpy()).sum()
    page.add(
        Table(tally.rename_axis("population"), links=[Link(within, "population")]),
        "Choose a row to see the gene against a population's share in each group. A population that is not named "
        "may have changed too. A gene that changed alike in all of them often has its population unclear.",
        Table(called, "within.tsv", chart(called), name=within, key=_WITHIN_KEY),
    )
    return page
