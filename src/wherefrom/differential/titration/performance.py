"""Repeatability, titration response and mixture estimates: of whole platforms, and of strata of their probesets."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.numbers import column_numbers, holds_numbers
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, resolve_names
from wherefrom.core.types import Flags, Floats
from wherefrom.differential.titration.measures import RNAS

RESPONSE_LEVEL, CV_LIMIT = 0.75, 0.15
FEWEST_PROBESETS = 20  # for a median, or a point on a curve
MOST_STRATA = 12
_SIZE_CLASSES, _INTENSITY_CLASSES = 5, 3
_FOLD_EDGES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, np.inf])
_CUTOFF = 2.29  # the 95th percentile of the limit of the test of a crossing


def evaluate(platforms: Mapping[str, pd.DataFrame], by: Sequence[str]) -> list[pd.DataFrame]:
    """From each platform's probesets, the tables of performance, repeatability and response."""
    # The annotation's columns are last, and should lead a list of choices.
    columns = dict.fromkeys(name for probesets in platforms.values() for name in probesets.columns[::-1])
    splits = dict.fromkeys(
        [*(resolve_names(by, columns, "annotation column") or ["repertoire", "probes"]), "intensity"]
    )
    strata, keys = {}, ["platform", "split", "stratum"]
    for name, probesets in platforms.items():
        for split, stratum, members in _strata(probesets, [split for split in splits if split in probesets]):
            # A probeset may be bright in one RNA and dark in another, so each RNA gives a point.
            intensity, cv = (np.concatenate([members[f"{kind}_{rna}"] for rna in RNAS]) for kind in ("log2", "cv"))
            points = intensity[~np.isnan(cv)], cv[~np.isnan(cv)]
            strata[name, split, stratum] = _performance(members, *points), _cv_curve(*points), _response_curve(members)
    stacked = (pd.concat(tables, keys=list(strata), names=keys) for tables in zip(*strata.values(), strict=True))
    return [table.reset_index(keys).reset_index(drop=True) for table in stacked]


def overall(performance: pd.DataFrame, mixtures: tuple[float, float]) -> dict[str, dict[str, float]]:
    """The measures of each platform as a whole."""
    whole = performance[performance["split"] == "all"].drop(columns=["split", "stratum"]).set_index("platform")
    ratios = [mrna_ratio(betas, np.array(mixtures)) for betas in whole[["beta_C", "beta_D"]].to_numpy()]
    return dict(whole.assign(mrna_A_over_B=ratios).to_dict("index"))


def mrna_ratio(estimated: Floats, mixed: Floats) -> float:
    """The mRNA per unit of total RNA in A over that in B that would explain the estimates (Shippy et al. 2006)."""
    if not ((estimated > 0) & (estimated < 1)).all():
        return np.nan
    return float(np.exp(np.mean(np.log(mixed / (1 - mixed) * (1 - estimated) / estimated))))


def _strata(probesets: pd.DataFrame, splits: Sequence[str]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """All probesets, then those of each category of each split."""
    yield "all", "all", probesets
    for split in splits:
        if (classes := _classes(probesets[split])).nunique() > 1:
            yield from ((split, str(name), members) for name, members in probesets.groupby(classes, observed=True))


def _classes(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "f":
        return in_classes(values, _INTENSITY_CLASSES)
    labels = values.astype(str)
    if holds_numbers(labels):
        with suppress(InputError):
            return in_classes(column_numbers(labels), _SIZE_CLASSES)
    labels = labels.where(labels != "")
    largest = labels.value_counts().index[:MOST_STRATA]
    if labels.nunique() > MOST_STRATA:
        note(f"Of the {labels.nunique():,} values of {values.name}, the {MOST_STRATA} commonest are shown apart.")
    return labels.where(labels.isin(largest)).astype(pd.CategoricalDtype(natural_order(largest)))


def in_classes(values: pd.Series, most: int) -> pd.Series:
    """Numbers as ordered categories: each value if there are few, else about `most` ranges of equal count."""
    distinct = np.unique(values.dropna())
    tops = distinct if len(distinct) <= most else np.unique(values.quantile(np.arange(1, most + 1) / most, "lower"))
    bottoms = distinct[np.searchsorted(distinct, np.append(-np.inf, tops[:-1]), side="right")[: len(tops)]]
    names = [f"{low:.4g}" if low == top else f"{low:.4g} to {top:.4g}" for low, top in zip(bottoms, tops, strict=True)]
    labels = np.array([*names, None], dtype=object)[np.searchsorted(tops, values)]
    return pd.Series(pd.Categorical(labels, categories=list(dict.fromkeys(names))), values.index)


def _cv_curve(intensity: Floats, cv: Floats) -> pd.DataFrame:
    """Quartiles of the CV in classes of intensity one log2 unit wide."""
    floors = np.floor(intensity)
    classes = {floor: np.sort(cv[floors == floor]) for floor in np.unique(floors)}
    rows = [(floor, len(members), *np.quantile(members, [0.25, 0.5, 0.75])) for floor, members in classes.items()]
    columns = {"intensity_from": float, "measurements": int, "cv_lower": float, "median_cv": float, "cv_upper": float}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _response_curve(probesets: pd.DataFrame) -> pd.DataFrame:
    """The share of probesets that titrate in order, in classes of log2(B/A)."""
    edges = np.concatenate([-_FOLD_EDGES[:0:-1], _FOLD_EDGES])
    classes = probesets.groupby(np.searchsorted(edges, probesets["log2_fold"], side="right") - 1)
    curve = classes.agg(probesets=("p", "size"), log2_fold=("log2_fold", "median"), monotone=("monotone", "mean"))
    curve.insert(0, "log2_fold_from", edges[curve.index])
    curve.insert(1, "log2_fold_to", edges[curve.index + 1])
    return curve.reset_index(drop=True)


def _performance(probesets: pd.DataFrame, intensity: Floats, cv: Floats) -> pd.DataFrame:
    fold, monotone = probesets["log2_fold"].to_numpy(), probesets["monotone"].to_numpy()
    response = Crossing(np.abs(fold), monotone, RESPONSE_LEVEL)
    lower, upper = response.interval()
    changed = probesets[probesets["differential"]]
    measures = {
        "probesets": len(probesets),
        "median_intensity": probesets["intensity"].median(),
        "median_cv": np.median(cv) if len(cv) else np.nan,
        # A probeset may be far dimmer in one RNA than on average, and nothing is known below the dimmest.
        "repeatable_above": np.maximum(Crossing(intensity, cv < CV_LIMIT, 0.5).estimate, probesets["intensity"].min()),
        "monotone": int(monotone.sum()),
        "ratio_75": 2**response.estimate,
        "ratio_75_lower": 2**lower,
        "ratio_75_upper": 2**upper,
        "ratio_75_A_over_B": 2 ** Crossing(-fold[fold < 0], monotone[fold < 0], RESPONSE_LEVEL).estimate,
        "ratio_75_B_over_A": 2 ** Crossing(fold[fold > 0], monotone[fold > 0], RESPONSE_LEVEL).estimate,
        "differential": len(changed),
        "differential_monotone": int(changed["monotone"].sum()),
    }
    for name in ("beta_C", "beta_D"):
        for suffix, level in (("", 0.5), ("_lower", 0.25), ("_upper", 0.75)):
            measures[name + suffix] = changed[name].quantile(level)
    return pd.DataFrame([measures])


class Crossing:
    """Where a chance of success that rises with x passes a level, by isotonic regression. NaN if it does not get there.

    Points with the same x are pooled, so their order does not matter.
    """

    def __init__(self, x: Floats, success: Flags, level: float) -> None:
        self._x, self._counts = np.unique(x, return_counts=True)
        successes = np.bincount(self._x.searchsorted(np.sort(x[success])), minlength=len(self._x))
        self._excess, self._level = successes - level * self._counts, level
        # The best rising curve crosses where the running sum of (success - level) is least.
        self._best = int(np.append(0, np.cumsum(self._excess)).argmin())
        reached = len(x) >= FEWEST_PROBESETS and self._counts[self._best :].sum() >= FEWEST_PROBESETS / 2
        self.estimate = float(self._x[self._best]) if reached else np.nan

    def interval(self) -> tuple[float, float]:
        """The 95% interval: the places where forcing the curve to cross costs little fit. An open end is NaN.

        The cost has a known limit whatever the curve (Banerjee and Wellner 2001), where the bootstrap fails.
        """
        if np.isnan(self.estimate):
            return np.nan, np.nan
        x, best = self._x, self._best
        least = self._explained(best) - _CUTOFF * self._level * (1 - self._level)
        first = bisect.bisect(range(best), False, key=lambda cut: self._explained(cut) >= least)
        last = bisect.bisect(range(len(x) + 1), False, lo=best, key=lambda cut: self._explained(cut) < least) - 1
        return float(x[max(first - 1, 0)]), float(x[last]) if last < len(x) else np.nan

    def _explained(self, cut: int) -> float:
        """The sum of squares that a curve explains if it is under the level before `cut`, and over it from there."""
        from scipy.optimize import isotonic_regression

        total, means = 0.0, self._excess / self._counts
        for part, bound in ((slice(cut), np.minimum), (slice(cut, None), np.maximum)):
            if len(means[part]):
                curve = isotonic_regression(means[part], weights=self._counts[part])
                total += curve.weights @ bound(curve.x[curve.blocks[:-1]], 0) ** 2
        return total
