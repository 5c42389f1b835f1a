"""Seeds that cannot miss a site.

Cut a probe into five blocks. Two edits spoil at most two, so three match exactly. Where one edit is a gap, the
blocks are laid on the strand with the extra base, and those after the gap lie one base earlier on the other.
"""

from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

GAP_MARGIN = 5  # aligned bases on each side of a gap
SPAN = 25  # seeds look at no more than a probe's first bases
PREFIX = 3  # the search is split by the first bases of a seed; `queue_anchors` is written for three
_BLOCKS = 5

# Masks cover words whose first base is in the two highest bits.
SEED = np.dtype(
    [
        ("level", np.uint64),  # the bases of the probe that face the same place in the site
        ("later", np.uint64),  # ... one place later
        ("earlier", np.uint64),  # ... one place earlier
        ("site_anchor", np.uint64),  # the seed's first base in the site
        ("probe_anchor", np.uint64),  # and in the probe
        ("shape", np.uint64),  # the bases of the site that it reads, counted from the anchor
        ("core", np.uint64),  # those that similar shapes share: each core costs one look-up per genome position
        ("shape_number", np.uint64),
        ("core_number", np.uint64),
    ]
)
Seeds = NDArray[Any]
# Pairs of (place in the site, place in the probe) that must match.
_Pairs = tuple[tuple[int, int], ...]


def seeds_for(length: int, *, exact: bool = False) -> Seeds:
    found = [tuple((place, place) for place in range(min(length, SPAN)))] if exact else _lossless(length)
    masks = [_mask(place - pairs[0][0] for place, _ in pairs) for pairs in found]
    shapes = list(dict.fromkeys(masks))
    core_numbers, cores = _shared_cores(shapes)
    rows = []
    for pairs, mask in zip(found, masks, strict=True):
        facing = (_mask(in_probe for in_site, in_probe in pairs if in_site - in_probe == shift) for shift in (0, 1, -1))
        shape = shapes.index(mask)
        rows.append((*facing, *pairs[0], mask, cores[core_numbers[shape]], shape, core_numbers[shape]))
    return np.array(rows, SEED)


def unbroken_bases(seeds: Seeds) -> int:
    """How many bases in a row every seed begins with."""
    return (64 - int(~np.bitwise_and.reduce(seeds["shape"])).bit_length()) // 2


def _lossless(length: int) -> list[_Pairs]:
    span = min(length, SPAN)
    blocks = [range(*ends) for ends in pairwise(-(-span * index // _BLOCKS) for index in range(_BLOCKS + 1))]
    kept = [[place for block in chosen for place in block] for chosen in combinations(blocks, _BLOCKS - 2)]
    gaps = range(GAP_MARGIN, length - GAP_MARGIN + 1)
    plain = [tuple((place, place) for place in places) for places in kept]
    gapped = [(places, gap) for places in kept for gap in gaps if gap not in places]
    extra_in_site = [tuple((place, place - (place > gap)) for place in places) for places, gap in gapped]
    extra_in_probe = [
        tuple((place - (place > gap), place) for place in places) for places, gap in gapped if gap != gaps[-1]
    ]
    return list(dict.fromkeys(plain + extra_in_site + extra_in_probe))


def _shared_cores(shapes: list[int]) -> tuple[list[int], list[int]]:
    """Group the shapes that have all but two bases in common: the number of each shape's core, and the cores."""
    numbers: list[int] = []
    cores: list[int] = []
    for shape in shapes:
        number = next((i for i, core in enumerate(cores) if (shape & ~core).bit_count() <= 2 * 2), len(cores))
        if number == len(cores):
            cores.append(shape)
        cores[number] &= shape
        numbers.append(number)
    return numbers, cores


def _mask(places: Iterable[int]) -> int:
    return sum(3 << 62 - 2 * place for place in places)
