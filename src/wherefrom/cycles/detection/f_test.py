"""The published F test of replicate variance (Lin et al. 2004)."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wherefrom.core.types import Floats
from wherefrom.cycles.design import NO_VARIANCE, TimeDesign, residual_squares
from wherefrom.stats.fdr import storey
from wherefrom.stats.linear import mean_square


def f_test(values: Floats, design: TimeDesign) -> pd.DataFrame:
    """Asynchronous over synchronous replicate variance; NaN where the latter is zero or either is unknown."""
    (early, early_df), (late, late_df) = (
        residual_squares(values[:, period], design.take(period).full) for period in design.periods
    )
    ratio = mean_square(late, late_df) / mean_square(np.where(early > NO_VARIANCE, early, np.nan), early_df)
    p = fdtrc(np.maximum(late_df, 1), np.maximum(early_df, 1), ratio)
    return pd.DataFrame({"variance_ratio": ratio, "p": p, "q": storey(p)})
