"""Measures of each array's quality. They rest on standard RMA preprocessing whatever the summary method."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import spiked_controls
from wherefrom.arrays.probe_model import fit_probe_model
from wherefrom.arrays.probesets import medians
from wherefrom.arrays.rma import Rma
from wherefrom.arrays.verdicts import MAD_TO_DEVIATION, judge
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
        originals = [names[fingerprints.index(fingerprint)] for fingerprint in fingerprints]
        copies = {name: original for name, original in zip(names, originals, strict=True) if original != name}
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
    directions = patterns / np.linalg.norm(patterns, axis=1, keepdims=True).clip(min=1e-6)
    likeness = (directions @ directions.T).mask(np.eye(len(patterns), dtype=bool), 0)
    return dict(likeness.idxmax()[likeness.max() > SHARED_PATTERN])


def _boxes(values: Floats) -> Floats:
    def box(array: int) -> Floats:
        column = values[:, array].astype(float)
        known = column[~np.isnan(column)]
        return np.quantile(known, BOX_QUANTILES) if len(known) else np.full(len(BOX_QUANTILES), np.nan)

    return np.array(thread_map(box, range(values.shape[1])))
