"""A comparison of mixed tissue: which shares differ, why each gene does, and in which population it changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wherefrom.core.composition import Composition
from wherefrom.core.contrasts import Sides, Thresholds
from wherefrom.core.errors import counted, listing
from wherefrom.core.run import caution, note
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.levels import SURVEYED_GENES
from wherefrom.populations.mixing.fit import training_genes
from wherefrom.populations.permutation import permutation_p
from wherefrom.populations.study import check_limits, with_total
from wherefrom.populations.within.fit import Changes, fit_changes
from wherefrom.populations.within.groups import Groups, contrast_groups, obstacle, share_tests
from wherefrom.populations.within.likelihood import LOG_FOLD_SDS, LOG_FOLDS, SUPPLIES
from wherefrom.stats.fdr import from_error_probabilities

FEWEST_GENES = 20  # to learn from
UNRELATED = 0.2  # the permutation p-value above which the shares say nothing of the genes
COMPOSITION, REGULATION, BOTH, UNCLEAR = CAUSES = ("composition", "regulation", "both", "unclear")
NEGLIGIBLE = np.log(1.2)  # a change under this counts as none
LARGEST_ERROR = 4  # of one call, in multiples of the false discovery rate
_ANSWERED_CONTRASTS = 4
_RESOLUTION = 1e-6  # of probabilities that were summed in single precision


@dataclass(frozen=True)
class ContrastCauses:
    sides: Sides
    shares: pd.DataFrame  # by population
    genes: pd.DataFrame  # by gene: its cause, and why that is unclear
    within: pd.DataFrame  # by gene and population, surest first
    obstacle: str | None

    def summary(self) -> dict[str, Any]:
        called, causes = self.within[self.within["called"]], self.genes["cause"]
        return {
            "shares_differ": list(self.shares.index[self.shares["called"]]),
            "causes": {cause: int((causes == cause).sum()) for cause in CAUSES},
            "changed_within": {name: int((called["population"] == name).sum()) for name in self.shares.index},
            "population_unclear": int((~called["population"].isin(self.shares.index)).sum()),
            "cannot_tell": self.obstacle,
        }

    def answers(self) -> list[str]:
        """Whether the cells changed, why genes differ, and in which population."""
        summary, shares = self.summary(), self.shares.loc[self.shares["called"], ["reference", "share"]]
        percent = shares.map(lambda share: float(f"{100 * share:.2g}"))
        moved = [f"{name} ({row['reference']:g}% to {row['share']:g}%)" for name, row in percent.iterrows()]
        answers = [f"Shares differ for {listing(moved, 6)}" if moved else "No population's share differs clearly"]
        if self.obstacle:
            return [*answers, "These data cannot tell composition from regulation"]
        if not any(summary["causes"].values()):
            return [*answers, "No gene has a change to explain", "None changes within a population"]
        causes, placed = summary["causes"], [f"{name} ({n:,})" for name, n in summary["changed_within"].items() if n]
        answers.append(
            f"Composition explains {counted(causes['composition'], 'gene')}, regulation {causes['regulation']:,} and "
            f"both {causes['both']:,}; the cause of {causes['unclear']:,} is unclear"
        )
        last = f"Genes change within {listing(placed, 6)}" if placed else "No change could be placed in a population"
        if unplaced := summary["population_unclear"]:
            last += f"; for {counted(unplaced, 'regulated gene')} the population is unclear"
        return [*answers, last]


class MixedComparison:
    def __init__(self, values: pd.DataFrame, cells: Composition, contrasts: Sequence[Sides], rules: Thresholds) -> None:
        """`values` is genes × samples in log2."""
        check_limits(*cells.shares.shape)
        self.composition = cells
        self.contrasts = {sides.name: _contrast(values, cells, sides, rules) for sides in contrasts}

    def answer(self) -> str:
        several, shown = len(self.contrasts) > 1, list(self.contrasts.items())[:_ANSWERED_CONTRASTS]
        return ". ".join(f"{name}: " * several + ". ".join(each.answers()) for name, each in shown)

    def table(self, name: str) -> pd.DataFrame:
        """`shares` or `within`, with a column for the contrast if there are several."""
        table = pd.concat({key: getattr(each, name) for key, each in self.contrasts.items()}, names=["contrast"])
        return table.reset_index("contrast", drop=len(self.contrasts) == 1)

    def with_causes(self, name: str, tests: pd.DataFrame) -> pd.DataFrame:
        """The table of the test `name`, with its causes after its calls. An F test's are those of its contrasts."""
        if name in self.contrasts:
            causes = self.contrasts[name].genes.drop(columns=["likely_unchanged", "observed"]).reindex(tests.index)
        else:
            parts = [each for each in self.contrasts.values() if each.sides.test == name] or self.contrasts.values()
            genes, called = [each.genes.loc[tests.index] for each in parts], tests["called"].to_numpy()
            regulated = np.any([each["cause"].isin([REGULATION, BOTH]) for each in genes], axis=0)
            shifted = np.any([each["cause"].isin([COMPOSITION, BOTH]) for each in genes], axis=0)
            only_shares = called & shifted & np.all([each["likely_unchanged"] for each in genes], axis=0)
            causes = pd.DataFrame({"cause": _causes(regulated & shifted, regulated, only_shares, called)}, tests.index)
        after = list(tests.columns).index("called") + 1
        return pd.concat([tests.iloc[:, :after], causes, tests.iloc[:, after:]], axis=1)

    def summary(self) -> dict[str, Any]:
        return {
            "populations": list(self.composition.shares.columns),
            "estimated": self.composition.estimated_from is not None,
            "contrasts": {name: each.summary() for name, each in self.contrasts.items()},
        }


def _contrast(values: pd.DataFrame, composition: Composition, sides: Sides, rules: Thresholds) -> ContrastCauses:
    # In sorted order, the fit's rounding does not depend on the order of the table's columns.
    groups = contrast_groups(values, replace(composition, shares=composition.shares.sort_index(axis=1)), sides)
    genes, populations, tests = values.index.rename("gene"), groups.shares.columns, sides.tests
    shares = share_tests(groups, rules.fdr).loc[composition.shares.columns.rename("population")]
    differs, circular = genes.isin(tests.index[tests["called"]]), genes.isin(composition.estimated_from or ())
    usable = groups.complete & ~circular
    too_few = f"under {FEWEST_GENES} genes are left to learn from" if usable.sum() < FEWEST_GENES else None
    reason = obstacle(groups) or too_few
    changes, related = Changes.unknown(len(genes), len(populations)), True
    if reason:
        caution(f"In {sides.name}, composition cannot be told from regulation: {reason}.")
    else:
        known = with_total(np.column_stack([groups.side, groups.covariates]), groups.shares.to_numpy(), groups.total)
        groups, survey = replace(groups, covariates=known[:, 1:]), training_genes(groups.logs[usable], SURVEYED_GENES)
        changes = fit_changes(groups, usable)
        related = permutation_p(survey, groups.shares.to_numpy(), known) <= UNRELATED
        if not related:
            caution(
                f"In {sides.name}, genes follow the shares no more closely than they follow shuffled ones, so no "
                "change is placed in a population. If the composition is wrong or mislabelled, what is put down to "
                "regulation may be composition."
            )
        if circular.any():
            note("Genes that the shares were estimated from cannot be judged against them, so their cause is unclear.")
    judged = usable & (2 ** tests["intensity"].reindex(genes).to_numpy() >= rules.min_intensity) & (not reason)
    columns = _population_changes(changes, judged & related, groups.span, rules)
    placed = np.asarray(columns["called"].any(axis=1))
    table = pd.DataFrame(_gene_causes(changes, groups, differs, judged, placed, rules), genes)
    regulated = table["cause"].isin([REGULATION, BOTH]).to_numpy()
    columns["called"] &= regulated[:, None]
    named = np.full(len(genes), "", object)
    named[regulated] = ["; ".join(populations[row]) or UNCLEAR for row in columns["called"][regulated]]
    table.insert(1, "population", named)
    why = {
        "": table["cause"] != UNCLEAR,
        "the shares were estimated from this gene": circular,
        "too many missing values": ~groups.complete,
    }
    brief = reason.split(" (")[0].split(". ")[0] if reason else "too little evidence for either cause"
    table["why_unclear"] = np.select(list(why.values()), list(why), brief)
    flat = {"population": np.tile(populations, len(genes))} | {name: part.ravel() for name, part in columns.items()}
    within = pd.DataFrame(flat, genes.repeat(len(populations))).take(np.lexsort([-abs(flat["log2_fold"]), flat["q"]]))
    unplaced = table[regulated & ~placed].sort_values("regulation_q", kind="stable")
    if len(unplaced):  # each gets a row that says so. Its fold is the tissue's, less the shares' part
        label = f"population {UNCLEAR}" if UNCLEAR in populations else UNCLEAR
        fold = unplaced["observed"] - unplaced["composition_log2_fold"]
        rows = pd.DataFrame({"population": label, "log2_fold": fold, "q": unplaced["regulation_q"], "called": True})
        within = pd.concat([within[within["called"]], rows, within[~within["called"]]])
    return ContrastCauses(sides, shares, table, within, reason)


def _q_values(errors: Floats) -> Floats:
    """Sure calls may not buy room for doubtful ones, because genes that move together are wrong together."""
    errors = errors.clip(0, 1)
    return np.maximum(from_error_probabilities(errors.ravel()).reshape(errors.shape), errors / LARGEST_ERROR)


def _population_changes(changes: Changes, judged: Flags, span: float, rules: Thresholds) -> dict[str, np.ndarray]:
    """Columns of genes × populations. A population that hardly expresses a gene has no fold."""
    probabilities, sums, squares = np.moveaxis(changes.moments, 3, 0)
    errors = np.maximum(1 - changes.sure.max(axis=2), _RESOLUTION)
    known = judged[:, None] & ((changes.supply >= SUPPLIES[0]) | (errors < 0.5))
    q, means = _q_values(np.where(known, errors, np.nan)), sums / np.maximum(probabilities, 1e-30)
    sds = np.sqrt(np.maximum(squares / np.maximum(probabilities, 1e-30) - means**2, 1e-6))
    beyond = (np.abs(means) > LOG_FOLDS[-1]) & (probabilities > 0.5)
    means, sds = means.clip(LOG_FOLDS[0], LOG_FOLDS[-1]), np.where(beyond, LOG_FOLD_SDS[-1], sds)
    none = 1 - probabilities.sum(axis=2, keepdims=True)
    parts = np.dstack([probabilities, none]), np.dstack([means, 0 * none]), np.dstack([sds, 0 * none + NEGLIGIBLE / 2])
    fold, lower, upper = np.where(known, _quantiles([0.5, 0.025, 0.975], *parts), np.nan) / span / np.log(2)
    # Past the largest fold of the prior a gene is on or off, and the interval has no far end.
    lower[beyond[..., 0] & known], upper[beyond[..., 1] & known] = -np.inf, np.inf
    called = (q <= rules.fdr) & (np.abs(fold) >= np.log2(rules.min_fold))
    supply = np.where(judged[:, None], changes.supply, np.nan)
    return {"log2_fold": fold, "lower": lower, "upper": upper, "q": q, "called": called, "supply": supply}


def _quantiles(levels: Sequence[float], weights: Floats, means: Floats, sds: Floats) -> Floats:
    """Of mixtures of normals, whose components run along the last axis, by bisection."""
    found, step = np.zeros((len(levels), *weights.shape[:-1])), 4.0
    while step > 2e-4:
        reached = (weights * ndtr((found[..., None] - means) / sds)).sum(axis=-1)
        found += step * np.sign(np.reshape(levels, (-1, 1, 1)) - reached)
        step /= 2
    return found


def _gene_causes(
    changes: Changes, groups: Groups, differs: Flags, judged: Flags, placed: Flags, rules: Thresholds
) -> dict[str, np.ndarray]:
    """Either cause needs evidence of its own: finding no regulation does not make it composition.

    A gene `differs` by the whole tissue's test, is `judged` if the model may speak of it, and `placed` in a population.
    """
    mean, square = changes.from_shares.T
    shift, observed, likely_unchanged = mean / groups.span / np.log(2), groups.log2_folds(), changes.unchanged > 0.5
    q = _q_values(np.where(judged, changes.unchanged, np.nan))
    regulated = (q <= rules.fdr) & (placed | (np.abs(observed - shift) >= np.log2(rules.min_fold)))
    explained = judged & differs & likely_unchanged & (shift * observed > observed**2 / 2)
    only_shares = from_error_probabilities(np.where(explained, 1 - changes.unchanged, np.nan)) <= rules.fdr
    also_shares = (np.abs(mean) > NEGLIGIBLE) & (mean**2 > 1.96**2 * (square - mean**2))
    return {
        "cause": _causes(regulated & also_shares, regulated, only_shares, differs),
        "regulation_q": q,
        "composition_log2_fold": np.where(judged, shift, np.nan),
        "observed": observed,
        "likely_unchanged": likely_unchanged,
    }


def _causes(*in_order: Flags) -> np.ndarray:
    return np.select(in_order, [BOTH, REGULATION, COMPOSITION, UNCLEAR], "")
