"""Hits aligned to their probes, in the form that the hybridisation model scores."""

import numpy as np

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.weights import UNPAIRED
from wherefrom.probes.search.align_kernels import Text, align_sites
from wherefrom.probes.search.genome import Genome, Positions


def align(genome: Genome, probes: Words, length: int, starts: Positions, reverse: Flags, gaps: bool = True) -> Duplexes:
    """One duplex for each hit, given with its probe. An unknown base of the genome is a mismatch."""
    queries = np.where(reverse, reverse_complement_words(probes, length), probes)
    sites, outcomes = np.empty_like(queries), np.empty((2, len(queries)), np.int8)
    text = Text(genome.words, genome.unknown, genome.edges)
    align_sites(text, queries, length, np.ascontiguousarray(starts), gaps, sites, outcomes)
    return turned(Duplexes(queries, sites, np.full(len(queries), length, np.int8), *outcomes), length, reverse)


def turned(duplexes: Duplexes, length: int, rows: Flags | bool = True) -> Duplexes:
    """In these rows, the duplex that the probe's reverse complement makes with the other strand."""
    unpaired, gapped = duplexes.extras == UNPAIRED, rows & duplexes.gapped
    return Duplexes(
        np.where(rows, reverse_complement_words(duplexes.probes, length), duplexes.probes),
        np.where(rows, reverse_complement_words(duplexes.sites, length), duplexes.sites),
        duplexes.lengths,
        np.where(gapped, length - duplexes.gaps - unpaired, duplexes.gaps),
        np.where(gapped & ~unpaired, 3 - duplexes.extras, duplexes.extras),
    )


def site_lengths(duplexes: Duplexes) -> Integers:
    return np.asarray(duplexes.lengths + duplexes.gapped * np.where(duplexes.extras == UNPAIRED, -1, 1))
