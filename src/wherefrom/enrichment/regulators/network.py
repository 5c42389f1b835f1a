"""From factors' targets to a signed network, as in Ball et al. 2016."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Floats
from wherefrom.enrichment.regulators.signs import (
    SIGN_FDR,
    Profiles,
    delay_could_turn,
    known_mode,
    regression_p,
    sign_links,
)
from wherefrom.enrichment.timecourse import SMALLEST_CHANGE, mean_by_time
from wherefrom.stats.fdr import benjamini_hochberg

_LINK_COLUMNS = [
    "source",
    "target",
    "kind",
    "sign",
    "r",
    "q_correlation",
    "motif",
    "group",
    "q",
    "targets",
    "genes",
    "basis",
]


@dataclass(frozen=True)
class Network:
    links: pd.DataFrame
    factors: pd.DataFrame
    targets: pd.DataFrame  # factor, list, gene, for the factors that were kept


def build_network(bound: pd.DataFrame, factor_genes: Mapping[str, str], profiles: Profiles | None) -> Network:
    """`bound` has factor, list, motif, group, q, gene and known_sign, best motif first.

    `factor_genes` names the factors' own genes.
    """
    bound = bound.drop_duplicates(["factor", "list", "gene"])
    links = pd.DataFrame(_links(bound, factor_genes, profiles), columns=[*_LINK_COLUMNS, "mode", "could_turn"])
    links = sign_links(links.astype({"r": float, "mode": float, "q": float, "targets": int}), profiles)
    factors = bound.groupby("factor", sort=False).agg(
        motif=("motif", "first"), q=("q", "first"), targets=("gene", "nunique")
    )
    factors["status"] = "kept"
    if profiles is not None and len(links):
        factors = _screened(factors, links, profiles)
    kept = factors.index[factors["status"] == "kept"]
    links = links[links["source"].isin(kept) & (links["target"].isin(kept) | (links["kind"] == "list"))]
    targets = bound.loc[bound["factor"].isin(kept), ["factor", "list", "gene"]]
    return Network(links[_LINK_COLUMNS].reset_index(drop=True), factors.reset_index(), targets)


def leading_links(links: pd.DataFrame) -> pd.DataFrame:
    """The links to lists, without those whose motif only repeats a stronger one that has a factor too."""
    to_lists = links[links["kind"] == "list"]
    return to_lists[to_lists["motif"] == to_lists.groupby(["target", "group"])["motif"].transform("first")]


def _links(bound: pd.DataFrame, factor_genes: Mapping[str, str], profiles: Profiles | None) -> list[dict[str, object]]:
    factors = _standardised(profiles.factors) if profiles else pd.DataFrame()
    genes = _standardised(profiles.genes) if profiles else pd.DataFrame()

    def link(source: str, target: str, kind: str, rows: pd.DataFrame, response: Floats | None) -> dict[str, object]:
        r, could_turn = np.nan, False
        if profiles and response is not None and source in factors.index and np.ptp(response):
            own = factors.loc[source].to_numpy()
            r = float(own @ response / (len(own) * response.std()))
            could_turn = delay_could_turn(own, response, profiles)
        signing = {"r": r, "could_turn": could_turn, "mode": known_mode(rows["known_sign"].to_numpy(dtype=float))}
        best = {column: rows[column].iloc[0] for column in ("motif", "group", "q")}
        members = {"targets": len(rows), "genes": ",".join(rows["gene"])}
        return {"source": source, "target": target, "kind": kind, **signing, **best, **members}

    links = []
    for (factor, name), rows in bound.groupby(["factor", "list"], sort=False):
        # A factor that is among its own targets would vouch for itself.
        measured = genes.index.intersection(rows["gene"]).drop(factor_genes.get(factor, ""), errors="ignore")
        links.append(link(factor, name, "list", rows, genes.loc[measured].mean().to_numpy() if len(measured) else None))
    owners = pd.DataFrame({"gene": list(factor_genes.values()), "owner": list(factor_genes)}, dtype=object)
    owned = bound.drop_duplicates(["factor", "gene"]).astype({"gene": object}).merge(owners, on="gene")
    for (factor, other), rows in owned[owned["factor"] != owned["owner"]].groupby(["factor", "owner"], sort=False):
        links.append(
            link(factor, other, "factor", rows, factors.loc[other].to_numpy() if other in factors.index else None)
        )
    return links


def _standardised(values: pd.DataFrame) -> pd.DataFrame:
    """Rows with mean 0 and variance 1; a gap stands at the mean."""
    centred = values.sub(values.mean(axis=1), axis=0).fillna(0)
    spread = centred.std(axis=1, ddof=0)
    return centred.div(spread.where(spread > 1e-9, np.inf), axis=0)


def _screened(factors: pd.DataFrame, links: pd.DataFrame, profiles: Profiles) -> pd.DataFrame:
    """A factor varies if it moves far enough, and in a way that noise would not: with time, or with its targets."""
    values, times = profiles.factors, profiles.times
    change = values.max(axis=1) - values.min(axis=1)
    real = factors.index.isin(links.loc[links["correlated"], "source"])
    if times is not None and len(values):
        means = mean_by_time(values, times)
        # Replicates should not count as change, but a second treatment at the same times should.
        across_samples = values.quantile(0.9, axis=1) - values.quantile(0.1, axis=1)
        change = np.maximum(means.max(axis=1) - means.min(axis=1), across_samples)
        # With one sample a time there is no measure of noise, and the size of the change must do.
        real |= len(times) == means.shape[1]
        real |= factors.index.isin(values.index[benjamini_hochberg(_time_effect(values, means, times)) <= SIGN_FDR])
    change = change.reindex(factors.index)
    status = np.select([change.isna(), (change >= SMALLEST_CHANGE) & real], ["not measured", "kept"], "does not vary")
    return factors.assign(status=status, log2_range=change)


def _time_effect(values: pd.DataFrame, means: pd.DataFrame, times: pd.Series) -> Floats:
    """The p-values of a one-way analysis of variance; missing without replicates."""
    within = np.nansum((values.to_numpy() - means[times.tolist()].to_numpy()) ** 2, axis=1)
    total = (values.var(axis=1, ddof=0) * values.count(axis=1)).to_numpy()
    groups, samples = means.count(axis=1).to_numpy(), values.count(axis=1).to_numpy()
    unexplained = np.divide(within, total, out=np.ones(len(total)), where=total > 0)
    return regression_p(np.minimum(unexplained, 1), groups - 1, samples - groups)
