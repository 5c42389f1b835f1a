"""Where each table of a hybridisation model lies in the one flat array that the kernels read.

Tables are laid out for a frame of 25 bases, and probes of other lengths are stretched onto it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.errors import OptionError

Weights = NDArray[np.float32]

SHORTEST, FRAME, LONGEST = 18, 25, 32
WINDOWS = FRAME - 4
REGIONS = 3
UNITS = 8

# An edit's kind: 0-3, a mismatch with that target letter; 4-7, that extra target base; 8, an unpaired probe base.
TARGET_BULGE, PROBE_BULGE, KINDS = 4, 8, 9
NO_GAP, UNPAIRED = -1, 4
# The variants of one pentamer: 15 with a mismatch, 90 with two, and 5 for each direction of gap.
GAP_VARIANTS, VARIANTS = 105, 115

# STRETCH[n, i] is where item i of n lies in the frame.
_items = np.arange(LONGEST + 1)
_fractions = np.minimum(_items / np.maximum(_items[:, None] - 1, 1), 1)
BASE_STRETCH, DIMER_STRETCH, WINDOW_STRETCH = (
    np.floor(_fractions * (size - 1) + 0.5).astype(np.uint8) for size in (FRAME, FRAME - 1, WINDOWS)
)

SHAPES = {
    "additive": (1,),  # 1 for the published form, whose terms add up to the affinity and not to its logarithm
    "plain_gaps": (1,),  # 1 if a gap costs the same whatever the probe's tolerance, as when training saw none
    "intercept": (1,),
    "per_base": (1,),
    "bias": (2,),  # to the affinity, and to the probe's tolerance of edits
    "hairpin": (2,),  # likewise
    "pentamers": (WINDOWS, 1024),
    "unit_dimers": (FRAME - 1, 16, UNITS),
    "unit_hairpin": (UNITS,),
    "unit_bias": (UNITS,),
    "unit_outputs": (UNITS, 2),  # likewise
    "exposure": (FRAME,),
    "edits": (FRAME, 4, 4, 4, KINDS),  # position, then the probe's bases before, at and after it
    "interactions": (FRAME, LONGEST),  # position of an edit, distance to the next
    "variants": (REGIONS, 1024, VARIANTS),
}
# The region of each cell of `pentamers`; the places of the two edits in each of `interactions`, and their regions.
PENTAMER_REGIONS = np.indices(SHAPES["pentamers"])[0] * REGIONS // WINDOWS
FIRST_EDIT, DISTANCE = np.indices(SHAPES["interactions"])
SECOND_EDIT = np.minimum(FIRST_EDIT + DISTANCE, FRAME - 1)
REGION_PAIRS = FIRST_EDIT * REGIONS // FRAME * REGIONS + SECOND_EDIT * REGIONS // FRAME
_ends = np.cumsum([math.prod(shape) for shape in SHAPES.values()]).tolist()
STARTS = dict(zip(SHAPES, [0, *_ends[:-1]], strict=True))
SIZE = _ends[-1]


def check_length(length: int) -> None:
    if not SHORTEST <= length <= LONGEST:
        raise OptionError(f"Probes must be {SHORTEST} to {LONGEST} bases long, not {length}.")


def table(weights: Weights, name: str) -> Weights:
    """A view of one table."""
    return weights[STARTS[name] : STARTS[name] + math.prod(SHAPES[name])].reshape(SHAPES[name])


def assemble(**tables: Any) -> Weights:
    """A flat array holding the given tables, and zeros elsewhere."""
    weights = np.zeros(SIZE, np.float32)
    for name, values in tables.items():
        table(weights, name)[:] = np.reshape(values, SHAPES[name])
    return weights
