"""Which arrays to distrust, and why. Each array is judged against the others in its batch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import SERIES
from wherefrom.arrays.quality import MAD_TO_DEVIATION, ArrayQuality

FEWEST_ARRAYS = 3
# Where there are two limits, the first calls for a look and the second for distrust.
NUSE_LIMITS = 1.05, 1.10
BLEMISH_LIMITS = 0.05, 0.15
MAD_RATIO_LIMITS = 0.7, 1 / 3
RLE_MEDIAN_LIMIT, RLE_SPREAD_RATIO = 0.15, 2.0
BRIGHTNESS_LIMIT, ROBUST_DEVIATIONS = 1.0, 3.5
# In log2: a series that rises less was not spiked, and neighbours that differ less have no dependable order.
LEAST_RISE, CLEAR_STEP = 1.0, 0.5


@dataclass(frozen=True)
class Finding:
    reason: str
    grave: bool = False
    biological: bool = False  # A sound array of a very different sample would show it too.


def judge(quality: ArrayQuality) -> pd.DataFrame:
    """Each array's verdict (good, check, distrust, or unjudged in too small a batch) and the reasons for it."""
    measures, copies = quality.measures, quality.copies
    distinct = measures.drop(index=list(copies))
    typical = distinct.median()
    spread = MAD_TO_DEVIATION * (distinct - typical).abs().median()
    comparable, spiked = len(distinct) >= FEWEST_ARRAYS, spiked_series(measures)
    rows = []
    for name, array in measures.iterrows():
        findings = [Finding(f"it is the same scan as {copies[name]}", grave=True)] if name in copies else []
        lookalike = quality.lookalikes.get(name)
        if comparable:
            findings += [*_nuse(array, lookalike), *_fit(array, typical, spread), *_intensity(array, typical, spread)]
            findings += [finding for series in spiked for finding in _controls(series, array, typical)]
        technical = any(not finding.biological for finding in findings)
        corroborated = technical and lookalike is None and array.get("nuse_median", 0) > NUSE_LIMITS[0]
        if corroborated or any(finding.grave for finding in findings):
            verdict = "distrust"
        else:
            verdict = "check" if findings else "good" if comparable else "unjudged"
        rows.append((verdict, "; ".join(finding.reason for finding in findings)))
    return pd.DataFrame(rows, index=measures.index, columns=["verdict", "reasons"])


def worst_first(qc: pd.DataFrame) -> list[int]:
    """Row positions by verdict, then by NUSE."""
    gravity = qc["verdict"].map({"distrust": 0, "check": 1}).fillna(2).to_numpy()
    nuse = qc["nuse_median"].to_numpy() if "nuse_median" in qc else np.zeros(len(qc))
    return [int(row) for row in np.lexsort((-nuse, gravity))]


def series_on_chip(measures: pd.DataFrame) -> dict[str, list[str]]:
    present = {series: [gene for gene in genes if gene in measures] for series, genes in SERIES.items()}
    return {series: genes for series, genes in present.items() if len(genes) > 1}


def spiked_series(measures: pd.DataFrame) -> list[str]:
    """The control series that rise with the amount spiked on the typical array."""
    return [
        series
        for series, genes in series_on_chip(measures).items()
        if (measures[genes[-1]] - measures[genes[0]]).median() >= LEAST_RISE
    ]


def _nuse(array: pd.Series, lookalike: str | None) -> Iterator[Finding]:
    nuse = array["nuse_median"]
    if nuse > NUSE_LIMITS[0]:
        reason = f"its probes disagree within probesets (median NUSE {nuse:.3f}, limit {NUSE_LIMITS[0]})"
        if lookalike is not None:
            reason += f", but in the same way as those of {lookalike}, which suggests another kind of sample or batch"
        yield Finding(reason, grave=nuse > NUSE_LIMITS[1] and lookalike is None, biological=True)


def _fit(array: pd.Series, typical: pd.Series, spread: pd.Series) -> Iterator[Finding]:
    if array["blemished"] > BLEMISH_LIMITS[0]:
        yield Finding(
            f"{array['blemished']:.0%} of its surface is blemished", grave=array["blemished"] > BLEMISH_LIMITS[1]
        )
    if abs(array["rle_median"]) > RLE_MEDIAN_LIMIT:
        yield Finding(f"most probesets are shifted one way (median RLE {array['rle_median']:+.2f})", biological=True)
    usual = typical["rle_iqr"]
    if array["rle_iqr"] > max(RLE_SPREAD_RATIO * usual, usual + ROBUST_DEVIATIONS * spread["rle_iqr"]):
        yield Finding(
            f"its expression is far from the others' (RLE interquartile range {array['rle_iqr']:.2f} "
            f"against {usual:.2f})",
            biological=True,
        )


def _intensity(array: pd.Series, typical: pd.Series, spread: pd.Series) -> Iterator[Finding]:
    shift = array["median"] - typical["median"]
    if abs(shift) > max(BRIGHTNESS_LIMIT, ROBUST_DEVIATIONS * spread["median"]):
        yield Finding(f"it is {2 ** abs(shift):.1f} times {'brighter' if shift > 0 else 'dimmer'} than the others")
    if array["mad"] < min(MAD_RATIO_LIMITS[0] * typical["mad"], typical["mad"] - ROBUST_DEVIATIONS * spread["mad"]):
        yield Finding(
            f"little signal rises above its background (MAD {array['mad']:.2f} against {typical['mad']:.2f})",
            grave=array["mad"] < MAD_RATIO_LIMITS[1] * typical["mad"],
        )


def _controls(series: str, array: pd.Series, typical: pd.Series) -> Iterator[Finding]:
    genes = [gene for gene in SERIES[series] if gene in array]
    steps, usual = np.diff(array[genes]), np.diff(typical[genes])
    if steps.sum() < usual.sum() / 3:
        yield Finding(
            f"its {series} controls do not rise with the amount spiked ({genes[-1]} is {2 ** steps.sum():.1f} times "
            f"{genes[0]}, against {2 ** usual.sum():.1f})",
            grave=series == "hybridisation",
        )
    elif ((steps < 0) & (usual > CLEAR_STEP)).any():
        yield Finding(f"its {series} controls are out of order (expected {' < '.join(genes)})")
