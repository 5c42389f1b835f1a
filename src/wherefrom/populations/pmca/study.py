"""PMCA on a prepared study."""

from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError
from wherefrom.core.run import note
from wherefrom.populations.lists import pmca_lists
from wherefrom.populations.pmca.analysis import pmca
from wherefrom.populations.study import MixedStudy


def match_genes(
    study: MixedStudy, *, by: int | None, components: int | None, **permuting: Any
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The lists, and the figures that sum them up. `permuting` is for `pmca`."""
    shares, logs = study.composition.shares, study.levels.log2()
    deepest = shares.shape[1] - 1
    if deepest < 2:
        raise InputError("With two populations PMCA matches every gene to one of them. Use the default method.")
    if np.linalg.matrix_rank(shares - shares.mean(), tol=1e-8) < deepest:
        raise InputError("Some populations' shares are constant or exactly collinear. Join them with --merge.")
    by = min(3, deepest) if by is None else by
    components = deepest if components is None else components
    if not (1 <= by <= deepest and 1 <= components <= deepest):
        raise OptionError(f"With {deepest + 1} populations, --by and --components run from 1 to {deepest}.")
    values = logs.to_numpy()
    if np.isnan(values).any():
        note("PMCA cannot skip a missing value, so each was set to its gene's mean.")
        values = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    found = pmca(shares.to_numpy().T, values, by=by, **permuting)
    lists = pmca_lists(found, logs.index, shares.columns, components)
    sizes = lists["populations"]
    false = np.minimum(sizes[["concordant", "negative"]].to_numpy(), sizes[["expected_false_each"]].to_numpy()).sum()
    return lists, {"tau": found.tau, "by": by, "components": components, "expected_false": float(false)}
