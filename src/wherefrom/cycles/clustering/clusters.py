"""From replicated courses to numbered clusters: search, choose, join and order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.cycles.clustering.joining import join_components
from wherefrom.cycles.clustering.mixture import GAUSSIAN, Mixture, memberships, refine, with_best_tails
from wherefrom.cycles.clustering.search import cross_validate, fit_range
from wherefrom.cycles.courses import Courses

METHODS = ("robust", "gaussian")
# Tails are held at this weight while fits are compared, and estimated for the one that is kept.
SEARCH_TAILS = 6.0
USUAL_MOST_COMPONENTS = 60
MOST_CLUSTERS = 200
GENES_PER_COMPONENT = 5


@dataclass(frozen=True)
class Clustering:
    """A cluster is one or more components of the mixture; `cluster_of` gives each component's, counted from zero.

    `selection` has a row for each number of components tried.
    """

    mixture: Mixture
    cluster_of: Integers
    selection: pd.DataFrame

    def __len__(self) -> int:
        return int(self.cluster_of.max()) + 1

    def combine(self, shares: Floats) -> Floats:
        """Add up, along the last axis, what belongs to each cluster's components."""
        return np.asarray(shares @ np.eye(len(self))[self.cluster_of])

    def average(self, values: Floats) -> Floats:
        """Turn components × time points into clusters × time points."""
        return np.asarray(self.combine(values.T * self.mixture.weights) / self.combine(self.mixture.weights)).T

    @property
    def centre(self) -> Floats:
        return self.average(self.mixture.centre)

    @property
    def spread(self) -> Floats:
        return self.average(self.mixture.spread + (self.mixture.centre - self.centre[self.cluster_of]) ** 2)

    @property
    def noise(self) -> Floats:
        return self.average(self.mixture.noise)


def _check(genes: int, k: int | None, k_range: tuple[int, int] | None, method: str, restarts: int) -> None:
    if method not in METHODS:
        raise OptionError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    if k is not None and k_range is not None:
        raise OptionError("Give the number of clusters or a range for it, not both.")
    if restarts < 1:
        raise OptionError(f"At least one restart is needed, not {restarts}.")
    bounds = k_range or ((1, 1) if k is None else (k, k))
    if len(bounds) != 2 or not all(isinstance(bound, int | np.integer) for bound in bounds):
        raise OptionError("The number of clusters is a whole number, and a range for it is a pair: (fewest, most).")
    fewest, most = bounds
    if not 1 <= fewest <= most <= MOST_CLUSTERS:
        raise OptionError(f"The number of clusters must be from 1 to {MOST_CLUSTERS}, and a range must run upwards.")
    if genes < max(fewest, 2):
        raise InputError(
            f"{counted(genes, 'usable gene')} cannot be divided into {counted(max(fewest, 2), 'cluster')}."
        )


def _widening_search(
    courses: Courses, sizes: range, most: int, tails: float, restarts: int, seed: int
) -> list[Mixture]:
    """Fit `sizes`, then further blocks up to `most` until BIC has clearly passed its minimum."""
    fits: list[Mixture] = []
    while sizes:
        fits += fit_range(courses, sizes, tails=tails, restarts=restarts, seed=seed)
        if np.argmin([fit.bic(courses) for fit in fits]) < len(fits) - max(2, len(fits) // 5):
            break
        sizes = range(sizes.stop, min(sizes.stop + max(8, len(fits) // 2), most + 1))
    return fits


def _occupied(mixture: Mixture, courses: Courses) -> Mixture:
    """Drop the components that are no gene's most probable."""
    return mixture.take(np.unique(memberships(mixture, courses).argmax(axis=1)))


def _by_peak(clustering: Clustering, ordering_times: Flags | None) -> Clustering:
    """Renumber by the time of the peak; among equal peaks, by whether the course leans earlier or later."""
    centre = clustering.centre if ordering_times is None else clustering.centre[:, ordering_times]
    height = (centre - centre.min(axis=1, keepdims=True)) ** 2 + 1e-300
    balance = height @ np.arange(centre.shape[1]) / height.sum(axis=1)
    number = np.argsort(np.lexsort([balance, centre.argmax(axis=1)]))
    return Clustering(clustering.mixture, number[clustering.cluster_of], clustering.selection)


def cluster_courses(
    courses: Courses,
    *,
    k: int | None = None,
    k_range: tuple[int, int] | None = None,
    method: str = "robust",
    restarts: int = 3,
    validate: bool = True,
    ordering_times: Flags | None = None,
    seed: int = 0,
) -> Clustering:
    """Cluster courses into `k` clusters, or as many as the data support.

    `gaussian` is the published model with K by BIC. `robust` adds heavy tails, and joins the components that BIC picks
    where they are pieces of one cluster. `validate` adds the cross-validated likelihood to the selection table.
    """
    _check(len(courses), k, k_range, method, restarts)
    courses, robust = courses.take(courses.canonical_order()), method == "robust"
    tails = SEARCH_TAILS if robust else GAUSSIAN
    most = max(1, min(USUAL_MOST_COMPONENTS, len(courses) // GENES_PER_COMPONENT))
    if k_range:
        fewest, first_block = k_range[0], (most := min(k_range[1], len(courses)))
    elif k:
        fewest, first_block, most = k, k + 2, max(most, k) if robust else k
    else:
        fewest, first_block = 1, 12
    sizes = range(fewest, min(first_block, most) + 1)
    fits = _widening_search(courses, sizes, most, tails, restarts, seed)
    sizes = range(fewest, len(fits[-1]) + 1)

    selection = pd.DataFrame(
        {"k": sizes, "log_likelihood": [fit.likelihood for fit in fits], "bic": [fit.bic(courses) for fit in fits]}
    )
    if validate:
        selection["cv_log_likelihood"] = cross_validate(courses, sizes, tails=tails, seed=seed)
    mixture = fits[int(selection["bic"].argmin())]
    selection["fitted"] = selection["k"] == len(mixture)
    mixture = _occupied(refine(with_best_tails(mixture, courses) if robust else mixture, courses), courses)
    cluster_of = join_components(mixture, courses, fewest=fewest, most=k or most) if robust else np.arange(len(mixture))
    return _by_peak(Clustering(mixture, cluster_of, selection), ordering_times)
