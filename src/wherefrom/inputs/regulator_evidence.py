"""The three kinds of evidence that `regulators` takes, each turned into scored motifs and their targets."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.gene_sets import Catalogue, GeneSets, term_table
from wherefrom.core.rankings import Rankings
from wherefrom.core.run import left_out, note
from wherefrom.core.sequences import UNKNOWN, Codes, encode
from wherefrom.core.types import Floats, Integers
from wherefrom.enrichment.identifiers import Matches
from wherefrom.enrichment.regulators.factors import ScoredMotifs
from wherefrom.enrichment.regulators.promoters import find_sites, join, rank_promoters
from wherefrom.enrichment.regulators.regulons import MotifRules, find_regulons
from wherefrom.enrichment.sets.overlap import SetRules, by_gene, call_sets, enrich_lists
from wherefrom.enrichment.species_check import database_species, guess_species
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, refuse_larger
from wherefrom.formats.genes.motifs import read_jaspar, read_motif_factors
from wherefrom.formats.genes.rankings import open_rankings
from wherefrom.formats.genes.targets import read_known_targets
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.inputs.gene_lists import Query, match_query

LONGEST_PROMOTER = 100_000
LARGEST_PROMOTERS_MB = 1000
MOST_BUILT_RANKS = 500_000_000
_TOP_GENES = 500
_TARGET_COLUMNS = ["motif", "list", "auc", "nes", "p", "q", "q_within", "q_annotated", "called", "fold", "targets",
                   "set_size"]  # fmt: skip


@dataclass(frozen=True)
class MotifSources:
    rankings: PathLike | None
    promoters: PathLike | None
    motifs: PathLike | None
    factors: TableSource | None
    targets: TableSource | None
    confidence: str

    def __post_init__(self) -> None:
        if (self.promoters is None) != (self.motifs is None):
            raise OptionError("--promoters and --motifs go together.")
        if sum(source is not None for source in (self.rankings, self.promoters, self.targets)) != 1:
            raise OptionError("Give one source of evidence: --rankings, --promoters with --motifs, or --targets.")
        if self.targets is not None and self.factors is not None:
            raise OptionError("--targets names its factors already. Leave out --motif-factors.")


def score_motifs(query: Query, sources: MotifSources, rules: MotifRules, seed: int) -> ScoredMotifs:
    if sources.targets is not None:
        if rules.nes is not None:
            raise OptionError("Known targets have no NES. They are called by --fdr.")
        return _from_known_targets(query, read_known_targets(sources.targets, sources.confidence), rules.fdr)
    if sources.rankings is not None:
        return _from_rankings(query, sources.rankings, sources.factors, rules)
    assert sources.promoters is not None and sources.motifs is not None
    counts, binders = read_jaspar(sources.motifs)
    promoters = _read_promoters(sources.promoters)
    if len(promoters) * len(counts) > MOST_BUILT_RANKS:
        raise InputError(
            f"{len(promoters):,} promoters by {len(counts):,} motifs is more than the limit of {MOST_BUILT_RANKS:,} "
            "ranks. Give one promoter a gene, or fewer motifs."
        )
    catalogue = Catalogue(str(sources.promoters), list(promoters))
    binders = binders if sources.factors is None else _binders(sources.factors, list(counts), catalogue)
    matched = match_query(query, catalogue)
    built = Rankings(catalogue, list(counts), rank_promoters(list(promoters.values()), counts, seed).__getitem__)
    scored = _recover(query, matched, built, binders, rules)
    sites = _sites(scored.targets, promoters, counts)
    return replace(scored, sites=sites, built=built, facts=scored.facts | {"built": True})


def _from_rankings(query: Query, path: PathLike, factors: TableSource | None, rules: MotifRules) -> ScoredMotifs:
    database, digest = open_rankings(path), hashlib.sha256()

    def read(rows: Integers) -> Integers:
        ranks = database.read(rows)
        digest.update(np.ascontiguousarray(ranks).data)
        return ranks

    binders = None if factors is None else _binders(factors, database.motifs, database.catalogue)
    scored = _recover(query, match_query(query, database.catalogue), replace(database, read=read), binders, rules)
    # A whole database is too large to checksum, so what was read of it stands for it.
    read_part = {"bytes": Path(path).stat().st_size, "sha256_of_ranks_read": digest.hexdigest()}
    return replace(scored, facts=scored.facts | {"database": read_part})


def _from_known_targets(query: Query, known: pd.DataFrame, fdr: float) -> ScoredMotifs:
    regulons = known.groupby("factor", sort=False)["gene"].agg(list)
    sets = GeneSets.from_members(source_of(known), term_table(regulons.index), regulons)
    query = _cut(query)
    matches, identifiers = match_query(query, sets.catalogue)
    table = call_sets(enrich_lists(query.lists, matches, sets, SetRules(fdr=fdr)).assign(collection="targets"), fdr)
    motifs = table.rename(columns={"term": "motif", "hits": "targets"}).assign(auc=np.nan, nes=np.nan)
    lists = _tested_lists(query, matches)
    listed = pd.DataFrame([(name, gene) for name, genes in lists.items() for gene in genes], columns=["list", "gene"])
    called = motifs.loc[motifs["called"], ["motif", "list"]]
    targets = called.merge(known.rename(columns={"factor": "motif"})).merge(listed).assign(called=True)
    binders = pd.DataFrame({"motif": regulons.index, "factor": regulons.index, "evidence": "direct"})
    facts = {"evidence": "known targets", "genes": int(table["universe"].max())}
    facts["has_background"] = bool(query.lists.background)
    return ScoredMotifs(lists, identifiers, motifs.filter(_TARGET_COLUMNS), targets, binders, facts)


def _cut(query: Query) -> Query:
    """A ranked list becomes its top genes, against all of its genes."""
    lists = query.lists
    if not lists.ranked:
        return query
    background = lists.background or lists.listed()
    size = query.top or max(min(_TOP_GENES, len(background) // 10), 1)
    # Genes that tie across the cut stay out together; otherwise the file's order would choose among them.
    heads = {name: order[order.rank(method="max") <= size] for name, order in lists.lists.items()}
    if not any(map(len, heads.values())):
        raise InputError(f"More than {size:,} genes tie for the first place. Raise --top.")
    note(
        f"Took up to {counted(size, 'gene')} from the top of each ranked list (--top), against all {len(background):,}."
    )
    heads = {name: order for name, order in heads.items() if len(order)}
    return replace(query, lists=replace(lists, lists=heads, background=background, ranked=False))


def _tested_lists(query: Query, matches: Matches) -> dict[str, list[str]]:
    tested = set(map(matches.gene, query.lists.background or query.lists.listed()))
    lists = {name: by_gene(order, matches).index for name, order in query.lists.lists.items()}
    return {name: inside for name, genes in lists.items() if (inside := [gene for gene in genes if gene in tested])}


def _recover(
    query: Query,
    matched: tuple[Matches, pd.DataFrame],
    rankings: Rankings,
    binders: pd.DataFrame | None,
    rules: MotifRules,
) -> ScoredMotifs:
    matches, identifiers = matched
    query = _cut(query)
    tested = [matches.known[name] for name in query.lists.background or () if name in matches.known]
    lists, known = _tested_lists(query, matches), set(matches.known.values())
    scored = {name: found for name, genes in lists.items() if (found := [gene for gene in genes if gene in known])}
    if not scored:
        raise InputError(f"No listed gene ({listing(query.lists.listed(), 3)}) is in {rankings.catalogue.source}.")
    if empty := [name for name in lists if name not in scored]:
        note(f"Left out the lists with no gene in the database: {listing(empty)}.")
    regulons = find_regulons(scored, tested or None, rankings, rules)
    facts = {"evidence": "motifs", "genes": regulons.total, "has_background": bool(tested), "built": False}
    return ScoredMotifs(lists, identifiers, regulons.motifs, regulons.targets, binders, facts, regulons.curves)


def _binders(source: TableSource, motifs: list[str], catalogue: Catalogue) -> pd.DataFrame:
    table = read_motif_factors(source)
    named, ranked = guess_species(table["factor"].unique().tolist()), database_species(catalogue)
    if named and ranked and named.firm and ranked.firm and not named.species & ranked.species:
        raise InputError(
            f"{source_of(table)} names {named.label} factors ({named.reason}), but {catalogue.source} is "
            f"{ranked.label} ({ranked.reason}). Use that species' table: hgnc is human, mgi mouse and flybase fly."
        )
    binders = table[table["motif"].isin(motifs)]
    if binders.empty:
        raise InputError(
            f"{source_of(table)} ({listing(table['motif'].unique(), 2)}) names none of the motifs "
            f"({listing(motifs, 2)}). Use the table of the same motif collection."
        )
    note(f"{source_of(table)} names factors for {binders['motif'].nunique():,} of the {len(motifs):,} motifs.")
    return binders


def _read_promoters(path: PathLike) -> dict[str, Codes]:
    """One sequence a gene. `bedtools getfasta` appends ::coordinates and a strand to the name, which are dropped."""
    refuse_larger(path, LARGEST_PROMOTERS_MB, "A file of promoters", "Give promoters, not a genome.")
    parts: dict[str, dict[bytes, None]] = {}
    for record in read_fasta(path):
        if len(record.letters) > LONGEST_PROMOTER:
            raise InputError(
                f"{path}: {record.name} is over {LONGEST_PROMOTER:,} bases. Give promoters, not chromosomes."
            )
        name = record.name.split("::")[0].removesuffix("(+)").removesuffix("(-)")
        parts.setdefault(name, {})[record.letters.upper()] = None
    if repeated := [name for name, sequences in parts.items() if len(sequences) > 1]:
        note(f"Pooled the promoters of {counted(len(repeated), 'gene')} with several ({listing(repeated, 3)}).")
    promoters = {name: join(list(map(encode, sequences)), 1)[0][:-1] for name, sequences in parts.items()}
    if blank := [name for name, codes in promoters.items() if not (codes < UNKNOWN).any()]:
        note(f"Left out {counted(len(blank), 'promoter')} with no known bases: {listing(blank, 3)}.")
        left_out(blank, "a promoter with no known bases")
    for name in blank:
        del promoters[name]
    if not promoters:
        raise InputError(f"{path} holds no sequence.")
    return promoters


def _sites(targets: pd.DataFrame, promoters: dict[str, Codes], counts: dict[str, Floats]) -> pd.DataFrame:
    """Where each called motif sits in its targets' promoters."""
    tables = [pd.DataFrame(columns=["motif", "gene", "start", "end", "strand", "score"])]
    for motif, genes in targets[targets["called"]].groupby("motif", sort=False)["gene"].unique().items():
        sites = find_sites([promoters[gene] for gene in genes], counts[motif])
        sites = sites.assign(
            motif=motif, gene=np.asarray(genes)[sites["sequence"]], end=sites["start"] + len(counts[motif])
        )
        tables.append(sites[tables[0].columns])
    return pd.concat(tables[1:] or tables, ignore_index=True)
