"""Amplitudes and peaks from the cosine and sine coefficients (a, b), and how they differ between conditions."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wherefrom.core.types import Floats
from wherefrom.stats.moderation import CONFIDENCE

CHANGES = ("gained", "lost", "shifted", "stronger", "weaker", "changed", "same", "unclear", "no rhythm")


def cosine_and_sine(times: Floats, cycle_length: float) -> Floats:
    angle = 2 * np.pi * (times / cycle_length % 1)
    return np.column_stack([np.cos(angle), np.sin(angle)])


class Cosinor:
    """One condition's rhythms, from a table of `a`, `b`, their covariance `aa`, `ab`, `bb`, and `df`.

    The variances are along the vector (a, b), across it and between the two, times the square of Student's t.
    """

    def __init__(self, fit: pd.DataFrame, cycle_length: float) -> None:
        a, b, aa, ab, bb, df = (fit[name].to_numpy() for name in ("a", "b", "aa", "ab", "bb", "df"))
        self.amplitude, self.angle, self.radian = np.hypot(a, b), np.arctan2(b, a), cycle_length / (2 * np.pi)
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        which, distinct = pd.factorize(np.round(df, 1), use_na_sentinel=False)  # quantiles are slow
        t2 = stdtrit(distinct, (1 + CONFIDENCE) / 2)[which] ** 2
        self.along = t2 * (aa * cos**2 + 2 * ab * cos * sin + bb * sin**2)
        self.across = t2 * (aa + bb) - self.along
        self.between = t2 * ((bb - aa) * cos * sin + ab * (cos**2 - sin**2))

    def table(self, calls: pd.DataFrame) -> pd.DataFrame:
        """The peak's interval is Fieller's, and NaN where it holds every angle."""
        with np.errstate(invalid="ignore"):
            root = np.sqrt(self.between**2 + self.across * (self.amplitude**2 - self.along))
        turns = 0, np.arctan2(self.across, self.between - root) - np.pi, np.arctan2(self.across, self.between + root)
        peak, lower, upper = ((self.angle + turn) % (2 * np.pi) * self.radian for turn in turns)
        least, most = np.maximum(self.amplitude - np.sqrt(self.along), 0), self.amplitude + np.sqrt(self.along)
        limits = {"amplitude_lower": least, "amplitude_upper": most, "peak_lower": lower, "peak_upper": upper}
        return pd.DataFrame({"amplitude": self.amplitude, "peak": peak, **calls, **limits})

    def change_from(
        self, first: "Cosinor", *, had: pd.Series, has: pd.Series, differs: pd.Series, alike: pd.Series
    ) -> dict[str, Floats]:
        """`had` and `has` mark the genes with a rhythm in `first` and here; a shift needs both."""
        gain = self.amplitude - first.amplitude
        resized = differs & (gain**2 > first.along + self.along)
        shift = np.where(had & has, (self.angle - first.angle + np.pi) % (2 * np.pi) - np.pi, np.nan) * self.radian
        with np.errstate(divide="ignore", invalid="ignore"):
            margin = np.sqrt(first.across / first.amplitude**2 + self.across / self.amplitude**2) * self.radian
        kinds = {
            "gained": resized & (gain > 0) & ~had & has,
            "lost": resized & (gain < 0) & had & ~has,
            "shifted": differs & (np.abs(shift) > margin),
            "stronger": resized & (gain > 0),
            "weaker": resized,
            "changed": differs & ~np.isnan(gain),
            "same": had & has & alike,
            "unclear": had | has | np.isnan(gain),
        }
        change = np.select(list(kinds.values()), list(kinds), "no rhythm")
        return {"change": change, "shift": shift, "shift_lower": shift - margin, "shift_upper": shift + margin}
