"""A platform's probesets, split by repertoire, size, intensity or any other column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.numbers import column_numbers, holds_numbers
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, resolve_names
from wherefrom.differential.titration.evaluation import Measured

MOST_STRATA = 12
_SIZE_CLASSES, _INTENSITY_CLASSES = 5, 3


def choose_splits(platforms: Mapping[str, Measured], by: Sequence[str]) -> dict[str, dict[str, pd.Series]]:
    """For each platform, the probesets' categories in each split."""
    # The annotation's columns are last, and should lead a list of choices.
    columns = dict.fromkeys(name for measured in platforms.values() for name in measured.probesets.columns[::-1])
    chosen = resolve_names(by, columns, "annotation column") or ["repertoire", "probes"]
    return {
        name: {
            split: classes
            for split in dict.fromkeys([*chosen, "intensity"])
            if split in measured.probesets and (classes := _classes(measured.probesets[split])).nunique() > 1
        }
        for name, measured in platforms.items()
    }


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


def by_stratum(
    platforms: Mapping[str, Measured],
    splits: Mapping[str, Mapping[str, pd.Series]],
    tabulate: Callable[[pd.DataFrame], pd.DataFrame],
) -> pd.DataFrame:
    tables = {
        (name, split, stratum): tabulate(members)
        for name, measured in platforms.items()
        for split, stratum, members in _strata(measured.probesets, splits[name])
    }
    keys = ["platform", "split", "stratum"]
    return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)


def _strata(probesets: pd.DataFrame, splits: Mapping[str, pd.Series]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """All probesets, then those of each category of each split."""
    yield "all", "all", probesets
    for split, classes in splits.items():
        for stratum, members in probesets.groupby(classes, observed=True):
            yield split, str(stratum), members


def in_classes(values: pd.Series, most: int) -> pd.Series:
    """Numbers as ordered categories: each value if there are few, else about `most` ranges of equal count."""
    distinct = np.unique(values.dropna())
    tops = distinct if len(distinct) <= most else np.unique(values.quantile(np.arange(1, most + 1) / most, "lower"))
    bottoms = distinct[np.searchsorted(distinct, np.append(-np.inf, tops[:-1]), side="right")[: len(tops)]]
    names = [f"{low:.4g}" if low == top else f"{low:.4g} to {top:.4g}" for low, top in zip(bottoms, tops, strict=True)]
    labels = np.array([*names, None], dtype=object)[np.searchsorted(tops, values)]
    return pd.Series(pd.Categorical(labels, categories=list(dict.fromkeys(names))), values.index)
