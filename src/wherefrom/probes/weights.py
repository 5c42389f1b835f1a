"""Where each table of a hybridisation model lies in the one flat array that the kernels read.

Tables are laid out for a frame of 25 bases, and probes of other lengths are stretched onto it.
"""

import math

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]

SHORTEST, FRAME, LONGEST = 18, 25, 32
WINDOWS = FRAME - 4
REGIONS = 3
UNITS = 8

# An edit's kind: 0-3, a mismatch with that target letter; 4-7, that extra target base; 8, an unpaired probe base.
TARGET_BULGE, PROBE_BULGE, KINDS = 4, 8, 9
NO_GAP, UNPAIRED = -1, 4
# The variants of one pentamer: 15 with a mismatch, 90 with two, and 5 for each direction of gap.
DOUBLE_VARIANTS, GAP_VARIANTS, VARIANTS = 15, 105, 115

SHAPES = {
    "additive": (1,),  # 1 for the published form, whose terms add up to the affinity and not to its logarithm
    "intercept": (1,),
    "per_base": (1,),
    "hairpin": (2,),
    "pentamers": (WINDOWS, 1024),
    "unit_dimers": (FRAME - 1, 16, UNITS),
    "unit_hairpin": (UNITS,),
    "unit_bias": (UNITS,),
    "unit_output": (UNITS,),
    "exposure": (FRAME,),
    "composition": (4,),
    "edits": (FRAME, 4, 4, 4, KINDS),  # position, then the probe's bases before, at and after it
    "interactions": (FRAME, LONGEST),  # position of an edit, distance to the next
    "variants": (REGIONS, 1024, VARIANTS),
}
_ends = np.cumsum([math.prod(shape) for shape in SHAPES.values()]).tolist()
STARTS = dict(zip(SHAPES, [0, *_ends[:-1]], strict=True))
SIZE = _ends[-1]


def table(weights: Weights, name: str) -> Weights:
    """A view of one table."""
    return weights[STARTS[name] : STARTS[name] + math.prod(SHAPES[name])].reshape(SHAPES[name])


def assemble(**tables: object) -> Weights:
    """A flat array holding the given tables, and zeros elsewhere."""
    weights = np.zeros(SIZE, np.float32)
    for name, values in tables.items():
        table(weights, name).flat = np.asarray(values, np.float32).ravel()
    return weights
