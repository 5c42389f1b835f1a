"""Finding where given sequences, spliced or not, lie in a genome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherefrom.core.sequences import Codes, Record, encode, reverse_complement_codes
from wherefrom.probes.search.genome import Genome, Positions, pack_genome
from wherefrom.probes.search.hits import Hits, find_hits
from wherefrom.probes.search.seeds import EXACT

LEAST_SHARE = 0.9  # of a sequence that must match
_ANCHOR, _ANCHOR_STEP = 25, 8
_HIT_BUDGET, _FEWEST_HITS = 10_000_000, 50
_DIAGONALS, _RUNS = 150, 2000
_SHORTEST_RUN = 12
_LONGEST_INTRON = 1_000_000
_JUMP_COST = 5


@dataclass(frozen=True)
class Placement:
    """The stretches of the genome that equal the sequence, in order on the genome's axis."""

    starts: Positions
    ends: Positions
    reverse: bool
    share: float
    copies: int = 1  # how many places match the whole sequence, if more than one does


def locate(genome: Genome, sequences: Sequence[Record]) -> list[Placement | None]:
    """The best place of each sequence, or None where too little of it matches."""
    packed = pack_genome(sequences)
    offsets = [np.arange(0, length - _ANCHOR + 1, _ANCHOR_STEP) for length in packed.lengths.tolist()]
    anchors = np.concatenate([start + own for start, own in zip(packed.starts, offsets, strict=True)])
    limit = max(_HIT_BUDGET // max(len(anchors), 1), _FEWEST_HITS)
    hits = find_hits(genome, packed.windows(anchors, _ANCHOR), _ANCHOR, limit=limit, tolerance=EXACT)
    return [
        _place(genome, encode(sequence.letters), own, hits.of(np.arange(end - len(own), end)))
        for sequence, own, end in zip(sequences, offsets, np.cumsum(list(map(len, offsets))), strict=True)
    ]


def _place(genome: Genome, codes: Codes, offsets: Positions, hits: Hits) -> Placement | None:
    strands = codes, reverse_complement_codes(codes)
    runs: tuple[list[Positions], list[Positions]] = [], []
    whole = []
    for diagonal, reverse in _best_diagonals(len(codes), offsets, hits):
        found = _equal_runs(genome, strands[reverse], diagonal)
        if len(found) == 1 and found[0, 1] - found[0, 0] == len(codes):
            whole.append((diagonal, bool(reverse)))
        runs[reverse].append(found)
    if whole:
        start, backwards = min(whole)
        return Placement(np.array([start]), np.array([start + len(codes)]), backwards, 1.0, len(whole))
    chains = [_chain(genome, np.concatenate(own), bool(turn), len(codes)) for turn, own in enumerate(runs) if own]
    best = max(chains, key=lambda chain: chain.share, default=None)
    return best if best and best.share >= LEAST_SHARE else None


def _best_diagonals(length: int, offsets: Positions, hits: Hits) -> list[tuple[int, int]]:
    """Where the sequence would begin, and on which strand, by the votes of its anchors. A rare anchor counts most."""
    offset = np.where(hits.reverse, length - _ANCHOR - offsets[hits.probe], offsets[hits.probe])
    keys, members = np.unique(2 * (hits.start - offset) + hits.reverse, return_inverse=True)
    votes = np.bincount(members, 1 / hits.counts()[hits.probe])
    return [divmod(key, 2) for key in keys[np.argsort(-votes, kind="stable")[:_DIAGONALS]].tolist()]


def _equal_runs(genome: Genome, codes: Codes, diagonal: int) -> Positions:
    """Rows of start and end in the sequence, and the diagonal."""
    first = max(-diagonal, 0)
    text = genome.codes(diagonal + first, diagonal + len(codes))
    equal = text == codes[first : first + len(text)]
    runs = first + np.flatnonzero(np.diff(equal, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_RUN]
    return np.column_stack([runs, np.full(len(runs), diagonal)])


def _chain(genome: Genome, runs: Positions, reverse: bool, length: int) -> Placement:
    """The runs, in order in both the sequence and one record of the genome, that cover most of the sequence."""
    runs = runs[np.argsort(runs[:, 0] - runs[:, 1], kind="stable")[:_RUNS]]
    starts, ends, diagonals = runs[np.argsort(runs[:, 1], kind="stable")].T
    records = genome.locate(ends + diagonals - 1)[0]
    scores, previous = (ends - starts).astype(float), np.full(len(runs), -1)
    for run in range(1, len(runs)):
        jump = diagonals[run] - diagonals[:run]
        begin = np.maximum(starts[run], ends[:run] - np.minimum(jump, 0))
        follows = (records[:run] == records[run]) & (begin < ends[run]) & (jump <= _LONGEST_INTRON)
        totals = (scores[:run] + ends[run] - begin - _JUMP_COST * (jump != 0) - abs(jump) / _LONGEST_INTRON) * follows
        if totals.max() > scores[run]:
            scores[run], previous[run] = totals.max(), totals.argmax()
    chain = [int(scores.argmax())]
    while previous[chain[0]] >= 0:
        chain.insert(0, previous[chain[0]])
    starts, ends, diagonals = starts[chain], ends[chain], diagonals[chain]
    starts[1:] = np.maximum(starts[1:], ends[:-1] - np.minimum(np.diff(diagonals), 0))
    share = float((ends - starts).sum() / length)
    # Runs that touch in the genome have an insertion between them, which no probe may cross.
    starts[1:] += (starts + diagonals)[1:] == (ends + diagonals)[:-1]
    return Placement(starts + diagonals, ends + diagonals, reverse, share)
