"""Which populations' shares differ: a linear model of their logits, with the samples as the replicates."""

import numpy as np
import pandas as pd

from wherefrom.populations.within.groups import Groups
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.moderation import CONFIDENCE


def share_tests(groups: Groups, fdr: float) -> pd.DataFrame:
    """A row for each population. `reference` and `share` are its mean shares on the two sides."""
    from scipy.special import logit, stdtr, stdtrit

    shares, direction = groups.shares.to_numpy(), groups.direction
    # Half a cell, or half the smallest share that was seen, gives a zero a logit.
    half = (
        0.5 / groups.cells[:, None] if groups.cells is not None else shares[shares > 0].min() / 2 * (shares == 0).any()
    )
    logits = logit((shares + half) / (1 + 2 * half))
    design = np.column_stack([np.ones(len(shares)), groups.covariates, direction])
    inverse = np.linalg.pinv(design)
    slope, residuals = inverse[-1] @ logits, logits - design @ inverse @ logits
    # Shares often vary more in one group. So each sample has its own variance (HC2), with Bell and McCaffrey's
    # degrees of freedom; for two groups that is close to Welch's test.
    residual_maker = np.eye(len(shares)) - design @ inverse
    weights = inverse[-1] ** 2 / np.maximum(np.diag(residual_maker), 1e-9)
    error = np.sqrt(weights @ residuals**2 + 1e-18)
    df = np.nan
    if len(shares) > design.shape[1] and direction.var() > 1e-6:
        df = (weights @ np.diag(residual_maker)) ** 2 / (weights @ residual_maker**2 @ weights)
    p, margin = 2 * stdtr(df, -np.abs(slope / error)), stdtrit(df, (1 + CONFIDENCE) / 2) * error
    q, upper, to_log2 = benjamini_hochberg(p), groups.side > groups.side.mean(), 2 / groups.span / np.log(2)
    columns = {
        "reference": shares[~upper].mean(axis=0),
        "share": shares[upper].mean(axis=0),
        "log2_odds_ratio": slope * to_log2,
        "lower": (slope - margin) * to_log2,
        "upper": (slope + margin) * to_log2,
    }
    return pd.DataFrame(columns | {"p": p, "q": q, "called": q <= fdr}, groups.shares.columns.rename("population"))
