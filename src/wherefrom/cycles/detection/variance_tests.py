"""The published F test of replicate variance, and the test for change over time."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wherefrom.core.types import Floats
from wherefrom.cycles.design import NO_VARIANCE, Design, residual_squares
from wherefrom.cycles.detection.quality import Quality
from wherefrom.stats.fdr import storey
from wherefrom.stats.moderation import squeeze_variances

# Fitted to fewer genes, a trend in the prior follows each gene's own variance and overstates the evidence.
FEWEST_FOR_TREND = 100


def per_df(squares: Floats, df: Floats) -> Floats:
    return np.asarray(squares / np.where(df > 0, df, np.nan))


def _tested(ratio: Floats, df: Floats, other_df: Floats) -> pd.DataFrame:
    """A gene with no degrees of freedom has no ratio, and gets no p-value."""
    p = fdtrc(np.maximum(df, 1), np.maximum(other_df, 1), ratio)
    return pd.DataFrame({"variance_ratio": ratio, "p": p, "q": storey(p)})


def f_test(values: Floats, design: Design) -> pd.DataFrame:
    """Asynchronous over synchronous replicate variance (Lin et al. 2004); NaN where the latter is zero or unknown."""
    (early, early_df), (late, late_df) = (
        residual_squares(values[:, period], design.take(period).full) for period in design.periods
    )
    ratio = per_df(late, late_df) / per_df(np.where(early > NO_VARIANCE, early, np.nan), early_df)
    return _tested(ratio, late_df, early_df)


def time_test(values: Floats, design: Design, quality: Quality) -> pd.DataFrame:
    """A moderated F test of the variance between time points over that within them, with a weight per array."""
    root = quality.root_weights
    (within, df), (total, total_df) = (
        residual_squares(values * root, matrix * root[:, None]) for matrix in (design.full, design.flat)
    )
    trend = np.nanmean(values, axis=1) if len(values) >= FEWEST_FOR_TREND else None
    noise = squeeze_variances(per_df(within, df), df, trend=trend, robust=True)
    ratio = per_df(np.maximum(total - within, 0), total_df - df) / noise.variance
    return _tested(ratio, total_df - df, noise.df)


def weaker_of(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Each gene's less significant test, so that a call must pass both."""
    genes = first.mask(second["p"] > first["p"], second, axis=0)
    return genes.assign(q=storey(genes["p"].to_numpy()))
