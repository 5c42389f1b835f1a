"""The prior on a gene's profile, learned from all genes.

It is a mixture. Each component splits the populations into high and low, some fold apart, and lets every
population scatter about its level. Components with no split cover flat genes and, with wide scatter, any profile
that the splits miss.
"""

import itertools
from dataclasses import dataclass, fields, replace

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers

_FLAT_SCATTERS = (0.01, 0.06, 0.15, 0.35, 0.8, 2.5)
# Fold between the levels, with a relative spread that reaches the neighbouring folds.
_FOLDS = ((1.5, 0.15), (2.5, 0.25), (5, 0.33), (11, 0.38), (28, 0.42), (100, 0.6))
_SHAPES = np.array(
    [(1, 0, scatter) for scatter in _FLAT_SCATTERS]
    + [(*fold, scatter) for fold in _FOLDS for scatter in (0.1, 0.3, 0.6)]
)
_FLAT = len(_FLAT_SCATTERS)
_SPLIT_SHAPES = len(_SHAPES) - _FLAT

MOST_ENUMERATED = 7  # populations whose splits are all in the prior
_SUGGESTED_SPLITS = 40
_NEIGHBOUR_SHARE = 0.3
_PSEUDO_GENES = 6.0
_KEPT_WEIGHT = 0.995


@dataclass(frozen=True)
class Prior:
    """Given its component, a profile is centre × (1 + d), where d is Gaussian with mean zero.

    Every field has a row per component. The flat ones come first.
    """

    high: Flags
    shape: Integers  # row of _SHAPES
    weights: Floats
    centres: Floats
    covariances: Floats  # of d
    precisions: Floats
    log_volumes: Floats  # half the log determinant of the covariance

    def subset(self, chosen: Integers) -> "Prior":
        return Prior(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: "Prior") -> "Prior":
        return Prior(*(np.concatenate([getattr(self, part.name), getattr(other, part.name)]) for part in fields(self)))


def starting_prior(profiles: Floats, mean_shares: Floats) -> Prior:
    """Half the genes are flat, and each number of high populations is a third as likely as the one before."""
    splits = _candidate_splits(profiles)
    count, sizes = splits.shape[1], splits.sum(axis=1)
    odds = (3.0**-sizes + 0.03 * (sizes == count - 1)) / np.bincount(sizes)[sizes]
    return _components(
        np.vstack([np.zeros((_FLAT, count), dtype=bool), np.repeat(splits, _SPLIT_SHAPES, axis=0)]),
        np.concatenate([np.arange(_FLAT), np.tile(_FLAT + np.arange(_SPLIT_SHAPES), len(splits))]),
        np.concatenate([np.full(_FLAT, 1 / _FLAT), np.repeat(odds / odds.sum() / _SPLIT_SHAPES, _SPLIT_SHAPES)]) / 2,
        mean_shares,
    )


def learn_weights(prior: Prior, chances: Floats, rounds: int) -> Prior:
    """Some rounds of EM on an unpruned prior, from genes × components chances under its present weights.

    EM is slowest just where the data cannot decide, so stopping early leaves those weights near their start. All
    splits share one distribution of fold and scatter: what well-measured populations show about it then holds for
    rare ones, which could not show it themselves.
    """
    weights = prior.weights
    for _ in range(rounds):
        change = (weights / prior.weights).astype(chances.dtype)
        genes = change * ((1 / (chances @ change)) @ chances).astype(float)
        table = (genes[_FLAT:] + _PSEUDO_GENES / len(genes[_FLAT:])).reshape(-1, _SPLIT_SHAPES)
        shared = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        weights = np.concatenate([genes[:_FLAT] + _PSEUDO_GENES / _FLAT, shared.ravel()])
        weights /= weights.sum()
    return replace(prior, weights=weights)


def needed_components(prior: Prior) -> Integers:
    """All but the components that hardly any gene needs."""
    order = _FLAT + np.argsort(-prior.weights[_FLAT:], kind="stable")
    needed = np.searchsorted(np.cumsum(prior.weights[order]), _KEPT_WEIGHT * prior.weights[_FLAT:].sum()) + 1
    return np.concatenate([np.arange(_FLAT), np.sort(order[:needed])])


def neighbours(prior: Prior, split: Flags, mean_shares: Floats) -> Prior:
    """Components for the splits that differ from this one in a single population.

    With many populations the prior cannot list every split. Without these, a gene whose own split is missing
    would be called, with confidence, as the nearest one that is listed.
    """
    count = len(split)
    own = np.flatnonzero((prior.high == split).all(axis=1))
    weights = np.bincount(prior.shape[own], prior.weights[own])
    shapes = np.flatnonzero(weights)
    flipped = split ^ np.eye(count, dtype=bool)
    flipped = flipped[flipped.any(axis=1) & ~flipped.all(axis=1)]
    return _components(
        np.repeat(flipped, len(shapes), axis=0),
        np.tile(shapes, len(flipped)),
        np.tile(weights[shapes], len(flipped)) * _NEIGHBOUR_SHARE / count,
        mean_shares,
    )


def _candidate_splits(profiles: Floats) -> Flags:
    """Every split of few populations; of many, each one alone and the splits that most genes suggest."""
    count = profiles.shape[1]
    if count <= MOST_ENUMERATED:
        return np.array(list(itertools.product([False, True], repeat=count)))[1:-1]
    ordered = np.sort(np.maximum(profiles, 0), axis=1)
    steps = np.diff(ordered, axis=1)
    suggested = (profiles > ordered[np.arange(len(profiles)), steps.argmax(axis=1), None])[steps.max(axis=1) > 0.4]
    sizes = suggested.sum(axis=1)
    splits, votes = np.unique(suggested[(sizes > 1) & (sizes < count - 1)], axis=0, return_counts=True)
    popular = np.argsort(-votes, kind="stable")[: min(_SUGGESTED_SPLITS, np.count_nonzero(votes > 1))]
    return np.vstack([np.eye(count, dtype=bool), ~np.eye(count, dtype=bool), splits[popular]])


def _components(high: Flags, shape: Integers, weights: Floats, mean_shares: Floats) -> Prior:
    fold, spread, scatter = _SHAPES[shape].T
    centres = 1 + (fold[:, None] - 1) * high
    apart = high * spread[:, None]
    # The leading one is shared by all populations, and leaves a gene's overall level free.
    covariances = 1 + apart[:, :, None] * apart[:, None, :] + scatter[:, None, None] ** 2 * np.eye(high.shape[1])
    centres /= (centres @ mean_shares)[:, None]
    precisions, volumes = np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1] / 2
    return Prior(high, shape, weights, centres, covariances, precisions, volumes)
