"""The paper's validation, on probesets that the fit never saw: θ from two thirds of the probes predicts the rest."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.run import caution
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.hybridisation import FORMS, HybridisationModel
from wherefrom.probes.model.weights import FRAME, Weights
from wherefrom.probes.training.extended import fit_extended
from wherefrom.probes.training.measurements import Matrix, Measurements, centred, indicators
from wherefrom.probes.training.published import fit_published

FOLDS = 10
# Folds are validated until they hold this many probesets, which fixes R² to about 0.01.
ENOUGH_PROBESETS = 250
# Below these, a model says little about probes that it has not seen.
POOR_R2, FEW_TARGETS = 0.2, 1000
_ZHANG_ROUNDS, _RIDGE, _ROWS_PER_BLOCK = 3, 0.01, 8192
LABELS = {"extended": "extended PEHM", "published": "published PEHM", "mei": "Mei's model", "zhang": "Zhang's model"}


@dataclass(frozen=True)
class Validation:
    r2: float  # of observed and predicted intensities, as in the paper
    r2_log: float
    r2_within: float  # of mean log intensity and log affinity within probesets, which θ cannot inflate
    probesets: int
    observed: Floats
    predicted: Floats

    def scores(self) -> dict[str, float]:
        return {"r2": self.r2, "r2_log": self.r2_log, "r2_within": self.r2_within, "unseen_probesets": self.probesets}


def assign_folds(data: Measurements, seed: int) -> Integers:
    """Each row's fold. A probeset stays whole, and with any earlier one that first had half of its targets."""
    targets = pd.DataFrame({"probeset": data.probesets, "site": data.duplexes.sites}).drop_duplicates()
    targets["first"] = targets.groupby("site")["probeset"].transform("min")
    borrowed = targets[targets["first"] < targets["probeset"]].groupby(["probeset", "first"]).size()
    sizes = np.bincount(targets["probeset"])
    folds = np.random.default_rng(seed).permutation(len(sizes)) % FOLDS
    for (probeset, first), count in zip(borrowed.index, borrowed, strict=True):
        if 2 * count >= sizes[probeset]:
            folds[probeset] = folds[first]
    return np.unique(folds, return_inverse=True)[1][data.probesets]


def fit_and_validate(
    data: Measurements, folds: Integers, form: str, chemistry: str, seed: int
) -> tuple[Weights, pd.DataFrame, dict[str, Validation]]:
    """The weights of one form from all the data, the LASSO's path, and every model's validation on the same folds."""
    published, held_out, lasso = fit_published(data, chemistry, folds)
    count = min(folds.max() + 1, math.ceil(FOLDS * ENOUGH_PROBESETS / (data.probesets.max() + 1)))
    kept = [folds != fold for fold in range(count)]
    if form == "extended":  # the fit to all rows runs beside those of the folds
        kept.append(np.ones(len(data), bool))
    extended = thread_map(lambda rows: fit_extended(data.select(rows), chemistry, seed), kept, label="Fitting")
    affinities = {name: held_out.copy() for name in LABELS}
    for used, weights in zip(kept[:count], extended, strict=False):
        affinities["extended"][~used] = HybridisationModel(weights, 0, chemistry, "").affinity(data.duplexes[~used])
        affinities["mei"][~used], affinities["zhang"][~used] = earlier_models(data, used)[:, ~used]
    unseen = data.select(folds < count)
    validations = {name: validate(unseen, values[folds < count], seed) for name, values in affinities.items()}
    return extended[-1] if form == "extended" else published, lasso, validations


def caution_about(form: str, data: Measurements, predictions: dict[str, Validation]) -> None:
    own, best = predictions[form].r2_within, max(predictions[name].r2_within for name in FORMS)
    if own < POOR_R2:
        caution(
            f"The model explains only {own:.0%} of the differences between unseen probes. Check that sequences run "
            "5' to 3' and sit beside their own intensities, and that the probesets are expressed."
        )
    elif best > own + 0.02:
        caution(f"The other --method predicts these data better (R² {best:.2f} against {own:.2f}).")
    if (targets := int(data.families.max() + 1)) < FEW_TARGETS:
        caution(
            f"With only {targets:,} distinct targets, the model ranks perfect matches roughly. "
            "Adding ordinary expressed probesets to the table improves that."
        )


def earlier_models(data: Measurements, used: Flags) -> Floats:
    """Every probe's affinity by the two models that the paper compares with, fitted to the log intensities of `used`.

    Neither knows mismatches, so a base or stack that an edit breaks is one more symbol.
    """
    pairs, last = data.duplexes, data.duplexes.lengths.astype(int)[:, None] - 1
    positions = np.rint(np.linspace(0, 1, FRAME) * last).astype(int)
    shifts = (2 * (last - positions)).astype(np.uint64)
    bases, site = ((words[:, None] >> shifts).astype(np.int16) & 3 for words in (pairs.probes, pairs.sites))
    broken = (bases != site) | (positions == pairs.gaps[:, None])

    # Mei et al. 2003: an effect of each base at each position.
    symbols = indicators(np.where(broken, 4, bases) + 5 * np.arange(FRAME), 5 * FRAME)
    mei = symbols @ _regress(symbols, data, used)
    # Zhang et al. 2003, far from saturation: stacking energies times position weights, fitted in turn.
    stacks = np.where(broken[:, 1:] | broken[:, :-1], 16, 4 * bases[:, :-1] + bases[:, 1:])
    by_stack = indicators(stacks, 17)
    for _ in range(_ZHANG_ROUNDS):
        energies = _regress(by_stack.toarray(), data, used)[stacks]
        weights = _regress(energies, data, used)
        by_stack.data = np.tile(weights, len(data))
    return np.exp([mei, energies @ weights])


def _regress(matrix: Matrix, data: Measurements, used: Flags) -> Floats:
    """Least squares within the `used` probesets, lightly damped because the symbols at a position sum to one."""
    weights = used / np.sqrt(np.bincount(data.probesets))[data.probesets]
    sums = _dense(indicators(data.probesets[:, None], data.probesets.max() + 1, weights).T @ matrix)
    within = _RIDGE * np.eye(matrix.shape[1]) - sums.T @ sums
    for block in blocks(len(data), _ROWS_PER_BLOCK):
        rows = _dense(matrix[block])[used[block]]
        within += rows.T @ rows
    return np.linalg.solve(within, matrix.T @ (used * centred(data.logs, data.probesets)))


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def validate(data: Measurements, affinities: Floats, seed: int) -> Validation:
    # An additive model can sink to zero for a weak probe, and a few such logarithms would decide its score.
    affinities = np.maximum(affinities, np.median(affinities) / 10)
    shuffled = np.lexsort((np.random.default_rng(seed).random(len(data)), data.probesets))
    tested = np.empty(len(data), bool)
    ordered = data.probesets[shuffled]
    tested[shuffled] = (np.arange(len(data)) - np.searchsorted(ordered, ordered)) % 3 == 2
    observed = data.intensities[tested].ravel()
    predicted = data.expression(affinities, ~tested)[data.probesets] * affinities[:, None]
    # A scanner saturates, so nothing is predicted above the brightest probe that θ was estimated from.
    predicted = np.minimum(predicted, data.intensities[~tested].max(axis=0))[tested].ravel()
    positive = (observed > 0) & (predicted > 0)
    return Validation(
        _r2(observed, predicted),
        _r2(np.log(observed[positive]), np.log(predicted[positive])),
        _r2(centred(data.logs, data.probesets), centred(np.log(affinities), data.probesets)),
        int(data.probesets.max() + 1),
        observed,
        predicted,
    )


def _r2(first: Floats, second: Floats) -> float:
    """Squared correlation, which is zero where the prediction runs the wrong way or does not vary."""
    first, second = first - first.mean(), second - second.mean()
    product = first @ second
    return float(product**2 / (first @ first) / (second @ second)) if product > 0 else 0.0
