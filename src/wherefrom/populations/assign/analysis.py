"""The default method of `assign`: fit the mixing model, and call each gene from its posterior."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.assign.calls import Calls, SurestCalls, candidate_calls, choose_calls
from wherefrom.populations.assign.specimens import DOMINANT, NO_VARIATION, Specimens, independent_specimens
from wherefrom.populations.least_squares import LevelFit, fit_levels, without_covariates
from wherefrom.populations.levels import PANEL_GENES
from wherefrom.populations.mixing.fit import (
    CAUTIOUS,
    CIRCULAR,
    FREE,
    MixingModel,
    converged,
    starting_mixture,
    training_genes,
)
from wherefrom.populations.mixing.noise import contrasts
from wherefrom.populations.mixing.posterior import FLOOR, Posterior
from wherefrom.populations.mixing.shares import counted_shares, regression_calibration, signal_to_noise
from wherefrom.populations.permutation import permutation_p
from wherefrom.populations.study import MixedStudy
from wherefrom.stats.moderation import squeeze_variances

SIGNIFICANCE = 0.05  # of the permutation test, without which nothing is called
CONTENT_ERROR = 0.12  # of a fitted log RNA content, as measured on simulated studies
_LEAST_SIGNAL = 1.6  # under this, a contrast of the shares may be all counting noise, and a refit would invent it
_LARGEST_MISFIT = 4  # a refit that moves a share over twice as far as counting noise has found something else


@dataclass(frozen=True)
class Assignment:
    calls: Calls
    circular: Flags  # genes from which the shares were estimated, and which are never called
    levels: Floats  # genes × populations × (2.5%, estimate, 97.5%)
    rna_content: Floats  # populations × (estimate, 2.5%, 97.5%); NaN where it was neither given nor fitted
    specimens: int
    explained: float
    p: float  # that the best genes follow the shares by chance
    refitted: bool
    rounds: int

    def summary(self) -> dict[str, Any]:
        return {
            "expected_false": float(self.calls.error[self.calls.called].sum()),
            "circular_genes": int(self.circular.sum()),
            "independent_samples": self.specimens,
            "permutation_p": self.p,
            "cannot_tell": self.p > SIGNIFICANCE,
            "explained_by_mixing": self.explained,
            "shares_refitted": self.refitted,
            "rounds": self.rounds,
        }


def assign_genes(
    study: MixedStudy, *, fdr: float, min_fold: float, subjects: pd.Series | None, rna_content: Floats | None
) -> Assignment:
    composition = study.composition
    columns = np.argsort(-composition.shares.mean().round(9).to_numpy(), kind="stable")
    back = np.argsort(columns)
    specimens = independent_specimens(study, subjects, columns)
    circular = study.levels.values.index.isin(composition.estimated_from or ())
    if circular.all():
        raise InputError("The shares were estimated from every gene of this table, so none is left to assign.")
    shares = regression_calibration(specimens.shares, specimens.cells)
    if np.ptp(shares, axis=0).max() < 1e-6:
        raise InputError(NO_VARIATION)
    others = specimens.logs[~circular] if circular.any() else specimens.logs
    p = permutation_p(training_genes(others, 8000), specimens.shares, specimens.covariates)
    content = None if rna_content is None else rna_content[columns]
    measured = p <= SIGNIFICANCE and composition.estimated_from is None and len(others) >= PANEL_GENES
    may_refit = measured and specimens.explained >= DOMINANT
    training = training_genes(others)
    mixture = _refitted(training, specimens, content) if may_refit else None
    refitted = mixture is not None
    if mixture is None:
        start = starting_mixture(training, counted_shares(shares, None, content), specimens.covariates)
        mixture = converged(start, training, CIRCULAR if composition.estimated_from else CAUTIOUS)

    def candidates(posterior: Posterior, rows: slice) -> SurestCalls:
        added = study.levels.one_read / np.exp(specimens.logs[rows].mean(axis=1))[:, None, None]
        levels = np.maximum(posterior.profiles - added.astype(np.float32), FLOOR)
        found = candidate_calls(levels, min_fold)
        found.error[circular[rows] | (p > SIGNIFICANCE)] = 1
        return found

    draws = 2 * max(128, round(2 / fdr))
    found = SurestCalls.joined(mixture.map_posterior(candidates, specimens.logs, draws, "Placing the genes"))
    calls = choose_calls(found, fdr, independent=refitted)
    content_error = CONTENT_ERROR if refitted and content is None else 0
    log_content = mixture.shares.log_content - mixture.shares.log_content.mean()
    contents = np.exp(log_content[back, None] + content_error * np.array([0, -1.96, 1.96]))
    rna = mixture.shares.of_rna if refitted else counted_shares(specimens.shares, None, content).of_rna
    levels = _levels(specimens, rna, content_error) - study.levels.pseudocount - study.levels.one_read
    return Assignment(
        replace(calls, high=calls.high[:, back], low=calls.low[:, back]),
        circular,
        np.maximum(levels[:, back], 0),
        contents if refitted or content is not None else contents * np.nan,
        len(shares),
        specimens.explained,
        p,
        refitted,
        mixture.rounds,
    )


def _refitted(training: Floats, specimens: Specimens, content: Floats | None) -> MixingModel | None:
    """The model with shares that the genes have corrected, unless they took them further than counting noise goes.

    The noise is learned first, or its strongest pattern would pass for a rare population's share.
    """
    counted = counted_shares(specimens.shares, specimens.cells, content)
    if signal_to_noise(counted, contrasts(specimens.covariates))[-1] < _LEAST_SIGNAL:
        return None
    start = starting_mixture(training, counted, specimens.covariates)
    mixture = converged(converged(start, training, FREE), training, FREE, refit_shares=True)
    return mixture if mixture.shares.misfit.max() <= _LARGEST_MISFIT else None


def _levels(specimens: Specimens, shares: Floats, content_error: float) -> Floats:
    """Estimates and intervals from each gene's own likelihood. The posterior's would shrink a marker towards even."""
    from scipy.special import stdtrit

    def fit(rows: slice) -> LevelFit:
        values = np.exp(without_covariates(specimens.logs[rows], shares, specimens.covariates))
        return fit_levels(values, shares, 1.0 if specimens.observed is None else specimens.observed[rows].astype(float))

    fits = thread_map(fit, blocks(len(specimens.logs), 2000))
    levels, unbounded, errors, squares = (
        np.concatenate(part) for part in zip(*(vars(f).values() for f in fits), strict=True)
    )
    seen = len(shares) if specimens.observed is None else specimens.observed.sum(axis=1)
    df = np.maximum(seen - shares.shape[1] - specimens.covariates.shape[1], 1)
    noise = squeeze_variances(squares / df + 1e-8, df)
    distinct, which = np.unique(noise.df, return_inverse=True)
    spread = np.hypot(errors * np.sqrt(noise.variance)[:, None], content_error * levels)
    reach = stdtrit(distinct, 0.975)[which, None] * spread
    return np.stack([np.minimum(unbounded, levels) - reach, levels, np.maximum(unbounded, levels) + reach], axis=2)
