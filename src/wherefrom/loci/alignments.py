"""Hits with their alignments, so that a place on the query can be carried to the genome."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from wherefrom.core.types import Integers

LONGEST_GAP = 50  # a longer insertion or deletion ends a hit, so that a nested repeat stays outside it
SHORTEST_PIECE = 20
_SAME_DIAGONAL = 20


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
