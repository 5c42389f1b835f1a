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
from wherefrom.cycles.clustering.mixture import refine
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
        labels = [str(time) for time in (range(np.atleast_2d(X).shape[1]) if self.times is None else self.times)]
        time, size = np.array(order_times(labels)[0]), self.n_clusters
        k, k_range = (None, size) if isinstance(size, tuple | list) else (size, None)
        seed = int(np.random.default_rng().integers(2**32)) if self.random_state is None else self.random_state
        options = ClusterOptions(k, k_range, self.standardize, self.method, self.n_init, seed)
        courses = _courses(X, time)
        with using_threads(None if self.n_jobs == -1 else self.n_jobs):
            fit = cluster_courses(courses, options, np.unique(time), validate=False)
        self._time, self.clustering_, self.n_clusters_, self.n_features_in_ = time, fit, len(fit), len(time)
        self.times_ = [labels[first] for first in np.unique(time, return_index=True)[1]]
        self.weights_, self.selection_, self.labels_ = fit.weights, fit.selection, fit.assign(courses)
        self.means_, self.cluster_variances_, self.replicate_variances_ = fit.parameters()
        return self

    def fit_predict(self, X: ArrayLike, y: object = None) -> Integers:
        return self.fit(X).labels_

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Genes × clusters membership probabilities."""
        return self._fitted.probabilities(_courses(X, self._time))

    def predict(self, X: ArrayLike) -> Integers:
        """Each gene's cluster, numbered as in `labels_`."""
        return self._fitted.assign(_courses(X, self._time))

    def transform(self, X: ArrayLike) -> Floats:
        """Genes × time points denoised courses, on the scale of `X`."""
        return self._fitted.denoised(_courses(X, self._time))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood per gene."""
        courses = self._fitted.options.modelled(_courses(X, self._time))
        return refine(self._fitted.mixture, courses, rounds=0).likelihood / len(courses)

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion; lower is better."""
        courses = self._fitted.options.modelled(_courses(X, self._time))
        return refine(self._fitted.mixture, courses, rounds=0).bic(courses)

    @property
    def _fitted(self) -> Clustering:
        if not hasattr(self, "clustering_"):
            raise OptionError("This ReplicateMixture is not fitted yet. Call fit first.")
        return self.clustering_


def _courses(X: ArrayLike, time: Integers) -> Courses:
    values = np.asarray(X, dtype=float)
    if values.ndim != 2 or not values.size or np.isinf(values).any():
        raise InputError("X must be a genes × samples matrix of finite numbers, with NaN for missing ones.")
    if values.shape[1] != len(time):
        raise InputError(f"X has {values.shape[1]} columns, but there are {len(time)} times, one per column.")
    return summarize_courses(values, time)
