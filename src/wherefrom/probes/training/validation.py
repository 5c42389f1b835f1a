"""The paper's validation, on probesets that the fit never saw: θ from two thirds of the probes predicts the rest."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import Weights
from wherefrom.probes.training.extended import fit_extended
from wherefrom.probes.training.measurements import Measurements, centred
from wherefrom.probes.training.published import PublishedFit, fit_published
from wherefrom.probes.training.simpler import bases_by_position, weighted_stacks

FOLDS = 10
# Folds are validated until they hold this many probesets, which fixes R² to about 0.01.
ENOUGH_PROBESETS = 250
LABELS = {
    "extended": "extended PEHM",
    "published": "published PEHM",
    "mei": "Mei's model",
    "zhang": "Zhang's model",
}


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
) -> tuple[Weights, PublishedFit, dict[str, Validation]]:
    """The weights of one form from all the data, and every model's validation on the same held-out folds."""
    published = fit_published(data, chemistry, folds)
    count = min(folds.max() + 1, math.ceil(FOLDS * ENOUGH_PROBESETS / (data.probesets.max() + 1)))
    kept = [folds != fold for fold in range(count)] + [folds >= 0] * (form == "extended")
    extended = thread_map(lambda rows: fit_extended(data.select(rows), chemistry, seed), kept, label="Fitting")
    affinities = {name: published.held_out.copy() for name in LABELS}
    for used, weights in zip(kept[:count], extended, strict=False):
        affinities["extended"][~used] = HybridisationModel(weights, 0, chemistry, "").affinity(data.duplexes[~used])
        affinities["mei"][~used] = bases_by_position(data, used)[~used]
        affinities["zhang"][~used] = weighted_stacks(data, used)[~used]
    held_out = data.select(folds < count)
    validations = {name: validate(held_out, values[folds < count], seed) for name, values in affinities.items()}
    return extended[-1] if form == "extended" else published.weights, published, validations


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
