"""Which samples are one piece of evidence: a donor's samples, technical replicates and copies."""

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.copies import FEWEST_GENES, first_copies

# Squared distances in expression, relative to that between neighbouring samples, and between any two.
_NEAR, _NEAR_WITH_SAME_SHARES = 0.2, 0.7


def same_shares(shares: Floats) -> Integers:
    return np.asarray(np.unique(shares.round(6), axis=0, return_inverse=True)[1].ravel())


def same_specimen(logs: Floats, shares: Floats) -> Integers:
    """Number the samples alike whose expression is far closer than two donors', or closer and with equal shares.

    Equal shares alone are no proof: a pathologist's estimates take a few round values.
    """
    alike = _equal(same_shares(shares))
    if len(logs) < FEWEST_GENES:
        return _components(alike)
    distances = _distances(logs)
    neighbour = np.median(np.sort(distances, axis=1)[:, max(len(shares) // 4, min(len(shares) - 1, 3))])
    repeated = alike & (distances <= _NEAR_WITH_SAME_SHARES * np.median(distances[~alike]))
    return _components(repeated | (distances < _NEAR * neighbour))


def tight_clusters(logs: Floats) -> Integers | None:
    """Number the samples alike if all fall into a few clusters, far tighter than any two are close.

    Replicates of two or three donors look like this, and have no other neighbours for `same_specimen` to go by.
    """
    distances = _distances(logs)
    clusters = _components(distances <= _NEAR * np.quantile(distances, 0.75))
    if len(logs) < FEWEST_GENES or not 0 < clusters.max() < len(clusters) // 2:
        return None
    together = _equal(clusters)
    return clusters if np.median(distances[np.triu(together, 1)]) < _NEAR * distances[~together].min() else None


def same_source(logs: Floats, subjects: pd.Series | None, specimens: Integers | None) -> Integers:
    """Number the samples alike that are exact copies, or share a subject or a specimen."""
    linked = _equal(first_copies(logs))
    if subjects is not None:
        linked |= _equal(pd.factorize(subjects)[0]) & (subjects != "").to_numpy()
    return _components(linked if specimens is None else linked | _equal(specimens))


def averaging(groups: Integers) -> Floats:
    """Samples × groups: a product with this takes each group's mean."""
    members = groups[:, None] == np.unique(groups)
    return np.asarray(members / members.sum(axis=0))


def _distances(logs: Floats) -> Floats:
    """Squared, between each two samples, with every gene standardised."""
    scores = logs - logs.mean(axis=1, keepdims=True)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
    products = scores.T @ scores
    return np.asarray(np.add.outer(np.diag(products), np.diag(products)) - 2 * products)


def _equal(labels: Integers) -> Flags:
    return np.asarray(labels[:, None] == labels)


def _components(linked: Flags) -> Integers:
    if np.count_nonzero(linked) == len(linked):
        return np.arange(len(linked))
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(linked, directed=False)[1])
