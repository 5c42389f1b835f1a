"""Join mixture components that are only pieces of one cluster.

Real clusters are stretched and skewed, and BIC covers each with several of the model's axis-aligned components. Two
groups of genes stay apart if they describe the courses better than one group does, when each may stretch in any
direction, or if their mean courses differ in shape.
"""

from functools import cache

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.classes import unit_shapes
from wherefrom.cycles.clustering.mixture import MixtureFit, memberships
from wherefrom.cycles.courses import Courses

Group = frozenset[int]

# Log-likelihood per gene that a split must gain. Halving a Gaussian gains −0.19 and halving a flat slab nothing.
MARGIN = 0.12
# Courses that correlate less than this differ in shape.
SAME_SHAPE = 0.5
# A mean course has no shape to speak of if its variance is below this share of its genes' scatter about it.
LEAST_SHAPE = 0.25
# With lighter tails than this, noise belongs to the cluster and not to the gene, so its pattern tells clusters apart.
LIGHT_TAILS = 10
NEIGHBOURS = 3
GROUP_TAILS = 5


def _cloud_score(points: Floats, prior_variance: Floats) -> float:
    """The log-likelihood of one Student t cloud less its parameters: diagonal or nearly full, whichever is better."""
    count, dimensions = points.shape
    weights, scores = np.ones(count), []
    for shrinkage in (1.0, min(1.0, 0.01 + 1.5 * dimensions / (count + dimensions))):
        for _ in range(3):
            deviations = points - weights @ points / weights.sum()
            scatter = (deviations.T * weights) @ deviations / weights.mean()
            scatter = (1 - shrinkage) * scatter + np.diag(shrinkage * np.diag(scatter) + prior_variance)
            covariance = scatter / (count + 1)
            distances = np.einsum("gt,gt->g", deviations @ np.linalg.inv(covariance), deviations)
            weights = (GROUP_TAILS + dimensions) / (GROUP_TAILS + distances)
        misfit = (GROUP_TAILS + dimensions) * np.log1p(distances / GROUP_TAILS).sum()
        parameters = 2 * dimensions + (1 - shrinkage) * dimensions * (dimensions - 1) / 2
        scores.append(-(count * np.linalg.slogdet(covariance)[1] + misfit) / 2 - parameters)
    return float(max(scores))


def _noise_patterns(courses: Courses) -> Floats:
    """Each gene's replicate variances relative to their mean, as cube roots, which are nearly normal."""
    df = np.maximum(courses.replicates - 1, 0)
    expected = df * courses.squares.sum(axis=1, keepdims=True) / np.maximum(df.sum(axis=1, keepdims=True), 1)
    ratios = np.divide(courses.squares, expected, out=np.ones_like(expected), where=expected > 0)
    return np.asarray(np.cbrt(ratios[:, df.any(axis=0)]))


class _Separation:
    """What the genes say about keeping two groups of components apart."""

    def __init__(self, mixture: MixtureFit, courses: Courses) -> None:
        self.mixture = mixture
        self.component = memberships(mixture, courses).argmax(axis=1)
        fitted = mixture.centre[self.component]
        points = np.where(courses.replicates > 0, courses.means, fitted)
        self.views = [(points, np.mean((points - fitted) ** 2, axis=0) + 1e-8 * courses.variance)]
        if mixture.tails > LIGHT_TAILS and (patterns := _noise_patterns(courses)).shape[1] > 1:
            self.views.append((patterns, patterns.var(axis=0) + 1e-4))
        scatter = np.mean(mixture.spread + mixture.noise / np.maximum(courses.usual_replicates, 1), axis=1)
        self.shaped = mixture.centre.var(axis=1) > LEAST_SHAPE * scatter
        self.shapes = unit_shapes(mixture.centre)
        self.sizes = np.bincount(self.component, minlength=len(mixture))
        self.score = cache(self._score)

    def size(self, group: Group) -> int:
        return int(self.sizes[sorted(group)].sum())

    def mean(self, values: Floats, group: Group) -> Floats:
        return np.asarray(np.average(values[sorted(group)], axis=0, weights=self.sizes[sorted(group)]))

    def _score(self, group: Group) -> float:
        genes, size = np.isin(self.component, sorted(group)), self.size(group)
        return float(size * np.log(size) + sum(_cloud_score(points[genes], prior) for points, prior in self.views))

    def _shapes_differ(self, *pair: Group) -> bool:
        """By the mean correlation between their components, so that a cluster cannot creep along a continuum."""
        shaped = [[component for component in sorted(group) if self.shaped[component]] for group in pair]
        if not all(shaped):
            return False
        first, second = (self.mean(self.shapes, frozenset(group)) for group in shaped)
        return bool(first @ second < SAME_SHAPE)

    def against_joining(self, first: Group, second: Group) -> tuple[bool, float]:
        """Whether they differ in shape; then Ward's distance if they do, and else the gain per gene of a split."""
        # For equal groups this is their joint size; a large group cannot dilute the evidence for a small one.
        genes = 4 * self.size(first) * self.size(second) / self.size(first | second)
        if self._shapes_differ(first, second):
            gap = self.mean(self.mixture.centre, first) - self.mean(self.mixture.centre, second)
            return True, genes * float(gap @ gap)
        return False, (self.score(first) + self.score(second) - self.score(first | second)) / genes


def _neighbours(centres: Floats) -> list[tuple[int, int]]:
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(NEIGHBOURS, len(centres) - 1)]
    return sorted({(min(one, other), max(one, other)) for one, row in enumerate(nearest.tolist()) for other in row})


def join_components(mixture: MixtureFit, courses: Courses, *, fewest: int, most: int) -> Integers:
    """Each component's cluster, or −1 for one with no shape among shapes. Each must be some gene's most probable."""
    evidence = _Separation(mixture, courses)
    kept = evidence.shaped | (not courses.shapes) | (evidence.shaped.sum() < fewest)
    groups = [frozenset([component]) for component in np.flatnonzero(kept).tolist()]
    against = cache(evidence.against_joining)
    while len(groups) > fewest:
        centres = np.array([evidence.mean(mixture.centre, group) for group in groups])
        first, second = min(((groups[i], groups[j]) for i, j in _neighbours(centres)), key=lambda pair: against(*pair))
        if len(groups) <= most and against(first, second) > (False, MARGIN):
            break
        groups = [group for group in groups if group not in (first, second)] + [first | second]
    cluster = np.full(len(mixture), -1)
    for number, group in enumerate(groups):
        cluster[sorted(group)] = number
    return cluster
