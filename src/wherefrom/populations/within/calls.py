"""From posteriors to tables: the changes within populations, and each gene's cause."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wherefrom.core.contrasts import Thresholds
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.within.fit import Changes
from wherefrom.populations.within.groups import Groups
from wherefrom.populations.within.likelihood import LOG_FOLD_SDS, LOG_FOLDS, SUPPLIES
from wherefrom.stats.fdr import from_error_probabilities

COMPOSITION, REGULATION, BOTH, UNCLEAR = CAUSES = ("composition", "regulation", "both", "unclear")
NEGLIGIBLE = np.log(1.2)  # a change under this counts as none
LARGEST_ERROR = 4  # of one call, in multiples of the false discovery rate
_RESOLUTION = 1e-6  # of probabilities that were summed in single precision


def q_values(errors: Floats) -> Floats:
    """Sure calls may not buy room for doubtful ones, because genes that move together are wrong together."""
    errors = errors.clip(0, 1)
    return np.maximum(from_error_probabilities(errors.ravel()).reshape(errors.shape), errors / LARGEST_ERROR)


def _mean(fits: Sequence[Changes]) -> Changes:
    return Changes(*(np.mean(parts, axis=0) for parts in zip(*fits, strict=True)))


def population_changes(fits: Sequence[Changes], judged: Flags, span: float, rules: Thresholds) -> dict[str, np.ndarray]:
    """Columns of genes × populations. A change is only as sure as the most doubtful of the fits makes it."""
    changes = _mean(fits)
    probabilities, sums, squares = np.moveaxis(changes.moments, 3, 0)
    errors = np.maximum(1 - np.min([fit.sure for fit in fits], axis=0).max(axis=2), _RESOLUTION)
    known = judged[:, None] & ((changes.supply >= SUPPLIES[0]) | (errors < 0.5))  # else no change would show
    q, means = q_values(np.where(known, errors, np.nan)), sums / np.maximum(probabilities, 1e-30)
    sds = np.sqrt(np.maximum(squares / np.maximum(probabilities, 1e-30) - means**2, 1e-6))
    beyond = (np.abs(means) > LOG_FOLDS[-1]) & (probabilities > 0.5)
    means, sds = means.clip(LOG_FOLDS[0], LOG_FOLDS[-1]), np.where(beyond, LOG_FOLD_SDS[-1], sds)
    none = 1 - probabilities.sum(axis=2, keepdims=True)
    parts = np.dstack([probabilities, none]), np.dstack([means, 0 * none]), np.dstack([sds, 0 * none + NEGLIGIBLE / 2])
    fold, lower, upper = np.where(known, _quantiles([0.5, 0.025, 0.975], *parts), np.nan) / span / np.log(2)
    # Past the largest fold of the prior a gene is on or off, and the interval has no far end.
    lower[beyond[..., 0] & known], upper[beyond[..., 1] & known] = -np.inf, np.inf
    called = (q <= rules.fdr) & (np.abs(fold) >= np.log2(rules.min_fold))
    supply = np.where(judged[:, None], changes.supply, np.nan)
    return {"log2_fold": fold, "lower": lower, "upper": upper, "q": q, "called": called, "supply": supply}


def _quantiles(levels: Sequence[float], weights: Floats, means: Floats, sds: Floats) -> Floats:
    """Of mixtures of normals, whose components run along the last axis, by bisection."""
    found, step = np.zeros((len(levels), *weights.shape[:-1])), 4.0
    while step > 2e-4:
        reached = (weights * ndtr((found[..., None] - means) / sds)).sum(axis=-1)
        found += step * np.sign(np.reshape(levels, (-1, 1, 1)) - reached)
        step /= 2
    return found


def gene_causes(
    fits: Sequence[Changes], groups: Groups, differs: Flags, judged: Flags, placed: Flags, rules: Thresholds
) -> dict[str, np.ndarray]:
    """Either cause needs evidence of its own: finding no regulation does not make it composition.

    A gene `differs` by the whole tissue's test, is `judged` if the model may speak of it, and `placed` in a population.
    """
    changes = _mean(fits)
    mean, square = changes.from_shares.T
    shift, observed, likely_unchanged = mean / groups.span / np.log(2), groups.log2_folds(), changes.unchanged > 0.5
    q = q_values(np.where(judged, changes.unchanged, np.nan))
    regulated = (q <= rules.fdr) & (placed | (np.abs(observed - shift) >= np.log2(rules.min_fold)))
    explained = judged & differs & likely_unchanged & (shift * observed > observed**2 / 2)
    only_shares = from_error_probabilities(np.where(explained, 1 - changes.unchanged, np.nan)) <= rules.fdr
    also_shares = (np.abs(mean) > NEGLIGIBLE) & (mean**2 > 1.96**2 * (square - mean**2))
    return {
        "cause": _causes(regulated & also_shares, regulated, only_shares, differs),
        "regulation_q": q,
        "composition_log2_fold": np.where(judged, shift, np.nan),
        "observed": observed,
        "likely_unchanged": likely_unchanged,
    }


def overall_causes(tables: Sequence[pd.DataFrame], called: pd.Series) -> pd.DataFrame:
    """The causes of a test of several contrasts at once, from those of each."""
    causes, unchanged = (
        np.column_stack([table.loc[called.index, name] for table in tables]) for name in ("cause", "likely_unchanged")
    )
    regulated, shifted = (((causes == cause) | (causes == BOTH)).any(axis=1) for cause in (REGULATION, COMPOSITION))
    only_shares = called.to_numpy() & shifted & unchanged.all(axis=1)
    return pd.DataFrame(
        {"cause": _causes(regulated & shifted, regulated, only_shares, called.to_numpy())}, called.index
    )


def _causes(*in_order: Flags) -> np.ndarray:
    return np.select(in_order, [BOTH, REGULATION, COMPOSITION, UNCLEAR], "")
