"""Which populations a study can tell apart.

Populations that keep one ratio in every sample cannot be told apart, however many genes are measured. Counting
noise makes them look as if they could be, so their variation is judged against that noise.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from wherefrom.core.composition import Composition
from wherefrom.core.types import Floats
from wherefrom.populations.calibration import Calibration, calibrate
from wherefrom.stats.factors import chi_square_quantile


@dataclass(frozen=True)
class Separation:
    composition: Composition  # with the inseparable merged and the steady left out
    calibration: Calibration  # of that composition
    merged: list[list[str]]  # groups that keep one ratio
    steady: list[str]  # populations whose share does not vary


def separate(
    composition: Composition, calibration: Calibration, factors: Floats, rna_content: dict[str, float] | None
) -> Separation:
    """Merge or leave out populations until each contrast between the rest varies more than counting noise does."""
    members = {name: [name] for name in composition.shares}
    content = dict(rna_content or {})
    steady: list[str] = []
    while composition.shares.shape[1] > 1 and _has_weak_contrast(calibration):
        shares = composition.shares
        weakest = list(shares.columns[_weakest_contrast(calibration)])
        parts = [member for name in weakest for member in members.pop(name)]
        if len(weakest) == 1:
            steady += parts
            composition = composition.without(weakest)
        else:
            name = "+".join(weakest)
            members[name] = parts
            if content:
                content[name] = float(np.average([content[part] for part in weakest], weights=shares[weakest].mean()))
            composition = composition.merged({name: weakest})
        if composition.shares.shape[1] > 1:
            calibration = calibrate_composition(composition, factors, content or None)
    return Separation(composition, calibration, [parts for parts in members.values() if len(parts) > 1], steady)


def calibrate_composition(composition: Composition, factors: Floats, content: dict[str, float] | None) -> Calibration:
    cells = None if composition.cells is None else composition.cells.to_numpy(dtype=float)
    given = None if content is None else np.array([content[name] for name in composition.shares])
    return calibrate(composition.shares.to_numpy(), cells, factors, given)


def _variation(calibration: Calibration) -> Floats:
    """Sums of squares and products of the shares, in units of each sample's noise."""
    shares, weights = calibration.cell_shares, 1 / calibration.noise
    centred = shares - np.average(shares, axis=0, weights=weights)
    return np.asarray(centred.T * weights @ centred)


def _mean_shares(calibration: Calibration) -> Floats:
    return np.maximum(np.average(calibration.cell_shares, axis=0, weights=1 / calibration.noise), 1e-12)


def _has_weak_contrast(calibration: Calibration) -> bool:
    unit = np.sqrt(_mean_shares(calibration))
    # The smallest eigenvalue is always zero, because shares sum to one.
    weakest = np.linalg.eigvalsh(_variation(calibration) / np.outer(unit, unit))[1]
    return bool(weakest < chi_square_quantile(max(calibration.free_dimensions - len(unit) + 2, 1), 3))


def _weakest_contrast(calibration: Calibration) -> list[int]:
    """The pair whose ratio, or the population whose share, varies least."""
    means, variation = _mean_shares(calibration), _variation(calibration)
    count = len(means)

    def strength(chosen: list[int]) -> float:
        contrast = np.zeros(count)
        contrast[chosen] = np.array([1, -1])[: len(chosen)] / means[chosen]
        ratio = contrast @ variation @ contrast / (contrast**2 @ means - (contrast @ means) ** 2)
        # A steady rare population also keeps its ratio to any large one; leaving it out is the smaller step.
        return float(ratio) * (1 if len(chosen) == 1 else 1.5) + 1e-6 * len(chosen)

    singles = [[index] for index in range(count)] if count > 2 else []
    return min([*singles, *map(list, itertools.combinations(range(count), 2))], key=strength)
