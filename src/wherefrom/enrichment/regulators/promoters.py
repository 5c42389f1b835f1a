"""Rankings for a species that has no cisTarget database: score every promoter with every motif."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import UNKNOWN, Codes, join_codes
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers

MOST_BUILT_RANKS = 500_000_000
SITE_THRESHOLD = 0.8
_MOTIFS_PER_TASK = 64
_GENES_PER_STRATUM = 400
_MOST_STRATA = 20


def odds_matrix(counts: Floats, background: Floats | float = 0.25) -> Floats:
    """Width × 5: each base's odds under the motif, with a pseudocount of one site. An unknown base has none."""
    odds = (counts + 0.25) / (counts.sum(axis=1, keepdims=True) + 1) / background
    return np.pad(odds, ((0, 0), (0, 1)))


def _other_strand(odds: Floats) -> Floats:
    return odds[::-1, [3, 2, 1, 0, UNKNOWN]]


def find_sites(sequences: Sequence[Codes], counts: Floats) -> pd.DataFrame:
    """Windows on either strand whose log2 odds reach a share of the motif's best: sequence, start, strand, score."""
    codes, starts = join_codes(sequences, len(counts))
    forward = odds_matrix(counts)
    found = []
    for strand, odds in (("+", forward), ("-", _other_strand(forward))):
        with np.errstate(divide="ignore"):
            weights = np.log2(odds)
        scores = np.zeros(len(codes) - len(counts) + 1)
        for offset, column in enumerate(weights):
            scores += column.take(codes[offset : offset + len(scores)])
        at = np.flatnonzero(scores >= SITE_THRESHOLD * weights.max(axis=1).sum())
        rows = np.searchsorted(starts, at, side="right") - 1
        sites = {"sequence": rows, "start": at - starts[rows], "strand": strand, "score": scores[at]}
        found.append(pd.DataFrame(sites))
    return pd.concat(found).sort_values(["sequence", "start"], kind="stable", ignore_index=True)


def target_sites(targets: pd.DataFrame, promoters: Mapping[str, Codes], counts: Mapping[str, Floats]) -> pd.DataFrame:
    """Where each called motif sits in its targets' promoters."""
    rows = []
    for motif, genes in targets[targets["called"]].groupby("motif", sort=False)["gene"].unique().items():
        for at, start, strand, score in find_sites([promoters[gene] for gene in genes], counts[motif]).to_numpy():
            rows.append((motif, genes[at], start, start + len(counts[motif]), strand, score))
    return pd.DataFrame(rows, columns=["motif", "gene", "start", "end", "strand", "score"])


def total_odds(sequences: Sequence[Codes], motifs: Sequence[Floats], background: Floats) -> Floats:
    """Sequences × motifs: the odds summed over all windows of both strands, so weak and repeated sites count."""
    from wherefrom.enrichment.regulators.motif_kernels import WORD, summed_odds

    parts = np.array([max(-(-len(counts) // WORD), 2) for counts in motifs])
    codes, starts = join_codes(sequences, WORD * int(parts.max()))
    words = np.zeros(len(codes), np.uint16)
    for offset in range(WORD):
        words = words * np.uint16(5) + np.pad(codes[offset:], (0, offset), constant_values=UNKNOWN)
    totals = np.empty((len(sequences), len(motifs)), np.float32)

    def score(group: Integers) -> None:
        forward = [odds_matrix(motifs[motif], background) for motif in group]
        matrices = [*forward, *map(_other_strand, forward)]
        # Whole vector registers: the spare lanes are free.
        tables = np.zeros((parts[group[0]], 5**WORD, -(-len(matrices) // 32) * 32), np.float32)
        for lane, odds in enumerate(matrices):
            tables[:, :, lane] = _word_tables(odds, len(tables), WORD)
        out = np.zeros((len(sequences), tables.shape[2]), np.float32)
        summed_odds(words, starts, tables, np.empty_like(out[0]), out)
        totals[:, group] = out[:, : len(group)] + out[:, len(group) : len(matrices)]

    alike = [np.flatnonzero(parts == count) for count in np.unique(parts)]
    groups = [same[block] for same in alike for block in blocks(len(same), _MOTIFS_PER_TASK)]
    thread_map(score, groups, label="Scoring promoters")
    return totals


def _word_tables(odds: Floats, parts: int, word: int) -> Floats:
    columns = np.pad(odds, ((0, parts * word - len(odds)), (0, 0)), constant_values=1).reshape(parts, word, 5)
    tables = np.ones((parts, 1))
    for offset in range(word):
        tables = (tables[:, :, None] * columns[:, offset, None, :]).reshape(parts, -1)
    return tables


def rank_promoters(promoters: Sequence[Codes], motifs: Mapping[str, Floats], seed: int) -> Integers:
    """Zero-based ranks (genes × motifs) by odds per base.

    A promoter competes only with those of like GC content, so a GC-rich list does not recover every GC-rich motif.
    """
    if len(promoters) * len(motifs) > MOST_BUILT_RANKS:
        raise InputError(
            f"{len(promoters):,} promoters by {len(motifs):,} motifs is more than the limit of {MOST_BUILT_RANKS:,} "
            "ranks. Give one promoter a gene, or fewer motifs."
        )
    bases = np.array([np.bincount(promoter, minlength=UNKNOWN + 1)[:UNKNOWN] for promoter in promoters])
    known = np.maximum(bases.sum(axis=1), 1)
    both_strands = bases.sum(axis=0) + bases.sum(axis=0)[::-1] + 1
    scores = total_odds(promoters, list(motifs.values()), both_strands / both_strands.sum())
    rng = np.random.default_rng(seed)
    # Ties go by chance: the file's order would put gene families side by side.
    shuffled = rng.permutation(len(promoters))
    by_gc = shuffled[np.argsort((bases[:, 1:3].sum(axis=1) / known)[shuffled], kind="stable")]
    count = min(max(len(promoters) // _GENES_PER_STRATUM, 1), _MOST_STRATA)
    ranks = np.empty(scores.shape, np.int16 if len(promoters) <= 2**15 else np.int32)
    # Each motif deals its ranks to the strata in turn, like cards.
    for turn, stratum in enumerate(np.array_split(by_gc, count)):
        genes = rng.permutation(stratum)
        order = np.argsort(-(scores[genes] / known[genes, None].astype(np.float32)).T, axis=1, kind="stable")
        ranks[genes[order], np.arange(len(motifs))[:, None]] = np.arange(len(genes)) * count + turn
    return ranks
