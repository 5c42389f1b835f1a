"""Whether a factor activates or represses: by the known mode of regulation, or by a correlation no delay could turn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Floats
from wherefrom.stats.fdr import benjamini_hochberg

SIGN_FDR = 0.05
WEAKEST_CORRELATION = 0.3
MAJORITY = 2 / 3
LARGEST_REVERSAL = 0.2  # of a course's range


@dataclass(frozen=True)
class Profiles:
    """Log2 expression of the factors and the target genes that were measured, and each sample's time if known."""

    factors: pd.DataFrame
    genes: pd.DataFrame
    times: pd.Series | None
    turns_back: bool = False


def known_mode(modes: Floats) -> float:
    """1 or −1 if most targets with a known mode share it, 0 if they are split, and missing if none has one."""
    modes = modes[~np.isnan(modes)]
    if not len(modes):
        return np.nan
    return next((sign for sign in (1, -1) if (modes == sign).mean() >= MAJORITY), 0)


def delay_could_turn(factor: Floats, response: Floats, profiles: Profiles) -> bool:
    """Whether the correlation of two centred profiles comes from their courses in time, and one of those turns back.

    A factor that only rises moves its targets one way, however late they follow. One that rises and falls can be
    falling while the targets that it activated still rise.
    """
    if profiles.times is None or profiles.turns_back:
        return profiles.turns_back
    codes = profiles.times.cat.codes.to_numpy()
    ours, theirs = (np.bincount(codes, values) / np.bincount(codes) for values in (factor, response))
    between, total = ours[codes] @ theirs[codes], factor @ response
    return bool(between * total > total**2 / 2) and not (_is_monotone(ours) and _is_monotone(theirs))


def _is_monotone(course: Floats) -> bool:
    reversal = min((np.maximum.accumulate(way) - way).max() for way in (course, -course))
    return bool(reversal <= LARGEST_REVERSAL * np.ptp(course))


def sign_links(links: pd.DataFrame, profiles: Profiles | None) -> pd.DataFrame:
    """From each link's mode, r and could_turn to its sign and the basis of that. `correlated` is for any clear r."""
    r, mode, q = links["r"].clip(-1, 1).to_numpy(), links["mode"].to_numpy(), np.full(len(links), np.nan)
    if profiles is not None and len(links):
        samples = profiles.factors.count(axis=1).reindex(links["source"]).to_numpy(dtype=float)
        q = benjamini_hochberg(regression_p(1 - r**2, np.ones(len(r)), samples - 2))
    correlated, known = (q <= SIGN_FDR) & (np.abs(r) >= WEAKEST_CORRELATION), ~np.isnan(mode)
    steady = correlated & ~links["could_turn"].to_numpy(dtype=bool)
    way = np.select([known, steady], [mode, np.sign(r)], 0 if profiles else np.nan)
    return links.assign(
        sign=np.select([way > 0, way < 0, way == 0], ["activating", "repressing", "unclear"], "unsigned"),
        basis=np.select([known, steady, correlated], ["known modes", "correlation", "possible delay"], ""),
        q_correlation=q,
        correlated=correlated,
    )


def regression_p(unexplained: Floats, df: Floats, residual_df: Floats) -> Floats:
    """The F test of a fit that leaves this share of the variance; missing where there is nothing to test."""
    from scipy.special import fdtrc

    p, known = np.full(len(unexplained), np.nan), (df > 0) & (residual_df > 0)
    unexplained, df, residual_df = np.maximum(unexplained[known], 1e-200), df[known], residual_df[known]
    p[known] = fdtrc(df, residual_df, np.maximum(1 - unexplained, 0) / df / (unexplained / residual_df))
    return p
