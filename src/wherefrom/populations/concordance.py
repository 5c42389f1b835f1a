"""Whether expression and composition tell the same story about the samples."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.shares import MOST_CELLS
from wherefrom.stats.copies import FEWEST_GENES

NOISY = 2.0  # times the median sample's scatter
_FALSE_ALARMS = 0.01  # in a study


@dataclass(frozen=True)
class Concordance:
    table: pd.DataFrame  # by sample: both tables' principal components, how far they disagree, what looks wrong
    from_expression: Floats | None  # each sample's shares as the others predict them, if they can


def check_samples(shares: pd.DataFrame, cells: Floats | None, logs: Floats) -> Concordance:
    """`logs` is genes × samples, with no gaps."""
    measured = shares.to_numpy()
    counts, genes = _principal_components(measured.T), _principal_components(logs)
    genes = np.where(((counts - counts.mean(axis=0)) * genes).sum(axis=0) < 0, 1 - genes, genes)
    hat = measured @ np.linalg.pinv(measured)
    squares = (logs - logs @ hat) ** 2 / np.maximum(1 - np.diag(hat), 0.05) + 1e-12
    noise = np.sqrt(np.median(squares / squares.mean(axis=1, keepdims=True), axis=0))
    noise /= np.median(noise)
    predicted, discordance, discordant = _discordance(measured, cells, logs, squares.mean(axis=1))
    problems = np.where((noise > NOISY) & (len(logs) >= FEWEST_GENES), "noisy expression", "").astype(object)
    problems[discordant] = "expression disagrees with composition"
    for first, second in _swaps(measured, predicted, discordant):
        problems[first], problems[second] = (f"may be swapped with {shares.index[other]}" for other in (second, first))
        discordant[second] = True
    columns = {
        "composition_pc1": counts[:, 0],
        "composition_pc2": counts[:, 1],
        "expression_pc1": genes[:, 0],
        "expression_pc2": genes[:, 1],
        "discordance": discordance,
        "relative_noise": noise,
        "discordant": discordant,
        "problem": problems,
    }
    return Concordance(pd.DataFrame(columns, shares.index), None if np.isnan(discordance).all() else predicted)


def _principal_components(features: Floats) -> Floats:
    """Samples × 2 scores of standardised features × samples, each scaled to run from 0 to 1 as in Ball's Fig. 1d."""
    centred = features - features.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    strengths, scores = (part[..., :-3:-1] for part in np.linalg.eigh(centred.T @ centred))
    scores = scores * np.sign(scores[np.abs(scores).argmax(axis=0), [0, 1]])
    scaled = (scores - scores.min(axis=0)) / (np.ptp(scores, axis=0) + 1e-12)
    # Two populations vary in one dimension only.
    return np.where(strengths > 1e-9 * strengths[0], scaled, 0.5)


def _discordance(shares: Floats, cells: Floats | None, logs: Floats, variances: Floats) -> tuple[Floats, Floats, Flags]:
    """Predict each sample's shares from its expression, with the worst misses set aside so that they hide nothing.

    The discordance is the squared miss over the typical one. It is NaN where expression predicts too little.
    """
    from scipy.special import fdtri

    samples, count = shares.shape
    levels = np.exp(logs - logs.mean(axis=1, keepdims=True))
    levels = (levels / levels.mean(axis=1, keepdims=True) - 1) / np.sqrt(variances + np.median(variances))[:, None]
    kernel = levels.T @ levels
    kernel = kernel / np.diag(kernel).mean() + 100  # the constant frees the mean
    typical, bound = fdtri(count - 1, (samples - count) * (count - 1), [0.5, 1 - _FALSE_ALARMS / samples])
    effort = 1.0 if cells is None else np.minimum(cells / np.median(cells), 1)
    aside = np.zeros(samples, dtype=bool)
    for last in (False, False, True):
        predicted, variance = _left_out_ridge(kernel, shares, aside)
        predicted = np.maximum(predicted, 0) / np.maximum(predicted, 0).sum(axis=1, keepdims=True)
        expected = (predicted + shares) / 2 + 0.1 * shares.mean(axis=0)
        misfit = ((shares - predicted) ** 2 / expected).sum(axis=1)
        misfit *= effort * np.median(variance) / variance
        discordance = misfit / max(np.median(misfit) / typical, (count - 1) / MOST_CELLS)
        if not last:
            aside = discordance > np.sort(discordance)[-1 - (samples - count) // 8]
    if ((shares - predicted)[~aside] ** 2).mean(axis=0).sum() > shares.var(axis=0).sum() / 2:
        return predicted, np.full(samples, np.nan), np.zeros(samples, dtype=bool)
    return predicted, discordance, aside & (discordance > bound)


def _left_out_ridge(kernel: Floats, shares: Floats, aside: Flags) -> tuple[Floats, Floats]:
    """Kernel ridge regression's prediction of each sample from the others, and its variance, at the best penalty."""
    sizes, axes = np.linalg.eigh(kernel + np.diag(1e6 * aside))
    fits = []
    for penalty in np.geomspace(0.001, 1, 7):
        precision = axes**2 @ (1 / (sizes + penalty))
        misses = axes @ (axes.T @ shares / (sizes + penalty)[:, None]) / precision[:, None]
        fits.append(((misses[~aside] ** 2).sum(), shares - misses, 1 / precision - 1e6 * aside))
    return min(fits, key=lambda fit: fit[0])[1:]


def _swaps(shares: Floats, predicted: Floats, discordant: Flags) -> list[tuple[int, int]]:
    """Discordant samples, each with another such that both fit the other's counts far better than their own."""
    measured, implied = np.sqrt(shares), np.sqrt(predicted)
    own = ((measured - implied) ** 2).sum(axis=1) + 1e-12
    pairs: list[tuple[int, int]] = []
    for first in np.flatnonzero(discordant).tolist():
        ratios = np.maximum(
            ((measured[first] - implied) ** 2).sum(axis=1) / own[first],
            ((measured - implied[first]) ** 2).sum(axis=1) / own,
        )
        second = int(ratios.argmin())
        if ratios[second] < 0.5 and not {first, second} & set(itertools.chain(*pairs)):
            pairs.append((first, second))
    return pairs
