"""Hits aligned to their probes, in the form that the hybridisation model scores."""

from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import UNPAIRED
from wherefrom.probes.search.align_kernels import Text, align_sites
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.seeds import Tolerance


@dataclass(frozen=True)
class AlignedSites:
    """A gapped site may also pair without its gap, from either end. It binds as the best of its forms does."""

    duplexes: Duplexes  # each hit's alignment with the fewest edits
    stretches: Integers  # the most bases in a row that match, in any form
    other_forms: Duplexes
    owners: Positions  # the hit of each other form
    length: int

    def __getitem__(self, rows: Flags) -> "AlignedSites":
        kept = rows[self.owners]
        owners = np.cumsum(rows)[self.owners[kept]] - 1
        return AlignedSites(self.duplexes[rows], self.stretches[rows], self.other_forms[kept], owners, self.length)

    @property
    def edits(self) -> Integers:
        return self.duplexes.mismatches + self.duplexes.gapped

    @property
    def lengths(self) -> Integers:
        """In the genome."""
        return self.length + _shifts(self.duplexes)

    def affinity(self, model: HybridisationModel) -> Floats:
        affinity = model.affinity(self.duplexes)
        np.maximum.at(affinity, self.owners, model.affinity(self.other_forms))
        return affinity

    def turned(self, rows: Flags | bool = True) -> "AlignedSites":
        """In these rows, what the probe's reverse complement makes with the other strand."""
        others = _turned(self.other_forms, self.length, np.broadcast_to(rows, len(self.duplexes))[self.owners])
        return replace(self, duplexes=_turned(self.duplexes, self.length, rows), other_forms=others)


def align(
    genome: Genome, probes: Words, length: int, starts: Positions, reverse: Flags, tolerance: Tolerance
) -> AlignedSites:
    """The hits of a search with this tolerance, each given with its probe. An unknown base is a mismatch."""
    queries = np.where(reverse, reverse_complement_words(probes, length), probes)
    duplexes, stretches = _align_forward(genome, queries, length, starts, tolerance.gaps)
    gapped = np.flatnonzero(duplexes.gapped)
    owners, either_end = np.tile(gapped, 2), np.append(starts[gapped], starts[gapped] + _shifts(duplexes[gapped]))
    others, their_stretches = _align_forward(genome, queries[owners], length, either_end, False)
    np.maximum.at(stretches, owners, their_stretches)
    real = (others.mismatches <= tolerance.mismatches) | (their_stretches >= (tolerance.stretch or length))
    return AlignedSites(duplexes, stretches, others[real], owners[real], length).turned(reverse)


def _align_forward(
    genome: Genome, queries: Words, length: int, starts: Positions, gaps: bool
) -> tuple[Duplexes, Integers]:
    sites, outcomes = np.empty_like(queries), np.empty((3, len(queries)), np.int8)
    text = Text(genome.words, genome.unknown, genome.edges)
    align_sites(text, queries, length, np.ascontiguousarray(starts), gaps, sites, outcomes)
    return Duplexes(queries, sites, np.full(len(queries), length, np.int8), *outcomes[:2]), outcomes[2]


def _turned(duplexes: Duplexes, length: int, rows: Flags | bool) -> Duplexes:
    unpaired, gapped = duplexes.extras == UNPAIRED, rows & duplexes.gapped
    return Duplexes(
        np.where(rows, reverse_complement_words(duplexes.probes, length), duplexes.probes),
        np.where(rows, reverse_complement_words(duplexes.sites, length), duplexes.sites),
        duplexes.lengths,
        np.where(gapped, length - duplexes.gaps - unpaired, duplexes.gaps),
        np.where(gapped & ~unpaired, 3 - duplexes.extras, duplexes.extras),
    )


def _shifts(duplexes: Duplexes) -> Integers:
    return np.asarray(duplexes.gapped * np.where(duplexes.extras == UNPAIRED, -1, 1))
