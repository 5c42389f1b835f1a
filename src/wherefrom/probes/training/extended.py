"""The extended form: log φ from pentamers that share strength, hairpins, a few saturating units and edit effects.

Every table is a sum of simpler tables, each under its own normal prior, so a cell that training rarely saw borrows
from its relatives and one it never saw keeps the nearest-neighbour prior.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from wherefrom.core.types import Floats, Integers
from wherefrom.probes import thermodynamics
from wherefrom.probes.model import HybridisationModel, levelled
from wherefrom.probes.training.measurements import Matrix, Measurements, indicators, root_mean_square
from wherefrom.probes.training.sharing import interaction_labels, pentamer_regions, shared
from wherefrom.probes.weights import (
    FRAME,
    PROBE_BULGE,
    REACH,
    REGIONS,
    SHAPES,
    STARTS,
    TARGET_BULGE,
    UNITS,
    WINDOWS,
    Weights,
    assemble,
    table,
)

ITERATIONS = 200
# The variance that a probe shares with its variants, over the variance of its own.
FAMILY_VARIANCE = 0.1
# Prior standard deviations here and below are in units of the residual's.
DEVIATIONS: dict[str, Any] = {
    "per_base": 0.05,
    "bias": 0.3,
    "hairpin": np.array([0.2, 0.1]),
    "unit_hairpin": 0.2,
    "unit_bias": 0.3,
    "unit_outputs": np.array([0.3, 0.1]),
}
_SINGLES = math.prod(SHAPES["edits"])
_CELL_EXPOSURE = np.repeat(thermodynamics.exposure(), _SINGLES // FRAME)


@cache
def _pentamer_sharing() -> Matrix:
    window, pentamer = np.indices(SHAPES["pentamers"])
    region = pentamer_regions()
    return sparse.hstack(
        [
            _words(1, window, 0.04, slides=True),
            _words(2, window, 0.02, slides=True),
            _words(2, 0 * window, 0.04),
            _words(3, region, 0.02),
            _words(4, 0 * window, 0.015),
            shared((pentamer, 0.012), (region * 1024 + pentamer, 0.008)),
        ],
        format="csr",
    )


def _words(size: int, place: Integers, deviation: float, *, slides: bool = False) -> Matrix:
    """A coefficient for each shorter word in each place. A window owns its first word, and the last all of its."""
    window, pentamer = (index.reshape(-1, 1) for index in np.indices(SHAPES["pentamers"]))
    offset = np.arange(6 - size)
    labels = (place.reshape(-1, 1) + slides * offset) * 4**size + (pentamer >> 2 * (5 - size - offset)) % 4**size
    return indicators(np.where((offset == 0) | (window == WINDOWS - 1), labels, -1), labels.max() + 1, deviation)


@cache
def _dimer_sharing() -> Matrix:
    place, dimer = np.indices(SHAPES["unit_dimers"][:2])
    last_base = np.where(place == FRAME - 2, dimer & 3, -1)
    base = dimer >> 2
    stretches = [((place + shift) // 4 * 4 + base, 0.04) for shift in (0, 2)]
    by_region = place * REGIONS // (FRAME - 1) * 16 + dimer
    return shared((place * 4 + base, 0.04), (last_base, 0.06), (dimer, 0.04), (by_region, 0.03), *stretches)


@cache
def _edit_sharing(chemistry: str) -> tuple[Floats, Matrix]:
    """The prior of the `edits` and `interactions` tables, one after the other, and how they may depart from it."""
    costs, refunds = thermodynamics.edit_costs(chemistry), thermodynamics.interaction_refunds()
    position, before, base, after, kind = np.indices(SHAPES["edits"])
    exposure = thermodynamics.exposure()[position]
    shape = np.select([kind == PROBE_BULGE, kind >= TARGET_BULGE], [2, 1], 0)
    pair = np.where(shape == 1, 0, base) * 9 + kind
    edits = shared(
        (0, 0.5 * exposure),
        (0, 0.03 * (costs - 4 * exposure)),
        (shape - 1, 0.3 * exposure),
        (pair, 0.15 * exposure),
        (pair * 4 + np.where(shape == 1, base, after), 0.08 * exposure),
        (pair * 4 + before, 0.08 * exposure),
        (((base * 9 + kind) * 4 + before) * 4 + after, 0.06 * exposure),
        (shape * FRAME + position, 0.08),
    )
    distance, regions = interaction_labels()
    first = thermodynamics.exposure()[:, None]
    second = thermodynamics.exposure().take(np.arange(FRAME)[:, None] + distance, mode="clip")
    interactions = shared((0, 0.3 * first * second), (distance, 0.15 * first), (regions, 0.08))
    prior = thermodynamics.LOG_PER_KCAL * np.concatenate([-costs.ravel(), refunds.ravel()])
    return prior, sparse.block_diag([edits, interactions], format="csr")


@dataclass(frozen=True)
class _Linear:
    """Rows × cells times cells × coefficients, left unmultiplied because the product is several times denser."""

    rows: Matrix
    sharing: Matrix

    def forward(self, coefficients: Floats) -> Floats:
        return np.asarray(self.rows @ (self.sharing @ coefficients))

    def backward(self, residuals: Floats) -> Floats:
        return np.asarray(self.sharing.T @ (self.rows.T @ residuals))


class _Problem:
    """Penalised least squares on log intensity, with θ and each family's own effect integrated out."""

    def __init__(self, data: Measurements, chemistry: str) -> None:
        features, lengths = data.features, data.duplexes.lengths.astype(float)
        self.data = data
        self.prior, edit_sharing = _edit_sharing(chemistry)
        edits = sparse.diags_array(FRAME / lengths) @ features.edits[:, STARTS["edits"] : STARTS["variants"]]
        self.pentamers, self.edits = _Linear(features.pentamers, _pentamer_sharing()), _Linear(edits, edit_sharing)
        self.dimers = _Linear(features.dimers.astype(np.float32), _dimer_sharing().astype(np.float32))
        self.hairpins, self.longer = features.hairpins, lengths - FRAME
        self.exposure = edits[:, :_SINGLES] @ _CELL_EXPOSURE
        self.observed = data.logs - edits @ self.prior - thermodynamics.LOG_PER_BASE * self.longer
        self.trust = 1 / (1 + FAMILY_VARIANCE * np.bincount(data.families)[data.families])
        self.shapes = {
            "pentamers": (self.pentamers.sharing.shape[1],),
            "edits": (edit_sharing.shape[1],),
            "unit_dimers": (self.dimers.sharing.shape[1], UNITS),
            **{name: SHAPES[name] for name in DEVIATIONS},
        }

    def start(self, seed: int) -> Floats:
        """Units that start alike would stay alike."""
        rng = np.random.default_rng(seed)
        parts = [rng.normal(size=shape) * name.startswith("unit") for name, shape in self.shapes.items()]
        return np.concatenate(parts, axis=None)

    def split(self, coefficients: Floats) -> dict[str, Floats]:
        parts = np.split(coefficients, np.cumsum([math.prod(shape) for shape in self.shapes.values()])[:-1])
        return {
            name: (part.reshape(shape) * DEVIATIONS.get(name, 1)).astype(np.float32)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def decorrelate(self, residuals: Floats) -> Floats:
        probesets, families = self.data.probesets, self.data.families
        levels = np.bincount(probesets, residuals * self.trust) / np.bincount(probesets, self.trust)
        residuals = residuals - levels[probesets]
        return np.asarray(residuals - FAMILY_VARIANCE * self.trust * np.bincount(families, residuals)[families])

    def units(self, part: dict[str, Floats]) -> tuple[Floats, Floats, Floats]:
        """Each unit's response and its slope, and what they and the hairpin add to binding and tolerance."""
        drives = np.outer(part["unit_hairpin"], self.hairpins) + part["unit_bias"][:, None]
        drives += self.dimers.forward(part["unit_dimers"]).T
        responses, slopes = levelled(drives)
        return responses, slopes, part["unit_outputs"].T @ responses + np.outer(part["hairpin"], self.hairpins)

    def loss(self, coefficients: Floats) -> tuple[float, Floats]:
        part = self.split(coefficients)
        responses, slopes, (binding, tolerance) = self.units(part)
        binding, slope = levelled((binding + self.pentamers.forward(part["pentamers"]) + part["bias"][0]) / REACH)
        edits = self.edits.forward(part["edits"]) + self.exposure * tolerance
        errors = REACH * binding + edits + part["per_base"] * self.longer - self.observed

        pull = self.decorrelate(errors)
        output_pull = np.array([pull * slope, pull * self.exposure], np.float32)
        unit_pull = slopes * (part["unit_outputs"] @ output_pull)
        gradient = {
            "pentamers": self.pentamers.backward(pull * slope),
            "edits": self.edits.backward(pull),
            "unit_dimers": self.dimers.backward(unit_pull.T),
            "per_base": pull @ self.longer,
            "bias": np.array([pull @ slope, 0]),
            "hairpin": output_pull @ self.hairpins,
            "unit_hairpin": unit_pull @ self.hairpins,
            "unit_bias": unit_pull.sum(axis=1),
            "unit_outputs": responses @ output_pull.T,
        }
        scaled = np.concatenate([gradient[name] * DEVIATIONS.get(name, 1) for name in self.shapes], axis=None)
        return float(pull @ errors + coefficients @ coefficients) / 2, scaled + coefficients

    def weights(self, coefficients: Floats) -> Weights:
        part = self.split(coefficients)
        part["edits"], part["interactions"] = np.split(self.prior + self.edits.sharing @ part["edits"], [_SINGLES])
        # The typical probe's tolerance belongs to the edits themselves.
        typical = self.units(part)[2][1].mean()
        part["edits"] += typical * _CELL_EXPOSURE
        part["bias"][1] = -typical
        part["pentamers"] = self.pentamers.sharing @ part["pentamers"]
        part["unit_dimers"] = self.dimers.sharing @ part["unit_dimers"]
        part["per_base"] += thermodynamics.LOG_PER_BASE
        return assemble(exposure=thermodynamics.exposure(), **part)


def fit_extended(data: Measurements, chemistry: str, seed: int) -> Weights:
    problem = _Problem(data, chemistry)
    found = minimize(problem.loss, problem.start(seed), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS})
    weights = problem.weights(found.x)
    affinities = HybridisationModel(weights, 0, chemistry, "").affinity(data.duplexes)
    table(weights, "intercept")[:] = np.log(root_mean_square(data.expression(affinities.astype(float))))
    return weights
