"""Finding each list's motifs, and their targets, in a database of rankings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError
from wherefrom.core.rankings import Rankings
from wherefrom.core.run import note
from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.enrichment.families import across_families, refuse_too_many_tests, within_families
from wherefrom.enrichment.regulators.recovery import (
    MotifRecovery,
    leading_edge,
    rank_within,
    recover,
    recovery_curve,
    recovery_envelope,
)

PAPER_NES = 4.0
# iRegulon's own default: a motif above it gets its leading edge even if it is not called.
_NES_WITH_EDGE = 3.0
_RANKS_PER_BLOCK = 30_000_000
_CURVES_KEPT = 3


@dataclass(frozen=True)
class MotifRules:
    fdr: float = 0.05
    nes: float | None = None  # call by this cut-off, not by q
    top_share: float = 0.03
    max_rank: int = 5000

    def __post_init__(self) -> None:
        if not (0 < self.fdr < 1 and 0 < self.top_share <= 0.5 and self.max_rank > 0):
            raise OptionError("--fdr must lie between 0 and 1, --top-share between 0 and 0.5, and --max-rank above 0.")


@dataclass(frozen=True)
class Regulons:
    motifs: pd.DataFrame
    targets: pd.DataFrame
    curves: dict[str, pd.DataFrame]  # by list: the mean, the threshold and the best motifs' recovery, by rank
    total: int


def find_regulons(
    lists: dict[str, list[str]], background: list[str] | None, rankings: Rankings, rules: MotifRules
) -> Regulons:
    """The lists and the background hold genes of the catalogue; the background includes the lists."""
    known = pd.Index(rankings.catalogue.genes, dtype=object)
    if known.has_duplicates:
        raise InputError(f"{rankings.catalogue.source} ranks the gene {known[known.duplicated()][0]} twice.")
    refuse_too_many_tests(len(lists), len(rankings.motifs), "motifs")
    listed = pd.Index(list(dict.fromkeys(gene for genes in lists.values() for gene in genes)), dtype=object)
    ranks, total = _ranks(rankings, known.get_indexer(listed), known.isin(background) if background else None)
    if round(rules.top_share * total) < 2:
        raise InputError(
            f"Only {total} genes are ranked, so the top {rules.top_share:.0%} is empty. Raise --top-share."
        )
    if whole := [name for name, genes in lists.items() if len(genes) == total]:
        raise InputError(f"The list {whole[0]} holds every ranked gene, so nothing can stand out.")

    def ranks_of(genes: list[str]) -> Integers:
        return ranks if len(lists) == 1 else ranks[listed.get_indexer(genes)]

    found = {name: recover(ranks_of(genes), total, rules.top_share) for name, genes in lists.items()}
    scores = _scores(found, rankings.motifs, rules)
    motifs, targets, curves = [], [], {}
    for name, table in scores.groupby("list", sort=False):
        table = table.reset_index(drop=True).sort_values("auc", ascending=False, kind="stable")
        own, depth = ranks_of(lists[name]), min(rules.max_rank, total - 1)
        mean, spread = recovery_envelope(own, depth)
        threshold = mean + 2 * spread
        edges, members = _leading_edges(table, own, lists[name], threshold, found[name].cutoff)
        motifs.append(table.join(edges))
        targets.append(members)
        best = table["motif"].head(_CURVES_KEPT)
        lines = [mean, threshold, *(recovery_curve(own[:, column], depth) for column in best.index)]
        curves[name] = pd.DataFrame(np.transpose(lines), columns=["mean", "threshold", *best])
    return Regulons(pd.concat(motifs, ignore_index=True), pd.concat(targets, ignore_index=True), curves, total)


def _ranks(rankings: Rankings, rows: Integers, tested: Flags | None) -> tuple[Integers, int]:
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


def _scores(found: dict[str, MotifRecovery], motifs: list[str], rules: MotifRules) -> pd.DataFrame:
    """A row for each list and motif, in the database's order. Each list is a family of tests."""
    auc, nes, p, p_random = np.hstack([(one.auc, one.nes, one.p, one.p_random) for one in found.values()])
    family = np.repeat(np.arange(len(found)), len(motifs))
    q = across_families(p, family)
    return pd.DataFrame(
        {
            "motif": motifs * len(found),
            "list": np.array(list(found), dtype=object)[family],
            "auc": auc,
            "nes": nes,
            "p": p,
            "q": q,
            "q_within": within_families(p, family),
            "called": q <= rules.fdr if rules.nes is None else nes >= rules.nes,
            "p_random": p_random,
        }
    )


def _leading_edges(
    scores: pd.DataFrame, ranks: Integers, genes: list[str], threshold: Floats, cutoff: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where each strong motif's edge ends, and its genes. `scores` is indexed by the columns of `ranks`."""
    strong = scores.loc[scores["called"] | (scores["nes"] >= _NES_WITH_EDGE), ["motif", "list", "called"]]
    peaks = [leading_edge(ranks[:, column], threshold) for column in strong.index]
    # Among very few motifs, none can stand two deviations above the rest.
    ends = np.array([cutoff - 1 if peak is None else peak for peak in peaks], dtype=int)
    own = ranks[:, strong.index].T
    inside = own <= ends[:, None]
    motif, gene = np.nonzero(inside)
    order = np.lexsort((own[inside], motif))
    targets = strong.iloc[motif].reset_index(drop=True)
    targets.insert(2, "gene", np.array(genes, dtype=object)[gene[order]])
    targets.insert(3, "rank", own[inside][order].astype(int))
    return pd.DataFrame({"rank_at_max": ends, "targets": inside.sum(axis=1)}, strong.index, dtype="Int64"), targets
