"""Each list's motifs and their targets, from a database of rankings or from factors' known targets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.gene_sets import GeneSets, Rankings, term_table
from wherefrom.core.run import note
from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.enrichment.calls import across_families, fold, refuse_too_many_tests, within_families
from wherefrom.enrichment.lists import GeneLists, match_lists
from wherefrom.enrichment.regulators.recovery import rank_within, recover, recovery_curve, recovery_envelope
from wherefrom.enrichment.sets.analysis import SetRules, call_sets, score_sets
from wherefrom.enrichment.species import database_species, guess_species

PAPER_NES = 4.0
# iRegulon's own default: a motif above it gets its leading edge even if it is not called.
_NES_WITH_EDGE = 3.0
_RANKS_PER_BLOCK = 30_000_000
_CURVES_KEPT = 3
_COLUMNS = ["motif", "list", "auc", "nes", "p", "q", "q_within", "q_annotated", "called", "p_random", "rank_at_max",
            "fold", "targets", "set_size", "group", "factors", "similar_factors"]  # fmt: skip


@dataclass(frozen=True)
class MotifRules:
    fdr: float = 0.05
    nes: float | None = None  # call by this cut-off, not by q
    top_share: float = 0.03
    max_rank: int = 5000

    def __post_init__(self) -> None:
        if not 0 < self.top_share <= 0.5:
            raise OptionError("--top-share must lie between 0 and 0.5.")


@dataclass(frozen=True)
class Regulons:
    """With known targets in place of motifs, each factor stands as its own motif."""

    motifs: pd.DataFrame
    targets: pd.DataFrame
    binders: pd.DataFrame | None  # motif, factor, evidence
    listed: pd.DataFrame  # list, and gene by its name in the database, where it has one
    identifiers: pd.DataFrame  # each listed id, and its gene or ""
    facts: dict[str, Any]
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)  # by list: mean, threshold and best motifs, by rank

    def table(self) -> pd.DataFrame:
        """Each motif with its factors and, if it is called, the stronger one that it is folded under or else itself."""
        table = self.motifs.assign(group="")
        sizes = self.listed.loc[self.listed["gene"].isin(self.identifiers["gene"]), "list"].value_counts()
        targets = self.targets[self.targets["called"]].groupby(["list", "motif"])["gene"].agg(list).to_dict()
        for name, called in table[table["called"]].groupby("list")["motif"]:
            marked = {motif: targets.get((name, motif), []) for motif in called}
            table.loc[called.index, "group"] = fold(marked, sizes[name])
        if self.binders is not None:
            for is_similar, rows in self.binders.groupby(self.binders["evidence"] == "similarity"):
                names = ("," + rows["factor"]).groupby(rows["motif"]).sum().str[1:]
                table["similar_factors" if is_similar else "factors"] = table["motif"].map(names).fillna("")
        return table.filter(_COLUMNS)


def known_regulons(lists: GeneLists, known: pd.DataFrame, rules: MotifRules) -> Regulons:
    """Test each factor's known targets as a set. `known` has factor, gene and known_sign."""
    if rules.nes is not None:
        raise OptionError("Known targets have no NES. They are called by --fdr.")
    members = known.groupby("factor", sort=False)["gene"].agg(list)
    sets = GeneSets.from_members(known.attrs["source"], term_table(members.index), members)
    lists, identifiers = match_lists(lists, sets.catalogue)
    table = call_sets(score_sets(lists, sets, SetRules(fdr=rules.fdr), "targets"), rules.fdr)
    motifs = table.rename(columns={"term": "motif", "hits": "targets"}).assign(auc=np.nan, nes=np.nan)
    called, listed = motifs.loc[motifs["called"], ["motif", "list"]], _listed(lists)
    targets = called.merge(known.rename(columns={"factor": "motif"})).merge(listed).assign(called=True)
    binders = pd.DataFrame({"motif": members.index, "factor": members.index, "evidence": "direct"})
    universe = int(table["universe"].max())
    facts = {"evidence": "known targets", "genes": universe, "has_background": bool(lists.background)}
    return Regulons(motifs, targets, binders, listed, identifiers, facts)


def find_regulons(lists: GeneLists, rankings: Rankings, factors: pd.DataFrame | None, rules: MotifRules) -> Regulons:
    """Score every motif's ranking by how early it recovers each list. `factors` is the user's table of them."""
    binders = rankings.factors if factors is None else _binders(factors, rankings)
    source, known = rankings.catalogue.source, pd.Index(rankings.catalogue.genes, dtype=object)
    if known.has_duplicates:
        raise InputError(f"{source} ranks the gene {known[known.duplicated()][0]} twice.")
    lists, identifiers = match_lists(lists, rankings.catalogue)
    listed = _listed(lists)
    ranked = listed[listed["gene"].isin(known)]
    if ranked.empty:
        raise InputError(f"No listed gene ({listing(identifiers['id'], 3)}) is in {source}.")
    if len(empty := pd.Index(listed["list"]).difference(ranked["list"], sort=False)):
        note(f"Left out the lists with no gene in the database: {listing(empty)}.")
    refuse_too_many_tests(ranked["list"].nunique(), len(rankings.motifs), "motifs")
    genes = pd.Index(ranked["gene"].unique())
    tested = known.isin(lists.background) if lists.background else None
    ranks, total = _ranks(rankings, known.get_indexer(genes), tested)
    cutoff, depth = round(rules.top_share * total), min(rules.max_rank, total - 1)
    if cutoff < 2:
        raise InputError(f"The top {rules.top_share:.0%} of only {total} ranked genes is empty. Raise --top-share.")
    rows = {name: genes.get_indexer(own) for name, own in ranked.groupby("list", sort=False)["gene"]}
    if whole := [name for name, own in rows.items() if len(own) == total]:
        raise InputError(f"The list {whole[0]} holds every ranked gene, so nothing can stand out.")

    scores = pd.concat(recover(ranks[own], total, rules.top_share).assign(list=name) for name, own in rows.items())
    p, family = scores["p"].to_numpy(), pd.factorize(scores["list"])[0]
    scores = scores.assign(motif=rankings.motifs * len(rows), q=across_families(p, family))
    scores["q_within"] = within_families(p, family)
    scores["called"] = scores["q"] <= rules.fdr if rules.nes is None else scores["nes"] >= rules.nes
    motifs, targets, curves = [], [], {}
    for name, table in scores.groupby("list", sort=False):
        table, own = table.sort_values("auc", ascending=False, kind="stable"), ranks[rows[name]]
        mean, spread = recovery_envelope(own, depth)
        edges, members = _leading_edges(table, own, genes[rows[name]], mean + 2 * spread, cutoff)
        motifs.append(table.join(edges))
        targets.append(members)
        best = table["motif"].head(_CURVES_KEPT)
        lines = [mean, mean + 2 * spread, *(recovery_curve(own[:, column], depth) for column in best.index)]
        curves[name] = pd.DataFrame(np.transpose(lines), columns=["mean", "threshold", *best])
    facts = {"evidence": "motifs", "genes": total, "has_background": bool(lists.background)}
    facts |= {"built": False, "database": rankings.describe()} if rankings.describe else {"built": True}
    scored, edge_genes = pd.concat(motifs, ignore_index=True), pd.concat(targets, ignore_index=True)
    return Regulons(scored, edge_genes, binders, listed, identifiers, facts, curves)


def _binders(table: pd.DataFrame, rankings: Rankings) -> pd.DataFrame:
    """The rows of a table of motifs' factors that are about the database's motifs."""
    name, motifs = table.attrs["source"], rankings.motifs
    named, ranked = guess_species(table["factor"].unique().tolist()), database_species(rankings.catalogue)
    if named and ranked and named.firm and ranked.firm and not named.species & ranked.species:
        raise InputError(
            f"{name} names {named.label} factors ({named.reason}), but {rankings.catalogue.source} is "
            f"{ranked.label} ({ranked.reason}). Use that species' table: hgnc is human, mgi mouse and flybase fly."
        )
    binders = table[table["motif"].isin(motifs)]
    if binders.empty:
        raise InputError(
            f"{name} ({listing(table['motif'].unique(), 2)}) names none of the motifs ({listing(motifs, 2)}). "
            "Use the table of the same motif collection."
        )
    note(f"{name} names factors for {binders['motif'].nunique():,} of the {len(motifs):,} motifs.")
    return binders


def _listed(lists: GeneLists) -> pd.DataFrame:
    return pd.concat(lists.lists, names=["list", "gene"]).index.to_frame(index=False)


def _ranks(rankings: Rankings, rows: Integers, tested: Flags | None) -> tuple[Integers, int]:
    """These genes' ranks among the tested ones, and how many those are."""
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


def _leading_edges(
    scores: pd.DataFrame, ranks: Integers, genes: pd.Index, threshold: Floats, cutoff: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where each strong motif's curve most exceeds the threshold, and its genes up to there.

    `scores` is indexed by the columns of `ranks`.
    """
    strong = scores.loc[scores["called"] | (scores["nes"] >= _NES_WITH_EDGE), ["motif", "list", "called"]]
    own = ranks[:, strong.index].T
    excesses = (recovery_curve(motif, len(threshold)) - threshold for motif in own)
    # Among very few motifs, none can stand two deviations above the rest.
    ends = np.array([excess.argmax() if excess.max() > 0 else cutoff - 1 for excess in excesses], dtype=int)
    inside = own <= ends[:, None]
    motif, gene = np.nonzero(inside)
    order = np.lexsort((own[inside], motif))
    targets = strong.iloc[motif].assign(gene=genes[gene[order]], rank=own[inside][order].astype(int))
    edges = pd.DataFrame({"rank_at_max": ends, "targets": inside.sum(axis=1)}, strong.index, dtype="Int64")
    return edges, targets[["motif", "list", "gene", "rank", "called"]]
