"""A comparison of mixed tissue: which shares differ, why each gene does, and in which population it changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.contrasts import Sides, Thresholds
from wherefrom.core.expression import symbol_column
from wherefrom.core.run import note
from wherefrom.populations.levels import SURVEYED_GENES
from wherefrom.populations.mixing.fit import training_genes
from wherefrom.populations.permutation import permutation_p
from wherefrom.populations.study import check_limits, with_total
from wherefrom.populations.within import calls
from wherefrom.populations.within.calls import BOTH, CAUSES, REGULATION, UNCLEAR
from wherefrom.populations.within.fit import fit_changes
from wherefrom.populations.within.groups import contrast_groups, obstacle, share_tests

FEWEST_GENES = 20  # to learn from
UNRELATED = 0.2  # the permutation p-value above which the shares say nothing of the genes
_FOLD_COLUMNS = ["log2_fold", "lower", "upper", "q", "called", "supply"]


@dataclass(frozen=True)
class ContrastCauses:
    sides: Sides
    shares: pd.DataFrame  # by population
    genes: pd.DataFrame  # by gene: its cause, and why that is unclear
    within: pd.DataFrame  # by gene and population, surest first
    obstacle: str | None = None
    cautions: Sequence[str] = ()

    def summary(self) -> dict[str, Any]:
        called, causes = self.within[self.within["called"]], self.genes["cause"]
        return {
            "shares_differ": list(self.shares.index[self.shares["called"]]),
            "causes": {cause: int((causes == cause).sum()) for cause in CAUSES},
            "changed_within": {name: int((called["population"] == name).sum()) for name in self.shares.index},
            "population_unclear": int((~called["population"].isin(self.shares.index)).sum()),
            "cannot_tell": self.obstacle,
        }


@dataclass(frozen=True)
class MixedComparison:
    composition: Composition
    contrasts: Mapping[str, ContrastCauses]

    @property
    def cautions(self) -> list[str]:
        return list(dict.fromkeys(text for each in self.contrasts.values() for text in each.cautions))

    def table(self, name: str, described: pd.DataFrame | None = None) -> pd.DataFrame:
        """`shares` or `within`, with a column for the contrast if there are several."""
        tables = [getattr(each, name).copy() for each in self.contrasts.values()]
        for contrast, table in zip(self.contrasts, tables if len(tables) > 1 else (), strict=False):
            table.insert(0, "contrast", contrast)
        table = pd.concat(tables)
        if described is not None and (symbols := symbol_column(described)):
            table[symbols] = described[symbols].reindex(table.index).to_numpy()
        return table

    def with_causes(self, name: str, tests: pd.DataFrame) -> pd.DataFrame:
        """The table of the test `name`, with its causes after its calls. An F test's are those of its contrasts."""
        if name in self.contrasts:
            causes = self.contrasts[name].genes.drop(columns=["likely_unchanged", "observed"])
        else:
            parts = [each for each in self.contrasts.values() if each.sides.test == name] or self.contrasts.values()
            causes = calls.overall_causes([each.genes for each in parts], tests["called"])
        after = list(tests.columns).index("called") + 1
        rest = tests.iloc[:, after:].drop(columns=causes.columns, errors="ignore")
        return pd.concat([tests.iloc[:, :after], causes.reindex(tests.index), rest], axis=1)

    def summary(self) -> dict[str, Any]:
        return {
            "populations": list(self.composition.shares.columns),
            "estimated": self.composition.estimated_from is not None,
            "contrasts": {name: each.summary() for name, each in self.contrasts.items()},
        }


def compare_mixtures(
    values: pd.DataFrame,
    composition: Composition,
    contrasts: Sequence[Sides],
    rules: Thresholds,
) -> MixedComparison:
    """`values` is genes × samples in log2. Each contrast comes with its table of tests in the whole tissue."""
    check_limits(*composition.shares.shape)
    return MixedComparison(
        composition, {sides.name: _contrast(values, composition, sides, rules) for sides in contrasts}
    )


def _contrast(values: pd.DataFrame, composition: Composition, sides: Sides, rules: Thresholds) -> ContrastCauses:
    # In sorted order, the fit's rounding does not depend on the order of the table's columns.
    groups = contrast_groups(values, replace(composition, shares=composition.shares.sort_index(axis=1)), sides)
    genes, populations, tests = values.index.rename("gene"), groups.shares.columns, sides.tests
    shares = share_tests(groups, rules.fdr).loc[composition.shares.columns.rename("population")]
    differs, circular = genes.isin(tests.index[tests["called"]]), genes.isin(composition.estimated_from or ())
    usable = groups.complete & ~circular
    too_few = f"under {FEWEST_GENES} genes are left to learn from" if usable.sum() < FEWEST_GENES else None
    if reason := obstacle(groups) or too_few:
        return _cannot_tell(sides, shares, pd.Series(differs, genes), reason)
    known = with_total(np.column_stack([groups.side, groups.covariates]), groups.shares.to_numpy(), groups.total)
    groups, survey = replace(groups, covariates=known[:, 1:]), training_genes(groups.logs[usable], SURVEYED_GENES)
    fits, related = fit_changes(groups, usable), permutation_p(survey, groups.shares.to_numpy(), known) <= UNRELATED
    judged = usable & (2 ** tests["intensity"].reindex(genes).to_numpy() >= rules.min_intensity)
    columns = calls.population_changes(fits, judged & related, groups.span, rules)
    placed = np.asarray(columns["called"].any(axis=1))
    table = pd.DataFrame(calls.gene_causes(fits, groups, differs, judged, placed, rules), genes)
    regulated = table["cause"].isin([REGULATION, BOTH]).to_numpy()
    columns["called"] &= regulated[:, None]
    named = np.full(len(genes), "", object)
    named[regulated] = ["; ".join(populations[row]) or UNCLEAR for row in columns["called"][regulated]]
    table.insert(1, "population", named)
    table["why_unclear"] = np.select(
        [table["cause"] != UNCLEAR, circular, ~groups.complete],
        ["", "the shares were estimated from this gene", "too many missing values"],
        "too little evidence for either cause",
    )
    if circular.any():
        note("The genes that the shares were estimated from cannot be judged against them, so their cause is unclear.")
    cautions = [
        f"In {sides.name}, genes follow the shares no more closely than they follow shuffled ones, so no change is "
        "placed in a population. If the composition is wrong or mislabelled, what is put down to regulation may be "
        "composition."
    ] * (not related)
    within, unplaced = (
        _long(columns, genes, populations),
        table[regulated & ~placed].sort_values("regulation_q", kind="stable"),
    )
    if len(unplaced):  # each gets a row that says so. Its fold is the tissue's, less the shares' part
        label = f"population {UNCLEAR}" if UNCLEAR in populations else UNCLEAR
        fold = unplaced["observed"] - unplaced["composition_log2_fold"]
        rows = pd.DataFrame({"population": label, "log2_fold": fold, "q": unplaced["regulation_q"], "called": True})
        within = pd.concat([within[within["called"]], rows, within[~within["called"]]])
    return ContrastCauses(sides, shares, table, within, cautions=cautions)


def _cannot_tell(sides: Sides, shares: pd.DataFrame, differs: pd.Series, reason: str) -> ContrastCauses:
    genes = pd.DataFrame({"cause": differs.map({True: UNCLEAR, False: ""}), "population": ""})
    why = differs.map({True: reason.split(" (")[0].split(". ")[0], False: ""})
    genes = genes.assign(
        regulation_q=np.nan, composition_log2_fold=np.nan, why_unclear=why, likely_unchanged=False, observed=np.nan
    )
    blank = np.full((len(differs), len(shares)), np.nan)
    within = _long(dict.fromkeys(_FOLD_COLUMNS, blank) | {"called": blank > 0}, differs.index, shares.index)
    caution = f"In {sides.name}, composition cannot be told from regulation: {reason}."
    return ContrastCauses(sides, shares, genes, within, reason, [caution])


def _long(columns: Mapping[str, np.ndarray], genes: pd.Index, populations: pd.Index) -> pd.DataFrame:
    flat = {name: column.ravel() for name, column in columns.items()}
    table = pd.DataFrame({"population": np.tile(populations, len(genes)), **flat}, genes.repeat(len(populations)))
    return table.iloc[np.lexsort([-np.abs(flat["log2_fold"]), flat["q"]])]
