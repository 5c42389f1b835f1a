"""How bright a probe reads with no target, in the form of Naef and Magnasco (2003) over an optical floor.

scripts/build_default_model.py fits the constants to the probes of absent genes on HG-U95A arrays.
"""

import numpy as np

from wherefrom.core.sequences import Words
from wherefrom.core.types import Floats

# The log of non-specific binding over the optical floor: this level for poly-T, plus the mean over a probe's bases of a
# parabola in their place, which runs from -1 to 1. Rows are A, C, G and T; columns the powers 0, 1 and 2.
LEVEL = -1.72
BASE_EFFECTS = np.array([[-12.53, 0.65, 13.03], [16.41, 0.25, -13.89], [0.36, -2.84, 1.21], [0, 0, 0]])


def place_powers(length: int) -> Floats:
    return np.vander(np.linspace(-1, 1, length), 3, increasing=True) / length


def background(probes: Words, length: int, chemistry: str) -> Floats:
    """As a multiple of the optical floor, so at least 1."""
    effects = place_powers(length) @ BASE_EFFECTS.T
    if chemistry == "DNA":  # A·T and T·A pair alike in DNA, where the arrays' RNA targets tell them apart
        effects = (effects + effects[:, ::-1]) / 2
    # Each byte of a word has four bases, whose effects are looked up together.
    by_byte = np.pad(effects[::-1], ((0, -length % 4), (0, 0))).reshape(-1, 4, 4)
    tables = by_byte[:, np.arange(4), np.arange(256)[:, None] >> 2 * np.arange(4) & 3].sum(axis=2).astype(np.float32)
    columns = np.ascontiguousarray(probes, "<u8").view(np.uint8).reshape(-1, 8).T
    return np.asarray(1 + np.exp(sum(map(np.take, tables, columns), np.float32(LEVEL))))
