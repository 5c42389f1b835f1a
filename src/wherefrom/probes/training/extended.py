"""The extended form: log φ from pentamers that share strength, hairpins, a few saturating units and edit effects.

Every table is a sum of simpler tables, each under its own normal prior, so a cell that training rarely saw borrows
from its relatives and one it never saw keeps the nearest-neighbour prior.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from wherefrom.core.types import Floats, Integers
from wherefrom.probes import thermodynamics
from wherefrom.probes.model import HybridisationModel
from wherefrom.probes.training.measurements import Matrix, Measurements, indicators, root_mean_square
from wherefrom.probes.training.sharing import interaction_labels, pentamer_regions, shared
from wherefrom.probes.weights import (
    FRAME,
    PROBE_BULGE,
    SHAPES,
    STARTS,
    TARGET_BULGE,
    UNITS,
    WINDOWS,
    Weights,
    assemble,
    table,
)

ITERATIONS = 120
# The variance that a probe shares with its variants, over the variance of its own.
FAMILY_VARIANCE = 1.0
# Prior standard deviations here and below are in units of the residual's.
UNIT_HAIRPIN, UNIT_BIAS, UNIT_OUTPUT = 0.1, 0.3, 0.1
HAIRPIN, PER_BASE, COMPOSITION = np.array([0.1, 0.02]), 0.05, 0.5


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
    return shared((place * 4 + (dimer >> 2), 0.06), (last_base, 0.06), (dimer, 0.06))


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
        cell_exposure = np.zeros(len(self.prior))
        by_cell = np.repeat(thermodynamics.exposure(), np.prod(SHAPES["edits"][1:]))
        cell_exposure[: len(by_cell)] = by_cell
        self.pentamers, self.edits = _Linear(features.pentamers, _pentamer_sharing()), _Linear(edits, edit_sharing)
        self.dimers = _Linear(features.dimers.astype(np.float32), _dimer_sharing().astype(np.float32))
        self.hairpins = features.hairpins.astype(np.float32)
        self.scalars = np.column_stack(
            [
                features.hairpins[:, None] ** [1, 2] * HAIRPIN,
                (lengths - FRAME) * PER_BASE,
                (edits @ cell_exposure)[:, None] * features.base_excess * COMPOSITION,
            ]
        )
        self.observed = data.logs - edits @ self.prior - thermodynamics.LOG_PER_BASE * (lengths - FRAME)
        self.sizes = [self.pentamers.sharing.shape[1], edit_sharing.shape[1], self.scalars.shape[1]]
        self.sizes += [self.dimers.sharing.shape[1] * UNITS, UNITS, UNITS, UNITS]
        self.trust = 1 / (1 + FAMILY_VARIANCE * np.bincount(data.families)[data.families])

    def split(self, coefficients: Floats) -> list[Floats]:
        return list(np.split(coefficients, np.cumsum(self.sizes)[:-1]))

    def decorrelate(self, residuals: Floats) -> Floats:
        probesets, families = self.data.probesets, self.data.families
        levels = np.bincount(probesets, residuals * self.trust) / np.bincount(probesets, self.trust)
        residuals = residuals - levels[probesets]
        return np.asarray(residuals - FAMILY_VARIANCE * self.trust * np.bincount(families, residuals)[families])

    def loss(self, coefficients: Floats) -> tuple[float, Floats]:
        pentamers, edits, scalars, *units = self.split(coefficients)
        dimers, hairpin, bias, output = (part.astype(np.float32) for part in units)
        drive = self.dimers.forward(dimers.reshape(-1, UNITS))
        drive += self.hairpins[:, None] * (UNIT_HAIRPIN * hairpin) + UNIT_BIAS * bias
        damping = 1 / np.sqrt(1 + drive * drive)
        response = drive * damping
        fitted = self.pentamers.forward(pentamers) + self.edits.forward(edits) + self.scalars @ scalars
        errors = fitted + response @ (UNIT_OUTPUT * output) - self.observed
        pull = self.decorrelate(errors)
        short_pull = pull.astype(np.float32)
        unit_pull = damping * damping * damping * short_pull[:, None] * (UNIT_OUTPUT * output)
        gradient = [
            self.pentamers.backward(pull),
            self.edits.backward(pull),
            pull @ self.scalars,
            self.dimers.backward(unit_pull).ravel(),
            UNIT_HAIRPIN * (self.hairpins @ unit_pull),
            UNIT_BIAS * (np.ones_like(short_pull) @ unit_pull),
            UNIT_OUTPUT * (short_pull @ response),
        ]
        return float(pull @ errors + coefficients @ coefficients) / 2, np.concatenate(gradient) + coefficients

    def weights(self, coefficients: Floats) -> Weights:
        pentamers, edits, scalars, dimers, hairpin, bias, output = self.split(coefficients)
        single, double = np.split(self.prior + self.edits.sharing @ edits, [np.prod(SHAPES["edits"])])
        return assemble(
            per_base=thermodynamics.LOG_PER_BASE + PER_BASE * scalars[2],
            hairpin=HAIRPIN * scalars[:2],
            pentamers=self.pentamers.sharing @ pentamers,
            unit_dimers=self.dimers.sharing @ dimers.reshape(-1, UNITS),
            unit_hairpin=UNIT_HAIRPIN * hairpin,
            unit_bias=UNIT_BIAS * bias,
            unit_output=UNIT_OUTPUT * output,
            exposure=thermodynamics.exposure(),
            composition=COMPOSITION * scalars[3:],
            edits=single,
            interactions=double,
        )


def fit_extended(data: Measurements, chemistry: str, seed: int) -> Weights:
    problem = _Problem(data, chemistry)
    start = np.zeros(sum(problem.sizes))
    units = sum(problem.sizes[3:])
    start[-units:] = np.random.default_rng(seed).normal(size=units)
    found = minimize(problem.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS})
    weights = problem.weights(found.x)
    affinities = HybridisationModel(weights, 0, chemistry, "").affinity(data.duplexes)
    table(weights, "intercept")[:] = np.log(root_mean_square(data.expression(affinities.astype(float))))
    return weights
