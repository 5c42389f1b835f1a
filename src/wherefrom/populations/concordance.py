"""Whether expression and composition tell the same story about the samples."""

import itertools

import numpy as np
import pandas as pd

from wherefrom.core.types import Floats
from wherefrom.populations.calibration import Calibration

NOISY = 2.0  # times the median sample's scatter


def principal_components(features: Floats) -> Floats:
    """Samples × 2 scores of standardised features × samples, each scaled to run from 0 to 1 as in Ball's Fig. 1d."""
    centred = np.nan_to_num(features - np.nanmean(features, axis=1, keepdims=True))
    centred /= np.sqrt((centred**2).sum(axis=1, keepdims=True)) + 1e-12
    strengths, scores = (part[..., :-3:-1] for part in np.linalg.eigh(centred.T @ centred))
    scores = scores * np.sign(scores[np.abs(scores).argmax(axis=0), [0, 1]])
    scaled = (scores - scores.min(axis=0)) / (np.ptp(scores, axis=0) + 1e-12)
    # Two populations vary in one dimension only.
    return np.where(strengths > 1e-9 * strengths[0], scaled, 0.5)


def concordance_table(shares: pd.DataFrame, logs: Floats, calibration: Calibration, noise: Floats) -> pd.DataFrame:
    """By sample: both tables' principal components, how far they disagree, and what looks wrong."""
    cells, genes = principal_components(shares.to_numpy().T), principal_components(logs)
    genes = np.where(((cells - cells.mean(axis=0)) * genes).sum(axis=0) < 0, 1 - genes, genes)
    problems = np.where(noise > NOISY, "noisy expression", "").astype(object)
    problems[calibration.discordant] = "expression disagrees with composition"
    for first, second in _swaps(shares.to_numpy(), calibration):
        problems[first], problems[second] = (f"may be swapped with {shares.index[other]}" for other in (second, first))
    columns = {
        "composition_pc1": cells[:, 0],
        "composition_pc2": cells[:, 1],
        "expression_pc1": genes[:, 0],
        "expression_pc2": genes[:, 1],
        "discordance": calibration.discordance,
        "relative_noise": noise,
        "discordant": calibration.discordant,
        "problem": problems,
    }
    return pd.DataFrame(columns, shares.index)


def _swaps(shares: Floats, calibration: Calibration) -> list[tuple[int, int]]:
    """Pairs of discordant samples that each fit the other's counts."""
    suspects = np.flatnonzero(calibration.discordant)
    misfit = ((np.sqrt(shares[suspects, None]) - np.sqrt(calibration.cell_shares[suspects])) ** 2).sum(axis=2)
    ratios = {
        (i, j): max(misfit[i, j] / misfit[i, i], misfit[j, i] / misfit[j, j])
        for i, j in itertools.combinations(range(len(suspects)), 2)
    }
    pairs: list[tuple[int, int]] = []
    for pair in sorted(ratios, key=ratios.__getitem__):
        if ratios[pair] < 0.35 and not set(pair) & set(itertools.chain(*pairs)):
            pairs.append(pair)
    return [(int(suspects[i]), int(suspects[j])) for i, j in pairs]
