"""The prior on a gene's profile: a mixture of Gaussians, whose weights are learned from all genes.

A component splits the populations into high and low, some fold apart, and lets each scatter about its level.
Components with no split cover even genes and, with wide scatter, any profile that the splits miss.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers

FOLDS = (1.6, 3, 7, 20, 100)
# The standard deviation of a population's level: in proportion to that level, and to the high level.
SCATTERS = ((0.12, 0), (0.5, 0), (0.3, 0.2))
EVEN_SCATTERS = (0.01, 0.1, 0.3, 0.8, 3)
FOLD_SD = 0.35  # reaches the neighbouring folds
MOST_SPLITS = 64


@dataclass(frozen=True)
class Components:
    """Given its component, a profile is centre × (1 + root @ z), with z standard normal. A row for each."""

    centres: Floats
    roots: Floats
    split: Integers  # which populations are high; 0 is none
    shape: Integers  # which fold and scatter
    weights: Floats  # before any gene is seen


def profile_components(rough: Floats, mean_shares: Floats) -> Components:
    """`rough` is genes × populations: least-squares profiles, which suggest splits where there are too many to try."""
    splits, count = _splits(rough), len(mean_shares)
    shapes = [(1, scatter, 0) for scatter in EVEN_SCATTERS] + [(fold, *each) for fold in FOLDS for each in SCATTERS]
    even = len(EVEN_SCATTERS)
    split = np.concatenate([np.zeros(even, int), 1 + np.repeat(np.arange(len(splits)), len(shapes) - even)])
    shape = np.concatenate([np.arange(even), np.tile(np.arange(even, len(shapes)), len(splits))])
    high = np.vstack([np.zeros(count, bool), splits])[split]
    fold, own, graded = np.array(shapes)[shape].T[..., None]
    centres = np.where(high, fold, 1.0)
    covariances = FOLD_SD**2 * (high[:, :, None] & high[:, None, :])
    covariances += (own**2 + (graded * fold / centres) ** 2)[:, :, None] * np.eye(count)
    centres /= centres @ mean_shares[:, None]
    # A gene's overall level is no part of its profile, so the scatter leaves its mean over the samples alone.
    relative = np.eye(count) - (centres * mean_shares)[:, None, :]
    sizes, axes = np.linalg.eigh(relative @ covariances @ relative.mT)
    # Half the genes are even, and each number of high populations is half as likely as the one before.
    size = splits.sum(axis=1)
    odds = 2.0**-size / np.bincount(size)[size]
    weights = np.append(1, odds / odds.sum())[split] / np.bincount(split)[split] / 2
    return Components(centres, axes[..., 1:] * np.sqrt(sizes[:, None, 1:]), split, shape, weights)


def _splits(rough: Floats) -> Flags:
    """Every split of few populations; of many, each one against the rest and those that most genes suggest."""
    count = rough.shape[1]
    if 2**count <= MOST_SPLITS:
        return np.array(list(itertools.product([False, True], repeat=count)))[1:-1]
    ordered = np.sort(np.maximum(rough, 0), axis=1)
    steps = np.diff(ordered, axis=1)
    suggested = rough > np.take_along_axis(ordered, steps.argmax(axis=1)[:, None], axis=1)
    sizes = suggested.sum(axis=1)
    splits, votes = np.unique(suggested[(sizes > 1) & (sizes < count - 1)], axis=0, return_counts=True)
    popular = np.argsort(-votes, kind="stable")[: max(MOST_SPLITS - 2 * count, count)]
    return np.vstack([np.eye(count, dtype=bool), ~np.eye(count, dtype=bool), splits[popular]])


def updated_weights(components: Components, genes: Floats, shrinkage: float) -> Floats:
    """New weights from the expected genes in each component, a row for each band of expression.

    All bands share one distribution of splits, and all splits one of folds and scatter. What well-measured genes
    and populations show then holds for faint and rare ones, which could not show it themselves.
    """
    split, shape = components.split, components.shape
    genes = (1 - shrinkage) * genes / genes.sum(axis=1, keepdims=True) + shrinkage * components.weights
    by_split = np.bincount(split, genes.sum(axis=0))
    by_split = np.append(1, by_split[1:] / by_split[1:].sum())
    by_shape = np.array([np.bincount(shape, band) / band.sum() for band in genes])
    return np.asarray(by_shape[:, shape] * by_split[split])
