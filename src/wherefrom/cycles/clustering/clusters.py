"""From replicated courses to numbered clusters: search, choose, join and order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.joining import join_components
from wherefrom.cycles.clustering.mixture import GAUSSIAN, MixtureFit, denoise, memberships, refine
from wherefrom.cycles.clustering.search import cross_validate, fit_range, with_best_tails
from wherefrom.cycles.courses import Courses

# Each method's tails while fits are compared. Those of the robust fit that is kept are then estimated.
TAILS = {"robust": 6.0, "gaussian": GAUSSIAN}
USUAL_MOST_COMPONENTS, MOST_CLUSTERS, GENES_PER_COMPONENT = 60, 200, 5


@dataclass(frozen=True)
class ClusterOptions:
    k: int | None
    k_range: tuple[int, int] | None
    standardize: bool
    method: str
    restarts: int
    seed: int

    def __post_init__(self) -> None:
        if self.method not in TAILS:
            raise OptionError(f"The method is {' or '.join(TAILS)}, not {self.method!r}.")
        if self.k is not None and self.k_range is not None:
            raise OptionError("Give the number of clusters or a range for it, not both.")
        if self.restarts < 1:
            raise OptionError(f"At least one restart is needed, not {self.restarts}.")
        bounds = self.k_range or ((1, 1) if self.k is None else (self.k, self.k))
        if len(bounds) != 2 or not all(isinstance(bound, int | np.integer) for bound in bounds):
            raise OptionError("The number of clusters is a whole number, and a range for it is a pair: (fewest, most).")
        if not 1 <= bounds[0] <= bounds[1] <= MOST_CLUSTERS:
            raise OptionError(f"The number of clusters is from 1 to {MOST_CLUSTERS}, and a range must run upwards.")

    def modelled(self, courses: Courses) -> Courses:
        return courses.standardized() if self.standardize else courses


@dataclass(frozen=True)
class Clustering:
    """A cluster is one or more components of the mixture. The methods take courses as given, not standardised."""

    mixture: MixtureFit
    members: Floats  # components × clusters, 1 or 0. A component with no shape belongs to no cluster.
    selection: pd.DataFrame  # a row for each number of components
    options: ClusterOptions

    def __len__(self) -> int:
        return len(self.members.T)

    @property
    def weights(self) -> Floats:
        return self.mixture.weights @ self.members

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        """The centre, spread and noise, as clusters × time points."""
        mixture, average = self.mixture, self.members.T * self.mixture.weights / self.weights[:, None]
        centre = average @ mixture.centre
        spread = mixture.spread + (mixture.centre - self.members @ centre) ** 2
        return centre, average @ spread, average @ mixture.noise

    def probabilities(self, courses: Courses) -> Floats:
        return memberships(self.mixture, self.options.modelled(courses)) @ self.members

    def assign(self, courses: Courses) -> Integers:
        """Each gene's most probable cluster, or −1 if it has no values or fits none.

        A shape fits none if it more probably belongs to no cluster, or is nearer to a flat line than to its cluster.
        """
        probabilities, courses = self.probabilities(courses), self.options.modelled(courses)
        best, fits = probabilities.argmax(axis=1), courses.seen.any(axis=1)
        if courses.shapes and self.options.method == "robust" and not self.members.all():
            centre = self.parameters()[0][best] * courses.seen
            fits &= (probabilities.sum(axis=1) > 0.5) & (np.sum(centre * (2 * courses.means - centre), axis=1) > 0)
        return np.where(fits, best, -1)

    def denoised(self, courses: Courses) -> Floats:
        denoised = denoise(self.mixture, self.options.modelled(courses))
        return courses.level + courses.amplitude * denoised if self.options.standardize else denoised


def _search(courses: Courses, options: ClusterOptions, fewest: int) -> tuple[list[MixtureFit], int]:
    """Fit blocks of ever more components until BIC has clearly passed its minimum. Also gives the most allowed."""
    block, most = 12, max(1, min(USUAL_MOST_COMPONENTS, len(courses) // GENES_PER_COMPONENT))
    if options.k_range:
        block = most = min(options.k_range[1], len(courses))
    elif options.k:
        block, most = options.k + 2, max(most, options.k) if options.method == "robust" else options.k
    fits: list[MixtureFit] = []
    while sizes := range(fewest + len(fits), min(block, most) + 1):
        fits += fit_range(courses, sizes, tails=TAILS[options.method], restarts=options.restarts, seed=options.seed)
        best = np.argmin([fit.bic(courses) for fit in fits])
        if best < len(fits) - max(2, len(fits) // 5):
            break
        block += max(8, len(fits) // 2)
    if options.k is None and best == len(fits) - 1 > 0 and (options.k_range or most == USUAL_MOST_COMPONENTS):
        note(f"BIC was still improving at {most} components, the most tried. --k-range can go higher.")
    return fits, most


def cluster_courses(given: Courses, options: ClusterOptions, times: Integers, *, validate: bool) -> Clustering:
    """Cluster courses into `k` clusters, or as many as the data support, numbered by their peak among `times`.

    `gaussian` is the published model with K by BIC. `robust` adds heavy tails, and joins the components that BIC picks
    where they are pieces of one cluster. `validate` adds the cross-validated likelihood to the selection table.
    """
    courses, robust = options.modelled(given), options.method == "robust"
    # An order that depends on the values alone, so that shuffling rows cannot change a fit. Rounding hides the order
    # of summation; sin() tells apart standardised courses, whose squares sum alike.
    keys = np.sum([courses.squares, np.sin(courses.means), courses.means**2], axis=2).astype(np.float32)
    order = np.lexsort([*courses.means.T, *keys])
    courses = courses.take(order[courses.seen[order].any(axis=1)])
    fewest = options.k_range[0] if options.k_range else options.k or 1
    if len(courses) < max(fewest, 2):
        raise InputError(f"{counted(len(courses), 'usable gene')} cannot be divided into {max(fewest, 2)} clusters.")
    fits, most = _search(courses, options, fewest)
    sizes, bic = range(fewest, fewest + len(fits)), [fit.bic(courses) for fit in fits]
    selection = pd.DataFrame({"k": sizes, "log_likelihood": [fit.likelihood for fit in fits], "bic": bic})
    mixture = fits[np.argmin(bic)]
    if validate:
        selection["cv_log_likelihood"] = cross_validate(courses, sizes, tails=mixture.tails, seed=options.seed)
    selection["fitted"] = selection["k"] == len(mixture)
    mixture = refine(with_best_tails(mixture, courses) if robust else mixture, courses)
    mixture = mixture.take(np.unique(memberships(mixture, courses).argmax(axis=1)))  # each is some gene's best
    members = join_components(mixture, courses, fewest, options.k or most) if robust else np.eye(len(mixture))
    found = Clustering(mixture, members, selection, options)
    if options.k and len(found) < options.k:
        note(f"Only {len(found)} of the {options.k} clusters asked for hold any gene.")

    # Among equal peaks, a course that leans earlier comes first.
    centre = found.parameters()[0][:, times]
    height = (centre - centre.min(axis=1, keepdims=True)) ** 2 + 1e-300
    balance = height @ np.arange(len(times)) / height.sum(axis=1)
    return replace(found, members=members[:, np.lexsort([balance, centre.argmax(axis=1)])])
