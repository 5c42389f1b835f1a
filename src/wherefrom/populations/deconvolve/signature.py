"""Bulk expression and a reference on one scale, and the marker genes that the fit uses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.composition import PopulationReference
from wherefrom.core.errors import InputError
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers

# Levels are in units of a typical expressed gene, which is about 50 TPM.
FAINT = 0.2  # a fold between levels below this counts for little
MOST_MARKERS = 300  # of one population
_LEAST_FOLD = 1.2
_ERRORS = 0.5  # standard errors taken off a fold; more would favour the abundant genes, whose bias is shared
_GENOME_WIDE = 2000
_TOTAL_ROUNDS = 5
_LONGEST_SIGNATURE = 5000


@dataclass(frozen=True)
class SharedGenes:
    """The genes that the bulk and the reference share, each table in units of its typical gene."""

    bulk: Floats  # genes × samples, with NaN for gaps
    mean: Floats  # of each gene in the bulk
    profiles: Floats  # genes × populations
    errors: Floats
    background: float  # what the bulk's platform reads for a silent gene
    is_signature: bool  # the reference holds markers alone


@dataclass(frozen=True)
class Markers:
    rows: Integers  # of the study, by population and then by rank
    population: Integers
    rank: Integers  # from zero, within the population
    log_fold: Floats


def on_one_scale(bulk: pd.DataFrame, reference: PopulationReference) -> SharedGenes:
    """`bulk` is linear and holds all its genes. `reference` holds the shared ones, under the bulk's ids."""
    profiles, errors = reference.profiles.to_numpy(), reference.errors.to_numpy()
    values = bulk.to_numpy()
    shared = values[bulk.index.get_indexer(reference.profiles.index)]
    totals = shared.sum(axis=0)
    if has_gaps := np.isnan(totals).any():
        totals = np.nansum(shared, axis=0)
    if not totals.all():
        raise InputError(f"None of the reference's genes is expressed in {bulk.columns[totals == 0][0]}. Leave it out.")
    if has_gaps:
        # A sample's total lacks its missing genes. Theirs is the part that they have in the other samples.
        gaps, measured = np.isnan(shared), totals
        for _ in range(_TOTAL_ROUNDS):
            parts = np.nansum(shared, axis=1) / (~gaps @ totals)
            totals = measured * parts.sum() / (parts @ ~gaps)
    shared /= totals
    mean = np.nanmean(shared, axis=1) if has_gaps else shared.mean(axis=1)
    unit = _typical(mean)
    shared /= unit
    every = slice(None, None, len(totals) // 10 + 1)
    background = _background(values[:, every] / totals[every]) / unit
    is_signature = len(profiles) < _LONGEST_SIGNATURE and _mostly_markers(profiles)
    if is_signature:
        note(f"Most genes of {reference.source} are markers, so its columns are taken to be on one scale already.")
    sizes = 1.0 if is_signature or reference.rna_content else profiles.sum(axis=0)
    profiles = profiles / sizes
    profiles = np.maximum(profiles - (0 if is_signature else _background(profiles)), 0)
    scale = _typical(profiles.mean(axis=1))
    return SharedGenes(shared, mean / unit, profiles / scale, errors / sizes / scale, background, is_signature)


def choose_markers(study: SharedGenes) -> Markers:
    """Each population's genes, ranked by how far they surely stand above the other populations.

    The choice never looks at the bulk. Genes that are high there are chosen for their bias, which then cannot cancel.
    """
    genes, count = study.profiles.shape
    top, every = study.profiles.argmax(axis=1), np.arange(genes)
    own = np.maximum(study.profiles - _ERRORS * study.errors, 0)[every, top]
    others = study.profiles + _ERRORS * study.errors
    others[every, top] = 0
    # Against the runner-up alone, the genes of a lineage would be lost; against the mean alone, those that split it.
    rest = np.sqrt((others.max(axis=1) + FAINT) * (others.sum(axis=1) / (count - 1) + FAINT))
    log_fold = np.log((own + FAINT) / rest)
    usable = np.flatnonzero((log_fold > np.log(_LEAST_FOLD)) & (study.mean > 0))
    rows = usable[np.lexsort((-log_fold[usable], top[usable]))]
    rank = np.arange(len(rows)) - np.searchsorted(top[rows], top[rows])
    # Equal folds share a rank, so that the order of the genes has no say.
    tied = (np.diff(log_fold[rows], prepend=np.inf) > -1e-9) & (rank > 0)
    rank = rank[np.maximum.accumulate(np.where(tied, 0, np.arange(len(rows))))]
    rows, rank = rows[rank < MOST_MARKERS], rank[rank < MOST_MARKERS]
    return Markers(rows, top[rows], rank, log_fold[rows])


def _typical(levels: Floats) -> float:
    """A geometric mean that neither the many silent genes nor the few abundant ones decide."""
    expressed = levels[levels > 0]
    return float(np.exp(np.average(np.log(expressed), weights=np.sqrt(expressed))))


def _background(levels: Floats) -> float:
    """The level of a silent gene. A short table shows it only if its values pile up there, as an array's do."""
    lowest, low = np.nanquantile(levels, [0.01, 0.1])
    return float(lowest) if len(levels) >= _GENOME_WIDE or low < 1.5 * lowest else 0.0


def _mostly_markers(profiles: Floats) -> bool:
    """Whether even the well-expressed genes stand out in some population. Then a column's total is not its RNA."""
    ordered = np.sort(profiles / profiles.sum(axis=0), axis=1)
    ordered = ordered[ordered[:, -1] >= np.median(ordered[:, -1])]
    return bool(np.mean(ordered[:, -1] > 3 * ordered[:, (profiles.shape[1] - 1) // 2]) > 0.75)
