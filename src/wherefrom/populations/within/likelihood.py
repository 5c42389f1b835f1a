"""How well each kind of change explains a gene, averaged over draws of its profile.

A change by a fold f multiplies a population's level by 1 + a × side, where a = (f − 1)/(f + 1) and the side runs from
−1 to 1. About the gene's fitted values the model is linear in the profile and in a, so a few inner products give the
likelihood of every draw, set of populations and fold. The draws come from the posterior that ignores the difference
between the sides, and are weighted by importance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.fit import MixingModel

_STEP = 2**0.5
_SIZES = np.log(2) * 0.5 * _STEP ** np.arange(8)  # 1.4- to 50-fold
LOG_FOLDS = np.concatenate([-_SIZES[::-1], _SIZES])
LOG_FOLD_SDS = np.abs(LOG_FOLDS) * np.log(_STEP) / 2  # reaches the neighbouring folds
# Edges of the classes of a population's part in a gene's RNA. Below the first, its change would not show.
SUPPLIES = (0.05, 0.15, 0.3, 0.6)
_BANDWIDTH = 0.5  # of the kernel that smooths the draws, in their standard deviations
_MOST_FOR_PAIRS = 8
_FAINTEST = 1e-24  # of a likelihood in single precision, beside the gene's largest
_OUTLIER = 3  # residuals are winsorised at this many standard deviations


def changing_sets(populations: int) -> Flags:
    """Sets × populations: each alone, then all (the whole gene), all but each, and each pair unless they are many."""
    alone = np.eye(populations, dtype=bool)
    first, second = np.triu_indices(populations if 3 < populations <= _MOST_FOR_PAIRS else 0, 1)
    return np.vstack([alone, alone.any(axis=0), *[~alone] * (populations > 2), alone[first] | alone[second]])


@dataclass(frozen=True)
class SideNoise:
    """The noise in a gene's difference between the sides, given the rest of its residuals.

    `slopes` carry hidden factors that happen to differ between the sides. `shifts` are what all the RNA of each
    population gains, which is an error in its share or in normalisation, and not a gene's own change.
    """

    slopes: Floats
    shifts: Floats
    variance: float = 1.0


class GeneEvidence(NamedTuple):
    """Likelihoods, on a scale of each gene's own. A cell is a population and a class of supply, or a larger set."""

    unchanged: Floats  # genes
    changed: Floats  # genes × cells × folds
    moments: Floats  # genes × 2 × cells × folds: that times the log fold, and times its square
    exposure: Floats  # genes × cells: the probability that the gene's profile lies in the cell
    supply: Floats  # genes × populations: their parts of its RNA
    enriched: Floats  # genes × populations: the probability that the gene is above its mean level there
    from_shares: Floats  # genes × (unchanged, changed) × (the log fold that the shares alone make, its square)

    @staticmethod
    def joined(parts: Sequence["GeneEvidence"]) -> "GeneEvidence":
        return GeneEvidence(*map(np.concatenate, zip(*parts, strict=True)))

    def unchanged_probability(self, odds: Floats) -> Floats:
        return np.asarray(self.unchanged / (self.unchanged + np.tensordot(self.changed, odds)))


class Linearised:
    """A block of genes, with what does not depend on the noise between the sides worked out once."""

    def __init__(self, mixture: MixingModel, side: Floats, direction: Floats, logs: Floats, profiles: Floats) -> None:
        """`direction` is the side, less what covariates explain. `profiles` is genes × populations × draws."""
        shares, basis = mixture.shares.of_rna, np.column_stack([mixture.whitening, direction])
        self._length = float(np.linalg.norm(direction))
        basis[:, -1] /= self._length
        self._prior_df = mixture.prior_df
        self._prior_squares = mixture.prior_df * mixture.variance[mixture.bands(logs)][:, None]
        self._profiles = profiles.mT.astype(float)
        mixed = self._profiles.mean(axis=1) @ shares.T
        supplies = self._profiles * (1 / mixed @ shares)[:, None, :]
        supplies /= supplies.sum(axis=2, keepdims=True)
        self.supply, self._classes = supplies.mean(axis=1), np.digitize(supplies.mT, SUPPLIES) - 1
        self._enriched = (self._profiles > self._profiles @ shares.mean(axis=0)[:, None]).mean(axis=1)
        slope = direction / self._length**2
        log_mixed = np.log(profiles.mT.reshape(-1, shares.shape[1]) @ shares.T.astype(np.float32))
        self._from_shares = (log_mixed @ (2 * slope).astype(np.float32)).reshape(len(logs), -1).astype(float)
        self._overall = np.tanh((logs - np.log(mixed)) @ slope).clip(-0.995, 0.995)
        fitted = mixed * (1 + self._overall[:, None] * side)
        self._data = _winsorised(logs - np.log(fitted), mixture.covariates) @ basis
        terms = np.vstack([shares.T, shares.T * side]) / fitted[:, None, :]
        self._means = terms.mean(axis=2)
        self._terms = (terms.reshape(-1, len(side)) @ basis).reshape(*terms.shape[:2], -1)
        self._scaled = self._profiles / (self._profiles @ self._means[:, : shares.shape[1], None])

    def residual_products(self, weights: Floats) -> Floats:
        """Weighted sums of products of the white residuals, the supplies and the side's residual, given no change."""
        residuals = self._data[:, None, :] - self._scaled @ self._terms[:, : self.supply.shape[1]]
        supply = np.broadcast_to(self.supply[:, None] * self._length, self._scaled.shape)
        columns = np.concatenate([residuals[..., :-1], supply, residuals[..., -1:]], axis=2).reshape(weights.size, -1)
        return np.asarray(columns.T * weights.ravel() @ columns)

    def evidence(self, noise: SideNoise) -> tuple[GeneEvidence, Floats]:
        """With it, genes × draws: each draw's weight if nothing changed, times its expected noise precision."""
        from wherefrom.populations.within.likelihood_kernels import SMALLEST, integrate_folds

        count, df = self.supply.shape[1], self._prior_df + self._data.shape[1]
        vectors = np.concatenate([self._terms, self._data[:, None, :]], axis=1)
        white = vectors[..., :-1]
        products = white @ white.mT
        proposal = self._proposal_squares(products)
        across = vectors[..., -1] - white @ noise.slopes
        across[:, -1] -= self.supply @ noise.shifts * self._length
        smoothing = (_BANDWIDTH * self._length) ** 2 * self._from_shares.var(axis=1) / 4 * df / proposal.mean(axis=1)
        across /= np.sqrt(noise.variance + smoothing)[:, None]
        squares, best, information, tilt = self._fits(products + across[:, :, None] * across[:, None, :])

        log_weights = (df - 1) / 2 * np.log(proposal[:, None, :]) - df / 2 * np.log(squares)
        weights = np.exp(np.maximum(log_weights - log_weights.max(axis=(1, 2), keepdims=True), np.log(SMALLEST)))
        (genes, sets, draws), alone = best.shape, count * len(SUPPLIES)
        cells = np.tile(np.arange(sets)[:, None] + alone - count, (genes, 1, draws))
        cells[:, :count] = np.where(self._classes < 0, -1, self._classes + len(SUPPLIES) * np.arange(count)[:, None])
        fits = np.stack([weights[:, 1:], best, information / squares[:, 1:], tilt])
        sums, unchanged = np.zeros((genes, 3, alone + sets - count, len(LOG_FOLDS))), weights[:, 0].sum(axis=1)
        integrate_folds(fits, cells, np.stack([LOG_FOLDS, LOG_FOLD_SDS]), df, sums)
        scale = np.maximum(unchanged, sums[:, 0].max(axis=(1, 2)))
        sums /= scale[:, None, None, None]
        sums *= sums[:, :1] > _FAINTEST
        exposure = (self._classes[:, :, None] == np.arange(len(SUPPLIES))[:, None]).mean(axis=3).reshape(genes, -1)
        unchanged_draws, powers = weights[:, 0] / unchanged[:, None], self._from_shares[:, None] ** [[1], [2]]
        evidence = GeneEvidence(
            unchanged / scale,
            sums[:, 0].astype(np.float32),
            sums[:, 1:].astype(np.float32),
            np.hstack([exposure, np.ones((genes, sets - count))]),
            self.supply,
            self._enriched,
            np.stack([np.vecdot(powers, unchanged_draws[:, None]), powers.mean(axis=2)], axis=1),
        )
        return evidence, unchanged_draws * df / squares[:, 0]

    def _proposal_squares(self, products: Floats) -> Floats:
        """Each draw's misfit in the model that it came from. The worst are capped, which truncates their weights."""
        count = self.supply.shape[1]
        coefficients = np.concatenate([self._profiles, self._profiles * self._overall[:, None, None]], axis=2)
        coefficients /= coefficients @ self._means[..., None]
        squares = np.vecdot(coefficients @ products[:, :-1, :-1] - 2 * products[:, None, -1, : 2 * count], coefficients)
        squares += products[:, -1, -1:] + self._prior_squares
        return np.asarray(np.minimum(squares, np.quantile(squares, 0.9, axis=1, keepdims=True)))

    def _fits(self, products: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Genes × sets × draws: the least squares (after a first row, those with no change), the change's best size,
        the information on that size, and how far the change moves the gene's mean."""
        count, x = self.supply.shape[1], self._scaled.mT
        base, step, sets = slice(count), slice(count, 2 * count), changing_sets(count).astype(float)
        with_base = products[:, :, base] @ x
        base_base, base_data = (with_base[:, base] * x).sum(axis=1, keepdims=True), with_base[:, -1:]
        step_base, step_data = sets @ (with_base[:, step] * x), sets @ (products[:, step, -1:] * x)
        among = sets[:, :, None] * sets[:, None, :] * products[:, None, step, step]
        step_step = among.reshape(*among.shape[:2], -1) @ (x[:, :, None] * x[:, None]).reshape(len(x), count**2, -1)
        tilt = sets @ (self._means[:, step, None] * x)
        information = np.maximum(step_step - 2 * tilt * step_base + tilt**2 * base_base, 1e-12)
        score = step_data - step_base - tilt * (base_data - base_base)
        unchanged = (products[:, -1, -1:] + self._prior_squares)[..., None] - 2 * base_data + base_base
        least = np.maximum(unchanged - score**2 / information, self._prior_squares[..., None])
        return np.concatenate([unchanged, least], axis=1), score / information, information, tilt


def _winsorised(residuals: Floats, covariates: Floats) -> Floats:
    """One wild sample would otherwise decide which population a change follows."""
    known = np.column_stack([np.ones(len(covariates)), covariates])
    free = residuals - residuals @ np.linalg.pinv(known).T @ known.T
    limit = _OUTLIER * 1.4826 * np.median(np.abs(free), axis=1, keepdims=True)
    return np.asarray(residuals - free + free.clip(-limit, limit))
