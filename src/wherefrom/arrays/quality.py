"""Each array's quality, and a verdict on it against the others in its batch.

The measures rest on standard RMA preprocessing whatever the summary method.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import SERIES, spiked_controls
from wherefrom.arrays.probe_model import fit_probe_model
from wherefrom.arrays.probesets import medians
from wherefrom.arrays.rma import Rma
from wherefrom.core.run import note
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats

LOG2_EDGES = np.linspace(0, 17, 137)
MOST_TILES_PER_SIDE, PROBES_PER_TILE = 80, 16
# A tile is blemished when its mean residual, in log2, is this large and this many standard errors from zero.
BLEMISH_SIZE, BLEMISH_ERRORS = 0.3, 3.5
BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
PCA_PROBESETS = 2000
# Residuals that are noise correlate by under 0.2 between arrays.
PATTERN_PROBES, SHARED_PATTERN = 4000, 0.5

FEWEST_ARRAYS, MAD_TO_DEVIATION = 3, 1.4826
# Where there are two limits, the first calls for a look and the second for distrust.
NUSE_LIMITS = 1.05, 1.10
BLEMISH_LIMITS = 0.05, 0.15
MAD_RATIO_LIMITS = 0.7, 1 / 3
RLE_MEDIAN_LIMIT, RLE_SPREAD_RATIO = 0.15, 2.0
BRIGHTNESS_LIMIT, ROBUST_DEVIATIONS = 1.0, 3.5
# In log2: a series that rises less was not spiked, and neighbours that differ less have no dependable order.
LEAST_RISE, CLEAR_STEP = 1.0, 0.5


@dataclass(frozen=True)
class ProbeFit:
    """What the probe-level model shows. Everything is in the order of the arrays."""

    nuse: Floats  # Probesets × arrays.
    rle: Floats
    nuse_boxes: Floats  # Arrays × `BOX_QUANTILES`.
    rle_boxes: Floats
    images: Floats  # Of residuals.
    explained: tuple[float, float]  # The share of variance on pc1 and pc2.


@dataclass(frozen=True)
class ArrayQuality:
    qc: pd.DataFrame  # Each array's verdict and measures.
    densities: Floats  # Of log2 intensity, between `LOG2_EDGES`.
    images: Floats
    fit: ProbeFit | None  # None for a single array.


class Survey:
    """Keeps a little of each array's raw intensities. `rma` must be given the same arrays."""

    def __init__(self, rma: Rma, names: list[str]) -> None:
        layout = rma.layout
        self._rma, self._names, self._controls = rma, names, spiked_controls(layout)
        side = max(
            math.ceil(max(layout.columns, layout.rows) / MOST_TILES_PER_SIDE),
            round(math.sqrt(PROBES_PER_TILE * layout.columns * layout.rows / len(layout.pm))),
        )
        self._shape = math.ceil(layout.rows / side), math.ceil(layout.columns / side)
        self._tiles = layout.pm % layout.columns // side + self._shape[1] * (layout.pm // layout.columns // side)
        self._counts = np.bincount(self._tiles, minlength=math.prod(self._shape))
        self._scans: list[Any] = [None] * len(names)

    def add(self, array: int, cells: Floats) -> None:
        pm = cells[self._rma.layout.pm]
        logged = np.log2(np.maximum(pm, 1))
        (median,) = medians(logged)
        measures = {"median": median, "mad": MAD_TO_DEVIATION * medians(np.abs(logged - median))[0]}
        for gene, strands in self._controls.items():
            measures[gene] = math.log2(max(1.0, *(float(np.median(cells[members])) for members in strands)))
        density = np.histogram(logged, LOG2_EDGES)[0] / np.diff(LOG2_EDGES) / len(pm)
        # Text files hold one decimal, so the same scan in another format has the same fingerprint.
        fingerprint = hashlib.sha256(np.rint(10 * pm).astype(np.uint32).data).digest()
        self._scans[array] = measures, density, self._tile_means(logged), fingerprint

    def assess(self) -> ArrayQuality:
        names, (raw, densities, images, fingerprints) = self._names, zip(*self._scans, strict=True)
        measures, fit, lookalikes = pd.DataFrame(raw, index=pd.Index(names, name="sample")), None, {}
        originals = pd.Series(names, names).groupby(np.array(fingerprints, object)).transform("first")
        copies = dict(originals[originals != originals.index])
        if len(names) > 1:
            nuse, rle, baseline = fit_probe_model(self._rma)
            parts = thread_map(lambda array: self._residuals(array, rle, baseline), range(len(names)), label="Images")
            residual_images, blemished, patterns = map(np.array, zip(*parts, strict=True))
            scores, explained = principal_components(rle)
            fit = ProbeFit(nuse, rle, _boxes(nuse), _boxes(rle), residual_images, explained)
            fitted = pd.DataFrame(index=measures.index)
            for name, boxes in (("nuse", fit.nuse_boxes), ("rle", fit.rle_boxes)):
                fitted[f"{name}_median"], fitted[f"{name}_iqr"] = boxes[:, 2], boxes[:, 3] - boxes[:, 1]
            measures = fitted.assign(blemished=blemished).join(measures).assign(pc1=scores[:, 0], pc2=scores[:, 1])
            lookalikes = _lookalikes(pd.DataFrame(patterns, names).drop(index=list(copies)))
        return ArrayQuality(judge(measures, copies, lookalikes), np.array(densities), np.array(images), fit)

    def _residuals(self, array: int, rle: Floats, baseline: Floats) -> tuple[Floats, float, Floats]:
        """Their image, the share of probes in blemishes, and a regular sample of them less their tile's mean."""
        fitted = baseline + np.repeat(rle[:, array], self._rma.layout.sizes)
        residuals = self._rma.log2_target.take(self._rma.ranks.read(array)) - fitted
        image = self._tile_means(residuals)
        # Spread within tiles, so that a large blemish does not hide itself by raising the error.
        local = residuals - image.ravel()[self._tiles]
        error = local.std() / np.sqrt(np.maximum(self._counts, 1))
        blemished = np.abs(image.ravel()) > np.maximum(BLEMISH_SIZE, BLEMISH_ERRORS * error)
        pattern = local[:: math.ceil(len(local) / PATTERN_PROBES)].astype(np.float32)
        return image, self._counts[blemished].sum() / len(residuals), pattern

    def _tile_means(self, values: Floats) -> Floats:
        """NaN where a tile has no probe."""
        sums = np.bincount(self._tiles, values, len(self._counts))
        return (sums / np.where(self._counts, self._counts, np.nan)).astype(np.float32).reshape(self._shape)


def principal_components(rle: Floats) -> tuple[Floats, tuple[float, float]]:
    """The arrays' first two scores on the most variable probesets, and the share of variance on each."""
    variances = np.concatenate([rle[rows].var(axis=1) for rows in blocks(len(rle), PCA_PROBESETS)])
    chosen = rle[np.argsort(-variances, kind="stable")[:PCA_PROBESETS]].astype(float)
    chosen -= chosen.mean(axis=1, keepdims=True)
    sizes, vectors = np.linalg.eigh(chosen.T @ chosen)
    top = sizes[:-3:-1].clip(0)
    scores = vectors[:, :-3:-1] * np.sqrt(top)
    scores *= np.where(scores[np.abs(scores).argmax(axis=0), [0, 1]] < 0, -1, 1)
    shares = top / (sizes.sum() or 1)
    return scores, (float(shares[0]), float(shares[1]))


def _lookalikes(patterns: pd.DataFrame) -> dict[str, str]:
    """Noise does not repeat from one array to the next, but the mark of a tissue or a protocol on each probe does."""
    directions = patterns.to_numpy() / np.linalg.norm(patterns, axis=1, keepdims=True).clip(min=1e-6)
    likeness, names = directions @ directions.T, patterns.index
    np.fill_diagonal(likeness, 0)
    return {name: names[row.argmax()] for name, row in zip(names, likeness, strict=True) if row.max() > SHARED_PATTERN}


def _boxes(values: Floats) -> Floats:
    def box(array: int) -> Floats:
        column = values[:, array].astype(float)
        known = column[~np.isnan(column)]
        return np.quantile(known, BOX_QUANTILES) if len(known) else np.full(len(BOX_QUANTILES), np.nan)

    return np.array(thread_map(box, range(values.shape[1])))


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
