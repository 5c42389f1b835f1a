"""Maps from a few coefficients to the many cells of a table that share them."""

from typing import Any

import numpy as np
from scipy import sparse

from wherefrom.core.types import Integers
from wherefrom.probes.model.weights import FRAME, REGIONS, SHAPES, WINDOWS
from wherefrom.probes.training.measurements import Matrix, indicators


def shared(*terms: tuple[Any, Any]) -> Matrix:
    """Cells × coefficients. A term names the coefficient that each cell uses (-1 for none), and its factor."""
    blocks = []
    for labels, factor in terms:
        cells, values = (array.ravel() for array in np.broadcast_arrays(labels, factor))
        blocks.append(indicators(cells[:, None], cells.max() + 1, values))
    return sparse.hstack(blocks, format="csr")


def pentamer_regions() -> Integers:
    """The region of each cell of the `pentamers` table."""
    return np.asarray(np.indices(SHAPES["pentamers"])[0] * REGIONS // WINDOWS)


def interaction_labels() -> tuple[Integers, Integers]:
    """For each cell of the `interactions` table, the distance between its edits and their pair of regions."""
    first, distance = np.indices(SHAPES["interactions"])
    second = np.minimum(first + distance, FRAME - 1)
    return distance, first * REGIONS // FRAME * REGIONS + second * REGIONS // FRAME
