"""From replicated courses to numbered clusters: search, choose, join and order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.joining import join_components
from wherefrom.cycles.clustering.mixture import GAUSSIAN, MixtureFit, memberships, refine, with_best_tails
from wherefrom.cycles.clustering.search import cross_validate, fit_range
from wherefrom.cycles.courses import Courses

METHODS = ("robust", "gaussian")
# Tails are held at this weight while fits are compared, and estimated for the one that is kept.
SEARCH_TAILS = 6.0
USUAL_MOST_COMPONENTS = 60
MOST_CLUSTERS = 200
GENES_PER_COMPONENT = 5


@dataclass(frozen=True)
class ClusterOptions:
    """`validate` adds the cross-validated likelihood to the selection table."""

    k: int | None = None
    k_range: tuple[int, int] | None = None
    method: str = "robust"
    restarts: int = 3
    seed: int = 0
    validate: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise OptionError(f"The method is {' or '.join(METHODS)}, not {self.method!r}.")
        if self.k is not None and self.k_range is not None:
            raise OptionError("Give the number of clusters or a range for it, not both.")
        if self.restarts < 1:
            raise OptionError(f"At least one restart is needed, not {self.restarts}.")
        bounds = self.k_range or ((1, 1) if self.k is None else (self.k, self.k))
        if len(bounds) != 2 or not all(isinstance(bound, int | np.integer) for bound in bounds):
            raise OptionError("The number of clusters is a whole number, and a range for it is a pair: (fewest, most).")
        if not 1 <= bounds[0] <= bounds[1] <= MOST_CLUSTERS:
            raise OptionError(f"The number of clusters is from 1 to {MOST_CLUSTERS}, and a range must run upwards.")

    @property
    def tails(self) -> float:
        return SEARCH_TAILS if self.method == "robust" else GAUSSIAN


@dataclass(frozen=True)
class Clustering:
    """A cluster is one or more components of the mixture; `cluster_of` gives each component's, counted from zero.

    A component with no shape belongs to no cluster, and has −1. `selection` has a row for each number of components.
    """

    mixture: MixtureFit
    cluster_of: Integers
    selection: pd.DataFrame
    of_shapes: bool

    def __len__(self) -> int:
        return int(self.cluster_of.max()) + 1

    def combine(self, shares: Floats) -> Floats:
        """Add up, along the last axis, what belongs to each cluster's components."""
        return np.asarray(shares @ (self.cluster_of[:, None] == np.arange(len(self))))

    def assign(self, courses: Courses) -> Integers:
        """Each gene's most probable cluster, or −1 if it has no values or fits none.

        A shape fits none if it more probably belongs to no cluster, or is nearer to a flat line than to its cluster.
        """
        probabilities = self.combine(memberships(self.mixture, courses))
        best, seen = probabilities.argmax(axis=1), courses.replicates > 0
        fits = seen.any(axis=1)
        if self.of_shapes and (len(self) > 1 or self.cluster_of.min() < 0):
            centre = self.centre[best] * seen
            fits &= (probabilities.sum(axis=1) > 0.5) & (np.sum(centre * (2 * courses.means - centre), axis=1) > 0)
        return np.where(fits, best, -1)

    @property
    def weights(self) -> Floats:
        return self.combine(self.mixture.weights)

    def average(self, values: Floats) -> Floats:
        """Turn components × time points into clusters × time points."""
        return np.asarray(self.combine(values.T * self.mixture.weights) / self.weights).T

    @property
    def centre(self) -> Floats:
        return self.average(self.mixture.centre)

    @property
    def spread(self) -> Floats:
        return self.average(self.mixture.spread + (self.mixture.centre - self.centre[self.cluster_of]) ** 2)

    @property
    def noise(self) -> Floats:
        return self.average(self.mixture.noise)


def _widening_search(courses: Courses, sizes: range, most: int, options: ClusterOptions) -> list[MixtureFit]:
    """Fit `sizes`, then further blocks up to `most` until BIC has clearly passed its minimum."""
    fits: list[MixtureFit] = []
    while sizes:
        fits += fit_range(courses, sizes, tails=options.tails, restarts=options.restarts, seed=options.seed)
        if np.argmin([fit.bic(courses) for fit in fits]) < len(fits) - max(2, len(fits) // 5):
            break
        sizes = range(sizes.stop, min(sizes.stop + max(8, len(fits) // 2), most + 1))
    return fits


def _occupied(mixture: MixtureFit, courses: Courses) -> MixtureFit:
    """Drop the components that are no gene's most probable."""
    return mixture.take(np.unique(memberships(mixture, courses).argmax(axis=1)))


def _by_peak(clustering: Clustering, ordering_times: Integers | None) -> Clustering:
    """Renumber by the time of the peak; among equal peaks, by whether the course leans earlier or later."""
    centre = clustering.centre if ordering_times is None else clustering.centre[:, ordering_times]
    height = (centre - centre.min(axis=1, keepdims=True)) ** 2 + 1e-300
    balance = height @ np.arange(centre.shape[1]) / height.sum(axis=1)
    number = np.argsort(np.lexsort([balance, centre.argmax(axis=1)]))
    return replace(clustering, cluster_of=np.append(number, -1)[clustering.cluster_of])


def cluster_courses(courses: Courses, options: ClusterOptions, ordering_times: Integers | None = None) -> Clustering:
    """Cluster courses into `k` clusters, or as many as the data support.

    `gaussian` is the published model with K by BIC. `robust` adds heavy tails, and joins the components that BIC picks
    where they are pieces of one cluster. Clusters are numbered by their peak among `ordering_times`.
    """
    k, k_range, robust = options.k, options.k_range, options.method == "robust"
    if len(courses) < (needed := max(k_range[0] if k_range else k or 1, 2)):
        raise InputError(f"{counted(len(courses), 'usable gene')} cannot be divided into {counted(needed, 'cluster')}.")
    courses = courses.take(courses.canonical_order())
    most = max(1, min(USUAL_MOST_COMPONENTS, len(courses) // GENES_PER_COMPONENT))
    if k_range:
        fewest, first_block = k_range[0], (most := min(k_range[1], len(courses)))
    elif k:
        fewest, first_block, most = k, k + 2, max(most, k) if robust else k
    else:
        fewest, first_block = 1, 12
    sizes = range(fewest, min(first_block, most) + 1)
    fits = _widening_search(courses, sizes, most, options)
    sizes = range(fewest, len(fits[-1]) + 1)

    selection = pd.DataFrame(
        {"k": sizes, "log_likelihood": [fit.likelihood for fit in fits], "bic": [fit.bic(courses) for fit in fits]}
    )
    if options.validate:
        selection["cv_log_likelihood"] = cross_validate(courses, sizes, tails=options.tails, seed=options.seed)
    mixture = fits[int(selection["bic"].argmin())]
    selection["fitted"] = selection["k"] == len(mixture)
    mixture = _occupied(refine(with_best_tails(mixture, courses) if robust else mixture, courses), courses)
    cluster_of = join_components(mixture, courses, fewest=fewest, most=k or most) if robust else np.arange(len(mixture))
    return _by_peak(Clustering(mixture, cluster_of, selection, robust and courses.shapes), ordering_times)
