"""Finding each list's motifs, and their targets, in a database of rankings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.rankings import Rankings
from wherefrom.core.run import note
from wherefrom.core.threads import blocks
from wherefrom.core.types import Integers
from wherefrom.enrichment.recovery import leading_edge, rank_within, recover, recovery_curve, recovery_envelope
from wherefrom.stats.fdr import benjamini_hochberg

PAPER_NES = 4.0
# iRegulon's own default: a motif above it gets its leading edge even if it is not called.
_NES_WITH_EDGE = 3.0
_RANKS_PER_BLOCK = 30_000_000
_CURVES_KEPT = 3


@dataclass(frozen=True)
class Calling:
    fdr: float = 0.05
    nes: float | None = None  # call by this cut-off, not by q
    top_share: float = 0.03
    max_rank: int = 5000


@dataclass(frozen=True)
class Regulons:
    motifs: pd.DataFrame
    targets: pd.DataFrame
    curves: dict[str, pd.DataFrame]  # by list: the mean, the threshold and the best motifs' recovery, by rank
    total: int


def find_regulons(
    lists: dict[str, list[str]], background: list[str] | None, rankings: Rankings, calling: Calling
) -> Regulons:
    """The lists and the background hold genes of the catalogue; the background includes the lists."""
    known = pd.Index(rankings.catalogue.genes, dtype=object)
    if known.has_duplicates:
        raise InputError(f"{rankings.catalogue.source} ranks the gene {known[known.duplicated()][0]} twice.")
    listed = pd.Index(list(dict.fromkeys(gene for genes in lists.values() for gene in genes)), dtype=object)
    ranks, total = _ranks(rankings, known.get_indexer(listed), known.isin(background) if background else None)
    if round(calling.top_share * total) < 2:
        raise InputError(
            f"Only {total} genes are ranked, so the top {calling.top_share:.0%} is empty. Raise --top-share."
        )
    motifs, targets, curves = [], [], {}
    for name, genes in lists.items():
        if len(genes) == total:
            raise InputError(f"The list {name} holds every ranked gene, so nothing can stand out.")
        own = ranks if len(lists) == 1 else ranks[listed.get_indexer(genes)]
        table, edges, curves[name] = _one_list(own, np.array(genes, dtype=object), rankings.motifs, total, calling)
        for frame in (table, edges):
            frame.insert(1, "list", name)
        motifs.append(table)
        targets.append(edges)
    return Regulons(pd.concat(motifs, ignore_index=True), pd.concat(targets, ignore_index=True), curves, total)


def _ranks(rankings: Rankings, rows: Integers, tested: np.ndarray | None) -> tuple[Integers, int]:
    ranks, present = rankings.read(rows), len(rankings.catalogue.genes)
    total = max(present, int(ranks.max()) + 1)
    if tested is None or (tested.all() and total == present):
        if total > present + 1:
            note(f"{rankings.catalogue.source} holds {present:,} genes of a longer ranking, taken to be of {total:,}.")
        return ranks, total
    # Read whichever is fewer: the genes that were tested, or those that were not.
    dropped = total == present and tested.mean() > 0.5
    others = np.flatnonzero(tested != dropped)
    parts = (rankings.read(others[part]) for part in blocks(len(others), _RANKS_PER_BLOCK // len(rankings.motifs) + 1))
    note(f"Ranked the {tested.sum():,} tested genes among themselves, out of {present:,} in the database.")
    return rank_within(ranks, total, parts, dropped=bool(dropped)), int(tested.sum())


def _one_list(
    ranks: Integers, genes: np.ndarray, motifs: list[str], total: int, calling: Calling
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    found = recover(ranks, total, calling.top_share)
    q = benjamini_hochberg(found.p)
    called = q <= calling.fdr if calling.nes is None else found.nes >= calling.nes
    order = np.argsort(-found.auc, kind="stable")
    depth = min(calling.max_rank, total - 1)
    mean, spread = recovery_envelope(ranks, depth)
    threshold = mean + 2 * spread
    edge, sizes = np.full(len(motifs), np.nan), np.full(len(motifs), np.nan)
    rows: list[tuple[str, str, int]] = []
    for motif in order[(called | (found.nes >= _NES_WITH_EDGE))[order]]:
        column = ranks[:, motif]
        peak = leading_edge(column, threshold)
        # Among very few motifs, none can stand two deviations above the rest.
        edge[motif] = found.cutoff - 1 if peak is None else peak
        members = np.argsort(column)[: np.count_nonzero(column <= edge[motif])]
        sizes[motif] = len(members)
        rows += [
            (motifs[motif], gene, rank) for gene, rank in zip(genes[members], column[members].tolist(), strict=True)
        ]
    table = pd.DataFrame(
        {"motif": motifs, "auc": found.auc, "nes": found.nes, "p": found.p, "q": q, "called": called,
         "p_random": found.p_random, "rank_at_max": pd.array(edge, "Int64"), "targets": pd.array(sizes, "Int64")}
    ).iloc[order]  # fmt: skip
    targets = pd.DataFrame(rows, columns=["motif", "gene", "rank"]).astype({"rank": int})
    targets["called"] = targets["motif"].isin(table.loc[table["called"], "motif"])
    best = [pd.Series(recovery_curve(ranks[:, motif], depth), name=motifs[motif]) for motif in order[:_CURVES_KEPT]]
    return (
        table,
        targets,
        pd.concat([pd.Series(mean, name="mean"), pd.Series(threshold, name="threshold"), *best], axis=1),
    )
