"""`regulators`: which transcription factors could drive each list."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.rankings import Rankings
from wherefrom.core.run import note, recording
from wherefrom.enrichment.folding import fold_motifs
from wherefrom.enrichment.identifiers import locate
from wherefrom.enrichment.regulators.network import Network, Profiles, build_network, leading_links
from wherefrom.enrichment.regulators.regulons import PAPER_NES, Calling
from wherefrom.formats.files import PathLike
from wherefrom.formats.genes.networks import write_graphml
from wherefrom.formats.genes.rankings import write_rankings
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.gene_lists import Query, check_top, load_query
from wherefrom.inputs.gene_sources import GeneSource
from wherefrom.inputs.regulator_evidence import Evidence, from_known_targets, from_promoters, from_rankings
from wherefrom.inputs.timed_expression import TimedExpression, load_timed
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

_FEWEST_SAMPLES = 4


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RegulatorsResult(Result):
    """Every motif's score, the best ones' targets, and the network of their factors."""

    motifs: pd.DataFrame
    targets: pd.DataFrame
    network: pd.DataFrame
    factors: pd.DataFrame
    explained: pd.DataFrame
    identifiers: pd.DataFrame
    sites: pd.DataFrame | None = None
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    profiles: Profiles | None = None
    built: Rankings | None = None

    @property
    def caveat(self) -> str:
        signs = " and their signs from correlation" if self.profiles else ""
        return f"The links are inferred from {self.summary['evidence']}{signs}; they are not shown to be causal."

    @property
    def answer(self) -> str:
        called, summary = self.motifs[self.motifs["called"]], self.summary
        unit = "factor" if summary["evidence"] == "known targets" else "motif"
        if called.empty:
            return f"None of the {counted(summary['motifs'], unit)} is enriched at {summary['rule']}."
        count, groups = called["motif"].nunique(), called["group"].nunique()
        where = f" in {called['list'].nunique()} of {summary['lists']} lists" if summary["lists"] > 1 else ""
        found = f"{counted(count, unit)} {'is' if count == 1 else 'are'} enriched{where} at {summary['rule']}"
        if groups < count:
            found = (
                f"{counted(groups, 'distinct ' + unit)} {'is' if groups == 1 else 'are'} enriched{where} at "
                f"{summary['rule']}, with {counted(count - groups, 'weaker one')} marking much the same genes"
            )
        leading = leading_links(self.network)["source"].unique()
        if not len(leading):
            return f"{found}, but no factor is left in the network: the notes say why."
        share = f"{summary['explained_share']:.0%} of the listed genes"
        return f"{found}. The network, led by {listing(leading, 4)}, has {share} as predicted targets. {self.caveat}"

    def page(self) -> Page:
        from wherefrom.report.regulators import regulators_page

        return regulators_page(self.tables(), self.curves, self.profiles, self.summary, self.caveat)

    def files(self) -> dict[str, Callable[[Path], object]]:
        files: dict[str, Callable[[Path], object]] = {"network.graphml": self._write_network}
        if (built := self.built) is not None:
            files["promoters.genes_vs_motifs.rankings.feather"] = lambda path: write_rankings(built, path)
        return files

    def _write_network(self, path: Path) -> None:
        # A population may be named after its marker gene, so the ids carry the kind of node.
        links = self.network
        edges = links.assign(source="factor:" + links["source"], target=links["kind"] + ":" + links["target"])
        ids = list(dict.fromkeys([*edges["source"], *edges["target"]]))
        nodes = pd.DataFrame([(node, *node.split(":", 1)) for node in ids], columns=["id", "kind", "name"])
        write_graphml(nodes, edges.rename(columns={"sign": "interaction"}), path, self.caveat)


def regulators(
    genes: GeneSource,
    *,
    rankings: PathLike | None = None,
    promoters: PathLike | None = None,
    motifs: PathLike | None = None,
    targets: TableSource | None = None,
    motif_factors: TableSource | None = None,
    similar_motifs: bool = False,
    confidence: str = "ABC",
    save_rankings: bool = False,
    ranked: bool = False,
    rank_by: str | None = None,
    top: int | None = None,
    background: GeneSource | None = None,
    mapping: TableSource | None = None,
    species: str | None = None,
    method: Literal["calibrated", "paper"] = "calibrated",
    fdr: float = 0.05,
    nes: float | None = None,
    top_share: float = 0.03,
    max_rank: int = 5000,
    expression: ExpressionSource | None = None,
    samples: TableSource | None = None,
    time: str | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> RegulatorsResult:
    """Find the motifs, factors and targets behind gene lists. Give `rankings`, `promoters` or `targets`.

    Args:
        genes: A file of ids, a list of ids, a series of scores, a dict of lists, or the result (or output folder)
            of `assign`, `cycle`, `cluster` or `compare`, whose tested genes become the background.
        rankings: A cisTarget database.
        promoters: A FASTA file with a record for each gene, to build the rankings from.
        motifs: The JASPAR motifs to score those promoters with.
        targets: A table of factors' known targets, such as DoRothEA.
        motif_factors: A table of each motif's factors, such as cisTarget's motif2tf.
        similar_motifs: Also link the factors that are known only from a similar motif.
        confidence: The DoRothEA grades to use.
        save_rankings: Keep the built rankings, so that `write` saves them as a cisTarget database.
        ranked: Take `genes` as a ranking, best first, or as ids with scores.
        rank_by: The column to rank by: p and q upwards, anything else downwards.
        background: All the genes that were tested, or a result that tested them.
        mapping: A table that links the ids to the database's, or to orthologues.
        top: The genes to take from a ranking; by default a tenth, and at most 500.
        species: The genes' species, where their ids do not show it.
        method: "calibrated" calls motifs by q-value; "paper" calls NES ≥ 4, as Ball et al. did.
        fdr: The false discovery rate, allowing for all the lists of the run.
        nes: Call motifs by this NES instead.
        top_share: The share of each ranking that the AUC covers.
        max_rank: The deepest rank of a target.
        expression: Genes × samples, to sign the links and leave out factors that do not vary.
        seed: Breaks ties between promoters.
        samples: A sample sheet with each sample's time; by default that of the result in `genes`.
        time: The sheet's column of times; by default one like time or age.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table for the expression.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
    """
    with recording("regulators", locals()) as run:
        _check_options(run.options)
        calling = Calling(fdr, PAPER_NES if nes is None and method == "paper" else nes, top_share, max_rank)
        query = load_query(
            genes, background=background, ranked=ranked, rank_by=rank_by, mapping=mapping, species=species
        )
        check_top(top, query)
        timed = None
        if expression is not None:
            timed = load_timed(expression, samples, query, time=time, scale=scale, transcripts=transcripts, layer=layer)
            if timed.values.shape[1] < _FEWEST_SAMPLES:
                raise InputError(f"Signing links by correlation needs at least {_FEWEST_SAMPLES} samples.")
            query = replace(query, tables=timed.tables)
        if targets is not None:
            evidence = from_known_targets(query, targets, confidence, top, fdr)
        elif rankings is not None:
            evidence = from_rankings(query, rankings, motif_factors, top, calling)
        else:
            assert promoters is not None and motifs is not None
            evidence = from_promoters(query, promoters, motifs, motif_factors, top, calling, seed)
        evidence = _with_groups(evidence)
        bound = _bound(evidence, similar_motifs)
        profiles = None if timed is None else _profiles(bound, timed, evidence)
        network = build_network(bound, _own_genes(bound, query, evidence), profiles)
        _note_left_out(network.factors)
        explained = _explained(evidence, network)
        summary = _summary(evidence, network, explained, calling)
    return RegulatorsResult(
        run=run, summary=summary, motifs=_with_factors(evidence), targets=evidence.targets, network=network.links,
        factors=network.factors, explained=explained, identifiers=evidence.identifiers, sites=evidence.sites,
        curves=evidence.curves, profiles=profiles, built=evidence.built if save_rankings else None,
    )  # fmt: skip


def _check_options(options: Mapping[str, Any]) -> None:
    given = {name for name, value in options.items() if value is not None}
    if ("promoters" in given) != ("motifs" in given):
        raise OptionError("--promoters and --motifs go together.")
    if len(given & {"rankings", "promoters", "targets"}) != 1:
        raise OptionError("Give one source of evidence: --rankings, --promoters with --motifs, or --targets.")
    if options["save_rankings"] and "promoters" not in given:
        raise OptionError("--save-rankings saves the rankings built from --promoters.")
    if given >= {"targets", "motif_factors"}:
        raise OptionError("--targets names its factors already. Leave out --motif-factors.")
    if options["method"] not in ("calibrated", "paper"):
        raise OptionError("The method is calibrated or paper.")
    if "targets" in given and ("nes" in given or options["method"] == "paper"):
        raise OptionError("Known targets have no NES. They are called by --fdr.")
    if not (0 < options["fdr"] < 1 and 0 < options["top_share"] <= 0.5 and options["max_rank"] > 0):
        raise OptionError("--fdr must lie between 0 and 1, --top-share between 0 and 0.5, and --max-rank above 0.")
    if "expression" not in given and given & {"samples", "time", "transcripts", "layer"}:
        raise OptionError("--samples, --time, --transcripts and --layer need --expression.")


def _with_groups(evidence: Evidence) -> Evidence:
    """Give each called motif the stronger one that it is folded under, or else itself."""
    motifs, known = evidence.motifs, set(evidence.gene_of.values())
    targets = evidence.targets[evidence.targets["called"]].groupby(["list", "motif"])["gene"].agg(list).to_dict()
    group = pd.Series("", motifs.index, dtype=object)
    for name, called in motifs[motifs["called"]].groupby("list")["motif"]:
        marked = {motif: targets.get((name, motif), []) for motif in called}
        group[called.index] = fold_motifs(marked, len(known.intersection(evidence.lists[name])))
    return replace(evidence, motifs=motifs.assign(group=group))


def _bound(evidence: Evidence, similar: bool) -> pd.DataFrame:
    """A row for each factor, called motif, list and target, best motif first."""
    called = evidence.motifs.loc[evidence.motifs["called"], ["motif", "list", "group", "p", "q"]]
    called = called.sort_values("p", kind="stable")
    binders = evidence.binders
    if binders is None:
        if len(called):
            note("Without --motif-factors each motif stands for its own factor.")
        binders = pd.DataFrame({"motif": called["motif"].unique(), "factor": called["motif"].unique()})
    else:
        binders = binders if similar else binders[binders["evidence"] != "similarity"]
        if orphans := set(called["motif"]) - set(binders["motif"]):
            hint = "" if similar else " --similar-motifs also takes the factors of similar motifs."
            note(f"The network leaves out {counted(len(orphans), 'called motif')} with no known factor.{hint}")
    return called.merge(binders[["motif", "factor"]], on="motif").merge(evidence.targets[["motif", "list", "gene"]])


def _own_genes(bound: pd.DataFrame, query: Query, evidence: Evidence) -> dict[str, str]:
    """For the factors that are themselves targets, their names as genes."""
    factors, genes = bound["factor"].unique().tolist(), bound["gene"].unique().tolist()
    by_id = locate(factors, list(evidence.gene_of), query.tables)
    by_name = locate(factors, genes, ())
    return {name: evidence.gene_of[ids[0]] for name, ids in by_id.items()} | {
        name: at[0] for name, at in by_name.items()
    }


def _profiles(bound: pd.DataFrame, timed: TimedExpression, evidence: Evidence) -> Profiles:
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
    for name, rows in locate(list(evidence.gene_of), ids, ()).items():
        own.setdefault(evidence.gene_of[name], []).extend(rows)
    genes |= {gene: own[gene] for gene in wanted if gene in own}
    if wanted and not genes:
        raise InputError(f"None of the targets ({listing(wanted, 3)}) is in the expression table ({listing(ids, 3)}).")
    factors = locate(bound["factor"].unique().tolist(), ids, timed.tables)
    if wanted:
        note(f"Found {len(genes):,} of {counted(len(wanted), 'target')} in the expression table.")
    return Profiles(measured(factors), measured(genes), timed.times)


def _note_left_out(factors: pd.DataFrame) -> None:
    reasons = {
        "does not vary": "whose expression does not vary",
        "not measured": "not in the expression table (--mapping can link names to its ids)",
    }
    for status, reason in reasons.items():
        if len(names := factors.loc[factors["status"] == status, "factor"]):
            note(f"Left out {counted(len(names), 'factor')} {reason}: {listing(names)}.")


def _explained(evidence: Evidence, network: Network) -> pd.DataFrame:
    found = network.targets.groupby("list").agg(factors=("factor", "nunique"), targets=("gene", "nunique"))
    table = pd.DataFrame(
        {"genes": [len(genes) for genes in evidence.lists.values()]}, pd.Index(evidence.lists, name="list")
    )
    table = table.join(found.reindex(table.index, fill_value=0))
    return table.assign(share=table["targets"] / table["genes"]).reset_index()


def _with_factors(evidence: Evidence) -> pd.DataFrame:
    table = evidence.motifs.copy()
    if evidence.binders is not None:
        names: dict[bool, dict[str, list[str]]] = {False: {}, True: {}}
        for motif, factor, basis in evidence.binders[["motif", "factor", "evidence"]].to_numpy().tolist():
            names[basis == "similarity"].setdefault(motif, []).append(factor)
        for column, found in (("factors", names[False]), ("similar_factors", names[True])):
            if found:
                table[column] = [",".join(found.get(motif, ())) for motif in table["motif"].tolist()]
    return table


def _summary(evidence: Evidence, network: Network, explained: pd.DataFrame, calling: Calling) -> dict[str, Any]:
    listed = {gene for genes in evidence.lists.values() for gene in genes}
    return {
        **evidence.facts,
        "rule": f"a false discovery rate of {calling.fdr:g}" if calling.nes is None else f"NES ≥ {calling.nes:g}",
        "top_share": calling.top_share,
        "max_rank": calling.max_rank,
        "lists": len(explained),
        "motifs": evidence.motifs["motif"].nunique(),
        "called": int(evidence.motifs["called"].sum()),
        "factors": int((network.factors["status"] == "kept").sum()),
        "links": len(network.links),
        "matched_share": float((evidence.identifiers["gene"] != "").mean()),
        "explained_share": network.targets["gene"].nunique() / len(listed),
    }
