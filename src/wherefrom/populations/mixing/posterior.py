"""A gene's posterior over profiles, given the shares, the noise and the prior.

Within a component, log(shares · profile) is linear in the profile's scatter to first order. That part of the
posterior is then a multivariate t, in closed form.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.mixing.prior import Components

FLOOR = 0.01  # of a gene's mean: the least level in a population
_FEWEST_DEVIATES = 256


@dataclass(frozen=True)
class Posterior:
    probabilities: Floats  # genes × components
    profiles: Floats  # genes × populations × draws, each relative to the gene's mean


class Likelihood:
    """The components as patterns across samples. `whitening` is samples × dimensions, and makes the noise white."""

    def __init__(self, shares: Floats, whitening: Floats, components: Components, prior_df: int) -> None:
        self.whitening, self._prior_df = whitening.astype(np.float32), prior_df
        centres, centre = np.unique(components.centres.astype(np.float32), axis=0, return_inverse=True)
        mixed = centres @ shares.T
        slopes = (centres[:, :, None] * shares.T / mixed[:, None, :]).astype(np.float32)
        slopes = (slopes.reshape(-1, len(shares)) @ self.whitening).reshape(*centres.shape, -1)
        slopes = components.roots.mT.astype(np.float32) @ slopes[centre]
        spread, turn = np.linalg.eigh((slopes @ slopes.mT).astype(float))
        spread = np.maximum(spread, 1e-6 * spread[:, -1:] + 1e-12)
        axes = (turn / np.sqrt(spread[:, None, :])).mT.astype(np.float32) @ slopes
        self._means = (np.log(mixed).astype(np.float32) @ self.whitening)[centre]
        self._axes = np.ascontiguousarray(axes.transpose(1, 0, 2))
        self._mean_along = (self._axes * self._means).sum(axis=2)
        self._spread = np.ascontiguousarray(spread.T, np.float32)
        self._centres = components.centres.astype(np.float32)
        self._roots = (components.centres[:, :, None] * components.roots @ turn).astype(np.float32)

    def posterior(self, logs: Floats, variance: Floats, log_weights: Floats, draws: int) -> Posterior:
        """`logs` is genes × samples. `variance` and `log_weights` are each gene's priors."""
        from wherefrom.populations.mixing.posterior_kernels import draw_profiles, fit_components

        white = (logs - logs.mean(axis=1, keepdims=True)).astype(np.float32) @ self.whitening
        axes, components, dimensions = self._axes.shape
        df = self._prior_df + dimensions - axes
        along = (white @ self._axes.reshape(-1, dimensions).T).reshape(len(white), axes, components)
        along -= self._mean_along
        squares = white @ (-2 * self._means.T)
        squares += (self._means**2).sum(axis=1)
        squares += ((white**2).sum(axis=1) + self._prior_df * variance).astype(np.float32)[:, None]
        noise, misfit, volume = np.empty((3, *squares.shape), np.float32)
        fit_components(along, squares, self._spread, df, noise, misfit, volume)
        scale = (misfit + df) / (df + axes)
        log_posterior = log_weights + 2 * np.log(volume) - (df + axes) / 2 * np.log(noise * scale)
        log_posterior -= log_posterior.max(axis=1, keepdims=True)
        probabilities = np.exp(np.maximum(log_posterior, -50))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        profiles = np.empty((len(white), axes + 1, draws), np.float32)
        deviates = _student_deviates(axes, max(draws, _FEWEST_DEVIATES), df + axes)
        draw_profiles(probabilities, along, noise, scale, self._spread, self._centres, self._roots, deviates, profiles)
        return Posterior(probabilities, np.maximum(profiles, FLOOR, out=profiles))


@lru_cache(maxsize=4)
def _student_deviates(axes: int, draws: int, df: int) -> Floats:
    """A fixed set, in opposite pairs, so that the result needs no seed."""
    rng = np.random.default_rng(0)
    half = rng.standard_normal((axes, draws // 2))
    half /= np.sqrt((half**2).mean(axis=1, keepdims=True) * rng.chisquare(df, draws // 2) / df)
    return np.stack([half, -half], axis=2).reshape(axes, -1).astype(np.float32)
