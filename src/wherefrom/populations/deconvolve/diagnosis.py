"""Reasons not to trust a fit: the wrong tissue, a population that is missing, two alike, a sample that fits badly."""

import itertools
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.populations.deconvolve.fit import PSEUDOCOUNT, Changes, level_weights
from wherefrom.populations.deconvolve.signature import FAINT, Markers, Study

WORST_MISFIT, LEAST_EXPLAINED = 2.0, 0.2  # for one sample
_WELL_EXPLAINED, _LEAST_AGREEMENT = 0.6, 0.2  # with a tissue's own reference the agreement was 0.33 or more
_ABUNDANT = 3.0
_SPLITTING_GENES, _SPLITTING_FOLD = 5, 2.5
_EXCESS_FOLD, _SILENT_FOLD, _MOST_CANDIDATES = 2.0, 4.0, 400
_MOST_EXCESS = 0.03  # how many more of the genes may lie far above the fit than far below
_MODULE_GENES, _MODULE_SPREAD, _FEWEST_SAMPLES = 10, 0.2, 5
_DISPLACING = -0.75


@dataclass(frozen=True)
class Unexplained:
    explained: float  # the median, over expressed genes, of the fitted level over the observed one
    rows: Integers  # genes far above the fit, the farthest first
    folds: Floats  # observed over fitted, against the typical gene
    together: Flags  # those that rise and fall as one across the samples
    lacks_population: bool


def inseparable(study: Study, markers: Markers) -> list[list[int]]:
    """Groups of populations whose sum the reference can give, but not its parts."""
    profiles, errors = study.profiles[markers.rows], study.errors[markers.rows]
    count = profiles.shape[1]
    linked = np.eye(count, dtype=bool)
    for one, other in itertools.combinations(range(count), 2):
        low, high = np.minimum(profiles[:, one], profiles[:, other]), np.maximum(profiles[:, one], profiles[:, other])
        sure_folds = (high - 2 * np.hypot(errors[:, one], errors[:, other]) + FAINT) / (low + FAINT)
        linked[one, other] = np.count_nonzero(sure_folds > _SPLITTING_FOLD) < _SPLITTING_GENES
    # One profile may also be a blend of others, as T cells are of CD4 and CD8 T cells.
    slopes = profiles / (profiles.sum(axis=1, keepdims=True) + PSEUDOCOUNT)
    covariance = np.linalg.inv(slopes.T @ (slopes * level_weights(markers)[:, None]) + 1e-6 * np.eye(count))
    spread = np.sqrt(np.diag(covariance))
    linked |= (covariance < -0.7 * np.outer(spread, spread)) & (np.minimum.outer(spread, spread) > 1)
    reached = np.linalg.matrix_power(linked | linked.T, count)
    groups = dict.fromkeys(tuple(np.flatnonzero(row).tolist()) for row in reached)
    return [list(group) for group in groups if len(group) > 1]


def is_wrong_tissue(study: Study, markers: Markers, level: Floats, explained: float) -> bool:
    """In another tissue the markers are faint beside the other genes, and their levels follow no profile."""
    fitted = study.profiles[markers.rows] @ level + study.background
    logs = np.log(np.stack([fitted, study.mean[markers.rows]]) + PSEUDOCOUNT)
    covariance = np.cov(logs, aweights=level_weights(markers)) + 1e-9 * np.eye(2)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return bool(explained < _WELL_EXPLAINED and explained * correlation < _LEAST_AGREEMENT)


def misfits(changes: Changes) -> Floats:
    """Each sample's weighted root mean square residual, over that of the median sample."""
    squares = np.einsum("gi,gi,gi->i", changes.weights, changes.residuals, changes.residuals)
    squares = squares / changes.weights.sum(axis=0) + 0.05**2  # a fit that is twice as good as perfect is no better
    return np.asarray(np.sqrt(squares / np.median(squares)))


def unexplained(study: Study, changes: Changes) -> Unexplained:
    """A missing population leaves genes above the fit. So does a platform's bias, but those do not move as one."""
    fitted = study.profiles @ changes.amounts.mean(axis=0) + study.background
    rows = np.flatnonzero(study.mean + fitted > 1)
    log_folds = np.log((study.mean[rows] + PSEUDOCOUNT) / (fitted[rows] + PSEUDOCOUNT))
    centre = float(np.median(log_folds))
    log_folds -= centre
    far = max(3 * 1.4826 * float(np.median(np.abs(log_folds))), np.log(_SILENT_FOLD))
    lopsided = np.mean(log_folds > far) - np.mean(log_folds < -far) > _MOST_EXCESS
    order = np.flatnonzero((log_folds > np.log(_EXCESS_FOLD)) & (fitted[rows] < _ABUNDANT))
    order = order[np.argsort(-log_folds[order], kind="stable")][:_MOST_CANDIDATES]
    typical, rows, log_folds = rows[:: len(rows) // 200 + 1], rows[order], log_folds[order]
    silent = (study.profiles[rows].max(axis=1) < FAINT) & (log_folds > np.log(_SILENT_FOLD))
    together = np.zeros(len(rows), dtype=bool)
    if len(changes.amounts) >= _FEWEST_SAMPLES:
        logs = _departures(study, changes, rows) - np.median(_departures(study, changes, typical), axis=0)
        logs -= logs.mean(axis=1, keepdims=True)
        # Genes of one pathway also move as one. So the genes must be silent in every profile,
        # or else rise as the known populations' part of the sample falls.
        together[silent] = _module(logs[silent])
        module, known = _module(logs), np.log(changes.amounts.sum(axis=1))
        if module.any() and np.corrcoef(logs[module].mean(axis=0), known)[0, 1] < _DISPLACING:
            together |= module
    listed = silent | together
    lacks = bool(together.any() or (lopsided and silent.sum() >= _MODULE_GENES))
    return Unexplained(float(np.exp(-centre)), rows[listed], np.exp(log_folds[listed]), together[listed], lacks)


def _departures(study: Study, changes: Changes, rows: Integers) -> Floats:
    """The log residuals of any genes, about their own means."""
    predicted = study.profiles[rows] @ changes.amounts.T + study.background
    logs = np.log((study.bulk[rows] + PSEUDOCOUNT) / (predicted + PSEUDOCOUNT))
    return np.asarray(np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True)))


def _module(logs: Floats) -> Flags:
    """The largest set of genes that correlate with one of them beyond chance, if it is large and varies."""
    none = np.zeros(len(logs), dtype=bool)
    if len(logs) < _MODULE_GENES:
        return none
    unit = logs / np.maximum(np.linalg.norm(logs, axis=1, keepdims=True), 1e-9)
    close = unit @ unit.T > max(0.7, np.tanh(3 / np.sqrt(logs.shape[1] - 3)))
    module: Flags = close[close.sum(axis=1).argmax()]
    return module if module.sum() >= _MODULE_GENES and logs[module].mean(axis=0).std() > _MODULE_SPREAD else none
