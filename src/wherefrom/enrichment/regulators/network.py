"""From called motifs to the signed network of their factors, as in Ball et al. 2016."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.run import note
from wherefrom.enrichment.identifiers import locate
from wherefrom.enrichment.regulators.regulons import Regulons
from wherefrom.enrichment.regulators.signs import Profiles, find_profiles, screen_factors, sign_links
from wherefrom.enrichment.timecourse import TimedExpression

_COLUMNS = ["source", "target", "kind", "sign", "r", "q_correlation", "motif", "group", "q", "targets", "genes",
            "basis"]  # fmt: skip


@dataclass(frozen=True)
class Network:
    links: pd.DataFrame
    factors: pd.DataFrame
    explained: pd.DataFrame  # for each list, its genes that are targets of a factor that was kept
    explained_share: float
    profiles: Profiles | None


def factor_network(
    regulons: Regulons,
    motifs: pd.DataFrame,
    timed: TimedExpression | None,
    tables: Sequence[pd.DataFrame],
    similar: bool,
) -> Network:
    """`tables` may link the factors' names to the listed ids. With `similar`, a similar motif's factors count too."""
    bound = _bound(regulons, motifs, similar)
    gene_of = {name: gene for name, gene in regulons.identifiers[["id", "gene"]].to_numpy().tolist() if gene}
    factors = bound.drop_duplicates("factor").set_index("factor")[["motif", "q"]]
    factors["targets"] = bound.groupby("factor")["gene"].nunique()
    # Some factors are themselves targets, under their names as genes.
    names = factors.index.tolist()
    own_genes = {name: gene_of[ids[0]] for name, ids in locate(names, list(gene_of), tables).items()}
    own_genes |= {name: genes[0] for name, genes in locate(names, bound["gene"].unique().tolist(), ()).items()}
    profiles = find_profiles(names, bound["gene"].unique().tolist(), gene_of, timed) if timed else None
    links = sign_links(_links(bound, own_genes), own_genes, profiles)
    factors = screen_factors(factors, links, profiles) if profiles and len(links) else factors.assign(status="kept")

    kept = factors.index[factors["status"] == "kept"]
    links = links[links["source"].isin(kept) & (links["target"].isin(kept) | (links["kind"] == "list"))]
    bound = bound[bound["factor"].isin(kept)]
    explained = regulons.listed.groupby("list", sort=False).size().to_frame("genes")
    found = bound.groupby("list").agg(factors=("factor", "nunique"), targets=("gene", "nunique"))
    explained = explained.join(found.reindex(explained.index, fill_value=0)).reset_index()
    explained["share"] = explained["targets"] / explained["genes"]
    share = bound["gene"].nunique() / regulons.listed["gene"].nunique()
    return Network(links[_COLUMNS].reset_index(drop=True), factors.reset_index(), explained, share, profiles)


def leading_links(links: pd.DataFrame) -> pd.DataFrame:
    """The links to lists, without those whose motif only repeats a stronger one that has a factor too."""
    to_lists = links[links["kind"] == "list"]
    return to_lists[to_lists["motif"] == to_lists.groupby(["target", "group"])["motif"].transform("first")]


def _bound(regulons: Regulons, motifs: pd.DataFrame, similar: bool) -> pd.DataFrame:
    """A row for each factor, list and target gene, with the best called motif that links them; best first."""
    called = motifs.loc[motifs["called"], ["motif", "list", "group", "p", "q"]].sort_values("p", kind="stable")
    if regulons.binders is None:
        if len(called):
            note("Without --motif-factors each motif stands for its own factor.")
        bound = called.assign(factor=called["motif"])
    else:
        bound = called.merge(regulons.binders[(regulons.binders["evidence"] != "similarity") | similar])
        if orphans := set(called["motif"]) - set(bound["motif"]):
            hint = "" if similar else " --similar-motifs also takes the factors of similar motifs."
            note(f"The network leaves out {counted(len(orphans), 'called motif')} with no known factor.{hint}")
    targets = regulons.targets.reindex(columns=["motif", "list", "gene", "known_sign"])
    return bound.merge(targets).drop_duplicates(["factor", "list", "gene"])


def _links(bound: pd.DataFrame, own_genes: Mapping[str, str]) -> pd.DataFrame:
    """From each factor to the lists that hold its targets, and to the other factors among those."""
    owners = pd.DataFrame({"gene": list(own_genes.values()), "target": list(own_genes)}, dtype=object)
    to_factors = bound.drop_duplicates(["factor", "gene"]).astype({"gene": object}).merge(owners)
    to_factors = to_factors[to_factors["factor"] != to_factors["target"]]
    rows = pd.concat([bound.assign(target=bound["list"], kind="list"), to_factors.assign(kind="factor")])
    grouped = rows.rename(columns={"factor": "source"}).groupby(["source", "target", "kind"], sort=False)
    links = grouped.agg({"motif": "first", "group": "first", "q": "first", "gene": list, "known_sign": "mean"})
    return links.assign(targets=grouped.size(), genes=links["gene"].map(",".join)).reset_index()
