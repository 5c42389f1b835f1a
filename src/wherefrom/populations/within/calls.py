"""From posteriors to tables: the changes within populations, and each gene's cause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats
from wherefrom.populations.within.fit import Changes
from wherefrom.populations.within.likelihood import LOG_FOLD_SDS, LOG_FOLDS, SUPPLIES
from wherefrom.stats.fdr import from_error_probabilities

COMPOSITION, REGULATION, BOTH, UNCLEAR = CAUSES = ("composition", "regulation", "both", "unclear")
NEGLIGIBLE = np.log(1.2)  # a change under this counts as none
LARGEST_ERROR = 3  # of one call, in multiples of the false discovery rate
_RESOLUTION = 1e-6  # of probabilities that were summed in single precision


@dataclass(frozen=True)
class WithinRules:
    fdr: float
    min_fold: float
    min_intensity: float


def q_values(errors: Floats) -> Floats:
    """Sure calls may not buy room for doubtful ones, because genes that move together are wrong together."""
    errors = errors.clip(0, 1)
    return np.maximum(from_error_probabilities(errors.ravel()).reshape(errors.shape), errors / LARGEST_ERROR)


def population_changes(changes: Changes, judged: Flags, span: float, rules: WithinRules) -> dict[str, np.ndarray]:
    """Columns of genes × populations. A population that hardly expresses a gene has no fold."""
    probabilities, sums, squares = np.moveaxis(changes.moments, 3, 0)
    errors = np.maximum(1 - changes.changed, _RESOLUTION)
    known = judged[:, None] & ((changes.supply >= SUPPLIES[0]) | (errors < 0.5))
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
    from scipy.special import ndtr

    found, step = np.zeros((len(levels), *weights.shape[:-1])), 4.0
    while step > 2e-4:
        reached = (weights * ndtr((found[..., None] - means) / sds)).sum(axis=-1)
        found += step * np.sign(np.reshape(levels, (-1, 1, 1)) - reached)
        step /= 2
    return found


def gene_causes(changes: Changes, observed: Floats, differs: Flags, judged: Flags, fdr: float) -> dict[str, np.ndarray]:
    """`observed` is each gene's log fold in the tissue, and `differs` whether that was called.

    Either cause needs evidence of its own: finding no regulation does not make it composition.
    """
    shift, spread = changes.from_shares[:, 0], changes.from_shares[:, 1] - changes.from_shares[:, 0] ** 2
    q = q_values(np.where(judged, changes.unchanged, np.nan))
    regulated = q <= fdr
    explained = judged & differs & ~regulated & (shift * observed > observed**2 / 2) & (changes.unchanged > 0.5)
    only_shares = from_error_probabilities(np.where(explained, 1 - changes.unchanged, np.nan)) <= fdr
    also_shares = (np.abs(shift) > NEGLIGIBLE) & (shift**2 > 1.96**2 * spread)
    cause = np.select(
        [regulated & also_shares, regulated, only_shares, differs], [BOTH, REGULATION, COMPOSITION, UNCLEAR], ""
    )
    return {"cause": cause, "regulation_q": q, "composition_log2_fold": np.where(judged, shift, np.nan)}


def overall_causes(tables: Sequence[pd.DataFrame], differs: pd.Series) -> pd.DataFrame:
    """The causes of a test of several contrasts at once, from those of each."""
    causes = pd.concat([table["cause"] for table in tables], axis=1).reindex(differs.index)
    regulated, shifted = (causes.isin([cause, BOTH]).any(axis=1) for cause in (REGULATION, COMPOSITION))
    doubted = pd.concat([table["doubted"] for table in tables], axis=1).any(axis=1).reindex(differs.index)
    cause = np.select(
        [regulated & shifted, regulated, differs & shifted & ~doubted, differs],
        [BOTH, REGULATION, COMPOSITION, UNCLEAR],
        "",
    )
    return pd.DataFrame({"cause": cause}, differs.index)
