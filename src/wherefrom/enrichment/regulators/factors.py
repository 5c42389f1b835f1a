"""From scored motifs to the factors that bind them, their targets, and the expression of both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.rankings import Rankings
from wherefrom.core.run import note
from wherefrom.enrichment.folding import fold_motifs
from wherefrom.enrichment.identifiers import locate
from wherefrom.enrichment.regulators.network import Network, build_network
from wherefrom.enrichment.regulators.signs import Profiles
from wherefrom.enrichment.timecourse import TimedExpression


@dataclass(frozen=True)
class ScoredMotifs:
    """With known targets in place of motifs, each factor stands as its own motif."""

    lists: dict[str, list[str]]  # by their names in the database, where they have one
    identifiers: pd.DataFrame  # each listed id, and its gene or ""
    motifs: pd.DataFrame
    targets: pd.DataFrame
    binders: pd.DataFrame | None  # motif, factor, evidence
    facts: dict[str, Any]
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    sites: pd.DataFrame | None = None
    built: Rankings | None = None

    @property
    def gene_of(self) -> dict[str, str]:
        return {name: gene for name, gene in self.identifiers[["id", "gene"]].to_numpy().tolist() if gene}


def motif_table(scored: ScoredMotifs) -> pd.DataFrame:
    """Each motif with its factors and, if it is called, the stronger one that it is folded under or else itself."""
    table, known = scored.motifs.assign(group=""), set(scored.gene_of.values())
    targets = scored.targets[scored.targets["called"]].groupby(["list", "motif"])["gene"].agg(list).to_dict()
    for name, called in table[table["called"]].groupby("list")["motif"]:
        marked = {motif: targets.get((name, motif), []) for motif in called}
        table.loc[called.index, "group"] = fold_motifs(marked, len(known.intersection(scored.lists[name])))
    if scored.binders is not None:
        names: dict[str, dict[str, list[str]]] = {"factors": {}, "similar_factors": {}}
        for motif, factor, basis in scored.binders[["motif", "factor", "evidence"]].to_numpy().tolist():
            names["similar_factors" if basis == "similarity" else "factors"].setdefault(motif, []).append(factor)
        for column, found in names.items():
            if found:
                table[column] = [",".join(found.get(motif, ())) for motif in table["motif"].tolist()]
    return table


def factor_network(
    scored: ScoredMotifs,
    motifs: pd.DataFrame,
    timed: TimedExpression | None,
    tables: Sequence[pd.DataFrame],
    *,
    similar: bool,
) -> tuple[Network, Profiles | None]:
    """The network of the called motifs' factors. `tables` may link the factors' names to the listed ids."""
    bound, gene_of = _bound(scored, motifs, similar), scored.gene_of
    profiles = _profiles(bound, timed, gene_of) if timed else None
    # Some factors are themselves targets, under their names as genes.
    factors = bound["factor"].unique().tolist()
    own_genes = {name: gene_of[ids[0]] for name, ids in locate(factors, list(gene_of), tables).items()}
    own_genes |= {name: genes[0] for name, genes in locate(factors, bound["gene"].unique().tolist(), ()).items()}
    network = build_network(bound, own_genes, profiles)
    for status, reason in (
        ("does not vary", "whose expression does not vary"),
        ("not measured", "not in the expression table (--mapping can link names to its ids)"),
    ):
        if len(names := network.factors.loc[network.factors["status"] == status, "factor"]):
            note(f"Left out {counted(len(names), 'factor')} {reason}: {listing(names)}.")
    return network, profiles


def explained_shares(scored: ScoredMotifs, network: Network) -> pd.DataFrame:
    found = network.targets.groupby("list").agg(factors=("factor", "nunique"), targets=("gene", "nunique"))
    table = pd.DataFrame({"genes": list(map(len, scored.lists.values()))}, pd.Index(scored.lists, name="list"))
    table = table.join(found.reindex(table.index, fill_value=0))
    return table.assign(share=table["targets"] / table["genes"]).reset_index()


def _bound(scored: ScoredMotifs, motifs: pd.DataFrame, similar: bool) -> pd.DataFrame:
    """A row for each factor, called motif, list and target, best motif first."""
    called = motifs.loc[motifs["called"], ["motif", "list", "group", "p", "q"]]
    called = called.sort_values("p", kind="stable")
    binders = scored.binders
    if binders is None:
        if len(called):
            note("Without --motif-factors each motif stands for its own factor.")
        binders = pd.DataFrame({"motif": called["motif"].unique(), "factor": called["motif"].unique()})
    else:
        binders = binders if similar else binders[binders["evidence"] != "similarity"]
        if orphans := set(called["motif"]) - set(binders["motif"]):
            hint = "" if similar else " --similar-motifs also takes the factors of similar motifs."
            note(f"The network leaves out {counted(len(orphans), 'called motif')} with no known factor.{hint}")
    targets = scored.targets.reindex(columns=["motif", "list", "gene", "known_sign"])
    return called.merge(binders[["motif", "factor"]], on="motif").merge(targets)


def _profiles(bound: pd.DataFrame, timed: TimedExpression, gene_of: dict[str, str]) -> Profiles:
    values, ids = timed.values, timed.values.index.tolist()
    level = values.mean(axis=1)

    def measured(rows: dict[str, list[str]]) -> pd.DataFrame:
        # Of several probesets, the brightest is the likeliest to work.
        best = [found[0] if len(found) == 1 else level[found].idxmax() for found in rows.values()]
        return values.loc[best].set_axis(pd.Index(list(rows), dtype=object))

    wanted = bound["gene"].unique().tolist()
    genes = locate(wanted, ids, timed.tables)
    # The very rows that put a gene on its list come before any others of that name.
    own: dict[str, list[str]] = {}
    for name, rows in locate(list(gene_of), ids, ()).items():
        own.setdefault(gene_of[name], []).extend(rows)
    genes |= {gene: own[gene] for gene in wanted if gene in own}
    if wanted and not genes:
        raise InputError(f"None of the targets ({listing(wanted, 3)}) is in the expression table ({listing(ids, 3)}).")
    factors = locate(bound["factor"].unique().tolist(), ids, timed.tables)
    if wanted:
        note(f"Found {len(genes):,} of {counted(len(wanted), 'target')} in the expression table.")
    return Profiles(measured(factors), measured(genes), timed.times, timed.turns_back)
