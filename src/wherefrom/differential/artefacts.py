"""Changes on a designed array that need no change of the locus itself: a paralog's signal, or normalisation."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wherefrom.core.run import caution
from wherefrom.core.types import Flags, Floats
from wherefrom.differential.comparison import Comparison, fold_column

NORMALISATION, PARALOG = "normalisation", "paralog"
# Controls are few and dim, so a probeset is allowed a multiple of their drift, and more for each doubling above them.
DRIFT_ALLOWANCE, ALLOWANCE_PER_DOUBLING = 2.0, 0.25
_NOTABLE_DRIFT = 0.5  # log2
_NEARBY = 1.0  # log2; controls this much brighter than a probeset still speak for it

# From each probeset's gain in signal and the probesets in question, their leaked `signal` and its `paralog`.
LeakedSignal = Callable[[pd.Series, pd.Index], pd.DataFrame]


def without_artefacts(comparison: Comparison, controls: pd.Index, leaked: LeakedSignal) -> dict[str, pd.DataFrame]:
    """The comparison's tables. `controls` are probesets with no target, so whatever moves them is not expression."""
    main = comparison.tables[comparison.hypotheses[0].name]
    moved = main[main.index.isin(controls) & (main["q"] <= comparison.thresholds.fdr)]
    if (drift := moved[fold_column(main)].abs().max()) > _NOTABLE_DRIFT:
        caution(
            f"Antigenomic controls, which have no target, move up to {2**drift:.1f}-fold. Normalisation does "
            "this when much of an array's signal changes. Calls allow for it, but fold changes may be off by as much, "
            "and real changes in the controls' direction may be missed. Steady genes on the array would prevent it."
        )
    return {name: _screened(tests, controls, leaked) for name, tests in comparison.tables.items()}


def _screened(tests: pd.DataFrame, controls: pd.Index, leaked_signal: LeakedSignal) -> pd.DataFrame:
    """Withdraw each call whose interval reaches what artefacts could give, and say which in `explained_by`."""
    fold, is_control = tests[fold_column(tests)], tests.index.isin(controls)
    least = fold.abs() - ((tests["upper"] - fold) if "upper" in tests else 0)
    explained_by, paralog = (pd.Series("", tests.index, dtype=object) for _ in range(2))
    above_controls = (tests["mean"] - tests["mean"][is_control].max()).clip(lower=0).fillna(0)
    allowance = DRIFT_ALLOWANCE + ALLOWANCE_PER_DOUBLING * above_controls
    for direction in (1, -1):
        moved = direction * fold > 0
        if not (called := tests["called"] & moved).any():
            continue
        drift = allowance * _drift(tests["mean"], direction * fold, is_control, tests["mean"] + _NEARBY)
        high = 2 ** tests["intensity"]
        low = high / 2 ** fold.abs()
        # Drift the other way hides more of a bright source's gain than of what it leaks.
        hidden = 2 ** (_drift(tests["mean"], -direction * fold, is_control, tests["intensity"]))
        leaked = leaked_signal((hidden * (high - low))[moved], tests.index[called]).reindex(tests.index)
        leak = np.log2(1 + leaked["signal"].fillna(0) / (hidden * low))
        explained = called & ((least <= drift + leak) | is_control)
        by_paralog = explained & (leak > 0) & (leak >= drift)
        explained_by[explained], explained_by[by_paralog] = NORMALISATION, PARALOG
        paralog[by_paralog] = leaked["paralog"][by_paralog]
    table = tests.assign(called=tests["called"] & (explained_by == ""))
    table.insert(table.columns.get_loc("called") + 1, "explained_by", explained_by)
    table.insert(table.columns.get_loc("called") + 2, "paralog", paralog)
    return table


def _drift(mean: pd.Series, fold: pd.Series, is_control: Flags, ceilings: pd.Series) -> Floats:
    """The largest rise among the controls that are dimmer than each ceiling."""
    controls = mean[is_control].sort_values()
    largest = np.maximum.accumulate(np.append(0, fold[controls.index]))
    return np.asarray(largest[np.searchsorted(controls, ceilings)])
