"""The extended form: log φ from pentamers that share strength, hairpins, a few saturating units and edit effects.

Every table is a sum of simpler tables, each under its own normal prior, so a cell that training rarely saw borrows
from its relatives and one it never saw keeps the nearest-neighbour prior.
"""

import math
from functools import cache, reduce
from operator import matmul
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from wherefrom.core.types import Floats, Integers
from wherefrom.probes.model import thermodynamics
from wherefrom.probes.model import weights as tables
from wherefrom.probes.model.hybridisation import REACH, HybridisationModel, levelled
from wherefrom.probes.model.weights import FRAME, SHAPES, STARTS, TARGET_BULGE, Weights, assemble, table
from wherefrom.probes.training.measurements import (
    Matrix,
    Measurements,
    indicators,
    root_mean_square,
    shared,
    word_cells,
)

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
# The fit has converged when a step gains less than this share of the loss.
TOLERANCE = 5e-6
_SINGLES, _RUN = math.prod(SHAPES["edits"]), 4
_CELL_EXPOSURE = np.repeat(thermodynamics.exposure(), _SINGLES // FRAME)


@cache
def _pentamer_sharing() -> Matrix:
    (window, pentamer), region = np.indices(SHAPES["pentamers"]), tables.PENTAMER_REGIONS
    placed = _words(1, window, 0.04, slides=True), _words(2, window, 0.02, slides=True)
    pooled = _words(2, 0 * window, 0.04), _words(3, region, 0.02), _words(4, 0 * window, 0.015)
    return sparse.hstack([*placed, *pooled, shared((pentamer, 0.012), (region * 1024 + pentamer, 0.008))], format="csr")


def _words(size: int, place: Integers, deviation: float, *, slides: bool = False) -> Matrix:
    """A coefficient for each shorter word in each place. A window owns its first word, and the last all of its."""
    window, pentamer = (index.reshape(-1, 1) for index in np.indices(SHAPES["pentamers"]))
    offset = np.arange(6 - size)
    labels = (place.reshape(-1, 1) + slides * offset) * 4**size + (pentamer >> 2 * (5 - size - offset)) % 4**size
    return indicators(np.where((offset == 0) | (window == tables.WINDOWS - 1), labels, -1), labels.max() + 1, deviation)


@cache
def _dimer_sharing() -> Matrix:
    place, dimer = np.indices(SHAPES["unit_dimers"][:2])
    last_base = np.where(place == FRAME - 2, dimer & 3, -1)
    base = dimer >> 2
    stretches = [((place + shift) // 4 * 4 + base, 0.04) for shift in (0, 2)]
    by_region = place * tables.REGIONS // (FRAME - 1) * 16 + dimer
    return shared((place * 4 + base, 0.04), (last_base, 0.06), (dimer, 0.04), (by_region, 0.03), *stretches)


@cache
def _edit_sharing(chemistry: str) -> tuple[Floats, Matrix]:
    """The prior of the `edits` and `interactions` tables, one after the other, and how they may depart from it."""
    costs, refunds = thermodynamics.edit_costs(chemistry), thermodynamics.interaction_refunds()
    position, before, base, after, kind = np.indices(SHAPES["edits"])
    exposure = thermodynamics.exposure()[position]
    shape = np.select([kind == tables.PROBE_BULGE, kind >= TARGET_BULGE], [2, 1], 0)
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
    first, second = (thermodynamics.exposure()[place] for place in (tables.FIRST_EDIT, tables.SECOND_EDIT))
    interactions = shared((0, 0.3 * first * second), (tables.DISTANCE, 0.15 * first), (tables.REGION_PAIRS, 0.08))
    prior = thermodynamics.LOG_PER_KCAL * np.concatenate([-costs.ravel(), refunds.ravel()])
    return prior, sparse.block_diag([edits, interactions], format="csr")


def _product(*factors: Matrix) -> Any:
    """Sparse factors that lead from coefficients to rows, left unmultiplied because their product is far denser."""
    return reduce(matmul, (sparse.linalg.aslinearoperator(factor.astype(np.float32)) for factor in factors))


def _dimer_runs(data: Measurements) -> tuple[Matrix, Matrix]:
    """Two factors of probes × dimer cells. Probes share runs, so these hold far fewer entries than their product."""
    cells, share = word_cells(data.duplexes, 2, tables.DIMER_STRETCH)
    runs = np.pad(cells.astype(np.int16), [(0, 0), (0, -cells.shape[1] % _RUN)], constant_values=-1)
    codes, distinct = pd.factorize(np.ascontiguousarray(runs).view(np.int64).ravel())
    dimers = indicators(distinct.view(np.int16).reshape(-1, _RUN), (FRAME - 1) * 16)
    return indicators(codes.reshape(len(cells), -1), len(distinct), share), dimers


class _Problem:
    """Penalised least squares on log intensity, with θ and each family's own effect integrated out."""

    def __init__(self, data: Measurements, chemistry: str) -> None:
        from wherefrom.probes.model.affinity_kernels import hairpins

        self.data, lengths = data, data.duplexes.lengths.astype(float)
        self.prior, self.edit_sharing = _edit_sharing(chemistry)
        edits = sparse.diags_array(FRAME / lengths) @ data.edits[:, STARTS["edits"] : STARTS["variants"]]
        seen = np.flatnonzero(np.bincount(edits.indices))
        self.edits = _product(edits[:, seen], self.edit_sharing[seen])
        self.pentamers = _product(data.pentamers, _pentamer_sharing())
        self.dimers = _product(*_dimer_runs(data), _dimer_sharing())
        self.hairpins, self.longer = np.empty(len(data), np.float32), lengths - FRAME
        for length in np.unique(data.duplexes.lengths).tolist():
            self.hairpins[lengths == length] = hairpins(data.duplexes.probes[lengths == length], length)
        self.inputs = np.array([self.hairpins, np.ones_like(self.hairpins)])
        self.exposure = edits[:, :_SINGLES] @ _CELL_EXPOSURE
        self.observed = data.logs - edits @ self.prior - thermodynamics.LOG_PER_BASE * self.longer
        self.trust = 1 / (1 + FAMILY_VARIANCE * np.bincount(data.families)[data.families])
        self.total_trust = np.bincount(data.probesets, self.trust)
        self.shapes = {
            "pentamers": (_pentamer_sharing().shape[1],),
            "edits": (self.edit_sharing.shape[1],),
            "unit_dimers": (_dimer_sharing().shape[1], tables.UNITS),
            **{name: SHAPES[name] for name in DEVIATIONS},
        }
        deviations = {name: np.broadcast_to(DEVIATIONS.get(name, 1), shape) for name, shape in self.shapes.items()}
        self.deviations, ends = self.join(deviations), np.cumsum([part.size for part in deviations.values()])
        self.places = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=True))

    def start(self, seed: int) -> Floats:
        """Units that start alike would stay alike."""
        is_unit = self.join({name: np.full(shape, name.startswith("unit")) for name, shape in self.shapes.items()})
        return np.random.default_rng(seed).normal(size=len(is_unit)) * is_unit

    def join(self, parts: dict[str, Any]) -> Floats:
        return np.concatenate([parts[name] for name in self.shapes], axis=None)

    def split(self, coefficients: Floats) -> dict[str, Floats]:
        scaled = (coefficients * self.deviations).astype(np.float32)
        return {name: scaled[self.places[name]].reshape(shape) for name, shape in self.shapes.items()}

    def decorrelate(self, residuals: Floats) -> Floats:
        probesets, families = self.data.probesets, self.data.families
        levels = np.bincount(probesets, residuals * self.trust) / self.total_trust
        residuals = residuals - levels[probesets]
        return np.asarray(residuals - FAMILY_VARIANCE * self.trust * np.bincount(families, residuals)[families])

    def units(self, part: dict[str, Floats]) -> tuple[Floats, Floats, Floats]:
        """For each row, the units' responses and slopes, and what they and the hairpin add to binding and tolerance."""
        drives = self.dimers @ part["unit_dimers"]
        drives += self.inputs.T @ np.array([part["unit_hairpin"], part["unit_bias"]])
        responses, damping = levelled(drives)
        slopes = np.multiply(damping, damping, out=drives)
        slopes *= damping
        return responses, slopes, part["unit_outputs"].T @ responses.T + np.outer(part["hairpin"], self.hairpins)

    def loss(self, coefficients: Floats) -> tuple[float, Floats]:
        part = self.split(coefficients)
        responses, slopes, (binding, tolerance) = self.units(part)
        binding, damping = levelled((binding + self.pentamers @ part["pentamers"] + part["bias"][0]) / REACH)
        edits = self.edits @ part["edits"] + self.exposure * tolerance
        errors = REACH * binding + edits + part["per_base"] * self.longer - self.observed

        pull = self.decorrelate(errors)
        output_pull = np.array([pull * damping * damping * damping, pull * self.exposure], np.float32)
        unit_pull = output_pull.T @ part["unit_outputs"].T
        unit_pull *= slopes
        unit_hairpin, unit_bias = self.inputs @ unit_pull
        gradient = {
            "pentamers": self.pentamers.rmatvec(output_pull[0]),
            "edits": self.edits.rmatvec(pull.astype(np.float32)),
            "unit_dimers": self.dimers.rmatmat(unit_pull),
            "per_base": pull @ self.longer,
            "bias": np.array([output_pull[0].sum(), 0]),
            "hairpin": output_pull @ self.hairpins,
            "unit_hairpin": unit_hairpin,
            "unit_bias": unit_bias,
            "unit_outputs": (output_pull @ responses).T,
        }
        loss = float(pull @ errors + coefficients @ coefficients) / 2
        return loss, self.join(gradient) * self.deviations + coefficients

    def weights(self, coefficients: Floats) -> Weights:
        part = self.split(coefficients)
        part["edits"], part["interactions"] = np.split(self.prior + self.edit_sharing @ part["edits"], [_SINGLES])
        # The typical probe's tolerance belongs to the edits themselves.
        typical = self.units(part)[2][1].mean()
        part["edits"] += typical * _CELL_EXPOSURE
        part["bias"][1] = -typical
        part["pentamers"] = _pentamer_sharing() @ part["pentamers"]
        part["unit_dimers"] = _dimer_sharing() @ part["unit_dimers"]
        part["per_base"] += thermodynamics.LOG_PER_BASE
        return assemble(exposure=thermodynamics.exposure(), **part)


def fit_extended(data: Measurements, chemistry: str, seed: int) -> Weights:
    problem = _Problem(data, chemistry)
    fit = optimize.minimize(problem.loss, problem.start(seed), jac=True, method="L-BFGS-B", options={"ftol": TOLERANCE})
    weights = problem.weights(fit.x)
    if not data.duplexes.gapped.any():
        # What mismatches teach about a probe ranks gaps worse than the prior does. Only their scale is kept.
        gaps = table(weights, "edits")[..., TARGET_BULGE:]
        prior = thermodynamics.edit_costs(chemistry)[..., TARGET_BULGE:]
        gaps[:] = prior * gaps.sum() / prior.sum()
        table(weights, "plain_gaps")[:] = 1
    affinities = HybridisationModel(weights, 0, chemistry, "").affinity(data.duplexes)
    table(weights, "intercept")[:] = np.log(root_mean_square(data.expression(affinities.astype(float))))
    return weights
