"""Broad classes of clusters with similar courses, as the paper's 30 clusters fall into four."""

import numpy as np

from wherefrom.core.types import Floats, Integers

# Without a number of classes, clusters are joined while they correlate this well, and down to this many at most.
ALIKE, MOST_CLASSES = 0.4, 6


def unit_shapes(courses: Floats) -> Floats:
    """Courses scaled so that the dot product of two is their correlation."""
    shapes = courses - courses.mean(axis=1, keepdims=True)
    return np.asarray(shapes / np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1e-300))


def broad_classes(centres: Floats, weights: Floats, count: int | None = None) -> Integers:
    """Average linkage on the correlation of mean courses, weighted by cluster size. Numbered by their first cluster."""
    shapes, first_cluster = unit_shapes(centres), np.arange(len(centres))
    while len(names := np.unique(first_cluster)) > (count or 1):
        members = (first_cluster == names[:, None]) * weights
        mean_shapes = members @ shapes / members.sum(axis=1, keepdims=True)
        alike = np.where(np.tri(len(names), dtype=bool), -np.inf, mean_shapes @ mean_shapes.T)
        if count is None and len(names) <= MOST_CLASSES and alike.max() < ALIKE:
            break
        one, other = np.unravel_index(alike.argmax(), alike.shape)
        first_cluster[first_cluster == names[other]] = names[one]
    return np.unique(first_cluster, return_inverse=True)[1]
