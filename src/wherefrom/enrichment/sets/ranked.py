"""Enrichment at the top of a ranked list, with no cut-off chosen in advance."""

import numpy as np
import pandas as pd

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.enrichment.hypergeometric import SMALLEST_P, log_factorials

SETS_PER_TASK = 256


def prefix_lengths(order: Floats) -> Integers:
    """The length of the shortest prefix that holds each gene. A prefix never splits tied genes."""
    return np.searchsorted(np.sort(order), order, side="right")


def ranked_test(order: Floats, members: Integers, sizes: Integers, top: int | None = None) -> pd.DataFrame:
    """Test each set against a ranking (small `order` first); `members` holds the sets' gene rows end to end.

    Returns statistic, p, and the best prefix as `drawn` genes holding `hits` members.
    """
    from wherefrom.enrichment.sets.ranked_kernels import minimum_hypergeometric

    prefixes = prefix_lengths(order)
    cuts = np.unique(prefixes[prefixes <= (top or len(order))])
    offsets = np.repeat(np.arange(len(sizes)) * (len(order) + 1), sizes)
    entries = np.sort(offsets + prefixes[members]) - offsets
    starts = np.concatenate([[0], np.cumsum(sizes)])
    table = log_factorials(len(order))
    out = np.zeros((len(sizes), 4))

    def run(first: int) -> None:
        last = first + SETS_PER_TASK
        minimum_hypergeometric(table, cuts, entries, starts[first : last + 1], out[first:last])

    if len(cuts):
        thread_map(run, range(0, len(sizes), SETS_PER_TASK), label="Testing sets")
    statistic, p = np.maximum(np.exp(out[:, :2]), SMALLEST_P).T
    return pd.DataFrame({"p": p, "statistic": statistic, "hits": out[:, 3].astype(int), "drawn": out[:, 2].astype(int)})
