"""From called motifs to the signed network of their factors, as in Ball et al. 2016.

A factor is kept if its expression varies. A link's sign comes from a known mode, or a correlation no delay could turn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note, note_left_out
from wherefrom.core.types import Floats
from wherefrom.enrichment.identifiers import locate
from wherefrom.enrichment.regulators.regulons import Regulons
from wherefrom.enrichment.timecourse import SMALLEST_CHANGE, TimedExpression, mean_by_time
from wherefrom.stats.fdr import benjamini_hochberg

_COLUMNS = ["source", "target", "kind", "sign", "r", "q_correlation", "motif", "group", "q", "targets", "genes",
            "basis"]  # fmt: skip

SIGN_FDR = 0.05
WEAKEST_CORRELATION = 0.3
LARGEST_REVERSAL = 0.2  # of a course's range
_MAJORITY = 1 / 3  # the mean of modes of 1 and −1, when two thirds of them agree


@dataclass(frozen=True)
class Profiles:
    """Log2 expression of the factors and the target genes that were measured, and each sample's time if known."""

    factors: pd.DataFrame
    genes: pd.DataFrame
    times: pd.Series | None
    turns_back: bool = False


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


def find_profiles(factors: list[str], targets: list[str], gene_of: dict[str, str], timed: TimedExpression) -> Profiles:
    """`gene_of` leads from the listed ids to their genes."""
    ids, level = timed.values.index.tolist(), timed.values.mean(axis=1)

    def measured(rows: dict[str, list[str]]) -> pd.DataFrame:
        # Of several probesets, the brightest is the likeliest to work.
        best = [found[0] if len(found) == 1 else level[found].idxmax() for found in rows.values()]
        return timed.values.loc[best].set_axis(pd.Index(list(rows), dtype=object))

    # The very rows that put a gene on its list come before any others of that name.
    own: dict[str, list[str]] = {}
    for name, rows in locate(list(gene_of), ids, ()).items():
        own.setdefault(gene_of[name], []).extend(rows)
    genes = locate(targets, ids, timed.tables) | {gene: own[gene] for gene in targets if gene in own}
    if targets and not genes:
        raise InputError(f"None of the targets ({listing(targets, 3)}) is in the expression table ({listing(ids, 3)}).")
    if targets:
        note(f"Found {len(genes):,} of {counted(len(targets), 'target')} in the expression table.")
    return Profiles(measured(locate(factors, ids, timed.tables)), measured(genes), timed.times, timed.turns_back)


def sign_links(links: pd.DataFrame, own_genes: Mapping[str, str], profiles: Profiles | None) -> pd.DataFrame:
    """Add each link's r, its sign and the basis of that. `correlated` is for any clear r."""
    r, q, could_turn = np.full(len(links), np.nan), np.full(len(links), np.nan), np.zeros(len(links), bool)
    if profiles:
        factors, genes = _standardised(profiles.factors), _standardised(profiles.genes)
        for row, (source, target, kind, members) in enumerate(links[["source", "target", "kind", "gene"]].to_numpy()):
            # A factor that is among its own targets would vouch for itself.
            others = [gene for gene in members if gene != own_genes.get(source)]
            response = (genes.reindex(others) if kind == "list" else factors.reindex([target])).mean().to_numpy()
            if source in factors.index and np.ptp(response) > 0:
                own = factors.loc[source].to_numpy()
                r[row] = own @ response / (len(own) * response.std())
                could_turn[row] = _delay_could_turn(own, response, profiles)
        samples = profiles.factors.count(axis=1).reindex(links["source"]).to_numpy(dtype=float)
        q = benjamini_hochberg(_regression_p(1 - r**2, np.ones(len(r)), samples - 2))
    mode = links["known_sign"].to_numpy(dtype=float)
    correlated, known = (q <= SIGN_FDR) & (np.abs(r) >= WEAKEST_CORRELATION), ~np.isnan(mode)
    steady = correlated & ~could_turn
    way = np.select([known, steady], [mode * (np.abs(mode) >= _MAJORITY), r], 0 if profiles else np.nan)
    sign = np.select([way > 0, way < 0, way == 0], ["activating", "repressing", "unclear"], "unsigned")
    basis = np.select([known, steady, correlated], ["known modes", "correlation", "possible delay"], "")
    return links.assign(sign=sign, basis=basis, r=r, q_correlation=q, correlated=correlated)


def screen_factors(factors: pd.DataFrame, links: pd.DataFrame, profiles: Profiles) -> pd.DataFrame:
    """A factor varies if it moves far enough, and in a way that noise would not: with time, or with its targets."""
    values, times = profiles.factors.reindex(factors.index), profiles.times
    change = values.max(axis=1) - values.min(axis=1)
    real = factors.index.isin(links.loc[links["correlated"], "source"])
    if times is not None:
        means = mean_by_time(values, times)
        # Replicates should not count as change, but a second treatment at the same times should.
        across_samples = values.quantile(0.9, axis=1) - values.quantile(0.1, axis=1)
        change = np.maximum(means.max(axis=1) - means.min(axis=1), across_samples)
        groups, samples = means.count(axis=1), values.count(axis=1)
        unexplained = (values - means[times.tolist()].to_numpy()).var(axis=1) / values.var(axis=1)
        q = benjamini_hochberg(_regression_p(unexplained.fillna(1).to_numpy(), groups - 1, samples - groups))
        # With one sample a time there is no measure of noise, and the size of the change must do.
        real |= (q <= SIGN_FDR) | (len(times) == means.shape[1])
    status = np.select([change.isna(), (change >= SMALLEST_CHANGE) & real], ["not measured", "kept"], "does not vary")
    note_left_out(factors.index[status == "does not vary"], "factor", "whose expression does not vary")
    reason = "not in the expression table (--mapping can link names to its ids)"
    note_left_out(factors.index[status == "not measured"], "factor", reason)
    return factors.assign(status=status, log2_range=change)


def _standardised(values: pd.DataFrame) -> pd.DataFrame:
    """Rows with mean 0 and variance 1; a gap stands at the mean."""
    centred = values.sub(values.mean(axis=1), axis=0).fillna(0)
    spread = centred.std(axis=1, ddof=0)
    return centred.div(spread.where(spread > 1e-9, np.inf), axis=0)


def _delay_could_turn(factor: Floats, response: Floats, profiles: Profiles) -> bool:
    """Whether the correlation of two centred profiles comes from their courses in time, and one of those turns back.

    A factor that only rises moves its targets one way, however late they follow. One that rises and falls can be
    falling while the targets that it activated still rise.
    """
    if profiles.times is None or profiles.turns_back:
        return profiles.turns_back
    codes = profiles.times.cat.codes.to_numpy()
    ours, theirs = (np.bincount(codes, values) / np.bincount(codes) for values in (factor, response))
    between, total = ours[codes] @ theirs[codes], factor @ response
    return bool(between * total > total**2 / 2) and not (_is_monotone(ours) and _is_monotone(theirs))


def _is_monotone(course: Floats) -> bool:
    reversal = min((np.maximum.accumulate(way) - way).max() for way in (course, -course))
    return bool(reversal <= LARGEST_REVERSAL * np.ptp(course))


def _regression_p(unexplained: Floats, df: Floats, residual_df: Floats) -> Floats:
    """The F test of a fit that leaves this share of the variance; missing where there is nothing to test."""
    from scipy.special import betainc

    return np.where((df > 0) & (residual_df > 0), betainc(residual_df / 2, df / 2, unexplained.clip(0, 1)), np.nan)
