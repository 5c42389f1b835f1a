"""The design of one batch of regions: the unit of work that is saved, resumed and sent to a cluster.

The result is the one that searching every tile would give, but most tiles are never searched. A first pass over
the genome tries the best tile of each stretch, which gives most regions a good set. Later ones try whatever might beat
that set. All but the last stop at a few sites for each tile, which is enough to reject most repeats.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wherefrom.core.progress import Advance
from wherefrom.core.threads import thread_map
from wherefrom.probes.design.choice import likely_tiles, peak_tiles, promising_tiles
from wherefrom.probes.design.outcomes import Outcomes, joined, outcomes_of
from wherefrom.probes.design.rules import OFF_TARGET, ProbeRules
from wherefrom.probes.design.targets import LocusIndex, Targets
from wherefrom.probes.design.tiles import Tiles
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import find_hits
from wherefrom.probes.search.seeds import Tolerance

_Pick = Callable[[Tiles], Positions]

_CHUNK_BASES = 200_000
_FEW_SITES, _SAMPLED_SITES, _MORE_SITES = 8, 16, 32
# From this many bases on, a full search of a tile costs so much more than a sample that samples choose the tiles.
_LONG_GENOME = 500_000_000
_MARGIN = 0.2  # of a set's score, within which tiles are searched as reserves
_HITS_AT_ONCE = 300_000_000
# With fewer tiles than these, searching them all is as quick as starting from the peaks, and gives fuller maps.
_PEAKS_FROM_TILES = 100_000
_GENOME_BASES_PER_TILE = 10_000
# A tile with all the sites that it may have costs as much as reading this many bases.
_GENOME_BASES_PER_REPEAT = 100_000


@dataclass(frozen=True)
class Batch:
    targets: Targets
    first_region: int


@dataclass(frozen=True)
class _Pass:
    pick: _Pick
    limit: int  # of sites for each tile
    tolerance: Tolerance = OFF_TARGET


def design_batch(
    genome: Genome, batch: Batch, rules: ProbeRules, loci: LocusIndex, advance: Advance = lambda _: None
) -> Outcomes:
    """The outcomes of the batch's regions. `advance` adds up to 1."""
    parts = batch.targets.split(_CHUNK_BASES * rules.step)
    chunks = thread_map(lambda part: Tiles(genome, batch.targets[part], rules), parts)
    passes = _passes(sum(len(chunk.starts) for chunk in chunks), genome.size, rules, loci)
    for plan in passes:
        _search(chunks, plan, lambda share: advance(share / len(passes)))
    firsts = [batch.first_region + part.start for part in parts]
    return joined(thread_map(lambda pair: outcomes_of(*pair, loci), zip(chunks, firsts, strict=True)))


def _passes(tiles: int, genome_bases: int, rules: ProbeRules, loci: LocusIndex) -> list[_Pass]:
    """Each pass reads the genome, so the fewer the tiles, the fewer passes pay."""
    promising, chance = partial(promising_tiles, loci=loci), rules.chance_sites(genome_bases)
    sample = _Pass(promising, _FEW_SITES, replace(OFF_TARGET, sample=0))
    last = _Pass(promising, rules.most_sites(genome_bases))
    if tiles <= max(_PEAKS_FROM_TILES, genome_bases / _GENOME_BASES_PER_TILE):
        return [sample, last] if tiles > genome_bases / _GENOME_BASES_PER_REPEAT else [last]
    if genome_bases < _LONG_GENOME:
        return [_Pass(peak_tiles, _FEW_SITES + chance), sample, _Pass(promising, _MORE_SITES + chance), last]
    wider = replace(OFF_TARGET, sample=1)
    return [
        _Pass(peak_tiles, _SAMPLED_SITES, wider),
        _Pass(partial(likely_tiles, margin=_MARGIN / 2, searched=False), _SAMPLED_SITES, wider),
        _Pass(partial(likely_tiles, margin=_MARGIN, searched=True), _MORE_SITES + chance),
        last,
    ]


def _search(chunks: list[Tiles], plan: _Pass, advance: Advance) -> None:
    """Search the picked tiles, in as few passes as the memory for their hits allows."""
    picked = thread_map(plan.pick, chunks)
    groups = np.cumsum([len(tiles) * plan.limit for tiles in picked]) // _HITS_AT_ONCE
    count = len(set(groups))
    for group in np.unique(groups):
        members = [(chunks[index], picked[index]) for index in np.flatnonzero(groups == group)]
        _one_pass(members, plan, lambda share: advance(share / count))


def _one_pass(members: list[tuple[Tiles, Positions]], plan: _Pass, advance: Advance) -> None:
    bounds = np.cumsum([0, *(len(tiles) for _, tiles in members)]).tolist()
    probes, first = np.concatenate([chunk.words(tiles) for chunk, tiles in members]), members[0][0]
    hits = find_hits(
        first.genome, probes, first.rules.length, limit=plan.limit, tolerance=plan.tolerance, advance=advance
    )

    def learn(index: int) -> None:
        chunk, tiles = members[index]
        chunk.learn(tiles, hits.of(bounds[index], bounds[index + 1]), plan.limit)

    thread_map(learn, range(len(members)))
