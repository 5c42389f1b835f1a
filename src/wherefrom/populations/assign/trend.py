"""How the prior changes with a gene's level.

Bright genes teach the prior most, and faint ones lean on it most. Where faint genes are flat more often, one prior
for all would turn their noise into calls.
"""

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.assign.prior import Prior

_KNOTS = 5
_STEP_SD, _HEIGHT_SD = 0.5, 3.0  # priors on the change in log weight: from knot to knot, and in all
_ROUNDS = 15


def shape_shifts(means: Floats, training_means: Floats, prior: Prior, chances: Floats) -> Floats:
    """Genes × shapes: what to add to the log weight of each shape of profile. Each is a broken line in the log mean.

    `chances` is training genes × components, under this prior, which must hold every shape.
    """
    knots = np.quantile(np.log(training_means), np.linspace(0, 1, _KNOTS))
    members = np.eye(prior.shape.max() + 1, dtype=chances.dtype)[prior.shape]
    weights, chances = prior.weights @ members, chances @ members
    basis, steps = _basis(training_means, knots), np.diff(np.eye(_KNOTS), axis=0)
    penalty = steps.T @ steps / _STEP_SD**2 + np.eye(_KNOTS) / _HEIGHT_SD**2
    products = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
    heights = np.zeros((_KNOTS, len(weights)))
    # Each round of EM takes one step of a multinomial regression of the posterior on the level.
    for _ in range(_ROUNDS):
        change = np.exp(basis @ heights)
        before, after = (part / part.sum(axis=1, keepdims=True) for part in (weights * change, chances * change))
        slope = basis.T @ (after - before) - penalty @ heights
        curvature = (before.T @ products).reshape(-1, _KNOTS, _KNOTS) + penalty
        heights += np.linalg.solve(curvature, slope.T[..., None])[..., 0].T
    return np.asarray(_basis(means, knots) @ heights, dtype=np.float32)


def _basis(means: Floats, knots: Floats) -> Floats:
    return np.column_stack([np.interp(np.log(means), knots, unit) for unit in np.eye(_KNOTS)])
