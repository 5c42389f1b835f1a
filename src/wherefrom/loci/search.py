"""Find copies of queries in a genome: seeds pick out windows, and nhmmer aligns each tile to its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from wherefrom.core.errors import InputError, require
from wherefrom.core.intervals import STRIDE, intersect, union
from wherefrom.core.sequences import UNKNOWN, Codes, Record, encode
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Integers
from wherefrom.loci import seed_kernels
from wherefrom.loci.alignments import Hit, hits_of_alignment, stitch
from wherefrom.loci.queries import RepeatQuery, reverse_strand
from wherefrom.loci.tiles import TILE_LENGTH, Tile, as_hmm, cut_tiles

BATCH_BASES = 1 << 24  # short sequences are searched together
SEED_BLOCK = 1 << 20
MARGIN = 60  # bases on each side of where a tile would lie if it had no gaps
_Sequences = dict[tuple[str, int], Codes]  # by name and offset


@dataclass(frozen=True)
class _Strands:
    """Both strands of some sequences, end to end, each read from its 5' end."""

    codes: Codes
    starts: Integers
    ends: Integers
    names: list[str]  # strand 2n is the plus strand of sequence n, and 2n + 1 its minus strand
    offsets: list[int]  # of each sequence in the one that it was cut from


@dataclass(frozen=True)
class _Seeds:
    tiles: list[Tile]
    library: Codes
    bounds: Integers
    places: Integers
    owner: Integers
    starts: Integers
    lengths: Integers


def find_copies(
    genome: Iterable[Record], queries: Sequence[RepeatQuery], chosen: Flags, *, exhaustive: bool = False
) -> tuple[list[Hit], dict[str, int]]:
    """The hits of the chosen queries, and the length of each sequence. `exhaustive` skips the seeds.

    The other queries are searched for only under those hits, which they may explain better.
    """
    pyhmmer = require("pyhmmer", extra="hmmer")
    seeds, rivals = (_index(queries, which) if which.any() else None for which in (chosen, ~chosen))
    hits: list[Hit] = []
    lengths: dict[str, int] = {}
    for sequences in _batches(genome, lengths):
        found = _search(sequences, seeds, pyhmmer, exhaustive)
        hits += found + _search(_stretches(sequences, found), rivals, pyhmmer, exhaustive)
    return hits, lengths


def _search(sequences: _Sequences, seeds: _Seeds | None, pyhmmer: Any, exhaustive: bool) -> list[Hit]:
    if not sequences or not seeds:
        return []
    codes, starts, lengths = _joined([strand for plus in sequences.values() for strand in (plus, reverse_strand(plus))])
    strands = _Strands(codes, starts, starts + lengths, *map(list, zip(*sequences, strict=True)))
    windows = [(strands.starts, strands.ends)] * len(seeds.tiles) if exhaustive else _windows(strands, seeds)
    jobs = [(tile, *window) for tile, window in zip(seeds.tiles, windows, strict=True) if len(window[0])]
    found = thread_map(partial(_align, strands, pyhmmer), jobs, label=f"Searching {strands.names[0]}")
    return stitch([hit for tile_hits in found for hit in tile_hits])


def _stretches(sequences: _Sequences, hits: list[Hit]) -> _Sequences:
    """The bases under the hits, and a tile's length on each side."""
    stretches = {}
    for name, own in groupby(hits, key=lambda hit: hit.chrom):
        starts, ends = np.array([hit.span() for hit in own]).T
        for start, end in zip(*union((starts - TILE_LENGTH).clip(0), ends + TILE_LENGTH), strict=True):
            stretches[name, int(start)] = sequences[name, 0][start:end]
    return stretches


def _batches(genome: Iterable[Record], lengths: dict[str, int]) -> Iterator[_Sequences]:
    waiting: _Sequences = {}
    bases = 0
    for record in genome:
        if record.name in lengths:
            raise InputError(f"The genome has more than one sequence named {record.name}.")
        lengths[record.name] = len(record.letters)
        if record.letters:
            waiting[record.name, 0] = encode(record.letters)
            bases += len(record.letters)
        if bases >= BATCH_BASES:
            yield waiting
            waiting, bases = {}, 0
    if waiting:
        yield waiting


def _joined(pieces: list[Codes]) -> tuple[Codes, Integers, Integers]:
    """The pieces with an unknown base before, between and after them; their starts; their lengths."""
    gap, lengths = np.array([UNKNOWN], dtype=np.uint8), np.array([len(piece) for piece in pieces])
    codes = np.concatenate([gap, *(part for piece in pieces for part in (piece, gap))])
    return codes, np.cumsum(lengths + 1) - lengths, lengths


def _index(queries: Sequence[RepeatQuery], chosen: Flags) -> _Seeds:
    tiles = [tile for number in np.flatnonzero(chosen).tolist() for tile in cut_tiles(number, queries[number])]
    library, starts, lengths = _joined([tile.consensus for tile in tiles])
    bucket = seed_kernels.buckets(library)
    places = np.argsort(bucket, kind="stable")[np.count_nonzero(bucket < 0) :].astype(np.int32)
    sizes = np.bincount(bucket[places], minlength=1 << seed_kernels.BUCKET_BITS)
    owner = (np.searchsorted(starts, np.arange(len(library)), side="right") - 1).clip(0).astype(np.int32)
    return _Seeds(tiles, library, np.append(0, np.cumsum(sizes)).astype(np.int32), places, owner, starts, lengths)


def _windows(strands: _Strands, seeds: _Seeds) -> list[tuple[Integers, Integers]]:
    """For each tile, the stretches around its seed matches."""

    def scan(block: slice) -> tuple[Integers, Integers]:
        codes = strands.codes[block.start : block.stop + 2 * MARGIN]
        place, other = seed_kernels.matches(codes, seeds.library, seeds.bounds, seeds.places, seeds.owner).T
        tile = seeds.owner[other].astype(np.int64)
        start = block.start + place - (other - seeds.starts[tile])
        return union(tile * STRIDE + (start - MARGIN).clip(0), tile * STRIDE + start + seeds.lengths[tile] + MARGIN)

    found = thread_map(scan, blocks(len(strands.codes), SEED_BLOCK), label=f"Scanning {strands.names[0]}")
    start, end = union(*map(np.concatenate, zip(*found, strict=True)))
    row, _, first, last = intersect(start % STRIDE, end % STRIDE, strands.starts, strands.ends)
    cuts = np.searchsorted(start[row] // STRIDE, np.arange(1, len(seeds.starts)))
    return list(zip(np.split(first, cuts), np.split(last, cuts), strict=True))


def _align(strands: _Strands, pyhmmer: Any, job: tuple[Tile, Integers, Integers]) -> list[Hit]:
    tile, starts, ends = job
    easel = pyhmmer.easel
    alphabet = easel.Alphabet.dna()
    digits = np.array([alphabet.symbols.index(letter) for letter in "ACGTN"], dtype=np.uint8)
    windows = [
        easel.DigitalSequence(alphabet, name=str(start), sequence=digits[strands.codes[start:end]])
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    pipeline = pyhmmer.plan7.LongTargetsPipeline(alphabet, strand="watson", window_length=2 * len(tile.consensus))
    hits = []
    for found in pipeline.search_hmm(as_hmm(tile, pyhmmer), easel.DigitalSequenceBlock(alphabet, windows)):
        if found.score >= tile.least_bits and not found.duplicate:
            alignment = found.best_domain.alignment
            start = int(found.name) + alignment.target_from - 1
            strand = int(np.searchsorted(strands.starts, start, side="right")) - 1
            minus = strand % 2 == 1
            offset = strands.offsets[strand // 2]
            start -= strands.ends[strand] + offset if minus else strands.starts[strand] - offset
            template = Hit(strands.names[strand // 2], minus, tile.query, found.score, starts[:0], starts[:0])
            hits += hits_of_alignment(template, alignment, tile.offset + alignment.hmm_from - 1, start)
    return hits
