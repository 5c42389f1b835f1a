"""What a composition adds to the report of `compare`: three answers, ahead of the whole tissue's tests."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.differential.comparison import Comparison
from wherefrom.populations.within.analysis import ContrastCauses, MixedComparison
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Block, Caution, Chart, Link, Page, Plot, Section, Table

_PLOTTED_CONTRASTS, _PLOTTED_GENES = 4, 6
_MEANINGS = {
    "composition": "The cells' shares differ, and that explains the gene.",
    "regulation": "The gene changed inside the cells.",
    "both": "It changed inside the cells, and the shares move it too, perhaps the other way.",
    "unclear": "It differs in the tissue, but these data cannot say why.",
}


def three_answers(mixed: MixedComparison) -> str:
    several = len(mixed.contrasts) > 1
    shown = list(mixed.contrasts.items())[:_PLOTTED_CONTRASTS]
    return ". ".join(f"{name}: " * several + ". ".join(_answers(each)) for name, each in shown)


def _answers(found: ContrastCauses) -> list[str]:
    summary, shares = found.summary(), found.shares[found.shares["called"]]
    moved = [f"{name} ({_percent(row['reference'])}% to {_percent(row['share'])}%)" for name, row in shares.iterrows()]
    answers = [f"Shares differ for {listing(moved, 6)}" if moved else "No population's share differs clearly"]
    if found.obstacle:
        return [*answers, "These data cannot tell composition from regulation"]
    if not any(summary["causes"].values()):
        return [*answers, "No gene has a change to explain", "None changes within a population"]
    causes, placed = summary["causes"], [f"{name} ({n:,})" for name, n in summary["changed_within"].items() if n]
    answers.append(
        f"Composition explains {counted(causes['composition'], 'gene')}, regulation {causes['regulation']:,} and both "
        f"{causes['both']:,}; the cause of {causes['unclear']:,} is unclear"
    )
    last = f"Genes change within {listing(placed, 6)}" if placed else "No change could be placed in a population"
    unplaced = summary["population_unclear"]
    return [*answers, last + f"; for {counted(unplaced, 'regulated gene')} the population is unclear" * bool(unplaced)]


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}"


def with_composition(page: Page, mixed: MixedComparison, comparison: Comparison) -> Page:
    sections = []
    for number, (name, found) in enumerate(mixed.contrasts.items(), 1):
        several = len(mixed.contrasts) > 1
        parts = _ContrastPage(found, mixed.composition.shares, comparison, str(number) * several).sections()
        sections += [
            Section(
                title + f" ({name})" * several,
                [block for block in blocks if number <= _PLOTTED_CONTRASTS or not isinstance(block, Plot)],
            )
            for title, blocks in parts.items()
        ]
    methods = f"{page.methods} {_methods(mixed, comparison.thresholds.fdr)}"
    return replace(page, title="Composition and regulation", sections=[*sections, *page.sections], methods=methods)


class _ContrastPage:
    """`suffix` tells the figures and tables of one contrast from another's."""

    def __init__(self, found: ContrastCauses, shares: pd.DataFrame, comparison: Comparison, suffix: str) -> None:
        position = found.sides.position
        samples = position[position.index.isin(shares.index)].sort_values(kind="stable").index
        self._found, self._suffix, self._prepared = found, suffix, comparison.prepared
        self._shares, self._labels = shares.loc[samples], found.sides.labels[samples]

    def sections(self) -> dict[str, list[Block]]:
        answers = [f"{answer}." for answer in _answers(self._found)]
        sections = {"Did the cells change?": [answers[0], *self._share_blocks()]}
        if self._found.obstacle:
            return sections | {"Why do genes differ?": [Caution(self._found.cautions[0])]}
        return sections | {
            "Why do genes differ?": [answers[1], *self._cause_blocks()],
            "In which population?": [answers[2], *self._within_blocks()],
        }

    def _share_blocks(self) -> list[Block]:
        from wherefrom.plots.within import shares_by_group

        caption = "Each sample's shares, with a black mark at the group's mean. A star marks a share that differs. "
        caption += "Shares add up to one, so more of one population makes the others' shares fall."
        key = {"log2_odds_ratio": "The change in share / (1 − share), with its 95% interval in lower and upper."}
        draw = partial(shares_by_group, self._shares, self._labels, self._found.shares)
        table = Table(self._found.shares, "shares.tsv", name=f"shares{self._suffix}", key=key)
        return [Plot(f"shares{self._suffix}", draw, caption), table]

    def _cause_blocks(self) -> list[Block]:
        from wherefrom.plots.within import cause_map

        genes, name = self._found.genes, f"causes{self._suffix}"
        tally = pd.DataFrame({"genes": self._found.summary()["causes"], "meaning": _MEANINGS}).rename_axis("cause")
        shown = genes[genes["cause"] != ""].sort_values("regulation_q", kind="stable")
        shown = shown.rename(columns={"observed": "log2_fold"}).drop(columns="likely_unchanged")
        caption = "Composition explains the genes along the dotted line. Those far from it changed inside the cells."
        key = {"composition_log2_fold": "The part of the tissue's log2 fold change that the shares alone would make."}
        return [
            Plot(name, partial(cause_map, genes), caption, table=name),
            Table(tally, links=[Link(name, "cause")]),
            *[Table(shown, chart=self._chart(shown.index), name=name, key=key)] * bool(len(shown)),
        ]

    def _within_blocks(self) -> list[Block]:
        from wherefrom.plots.within import genes_against_shares

        within, name = self._found.within, f"within{self._suffix}"
        if (called := within[within["called"]].drop(columns="called")).empty:
            return []
        placed = called[called["population"].isin(self._shares.columns)]
        best = placed[~placed.index.duplicated(keep=False)]
        best = best.iloc[np.argsort(best.groupby("population").cumcount().to_numpy(), kind="stable")[:_PLOTTED_GENES]]
        pairs = list(best["population"].items())
        draw = partial(genes_against_shares, self._prepared.values, self._shares, self._labels, pairs)
        caption = "The surest changes in one population. The groups draw apart as that population's share grows."
        rising = called["log2_fold"] > 0
        tally = pd.DataFrame({"up": rising, "down": ~rising}).groupby(called["population"].to_numpy()).sum()
        key = {
            "log2_fold": "The change inside the population, with its 95% interval in lower and upper. Where the "
            "population is unclear, it is the tissue's change less the part that the shares make.",
            "supply": "The part of the gene's RNA that this population supplies.",
        }
        return [
            *[Plot(name, draw, caption, table=name)] * bool(pairs),
            Table(tally.rename_axis("population"), links=[Link(name, "population")]),
            "Choose a row to see the gene against a population's share in each group. A population that is not named "
            "may have changed too.",
            Table(called, "within.tsv", self._chart(called.index, called["population"]), name=name, key=key),
        ]

    def _chart(self, genes: pd.Index, populations: pd.Series | None = None) -> Chart:
        """A row opens on its own population, or else on the one that supplies most of the gene."""
        columns, within = self._shares.columns, self._found.within
        main = within.sort_values("supply", ascending=False, kind="stable")["population"]
        choice = columns.get_indexer(pd.Index(main[~main.index.duplicated()].reindex(genes)))
        if populations is not None:
            own = columns.get_indexer(pd.Index(populations))
            choice = np.where(own < 0, choice, own)
        return scatter_chart(
            self._prepared.values.loc[genes, self._shares.index].to_numpy(),
            samples=list(self._shares.index),
            x={f"{name}, %": list(100 * self._shares[name]) for name in columns},
            x_choice=list(choice.clip(0)),
            y_label=self._prepared.unit,
            groups=list(self._labels),
        )


def _methods(mixed: MixedComparison, fdr: float) -> str:
    text = (
        f"The shares of {counted(mixed.composition.shares.shape[1], 'population')} were compared by a linear model of "
        "their logits, with heteroscedasticity-consistent errors and Benjamini-Hochberg adjustment."
    )
    if all(each.obstacle for each in mixed.contrasts.values()):
        return text
    return text + (
        " Each gene was modelled as a mixture of the populations' levels, with noise correlated between samples. "
        "No change was weighed against changes in one, several or all populations, under priors learned from all "
        f"genes (empirical Bayes), and calls were made at a posterior false sign rate of {fdr:g}."
        + " The genes from which the shares were estimated were left out."
        * bool(mixed.composition.estimated_from)
    )
