"""Variance-stabilising transforms. Each tends to log2 at high expression."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.courses import summarize_courses

ADDITIVE_SHARE, MULTIPLICATIVE_SHARE = 0.20, 0.05
# Used where there are no replicates to estimate it from.
USUAL_DISPERSION = 0.05
LEAST_DISPERSION = 1e-3
# At background a fold has no meaning, and the slope of a transform is taken to be this.
LEAST_SLOPE = 0.1


@dataclass(frozen=True)
class TwoComponent:
    """The generalised logarithm of Durbin et al. 2002, for additive plus multiplicative noise."""

    alpha: float
    c: float

    def __call__(self, values: Floats) -> Floats:
        # ln(x + √(x² + c)) / ln 2 − 1, in a form that stays accurate for negative x.
        root = np.sqrt(self.c)
        return np.asarray(np.arcsinh((values - self.alpha) / root) / np.log(2) + np.log2(root) - 1)

    def slope(self, transformed: Floats) -> Floats:
        """How far the transformed value moves when the given one doubles.

        Folds are not taken above α: where the dimmest genes are expressed, it is their signal and no background.
        """
        root = np.sqrt(self.c)
        angle = (transformed + 1) * np.log(2) - np.log(root)
        return np.asarray(np.maximum(np.tanh(angle) + self.alpha / root / np.cosh(angle), LEAST_SLOPE))

    def __str__(self) -> str:
        return f"the two-component transform of Durbin et al. 2002 (α = {self.alpha:.4g}, c = {self.c:.4g})"


@dataclass(frozen=True)
class NegativeBinomial:
    """Anscombe's transform for counts whose variance is shot_noise × mean + dispersion × mean²."""

    dispersion: float
    shot_noise: float

    def __call__(self, counts: Floats) -> Floats:
        ratio = self.dispersion / self.shot_noise
        # 2 asinh(√x) / ln 2 − log2(4 ratio), with x = ratio (count + 3/8); a logarithm is far quicker than asinh.
        root: Floats = np.sqrt(counts + 3 / 8)
        shifted = counts + (3 / 8 + 1 / ratio)
        root += np.sqrt(shifted, out=shifted)
        np.log2(root, out=root)
        root -= 1
        root *= 2
        return root

    def slope(self, transformed: Floats) -> Floats:
        """How far the transformed value moves when the count doubles."""
        angle = ((transformed + 2) * np.log(2) - np.log(self.shot_noise / self.dispersion)) / 2
        return np.asarray(np.maximum(np.tanh(angle), LEAST_SLOPE))

    def __str__(self) -> str:
        variance = f"{self.shot_noise:.3g} μ + {self.dispersion:.3g} μ²"
        return f"Anscombe's transform for negative binomial counts (variance {variance})"


def fit_two_component(values: Floats, time: Integers) -> TwoComponent:
    """Background and additive noise come from the dimmest 20% of genes, multiplicative noise from the brightest 5%."""
    courses = summarize_courses(values, time)
    mean, variance = courses.level.ravel(), courses.noise
    # A gene that never varies was floored or never seen, and says nothing about noise.
    ranked = np.flatnonzero(variance > 0)[np.argsort(mean[variance > 0], kind="stable")]
    dim = ranked[: int(np.ceil(ADDITIVE_SHARE * len(ranked)))]
    alpha = float(mean[dim].mean()) if len(dim) else 0.0
    above = values[ranked[int((1 - MULTIPLICATIVE_SHARE) * len(ranked)) :]] - alpha
    log_variance = summarize_courses(np.log(np.where(above > 0, above, np.nan)), time).noise
    if not (log_variance > 0).any():  # with no replicates to learn from, a logarithm that flattens among low values
        positive = values[values > 0]
        return TwoComponent(0.0, float(np.quantile(positive, ADDITIVE_SHARE / 2) ** 2) if positive.size else 1.0)
    growth = np.exp(np.nanmean(log_variance))
    return TwoComponent(alpha, float(variance[dim].mean() / (growth * (growth - 1))))


def fit_negative_binomial(counts: Floats, time: Integers) -> NegativeBinomial:
    """Fit variance against mean as a gamma regression. `counts` are already corrected for depth."""
    courses, fit = summarize_courses(counts, time), np.array([USUAL_DISPERSION, 1.0])
    usable = courses.noise > 0
    terms, variance = courses.level[usable] ** [2, 1], courses.noise[usable]
    for _ in range(30 if usable.any() else 0):
        expected = terms @ fit
        # Each term grows or shrinks by how far the genes that it accounts for are off. Outliers are capped.
        shares = terms / expected[:, None]
        fit *= np.minimum(variance / expected, 5) @ shares / shares.sum(axis=0)
        fit = np.maximum(fit, [LEAST_DISPERSION, 1])
    return NegativeBinomial(*fit.tolist())
