"""Which arrays to distrust, and why. Each array is judged against the others in its batch."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import SERIES
from wherefrom.core.run import note

FEWEST_ARRAYS, MAD_TO_DEVIATION = 3, 1.4826
# Where there are two limits, the first calls for a look and the second for distrust.
NUSE_LIMITS = 1.05, 1.10
BLEMISH_LIMITS = 0.05, 0.15
MAD_RATIO_LIMITS = 0.7, 1 / 3
RLE_MEDIAN_LIMIT, RLE_SPREAD_RATIO = 0.15, 2.0
BRIGHTNESS_LIMIT, ROBUST_DEVIATIONS = 1.0, 3.5
# In log2: a series that rises less was not spiked, and neighbours that differ less have no dependable order.
LEAST_RISE, CLEAR_STEP = 1.0, 0.5


def judge(measures: pd.DataFrame, copies: dict[str, str], lookalikes: dict[str, str]) -> pd.DataFrame:
    """The measures, led by a verdict (good, check, distrust, or unjudged in too small a batch) and its reasons.

    `copies` has each array that repeats an earlier one, and `lookalikes` each that shares another's residuals.
    """
    distinct, spiked, on_chip = measures.drop(index=list(copies)), spiked_series(measures), series_on_chip(measures)
    if absent := [series for series in SERIES if series not in on_chip]:
        note(f"The layout names no {' or '.join(absent)} controls, so none were checked.")
    for series, genes in on_chip.items():
        if series not in spiked:
            note(
                f"The {series} controls ({', '.join(genes)}) do not rise on most arrays: they were not spiked, or "
                "failed throughout. No array was judged by them."
            )
    typical, comparable = distinct.median(), len(distinct) >= FEWEST_ARRAYS
    far = ROBUST_DEVIATIONS * MAD_TO_DEVIATION * (distinct - typical).abs().median()
    rows = []
    for name, array in measures.iterrows():
        found = [(f"it is the same scan as {copies[name]}", "grave")] if name in copies else []
        if comparable:
            found += _findings(array, typical, far, spiked, lookalikes.get(name))
        kinds = {kind for _, kind in found}
        corroborated = "technical" in kinds and name not in lookalikes and array["nuse_median"] > NUSE_LIMITS[0]
        mild = "check" if found else "good" if comparable else "unjudged"
        rows.append(("distrust" if corroborated or "grave" in kinds else mild, "; ".join(text for text, _ in found)))
    return pd.DataFrame(rows, index=measures.index, columns=["verdict", "reasons"]).join(measures)


def _findings(
    array: pd.Series, typical: pd.Series, far: pd.Series, spiked: dict[str, list[str]], lookalike: str | None
) -> Iterator[tuple[str, str]]:
    """Each with its kind: grave, technical, or biological if a sound array of a very different sample would show it."""
    if (nuse := array["nuse_median"]) > NUSE_LIMITS[0]:
        reason = f"its probes disagree within probesets (median NUSE {nuse:.3f}, limit {NUSE_LIMITS[0]})"
        if lookalike is not None:
            reason += f", but in the same way as those of {lookalike}, which suggests another kind of sample or batch"
        yield reason, "grave" if nuse > NUSE_LIMITS[1] and lookalike is None else "biological"
    if (share := array["blemished"]) > BLEMISH_LIMITS[0]:
        yield f"{share:.0%} of its surface is blemished", "grave" if share > BLEMISH_LIMITS[1] else "technical"
    if abs(array["rle_median"]) > RLE_MEDIAN_LIMIT:
        yield f"most probesets are shifted one way (median RLE {array['rle_median']:+.2f})", "biological"
    own, usual = array["rle_iqr"], typical["rle_iqr"]
    if own > max(RLE_SPREAD_RATIO * usual, usual + far["rle_iqr"]):
        reason = f"its expression is far from the others' (RLE interquartile range {own:.2f} against {usual:.2f})"
        yield reason, "biological"
    shift = array["median"] - typical["median"]
    if abs(shift) > max(BRIGHTNESS_LIMIT, far["median"]):
        yield f"it is {2 ** abs(shift):.1f} times {'brighter' if shift > 0 else 'dimmer'} than the others", "technical"
    own, usual = array["mad"], typical["mad"]
    if own < min(MAD_RATIO_LIMITS[0] * usual, usual - far["mad"]):
        reason = f"little signal rises above its background (MAD {own:.2f} against {usual:.2f})"
        yield reason, "grave" if own < MAD_RATIO_LIMITS[1] * usual else "technical"
    for series, genes in spiked.items():
        steps, usual = np.diff(array[genes]), np.diff(typical[genes])
        if steps.sum() < usual.sum() / 3:
            rise = f"{genes[-1]} is {2 ** steps.sum():.1f} times {genes[0]}, against {2 ** usual.sum():.1f}"
            reason = f"its {series} controls do not rise with the amount spiked ({rise})"
            yield reason, "grave" if series == "hybridisation" else "technical"
        elif ((steps < 0) & (usual > CLEAR_STEP)).any():
            yield f"its {series} controls are out of order (expected {' < '.join(genes)})", "technical"


def worst_first(qc: pd.DataFrame) -> list[int]:
    """Row positions by verdict, then by NUSE."""
    gravity = qc["verdict"].map({"distrust": 0, "check": 1}).fillna(2).to_numpy()
    nuse = qc["nuse_median"].to_numpy() if "nuse_median" in qc else np.zeros(len(qc))
    return [int(row) for row in np.lexsort((-nuse, gravity))]


def series_on_chip(measures: pd.DataFrame) -> dict[str, list[str]]:
    present = {series: [gene for gene in genes if gene in measures] for series, genes in SERIES.items()}
    return {series: genes for series, genes in present.items() if len(genes) > 1}


def spiked_series(measures: pd.DataFrame) -> dict[str, list[str]]:
    """The control series that rise with the amount spiked on the typical array."""
    on_chip = series_on_chip(measures).items()
    return {name: genes for name, genes in on_chip if (measures[genes[-1]] - measures[genes[0]]).median() >= LEAST_RISE}
