"""Seeds that cannot miss a site.

Cut a probe into five blocks. Two edits spoil at most two, so three match exactly. Where one edit is a gap, the
blocks are laid on the strand with the extra base, and those after the gap lie one base earlier on the other.
"""

from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from wherefrom.core.sequences import Words
from wherefrom.probes.search.genome import Positions

GAP_MARGIN = 5  # aligned bases on each side of a gap
SPAN = 25  # seeds look at no more than a probe's first bases
PREFIX = 3  # the search is split by the first bases of a seed
_BLOCKS = 5

# Pairs of (place in the site, place in the probe) that must match.
_Pairs = tuple[tuple[int, int], ...]


class Seeds(NamedTuple):
    """One entry for each seed. Masks cover words whose first base is in the two highest bits."""

    site: Words  # the bases of the site that the seed reads
    level: Words  # the bases of the probe that face the same place in the site
    later: Words  # ... one place later
    earlier: Words  # ... one place earlier
    site_anchor: Positions  # the seed's first base in the site
    probe_anchor: Positions  # and in the probe
    shape: Positions  # an index into `shapes`
    shapes: Words  # the distinct site masks, counted from the anchor
    core: Positions  # for each shape, an index into `cores`
    cores: Words  # the bases that similar shapes share: each costs one look-up per genome position


def seeds_for(length: int, *, exact: bool = False) -> Seeds:
    span = min(length, SPAN)
    found = [tuple((place, place) for place in range(span))] if exact else _lossless(length)
    masks = [_mask(place - pairs[0][0] for place, _ in pairs) for pairs in found]
    shapes = list(dict.fromkeys(masks))

    core, cores = _shared_cores(shapes)

    def facing(shift: int) -> Words:
        return np.array([_mask(at for place, at in pairs if place - at == shift) for pairs in found], np.uint64)

    return Seeds(
        site=np.array([_mask(place for place, _ in pairs) for pairs in found], np.uint64),
        level=facing(0),
        later=facing(1),
        earlier=facing(-1),
        site_anchor=np.array([pairs[0][0] for pairs in found]),
        probe_anchor=np.array([pairs[0][1] for pairs in found]),
        shape=np.array([shapes.index(mask) for mask in masks]),
        shapes=np.array(shapes, np.uint64),
        core=np.array(core),
        cores=np.array(cores, np.uint64),
    )


def unbroken_bases(seeds: Seeds) -> int:
    """How many bases in a row every seed begins with."""
    return (64 - int(~np.bitwise_and.reduce(seeds.shapes)).bit_length()) // 2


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
    """Group the shapes that have all but two bases in common."""
    members: list[int] = []
    cores: list[int] = []
    for shape in shapes:
        index = next((i for i, core in enumerate(cores) if (shape & ~core).bit_count() <= 2 * 2), len(cores))
        cores[index : index + 1] = [shape & cores[index] if index < len(cores) else shape]
        members.append(index)
    return members, cores


def _mask(places: Iterable[int]) -> int:
    return sum(3 << 62 - 2 * place for place in places)
