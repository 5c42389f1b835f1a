"""From factors' targets to a network, signed by correlation as in Ball et al. 2016."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wherefrom.core.types import Floats
from wherefrom.enrichment.timecourse import SMALLEST_CHANGE, mean_by_time
from wherefrom.stats.fdr import benjamini_hochberg

SIGN_FDR = 0.05
WEAKEST_CORRELATION = 0.3
_LINK_COLUMNS = ["source", "target", "kind", "sign", "r", "q_correlation", "motif", "group", "q", "targets", "genes"]


@dataclass(frozen=True)
class Profiles:
    """Log2 expression of the factors and the target genes that were measured, and each sample's time if known."""

    factors: pd.DataFrame
    genes: pd.DataFrame
    times: pd.Series | None


@dataclass(frozen=True)
class Network:
    links: pd.DataFrame
    factors: pd.DataFrame
    targets: pd.DataFrame  # factor, list, gene, for the factors that were kept


def build_network(bound: pd.DataFrame, factor_genes: Mapping[str, str], profiles: Profiles | None) -> Network:
    """`bound` has factor, list, motif, group, q and gene, best motif first. `factor_genes` names their own genes."""
    bound = bound.drop_duplicates(["factor", "list", "gene"])
    links = pd.DataFrame(_links(bound, factor_genes, profiles), columns=_LINK_COLUMNS)
    links = links.astype({"r": float, "q_correlation": float, "q": float, "targets": int})
    factors = bound.groupby("factor", sort=False).agg(
        motif=("motif", "first"), q=("q", "first"), targets=("gene", "nunique")
    )
    factors["status"] = "kept"
    if profiles is not None and len(links):
        links = _signed(links, profiles)
        factors = _screened(factors, links, profiles)
    kept = factors.index[factors["status"] == "kept"]
    links = links[links["source"].isin(kept) & (links["target"].isin(kept) | (links["kind"] == "list"))]
    targets = bound.loc[bound["factor"].isin(kept), ["factor", "list", "gene"]]
    return Network(links.reset_index(drop=True), factors.reset_index(), targets)


def leading_links(links: pd.DataFrame) -> pd.DataFrame:
    """The links to lists, without those whose motif only echoes a stronger one that has a factor too."""
    to_lists = links[links["kind"] == "list"]
    return to_lists[to_lists["motif"] == to_lists.groupby(["target", "group"])["motif"].transform("first")]


def _links(bound: pd.DataFrame, factor_genes: Mapping[str, str], profiles: Profiles | None) -> list[dict[str, object]]:
    factors = _standardised(profiles.factors) if profiles else pd.DataFrame()
    genes = _standardised(profiles.genes) if profiles else pd.DataFrame()

    def link(source: str, target: str, kind: str, rows: pd.DataFrame, response: Floats | None) -> dict[str, object]:
        r = np.nan
        if response is not None and source in factors.index and np.ptp(response):
            own = factors.loc[source].to_numpy()
            r = float(own @ response / (len(own) * response.std()))
        best = {column: rows[column].iloc[0] for column in ("motif", "group", "q")}
        members = {"targets": len(rows), "genes": ",".join(rows["gene"])}
        return {"source": source, "target": target, "kind": kind, "sign": "unsigned", "r": r, **best, **members}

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


def _signed(links: pd.DataFrame, profiles: Profiles) -> pd.DataFrame:
    r = links["r"].clip(-1, 1).to_numpy()
    samples = profiles.factors.count(axis=1).reindex(links["source"]).to_numpy(dtype=float)
    q = benjamini_hochberg(_regression_p(1 - r**2, np.ones(len(r)), samples - 2))
    clear = (q <= SIGN_FDR) & (np.abs(r) >= WEAKEST_CORRELATION)
    return links.assign(
        q_correlation=q, sign=np.select([clear & (r > 0), clear], ["activating", "repressing"], "unclear")
    )


def _screened(factors: pd.DataFrame, links: pd.DataFrame, profiles: Profiles) -> pd.DataFrame:
    """A factor varies if it moves far enough, and in a way that noise would not: with time, or with its targets."""
    values, times = profiles.factors, profiles.times
    change = values.max(axis=1) - values.min(axis=1)
    real = factors.index.isin(links.loc[links["sign"] != "unclear", "source"])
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
    return _regression_p(np.minimum(unexplained, 1), groups - 1, samples - groups)


def _regression_p(unexplained: Floats, df: Floats, residual_df: Floats) -> Floats:
    """The F test of a fit that leaves this share of the variance; missing where there is nothing to test."""
    p, known = np.full(len(unexplained), np.nan), (df > 0) & (residual_df > 0)
    unexplained, df, residual_df = np.maximum(unexplained[known], 1e-200), df[known], residual_df[known]
    p[known] = fdtrc(df, residual_df, np.maximum(1 - unexplained, 0) / df / (unexplained / residual_df))
    return p
