"""Judging calls against known pure profiles."""

import numpy as np
import pandas as pd

from wherefrom.simulate.testis import grade_calls


def grade(genes, pure):
    """The share of calls that are wrong, and of markers (a twofold step in `pure`, which is log2) that are found."""
    graded = grade_calls(genes, pure)
    wrong = (graded["called"] & ~graded["right"]).sum() / max(graded["called"].sum(), 1)
    return wrong, graded["right"][graded["marker"]].mean()


def random_shares(samples, populations, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(populations, 2.0), samples)


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values=[""])
