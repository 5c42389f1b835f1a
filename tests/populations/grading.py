"""Judging calls against known pure profiles."""

import numpy as np
import pandas as pd


def grade(genes, pure):
    """The share of calls that are wrong, and of markers (a twofold step in `pure`, which is log2) that are found."""
    genes = genes.reindex(pure.index)
    high = np.array([[name in str(names).split("; ") for name in pure] for names in genes["high"]])
    called, levels = high.any(axis=1), pure.to_numpy()
    step = np.where(high, levels, np.inf).min(axis=1) - np.where(high, -np.inf, levels).max(axis=1)
    right = called & (step >= np.log2(1.2))
    marker = np.diff(np.sort(levels, axis=1), axis=1).max(axis=1) >= 1
    return (called & ~right).sum() / max(called.sum(), 1), right[marker].mean()


def random_shares(samples, populations, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(populations, 2.0), samples)


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values=[""])
