"""Join mixture components that are only pieces of one cluster.

Real clusters are stretched and skewed, and BIC covers each with several of the model's axis-aligned components. Two
groups of genes stay apart if they describe the courses better than one group does, when each may stretch in any
direction, or if their mean courses differ in shape.
"""

from functools import cache

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.cycles.clustering.mixture import MixtureFit, memberships
from wherefrom.cycles.courses import Courses, unit_shapes

Group = tuple[int, ...]  # of components

# Log-likelihood per gene that a split must gain. Halving a Gaussian gains −0.19 and halving a flat slab nothing.
MARGIN = 0.12
# Courses that correlate less than this differ in shape.
SAME_SHAPE = 0.5
# A mean course has no shape to speak of if its variance is below this share of its genes' scatter about it.
LEAST_SHAPE = 0.25
# With lighter tails than this, noise belongs to the cluster and not to the gene, so its pattern tells clusters apart.
LIGHT_TAILS = 10
NEIGHBOURS, GROUP_TAILS = 3, 5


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


def _views(mixture: MixtureFit, courses: Courses, fitted: Floats) -> list[tuple[Floats, Floats]]:
    """Points and a prior variance for them: the genes' courses, and perhaps their patterns of noise over time."""
    points = np.where(courses.seen, courses.means, fitted)
    views = [(points, np.mean((points - fitted) ** 2, axis=0) + 1e-8 * courses.variance)]
    if mixture.tails > LIGHT_TAILS and (replicated := courses.df.any(axis=0)).sum() > 1:
        expected = courses.df * courses.noise[:, None]
        ratios = np.divide(courses.squares, expected, out=np.ones_like(expected), where=expected > 0)
        patterns = np.cbrt(ratios[:, replicated])  # cube roots of variances are nearly normal
        views.append((patterns, patterns.var(axis=0) + 1e-4))
    return views


def join_components(mixture: MixtureFit, courses: Courses, fewest: int, most: int) -> Floats:
    """Components × clusters, 1 or 0. Each component must be some gene's most probable."""
    component = memberships(mixture, courses).argmax(axis=1)
    views, sizes = _views(mixture, courses, mixture.centre[component]), np.bincount(component, minlength=len(mixture))
    scatter = np.mean(mixture.spread + mixture.noise / np.maximum(courses.replicates.mean(axis=0), 1), axis=1)
    shaped, shapes = mixture.centre.var(axis=1) > LEAST_SHAPE * scatter, unit_shapes(mixture.centre)

    def mean(values: Floats, group: Group) -> Floats:
        return np.asarray(np.average(values[list(group)], axis=0, weights=sizes[list(group)]))

    @cache
    def score(group: Group) -> float:
        genes = np.flatnonzero(np.isin(component, group))
        return float(len(genes) * np.log(len(genes)) + sum(_cloud_score(part[genes], prior) for part, prior in views))

    @cache
    def against_joining(first: Group, second: Group) -> tuple[bool, float]:
        """Whether they differ in shape; then Ward's distance if they do, and else the gain per gene of a split."""
        # For equal groups this is their joint size; a large group cannot dilute the evidence for a small one.
        genes = 4 / (1 / sizes[list(first)].sum() + 1 / sizes[list(second)].sum())
        # The mean correlation between their components, so that a cluster cannot creep along a continuum.
        one, other = (tuple(at for at in group if shaped[at]) for group in (first, second))
        if one and other and mean(shapes, one) @ mean(shapes, other) < SAME_SHAPE:
            return True, genes * np.sum((mean(mixture.centre, first) - mean(mixture.centre, second)) ** 2)
        return False, (score(first) + score(second) - score(first + second)) / genes

    # Among standardised courses, a component with no shape is no cluster.
    kept = shaped | (not courses.shapes) | (shaped.sum() < fewest)
    groups: list[Group] = [(at,) for at in np.flatnonzero(kept).tolist()]
    while len(groups) > fewest:
        centres = np.array([mean(mixture.centre, group) for group in groups])
        nearest = np.argsort(np.linalg.norm(centres[:, None] - centres, axis=2), kind="stable")[:, : NEIGHBOURS + 1]
        pairs = [sorted([groups[at], groups[other]]) for at, row in enumerate(nearest) for other in row if other != at]
        first, second = min(pairs, key=lambda pair: against_joining(*pair))
        if len(groups) <= most and against_joining(first, second) > (False, MARGIN):
            break
        groups = [group for group in groups if group not in (first, second)] + [first + second]
    return np.array([[at in group for group in groups] for at in range(len(mixture))], dtype=float)
