"""Reasons not to trust a fit: the wrong tissue, a population that is missing, two alike, a sample that fits badly."""

import itertools
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.populations.deconvolve.fit import PSEUDOCOUNT, LevelChanges, level_weights
from wherefrom.populations.deconvolve.signature import FAINT, Markers, SharedGenes

WORST_MISFIT, LEAST_EXPLAINED = 2.0, 0.2  # for one sample
_WELL_EXPLAINED, _LEAST_AGREEMENT = 0.6, 0.2  # with a tissue's own reference the agreement was 0.33 or more
_ABUNDANT = 3.0
_SPLITTING_GENES, _SPLITTING_FOLD = 5, 2.5
_EXCESS_FOLD, _SILENT_FOLD, _MOST_CANDIDATES = 2.0, 4.0, 400
_MOST_SILENT = 0.035  # of the expressed genes; between platforms, 1 to 3% are silent in a complete reference
_SILENT_SCORE, _EXCESS_SCORE = 2.6, 1.6  # a module's height above the fit, in standard deviations of the bias
_MODULE_GENES, _MODULE_SPREAD, _FEWEST_SAMPLES = 10, 0.2, 6
_DISPLACING = -0.75


@dataclass(frozen=True)
class Unexplained:
    explained: float  # the median, over expressed genes, of the fitted level over the observed one
    rows: Integers  # genes far above the fit, the farthest first
    folds: Floats  # observed over fitted, against the typical gene
    together: Flags  # those that rise and fall as one across the samples
    lacks_population: bool


def inseparable(study: SharedGenes, markers: Markers) -> list[list[int]]:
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


def is_wrong_tissue(study: SharedGenes, markers: Markers, level: Floats, explained: float) -> bool:
    """In another tissue the markers are faint beside the other genes, and their levels follow no profile."""
    fitted = study.profiles[markers.rows] @ level + study.background
    logs = np.log(np.stack([fitted, study.mean[markers.rows]]) + PSEUDOCOUNT)
    covariance = np.cov(logs, aweights=level_weights(markers)) + 1e-9 * np.eye(2)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return bool(explained < _WELL_EXPLAINED and explained * correlation < _LEAST_AGREEMENT)


def misfits(changes: LevelChanges) -> Floats:
    """Each sample's weighted root mean square residual, over that of the median sample."""
    squares = np.einsum("gi,gi,gi->i", changes.weights, changes.residuals, changes.residuals)
    squares = squares / changes.weights.sum(axis=0) + 0.05**2  # a fit that is twice as good as perfect is no better
    return np.asarray(np.sqrt(squares / np.median(squares)))


def unexplained(study: SharedGenes, changes: LevelChanges, bias_variance: float) -> Unexplained:
    """A missing population leaves genes above the fit. So does a platform's bias, but fewer, and not moving as one."""
    fitted = study.profiles @ changes.amounts.mean(axis=0) + study.background
    log_folds, level = np.log((study.mean + PSEUDOCOUNT) / (fitted + PSEUDOCOUNT)), study.mean + fitted
    centre = float(np.median(log_folds[level > 1]))
    expressed = np.flatnonzero(level > 0.5)
    log_folds -= np.median(log_folds[expressed])
    rows = expressed[(log_folds[expressed] > np.log(_EXCESS_FOLD)) & (fitted[expressed] < _ABUNDANT)]
    rows = rows[np.argsort(-log_folds[rows], kind="stable")]
    silent = rows[(study.profiles[rows].max(axis=1) < FAINT) & (log_folds[rows] > np.log(_SILENT_FOLD))]
    together = rows[:0]
    if len(changes.amounts) >= _FEWEST_SAMPLES:
        typical = _departures(study, changes, expressed[:: len(expressed) // 200 + 1])
        together = _moving_as_one(study, changes, typical, (silent, rows), log_folds / np.sqrt(bias_variance))
    listed = rows[np.isin(rows, silent) | np.isin(rows, together)]
    lacks = len(together) > 0 or len(silent) > max(_MOST_SILENT * len(expressed), _MODULE_GENES)
    return Unexplained(float(np.exp(-centre)), listed, np.exp(log_folds[listed]), np.isin(listed, together), lacks)


def _moving_as_one(
    study: SharedGenes, changes: LevelChanges, typical: Floats, candidates: tuple[Integers, Integers], scores: Floats
) -> Integers:
    """Genes that share a technical fault also move as one. So there are two signs, each with a further condition."""
    silent, excess = (rows[:_MOST_CANDIDATES] for rows in candidates)
    common = np.median(typical, axis=0)
    common -= common.mean()
    # Genes that no profile expresses still correlate without the study's leading factor, such as RNA quality.
    leading = np.linalg.svd(typical - common, full_matrices=False)[2][0]
    logs = _departures(study, changes, silent) - common
    module = silent[_module(logs - np.outer(logs @ leading, leading), 0.6, 2.6)]
    if len(module) >= 1.5 * _MODULE_GENES and np.median(scores[module]) > _SILENT_SCORE:
        return module
    # Or genes rise as the known populations' part of the sample falls.
    logs = _departures(study, changes, excess) - common
    members = _module(logs, 0.7, 3.2)
    if members.sum() >= _MODULE_GENES and np.median(scores[excess[members]]) > _EXCESS_SCORE:
        course, known = logs[members].mean(axis=0), np.log(changes.amounts.sum(axis=1))
        if course.std() > _MODULE_SPREAD and np.corrcoef(course, known)[0, 1] < _DISPLACING:
            return excess[members]
    return excess[:0]


def _departures(study: SharedGenes, changes: LevelChanges, rows: Integers) -> Floats:
    """The log residuals of any genes, about their own means."""
    predicted = study.profiles[rows] @ changes.amounts.T + study.background
    logs = np.log((study.bulk[rows] + PSEUDOCOUNT) / (predicted + PSEUDOCOUNT))
    return np.asarray(np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True)))


def _module(logs: Floats, least: float, z: float) -> Flags:
    """The largest set of genes that correlate with one of them by `least`, and `z` errors beyond chance."""
    unit = logs / np.maximum(np.linalg.norm(logs, axis=1, keepdims=True), 1e-9)
    close: Flags = unit @ unit.T > max(least, np.tanh(z / np.sqrt(logs.shape[1] - 4)))
    return close[close.sum(axis=1).argmax()] if len(close) else np.zeros(0, dtype=bool)
