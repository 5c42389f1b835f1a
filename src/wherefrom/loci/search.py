"""Find copies of queries in a genome: seeds pick out windows, and nhmmer aligns each tile of a query to its own.

Tiles are short overlapping profiles. HMMER's work on a hit grows with the square of a profile's length.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from wherefrom.core.errors import require
from wherefrom.core.intervals import STRIDE, intersect, union
from wherefrom.core.sequences import UNKNOWN, Codes, Record, encode, join_codes, reverse_complement_codes
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.loci import seed_kernels
from wherefrom.loci.queries import RepeatQuery

LONGEST_GAP = 50  # a longer insertion or deletion ends a hit, so that a nested repeat stays outside it
SHORTEST_PIECE = 20
_SAME_DIAGONAL = 20

BATCH_BASES = 1 << 24  # short sequences are searched together
SEED_BLOCK = 1 << 20
MARGIN = 60  # bases on each side of where a tile would lie if it had no gaps
TILE_LENGTH, TILE_OVERLAP = 500, 60
# Dfam's trusted cutoff is about 30 bits for a profile of a tile's length, and falls 1.8 bits for each doubling.
LEAST_BITS, BITS_PER_DOUBLING = 30.0, 1.8
# A prototype's base is kept, changed by a transition, or by either transversion.
_EMISSIONS = np.array([*(np.roll([0.70, 0.08, 0.14, 0.08], base) for base in range(4)), [0.25] * 4])
# HMMER's order: from a match (to match, insert, delete), from an insert (match, insert), from a delete (match, delete).
_TRANSITIONS = np.array([0.96, 0.02, 0.02, 0.25, 0.75, 0.25, 0.75])
_TANDEM_WINDOW, _TANDEM_MATCHES, _LONGEST_PERIOD = 24, 21, 12


@dataclass(frozen=True)
class Hit:
    """`columns` of the query and `places` in the genome pair the edges of the ungapped blocks.

    Places count in the hit's own direction: on the minus strand they are the genome's positions negated.
    """

    chrom: str
    strand: str
    query: int
    score: float
    columns: Integers
    places: Integers

    def place_of(self, column: int) -> int:
        """Beyond its ends, the alignment is taken to go on without gaps."""
        inside = min(max(column, self.columns[0]), self.columns[-1])
        return int(np.interp(inside, self.columns, self.places)) + int(column - inside)

    def in_genome(self, first: int, last: int) -> tuple[int, int]:
        return (-last, -first) if self.strand == "-" else (first, last)

    def span(self) -> tuple[int, int]:
        return self.in_genome(*self.places[[0, -1]].tolist())


def pieces(alignment: Any) -> list[tuple[float, Integers, Integers]]:
    """Cut one of HMMER's alignments at its long gaps: each piece's share of the whole, its columns and its places."""
    in_query = np.frombuffer(alignment.hmm_sequence.encode(), np.uint8) != ord(".")
    in_genome = np.frombuffer(alignment.target_sequence.encode(), np.uint8) != ord("-")
    edges = np.flatnonzero(np.diff(in_query & in_genome, prepend=False, append=False))
    columns = np.cumsum(np.append(alignment.hmm_from - 1, in_query))
    places = np.cumsum(np.append(alignment.target_from - 1, in_genome))
    cut = np.split(edges, 2 + 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] > LONGEST_GAP))
    sizes = [np.ptp(columns[piece]) for piece in cut]
    kept = [(size, piece) for size, piece in zip(sizes, cut, strict=True) if size >= SHORTEST_PIECE]
    return [(size / sum(sizes), columns[piece], places[piece]) for size, piece in kept]


def stitch(hits: list[Hit]) -> list[Hit]:
    """Join the hits of neighbouring tiles where they agree on their overlap."""
    ordered = sorted(hits, key=lambda hit: (hit.chrom, hit.strand, hit.query, hit.places[0], hit.columns[0]))
    joined: list[Hit] = []
    for _, group in groupby(ordered, key=lambda hit: (hit.chrom, hit.strand, hit.query)):
        reachable: list[int] = []
        for hit in group:
            reachable = [index for index in reachable if joined[index].places[-1] + _SAME_DIAGONAL >= hit.places[0]]
            for index in reachable:
                if abs(joined[index].place_of(hit.columns[0]) - hit.places[0]) <= _SAME_DIAGONAL:
                    joined[index] = _extended(joined[index], hit)
                    break
            else:
                reachable.append(len(joined))
                joined.append(hit)
    return joined


def _extended(first: Hit, second: Hit) -> Hit:
    new = (second.columns > first.columns[-1]) & (second.places > first.places[-1])
    if not new.any():
        return first
    gained = (second.columns[-1] - first.columns[-1]) / np.ptp(second.columns)
    # The second hit's block goes on from where the first ends, not from its own next edge.
    resumed = max(second.place_of(first.columns[-1]), first.places[-1])
    return replace(
        first,
        score=first.score + min(gained, 1) * second.score,
        columns=np.concatenate([first.columns, first.columns[-1:], second.columns[new]]),
        places=np.concatenate([first.places, [resumed], second.places[new]]),
    )


class _Segment(NamedTuple):
    """Bases of one strand from its 5' end, the first of which is at `place` as a `Hit` counts places."""

    chrom: str
    strand: str
    place: int
    codes: Codes

    def cut(self, start: int, end: int) -> "_Segment":
        return _Segment(self.chrom, self.strand, self.place + start, self.codes[start:end])

    def reversed(self) -> "_Segment":
        return _Segment(self.chrom, "-", -self.place - len(self.codes), reverse_complement_codes(self.codes))


class _Tile(NamedTuple):
    query: int
    offset: int
    consensus: Codes
    hmm: Any
    least_bits: float


def find_copies(genome: Iterable[Record], queries: Sequence[RepeatQuery], chosen: Flags, exhaustive: bool) -> list[Hit]:
    """The hits of the chosen queries. `exhaustive` skips the seeds.

    The other queries are searched for only under those hits, which they may explain better.
    """
    tiles = [tile for number, query in enumerate(queries) for tile in _tiles(number, query)]
    own = _TileSearch([tile for tile in tiles if chosen[tile.query]], exhaustive)
    rivals = None if chosen.all() else _TileSearch([tile for tile in tiles if not chosen[tile.query]], exhaustive)
    hits = []
    for batch in _batches(genome):
        found = own.hits(list(batch.values()))
        hits += found + (rivals.hits(list(_around(found, batch))) if rivals and found else [])
    return hits


def _batches(genome: Iterable[Record]) -> Iterator[dict[str, _Segment]]:
    batch, bases = {}, 0
    for record in genome:
        if record.letters:
            batch[record.name] = _Segment(record.name, "+", 0, encode(record.letters))
            bases += len(record.letters)
        if bases >= BATCH_BASES:
            yield batch
            batch, bases = {}, 0
    if batch:
        yield batch


def _around(hits: list[Hit], batch: dict[str, _Segment]) -> Iterator[_Segment]:
    """The bases under the hits, and a tile's length on each side."""
    for chrom, own in groupby(hits, key=lambda hit: hit.chrom):
        starts, ends = np.array([hit.span() for hit in own]).T
        yield from map(batch[chrom].cut, *union((starts - TILE_LENGTH).clip(0), ends + TILE_LENGTH))


def _tiles(number: int, query: RepeatQuery) -> Iterator[_Tile]:
    length = len(query.consensus)
    if query.hmm is None:
        emissions, transitions, trusted = _EMISSIONS[query.consensus], np.tile(_TRANSITIONS, (length + 1, 1)), None
    else:
        emissions, transitions = np.array(query.hmm.match_emissions)[1:], np.array(query.hmm.transition_probabilities)
        trusted = query.hmm.cutoffs.trusted1
    # Microsatellites would match all over a genome.
    consensus, window = query.consensus.copy(), np.ones(_TANDEM_WINDOW, dtype=int)
    for period in range(1, _LONGEST_PERIOD + 1):
        periodic = np.convolve(query.consensus[period:] == query.consensus[:-period], window, "valid")
        simple = np.convolve(periodic >= _TANDEM_MATCHES, np.ones(_TANDEM_WINDOW + period)) > 0
        emissions[simple], consensus[simple] = 0.25, UNKNOWN
    count = max(-((TILE_OVERLAP - length) // (TILE_LENGTH - TILE_OVERLAP)), 1)
    edges = np.linspace(0, length - TILE_OVERLAP, count + 1).astype(int)
    for start, end in zip(edges[:-1], edges[1:] + TILE_OVERLAP, strict=True):
        bits = LEAST_BITS if trusted is None else trusted + BITS_PER_DOUBLING * np.log2(length / (end - start))
        yield _Tile(number, start, consensus[start:end], _hmm(emissions[start:end], transitions[start : end + 1]), bits)


def _hmm(emissions: Floats, transitions: Floats) -> Any:
    """`transitions` lead into the first column, then out of each."""
    pyhmmer = require("pyhmmer", extra="hmmer")
    hmm = pyhmmer.plan7.HMM(pyhmmer.easel.Alphabet.dna(), len(emissions), "tile")
    np.asarray(hmm.match_emissions)[:] = np.vstack([[1, 0, 0, 0], emissions])
    np.asarray(hmm.insert_emissions)[:] = 0.25
    steps = np.asarray(hmm.transition_probabilities)
    steps[:] = transitions
    steps[[0, -1], 5:] = 1, 0
    steps[-1, :3] = 1 - steps[-1, 1], steps[-1, 1], 0
    hmm.set_composition()
    hmm.set_consensus()
    # These steer only HMMER's filters. Across Dfam's calibrated profiles they depend on little but the length.
    statistics, shift = hmm.evalue_parameters, float(np.log2(len(emissions) / 450))
    statistics.m_mu, statistics.v_mu, statistics.f_tau = -11.6 - shift, -13.2 - shift, -5.0 - shift
    statistics.m_lambda = statistics.v_lambda = statistics.f_lambda = 0.7
    return hmm


class _TileSearch:
    """Some tiles, and an index of their seeds."""

    def __init__(self, tiles: list[_Tile], exhaustive: bool) -> None:
        self.tiles, self.exhaustive = tiles, exhaustive
        self.library, edges = join_codes([tile.consensus for tile in tiles], 1)
        self.starts, self.ends = edges[:-1], edges[1:] - 1
        bucket = seed_kernels.buckets(self.library)
        self.places = np.argsort(bucket, kind="stable")[np.count_nonzero(bucket < 0) :].astype(np.int32)
        sizes = np.bincount(bucket[self.places] + 1, minlength=(1 << seed_kernels.BUCKET_BITS) + 1)
        self.bounds = np.cumsum(sizes, dtype=np.int32)
        self.owner = np.searchsorted(self.ends, np.arange(len(self.library))).astype(np.int32)

    def hits(self, plus: list[_Segment]) -> list[Hit]:
        strands = [strand for stretch in plus for strand in (stretch, stretch.reversed())]
        jobs = [(tile, strands) for tile in self.tiles] if self.exhaustive else self._windows(strands)
        found = thread_map(lambda job: list(_align(*job)), jobs, label=f"Searching {plus[0].chrom}")
        return stitch([hit for hits in found for hit in hits])

    def _windows(self, strands: list[_Segment]) -> list[tuple[_Tile, list[_Segment]]]:
        """The tiles that have seed matches, each with the stretches around these."""
        codes, starts = join_codes([strand.codes for strand in strands], 1)

        def scan(block: slice) -> tuple[Integers, Integers]:
            scanned = codes[block.start : block.stop + 2 * MARGIN]
            place, other = seed_kernels.matches(scanned, self.library, self.bounds, self.places, self.owner).T
            tile, shift = self.owner[other].astype(np.int64), block.start + place - other
            first, last = (self.starts[tile] + shift - MARGIN).clip(0), self.ends[tile] + shift + MARGIN
            return union(tile * STRIDE + first, tile * STRIDE + last)

        found = thread_map(scan, blocks(len(codes), SEED_BLOCK), label=f"Scanning {strands[0].chrom}")
        start, end = union(*np.hstack(found))
        overlaps = intersect(start % STRIDE, end % STRIDE, starts[:-1], starts[1:] - 1)
        windows: dict[int, list[_Segment]] = {}
        for row, strand, first, last in zip(*overlaps, strict=True):
            window = strands[strand].cut(first - starts[strand], last - starts[strand])
            windows.setdefault(start[row] // STRIDE, []).append(window)
        return [(self.tiles[tile], own) for tile, own in windows.items()]


def _align(tile: _Tile, windows: list[_Segment]) -> Iterator[Hit]:
    from pyhmmer import easel, plan7

    alphabet = tile.hmm.alphabet
    digits = np.array([alphabet.symbols.index(letter) for letter in "ACGTN"], dtype=np.uint8)
    targets = easel.DigitalSequenceBlock(alphabet)
    for number, window in enumerate(windows):
        targets.append(easel.DigitalSequence(alphabet, name=str(number), sequence=digits[window.codes]))
    pipeline = plan7.LongTargetsPipeline(alphabet, strand="watson", window_length=2 * len(tile.consensus))
    for found in pipeline.search_hmm(tile.hmm, targets):
        if found.score >= tile.least_bits and not found.duplicate:
            chrom, strand, origin, _ = windows[int(found.name)]
            for share, columns, places in pieces(found.best_domain.alignment):
                yield Hit(chrom, strand, tile.query, share * found.score, tile.offset + columns, origin + places)
