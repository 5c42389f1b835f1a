"""The replicate mixture with scikit-learn's interface. It works with `clone`, pipelines and `GridSearchCV`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from wherefrom.core.errors import InputError, OptionError
from wherefrom.core.threads import using_threads
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.clusters import Clustering, ClusterOptions, cluster_courses
from wherefrom.cycles.clustering.mixture import MixtureFit, denoise, memberships, refine
from wherefrom.cycles.courses import Courses, summarize_courses
from wherefrom.cycles.times import order_times


@dataclass(eq=False)
class ReplicateMixture:
    """Cluster the rows of a genes × samples matrix of log-like values, where NaN is missing.

    After `fit`: `labels_` (from 0 in order of peak time; −1 for a gene that is empty, constant or fits no cluster),
    `n_clusters_`, `times_`, `weights_`, `selection_`, and as clusters × time points `means_`, `cluster_variances_` and
    `replicate_variances_`.

    Args:
        n_clusters: A number, a (fewest, most) pair, or None to choose freely.
        times: Each column's time point, as numbers or labels; by default every column is its own.
        standardize: Cluster the courses' shapes, whatever their level and size.
        method: "robust", or the published "gaussian".
        n_init: The number of random starts.
        random_state: Fixes the starts; None draws new ones.
        n_jobs: Threads to use; by default, or with −1, all cores.

    Example:
        >>> import numpy as np, wherefrom
        >>> times = np.repeat([0, 1, 2, 3], 3)
        >>> values = np.repeat([times, -times], 50, axis=0) + np.random.default_rng(0).normal(0, 0.3, (100, 12))
        >>> np.bincount(wherefrom.ReplicateMixture(2, times=times).fit_predict(values)).tolist()
        [50, 50]
    """

    n_clusters: int | tuple[int, int] | None = None
    times: Sequence[object] | None = None
    standardize: bool = True
    method: str = "robust"
    n_init: int = 3
    random_state: int | None = 0
    n_jobs: int | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise OptionError(f"ReplicateMixture has no parameter {', '.join(sorted(unknown))}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags("clusterer", TargetTags(required=False), TransformerTags(), input_tags=InputTags(allow_nan=True))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit to the genes × samples matrix `X`. `y` is ignored."""
        values = _matrix(X)
        labels = [str(time) for time in (range(values.shape[1]) if self.times is None else self.times)]
        self._time = np.array(order_times(labels)[0])
        courses = self._courses(values)[1]
        ranged = isinstance(self.n_clusters, tuple | list)
        size: dict[str, Any] = {"k_range" if ranged else "k": self.n_clusters}
        seed = int(np.random.default_rng().integers(2**32)) if self.random_state is None else self.random_state
        options = ClusterOptions(**size, method=self.method, restarts=self.n_init, seed=seed, validate=False)
        with using_threads(None if self.n_jobs == -1 else self.n_jobs):
            usable = courses.take(np.flatnonzero(courses.replicates.any(axis=1)))
            fit = cluster_courses(usable, options)
        self.clustering_, self.n_clusters_, self.n_features_in_ = fit, len(fit), values.shape[1]
        self.times_ = [labels[first] for first in np.unique(self._time, return_index=True)[1]]
        self.weights_, self.selection_ = fit.weights, fit.selection
        self.means_, self.cluster_variances_, self.replicate_variances_ = fit.centre, fit.spread, fit.noise
        self.labels_ = self.predict(values)
        return self

    def fit_predict(self, X: ArrayLike, y: object = None) -> Integers:
        return self.fit(X).labels_

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Genes × clusters membership probabilities."""
        shares = memberships(self._mixture, self._courses(X)[1])
        return self.clustering_.combine(shares)

    def predict(self, X: ArrayLike) -> Integers:
        """Each gene's cluster, numbered as in `labels_`."""
        return self._fitted.assign(self._courses(X)[1])

    def transform(self, X: ArrayLike) -> Floats:
        """Genes × time points denoised courses, on the scale of `X`."""
        mixture, (given, modelled) = self._mixture, self._courses(X)
        denoised = denoise(mixture, modelled, memberships(mixture, modelled))
        return given.unstandardize(denoised) if self.standardize else denoised

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood per gene."""
        mixture, courses = self._mixture, self._courses(X)[1]
        return refine(mixture, courses, rounds=0).likelihood / len(courses)

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion; lower is better."""
        mixture, courses = self._mixture, self._courses(X)[1]
        return refine(mixture, courses, rounds=0).bic(courses)

    @property
    def _mixture(self) -> MixtureFit:
        return self._fitted.mixture

    @property
    def _fitted(self) -> Clustering:
        if not hasattr(self, "clustering_"):
            raise OptionError("This ReplicateMixture is not fitted yet. Call fit first.")
        return self.clustering_

    def _courses(self, X: ArrayLike) -> tuple[Courses, Courses]:
        """The courses as given, and as the model sees them."""
        values = _matrix(X)
        if values.shape[1] != len(self._time):
            raise InputError(f"X has {values.shape[1]} columns, but there are {len(self._time)} times, one per column.")
        courses = summarize_courses(values, self._time)
        return courses, courses.standardized() if self.standardize else courses


def _matrix(X: ArrayLike) -> Floats:
    values = np.asarray(X, dtype=float)
    if values.ndim != 2 or not values.size or np.isinf(values).any():
        raise InputError("X must be a genes × samples matrix of finite numbers, with NaN for missing ones.")
    return values
