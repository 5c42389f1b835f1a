"""The paper's check against the literature: how many known cycle genes each cut-off recovers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.types import Integers

CUTOFFS = (0.0001, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5)


def recall_table(tests: pd.DataFrame, known: Sequence[Integers]) -> pd.DataFrame:
    """`known` holds each known gene's rows of `tests`; it counts as found if any of them, say probesets, is."""
    p, q = tests["p"].to_numpy(), tests["q"].to_numpy()
    best = np.array([p[rows].min() for rows in known])
    rows = []
    for cutoff in CUTOFFS:
        called, found = p < cutoff, int(np.sum(best < cutoff))
        estimated_fdr = q[called].max() if called.any() else np.nan
        rows.append((cutoff, called.sum(), called.mean(), estimated_fdr, found, found / len(known)))
    return pd.DataFrame(rows, columns=["p_cutoff", "called", "share_called", "estimated_fdr", "known_found", "recall"])
