"""The closest site of each probe in a transcript, however distant, by brute force."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.bit_kernels import differences, popcount


@kernel
def closest_tiles(probes: Words, tiles: Words) -> tuple[Words, Integers]:
    """The first of the closest tiles, and its mismatches."""
    best = np.empty(len(probes), np.int64)
    for row in range(len(probes)):
        # One integer holds both, so that the loop is a plain minimum and vectorises.
        least = 64 << 32
        for column in range(len(tiles)):
            least = min(least, popcount(differences(probes[row], tiles[column])) << 32 | column)
        best[row] = least
    return tiles[best & 0xFFFFFFFF], best >> 32
