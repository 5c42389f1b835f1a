"""Measures of each array's quality. They rest on standard RMA preprocessing whatever the summary method."""

import hashlib
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import SpikedControls
from wherefrom.arrays.probe_model import ProbeModel, fit_probe_model
from wherefrom.arrays.quantiles import QuantileNormalised
from wherefrom.core.chips import Layout
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats

LOG2_EDGES = np.linspace(0, 17, 137)
MAD_TO_DEVIATION = 1.4826
MOST_TILES_PER_SIDE, PROBES_PER_TILE = 80, 16
# A tile is blemished when its mean residual, in log2, is this large and this many standard errors from zero.
BLEMISH_SIZE, BLEMISH_ERRORS = 0.3, 3.5
BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
PCA_PROBESETS = 2000
# Residuals that are noise correlate by under 0.2 between arrays.
PATTERN_PROBES, SHARED_PATTERN = 4000, 0.5


@dataclass(frozen=True)
class Scan:
    """What is kept of one array's raw intensities."""

    measures: dict[str, float]
    density: Floats
    image: Floats
    fingerprint: bytes


@dataclass(frozen=True)
class Residuals:
    """What is kept of the part of one array that the probe-level model does not explain."""

    image: Floats
    blemished: float  # The share of probes in blemishes.
    pattern: Floats  # A regular sample of probes' residuals, less their tile's mean.


@dataclass(frozen=True)
class ArrayQuality:
    """Everything is in the order of the arrays. What needs a second array is None without one."""

    measures: pd.DataFrame
    copies: dict[str, str]  # Each array that repeats an earlier one, with that one.
    densities: Floats  # Of log2 intensity, between `LOG2_EDGES`.
    images: list[Floats]
    model: ProbeModel | None = None
    residual_images: list[Floats] | None = None
    nuse_boxes: Floats | None = None  # Arrays × `BOX_QUANTILES`.
    rle_boxes: Floats | None = None
    explained: tuple[float, float] | None = None  # The share of variance on pc1 and pc2.
    lookalikes: dict[str, str] = field(default_factory=dict)  # Each array with one that shares its residuals.


class Survey:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._controls = layout, SpikedControls(layout)
        area = layout.columns * layout.rows
        side = max(
            math.ceil(max(layout.columns, layout.rows) / MOST_TILES_PER_SIDE),
            round(math.sqrt(PROBES_PER_TILE * area / len(layout.pm))),
        )
        self._shape = math.ceil(layout.rows / side), math.ceil(layout.columns / side)
        self._tiles = layout.pm % layout.columns // side + self._shape[1] * (layout.pm // layout.columns // side)
        self._counts = np.bincount(self._tiles, minlength=math.prod(self._shape))

    def scan(self, cells: Floats) -> Scan:
        pm = cells[self._layout.pm]
        logged = np.log2(np.maximum(pm, 1))
        ordered = np.sort(logged)
        median = _middle(ordered)
        measures = {"median": median, "mad": MAD_TO_DEVIATION * _middle(np.sort(np.abs(ordered - median)))}
        density = np.diff(np.searchsorted(ordered, LOG2_EDGES)) / np.diff(LOG2_EDGES) / len(pm)
        # Text files hold one decimal, so the same scan in another format has the same fingerprint.
        fingerprint = hashlib.sha256(np.rint(10 * pm).astype(np.uint32).data).digest()
        return Scan(measures | self._controls.levels(cells), density, self._tile_means(logged), fingerprint)

    def assess(self, names: list[str], scans: list[Scan], normalised: QuantileNormalised) -> ArrayQuality:
        measures = pd.DataFrame([scan.measures for scan in scans], index=pd.Index(names, name="sample"))
        first: dict[bytes, str] = {}
        originals = {name: first.setdefault(scan.fingerprint, name) for name, scan in zip(names, scans, strict=True)}
        copies = {name: original for name, original in originals.items() if original != name}
        densities, images = np.array([scan.density for scan in scans]), [scan.image for scan in scans]
        if len(names) < 2:
            return ArrayQuality(measures, copies, densities, images)

        model = fit_probe_model(normalised)
        nuse, rle = _boxes(model.nuse), _boxes(model.rle)
        residuals = thread_map(
            lambda array: self._residuals(array, normalised, model), range(len(names)), label="Images"
        )
        scores, explained = principal_components(model.rle)
        fitted = {
            "nuse_median": nuse[:, 2],
            "nuse_iqr": nuse[:, 3] - nuse[:, 1],
            "rle_median": rle[:, 2],
            "rle_iqr": rle[:, 3] - rle[:, 1],
            "blemished": [array.blemished for array in residuals],
        }
        measures = pd.DataFrame(fitted, index=measures.index).join(measures).assign(pc1=scores[:, 0], pc2=scores[:, 1])
        patterns = {name: array.pattern for name, array in zip(names, residuals, strict=True) if name not in copies}
        return ArrayQuality(
            measures,
            copies,
            densities,
            images,
            model=model,
            residual_images=[array.image for array in residuals],
            nuse_boxes=nuse,
            rle_boxes=rle,
            explained=explained,
            lookalikes=_lookalikes(patterns),
        )

    def _residuals(self, array: int, normalised: QuantileNormalised, model: ProbeModel) -> Residuals:
        fitted = model.baseline + np.repeat(model.rle[:, array], self._layout.sizes)
        residuals = normalised.log2_target.take(normalised.ranks.read(array)) - fitted
        image = self._tile_means(residuals)
        # Spread within tiles, so that a large blemish does not hide itself by raising the error.
        local = residuals - image.ravel()[self._tiles]
        error = local.std() / np.sqrt(np.maximum(self._counts, 1))
        blemished = np.abs(image.ravel()) > np.maximum(BLEMISH_SIZE, BLEMISH_ERRORS * error)
        pattern = local[:: math.ceil(len(local) / PATTERN_PROBES)].astype(np.float32)
        return Residuals(image, float(self._counts[blemished].sum() / len(residuals)), pattern)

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


def _lookalikes(patterns: dict[str, Floats]) -> dict[str, str]:
    """Noise does not repeat from one array to the next, but the mark of a tissue or a protocol on each probe does."""
    names, directions = list(patterns), np.array(list(patterns.values()))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(min=1e-6)
    likeness = directions @ directions.T
    np.fill_diagonal(likeness, 0)
    return {name: names[row.argmax()] for name, row in zip(names, likeness, strict=True) if row.max() > SHARED_PATTERN}


def _middle(ordered: Floats) -> float:
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _boxes(values: Floats) -> Floats:
    def box(array: int) -> Floats:
        column = values[:, array].astype(float)
        known = column[~np.isnan(column)]
        return np.quantile(known, BOX_QUANTILES) if len(known) else np.full(len(BOX_QUANTILES), np.nan)

    return np.array(thread_map(box, range(values.shape[1])))
