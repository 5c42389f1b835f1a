"""Queries cut into short overlapping profiles. HMMER's work on a hit grows with the square of a profile's length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherefrom.core.sequences import UNKNOWN, Codes
from wherefrom.core.types import Flags, Floats
from wherefrom.loci.queries import RepeatQuery

TILE_LENGTH = 500
TILE_OVERLAP = 60
# Dfam's trusted cutoff is about 30 bits for a profile of a tile's length, and falls 1.8 bits for each doubling.
LEAST_BITS, BITS_PER_DOUBLING = 30.0, 1.8
# A prototype's base is kept, changed by a transition, or by either transversion.
_EMISSIONS = np.array([*(np.roll([0.70, 0.08, 0.14, 0.08], base) for base in range(4)), [0.25] * 4])
# HMMER's order: from a match (to match, insert, delete), from an insert (match, insert), from a delete (match, delete).
_TRANSITIONS = np.array([0.96, 0.02, 0.02, 0.25, 0.75, 0.25, 0.75])
_TANDEM_WINDOW, _TANDEM_MATCHES, _LONGEST_PERIOD = 24, 21, 12


@dataclass(frozen=True)
class Tile:
    query: int
    offset: int
    consensus: Codes
    emissions: Floats
    transitions: Floats  # into the first column, then out of each
    least_bits: float


def cut_tiles(number: int, query: RepeatQuery) -> list[Tile]:
    length = len(query.consensus)
    if query.hmm is None:
        emissions, transitions, trusted = _EMISSIONS[query.consensus], np.tile(_TRANSITIONS, (length + 1, 1)), None
    else:
        emissions, transitions = np.array(query.hmm.match_emissions)[1:], np.array(query.hmm.transition_probabilities)
        trusted = query.hmm.cutoffs.trusted1
    simple = simple_repeats(query.consensus)
    emissions[simple] = 0.25
    consensus = np.where(simple, UNKNOWN, query.consensus).astype(np.uint8)
    count = max(-((TILE_OVERLAP - length) // (TILE_LENGTH - TILE_OVERLAP)), 1)
    edges = np.linspace(0, length - TILE_OVERLAP, count + 1).astype(int)
    tiles = []
    for start, end in zip(edges[:-1], edges[1:] + TILE_OVERLAP, strict=True):
        bits = LEAST_BITS if trusted is None else trusted + BITS_PER_DOUBLING * np.log2(length / (end - start))
        tiles.append(
            Tile(number, int(start), consensus[start:end], emissions[start:end], transitions[start : end + 1], bits)
        )
    return tiles


def simple_repeats(codes: Codes) -> Flags:
    """Bases in microsatellites, which would match all over a genome."""
    simple, window = np.zeros(len(codes), dtype=bool), np.ones(_TANDEM_WINDOW, dtype=int)
    for period in range(1, _LONGEST_PERIOD + 1):
        periodic = np.convolve(codes[period:] == codes[:-period], window, "valid") >= _TANDEM_MATCHES
        simple |= np.convolve(periodic, np.ones(_TANDEM_WINDOW + period)) > 0
    return simple


def as_hmm(tile: Tile, pyhmmer: Any) -> Any:
    length = len(tile.consensus)
    hmm = pyhmmer.plan7.HMM(pyhmmer.easel.Alphabet.dna(), length, "tile")
    np.asarray(hmm.match_emissions)[:] = np.vstack([[1, 0, 0, 0], tile.emissions])
    np.asarray(hmm.insert_emissions)[:] = 0.25
    transitions = np.asarray(hmm.transition_probabilities)
    transitions[:] = tile.transitions
    transitions[[0, -1], 5:] = 1, 0
    transitions[-1, :3] = 1 - transitions[-1, 1], transitions[-1, 1], 0
    hmm.set_composition()
    hmm.set_consensus()
    # These steer only HMMER's filters. Across Dfam's calibrated profiles they depend on little but the length.
    statistics, shift = hmm.evalue_parameters, float(np.log2(length / 450))
    statistics.m_mu, statistics.v_mu, statistics.f_tau = -11.6 - shift, -13.2 - shift, -5.0 - shift
    statistics.m_lambda = statistics.v_lambda = statistics.f_lambda = 0.7
    return hmm
