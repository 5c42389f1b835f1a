"""The published form: I = θ·φ + ε, with φ a sum of pentamer effects by region, fitted by the LASSO.

A mismatched or gapped pentamer's coefficient is its perfect pentamer's, plus a share of the nearest-neighbour prior,
plus a departure. The LASSO shrinks the departure, so a variant that training never saw keeps the prior.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from wherefrom.core.progress import progress
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model import thermodynamics
from wherefrom.probes.model import weights as tables
from wherefrom.probes.model.hybridisation import LEAST_SHARE
from wherefrom.probes.model.weights import FRAME, LONGEST, SHAPES, STARTS, Weights, assemble
from wherefrom.probes.training.measurements import Measurements, group_means, root_mean_square, shared

PENALTIES = np.geomspace(1, 1e-4, 25)  # as shares of the least that selects nothing
PATIENCE = 2
TOLERANCE = 1e-5
FEWEST_EDITS_TO_SCALE_PRIOR = 30


class _Design:
    """Columns: intercept, the prior, perfect pentamers, interactions, and the variant pentamers that occur."""

    def __init__(self, data: Measurements, chemistry: str) -> None:
        edits, self.prior = data.edits, _additive_prior(chemistry)
        self.pentamers = shared((tables.PENTAMER_REGIONS * 1024 + np.arange(1024), 1))
        distance, regions = tables.DISTANCE, tables.REGION_PAIRS
        self.interactions = shared((distance, 1), (regions, 1), (regions * LONGEST + distance, 1))
        self.variants = STARTS["variants"] + np.flatnonzero(np.bincount(edits.indices)[STARTS["variants"] :])
        scales_prior = (~data.duplexes.perfect).sum() >= FEWEST_EDITS_TO_SCALE_PRIOR
        prior = edits[:, STARTS["edits"] : STARTS["variants"]] @ self.prior
        blocks = [
            np.column_stack([np.ones(len(data)) + prior, prior * scales_prior]),
            data.pentamers @ self.pentamers,
            edits[:, STARTS["interactions"] : STARTS["variants"]] @ self.interactions,
            edits[:, self.variants],
        ]
        self.ends = np.cumsum([block.shape[1] for block in blocks])
        longer = np.exp(thermodynamics.LOG_PER_BASE * (data.duplexes.lengths - float(FRAME)))
        self.matrix = sparse.csc_array(sparse.diags_array(longer) @ sparse.hstack(list(map(sparse.csr_array, blocks))))
        # Unsigned indices spare the kernel a test for negative ones.
        starts, rows = self.matrix.indptr.astype(np.uint64), self.matrix.indices.astype(np.uint32)
        self.columns = starts, rows, self.matrix.data.astype(np.float32)
        self.penalised = np.arange(self.matrix.shape[1]) >= 2

    def weights(self, coefficients: Floats) -> Weights:
        (intercept, rescale), pentamers, interactions, variants = np.split(coefficients, self.ends[:-1])
        single, double = np.split((intercept + rescale) * self.prior, [np.prod(SHAPES["edits"])])
        weights = assemble(
            additive=1,
            intercept=intercept,
            per_base=thermodynamics.LOG_PER_BASE,
            pentamers=self.pentamers @ pentamers,
            edits=single,
            interactions=double + self.interactions @ interactions,
        )
        weights[self.variants] = variants
        return weights


def _additive_prior(chemistry: str) -> Floats:
    """The share of affinity that each edit takes, and what a pair gives back because shares multiply."""
    logs = -thermodynamics.LOG_PER_KCAL * thermodynamics.edit_costs(chemistry)
    typical = logs.reshape(FRAME, -1).mean(axis=1)
    one, other = typical[tables.FIRST_EDIT], typical[tables.SECOND_EDIT]
    refund = thermodynamics.LOG_PER_KCAL * thermodynamics.interaction_refunds()
    pairs = np.expm1(one + other + refund) - np.expm1(one) - np.expm1(other)
    return np.concatenate([np.expm1(logs).ravel(), pairs.ravel()])


class _Path:
    """One fit down the penalties, θ and β in turn. Rows outside `used` get no weight, so they are predicted."""

    def __init__(self, data: Measurements, design: _Design, used: Flags) -> None:
        self.data, self.design, self.used = data, design, used
        self.used_probesets = np.bincount(data.probesets, used) > 0
        self.coefficients = np.zeros(design.matrix.shape[1])
        self.fitted: Floats = np.zeros(len(data))
        self.affinities = np.ones(len(data))

    def regression(self) -> tuple[Floats, Floats]:
        """With θ fixed, a probe's intensities reduce to one response with one weight."""
        theta = self.data.expression(self.affinities)
        theta /= root_mean_square(theta[self.used_probesets])
        squares = np.einsum("ij,ij->i", theta, theta)
        theta /= np.maximum(squares, np.finfo(float).tiny)[:, None]
        weights = (squares * self.used_probesets)[self.data.probesets]
        return self.data.spread_intensities @ theta.ravel(), weights / weights.sum()

    def step(self, penalty: float) -> None:
        from wherefrom.probes.training.lasso_kernels import descend

        response, weights = self.regression()
        state = np.stack([weights, response - self.fitted], axis=1, dtype=np.float32)
        tolerance = TOLERANCE * float(weights @ (response - weights @ response) ** 2)
        penalties = np.where(self.design.penalised, penalty, 0)
        descend(*self.design.columns, penalties, tolerance, self.coefficients, state)
        self.fitted = response - state[:, 1]
        self.affinities = np.maximum(self.fitted, LEAST_SHARE * (weights @ np.abs(self.fitted)))


def _levelled(data: Measurements) -> Measurements:
    """Give each probeset its own σ, in step with its brightness. With one σ the few saturated ones decide the fit."""
    brightness = np.sqrt(group_means((data.intensities**2).mean(axis=1), data.probesets))
    return replace(data, intensities=data.intensities / brightness[data.probesets, None])


def _squared_error(data: Measurements, affinities: Floats) -> float:
    """Σ(I - θφ)², which at the least-squares θ is ΣI² - Σ(θφ)²."""
    explained = (data.expression(affinities) ** 2).sum(axis=1) @ np.bincount(data.probesets, affinities**2)
    return max(float(np.einsum("ij,ij", data.intensities, data.intensities) - explained), np.finfo(float).tiny)


def fit_published(data: Measurements, chemistry: str, folds: Integers) -> tuple[Weights, Floats, pd.DataFrame]:
    """The weights at the penalty with the least error over `folds`, each probe's affinity from the fit that never
    saw its fold, and the cross-validation, with errors as a share of that with nothing selected."""
    design, levelled = _Design(data, chemistry), _levelled(data)
    paths = [_Path(levelled, design, folds != fold) for fold in range(folds.max() + 1)]
    whole = _Path(levelled, design, np.ones(len(data), bool))
    for _ in range(2):
        thread_map(partial(_Path.step, penalty=np.inf), [*paths, whole])
    response, weights = whole.regression()
    penalties = PENALTIES * np.abs(design.matrix.T @ (weights * (response - whole.affinities)))[design.penalised].max()
    errors: list[float] = []
    selected = []
    with progress("Cross-validating the LASSO", len(penalties)) as advance:
        for penalty in penalties:
            thread_map(partial(_Path.step, penalty=penalty), [*paths, whole])
            held_out = np.array([path.affinities for path in paths])[folds, np.arange(len(data))]
            errors.append(_squared_error(levelled, held_out))
            selected.append(np.count_nonzero(whole.coefficients[design.penalised]))
            if errors[-1] <= min(errors):
                scale = root_mean_square(data.expression(whole.affinities))
                best = design.weights(whole.coefficients * scale), held_out
            elif len(errors) - np.argmin(errors) > PATIENCE:
                break
            advance(1)
    tried = {"penalty": penalties[: len(errors)], "selected": selected, "error": np.divide(errors, errors[0])}
    return *best, pd.DataFrame(tried)
