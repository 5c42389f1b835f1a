"""The design of one batch of regions: the unit of work that is saved, resumed and sent to a cluster.

The result is the one that searching every tile would give, but most tiles are never searched. A first pass over
the genome tries a sample, which gives most regions a good set. A second tries whatever might beat that set. Both
stop at a few sites for each tile, which is enough to reject most repeats; a last pass settles the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags
from wherefrom.probes.design.choice import open_tiles, peak_tiles, promising_tiles
from wherefrom.probes.design.outcomes import Outcomes, joined, outcomes_of
from wherefrom.probes.design.rules import MOST_SITES, ProbeRules
from wherefrom.probes.design.targets import LocusIndex, Targets
from wherefrom.probes.design.tiles import Tiles
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import find_hits

_Pick = Callable[[Tiles], Positions]

_CHUNK_BASES = 200_000
_FEW_SITES = 8
_HITS_AT_ONCE = 150_000_000
# Sampling costs a pass, so it only pays with many tiles. With few, searching them all also gives fuller maps.
_SAMPLE_FROM_TILES = 100_000
_GENOME_BASES_PER_TILE = 500


@dataclass(frozen=True)
class Batch:
    targets: Targets
    first_region: int
    controls: Words  # oligos to look for on the way, to spare them a pass of their own


def design_batch(
    genome: Genome, batch: Batch, rules: ProbeRules, loci: LocusIndex, advance: Advance = lambda _: None
) -> tuple[Outcomes, Flags]:
    """The outcomes of the batch's regions, and which of its controls have a site. `advance` adds up to 1."""
    parts = batch.targets.split(_CHUNK_BASES * rules.step)
    chunks = thread_map(lambda part: Tiles(genome, batch.targets[part], rules), parts)
    tiles = sum(len(chunk.starts) for chunk in chunks)
    sampling = tiles > max(_SAMPLE_FROM_TILES, genome.size / _GENOME_BASES_PER_TILE)
    promising: _Pick = partial(promising_tiles, loci=loci)
    passes: list[tuple[_Pick, int]] = (
        [(peak_tiles, _FEW_SITES), (promising, _FEW_SITES)] if sampling else [(open_tiles, _FEW_SITES)]
    )
    passes.append((promising, MOST_SITES))
    has_site = []
    for index, (pick, limit) in enumerate(passes):
        controls = batch.controls[:0] if index else batch.controls
        has_site.append(_search(chunks, pick, limit, controls, lambda share: advance(share / len(passes))))
    firsts = [batch.first_region + part.start for part in parts]
    return joined(thread_map(lambda pair: outcomes_of(*pair, loci), zip(chunks, firsts, strict=True))), has_site[0]


def _search(chunks: list[Tiles], pick: _Pick, limit: int, controls: Words, advance: Advance) -> Flags:
    """Search the picked tiles, in as few passes as the memory for their hits allows."""
    picked = thread_map(pick, chunks)
    groups = np.cumsum([len(tiles) * limit for tiles in picked]) // _HITS_AT_ONCE
    count = len(set(groups))
    has_site: list[Flags] = []
    for group in np.unique(groups):
        members = [(chunks[index], picked[index]) for index in np.flatnonzero(groups == group)]
        riders = controls[:0] if has_site else controls
        has_site.append(_one_pass(members, limit, riders, lambda share: advance(share / count)))
    return has_site[0]


def _one_pass(members: list[tuple[Tiles, Positions]], limit: int, controls: Words, advance: Advance) -> Flags:
    bounds = np.cumsum([0, *(len(tiles) for _, tiles in members)]).tolist()
    probes = np.concatenate([*(chunk.words(tiles) for chunk, tiles in members), controls])
    first = members[0][0]
    hits = find_hits(first.genome, probes, first.rules.length, limit=limit, advance=advance)

    def learn(index: int) -> None:
        chunk, tiles = members[index]
        chunk.learn(tiles, hits.of(bounds[index], bounds[index + 1]), limit)

    thread_map(learn, range(len(members)))
    return hits.of(bounds[-1], len(probes)).counts() > 0
