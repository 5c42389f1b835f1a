"""The closest site of each probe in a transcript, however distant, by brute force."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.core.types import Integers
from wherefrom.probes.search.bit_kernels import differences, popcount


def closest_tiles(probes: Words, tiles: Words) -> tuple[Words, Integers]:
    """The first of the closest tiles, and its mismatches."""
    closest = np.empty(len(probes), np.int64)
    _find_closest(probes, tiles, closest)
    return tiles[closest & 0xFFFFFFFF], closest >> 32


@kernel(_nrt=False)
def _find_closest(probes: Words, tiles: Words, closest: Integers) -> None:
    for row in range(len(probes)):
        # One integer holds the mismatches and the tile, so that the loop is a plain minimum and vectorises.
        least = 64 << 32
        for column in range(len(tiles)):
            least = min(least, popcount(differences(probes[row], tiles[column])) << 32 | column)
        closest[row] = least
