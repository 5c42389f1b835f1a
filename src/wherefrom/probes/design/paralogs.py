"""The signal that probes take from other loci, through sites too distant for a design to see as well as near ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.sequences import UNKNOWN, Codes, Words, encode, pack, reverse_complement
from wherefrom.core.types import Floats
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import LONGEST
from wherefrom.probes.search.align_kernels import find_closest

MOST_MISMATCHES = 6  # beyond this, a site is no closer than unrelated sequence comes
UNSEEN_SHARE = 0.2  # assumed without a sequence: typical of a site three mismatches away
SOURCES_PER_FAMILY, SOURCES_FOR_ALL = 50, 10
# As a share of a probeset's own level. It is under 1 because one that binds many copies can outshine each of them.
WEAKEST_SOURCE = 0.5


def leaked_signal(
    probes: pd.DataFrame,
    signals: pd.Series,
    asked: pd.Index,
    sequences: Mapping[str, str],
    model: HybridisationModel,
    average: str,
) -> pd.DataFrame:
    """For each asked probeset, the `signal` that other loci could give it and the `paralog` that gives most.

    `probes` is a design's table with each locus's `family`, `signals` is by probeset on the linear scale, and
    `sequences` holds the plus strands of loci. `average`, median or mean, is how signals combine their probes.
    """
    typical_affinity = probes.groupby("probeset")["affinity"].transform("median")
    probes = probes.assign(level=probes["probeset"].map(signals) / typical_affinity).dropna(subset="level")
    transcripts = probes.sort_values("level", ascending=False, kind="stable").drop_duplicates(["locus", "strand"])
    probes = probes[probes["probeset"].isin(asked)]
    if probes.empty:
        return pd.DataFrame({"signal": 0.0, "paralog": ""}, asked)
    levels, paralogs = _leaked_levels(probes, transcripts, sequences, model)
    table = pd.DataFrame({"signal": levels * probes["affinity"], "paralog": paralogs, "probeset": probes["probeset"]})
    by_paralog = table.groupby(["probeset", "paralog"], as_index=False)["signal"].sum()
    chief = by_paralog.sort_values("signal", kind="stable").groupby("probeset")["paralog"].last()
    return pd.DataFrame({"signal": table.groupby("probeset")["signal"].agg(average), "paralog": chief})


def _leaked_levels(
    probes: pd.DataFrame, transcripts: pd.DataFrame, sequences: Mapping[str, str], model: HybridisationModel
) -> tuple[Floats, NDArray[np.object_]]:
    """The level of its own target that each probe would report, and the locus that adds most to it."""
    length = len(probes["sequence"].iloc[0])
    words, own = pack(probes["sequence"].tolist(), length), probes["level"].to_numpy()
    loci, relatives = probes["locus"].to_numpy(object), probes.groupby("family").indices
    # The design's own worst off-target may be gapped, or of any family.
    paralogs = probes["worst_locus"].to_numpy(object, copy=True)
    known = probes["worst_locus"].map(transcripts.groupby("locus")["level"].max()).to_numpy(float)
    known = np.where((known > WEAKEST_SOURCE * own) & (paralogs != loci), known * probes["worst_ratio"], 0)
    total, largest = np.zeros(len(probes)), known.copy()

    strongest = np.arange(len(transcripts)) < SOURCES_FOR_ALL
    sources = transcripts[strongest | (transcripts.groupby("family").cumcount() < SOURCES_PER_FAMILY)]
    for rank, source in enumerate(sources.itertuples()):
        for_all = rank < SOURCES_FOR_ALL and source.locus in sequences
        rows = np.arange(len(probes)) if for_all else relatives.get(source.family, np.zeros(0, int))
        rows = rows[(source.level > WEAKEST_SOURCE * own[rows]) & (loci[rows] != source.locus)]
        taken = np.full(len(rows), source.level * UNSEEN_SHARE)
        if len(rows) and (plus := sequences.get(source.locus)) is not None:
            # The model's ratios include background, so they overstate the share. That leaves room for its error.
            transcript = reverse_complement(plus) if source.strand == "-" else plus
            taken = source.level * closest_shares(words[rows], length, transcript, model)
        total[rows] += taken
        paralogs[rows[taken > largest[rows]]] = source.locus
        largest[rows] = np.maximum(largest[rows], taken)
    return np.maximum(total, known), paralogs


def closest_shares(probes: Words, length: int, transcript: str, model: HybridisationModel) -> Floats:
    """Each probe's affinity for its closest site in a transcript, however distant, over that for its own target."""
    tiles, shares = _known_tiles(encode(transcript), length), np.zeros(len(probes))
    if len(tiles):
        closest = np.empty(len(probes), np.int64)
        find_closest(probes, tiles, closest)
        near = closest >> 32 <= MOST_MISMATCHES
        duplexes = Duplexes.of_length(probes[near], tiles[closest[near] & 0xFFFFFFFF], length)
        shares[near] = np.divide(*model.affinity_and_perfect(duplexes))
    return shares


def _known_tiles(codes: Codes, length: int) -> Words:
    """Every window that has no unknown base. Each step doubles the bases in a word."""
    words = np.append(codes & 3, np.zeros(LONGEST, np.uint8)).astype(np.uint64)
    for width in (1, 2, 4, 8, 16):
        words = words[:-width] << np.uint64(2 * width) | words[width:]
    unknown = np.append(0, np.cumsum(codes >= UNKNOWN))
    return words[np.flatnonzero(unknown[length:] == unknown[:-length])] >> np.uint64(2 * (LONGEST - length))
