"""Amplitudes and peaks from the cosine and sine coefficients (a, b), and how they differ between conditions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.calls import Cutoff, with_q
from wherefrom.cycles.design import TimeDesign
from wherefrom.stats.moderation import CONFIDENCE

CHANGES = ("gained", "lost", "shifted", "stronger", "weaker", "changed", "same", "unclear", "no rhythm")


def rhythm_contrasts(design: TimeDesign) -> dict[str, Floats]:
    """Each condition's (a, b), and each later condition's difference from the first."""
    rows = np.eye(design.full.shape[1])
    own = [rows[3 * number + 1 : 3 * number + 3] for number in range(len(design.conditions))]
    return {f"rhythm {number}": pair for number, pair in enumerate(own)} | {
        f"change {number}": pair - own[0] for number, pair in enumerate(own) if number
    }


class _Polar:
    """The variances are along the vector (a, b), across it and between the two, times the square of Student's t."""

    def __init__(self, fit: pd.DataFrame) -> None:
        a, b, aa, ab, bb, df = (fit[name].to_numpy() for name in ("a", "b", "aa", "ab", "bb", "df"))
        self.amplitude, self.angle = np.hypot(a, b), np.arctan2(b, a)
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        # Rounding spares most of the quantiles, which are slow.
        distinct, which = np.unique(np.round(df, 1), return_inverse=True)
        t2 = stdtrit(distinct, (1 + CONFIDENCE) / 2)[which] ** 2
        self.along = t2 * (aa * cos**2 + 2 * ab * cos * sin + bb * sin**2)
        self.across = t2 * (aa + bb) - self.along
        self.between = t2 * ((bb - aa) * cos * sin + ab * (cos**2 - sin**2))

    def angle_limits(self) -> tuple[Floats, Floats]:
        """Fieller's interval; NaN where it holds every angle."""
        with np.errstate(invalid="ignore"):
            root = np.sqrt(self.between**2 + self.across * (self.amplitude**2 - self.along))
        lower, upper = (np.arctan2(self.across, self.between + side * root) for side in (-1, 1))
        return self.angle + lower - np.pi, self.angle + upper


def _change(
    first: _Polar, other: _Polar, rhythmic: tuple[Flags, Flags], differs: Flags, alike: Flags
) -> dict[str, Floats]:
    """`shift` is an angle, and is given where both conditions have a rhythm."""
    both, gain = rhythmic[0] & rhythmic[1], other.amplitude - first.amplitude
    resized = differs & (gain**2 > first.along + other.along)
    shift = np.where(both, (other.angle - first.angle + np.pi) % (2 * np.pi) - np.pi, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        margin = np.sqrt(first.across / first.amplitude**2 + other.across / other.amplitude**2)
    kinds = [
        resized & (gain > 0) & ~rhythmic[0] & rhythmic[1],
        resized & (gain < 0) & rhythmic[0] & ~rhythmic[1],
        differs & (np.abs(shift) > margin),
        resized & (gain > 0),
        resized,
        differs,
        both & alike,
        rhythmic[0] | rhythmic[1],
    ]
    change = np.array(CHANGES, dtype=object)[np.select(kinds, range(len(kinds)), len(kinds))]
    return {"change": change, "shift": shift, "shift_lower": shift - margin, "shift_upper": shift + margin}


def rhythm_tables(
    tests: Mapping[str, pd.DataFrame], design: TimeDesign, cutoff: Cutoff, differing: Flags
) -> list[pd.DataFrame]:
    """A table of all genes for each condition. `differing` marks those whose rhythm differs in some condition."""
    assert design.cycle_length is not None
    tables: list[pd.DataFrame] = []
    length, unit = design.cycle_length, design.cycle_length / (2 * np.pi)
    for number, condition in enumerate(design.conditions):
        fit = tests[f"rhythm {number}"]
        rhythm = _Polar(fit)
        lower, upper = rhythm.angle_limits()
        columns = {
            "condition": condition,
            "amplitude": rhythm.amplitude,
            "peak": rhythm.angle * unit % length,
            **with_q(fit[["p"]].mask(fit["a"].isna() | fit["b"].isna(), axis=0)),
            "amplitude_lower": np.maximum(rhythm.amplitude - np.sqrt(rhythm.along), 0),
            "amplitude_upper": rhythm.amplitude + np.sqrt(rhythm.along),
            "peak_lower": lower * unit % length,
            "peak_upper": upper * unit % length,
        }
        table = cutoff.applied(pd.DataFrame(columns))
        if not number:
            first = rhythm
        else:
            # With further conditions, the overall test does not say which of them differs.
            alike = tests[f"change {number}"]["p"].to_numpy() >= 1 - CONFIDENCE
            differs = differing & (~alike | (len(design.conditions) == 2))
            rhythmic = tables[0]["called"].to_numpy(), table["called"].to_numpy()
            change = _change(first, rhythm, rhythmic, differs, alike)
            kind = np.where(np.isnan(first.amplitude + rhythm.amplitude), "unclear", change.pop("change"))
            table = table.assign(change=kind, **{name: angle * unit for name, angle in change.items()})
        tables.append(table)
    return tables
