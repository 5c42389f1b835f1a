"""The closest site of each probe in a transcript, however distant, by brute force."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import Words
from wherefrom.probes.search.bit_kernels import differences, popcount


@kernel
def closest_tiles(probes: Words, tiles: Words) -> Words:
    closest = np.empty_like(probes)
    for row, probe in enumerate(probes):
        fewest = 64
        for tile in tiles:
            mismatches = popcount(differences(probe, tile))
            if mismatches < fewest:
                fewest, closest[row] = mismatches, tile
    return closest
