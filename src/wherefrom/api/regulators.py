"""`regulators`: which transcription factors could drive each list."""

from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.gene_sets import Catalogue, Rankings
from wherefrom.core.run import command
from wherefrom.enrichment.lists import match_lists, top_genes
from wherefrom.enrichment.regulators.network import Profiles, factor_network, leading_links
from wherefrom.enrichment.regulators.promoters import rank_promoters, target_sites
from wherefrom.enrichment.regulators.regulons import PAPER_NES, MotifRules, find_regulons, known_regulons
from wherefrom.formats.files import PathLike
from wherefrom.formats.genes.motifs import read_jaspar, read_promoters
from wherefrom.formats.genes.networks import read_known_targets, read_motif_factors, write_network
from wherefrom.formats.genes.rankings import open_rankings, write_rankings
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.gene_lists import GeneSource, load_lists
from wherefrom.inputs.timed_expression import load_timed
from wherefrom.report.page import Page
from wherefrom.report.result import Result

_FEWEST_SAMPLES = 4
_SAVED_RANKINGS = "promoters.genes_vs_motifs.rankings.feather"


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
        bases = [basis for basis in ("known modes", "correlation") if (self.network["basis"] == basis).any()]
        signs = f" and their signs from {' or '.join(bases)}" if bases else ""
        return f"The links are inferred from {self.summary['evidence']}{signs}; they are not shown to be causal."

    @property
    def answer(self) -> str:
        called, summary = self.motifs[self.motifs["called"]], self.summary
        unit = "factor" if summary["evidence"] == "known targets" else "motif"
        if called.empty:
            return f"None of the {counted(summary['motifs'], unit)} is enriched at {summary['rule']}."
        count, groups = called["motif"].nunique(), called["group"].nunique()
        where = f" in {called['list'].nunique()} of {summary['lists']} lists" if summary["lists"] > 1 else ""
        found = counted(groups, f"distinct {unit}" if groups < count else unit)
        found += f" {'is' if groups == 1 else 'are'} enriched{where} at {summary['rule']}"
        if groups < count:
            found += f", with {counted(count - groups, 'weaker one')} marking much the same genes"
        leading = leading_links(self.network)["source"].unique()
        if not len(leading):
            return f"{found}, but no factor is left in the network: the notes say why."
        share = f"{summary['explained_share']:.0%}" if summary["explained_share"] >= 0.01 else "under 1%"
        return (
            f"{found}. The network, led by {listing(leading, 4)}, has {share} of the listed genes as predicted "
            f"targets. {self.caveat}"
        )

    def page(self) -> Page:
        from wherefrom.report.regulators import regulators_page

        return regulators_page(self.tables(), self.curves, self.profiles, self.summary, self.caveat)

    def files(self) -> dict[str, Callable[[Path], object]]:
        saved = {_SAVED_RANKINGS: partial(write_rankings, self.built)} if self.built else {}
        return {"network.graphml": partial(write_network, self.network, self.caveat), **saved}


@command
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
        targets: A table of factors' known targets, such as DoRothEA. Its modes of regulation sign the links.
        motif_factors: A table of each motif's factors, such as cisTarget's motif2tf.
        similar_motifs: Also link the factors that are known only from a similar motif.
        confidence: The DoRothEA grades to use.
        save_rankings: Keep the built rankings, so that `write` saves them as a cisTarget database.
        ranked: Take `genes` as a ranking, best first, or as ids with scores.
        rank_by: The column to rank by: p-values and ranks upwards, anything else downwards.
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
        seed: Breaks ties between promoters, and has no effect without them.
        samples: A sample sheet with each sample's time; by default that of the result in `genes`.
        time: The sheet's column of times; by default one like time or age.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table for the expression.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        threads: By default, all cores.

    Returns:
        A result with every motif's score in `motifs`, and the factors' signed links to the lists in `network`.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.annotation import simulate_annotation
        >>> genes = [f"gene{number}" for number in range(1000)]
        >>> known = simulate_annotation(genes, {"early": genes[:100]}, factors={"early": "gene500"}).targets
        >>> wherefrom.regulators(genes[:100], background=genes, targets=known).network["source"].tolist()
        ['gene500']
    """
    if (promoters is None) != (motifs is None):
        raise OptionError("--promoters and --motifs go together.")
    if sum(source is not None for source in (rankings, promoters, targets)) != 1:
        raise OptionError("Give one source of evidence: --rankings, --promoters with --motifs, or --targets.")
    if targets is not None and motif_factors is not None:
        raise OptionError("--targets names its factors already. Leave out --motif-factors.")
    if save_rankings and promoters is None:
        raise OptionError("--save-rankings saves the rankings built from --promoters.")
    rules = MotifRules(fdr, PAPER_NES if nes is None and method == "paper" else nes, top_share, max_rank)
    lists = load_lists(genes, ranked, rank_by, top, background, mapping, species)
    lists = top_genes(lists, top) if lists.ranked else lists
    timed = load_timed(expression, samples, time, genes, lists, scale=scale, transcripts=transcripts, layer=layer)
    if timed and timed.values.shape[1] < _FEWEST_SAMPLES:
        raise InputError(f"Signing links by correlation needs at least {_FEWEST_SAMPLES} samples.")
    lists = replace(lists, tables=timed.tables) if timed else lists
    factors = None if motif_factors is None else read_motif_factors(motif_factors)
    built = sites = None
    if promoters is not None and motifs is not None:
        (counts, named), sequences = read_jaspar(motifs), read_promoters(promoters)
        catalogue = Catalogue(str(promoters), list(sequences))
        match_lists(lists, catalogue)  # so that ids that do not fit are refused before the long part
        ranks = rank_promoters(list(sequences.values()), counts, seed)
        built = Rankings(catalogue, list(counts), ranks.__getitem__, factors=named)
        found = find_regulons(lists, built, factors, rules)
        sites = target_sites(found.targets, sequences, counts)
    elif rankings is not None:
        found = find_regulons(lists, open_rankings(rankings), factors, rules)
    elif targets is not None:
        found = known_regulons(lists, read_known_targets(targets, confidence), rules)
    table = found.table()
    network = factor_network(found, table, timed, lists.tables, similar_motifs)
    summary = found.facts | {
        "rule": f"a false discovery rate of {fdr:g}" if rules.nes is None else f"NES ≥ {rules.nes:g}",
        "top_share": top_share,
        "max_rank": max_rank,
        "lists": len(network.explained),
        "motifs": table["motif"].nunique(),
        "called": int(table["called"].sum()),
        "factors": int((network.factors["status"] == "kept").sum()),
        "links": len(network.links),
        "matched_share": float((found.identifiers["gene"] != "").mean()),
        "explained_share": network.explained_share,
    }
    return RegulatorsResult(
        summary=summary, motifs=table, targets=found.targets, network=network.links, factors=network.factors,
        explained=network.explained, identifiers=found.identifiers, sites=sites, curves=found.curves,
        profiles=network.profiles, built=built if save_rankings else None,
    )  # fmt: skip
